"""Brings a search index in sync with the store, by draining the store's outbox or by rebuilding the index."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from sqlalchemy import Connection

from sitecrawler.exceptions import ConfigError, MisconfiguredIndexError, StorageError
from sitecrawler.items import Page
from sitecrawler.search import menus
from sitecrawler.search.index import Rejections, SearchIndex
from sitecrawler.search.near_duplicates import marking
from sitecrawler.search.ownership import check_not_a_copy, check_owner, get_location
from sitecrawler.store import folder_owner, outbox, pages
from sitecrawler.store.database import Database

_BATCH_CHARS = 2_000_000
_MAX_REJECTIONS_SHOWN = 3
_REBUILD_BATCH_PAGES = 30


def sync_index(
    database: Database, index: SearchIndex, notify: Callable[[str], None], *, rebuild: bool = False, wait: bool = True
) -> int:
    """Send the store's pending changes to the index, and return how many pages were written or removed.

    The index is rebuilt if `rebuild` is set, or if it is out of sync, in which case `notify` receives the reason. With
    `wait`, near-duplicates are marked first. Without it, as during a crawl, nothing is done if another process is
    already syncing. If the index rejects pages, they stay pending, and StorageError is raised at the end.
    """
    # Only one process may sync, because the slower of two could write an old text over a new one.
    if not (lock := database.locks.acquire("index", wait=wait)):
        return 0
    try:
        if rebuild:
            check_not_a_copy(database, index, index.get_last_writes())
        if wait:
            marking.mark_duplicates(database)
        if not rebuild and (reason := _get_rebuild_reason(database, index)):
            # Workers that each have their own embedded index would otherwise rebuild them in turn, all run long.
            if not wait and database.folder.database_url and index.get_stamp() and not index.get_last_writes():
                return 0
            rebuild = True
            with database.reading() as connection:
                if outbox.get_valid_stamps(connection):  # Building a store's first index needs no explanation.
                    notify(f"{index} {reason}. Building it from the pages in {database.folder.store_location}.")
        if rebuild:
            written, rejections = _rebuild(database, index)
            index.set_owner(get_location(database.folder))
        else:
            index.set_owner(get_location(database.folder))
            written, rejections = _drain_outbox(database, index)
    finally:
        lock.release()
    if rejections:
        raise StorageError(_describe_rejections(database, index, rejections))
    return written


def is_in_sync(database: Database, index: SearchIndex) -> bool:
    """Return whether the index needs no rebuild, only the store's pending changes. Raise if it is another store's."""
    return not _get_rebuild_reason(database, index)


def check_index(database: Database, index: SearchIndex) -> str | None:
    """Raise ConfigError if the index is another store's or is misconfigured.

    Return the error message if it is unreachable or damaged, and otherwise None. A command calls this before it changes
    the store.
    """
    try:
        database.call_with_retry(lambda: _get_rebuild_reason(database, index))
    except MisconfiguredIndexError as error:
        raise ConfigError(str(error)) from error
    except StorageError as error:
        return str(error)
    return None


def get_index_lag(database: Database, index: SearchIndex) -> tuple[int, str | None]:
    """Return `(pages waiting to be indexed, error or None)`. After an error, the count is a lower bound."""
    try:
        folder_owner.check(database.folder, database.identity)
        needs_rebuild, problem = not is_in_sync(database, index), None
    except (ConfigError, StorageError) as error:
        needs_rebuild, problem = False, str(error)
    with database.reading() as connection:
        if needs_rebuild:
            return pages.count(connection) - marking.count_duplicates(connection), problem
        return outbox.count_pages(connection), problem


def stream_indexed_pages(connection: Connection) -> Iterator[tuple[int, Page]]:
    """Yield the store's pages as an index gets them: without near-duplicates, and without their sites' menus."""
    known_menus = menus.read_menus(connection, pages.get_sites(connection))
    stream = ((page_id, page) for page_id, page in outbox.stream_pages(connection) if not page.duplicate_of)
    while batch := dict(islice(stream, _REBUILD_BATCH_PAGES)):
        yield from menus.remove_menus(batch, known_menus).items()


def _get_rebuild_reason(database: Database, index: SearchIndex) -> str | None:
    """Return why the index must be rebuilt, or None if it is in sync. Raise if it belongs to another store."""
    # The valid stamps are read before and after the index's, because a running crawl changes them all the time.
    with database.reading() as connection:
        valid_stamps = outbox.get_valid_stamps(connection)
    stamp, last_writes = index.get_stamp(), index.get_last_writes()
    if last_writes or (stamp and stamp not in valid_stamps):
        with database.reading() as connection:
            valid_stamps |= outbox.get_valid_stamps(connection)
    check_owner(database, index, last_writes, valid_stamps)
    if stamp in valid_stamps:
        return None
    if stamp:
        return "has missed changes, or either it or the store was restored"
    if len(last_writes) > 1:
        return f"is an alias of {len(last_writes)} indices, as after a snapshot is restored"
    return "is missing, or is from another version"


def _rebuild(database: Database, index: SearchIndex) -> tuple[int, Rejections]:
    """Rebuild the index from all pages except near-duplicates. Return how many were sent, and those rejected."""
    with database.writing() as connection:
        stamp = outbox.issue_stamp(connection)
    written = 0
    rejections: Rejections = {}

    def count(stream: Iterator[tuple[int, Page]]) -> Iterator[tuple[int, Page]]:
        nonlocal written
        for page_id, page in stream:
            written += 1
            yield page_id, page

    def requeue(rejected: Rejections) -> None:
        """Queue rejected pages again before the new index counts as in sync, so that a kill cannot lose them."""
        rejections.update(rejected)
        with database.writing() as connection:
            outbox.acknowledge(connection, stamp, (), rejected)

    with database.reading() as connection:
        entry_ids = outbox.get_entry_ids(connection)
        index.rebuild(count(stream_indexed_pages(connection)), stamp, requeue)
    with database.writing() as connection:
        outbox.acknowledge(connection, stamp, entry_ids, ())
    return written, rejections


def _drain_outbox(database: Database, index: SearchIndex) -> tuple[int, Rejections]:
    """Send the store's pending changes to the index in batches. Return how many pages were sent, and those rejected."""
    with database.reading() as connection:
        # Entries that a running crawl adds from now on are left for the next sync, since larger batches cost less.
        pending = outbox.get_entry_ids(connection)
    # This has a bit for each page that was sent, 1,024 to a value, since a set of a million ids would take 70 MB.
    written = Counter[int]()
    rejections: Rejections = {}
    while pending:
        with database.writing() as connection:
            valid_stamps = outbox.get_valid_stamps(connection)
            stamp = outbox.issue_stamp(connection, valid_stamps)
        with database.reading() as connection:
            count, changes = outbox.read_batch(connection, pending, _BATCH_CHARS)
            batch = {page_id: page for page_id, page in changes.items() if page}
            known_menus = menus.read_menus(connection, {page.site for page in batch.values()})
            early_urls = menus.find_early_urls(connection, batch, known_menus)
        rejected = index.write(changes | menus.remove_menus(batch, known_menus), stamp, valid_stamps)
        with database.writing() as connection:
            outbox.acknowledge(connection, stamp, pending[:count], rejected)
            del pending[:count]
            if early_urls:
                last_id = outbox.get_last_entry_id(connection)
                outbox.add(connection, early_urls)
                pending += outbox.get_entry_ids(connection, last_id)
        for page_id in changes:
            written[page_id // 1024] |= 1 << page_id % 1024
        rejections |= rejected
    return sum(bits.bit_count() for bits in written.values()), rejections


def _describe_rejections(database: Database, index: SearchIndex, rejections: Rejections) -> str:
    shown = list(rejections.items())[:_MAX_REJECTIONS_SHOWN]
    with database.reading() as connection:
        lines = [f"{pages.get_url(connection, page_id) or 'A removal'}: {reason}" for page_id, reason in shown]
    if len(rejections) > len(shown):
        lines.append(f"and {len(rejections) - len(shown):,} more")
    return "\n".join([f"{index} refused:", *lines])
