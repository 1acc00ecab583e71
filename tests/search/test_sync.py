"""Checks when a sync turns into a rebuild, and what a failed rebuild leaves behind."""

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.search.backends import open_index
from sitecrawler.search.embedded.index import EmbeddedIndex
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


def sync_messages(database, index):
    messages = []
    sync_index(database, index, messages.append)
    return "".join(messages)


def test_a_sync_reports_why_it_rebuilds(database, index, server, site, monkeypatch):
    assert ("is missing" in sync_messages(database, index), sync_messages(database, index)) == (True, "")

    monkeypatch.setattr(server_index, "LAYOUT", server_index.LAYOUT + 1)
    assert ("another version" in sync_messages(database, index), len(server.indices())) == (True, 1)

    database.write(outbox.add, [site.url()])
    sync_index(database, EmbeddedIndex(database.folder.index), print)
    assert "missed changes" in sync_messages(database, index)

    def restore(stamp):
        meta = {"made_by": "sitecrawler", "index": f"{server.alias}-old", "alias": server.alias, "stamp": stamp}
        server.ask("PUT", f"/{meta['index']}", {"aliases": {server.alias: {}}, "mappings": {"_meta": meta}})

    restore(index.get_stamp())
    assert ("2 indices" in sync_messages(database, index), len(server.indices()), server.count()) == (True, 1, 3)
    restore("of another folder")
    with pytest.raises(MisconfiguredIndexError, match="another data folder"):
        sync_messages(database, index)


def test_pages_rejected_in_a_rebuild_stay_queued_even_if_the_alias_swap_is_unconfirmed(database, index, server, relay):
    sync_messages(database, index)
    relay.reject_items(lambda document: 400 if document["text"] == "egret" else None)
    reject = relay.meddle
    # The alias is moved, but the rebuild gets a 504 instead of the confirmation.
    relay.meddle = lambda seen: (
        ("_aliases" in seen.path and relay.forward(seen) and relay.error(504, "x")) or reject(seen)
    )
    with pytest.raises(StorageError, match="504"):
        sync_index(database, index, print, rebuild=True)
    assert (server.count(), get_index_lag(database, index)) == (2, (1, None))

    relay.meddle = lambda seen: seen.method == "DELETE" and relay.error(400, "snapshot_in_progress_exception")
    assert (sync_index(database, index, print, rebuild=True), get_index_lag(database, index)) == (3, (0, None))
    assert (len(server.indices()), server.count()) == (2, 3)
