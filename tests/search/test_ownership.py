"""Checks what happens when a data folder whose index is on a server is copied, moved or restored."""

import shutil

import pytest

from sitecrawler.search.index import LastWrite, StoreLocation
from sitecrawler.search.ownership import is_same_store

FOLDER, DATABASE = StoreLocation("one", "/data", "7"), StoreLocation("postgresql://db", "pages")


@pytest.mark.parametrize(
    ("there", "here", "if_in_sync", "if_not"),
    [
        pytest.param(FOLDER, StoreLocation("one", "/data", "8"), True, True, id="restored in place"),
        pytest.param(FOLDER, StoreLocation("one", "/moved", "8"), True, False, id="moved"),
        pytest.param(FOLDER, StoreLocation("two", "/data", "7"), True, False, id="a new container"),
        pytest.param(FOLDER, StoreLocation("two", "/data", "8"), False, False, id="copied to another machine"),
        pytest.param(None, FOLDER, True, False, id="written by an earlier release"),
        pytest.param(DATABASE, DATABASE, True, True, id="one database"),
        pytest.param(DATABASE, StoreLocation("postgresql://localhost", "pages"), True, False, id="another worker"),
        pytest.param(DATABASE, StoreLocation("postgresql://db", "trial"), False, False, id="a copied database"),
    ],
)
def test_a_store_is_recognised_by_its_location_and_stamp(there, here, if_in_sync, if_not):
    results = [is_same_store(LastWrite("stamp", there), here, is_in_sync=is_in_sync) for is_in_sync in (True, False)]
    assert results == [if_in_sync, if_not]


@pytest.fixture
def copy(site, user, server):
    """Return a copy of a data folder that has one page indexed on the server."""
    user.env |= {"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias}
    site.pages = {"/": "<p>heron</p>", "/a": "<p>egret</p>"}
    user.crawl(site.url())
    return shutil.copytree(user.data, user.home / "copy")


def test_a_copy_is_refused_until_it_has_its_own_alias(copy, site, user, server):
    indices, requests, in_copy = server.indices(), len(site.log), ("-s", f"SITECRAWLER_DATA={copy}")
    for command, status in {
        f"crawl {site.url('/a')}": 2,
        "index sync": 1,
        "index rebuild": 1,
        "forget --site 127.0.0.1": 2,
    }.items():
        assert "is a copy of that" in user.run("sitecrawler", *command.split(), *in_copy, status=status).stderr
    assert (server.indices(), len(site.log)) == (indices, requests)
    user.crawl(site.url("/a"), *in_copy, "-s", f"SITECRAWLER_INDEX={server.alias}-copy")
    assert ("Building" in user.crawl(site.url()), server.count()) == (False, 1)


def test_a_moved_folder_keeps_its_index_and_a_restored_one_rebuilds_it(copy, site, user, server):
    moved = user.env["SITECRAWLER_DATA"] = str(user.data.rename(user.home / "moved"))
    assert ("Building" in user.crawl(site.url("/a")), server.count()) == (False, 2)
    shutil.rmtree(moved)
    assert "index rebuild" in user.run("sitecrawler", "index", "sync", "-s", "SITECRAWLER_DATA=copy", status=1).stderr
    copy.rename(moved)
    assert ("restored" in user.run("sitecrawler", "index", "sync").stderr, server.count()) == (True, 1)
