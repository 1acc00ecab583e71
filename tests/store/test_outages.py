"""Checks that a connection that breaks at an awkward moment does not fail a run, while a real error still does."""

import gc
import logging
from contextlib import closing

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.store import pages
from sitecrawler.store.database import Database
from tests.store.test_records import page
from tests.support.databases import DatabaseRelay
from tests.support.stored_pages import stream_pages


@pytest.fixture
def relay(database_server):
    with closing(DatabaseRelay(database_server)) as opened:
        yield opened


def test_a_crawl_survives_a_disconnection_while_a_cursor_closes(postgresql, site, user):
    site.add_tree(5)
    with closing(DatabaseRelay(postgresql)) as relay:
        user.env["SITECRAWLER_DATABASE"] = relay.url(postgresql.new_database())
        site.pages["/4"] = lambda _: setattr(relay, "disconnect_on", b"CLOSE ") or "<p>leaf</p>"
        user.crawl(site.url("/0"))
        assert (relay.disconnect_on, len(user.search("leaf"))) == (None, 5)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("trigger", [b"heron", b"COMMIT"])
def test_a_disconnection_in_or_after_a_streamed_result_logs_no_error(database_server, relay, tmp_path, caplog, trigger):
    with Database.open_or_create(DataFolder(tmp_path, relay.url(database_server.new_database()))) as database:
        database.write(pages.save, [page(f"http://h.test/{n:02}", text="heron" if n == 40 else "") for n in range(50)])
        relay.disconnect_on = trigger
        assert database.read(lambda connection: len(list(stream_pages(connection)))) == 50
        assert relay.disconnect_on is None
        gc.collect()
        assert database.read(pages.count) == 50
    assert [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR] == []


def test_any_other_error_of_the_pool_is_still_logged(postgresql, tmp_path, caplog):
    with Database.open_or_create(DataFolder(tmp_path, postgresql.new_database())) as database:
        logger = database.read(lambda connection: connection.engine.pool.logger)
        for error in (postgresql.driver.OperationalError(), postgresql.driver.ProgrammingError(), ValueError()):
            logger.error(type(error).__name__, exc_info=error)
    assert caplog.messages == ["ProgrammingError", "ValueError"]
