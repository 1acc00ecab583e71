"""Brings an index level with the store, by draining the store's outbox."""

from collections.abc import Callable, Iterator

from sitecrawler.exceptions import ConfigError, MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import Rejections, SearchIndex
from sitecrawler.search.near_duplicates import marking
from sitecrawler.search.ownership import check_not_a_copy, check_owner, get_location
from sitecrawler.store import folder_owner, outbox, pages
from sitecrawler.store.database import Database

_BATCH_CHARACTERS = 2_000_000
_REFUSALS_SHOWN = 3


def sync_index(
    database: Database, index: SearchIndex, notify: Callable[[str], None], *, rebuild: bool = False, wait: bool = True
) -> int:
    """Returns how many pages were written. Without `wait`, leaves it to any process that is already at it.

    With it, copies are sorted out first. `tell` hears why, if it comes to a rebuild that was not asked for.
    """
    # One at a time: of two writers, the slower could put an old text over a new one.
    if not (lock := database.locks.acquire("index", wait=wait)):
        return 0
    try:
        if rebuild:
            check_not_a_copy(database, index, index.get_last_writes())
        if wait:
            marking.mark_duplicates(database)
        if not rebuild and (flaw := _flaw(database, index)):
            # Workers with an embedded index each would take turns at rebuilding it, for as long as they run.
            if not wait and database.folder.database_url and index.get_stamp() and not index.get_last_writes():
                return 0
            rebuild = True
            with database.reading() as connection:
                if outbox.get_valid_stamps(connection):  # a folder's first index is no news
                    notify(f"{index} {flaw}. Building it from the pages in {database.folder.store_location}.")
        if rebuild:
            written, refusals = _rebuild(database, index)
            index.set_owner(get_location(database.folder))
        else:
            index.set_owner(get_location(database.folder))
            written, refusals = _drain(database, index)
    finally:
        lock.release()
    if refusals:
        raise StorageError(_describe(database, index, refusals))
    return written


def is_in_sync(database: Database, index: SearchIndex) -> bool:
    """Whether the index lacks only what is in the outbox. Raises if it is not this store's to replace."""
    return not _flaw(database, index)


def check_index(database: Database, index: SearchIndex) -> str | None:
    """Raise ConfigError if this store may not write to the index. Return why it cannot be reached now, if so.

    A command calls it before it changes the store.
    """
    try:
        database.call_with_retry(lambda: _flaw(database, index))
    except MisconfiguredIndexError as error:
        raise ConfigError(str(error)) from error
    except StorageError as error:
        return str(error)
    return None


def _flaw(database: Database, index: SearchIndex) -> str | None:
    # On both sides of the question, because a running crawl changes the stamp all the time.
    with database.reading() as connection:
        known = outbox.get_valid_stamps(connection)
    stamp, writers = index.get_stamp(), index.get_last_writes()
    with database.reading() as connection:
        known |= outbox.get_valid_stamps(connection)
    check_owner(database, index, writers, known)
    if stamp in known:
        return None
    if stamp:
        return "has missed changes, or either it or the store was restored"
    if len(writers) > 1:
        return f"is an alias of {len(writers)} indices, as after a snapshot is restored"
    return "is missing, or is from another version"


def get_index_lag(database: Database, index: SearchIndex) -> tuple[int, str | None]:
    """How many pages wait to be indexed. If the index cannot be asked, the least that do, and why it cannot."""
    try:
        folder_owner.check(database.folder, database.identity)
        lacks_all, problem = not is_in_sync(database, index), None
    except (ConfigError, StorageError) as error:
        lacks_all, problem = False, str(error)
    with database.reading() as connection:
        return pages.count(connection) - marking.count_duplicates(connection) if lacks_all else outbox.count_pages(
            connection
        ), problem


def _rebuild(database: Database, index: SearchIndex) -> tuple[int, Rejections]:
    with database.writing() as connection:
        stamp = outbox.issue_stamp(connection)
    written = 0
    refusals: Rejections = {}

    def counted(stream: Iterator[tuple[int, Page]]) -> Iterator[tuple[int, Page]]:
        nonlocal written
        for written, each in enumerate(stream, 1):  # noqa: B007
            yield each

    def queue(refused: Rejections) -> None:
        """Before the index counts as a copy, so that a kill cannot lose them."""
        refusals.update(refused)
        with database.writing() as connection:
            outbox.acknowledge(connection, stamp, (), refused)

    with database.reading() as connection:
        entries = outbox.get_entry_ids(connection)
        originals = ((page_id, page) for page_id, page in pages.stream(connection) if not page.duplicate_of)
        index.rebuild(counted(originals), stamp, queue)
    with database.writing() as connection:
        outbox.acknowledge(connection, stamp, entries, ())
    return written, refusals


def _drain(database: Database, index: SearchIndex) -> tuple[int, Rejections]:
    with database.reading() as connection:
        # Only what waits now: a crawl adds more all the time, and larger batches cost less.
        waiting = outbox.get_entry_ids(connection)
    written: set[int] = set()
    refusals: Rejections = {}
    while waiting:
        with database.writing() as connection:
            known, stamp = outbox.get_valid_stamps(connection), outbox.issue_stamp(connection)
        with database.reading() as connection:
            taken, changes = outbox.read_batch(connection, waiting, _BATCH_CHARACTERS)
        refused = index.write(changes, stamp, known)
        with database.writing() as connection:
            outbox.acknowledge(connection, stamp, waiting[:taken], refused)
        del waiting[:taken]
        written.update(changes)
        refusals |= refused
    return len(written), refusals


def _describe(database: Database, index: SearchIndex, refusals: Rejections) -> str:
    shown = list(refusals.items())[:_REFUSALS_SHOWN]
    with database.reading() as connection:
        lines = [f"{pages.get_url(connection, page_id) or 'A removal'}: {reason}" for page_id, reason in shown]
    more = [f"and {len(refusals) - len(shown):,} more"] * (len(refusals) > len(shown))
    return "\n".join([f"{index} refused:", *lines, *more])
