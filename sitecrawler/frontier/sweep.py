"""At a crawl's end, sees to the stored pages that it has not come across as pages."""

from sitecrawler.config.site import SiteConfig
from sitecrawler.frontier.batch import Batch
from sitecrawler.frontier.queue import Queue
from sitecrawler.frontier.scope import Scope
from sitecrawler.frontier.task import GONE, REDIRECTS, Outcome, Task
from sitecrawler.items import now
from sitecrawler.store import failures, outlinks, pages, runs
from sitecrawler.store.database import Database

_LONGEST_CHAIN = 20


class Sweep:
    def __init__(self, config: SiteConfig, database: Database, queue: Queue, batch: Batch) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._batch = batch
        self._began = now()

    def run(self, scope: Scope) -> list[Task]:
        """Has those removed that are gone or have moved. Returns a check of each that no link leads to any more."""
        read, unlinked = self._database.read, []
        sites = [site for site in read(pages.sites) if scope.reaches(site)]
        for url, depth, is_listed in read(pages.not_fetched_after, self._began, sites):
            outcome = self._queue.outcome(url)
            if self._is_gone(url, outcome) or (not is_listed and self._has_moved(url, outcome)):
                self._batch.remove(url)
            elif outcome is None and not is_listed and not scope.refusal(url) and max(depth, 1) <= self._config.depth:
                unlinked.append(Task.unlinked(url, depth))
        # Where an outage has hidden the links, it has also made this crawl one to resume.
        if not unlinked or self._queue.counts(self._config.depth).is_unreached_too_often:
            return []
        crawls = self._crawls_like_this()
        return [task for task in unlinked if read(outlinks.was_crawled, crawls, task.url)]

    def _is_gone(self, url: str, outcome: Outcome | None) -> bool:
        """A start page goes only now: if no other could be had, it might be the site that is away."""
        return outcome is Outcome.FAILED and self._database.read(failures.status_of, url) in GONE

    def _has_moved(self, url: str, outcome: Outcome | None) -> bool:
        """For good, and not into an outage or a loop."""
        if outcome is not Outcome.REDIRECT:
            return False
        for _ in range(_LONGEST_CHAIN):
            (url,) = self._database.read(outlinks.find, self._config.crawl_id, url).forwards
            if (outcome := self._queue.outcome(url)) not in REDIRECTS:
                return outcome is not Outcome.UNREACHED
        return False

    def _crawls_like_this(self) -> list[str]:
        """Those whose pages this one would have come to. Another start's are left alone, though in the scope."""
        config = self._config
        return [config.crawl_id] if config.links else self._database.read(runs.crawls_from, " ".join(config.start))
