"""Removes the database records of a purged site or list, all in one transaction."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update

from sitecrawler.alerts import subscriptions
from sitecrawler.config.folder import DataFolder
from sitecrawler.extract.urls import get_host
from sitecrawler.lists.paging.checkpoint import Checkpoint
from sitecrawler.lists.rows.recheck_state import RecheckState
from sitecrawler.runs.purge import files, sites
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.store import changes, duplicate_buckets, outbox
from sitecrawler.store.bulk import batched
from sitecrawler.store.outlinks import was_crawled
from sitecrawler.store.pages import remove_pages
from sitecrawler.store.runs import find_crawls
from sitecrawler.store.schema import (
    deliveries,
    events,
    failures,
    images,
    list_rows,
    list_states,
    outlinks,
    page_images,
    pages,
    private_sites,
    runs,
    similar_files,
    sources,
    suspects,
    tasks,
    versions,
)
from sitecrawler.store.sources import remove as remove_source
from sitecrawler.store.statement_buffer import count_changed_rows

# A site's pages are removed in parts, since the keys of a million would take over 100 MB.
_PAGES_AT_A_TIME = 20_000


def remove_records(
    connection: Connection, target: PurgeTarget, crawl_ids: Collection[str], folder: DataFolder
) -> Counter[str]:
    """Remove the target's records and the queues of these crawls, and return the number removed by noun.

    No file is deleted. The paths that the records used are stored, so that the files can be deleted after the commit.
    """
    remover = _RecordRemover(connection, target)
    sites_of_moves = target.find_sites_of_moves(connection)
    remover.remove_site_records()
    remover.remove_failures()
    crawled_keys = remover.remove_crawls(crawl_ids, sites_of_moves)
    row_keys = remover.remove_lists()
    remover.remove_pages(crawled_keys, row_keys)
    remover.remove_images(folder)
    for site in sites_of_moves:
        sites.clear_if_unused(connection, site)
    if remover.has_found_any:
        files.record_leftovers(connection, target, remover.file_paths)
    return remover.counts


class _RecordRemover:
    """Deletes the target's records table by table, counting them and collecting the files that they used."""

    def __init__(self, connection: Connection, target: PurgeTarget) -> None:
        self._connection = connection
        self._target = target
        self.counts = Counter[str]()
        self.has_found_any = False
        # The files that the removed records used. Other records may still use some of them.
        self.file_paths: set[str] = set()
        self._image_keys: set[str] = set()

    def remove_site_records(self) -> None:
        """Remove the target site's robots.txt, private mark, stored links and records of possible error pages."""
        query = select(sources.c.site).distinct().where(self._target.site_filter(sources.c.site))
        for site in self._connection.scalars(query).all():
            sites.remove_robots_files(self._connection, site)
        for table in (private_sites, outlinks, suspects):
            self._delete(table, self._target.site_filter(table.c.site))

    def remove_failures(self) -> None:
        """Remove the target's failures, including those of URLs on other sites that its pages refer to."""
        target = self._target
        is_of_removed_list = failures.c.crawl.in_(select(sources.c.key).where(target.list_filter))
        is_listed_elsewhere = failures.c.key.in_(select(list_rows.c.key).where(~target.row_filter))
        is_on_site = target.site_filter(failures.c.site)
        self._delete(failures, is_on_site | (is_of_removed_list & ~is_listed_elsewhere), "failure")
        with_referrer = select(failures.c.key, failures.c.referrer).where(failures.c.referrer.contains("://"))
        referred = self._connection.execute(with_referrer.where(~is_listed_elsewhere))
        for batch in batched([key for key, referrer in referred if target.matches_host(get_host(referrer))]):
            self._delete(failures, failures.c.key.in_(batch), "failure")

    def remove_crawls(self, crawl_ids: Collection[str], sites_of_moves: Collection[str]) -> set[str]:
        """Remove these crawls' queues, and the sources of the target site's crawls with their runs and events.

        Return the keys of the pages on `sites_of_moves` that only those sources had.
        """
        connection = self._connection
        for crawl in crawl_ids:
            if self._delete(tasks, tasks.c.crawl == crawl):
                self.counts["unfinished queue"] += 1
        source_ids = self._target.find_crawl_sources(connection)
        removed_ids = self._target.find_started_crawls(connection)
        other_sites = [site for site in sites_of_moves if not self._target.matches_host(site)]
        page_keys = sites.release_pages(connection, removed_ids, other_sites)
        self._delete(failures, failures.c.crawl.in_(removed_ids) & failures.c.site.in_(other_sites), "failure")
        self._delete(suspects, suspects.c.crawl.in_(removed_ids))
        self._delete(runs, runs.c.source_id.in_(source_ids), "run")
        for source_id in source_ids:
            remove_source(connection, source_id)
        return page_keys

    def remove_lists(self) -> set[str]:
        """Remove the target's lists, its rows, and their events and unsent items. Return the keys of the removed rows.

        A list that only loses rows is read in full next time.
        """
        connection, target = self._connection, self._target
        rows = connection.execute(select(*list_rows.c["key", "path", "recheck_state"]).where(target.row_filter)).all()
        self.file_paths |= {row.path for row in rows if row.path}
        self.file_paths.update(*(RecheckState.from_column(row.recheck_state).other_paths for row in rows))
        # A list that stays but loses rows has its checkpoint reset, so that its next pass reads every page.
        affected = select(sources.c.id).where(sources.c.key.in_(target.find_affected_lists(connection)))
        reset = asdict(Checkpoint()) | {"baseline": None, "is_end_known": False}
        connection.execute(update(list_states).where(list_states.c.source_id.in_(affected)).values(reset))
        pending = subscriptions.count_waiting(connection)
        removed_ids = connection.scalars(select(sources.c.id).where(target.list_filter)).all()
        self._delete(list_rows, target.row_filter, "list row")
        for source_id in removed_ids:
            remove_source(connection, source_id)
        self._remove_site_events()
        self._clear_site_links()
        self.counts["waiting webhook item"] = pending - subscriptions.count_waiting(connection)
        self.counts["list"] = len(removed_ids)
        self.has_found_any |= bool(removed_ids)
        return {row.key for row in rows}

    def remove_pages(self, crawled_keys: set[str], row_keys: set[str]) -> None:
        """Remove the target site's pages, those of `crawled_keys`, and those of removed rows that nothing else has."""
        connection, last_id = self._connection, 0
        on_site = select(pages.c.id, pages.c.key).where(self._target.site_filter(pages.c.site)).order_by(pages.c.id)
        while rows := connection.execute(on_site.where(pages.c.id > last_id).limit(_PAGES_AT_A_TIME)).all():
            self._remove_pages_by_key([row.key for row in rows])
            last_id = rows[-1].id
        crawl_ids = find_crawls(connection)
        unlisted_keys = {key for key in row_keys - crawled_keys if not self._reassign_page(key, crawl_ids)}
        self._remove_pages_by_key(crawled_keys | unlisted_keys)

    def _remove_pages_by_key(self, page_keys: Collection[str]) -> None:
        """Remove pages with their changes, and note their files and images."""
        connection = self._connection
        for batch in batched(page_keys):
            attached = connection.scalars(select(pages.c.files).where(pages.c.key.in_(batch)))
            self.file_paths |= {file["path"] for page_files in attached for file in page_files}
            shown = select(page_images.c.image_key).where(page_images.c.page_key.in_(batch))
            self._image_keys.update(connection.scalars(shown))
            changes.remove(connection, events.c.key.in_(batch))
        self.counts["page"] += remove_pages(connection, page_keys)
        self.has_found_any |= bool(page_keys)

    def remove_images(self, folder: DataFolder) -> None:
        """Remove the image URLs of the target and its pages, except those that a remaining page still shows.

        An image that is left with no URL is removed too, and its file is added to `file_paths`.
        """
        connection, best_ids = self._connection, set[int]()
        self._image_keys.update(connection.scalars(select(images.c.key).where(self._target.site_filter(images.c.site))))
        shown = select(page_images).join(pages, pages.c.key == page_images.c.page_key)
        is_shown = shown.where(page_images.c.image_key == func.coalesce(images.c.replaced_by, images.c.key)).exists()
        for batch in batched(self._image_keys, 400):
            is_in_batch = images.c.key.in_(batch) | images.c.replaced_by.in_(batch)
            query = select(images.c.key, images.c.picture_id).where(is_in_batch, ~is_shown)
            orphans = connection.execute(query).all()
            best_ids |= {best_id for _, best_id in orphans if best_id}
            for keys in batched(key for key, _ in orphans):
                self._delete(images, images.c.key.in_(keys), "image URL")
        has_url = select(images).where(images.c.own_sha256 == similar_files.c.sha256).exists()
        for ids in batched(best_ids):
            is_orphaned = similar_files.c.picture_id.in_(ids) & ~has_url
            self.file_paths.update(filter(None, connection.scalars(select(similar_files.c.path).where(is_orphaned))))
            self._delete(similar_files, is_orphaned)
            self.file_paths |= files.replace_orphaned_best_copies(connection, folder, ids)

    def _remove_site_events(self) -> None:
        """Remove the events that remaining sources have of the target site's pages, and their unsent items."""
        if site := self._target.site:
            query = select(events.c.id, events.c.url).where(events.c.url.contains(site, autoescape=True))
            found = self._connection.execute(query).all()
            for ids in batched(event_id for event_id, url in found if self._target.matches_host(get_host(url))):
                self._delete(deliveries, deliveries.c.event_id.in_(ids))
                self._delete(events, events.c.id.in_(ids))

    def _clear_site_links(self) -> None:
        """Clear the latest link of each remaining row that has moved to the target site. It keeps its first URL."""
        if site := self._target.site:
            query = select(list_rows.c.id, list_rows.c.link).where(list_rows.c.link.contains(site, autoescape=True))
            found = self._connection.execute(query).all()
            for ids in batched(row_id for row_id, link in found if self._target.matches_host(get_host(link))):
                self._connection.execute(update(list_rows).where(list_rows.c.id.in_(ids)).values(link=None))

    def _reassign_page(self, key: str, crawl_ids: Collection[str]) -> bool:
        """Hand a removed row's page to another list or a crawl that has it too, and return whether there was one."""
        connection, is_this_page = self._connection, pages.c.key == key
        if not (page := connection.execute(select(*pages.c["url", "list", "files"]).where(is_this_page)).first()):
            return False
        others = select(sources.c.name).join_from(list_rows, sources, list_rows.c.list_id == sources.c.id)
        if names := connection.scalars(others.where(list_rows.c.key == key).order_by(list_rows.c.id)).all():
            name = page.list if page.list in names else names[0]
            connection.execute(update(pages).where(is_this_page).values(list=name))
        elif was_crawled(connection, crawl_ids, page.url):
            connection.execute(update(pages).where(is_this_page).values(list=None, fields={}, files=[]))
            # The text is still the one that the list extracted. Dropping the validators keeps a 304 from preserving it.
            connection.execute(delete(versions).where(versions.c.key == key))
            self.file_paths |= {file["path"] for file in page.files}
        else:
            return False
        outbox.add(connection, [page.url])
        duplicate_buckets.mark_for_recheck(connection, [page.url])
        self.counts["kept"] += 1
        return True

    def _delete(self, table: Table, condition: ColumnElement[bool], kind: str | None = None) -> int:
        """Delete the matching rows and return their number, which is also counted under the noun `kind` if given."""
        count = count_changed_rows(self._connection, delete(table).where(condition))
        self.has_found_any |= bool(count)
        if kind:
            self.counts[kind] += count
        return count
