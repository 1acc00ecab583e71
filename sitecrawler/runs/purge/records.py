"""Removes a subject's records, all in one transaction."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from itertools import product

from sqlalchemy import ColumnElement, Connection, Table, delete, select, update

from sitecrawler.alerts import outbox as webhook
from sitecrawler.config.folder import DataFolder
from sitecrawler.extract.urls import get_host
from sitecrawler.lists.checkpoint import Checkpoint
from sitecrawler.runs.purge import files
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.store import duplicate_buckets, outbox, robots_cache
from sitecrawler.store.bulk import batched
from sitecrawler.store.outlinks import was_crawled
from sitecrawler.store.pages import remove_pages
from sitecrawler.store.schema import (
    announcements,
    baselines,
    failures,
    images,
    list_rows,
    lists,
    outlinks,
    page_images,
    pages,
    private_sites,
    runs,
    similar_files,
    suspects,
    tasks,
    versions,
)


def remove_records(
    connection: Connection, subject: PurgeTarget, crawls: Collection[str], folder: DataFolder
) -> Counter[str]:
    """Returns how many of each kind. The queues of `crawls` go too, and the files are left to `files.remove`."""
    removal = _Removal(connection, subject)
    removal.remove_failures()
    removal.remove_crawls(crawls)
    listed = removal.remove_lists()
    removal.part_with_pages(listed)
    removal.remove_images(folder)
    if removal.has_found_any:
        files.note(connection, subject, removal.paths)
    return removal.counts


class _Removal:
    def __init__(self, connection: Connection, subject: PurgeTarget) -> None:
        self._connection = connection
        self._subject = subject
        self.counts = Counter[str]()
        self.has_found_any = False
        # What the removed records used. Others may use it too.
        self.paths: set[str] = set()
        self._images: set[str] = set()

    def remove_failures(self) -> None:
        """Those of what the site's pages led to as well, such as pictures elsewhere."""
        subject = self._subject
        is_of_its_lists = failures.c.crawl.in_(select(lists.c.crawl).where(subject.its_lists))
        is_listed_elsewhere = failures.c.key.in_(select(list_rows.c.key).where(~subject.its_rows))
        self._delete(failures, subject.is_in(failures.c.site) | (is_of_its_lists & ~is_listed_elsewhere), "failure")
        referred = select(failures.c.key, failures.c.referrer).where(failures.c.referrer.contains("://"))
        found = self._connection.execute(referred.where(~is_listed_elsewhere))
        for batch in batched([key for key, referrer in found if subject.has_host(get_host(referrer))]):
            self._delete(failures, failures.c.key.in_(batch), "failure")

    def remove_crawls(self, crawls: Collection[str]) -> None:
        for crawl in crawls:
            self.counts["unfinished queue"] += bool(self._delete(tasks, tasks.c.crawl == crawl))
        for crawl in self._subject.crawls_begun(self._connection):
            self._delete(runs, runs.c.crawl == crawl, "run")
        self._delete(outlinks, self._subject.is_in(outlinks.c.site))
        self._delete(suspects, self._subject.is_in(suspects.c.site))

    def remove_lists(self) -> set[str]:
        """Returns the keys of their rows."""
        connection, subject = self._connection, self._subject
        rows = connection.execute(select(list_rows.c.key, list_rows.c.path).where(subject.its_rows)).all()
        self.paths |= {path for _, path in rows if path}
        for site in connection.scalars(select(lists.c.site).distinct().where(subject.is_in(lists.c.site))).all():
            for scheme, prefix in product(("http", "https"), ("", "www.")):
                robots_cache.remove(connection, f"{scheme}://{prefix}{site}/robots.txt")
        # A list that stays but loses rows is no longer whole, and has to be walked as if for the first time.
        for crawl in subject.lists_touched(connection):
            self._delete(baselines, baselines.c.list_id.in_(select(lists.c.id).where(lists.c.crawl == crawl)))
            connection.execute(update(lists).where(lists.c.crawl == crawl).values(asdict(Checkpoint())))
        waiting = webhook.count_pending(connection)
        self._delete(announcements, announcements.c.row_id.in_(select(list_rows.c.id).where(subject.its_rows)))
        self.counts["waiting webhook item"] = waiting - webhook.count_pending(connection)
        self._delete(list_rows, subject.its_rows, "list row")
        self._delete(private_sites, subject.is_in(private_sites.c.site))
        self._delete(lists, subject.its_lists, "list")
        return {key for key, _ in rows}

    def part_with_pages(self, listed: set[str]) -> None:
        connection = self._connection
        doomed = set(connection.scalars(select(pages.c.key).where(self._subject.is_in(pages.c.site))))
        crawls = connection.scalars(select(runs.c.crawl).distinct()).all()
        doomed |= {key for key in listed - doomed if not self._keep_for_others(key, crawls)}
        for batch in batched(doomed):
            attached = connection.scalars(select(pages.c.files).where(pages.c.key.in_(batch)))
            self.paths |= {file["path"] for each in attached for file in each}
            shown = select(page_images.c.image_key).where(page_images.c.page_key.in_(batch))
            self._images.update(connection.scalars(shown))
        self.counts["page"] = remove_pages(connection, doomed)
        self.has_found_any |= bool(doomed)

    def remove_images(self, folder: DataFolder) -> None:
        connection, picture_ids = self._connection, set[int]()
        self._images.update(connection.scalars(select(images.c.key).where(self._subject.is_in(images.c.site))))
        shown = select(page_images).join(pages, pages.c.key == page_images.c.page_key)
        is_shown = shown.where(page_images.c.image_key == images.c.key).exists()
        for batch in batched(self._images):
            query = select(images.c.key, images.c.picture_id).where(images.c.key.in_(batch), ~is_shown)
            unshown = connection.execute(query).all()
            picture_ids |= {id_ for _, id_ in unshown if id_}
            self._delete(images, images.c.key.in_([key for key, _ in unshown]), "image URL")
        is_owned = select(images).where(images.c.own_sha256 == similar_files.c.sha256).exists()
        for ids in batched(picture_ids):
            is_unowned = similar_files.c.picture_id.in_(ids) & ~is_owned
            self.paths.update(filter(None, connection.scalars(select(similar_files.c.path).where(is_unowned))))
            self._delete(similar_files, is_unowned)
            self.paths |= files.remove_unowned(connection, folder, ids)

    def _keep_for_others(self, key: str, crawls: Collection[str]) -> bool:
        """Returns whether another list or a crawl has the page, which then passes to it."""
        connection, is_it = self._connection, pages.c.key == key
        if not (page := connection.execute(select(*pages.c["url", "list", "files"]).where(is_it)).first()):
            return False
        others = select(lists.c.name).join_from(list_rows, lists, list_rows.c.list_id == lists.c.id)
        if names := connection.scalars(others.where(list_rows.c.key == key).order_by(list_rows.c.id)).all():
            connection.execute(update(pages).where(is_it).values(list=page.list if page.list in names else names[0]))
        elif was_crawled(connection, crawls, page.url):
            connection.execute(update(pages).where(is_it).values(list=None, fields={}, files=[]))
            # Its text is still the list's, which a 304 would leave for ever.
            connection.execute(delete(versions).where(versions.c.key == key))
            self.paths |= {file["path"] for file in page.files}
        else:
            return False
        outbox.add(connection, [page.url])
        duplicate_buckets.mark_for_recheck(connection, [page.url])
        self.counts["kept"] += 1
        return True

    def _delete(self, table: Table, condition: ColumnElement[bool], kind: str | None = None) -> int:
        count = self._connection.execute(delete(table).where(condition)).rowcount
        self.has_found_any |= bool(count)
        if kind:
            self.counts[kind] += count
        return count
