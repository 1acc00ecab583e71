"""Runs the review at the end of a crawl: it refetches what is in doubt, and applies the rules in `review_rules.py`."""

import math
from asyncio import Future
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl import suspect_store
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.events import is_same_page
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.review_rules import judge_suspects
from sitecrawler.crawl.suspect_store import ReviewStatus
from sitecrawler.crawl.suspects import ABSENCE_KINDS, REMOVAL_KINDS, Suspect, SuspectKind
from sitecrawler.crawl.task import REDIRECT_OUTCOMES, CrawlTask, TaskOutcome, TaskResult
from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.extract.responses.soft_errors import (
    ACCEPT_CHANGES_HINT,
    MIN_MASS_CHANGE_PAGES,
    SoftError,
    fingerprint_text,
)
from sitecrawler.extract.urls import get_site, join_url
from sitecrawler.formatting import pluralize
from sitecrawler.store import outlinks, pages
from sitecrawler.store.database import Database

# A cleared page is fetched again and may have changed again, so there can be several reviews.
_MAX_REVIEWS = 3
_MAX_REDIRECT_CHAIN = 20


class SuspectReviewer:
    """Decides at the end of a crawl which suspects (possible error pages) are real, and which to keep out of the store.

    A cleared page is queued again and takes the usual path, so pipelines and feeds see only accepted pages.
    """

    def __init__(self, config: SiteConfig, database: Database, queue: TaskQueue, batch: WriteBatch) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._batch = batch
        self._reviews = 0
        # The spider sets this health probe. Given a URL and its site's suspects, it tells if a good page still works.
        self.probe_site: Callable[[str, list[Suspect]], Future[bool]] | None = None
        self._probes: dict[str, Future[bool]] = {}
        self._has_retried_missing = False
        # The URLs of the stored pages that are requested a second time, since they seemed to be gone.
        self.retried_urls: set[str] = set()
        self._has_started_probes = False

    def requeue_suspects(self) -> None:
        """Requeue the possible error pages that a resumed crawl has recorded, as the site may be back."""
        self._requeue([record.suspect.url for record in self._batch.get_suspects()])

    def retry_missing(self) -> bool:
        """Requeue the stored pages that seem to be gone, and return whether there were any. Later calls do nothing.

        A page is thus removed only if it is still missing at the end of the crawl.
        """
        if self._has_retried_missing:
            return False
        self._has_retried_missing = True
        pending = (suspect for suspect, status, _ in self._batch.get_suspects() if status is ReviewStatus.PENDING)
        urls = [suspect.url for suspect in pending if self._mark_if_deleted(suspect).kind is SuspectKind.GONE]
        self.retried_urls.update(urls)
        self._requeue(urls)
        return bool(urls)

    def start_probes(self) -> None:
        """Start refetching a good page of each site that is about to lose a page, or to store a "not found" page.

        Without this health probe, an outage late in a crawl would look like the deletion of the remaining pages. Later
        calls do nothing.
        """
        if self._has_started_probes or not self.probe_site:
            return
        by_site, urls = defaultdict(list), dict[str, str]()
        for suspect, status, _ in self._batch.get_suspects():
            by_site[suspect.site].append(suspect)
            if status is ReviewStatus.PENDING and (
                _is_new_not_found(suspect) or self._mark_if_deleted(suspect).kind in REMOVAL_KINDS
            ):
                urls.setdefault(suspect.site, suspect.url)
        self._probes = {site: self.probe_site(url, by_site[site]) for site, url in urls.items()}
        self._has_started_probes = True

    @property
    def is_probing(self) -> bool:
        return not all(probe.done() for probe in self._probes.values())

    def review(self, *, may_remove: bool) -> bool:
        """Judge the pending possible error pages, requeue those found real, and return whether any was requeued.

        With `may_remove`, stored pages that have really gone, moved or become noindex are deleted. After three calls
        that requeued pages, this does nothing.
        """
        if self._reviews == _MAX_REVIEWS:
            return False
        records = [
            record._replace(suspect=self._mark_if_deleted(record.suspect)) for record in self._batch.get_suspects()
        ]
        cleared = [suspect.url for suspect, status, _ in records if status is ReviewStatus.CLEARED]
        if pending := [suspect for suspect, status, _ in records if status is ReviewStatus.PENDING]:
            suspects = [record.suspect for record in records]
            targets = {suspect.url: self._resolve_redirects(suspect.url) for suspect in suspects if suspect.is_redirect}
            count_good_pages = partial(self._count_good_pages, suspect_urls={suspect.url for suspect in suspects})
            new_urls = self._find_new_urls(suspects, targets)
            failing = self._find_late_outage(pending, targets)
            reasons = {suspect.url: f"gave {suspect.description}, as other pages did" for suspect in failing}
            reasons |= judge_suspects(suspects, new_urls, count_good_pages)
            for suspect in pending:
                reason = reasons.get(suspect.url)
                if reason and not self._config.accept_changes:
                    self._batch.decide_suspect(suspect.url, reason)
                elif suspect.kind not in ABSENCE_KINDS:
                    self._batch.decide_suspect(suspect.url, None)
                    cleared.append(suspect.url)
                else:
                    is_gone = suspect.kind in REMOVAL_KINDS and targets.get(suspect.url, suspect.url) is not None
                    remove_page = may_remove and ((is_gone and self._is_site_up(suspect.site)) or bool(reason))
                    new_url = new_urls.get(suspect.url) or targets.get(suspect.url)
                    has_moved = remove_page and self._has_moved(suspect, new_url)
                    self._batch.dismiss_suspect(suspect.url, remove_page=remove_page, has_moved=has_moved)
            self._batch.commit()
        if cleared:
            self._reviews += 1
            self._requeue(cleared)
        return bool(cleared)

    def count_awaiting_review(self) -> int:
        """Return how many possible error pages are not yet judged, or are judged real but not yet stored."""
        return sum(record.status is not ReviewStatus.HELD for record in self._batch.get_suspects())

    def get_held(self, *, is_finished: bool) -> dict[Suspect, str]:
        """Return each possible error page that is held back (kept out of the store), with the reason.

        If the crawl `is_finished`, those that are still unjudged count too. A crawl that stopped early has had no
        review, so only the clear cases among them count.
        """
        records = self._batch.get_suspects()
        held = {suspect: reason for suspect, _, reason in records if reason}
        pending = [suspect for suspect, status, _ in records if status is ReviewStatus.PENDING]
        if pending and not self._config.accept_changes:
            reasons = judge_suspects(pending, {}, lambda site, enough: math.inf)
            default = "gave another text each time that it was asked" if is_finished else None
            held |= {suspect: reason for suspect in pending if (reason := reasons.get(suspect.url, default))}
        return held

    def describe_held(self, held: dict[Suspect, str]) -> list[str]:
        """Return an error message for each site with pages kept out of the store, with their number and one reason.

        A site gets no message if none of these pages is linked any more, and it has at least as many good ones. Such
        pages were merely deleted, and many sites answer 200 for those.
        """
        by_site = defaultdict(list)
        for suspect in sorted(held, key=lambda suspect: (not suspect.is_conclusive, suspect.url)):
            by_site[suspect.site].append(suspect)
        held_urls = {suspect.url for suspect in held}
        messages = []
        for site, suspects in by_site.items():
            count, first = len(suspects), suspects[0]
            are_unlinked = all(suspect.is_unlinked for suspect in suspects)
            if not are_unlinked or self._count_good_pages(site, count, held_urls) < count:
                login_advice = (
                    f"{self._config.login.advise(first.url)}\n" if first.soft_error is SoftError.LOGIN else ""
                )
                messages.append(
                    f"Held back {pluralize(count, 'page')} of {site}: {first.url} {held[first]}.\n{login_advice}"
                    f"What is stored stays as it was, and the next run tries again.\n{ACCEPT_CHANGES_HINT}"
                )
        return messages

    def _requeue(self, urls: list[str]) -> None:
        if urls:  # The queue keeps the lower of this depth and the one that it has.
            self._queue.update([], [TaskResult(CrawlTask(url, self._config.depth), None) for url in urls])

    def _resolve_redirects(self, url: str) -> str | None:
        """Return the URL at which the redirects from `url` end, or None if they end in a transient failure or loop."""
        for _ in range(_MAX_REDIRECT_CHAIN):
            (url,) = self._database.read(outlinks.find, self._config.crawl_id, url).redirects
            if (outcome := self._queue.get_outcome(url)) not in REDIRECT_OUTCOMES:
                return None if outcome is TaskOutcome.TRANSIENT_FAILURE else url
        return None

    def _find_new_urls(self, suspects: list[Suspect], redirect_targets: dict[str, str | None]) -> dict[str, str]:
        """Map each moved page's old URL to its new one, by its redirect or else by the longest line of its text."""
        new_urls = {url: target for url, target in redirect_targets.items() if target and self._gave_page(target)}
        url_by_line = {suspect.longest_line: suspect.url for suspect in suspects if suspect.is_under_unrecognized_start}
        for suspect in suspects:
            if url_by_line and suspect.kind is SuspectKind.GONE:
                page = self._database.read(pages.find, suspect.url)
                if page and (url := url_by_line.get(fingerprint_text(find_longest_line(page.text)))):
                    new_urls[suspect.url] = url
        return new_urls

    def _find_late_outage(self, pending: list[Suspect], targets: dict[str, str | None]) -> Iterator[Suspect]:
        """Yield the suspects that fail as other pages do, where those pages are no suspects themselves.

        One kind is a new "not found" page on a site whose probe has failed. The other has moved to the same page of
        another site as several URLs, as on a parked domain. The crawl does not fetch such a target, so cannot judge it.
        """
        count_redirects = cache(lambda site: self._database.read(outlinks.count_redirects, site))
        for suspect in pending:
            if _is_new_not_found(suspect) and not self._is_site_up(suspect.site):
                yield suspect
            elif suspect.kind is SuspectKind.MOVED and (target := targets.get(suspect.url)):
                is_elsewhere = get_site(target) != suspect.site and not self._gave_page(target)
                if is_elsewhere and count_redirects(suspect.site)[target] >= MIN_MASS_CHANGE_PAGES:
                    yield suspect

    def _has_moved(self, suspect: Suspect, new_url: str | None) -> bool:
        """Return whether a stored page lives on at `new_url`. Many sites redirect a deleted page to their home page.

        A permanent redirect to a URL that the crawl does not fetch is taken at its word.
        """
        if new_url is None:
            return False
        found = self._database.read(pages.find_all, [suspect.url, new_url])
        if suspect.url in found and new_url in found:
            return is_same_page(found[suspect.url], found[new_url])
        return suspect.kind is SuspectKind.MOVED and self._queue.get_outcome(new_url) is not TaskOutcome.FAILED

    def _count_good_pages(self, site: str, enough: int, suspect_urls: set[str]) -> int:
        """Count the site's pages fetched in this crawl, except `suspect_urls`. The count may stop once past `enough`.

        Return 0 if the site's health probe, a refetch of a good page, has failed.
        """
        if not self._is_site_up(site):
            return 0
        latest = self._database.read(pages.get_latest_urls, site, enough + len(suspect_urls) + 100)
        return sum(url not in suspect_urls and self._gave_page(url) for url in latest)

    def _is_site_up(self, site: str) -> bool:
        return site not in self._probes or self._probes[site].result()

    def _mark_if_deleted(self, suspect: Suspect) -> Suspect:
        """Return a suspect as GONE if its site says in another way than by a 404 that the stored page is deleted.

        That is a "not found" page or a copy of the start page in its place, or a temporary redirect to the home page or
        to a page that is not found.
        """
        if suspect.url in self._config.start:
            return suspect
        is_deleted = _says_not_found(suspect)
        if suspect.kind is SuspectKind.DIVERTED and (target := self._resolve_redirects(suspect.url)):
            record = self._database.read(suspect_store.find, self._config.crawl_id, target)
            is_home = get_site(target) == suspect.site and target in (join_url(target, "/"), *self._config.start)
            is_sound = self._gave_page(target) and not (
                record and (record.suspect.is_conclusive or record.suspect.soft_error)
            )
            is_deleted = (is_home and is_sound) or bool(record and not is_home and _says_not_found(record.suspect))
        return replace(suspect, kind=SuspectKind.GONE, is_conclusive=False, fingerprint="") if is_deleted else suspect

    def _gave_page(self, url: str) -> bool:
        return self._queue.get_outcome(url) is TaskOutcome.PAGE


def _is_new_not_found(suspect: Suspect) -> bool:
    return suspect.kind is SuspectKind.NEW and suspect.soft_error is SoftError.NOT_FOUND


def _says_not_found(suspect: Suspect) -> bool:
    is_replaced = suspect.kind is SuspectKind.REPLACED and (suspect.is_conclusive or suspect.has_collapsed)
    return is_replaced and suspect.soft_error is SoftError.NOT_FOUND
