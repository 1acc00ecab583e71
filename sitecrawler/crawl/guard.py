"""Checks each fetched page against the store, so that an error, login or block page does not replace a good one.

This is the first half of "the guard". It applies the rules in `suspects.py` to one response at a time. The second half,
`review.py`, judges the suspect responses together at the end of the crawl.
"""

from dataclasses import replace
from functools import cached_property

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl import suspect_store, suspects
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.suspect_store import ReviewStatus
from sitecrawler.crawl.suspects import FetchedPage, Suspect, SuspectKind
from sitecrawler.crawl.task import CrawlTask, Lease
from sitecrawler.crawl.versions import drop_date_validators
from sitecrawler.extract.responses.garbled_text import GARBLED_TEXT_MESSAGE
from sitecrawler.extract.responses.soft_errors import SoftError, fingerprint_text
from sitecrawler.extract.text import quote_excerpt
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Outlinks, Page
from sitecrawler.store import pages
from sitecrawler.store.changes import find_last_versions
from sitecrawler.store.database import Database
from sitecrawler.store.prefetch import StoredPages

_MAX_CHECKED_START_LINKS = 500


class CrawlGuard:
    """Decides whether a fetched page may be stored now, or may be an error page and must await the crawl's review."""

    def __init__(self, config: SiteConfig, database: Database, queue: TaskQueue, stored_pages: StoredPages) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._stored_pages = stored_pages
        # A site's first crawl has nothing to compare with, and knowing that saves a query for each page.
        self._stored_sites = set(database.read(pages.get_sites))
        # The fingerprints of the fetched start pages are kept here, because a suspect one is not in the store.
        self._start_fingerprints: set[str] = set()
        self._suspect_wordings: set[str] = set()
        # The job sets this if the run is neither resumed nor limited by `max_pages`.
        self.is_full_crawl = False

    def has_suspect_start_redirect(self) -> bool:
        """Return whether, in an unfinished earlier run, a start URL redirected to a page wholly unlike the stored one.

        Such a crawl has to start afresh, as its queue and scope are those of a parked domain or a maintenance page.
        """
        return any(url not in self._config.start for url in self._find_unrecognized_start_urls())

    def check(self, lease: Lease, page: FetchedPage, links: Outlinks) -> bool:
        """Return True if `page` may be stored. If it may be an error page, record that on `lease` and return False.

        A page that is accepted but may be an error loses its date validators, so that no 304 preserves it.
        """
        old = self._find_stored_page(page.url)
        suspect = self._inspect(lease.task, page, old)
        is_only_listed = old is not None and old.list and old.references is None
        # If only a list has ever stored this page, that list may log in or run scripts, which this crawl does not.
        is_out_of_reach = suspect and is_only_listed and (page.is_blank or suspect.soft_error is SoftError.LOGIN)
        if is_out_of_reach or (old is None and self._is_still_withdrawn(lease.task, page, suspect)):
            lease.version = None
            lease.record_page(links)
            return False
        if suspect and not self._is_cleared(suspect):
            lease.record_suspect(suspect, links)
            return False
        # An accepted page may still be an undetected maintenance page, whose dates must not be used to revalidate.
        may_be_error = suspect and (suspect.has_new_title or suspect.soft_error)
        had_dates_removed = lease.stored and lease.stored.version.last_modified == ""
        may_still_be_error = had_dates_removed and old and old.text == page.parsed.text
        if lease.version and (may_be_error or may_still_be_error or (page.is_start and page.is_dead_end)):
            lease.version = drop_date_validators(lease.version)
        return True

    def _is_still_withdrawn(self, task: CrawlTask, page: FetchedPage, suspect: Suspect | None) -> bool:
        """Return whether a URL that has no stored page gives the "not found" page for which it was removed."""
        if page.is_start or get_site(page.url) not in self._stored_sites or (suspect and suspect.old_fingerprint):
            return False
        if not ((suspect and suspect.soft_error is SoftError.NOT_FOUND) or self._equals_start_page(page)):
            return False
        return bool(self._database.read(find_last_versions, [page.url, *task.via]))

    def _inspect(self, task: CrawlTask, page: FetchedPage, old: Page | None) -> Suspect | None:
        """Return the evidence that `page` is an error page, or that its noindex would remove `old`, or else None.

        `old` is the page that is stored under its URL.
        """
        parsed = page.parsed
        if page.is_start:
            self._start_fingerprints.add(fingerprint_text(parsed.title, parsed.text))
        is_unchanged = old is not None and (old.title, old.text) == (parsed.title, parsed.text)
        suspect = None if is_unchanged or self._config.accept_changes else self._inspect_text(task, page, old)
        if parsed.noindex and old and not old.list:
            kind = SuspectKind.NOINDEX
            return replace(suspect, kind=kind) if suspect else Suspect(old.url, old.site, kind, "noindex")
        return suspect

    def _inspect_text(self, task: CrawlTask, page: FetchedPage, old: Page | None) -> Suspect | None:
        """Return the evidence that a new or changed page is garbled or an error page, or None if it may be stored now.

        A new page that looks fine gets a record too if its site seems to be failing, so that it waits for the review.
        """
        if page.is_garbled:
            return Suspect(task.url, get_site(task.url), SuspectKind.GARBLED, GARBLED_TEXT_MESSAGE, is_conclusive=True)
        if old is None:  # A stored page that redirects to a new URL would be replaced just the same.
            sources = map(self._find_stored_page, task.via)
            old = next((source for source in sources if source and not source.list), None)
        if old and suspects.is_replaced(old, page.parsed) and not suspects.is_updated_index(old, page.parsed):
            return self._inspect_replacement(task, page, old)
        if old and old.text:
            return None
        if suspect := suspects.inspect_new_page(page):
            return suspect
        if old or page.is_start or page.parsed.noindex or not self._stored_sites:
            return None
        site = get_site(task.url)
        if site in self._unrecognized_sites:
            return suspects.defer_new_page(page, is_under_unrecognized_start=True)
        # Most error pages have no links. One that has links may be known by now from the pages that it replaced.
        may_be_failing = site in self._stored_sites and (self.is_full_crawl or bool(self._suspect_wordings))
        if may_be_failing and page.is_html and (page.is_dead_end or page.wording in self._suspect_wordings):
            return suspects.defer_new_page(page, is_under_unrecognized_start=False)
        return None

    def _inspect_replacement(self, task: CrawlTask, page: FetchedPage, old: Page) -> Suspect:
        """Return the evidence that `page` is an error page in place of the stored `old`, and remember its wording.

        It also notes a start page with a new title and only unknown links, and a page that now copies the start page.
        """
        site_title = None if page.is_start else next((start.title for start in self._stored_start_pages), None)
        suspect = suspects.inspect_replacement(page, old, site_title=site_title)
        if page.is_start:
            suspect = replace(suspect, is_unrecognized_start=suspect.has_new_title and self._has_only_new_links(page))
        elif (suspect.has_new_title or task.is_unlinked) and not old.duplicate_of and self._equals_start_page(page):
            description = f"the start page ({quote_excerpt(page.parsed.title)})"
            suspect = replace(suspect, description=description, soft_error=SoftError.NOT_FOUND, is_conclusive=True)
        self._suspect_wordings.add(suspect.wording)
        return replace(suspect, is_unlinked=task.is_unlinked or task.referrer in task.via)

    def _is_cleared(self, suspect: Suspect) -> bool:
        """Return whether a review has judged this URL's page real, and the response looks no more like an error now."""
        record = self._database.read(suspect_store.find, self._config.crawl_id, suspect.url)
        if not record or record.status is not ReviewStatus.CLEARED or suspect.is_conclusive:
            return False
        return suspect.kind is record.suspect.kind and (
            suspect.fingerprint == record.suspect.fingerprint or not (suspect.soft_error or suspect.has_collapsed)
        )

    def _has_only_new_links(self, page: FetchedPage) -> bool:
        urls = [url for url in page.parsed.links.hrefs[:_MAX_CHECKED_START_LINKS] if url != page.url]
        return len(self._database.read(pages.filter_missing, urls)) == len(urls)

    def _equals_start_page(self, page: FetchedPage) -> bool:
        stored = (fingerprint_text(start.title, start.text) for start in self._stored_start_pages)
        return fingerprint_text(page.parsed.title, page.parsed.text) in {*self._start_fingerprints, *stored}

    def _find_stored_page(self, url: str) -> Page | None:
        return self._stored_pages.get(url) if get_site(url) in self._stored_sites else None

    @cached_property
    def _stored_start_pages(self) -> list[Page]:
        """Return the stored start pages. Caching is safe, as no link is followed before all of them are committed."""
        return [page for task in self._queue.get_start_tasks() if (page := self._find_stored_page(task.url))]

    @cached_property
    def _unrecognized_sites(self) -> set[str]:
        return set(map(get_site, self._find_unrecognized_start_urls()))

    def _find_unrecognized_start_urls(self) -> list[str]:
        records = self._database.read(suspect_store.find_all, self._config.crawl_id)
        uncleared = (record.suspect for record in records if record.status is not ReviewStatus.CLEARED)
        return [suspect.url for suspect in uncleared if suspect.is_unrecognized_start]
