"""Checks that several processes can share one store: its transactions, locks, images and indexes."""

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
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.sync import is_in_sync, sync_index
from sitecrawler.stats import ImageStats
from sitecrawler.store import outbox, pages, schema, statement_buffer
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.format_check import has_stamp
from tests.store.test_records import page, stored
from tests.support.drawing import encode, scaled, scene
from tests.support.indexing import found
from tests.support.user import wait_until

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__])  # A worker's imports cost more than its work.
URLS = [f"http://h.test/{number}" for number in range(60)]


def save(connection, batch):
    pages.save(connection, batch)
    outbox.add(connection, [saved.url for saved in batch])


async def add_images(database, images):
    gallery = Gallery(database, DuplicateLevel.SIMILAR)
    try:
        for url, content in images.items():
            await gallery.add(url, content, ImageStats())
    finally:
        await gallery.close()


def get_image_paths(database):
    return database.read(lambda connection: {image.url: image.path for image in queries.stream_images(connection)})


def list_image_files(folder):
    return {path.relative_to(folder.path).as_posix() for path in folder.images.rglob("*.*")}


def run_worker(folder, number, barrier):
    """Act as one worker: save the shared pages in a random order, and the shared images at this worker's size."""
    copies = {f"http://h.test/{number}/{n}": encode(scaled(scene(n), 1 - number / 5)) for n in (1, 2, 3)}
    batch = [page(url, image_urls=["http://h.test/0/1"]) for url in random.Random(number).sample(URLS, 60)]
    barrier.wait()
    with Database.open_or_create(folder) as database:
        for start in range(0, len(batch), 6):
            database.write(save, batch[start : start + 6])
        asyncio.run(add_images(database, copies))
        return database.identity


def test_three_concurrent_first_runs_lose_nothing_and_store_nothing_twice(tmp_path, database_url):
    folder = DataFolder(tmp_path / "data", database_url)
    with PROCESSES.Manager() as manager, ProcessPoolExecutor(3, PROCESSES) as pool:
        identities = set(pool.map(run_worker, [folder] * 3, range(3), [manager.Barrier(3)] * 3))
    with Database(folder) as database:
        assert identities == {database.identity}
        assert sorted(saved.url for saved in stored(database)) == sorted(URLS)
        # Each worker has queued each page, and so has the arrival of their picture.
        assert len(database.read(outbox.get_entry_ids)) == 4 * len(URLS)
        paths = get_image_paths(database)
    assert (len(paths), len(list_image_files(folder)), set(paths.values())) == (9, 3, list_image_files(folder))
    assert len(list(storage.get_similar_folder(folder).rglob("*.*"))) == 6


def test_ids_commit_in_order(database):
    later = threading.Thread(target=database.write, args=(save, [page(URLS[1])]))
    with database.writing() as connection:
        save(connection, [page(URLS[0])])
        statement_buffer.flush(connection)
        later.start()
        later.join(0.2)
        assert stored(database) == []
    later.join()
    assert [saved.url for saved in stored(database)] == URLS[:2]


def hold_lock(folder, acquired):
    with Database(folder) as database:
        lock = acquire_lock(database, "crawl")
        acquired.set()
        threading.Event().wait()
        lock.release()


def test_a_lock_has_one_holder_and_ends_with_its_process(database):
    holder = PROCESSES.Process(target=hold_lock, args=(database.folder, acquired := PROCESSES.Event()))
    holder.start()
    try:
        assert acquired.wait(60)
        assert acquire_lock(database, "crawl") is None
    finally:
        holder.kill()
    lock = acquire_lock(database, "crawl", wait=True)
    assert (acquire_lock(database, "crawl"), lock.is_still_held()) == (None, True)
    lock.release()
    with Database(database.folder) as other:
        assert acquire_lock(other, "crawl")


def test_locks_are_per_database_share_a_connection_and_are_reacquired_after_a_restart(database_server, tmp_path):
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


def test_a_frozen_writer_is_disconnected_and_then_retries(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr("sitecrawler.store.postgresql.IDLE_TIMEOUT_SECONDS", 1)
    folder, tries = DataFolder(tmp_path, postgresql.new_database()), []
    with Database.open_or_create(folder) as frozen, Database.open_or_create(folder) as other:

        def freeze_once(connection):
            tries.append(save(connection, [page(URLS[0])]))
            statement_buffer.flush(connection)
            if len(tries) == 1:
                other.write(save, [page(URLS[1])])

        frozen.write(freeze_once)
        assert ([saved.url for saved in stored(other)], len(tries)) == ([URLS[1], URLS[0]], 2)


def test_an_image_is_matched_again_if_a_restart_gave_its_lock_to_another_worker(database_server, tmp_path, monkeypatch):
    folder, write = DataFolder(tmp_path, database_server.new_database()), storage.write_file
    monkeypatch.setattr("sitecrawler.store.locks._HEARTBEAT_SECONDS", 600)

    def write_and_be_overtaken(*arguments):
        write(*arguments)
        monkeypatch.setattr(storage, "write_file", write)
        database_server.restart()
        with Database.open_or_create(folder) as other:
            worker = threading.Thread(
                target=asyncio.run, args=(add_images(other, {URLS[1]: encode(scaled(scene(1), 0.5))}),)
            )
            worker.start()
            worker.join()

    monkeypatch.setattr(storage, "write_file", write_and_be_overtaken)
    with Database.open_or_create(folder) as database:
        asyncio.run(add_images(database, {URLS[0]: encode(scene(1))}))
        paths = get_image_paths(database)
    (kept,) = list_image_files(folder)
    assert (paths, (folder.path / kept).read_bytes()) == (dict.fromkeys(URLS[:2], kept), encode(scene(1)))


def test_workers_with_separate_folders_lose_no_image_file_and_no_index_update(postgresql, tmp_path):
    here = DataFolder(tmp_path / "here", postgresql.new_database())
    there = replace(here, path=tmp_path / "there")
    with Database.open_or_create(here) as one, Database.open_or_create(there) as two:
        assert (one.has_new_folder, two.has_new_folder) == (False, True)
        assert not there.write_marker(one.identity)
        asyncio.run(add_images(one, {URLS[0]: encode(scene(1))}))
        (kept,) = list_image_files(here)
        two.write(lambda connection: connection.execute(schema.loose_files.insert().values(path=kept)))
        Gallery(one, DuplicateLevel.SIMILAR).clean_up()
        assert list_image_files(here) == {kept}

        ours, theirs = EmbeddedIndex(here.index), EmbeddedIndex(there.index)
        sync_index(one, ours, print)
        two.write(save, [page("7", text="stork")])
        sync_index(two, theirs, print)
        assert not is_in_sync(one, ours)
        assert (has_stamp(here, ours.get_stamp()), has_stamp(there, theirs.get_stamp())) == (False, True)
        assert (sync_index(one, ours, print, wait=False), sync_index(one, ours, print)) == (0, 1)
        assert found(ours, "stork") == [7]


def test_both_stamps_are_revoked_after_two_index_writers_overlap(database):
    first, second = database.write(outbox.issue_stamp), database.write(outbox.issue_stamp)
    for stamp in (second, first):
        database.write(outbox.revoke_other_stamps, stamp)
    valid = database.read(outbox.get_valid_stamps)
    assert (valid & {first, second}, outbox.is_own_stamp(second, valid)) == (set(), True)
