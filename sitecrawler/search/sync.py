"""Brings an index level with the store, by draining the store's outbox."""

from filelock import FileLock, Timeout

from sitecrawler.folder import file_errors
from sitecrawler.search.index import Index
from sitecrawler.store import pages
from sitecrawler.store.database import Database

_BATCH_CHARACTERS = 2_000_000


def sync(database: Database, index: Index, *, rebuild: bool = False, wait: bool = True) -> int:
    """Returns how many pages were written. Without `wait`, leaves it to any process that is already at it."""
    # One at a time: of two writers, the slower could put an old text over a new one.
    lock = FileLock(database.folder.lock("index"), timeout=-1 if wait else 0)
    with file_errors(database.folder.path):
        try:
            lock.acquire()
        except Timeout:
            return 0
    try:
        if rebuild or index.source() != database.id:
            with database.reading() as connection:
                written = index.rebuild(database.id, pages.stream(connection))
            _drain(database, index)
            return written
        return _drain(database, index)
    finally:
        lock.release()


def lag(database: Database, index: Index) -> int:
    """How many pages wait to be indexed."""
    is_a_copy = index.source() == database.id
    with database.reading() as connection:
        if is_a_copy:
            return pages.count_outbox(connection)
        return sum(count for _, count, _ in pages.count_by_site(connection))


def _drain(database: Database, index: Index) -> int:
    written = 0
    with database.reading() as connection:
        # Only what waits now: a crawl adds more all the time, and larger batches cost less.
        waiting = pages.count_outbox(connection)
    while waiting > 0:
        with database.reading() as connection:
            entries, batch = pages.read_outbox(connection, _BATCH_CHARACTERS)
        index.write(batch.items())
        with database.writing() as connection:
            pages.clear_outbox(connection, entries)
        written += len(batch)
        waiting -= len(entries)
    return written
