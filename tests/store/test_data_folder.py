"""Checks who may read a data folder, and which store may write to it."""

import os
import stat

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import ConfigError, StorageError
from sitecrawler.store import pages
from sitecrawler.store.database import Database
from tests.support.drawing import encode, scene
from tests.support.site import served, showing


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def read_tree(path):
    return {entry: entry.read_bytes() if entry.is_file() else None for entry in path.rglob("*")}


@pytest.mark.parametrize("umask", [0, 0o022, 0o027])
def test_a_new_folder_is_private_whatever_the_umask(tmp_path, umask):
    before = os.umask(umask)
    try:
        Database.open_or_create(DataFolder(tmp_path / "new" / "data")).close()
    finally:
        os.umask(before)
    assert get_mode(tmp_path / "new" / "data") == 0o700


def test_a_folder_that_index_sync_makes_is_private(postgresql, user):
    user.env["SITECRAWLER_DATABASE"] = url = postgresql.new_database()
    Database.open_or_create(DataFolder(user.home / "first", url)).close()
    user.run("sitecrawler", "index", "sync", umask=0)
    assert get_mode(user.data) == 0o700


@pytest.mark.parametrize(
    ("before", "after"), [(0o755, 0o700), (0o750, 0o750), (0o775, 0o770), (0o2755, 0o2750), (0o777, 0o777)]
)
def test_an_empty_folder_keeps_only_the_access_that_was_granted_on_purpose(tmp_path, before, after):
    tmp_path.chmod(before)
    DataFolder(tmp_path).create()
    assert get_mode(tmp_path) == after


def test_a_folder_in_use_keeps_its_mode(tmp_path):
    for _ in range(2):
        Database.open_or_create(DataFolder(tmp_path)).close()
        mode = get_mode(tmp_path)
        tmp_path.chmod(0o755)
    assert mode == 0o755


def test_another_user_is_told_that_the_folder_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # A chmod would not stop root.
    with pytest.raises(StorageError, match="private to its owner"):
        Database(DataFolder(tmp_path))


@pytest.mark.parametrize(("first", "second"), [("sqlite", "server"), ("server", "sqlite"), ("server", "server")])
def test_a_second_store_is_refused_before_anything_changes(postgresql, tmp_path, first, second):
    ours, theirs = (
        DataFolder(tmp_path, postgresql.new_database() if kind == "server" else "") for kind in (first, second)
    )
    Database.open_or_create(ours).close()
    before = read_tree(tmp_path)
    with pytest.raises(ConfigError, match="its own SITECRAWLER_DATA"):
        Database.open_or_create(theirs)
    with pytest.raises(StorageError, match="Nothing has been crawled"):
        Database(theirs)
    assert read_tree(tmp_path) == before
    Database.open_or_create(ours).close()


def test_every_command_that_writes_is_refused_in_the_folder_of_another_database(postgresql, site, user):
    site.pages = {"/": showing("/picture"), "/picture": served(encode(scene(1)))}
    user.crawl(site.url())
    user.env["SITECRAWLER_DATABASE"] = postgresql.new_database()
    user.crawl(site.url(), "-s", "SITECRAWLER_DATA=its own")
    before, requests = read_tree(user.data), len(site.log)
    for command in (f"crawl {site.url()}", "index sync", "index rebuild", "forget --site 127.0.0.1"):
        assert "is used by a store in SQLite" in user.run("sitecrawler", *command.split(), status=2).stderr
    assert (read_tree(user.data), len(site.log), list(user.pages())) == (before, requests, ["/"])
    assert "is used by a store in SQLite" in user.records("status", "--json")[0]["index_problem"]


def test_a_folder_with_two_markers_is_readable_and_the_advised_fix_makes_it_writable(postgresql, tmp_path):
    folder = DataFolder(tmp_path, postgresql.new_database())
    with Database.open_or_create(folder) as database:
        for identity in (database.identity, "0" * 32):
            folder.get_marker_path(identity).write_text("")  # Earlier releases wrote empty markers.
    with Database(folder) as database:
        assert database.read(pages.count) == 0
    with pytest.raises(ConfigError) as error:
        Database.open_or_create(folder)
    assert str(error.value).endswith(f"out of it: {folder.get_marker_path('0' * 32)}")
    folder.get_marker_path("0" * 32).unlink()
    Database.open_or_create(folder).close()


def test_a_copy_of_a_database_is_another_database(postgresql, tmp_path):
    folder = DataFolder(tmp_path, postgresql.new_database())
    Database.open_or_create(folder).close()
    with pytest.raises(ConfigError, match=f'used by the database "{folder.database_name}"'):
        Database.open_or_create(DataFolder(tmp_path, postgresql.new_database(f"TEMPLATE {folder.database_name}")))
    Database.open_or_create(DataFolder(tmp_path, folder.database_url.replace("127.0.0.1", "localhost"))).close()
