"""Removes a site or a list from the store, the queues, the files and the index."""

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
from sitecrawler.runs.purge.records import remove_records
from sitecrawler.runs.purge.target import AffectedRedisQueues, PurgeTarget
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.sync import check_index, sync_index
from sitecrawler.store import pages
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.redis_connection import RedisConnection as Redis

# MERGED forgetting.forget: Queues, records, files and index, in an order that may be cut short and begun again.


def resolve_list(connection: Connection, subject: PurgeTarget, options: str) -> PurgeTarget:
    """Return the subject with its site as stored. Raises ConfigError if it fits the lists of several sites.

    The error gives the command for each of them, followed by `options`.
    """
    sites = subject.sites_with_the_list(connection)
    if len(sites) > 1:
        name = shlex.quote(subject.list_name or "")
        commands = "".join(
            f"\n  sitecrawler forget --list {name} --site {shlex.quote(site)}{options}" for site in sites
        )
        raise ConfigError(
            f'{len(sites)} sites have a list "{subject.list_name}", so nothing was removed. Say which one:{commands}'
        )
    return replace(subject, list_site=sites[0]) if subject.list_site and sites else subject


def purge(
    database: Database, index: SearchIndex, redis: Redis | None, subject: PurgeTarget, tell: Callable[[str], None]
) -> Counter[str]:
    """Returns how many of each kind were removed, and how many pages were "kept" for others."""
    check_index(database, index)  # a copy of the folder is refused before anything is removed
    its_lists, crawls = database.read(subject.lists_touched), database.read(subject.crawls_touched)
    busy = SitecrawlerError(f"A run is at work on {subject}, so nothing was removed. Wait for it, or stop it.")
    with ExitStack() as held:
        for name in its_lists | crawls:
            if not (lock := acquire_lock(database, name)):
                raise busy
            held.callback(lock.release)
        queues = AffectedRedisQueues(redis, database.identity, subject, its_lists) if redis else None
        if queues and queues.are_in_use():
            raise busy
        # First, since a queue that outlived its pages would take them for done.
        removed = Counter({"unfinished queue": queues.drop() if queues else 0})
        pictures = acquire_lock(database, "pictures", wait=True)
        assert pictures is not None
        held.callback(pictures.release)
        removed += database.write(remove_records, subject, crawls, database.folder)
        if not removed and not database.read(files.is_under_way, subject):
            raise ConfigError(f"Nothing is stored of {subject}. {database.read(_advice, subject)}")
        try:
            removed["file"] = _remove_files(database, subject, tell)
            files.move_promoted(database)
            # A killed run may have left a second file of one of its pictures.
            database.write(storage.clean_up_files, database.folder)
            held.close()
            sync_index(database, index, tell)
        except StorageError as error:
            raise StorageError(f"{error}\nThe records are removed. Run the same command again to finish.") from error
    database.write(files.finish, subject)
    return removed


def _remove_files(database: Database, subject: PurgeTarget, tell: Callable[[str], None]) -> int:
    folder, count = database.folder, 0
    for path in sorted(database.read(files.unused, subject)):
        if files.is_within(folder, path):
            count += files.remove(folder, path)
        else:
            tell(f"{path} is left alone: it leads out of the files and pictures in {folder.path}.")
    return count


def _advice(connection: Connection, subject: PurgeTarget) -> str:
    if subject.list_site and (sites := replace(subject, list_site=None).sites_with_the_list(connection)):
        return f"A list of that name is on: {', '.join(sites)}."
    names = (
        [site for site, _, _ in pages.count_by_site(connection)]
        if subject.site
        else list_queries.get_list_names(connection)
    )
    if not names:
        return "See what there is with: sitecrawler status"
    return suggest_name(subject.site or subject.list_name or "", names, "sites" if subject.site else "lists")
