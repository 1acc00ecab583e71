"""At a crawl's end, sees to the stored pages that it has not come across as pages."""

from collections import defaultdict
from collections.abc import Callable

from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.urls import site_of
from sitecrawler.frontier.batch import Batch
from sitecrawler.frontier.queue import Queue
from sitecrawler.frontier.scope import Scope
from sitecrawler.frontier.task import GONE, REDIRECTS, Outcome, Task
from sitecrawler.items import now
from sitecrawler.store import failures, outlinks, pages, runs
from sitecrawler.store.database import Database

_LONGEST_CHAIN = 20
# Fewer may well be all that a site had, and go together.
_TOO_MANY_TO_GO_AT_ONCE = 5
_LATEST_PAGES = 100


class Sweep:
    def __init__(
        self, config: SiteConfig, database: Database, queue: Queue, batch: Batch, add_error: Callable[[str], None]
    ) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._batch = batch
        self._add_error = add_error
        self._began = now()

    def run(self, scope: Scope) -> list[Task]:
        """Has those removed that are gone or have moved. Returns a check of each that no link leads to any more."""
        read, unlinked = self._database.read, []
        sites = [site for site in read(pages.sites) if scope.reaches(site)]
        starts = {task.url for task in self._queue.starts()}
        # By site, those that look the same if a maintenance page has taken the site's place.
        in_doubt: defaultdict[str, list[str]] = defaultdict(list)
        for url, depth, is_listed in read(pages.not_fetched_after, self._began, sites):
            outcome = self._queue.outcome(url)
            moved_to = None if is_listed else self._moved_to(url, outcome)
            if outcome is Outcome.MISSING or moved_to in starts:
                in_doubt[site_of(moved_to or url)].append(url)
            elif moved_to or self._is_gone(url, outcome):
                self._batch.remove(url)
            elif outcome is None and not is_listed and not scope.refusal(url) and max(depth, 1) <= self._config.depth:
                unlinked.append(Task.unlinked(url, depth))
        # Where an outage has hidden the links, it has also made this crawl one to resume.
        if unlinked and self._queue.counts(self._config.depth).is_unreached_too_often:
            return []
        crawls = self._crawls_like_this()
        if not (checks := [task for task in unlinked if read(outlinks.was_crawled, crawls, task.url)]):
            for site, urls in in_doubt.items():
                self._remove_unless_away(site, urls, starts)
        return checks

    def _remove_unless_away(self, site: str, urls: list[str], starts: set[str]) -> None:
        if len(set(urls).difference(self._config.start)) < _TOO_MANY_TO_GO_AT_ONCE or self._is_there(site, starts):
            for url in urls:
                self._batch.remove(url)
            return
        self._add_error(
            f"{site} gave no page but its start page, and may be away. So {len(urls):,} pages that are not found, "
            f"or redirect to the start, are kept.\nIf they are gone for good: sitecrawler forget --site {site}"
        )

    def _is_there(self, site: str, starts: set[str]) -> bool:
        """Whether this crawl has had any other page of it."""
        latest = self._database.read(pages.latest_urls, site, len(starts) + _LATEST_PAGES)
        return any(self._queue.outcome(url) is Outcome.PAGE for url in latest if url not in starts)

    def _is_gone(self, url: str, outcome: Outcome | None) -> bool:
        """A start page goes only now: if no other could be had, it might be the site that is away."""
        return outcome is Outcome.FAILED and self._database.read(failures.status_of, url) in GONE

    def _moved_to(self, url: str, outcome: Outcome | None) -> str | None:
        """For good, and not into an outage or a loop."""
        if outcome is not Outcome.REDIRECT:
            return None
        for _ in range(_LONGEST_CHAIN):
            (url,) = self._database.read(outlinks.find, self._config.crawl_id, url).forwards
            if (outcome := self._queue.outcome(url)) not in REDIRECTS:
                return None if outcome is Outcome.UNREACHED else url
        return None

    def _crawls_like_this(self) -> list[str]:
        """Those whose pages this one would have come to. Another start's are left alone, though in the scope."""
        config = self._config
        return [config.crawl_id] if config.links else self._database.read(runs.crawls_from, " ".join(config.start))
