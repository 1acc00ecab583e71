"""Tests that the gallery deletes an image's file only if a stored file has equal pixels."""

import asyncio
import hashlib
import io
import sqlite3
from contextlib import suppress
from itertools import count, permutations
from urllib.request import ProxyHandler, build_opener

import pytest
from PIL import Image
from sqlalchemy import Engine, event

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import ConfigError
from sitecrawler.images import new_images, queries
from sitecrawler.images.gallery import Gallery
from sitecrawler.images.matcher import ImageMatcher
from sitecrawler.images.revalidation import Delivery
from sitecrawler.stats import ImageStats
from sitecrawler.store.database import BATCH_SIZE, Database
from tests.runs.test_purge import get_nonempty_tables, run_purge
from tests.support.drawing import encode, poster, scaled, scene
from tests.support.site import served, showing

SCENE = scene(1, (120, 90))
FILES = {
    "large": encode(SCENE),
    "medium": encode(scaled(SCENE, 2 / 3)),
    "medium twin": encode(scaled(SCENE, 2 / 3), "BMP"),
    "small": encode(scaled(SCENE, 0.5), "JPEG", quality=90),
}


@pytest.fixture(autouse=True)
def without_a_sandbox(monkeypatch):
    """Decode in this process, since starting a sandbox for each gallery would take most of these tests' time."""

    async def run(self, work, argument):
        return work(argument)

    monkeypatch.setattr("sitecrawler.extract.sandbox.Sandbox.run", run)


@pytest.fixture
def sqlite(tmp_path):
    with Database.open_or_create(DataFolder(tmp_path)) as database:
        yield database


def add_images(database, *names, site="a.test", level=DuplicateLevel.SIMILAR):
    for name in names:
        asyncio.run(Gallery(database, level).add(f"http://{site}/{name}", FILES[name], ImageStats()))


def load_records(database):
    return database.read(lambda connection: {image.url: image for image in queries.stream_images(connection)})


def find_missing(database):
    return [
        url.rpartition("/")[2]
        for url in Gallery(database, DuplicateLevel.SIMILAR).filter_missing(list(load_records(database)))
    ]


def list_files(database):
    """Return the names of the files in images/, and of those in similar/."""
    names = {hashlib.sha256(content).hexdigest(): name for name, content in FILES.items()}
    folders = (database.folder.path / name for name in ("images", "similar"))
    return tuple(sorted(names[path.stem] for path in folder.rglob("*.*")) for folder in folders)


def pixels(content):
    return Image.open(io.BytesIO(content)).convert("RGB").tobytes()


def check_records(database):
    """Assert that each URL has a best copy, and a file with its own pixels."""
    for url, image in load_records(database).items():
        assert (image.path.startswith("images/"), (database.folder.path / image.path).exists()) == (True, True)
        assert pixels((database.folder.path / image.own_path).read_bytes()) == pixels(FILES[url.rpartition("/")[2]])


def check_one_group(database):
    check_records(database)
    best, similar = list_files(database)
    assert (best, [name.removesuffix(" twin") for name in similar]) == (["large"], ["medium", "small"])
    assert len({image.path for image in load_records(database).values()}) == 1


@pytest.mark.parametrize("order", list(permutations(FILES)), ids=",".join)
def test_in_any_order_each_set_of_pixels_keeps_one_file(sqlite, order):
    for name in order:
        add_images(sqlite, name)
        add_images(sqlite, order[0], site=f"{len(load_records(sqlite))}.test")
        check_records(sqlite)
    check_one_group(sqlite)


def test_similarity_is_to_the_current_best_copy_and_outlasts_a_prune(sqlite):
    def get_similarities():
        return [image.similarity for image in load_records(sqlite).values()]

    add_images(sqlite, "medium", "medium twin", "small")
    assert get_similarities()[:2] == [1, 1]
    add_images(sqlite, "large")
    medium, twin, small, large = before = get_similarities()
    assert 0.98 < small < medium == twin < large == 1
    asyncio.run(Gallery(sqlite, DuplicateLevel.SIMILAR).prune())
    assert get_similarities() == before


class KilledError(Exception):
    pass


@pytest.mark.parametrize("after_commit", [False, True])
def test_a_kill_at_any_step_loses_no_file_and_leaves_no_orphan(tmp_path, monkeypatch, after_commit):
    for last_step in count():
        with Database.open_or_create(DataFolder(tmp_path / str(last_step))) as database:
            steps, write = count(), database.write

            def die(work, steps=steps, write=write, last_step=last_step):
                if next(steps) < last_step:
                    return write(work)
                if after_commit:
                    write(work)
                raise KilledError

            with monkeypatch.context() as patch, suppress(KilledError):
                patch.setattr(database, "write", die)
                add_images(database, "medium twin", "medium", "large", "small")
                break
            check_records(database)
            Gallery(database, DuplicateLevel.SIMILAR).clean_up()
            assert sum(map(len, list_files(database))) == len(
                {image.own_path for image in load_records(database).values()}
            )
            add_images(database, *FILES)
            check_one_group(database)
    assert last_step > 8


def test_each_write_may_be_done_twice_and_a_prune_is_final(database, monkeypatch):
    write = database.write
    with monkeypatch.context() as patch:
        patch.setattr(database, "write", lambda work: (write(work), write(work))[0])
        add_images(database, "medium twin", "medium", "large", "small")
    check_one_group(database)

    sizes, spared = asyncio.run(Gallery(database, DuplicateLevel.SIMILAR).prune())
    assert (sorted(sizes), spared) == (sorted(len(FILES[name]) for name in ("medium", "small")), 0)
    assert (list_files(database), find_missing(database)) == ((["large"], []), [])
    assert [url for url, image in load_records(database).items() if image.own_path] == ["http://a.test/large"]
    add_images(database, "small", "medium", site="b.test")
    check_one_group(database)


@pytest.mark.parametrize("order", [list(FILES), list(FILES)[::-1]], ids=["best first", "best last"])
@pytest.mark.parametrize(("gone", "fetched"), [("large", list(FILES)), ("medium", ["medium", "medium twin"])])
def test_a_missing_file_is_fetched_again(sqlite, gone, fetched, order):
    add_images(sqlite, *FILES)
    (sqlite.folder.path / load_records(sqlite)[f"http://a.test/{gone}"].own_path).unlink()
    assert find_missing(sqlite) == fetched
    for name in order:
        if name in find_missing(sqlite):
            add_images(sqlite, name)
    check_one_group(sqlite)


def test_a_prune_spares_the_files_whose_best_copy_is_missing(sqlite):
    add_images(sqlite, "large", "small")
    (sqlite.folder.path / load_records(sqlite)["http://a.test/large"].path).unlink()
    assert (asyncio.run(Gallery(sqlite, DuplicateLevel.SIMILAR).prune()), list_files(sqlite)) == (
        ([], 1),
        ([], ["small"]),
    )


def test_at_a_stricter_level_a_similar_file_becomes_a_best_copy(sqlite):
    add_images(sqlite, "large", "medium")
    add_images(sqlite, "medium", site="b.test", level=DuplicateLevel.PIXELS)
    check_records(sqlite)
    assert list_files(sqlite) == (["large", "medium"], [])


def test_forgetting_a_site_deletes_the_files_that_no_other_site_has(database):
    add_images(database, *FILES)
    add_images(database, "medium twin", site="b.test")
    assert run_purge(database.folder, site="a.test")["file"] == 2
    check_records(database)
    assert list_files(database) == (["medium"], [])
    run_purge(database.folder, site="b.test")
    assert (list_files(database), get_nonempty_tables(database.folder)) == (([], []), set())


def test_urls_with_no_file_of_their_own_are_fetched_again_once_their_best_copy_is_forgotten(database):
    add_images(database, "large")
    add_images(database, "small", site="b.test")
    gallery = Gallery(database, DuplicateLevel.SIMILAR)
    asyncio.run(gallery.prune())
    run_purge(database.folder, site="a.test")
    assert (list_files(database), get_nonempty_tables(database.folder)) == (([], []), set())
    assert gallery.filter_missing(["http://b.test/small"])
    add_images(database, "small", site="b.test")
    assert list_files(database) == (["small"], [])


@pytest.mark.parametrize("after_commit", [False, True])
def test_a_kill_at_any_step_of_replacing_a_forgotten_best_copy_loses_no_other_file(tmp_path, monkeypatch, after_commit):
    write = Database.write
    for last_step in count():
        with Database.open_or_create(DataFolder(tmp_path / str(last_step))) as database:
            add_images(database, "large")
            add_images(database, "small", "medium", site="b.test")
            steps = count()

            def die(self, *work, steps=steps, last_step=last_step):
                if next(steps) < last_step:
                    return write(self, *work)
                if after_commit:
                    write(self, *work)
                raise KilledError

            with monkeypatch.context() as patch, suppress(KilledError):
                patch.setattr(Database, "write", die)
                run_purge(database.folder, site="a.test")
                break
            Gallery(database, DuplicateLevel.SIMILAR).clean_up()
            assert find_missing(database) == []
            with suppress(ConfigError):  # The killed run may have finished.
                run_purge(database.folder, site="a.test")
            check_records(database)
            assert (list_files(database), len(load_records(database))) == ((["medium"], ["small"]), 2)
    assert last_step > 4


def test_a_full_batch_and_a_purge_keep_to_the_999_parameters_of_an_old_sqlite(tmp_path, request):
    def set_limit(connection, _record):
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)

    event.listen(Engine, "connect", set_limit)
    request.addfinalizer(lambda: event.remove(Engine, "connect", set_limit))
    image = asyncio.run(ImageMatcher(DuplicateLevel.SIMILAR, list, tmp_path).inspect(FILES["small"]))
    batch = [new_images.PendingImage(f"http://a.test/{number}", Delivery(), image) for number in range(500)]

    def save_urls(connection):
        for pending in batch:
            queries.save_image_url(connection, pending.url, pending.delivery, image.info, None, None)

    with Database.open_or_create(DataFolder(tmp_path)) as database:
        assert database.read(new_images.filter_unknown, batch[:BATCH_SIZE]) == batch[:1]
        database.write(save_urls)
    assert run_purge(database.folder, site="a.test")["image URL"] == 500


def test_two_posters_that_differ_in_one_blue_digit_on_red_both_stay_until_pruned(site, user):
    posters = {"/3.jpg": poster(3), "/8.jpg": poster(8)}
    site.pages = {"/": showing(*posters)} | {path: served(content) for path, content in posters.items()}
    assert "kept in similar/: 1 file" in user.crawl(site.url())
    found = user.images()
    assert {path: (user.data / image["own_path"]).read_bytes() for path, image in found.items()} == posters
    (best,), (similar,) = user.picture_files(), user.picture_files("similar")
    assert {image["path"] for image in found.values()} == {best}

    address, fetch = user.serve().rstrip("/"), build_opener(ProxyHandler({})).open
    with fetch(f"{address}/images/{best.rpartition('/')[2].removesuffix('.jpg')}") as page:
        assert similar in page.read().decode()
    with fetch(f"{address}/{similar}") as file:
        assert (file.read(), file.headers["Content-Type"]) == ((user.data / similar).read_bytes(), "image/jpeg")

    freed = (user.data / similar).stat().st_size / 1000
    assert f"1 similar file, which freed {freed:.1f} kB" in user.run("sitecrawler", "images", "prune").stdout
    assert "2 fetched before" in user.crawl(site.url())
    assert (user.picture_files(), user.picture_files("similar")) == ({best}, set())
    assert {image["own_path"] for image in user.images().values()} == {best, None}
