"""Brings an index level with the store, by draining the store's outbox."""

from sitecrawler.search.index import Index
from sitecrawler.store import outbox, pages
from sitecrawler.store.database import Database
from sitecrawler.store.locks import take_lock

_BATCH_CHARACTERS = 2_000_000


def sync(database: Database, index: Index, *, rebuild: bool = False, wait: bool = True) -> int:
    """Returns how many pages were written. Without `wait`, leaves it to any process that is already at it."""
    # One at a time: of two writers, the slower could put an old text over a new one.
    if not (lock := take_lock(database.folder, "index", wait=wait)):
        return 0
    try:
        rebuilt = _rebuild(database, index) if rebuild or not _is_a_copy(database, index) else None
        drained = _drain(database, index)
        return drained if rebuilt is None else rebuilt
    finally:
        lock.release()


def lag(database: Database, index: Index) -> int:
    """How many pages wait to be indexed."""
    is_a_copy = _is_a_copy(database, index) or _is_a_copy(database, index)  # a crawl may stamp it in between
    with database.reading() as connection:
        if is_a_copy:
            return outbox.count(connection)
        return sum(count for _, count, _ in pages.count_by_site(connection))


def _is_a_copy(database: Database, index: Index) -> bool:
    stamp = index.stamp()
    with database.reading() as connection:
        return stamp in outbox.stamps(connection)


def _rebuild(database: Database, index: Index) -> int:
    with database.writing() as connection:
        stamp = outbox.issue_stamp(connection)
    with database.reading() as connection:
        written = index.rebuild(pages.stream(connection), stamp)
    with database.writing() as connection:
        outbox.confirm(connection, stamp)
    return written


def _drain(database: Database, index: Index) -> int:
    written = 0
    with database.reading() as connection:
        # Only what waits now: a crawl adds more all the time, and larger batches cost less.
        waiting = outbox.count(connection)
    while waiting > 0:
        with database.writing() as connection:
            stamp = outbox.issue_stamp(connection)
        with database.reading() as connection:
            entries, batch = outbox.read(connection, _BATCH_CHARACTERS)
        index.write(batch.items(), stamp)
        with database.writing() as connection:
            outbox.confirm(connection, stamp, entries)
        written += len(batch)
        waiting = waiting - len(entries) if entries else 0
    return written
