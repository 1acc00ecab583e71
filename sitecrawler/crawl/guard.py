"""Stands between a crawl's replies and the store: sets suspect replies aside, and acts on their review.

The rules are in the package `guard`. This module gives them the stored pages, and carries their verdicts out.
"""

import math
from asyncio import Future
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl import suspect_store
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.review import review
from sitecrawler.crawl.suspect_store import ReviewStatus
from sitecrawler.crawl.suspects import (
    ABSENCES,
    REMOVALS,
    FetchedPage,
    Suspect,
    SuspectKind,
    defer_new_page,
    has_moved_on,
    inspect_new_page,
    inspect_replacement,
    is_replaced,
)
from sitecrawler.crawl.task import REDIRECT_OUTCOMES, CrawlTask, TaskOutcome, TaskResult
from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.extract.soft_errors import ACCEPT_CHANGES_HINT, MIN_MASS_CHANGE_PAGES, SoftError, fingerprint_text
from sitecrawler.extract.text import GARBLED_TEXT_MESSAGE, quote_excerpt
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Page
from sitecrawler.store import outlinks, pages
from sitecrawler.store.database import Database

# A cleared page is read again, and may have changed again. So there can be more than one review.
_MOST_REVIEWS = 3
_LONGEST_CHAIN = 20
_MOST_START_LINKS = 500


class CrawlGuard:
    def __init__(self, config: SiteConfig, database: Database, queue: TaskQueue, batch: WriteBatch) -> None:
        self._config = config
        self._crawl = config.crawl_id
        self._database = database
        self._queue = queue
        self._batch = batch
        # A first crawl has nothing to compare with, and saves a query a page by knowing that.
        self._stored_sites = set(database.read(pages.get_sites))
        # The fingerprints of the start pages that this worker has read. A suspect one is not in the store.
        self._starts_read: set[str] = set()
        self._suspect_wordings: set[str] = set()
        self._is_a_whole_recrawl = False
        self._reviews = 0
        # Given a URL, it asks again for a page near it that this crawl has had, and says whether that still comes.
        self.probe: Callable[[str], Future[bool]] | None = None
        self._probes: dict[str, Future[bool]] | None = None

    def has_suspect_start_redirect(self) -> bool:
        """Return whether an unfinished crawl's start redirected to a page that it did not recognize.

        Such a crawl has to start afresh. Its queue and its scope are those of a parked domain or a maintenance page.
        """
        return any(url not in self._config.start for url in self._unrecognized_start_urls())

    def open(self, *, is_resumed: bool) -> None:
        """Have the suspects of an unfinished crawl fetched again, since their site may have recovered."""
        self._is_a_whole_recrawl = not is_resumed and self._config.max_pages is None
        if is_resumed:
            self._requeue([suspect.url for suspect, _, _ in self._records()])
        else:
            self._database.write(suspect_store.remove_all, self._crawl)

    def stored_page(self, url: str) -> Page | None:
        return self._database.read(pages.find, url) if get_site(url) in self._stored_sites else None

    def inspect(self, task: CrawlTask, reply: FetchedPage, old: Page | None) -> Suspect | None:
        """Return the evidence against `reply` if it is suspect. `old` is the page stored under its URL."""
        reading = reply.reading
        if reply.is_start:
            self._starts_read.add(fingerprint_text(reading.title, reading.text))
        is_unchanged = old is not None and (old.title, old.text) == (reading.title, reading.text)
        suspect = None if is_unchanged or self._config.accept_changes else self._find_suspect(task, reply, old)
        if reading.noindex and old and not old.list:
            return replace(
                suspect or Suspect(old.url, old.site, SuspectKind.NOINDEX, "noindex"), kind=SuspectKind.NOINDEX
            )
        return suspect

    def is_cleared(self, suspect: Suspect) -> bool:
        """Return whether a review has cleared this URL, and its reply looks no worse than it did then."""
        record = self._database.read(suspect_store.find, self._crawl, suspect.url)
        if not record or record.verdict is not ReviewStatus.CLEARED or suspect.is_conclusive:
            return False
        cleared = Suspect.from_dict(record.evidence)
        return suspect.kind is cleared.kind and (
            suspect.fingerprint == cleared.fingerprint or not (suspect.soft_error or suspect.has_collapsed)
        )

    def is_probing(self) -> bool:
        """Probe each site that is about to lose pages, and return whether the review has to wait for an answer.

        An outage that begins late in a crawl looks like the deletion of the pages that were left.
        """
        if self._probes is None and self.probe:
            by_site = defaultdict(list)
            for suspect, verdict, _ in self._records():
                if suspect.kind in REMOVALS and verdict is ReviewStatus.PENDING:
                    by_site[suspect.site].append(suspect.url)
            self._probes = {
                site: self.probe(urls[0]) for site, urls in by_site.items() if len(urls) >= MIN_MASS_CHANGE_PAGES
            }
        return not all(probe.done() for probe in (self._probes or {}).values())

    def review(self, *, may_remove: bool) -> bool:
        """Decide on the suspects, once nothing else is left to fetch. Return whether any is to be fetched again."""
        if self._reviews == _MOST_REVIEWS:
            return False
        records = self._records()
        everyone = [suspect for suspect, _, _ in records]
        to_fetch = [suspect.url for suspect, verdict, _ in records if verdict is ReviewStatus.CLEARED]
        if pending := [suspect for suspect, verdict, _ in records if verdict is ReviewStatus.PENDING]:
            targets = {each.url: self._redirect_target(each.url) for each in everyone if each.is_a_redirect}
            urls = {each.url for each in everyone}
            held = review(
                everyone, self._successors(everyone, targets), lambda site, enough: self._count_good(site, enough, urls)
            )
            for suspect in pending:
                cause = held.get(suspect.url)
                if cause and not self._config.accept_changes:
                    self._batch.decide(suspect.url, cause)
                elif suspect.kind not in ABSENCES:
                    self._batch.decide(suspect.url, None)
                    to_fetch.append(suspect.url)
                else:
                    is_gone = suspect.kind in REMOVALS and targets.get(suspect.url, suspect.url) is not None
                    self._batch.dismiss(suspect.url, is_removed=may_remove and (is_gone or cause is not None))
            self._batch.commit()
        self._reviews += bool(to_fetch)
        self._requeue(to_fetch)
        return bool(to_fetch)

    def held_back(self, *, is_finished: bool) -> dict[Suspect, str]:
        """Return each reply that is held back, with the cause.

        A crawl that stopped early has had no review, so only what is plain already counts.
        """
        records = self._records()
        held = {suspect: cause for suspect, _, cause in records if cause}
        if pending := [suspect for suspect, verdict, _ in records if verdict is ReviewStatus.PENDING]:
            causes = review(pending, {}, lambda site, enough: math.inf)
            if is_finished:
                causes = {each.url: "gave another text each time that it was asked" for each in pending} | causes
            if not self._config.accept_changes:
                held |= {each: causes[each.url] for each in pending if each.url in causes}
        return held

    def without_deletions(self, held: dict[Suspect, str]) -> dict[Suspect, str]:
        """Return the held replies that fail the run. That leaves out the pages which a healthy site has deleted.

        Many sites answer 200 for those. They show by being few, and by no longer being linked.
        """
        counts, urls = Counter(each.site for each in held), {each.url for each in held}
        failing = {each.site for each in held if not each.is_unlinked}
        failing |= {site for site, count in counts.items() if self._count_good(site, count, urls) < count}
        return {each: cause for each, cause in held.items() if each.site in failing}

    def count_waiting(self) -> int:
        """Return how many replies wait for a review, which only the end of the crawl brings."""
        return sum(verdict is not ReviewStatus.HELD for _, verdict, _ in self._records())

    def _find_suspect(self, task: CrawlTask, reply: FetchedPage, old: Page | None) -> Suspect | None:
        reading = reply.reading
        if reply.is_garbled:
            return Suspect(task.url, get_site(task.url), SuspectKind.GARBLED, GARBLED_TEXT_MESSAGE, is_conclusive=True)
        # A page that redirects to a new URL is at stake as much as one that answers itself.
        old = old or next((page for url in task.via if (page := self.stored_page(url)) and not page.list), None)
        if old and is_replaced(old, reading) and not has_moved_on(old, reading):
            return self._inspect_replacement(task, reply, old)
        if old and old.text:
            return None
        if found := inspect_new_page(reply):
            return found
        site = get_site(task.url)
        if old or reply.is_start or reading.noindex or not self._stored_sites:
            return None
        if site in self._unrecognized_sites:
            return defer_new_page(reply, is_under_unrecognized_start=True)
        # Most error pages have no links. One that has may be known by now from the pages that it replaced.
        may_be_failing = site in self._stored_sites and (self._is_a_whole_recrawl or bool(self._suspect_wordings))
        if (
            may_be_failing
            and reply.is_html
            and (not reply.links_to_its_site or reply.wording in self._suspect_wordings)
        ):
            return defer_new_page(reply, is_under_unrecognized_start=False)
        return None

    def _inspect_replacement(self, task: CrawlTask, reply: FetchedPage, old: Page) -> Suspect:
        site_title = None if reply.is_start else next((page.title for page in self._start_pages), None)
        suspect = inspect_replacement(reply, old, site_title=site_title)
        if reply.is_start:
            suspect = replace(suspect, is_unrecognized_start=suspect.has_new_title and self._knows_no_link(reply))
        elif (suspect.has_new_title or task.is_unlinked) and not old.duplicate_of and self._is_a_start_page(reply):
            suspect = replace(
                suspect, description=f"the start page ({quote_excerpt(reply.reading.title)})", is_conclusive=True
            )
        self._suspect_wordings.add(suspect.wording)
        return replace(suspect, is_unlinked=task.is_unlinked or task.referrer in task.via)

    def _knows_no_link(self, reply: FetchedPage) -> bool:
        urls = [url for url in reply.reading.links.hrefs[:_MOST_START_LINKS] if url != reply.url]
        return len(self._database.read(pages.filter_missing, urls)) == len(urls)

    def _is_a_start_page(self, reply: FetchedPage) -> bool:
        stored = (fingerprint_text(page.title, page.text) for page in self._start_pages)
        return fingerprint_text(reply.reading.title, reply.reading.text) in {*self._starts_read, *stored}

    @cached_property
    def _start_pages(self) -> list[Page]:
        """The stored start pages. No link is followed before all of them have been committed."""
        return [page for task in self._queue.get_start_tasks() if (page := self.stored_page(task.url))]

    @cached_property
    def _unrecognized_sites(self) -> set[str]:
        return {get_site(url) for url in self._unrecognized_start_urls()}

    def _unrecognized_start_urls(self) -> list[str]:
        records = self._records()
        return [
            each.url
            for each, verdict, _ in records
            if each.is_unrecognized_start and verdict is not ReviewStatus.CLEARED
        ]

    def _records(self) -> list[tuple[Suspect, ReviewStatus, str | None]]:
        found = self._database.read(suspect_store.of_crawl, self._crawl)
        return [(Suspect.from_dict(each.evidence), each.verdict, each.cause) for each in found]

    def _requeue(self, urls: list[str]) -> None:
        if urls:  # the queue keeps the lower of this depth and the one that it has
            self._queue.update([], [TaskResult(CrawlTask(url, self._config.depth), None) for url in urls])

    def _redirect_target(self, url: str) -> str | None:
        """Return where the redirects from `url` end, or None if that is in an outage or a loop."""
        for _ in range(_LONGEST_CHAIN):
            (url,) = self._database.read(outlinks.find, self._crawl, url).redirects
            if (outcome := self._queue.get_outcome(url)) not in REDIRECT_OUTCOMES:
                return None if outcome is TaskOutcome.TRANSIENT_FAILURE else url
        return None

    def _successors(self, everyone: list[Suspect], targets: dict[str, str | None]) -> dict[str, str]:
        """Return the URL at which each moved page was read. Without a redirect, a page is known by its text."""
        found = {
            url: target
            for url, target in targets.items()
            if target and self._queue.get_outcome(target) is TaskOutcome.PAGE
        }
        if new_pages := {each.longest_line: each.url for each in everyone if each.is_under_unrecognized_start}:
            for each in everyone:
                page = self.stored_page(each.url) if each.kind is SuspectKind.GONE else None
                if page and (url := new_pages.get(fingerprint_text(find_longest_line(page.text)))):
                    found[each.url] = url
        return found

    def _count_good(self, site: str, enough: int, suspect_urls: set[str]) -> int:
        if (probe := (self._probes or {}).get(site)) and not probe.result():
            return 0
        latest = self._database.read(pages.get_latest_urls, site, enough + len(suspect_urls) + 100)
        return sum(url not in suspect_urls and self._queue.get_outcome(url) is TaskOutcome.PAGE for url in latest)


def is_worth_resuming(held: dict[Suspect, str]) -> bool:
    """Return whether only new pages were held back, by a block that may pass.

    A fresh crawl would meet the block at the same place. In any other case it starts afresh, so that pages which are
    held back for good do not keep the rest from being crawled.
    """
    passing = (SoftError.CAPTCHA, SoftError.MAINTENANCE, None)
    return bool(held) and all(each.kind is SuspectKind.NEW and each.soft_error in passing for each in held)


def explain_held(held: dict[Suspect, str]) -> list[str]:
    """Return a message for each site: how many of its pages were held back, and the plainest cause."""
    by_site = defaultdict(list)
    for suspect, cause in sorted(held.items(), key=lambda pair: (not pair[0].is_conclusive, pair[0].url)):
        by_site[suspect.site].append(f"{suspect.url} {cause}")
    messages = []
    for site, causes in by_site.items():
        count = "1 page" if len(causes) == 1 else f"{len(causes):,} pages"
        messages.append(
            f"Held back {count} of {site}: {causes[0]}.\n"
            f"What is stored stays as it was, and the next run tries again.\n{ACCEPT_CHANGES_HINT}"
        )
    return messages
