"""Several processes on one store: turns at writing, locks, pictures and indexes."""

import asyncio
import multiprocessing
import random
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.config.folder import DataFolder
from sitecrawler.images import queries, storage
from sitecrawler.images.gallery import Gallery
from sitecrawler.items import PageImages
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.sync import is_in_sync, sync_index
from sitecrawler.stats import ImageStats
from sitecrawler.store import outbox, pages, schema
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.format_check import has_stamp
from tests.store.test_records import page, stored
from tests.support.drawing import encode, scaled, scene
from tests.support.indexing import found
from tests.support.user import wait_until

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__])  # its imports cost more than its work
URLS = [f"http://h.test/{number}" for number in range(60)]


def save(connection, batch):
    pages.save(connection, batch)
    outbox.add(connection, [each.url for each in batch])


async def keep(database, pictures):
    gallery = Gallery(database, DuplicateLevel.SIMILAR)
    try:
        for url, content in pictures.items():
            await gallery.add(url, content, ImageStats())
    finally:
        await gallery.close()


def kept_paths(database):
    return database.read(lambda connection: {each.url: each.path for each in queries.stream_images(connection)})


def files_in(folder):
    return {path.relative_to(folder.path).as_posix() for path in folder.images.rglob("*.*")}


def work(folder, number, together):
    """The same pages as the others in another order, and its own copies of the same pictures."""
    copies = {f"http://h.test/{number}/{n}": encode(scaled(scene(n), 1 - number / 5)) for n in (1, 2, 3)}
    batch = [
        page(url, page_images=PageImages("all", ("http://h.test/0/1",)))
        for url in random.Random(number).sample(URLS, 60)
    ]
    together.wait()
    with Database.open_or_create(folder) as database:
        for at in range(0, len(batch), 6):
            database.write(save, batch[at : at + 6])
        asyncio.run(keep(database, copies))
        return database.identity


def test_three_first_runs_at_once_lose_nothing_and_keep_nothing_twice(tmp_path, database_url):
    folder = DataFolder(tmp_path / "data", database_url)
    with PROCESSES.Manager() as manager, ProcessPoolExecutor(3, PROCESSES) as pool:
        identities = set(pool.map(work, [folder] * 3, range(3), [manager.Barrier(3)] * 3))
    with Database(folder) as database:
        assert identities == {database.identity}
        assert sorted(each.url for each in stored(database)) == sorted(URLS)
        assert len(database.read(outbox.get_entry_ids)) == 3 * len(URLS)
        paths = kept_paths(database)
    assert (len(paths), len(files_in(folder)), set(paths.values())) == (9, 3, files_in(folder))
    assert len(list(storage.get_similar_folder(folder).rglob("*.*"))) == 6


def test_ids_commit_in_order(database):
    later = threading.Thread(target=database.write, args=(save, [page(URLS[1])]))
    with database.writing() as connection:
        save(connection, [page(URLS[0])])
        later.start()
        later.join(0.2)
        assert stored(database) == []
    later.join()
    assert [each.url for each in stored(database)] == URLS[:2]


def hold(folder, has_it):
    with Database(folder) as database:
        lock = acquire_lock(database, "crawl")
        has_it.set()
        threading.Event().wait()
        lock.release()


def test_a_lock_has_one_holder_and_ends_with_its_process(database):
    holder = PROCESSES.Process(target=hold, args=(database.folder, has_it := PROCESSES.Event()))
    holder.start()
    try:
        assert has_it.wait(60)
        assert acquire_lock(database, "crawl") is None
    finally:
        holder.kill()
    lock = acquire_lock(database, "crawl", wait=True)
    assert (acquire_lock(database, "crawl"), lock.is_still_held()) == (None, True)
    lock.release()
    with Database(database.folder) as other:
        assert acquire_lock(other, "crawl")


def test_locks_are_of_one_database_need_no_connection_each_and_come_back_after_a_restart(database_server, tmp_path):
    ours, theirs = (DataFolder(tmp_path / name, database_server.new_database()) for name in ("ours", "theirs"))
    with Database.open_or_create(ours) as one, Database(ours) as two, Database.open_or_create(theirs) as other:
        locks = [acquire_lock(one, f"list {number}") for number in range(200)]
        assert all(locks)
        assert acquire_lock(other, "list 0")
        database_server.restart()
        assert not locks[0].is_still_held()

        def is_taken():
            return not (lock := two.locks.acquire("list 199", wait=False)) or lock.release()

        wait_until(is_taken)
        locks[199].release()
        assert not is_taken()


def test_a_writer_that_falls_silent_is_cut_off_and_then_writes_again(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr("sitecrawler.store.postgresql.SILENT_SECONDS", 1)
    folder, tries = DataFolder(tmp_path, postgresql.new_database()), []
    with Database.open_or_create(folder) as frozen, Database.open_or_create(folder) as other:

        def freeze_once(connection):
            tries.append(save(connection, [page(URLS[0])]))
            if len(tries) == 1:
                other.write(save, [page(URLS[1])])

        frozen.write(freeze_once)
        assert ([each.url for each in stored(other)], len(tries)) == ([URLS[1], URLS[0]], 2)


def test_a_picture_is_matched_anew_if_a_restart_let_another_worker_in(database_server, tmp_path, monkeypatch):
    folder, write = DataFolder(tmp_path, database_server.new_database()), storage.write_file
    monkeypatch.setattr("sitecrawler.store.locks._SECONDS_BETWEEN_BEATS", 600)

    def write_and_be_overtaken(*arguments):
        write(*arguments)
        monkeypatch.setattr(storage, "write_file", write)
        database_server.restart()
        with Database.open_or_create(folder) as other:
            worker = threading.Thread(target=asyncio.run, args=(keep(other, {URLS[1]: encode(scaled(scene(1), 0.5))}),))
            worker.start()
            worker.join()

    monkeypatch.setattr(storage, "write_file", write_and_be_overtaken)
    with Database.open_or_create(folder) as database:
        asyncio.run(keep(database, {URLS[0]: encode(scene(1))}))
        paths = kept_paths(database)
    (kept,) = files_in(folder)
    assert (paths, (folder.path / kept).read_bytes()) == (dict.fromkeys(URLS[:2], kept), encode(scene(1)))


def test_a_worker_with_a_folder_of_its_own_costs_the_other_no_file_and_no_change(postgresql, tmp_path):
    here = DataFolder(tmp_path / "here", postgresql.new_database())
    there = replace(here, path=tmp_path / "there")
    with Database.open_or_create(here) as one, Database.open_or_create(there) as two:
        assert [each.has_new_folder for each in (one, two)] == [False, True]
        assert not there.write_marker(one.identity)
        asyncio.run(keep(one, {URLS[0]: encode(scene(1))}))
        (kept,) = files_in(here)
        two.write(lambda connection: connection.execute(schema.loose_files.insert().values(path=kept)))
        Gallery(one, DuplicateLevel.SIMILAR).clean_up()
        assert files_in(here) == {kept}

        ours, theirs = EmbeddedIndex(here.index), EmbeddedIndex(there.index)
        sync_index(one, ours, print)
        two.write(save, [page("7", text="stork")])
        sync_index(two, theirs, print)
        assert (is_in_sync(one, ours), has_stamp(here, ours.get_stamp()), has_stamp(there, theirs.get_stamp())) == (
            0,
            0,
            1,
        )
        assert (sync_index(one, ours, print, wait=False), sync_index(one, ours, print), found(ours, "stork")) == (
            0,
            1,
            [7],
        )


def test_no_index_is_vouched_for_after_two_writers_have_overlapped(database):
    first, second = database.write(outbox.issue_stamp), database.write(outbox.issue_stamp)
    for stamp in (second, first):
        database.write(outbox.revoke_other_stamps, stamp)
    known = database.read(outbox.get_valid_stamps)
    assert (known & {first, second}, outbox.is_own_stamp(second, known)) == (set(), True)
