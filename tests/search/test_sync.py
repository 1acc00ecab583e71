"""When a sync turns into a rebuild, and what a rebuild that goes wrong leaves behind."""

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.search.backends import open_index
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.server import index as server_index
from sitecrawler.search.sync import get_index_lag, sync_index
from sitecrawler.store import outbox
from sitecrawler.store.database import Database
from tests.support.site import linking


@pytest.fixture
def index(server, relay):
    return open_index({"SITECRAWLER_ELASTICSEARCH": relay.url(), "SITECRAWLER_INDEX": server.alias})


@pytest.fixture
def database(site, user):
    site.pages = {"/": "<p>heron</p>" + linking("/a", "/b"), "/a": "<p>egret</p>", "/b": "<p>stork</p>"}
    assert "Building" not in user.crawl(site.url())
    with Database(DataFolder(user.data)) as opened:
        yield opened


def told(database, index):
    messages = []
    sync_index(database, index, messages.append)
    return "".join(messages)


def test_a_sync_says_why_it_rebuilds(database, index, server, site, monkeypatch):
    assert ("is missing" in told(database, index), told(database, index)) == (True, "")

    monkeypatch.setattr(server_index, "LAYOUT", server_index.LAYOUT + 1)
    assert ("another version" in told(database, index), len(server.indices())) == (True, 1)

    database.write(outbox.add, [site.url()])
    sync_index(database, EmbeddedIndex(database.folder.index), print)
    assert "missed changes" in told(database, index)

    def restore(stamp):
        meta = {"made_by": "sitecrawler", "index": f"{server.alias}-old", "alias": server.alias, "stamp": stamp}
        server.ask("PUT", f"/{meta['index']}", {"aliases": {server.alias: {}}, "mappings": {"_meta": meta}})

    restore(index.get_stamp())
    assert ("2 indices" in told(database, index), len(server.indices()), server.count()) == (True, 1, 3)
    restore("of another folder")
    with pytest.raises(MisconfiguredIndexError, match="another data folder"):
        told(database, index)


def test_what_a_rebuild_was_refused_waits_whatever_follows_the_swap(database, index, server, relay):
    told(database, index)
    relay.refuse_items(lambda document: 400 * (document["text"] == "egret"))
    refuse = relay.meddle
    # The alias moves, and the rebuild never hears of it.
    relay.meddle = lambda seen: (
        ("_aliases" in seen.path and relay.forward(seen) and relay.error(504, "x")) or refuse(seen)
    )
    with pytest.raises(StorageError, match="504"):
        sync_index(database, index, print, rebuild=True)
    assert (server.count(), get_index_lag(database, index)) == (2, (1, None))

    relay.meddle = lambda seen: seen.method == "DELETE" and relay.error(400, "snapshot_in_progress_exception")
    assert (sync_index(database, index, print, rebuild=True), get_index_lag(database, index)) == (3, (0, None))
    assert (len(server.indices()), server.count()) == (2, 3)
