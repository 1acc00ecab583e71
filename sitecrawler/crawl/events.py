"""Decides which of a crawl's changes to the store are news, and writes their events in the same transaction.

A page that is stored for the first time is not news if it is backlog, which was there before the crawl watched the
site, or if it has only moved from another URL. One that comes back after its withdrawal counts as changed.
"""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, select

from sitecrawler.crawl.task import GONE_STATUSES, TaskOutcome, TaskResult
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, measure_overlap
from sitecrawler.extract.urls import get_site, get_url_variants
from sitecrawler.items import Page
from sitecrawler.store import pages, schema
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.changes import find_last_versions
from sitecrawler.store.events import EventKind, EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.saving import SavedPages, describe_change, save_pages
from sitecrawler.store.schema import make_key, outlinks, runs

_DELETE_MARKS = delete(outlinks).where(outlinks.c.key.in_(bindparam("keys", expanding=True)))


class CrawlEvents:
    """Saves and removes the pages of one run of a crawl, each with its event if it deserves one.

    All runs from one finished run to the next make up a round. They judge alike, since they look only at what was
    stored before the round.
    """

    def __init__(self, connection: Connection, log: EventLog, crawl: str) -> None:
        self.log = log
        query = select(runs.c.id, runs.c.ended_at).where(runs.c.crawl == crawl, runs.c.ending == RunEnding.FINISHED)
        last_finished = connection.execute(query.order_by(runs.c.id.desc()).limit(1)).first()
        # The runs of this round have higher ids than this. It is 0 in the first round.
        self.previous_run_id: int = last_finished.id if last_finished else 0
        self._previous_end: str | None = last_finished.ended_at if last_finished else None
        self._is_watched_by_site: dict[str, bool] = {}

    def save_pages(
        self, connection: Connection, batch: Sequence[Page], redirected_from: Mapping[str, Sequence[str]]
    ) -> SavedPages:
        """Save pages, and write the events of the new and the edited ones.

        `redirected_from` maps a page's URL to the URLs that redirected to it.
        """
        watched = {page.url: page for page in batch if self._is_watched(connection, page.site)}
        saved = save_pages(connection, batch)
        candidates = [url for url in saved.new_urls if url in watched]
        old_urls = {url: [*redirected_from.get(url, ()), *get_url_variants(url)] for url in candidates}
        old_pages = pages.find_all(connection, [old for urls in old_urls.values() for old in urls])
        backlog = _filter_backlog(connection, candidates)

        def has_moved(url: str) -> bool:
            # Of two forms of a new URL that arrive in one batch, the first is the new page.
            olds = (old for old in old_urls[url] if old in old_pages and old not in candidates[candidates.index(url) :])
            return any(is_same_page(old_pages[old], watched[url]) for old in olds)

        withdrawn = find_last_versions(connection, saved.new_urls)
        returns = {page.url: describe_change(withdrawn[page.url], page) for page in batch if page.url in withdrawn}
        new_urls = [url for url in candidates if url not in backlog and url not in returns and not has_moved(url)]
        self.log.add_for_pages(connection, EventKind.NEW, new_urls)
        edits = {url: change for url, change in saved.changes.items() if url not in saved.new_urls}
        self.log.add_changes(connection, edits | returns)
        return saved

    def remove_pages(self, connection: Connection, urls: Sequence[str], moved_urls: Collection[str]) -> int:
        """Remove stored pages, write an event for each that has not merely moved, and return how many were removed."""
        for url in urls:
            if url not in moved_urls and (page := pages.find(connection, url)):
                self.log.add_removal(connection, page)
        return pages.remove_pages(connection, map(make_key, urls))

    def track_backlog(self, connection: Connection, results: Sequence[TaskResult]) -> None:
        """Mark the URLs of the backlog that have failed, so that they are no news when they work in a later round.

        When one does work, its mark passes to those of its links that have no page, since the failure has hidden them.
        A URL that fails only in a later round gets no mark, as it is a new page that is merely late.
        """
        fetched = [result for result in results if result.is_fetched_page]
        failed = [result.task.url for result in fetched if _has_failed(result)]
        to_mark = [url for url in failed if not self._is_watched(connection, get_site(url))]
        answered = {result.task.url: result.links for result in fetched if not _has_failed(result)}
        # The first round has no use for the marks of the URLs that have answered, and so need not read them.
        marked = _filter_backlog(connection, list(answered)) if self._previous_end else answered.keys()
        for keys in batched(map(_make_mark_key, marked)):
            connection.execute(_DELETE_MARKS, {"keys": keys})
        for url in marked if self._previous_end else ():
            if links := answered[url]:
                to_mark += (link for link in (*links.hrefs, *links.redirects) if get_site(link) == get_site(url))
        marks = [
            {"key": _make_mark_key(url), "site": get_site(url), "clicks": (), "forwards": ()}
            for url in pages.filter_missing(connection, to_mark)
        ]
        upsert(connection, outlinks, marks)

    def _is_watched(self, connection: Connection, site: str) -> bool:
        """Return True if this crawl has finished before, and a crawl had stored a page of `site` by then."""
        if self._previous_end is None:
            return False
        if site not in self._is_watched_by_site:
            stored = schema.pages.c
            is_earlier = (stored.site == site) & (stored.first_seen <= self._previous_end) & stored.list.is_(None)
            self._is_watched_by_site[site] = bool(connection.scalar(select(stored.id).where(is_earlier).limit(1)))
        return self._is_watched_by_site[site]


def is_same_page(old: Page, new: Page) -> bool:
    """Return True if the page at a new URL has enough of an old page's text to be that page after a move."""
    return measure_overlap(old.text, new.text) >= MIN_EDIT_OVERLAP


def _has_failed(result: TaskResult) -> bool:
    """Return True if a URL may have a page that could not be had. A 404 or 410 shows that it has none."""
    if result.suspect or result.outcome is TaskOutcome.TRANSIENT_FAILURE:
        return True
    return result.outcome is TaskOutcome.FAILED and not (result.failure and result.failure.status in GONE_STATUSES)


def _filter_backlog(connection: Connection, urls: Sequence[str]) -> set[str]:
    """Return those of `urls` that are marked as backlog."""
    by_key = {_make_mark_key(url): url for url in urls}
    queries = (select(outlinks.c.key).where(outlinks.c.key.in_(keys)) for keys in batched(by_key))
    return {by_key[key] for query in queries for key in connection.scalars(query)}


def _make_mark_key(url: str) -> str:
    """Return the key of a URL's backlog mark. That is an empty row of `outlinks`, as each round clears `failures`."""
    return make_key(f"backlog {url}")
