"""Removes a site or a list from the queues, the store, the files and the index, for `sitecrawler forget`.

The steps are ordered so that a purge can be interrupted at any point, and finished by running it again.
"""

import shlex
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from sqlalchemy import Connection

from sitecrawler.config.values import suggest_name
from sitecrawler.exceptions import ConfigError, SitecrawlerError, StorageError
from sitecrawler.images import storage
from sitecrawler.lists import list_queries
from sitecrawler.runs.purge import files
from sitecrawler.runs.purge.queues import AffectedRedisQueues
from sitecrawler.runs.purge.records import remove_records
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.sync import check_index, sync_index
from sitecrawler.store import pages
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.redis_connection import RedisConnection


def purge(
    database: Database,
    index: SearchIndex,
    redis: RedisConnection | None,
    target: PurgeTarget,
    notify: Callable[[str], None],
) -> Counter[str]:
    """Remove the target site's or list's queues, records, files and index entries.

    Return the number of removed things by noun, such as "page" or "file". The count under "kept" is of the pages that
    stay because another list or a crawl has them too. `notify` is called with any warning for the user. Raise
    SitecrawlerError if a run is working on the target, and ConfigError if nothing is stored of it.
    """
    check_index(database, index)  # A copy of a data folder must be refused before anything is removed.
    list_keys, crawl_ids = database.read(target.find_affected_lists), database.read(target.find_affected_crawls)
    busy_error = SitecrawlerError(f"A run is at work on {target}, so nothing was removed. Wait for it, or stop it.")
    with ExitStack() as locks:
        for name in list_keys | crawl_ids:
            if not (lock := acquire_lock(database, name)):
                raise busy_error
            locks.callback(lock.release)
        queues = AffectedRedisQueues(redis, database.identity, target, list_keys, crawl_ids) if redis else None
        if queues and queues.are_in_use():
            raise busy_error
        # The queues go first, since a queue that outlived its pages would treat them as already crawled.
        removed = Counter({"unfinished queue": queues.drop() if queues else 0})
        images_lock = acquire_lock(database, storage.LOCK_NAME, wait=True)
        assert images_lock is not None
        locks.callback(images_lock.release)
        files.erase_feed_items(database, target)  # The rows that name the items are about to go.
        removed += database.write(remove_records, target, crawl_ids, database.folder)
        if not removed and not database.read(files.has_unfinished_purge, target):
            raise ConfigError(f"Nothing is stored of {target}. {database.read(_suggest_target, target)}")
        try:
            removed["file"] = files.delete_leftovers(database, target, notify)
            files.move_promoted_images(database)
            # A killed run may have left a second file of one of the target's images.
            database.write(storage.clean_up_files, database.folder)
            locks.close()
            sync_index(database, index, notify)
        except StorageError as error:
            raise StorageError(f"{error}\nThe records are removed. Run the same command again to finish.") from error
    database.write(files.clear_leftovers, target)
    return removed


def resolve_list(connection: Connection, target: PurgeTarget, options: str) -> PurgeTarget:
    """Return `target` with its `list_site`, if it has one, spelled as it is stored, such as with its port.

    Raise ConfigError if several sites have such a list. The message gives a command for each, ending in `options`.
    """
    sites = target.find_list_sites(connection)
    if len(sites) > 1:
        name = shlex.quote(target.list_name or "")
        commands = "".join(
            f"\n  sitecrawler forget --list {name} --site {shlex.quote(site)}{options}" for site in sites
        )
        raise ConfigError(
            f'{len(sites)} sites have a list "{target.list_name}", so nothing was removed. Say which one:{commands}'
        )
    return replace(target, list_site=sites[0]) if target.list_site and sites else target


def _suggest_target(connection: Connection, target: PurgeTarget) -> str:
    """Return a hint at the stored site or list that the user may have meant."""
    if target.list_site and (sites := replace(target, list_site=None).find_list_sites(connection)):
        return f"A list of that name is on: {', '.join(sites)}."
    if target.site:
        names, noun = [site for site, _, _ in pages.count_by_site(connection)], "sites"
    else:
        names, noun = list_queries.get_list_names(connection), "lists"
    if not names:
        return "See what there is with: sitecrawler status"
    return suggest_name(target.site or target.list_name or "", names, noun)
