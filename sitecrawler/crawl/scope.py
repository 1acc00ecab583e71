"""Decides which URLs belong to a crawl, and which of a page's links and redirects to follow."""

from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from urllib.parse import unquote, urlsplit

import regex

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.seen_urls import SeenUrls
from sitecrawler.crawl.task import OUTCOMES_WITH_LINKS, CrawlTask, TaskOutcome
from sitecrawler.crawl.traps import TrapDetector
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.documents.files import READABLE_EXTENSIONS
from sitecrawler.extract.hosts import get_registrable_domain
from sitecrawler.extract.links.images import ALL_IMAGES, is_image_url
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, get_extension
from sitecrawler.extract.urls import MAX_URL_LENGTH, get_site, strip_origin
from sitecrawler.formatting import truncate
from sitecrawler.items import Outlinks
from sitecrawler.stats import CountsByKind
from sitecrawler.store import outlinks
from sitecrawler.store.database import Database

# The queue is what deduplicates URLs. The cache of recent images only saves queries, so it is emptied at this size.
_MAX_CACHED_IMAGES = 100_000
_MAX_MATCH_SECONDS = 1


class SlowPatternError(StorageError):
    """Raised when an `allow` or `deny` regex takes too long on a URL, so that it is unknown whether to queue it.

    As when the queue cannot be written, the crawl stops, and the page that has the link stays pending.
    """


class SkipReason(StrEnum):
    """Enumerates the reasons for leaving a URL out of a crawl. The values are printed in the run's summary."""

    OUT_OF_SCOPE = "outside the scope"
    DENIED = "matched deny"
    NOT_ALLOWED = "did not match allow"
    NOT_A_PAGE = "not HTML"
    TOO_LONG = "with too long a URL"
    ROBOTS = "forbidden by robots.txt"
    LOGIN = "for logging in"
    LOGOUT = "for logging out"
    NOINDEX = "marked noindex"
    DROPPED = "dropped by a pipeline"
    IGNORED = "dropped by a middleware"


class CrawlScope:
    """Checks URLs against a crawl's `scope`, `allow` and `deny` options.

    `landing_urls` are the pages at which the start URLs arrived after any redirects. The `allowed_domains` of a user's
    spider take the place of the default scope, and narrow any other.
    """

    def __init__(self, config: SiteConfig, landing_urls: list[str]) -> None:
        self._kind = config.scope
        # /docs redirects to /docs/, and only the second shows which folder is meant.
        roots = (landing_urls or config.start) if config.scope == "path" else [*config.start, *landing_urls]
        self._domains = config.spider.allowed_domains if config.spider else ()
        self._prefixes = tuple(self._get_prefix(url) for url in roots)
        self._allow = config.allow
        self._deny = config.deny
        self._skipped_extensions = FILE_EXTENSIONS - READABLE_EXTENSIONS if config.documents else FILE_EXTENSIONS

    def get_skip_reason(self, url: str, *, is_redirect: bool = False) -> SkipReason | None:
        """Return why `url` is left out of the crawl, or None to fetch it. With `is_redirect`, `allow` is ignored."""
        if not self._contains(url):
            return SkipReason.OUT_OF_SCOPE
        if len(url) > MAX_URL_LENGTH:
            return SkipReason.TOO_LONG
        if _matches_any("deny", self._deny, url):
            return SkipReason.DENIED
        # A link that matches `allow` may redirect anywhere in the scope.
        if not is_redirect and self._allow and not _matches_any("allow", self._allow, url):
            return SkipReason.NOT_ALLOWED
        if get_extension(url) in self._skipped_extensions:
            return SkipReason.NOT_A_PAGE
        return None

    def overlaps_site(self, site: str) -> bool:
        """Return whether any URL of `site` can be in the scope."""
        root = f"http://{site}/"
        return self._contains(root) or any(prefix.startswith(self._get_prefix(root)) for prefix in self._prefixes)

    def _contains(self, url: str) -> bool:
        if self._domains:
            host = f".{urlsplit(url).hostname}"
            if not any(host.endswith(f".{domain}") for domain in self._domains):
                return False
            if self._kind == "host":
                return True
        return self._get_prefix(url).startswith(self._prefixes)

    def _get_prefix(self, url: str) -> str:
        """Return the part of `url` that the scope compares: its domain, its site, or its site and folder."""
        site = get_site(url)
        if self._kind == "domain":
            return f"{_get_domain(site)}/"
        if self._kind == "path":
            folder, slash, _ = strip_origin(url).partition("?")[0].rpartition("/")
            return f"{site}/{folder}{slash}"
        return f"{site}/"


class LinkFollower:
    """Selects the links, redirects and images that are worth queueing, and counts skipped URLs in `skipped`.

    No link is followed until `freeze_scope` has succeeded, so the scope does not depend on the order of responses.
    A crawl `is_customized` if a user's code sees its requests. Stored links are then never followed, since they would
    bypass that code. Instead the start pages' links are queued at once, and checked when they are leased.
    """

    def __init__(
        self,
        config: SiteConfig,
        database: Database,
        skipped: CountsByKind[SkipReason],
        traps: TrapDetector,
        *,
        is_customized: bool = False,
    ) -> None:
        self._config = config
        self._database = database
        self._skipped = skipped
        self.is_customized = is_customized
        self.traps = traps
        self._seen_urls = SeenUrls()
        # These image URLs have been queued, or are already in the gallery.
        self.seen_images: set[str] = set()
        # `freeze_scope` sets the next three. A page that only redirects does not count as a start page.
        self.scope: CrawlScope | None = None
        self.landing_urls: list[str] = []
        self.has_no_start_page = False

    @property
    def added_sites(self) -> list[str]:
        """Return the sites that joined the scope because a start URL redirected to them."""
        return sorted(set(map(get_site, self.landing_urls)) - set(map(get_site, self._config.start)))

    def reset(self) -> None:
        """Forget the scope and the cached URLs, because the queue may have lost tasks, even the start pages' links."""
        self.scope = None
        self._seen_urls = SeenUrls()
        self.seen_images.clear()

    def freeze_scope(self, start_tasks: list[CrawlTask]) -> list[CrawlTask]:
        """Fix the crawl's scope by where the start URLs landed, and return tasks for those pages' links and redirects.

        While any start task has no outcome, set nothing and return an empty list.
        """
        if not all(task.outcome for task in start_tasks):
            return []
        landings = [task for task in start_tasks if task.outcome is TaskOutcome.PAGE]
        # A request with a callback, such as a login, sets the scope only if nothing else does.
        page_urls = [task.url for task in landings if task.is_page]
        self.landing_urls = page_urls if page_urls or self._config.start else [task.url for task in landings]
        self.scope = CrawlScope(self._config, self.landing_urls)
        has_failed = any(task.outcome not in OUTCOMES_WITH_LINKS for task in start_tasks)
        are_redirect_only = (self._load_links(task).is_redirect_only for task in landings)
        if start_tasks or self._config.start:
            self.has_no_start_page = not landings or (has_failed and all(are_redirect_only))
        return [child for task in landings for child in self.follow_stored_links(task)]

    def follow_stored_links(self, task: CrawlTask) -> list[CrawlTask]:
        """Return tasks for the stored links and redirects of an already fetched task, from its current depth."""
        if task.outcome not in OUTCOMES_WITH_LINKS or self.is_customized:
            return []
        links = self._load_links(task)
        children = [task.follow_link(url) for url in self.filter_links(task, links.hrefs)]
        return children + self.follow_redirects(task, links.redirects)

    def filter_links(self, task: CrawlTask, urls: Iterable[str]) -> list[str]:
        """Return the `urls` that are in scope, in no trap and unseen at this depth or a lower one, and remember them.

        Skipped URLs are counted. The result is empty before the scope is set, and if `task` only rechecks a stored page
        that is no longer linked. Raises SlowPatternError.
        """
        # An unlinked page cannot be reached from the start, so its links are not followed.
        if self.scope is None or task.is_unlinked:
            return []
        new_urls = self._select_new_urls(self.scope, urls, task.depth + 1)
        if not (new_urls and (trapped := set(self.traps.find_trapped(task, new_urls)))):
            return new_urls
        for url in trapped:  # It is still followed if a page with new content links to it.
            self._seen_urls.undo_add(url)
        return [url for url in new_urls if url not in trapped]

    def _select_new_urls(self, scope: CrawlScope, urls: Iterable[str], depth: int) -> list[str]:
        new_urls = []
        for url in self._seen_urls.filter_unseen(urls, depth):
            if reason := scope.get_skip_reason(url):
                self._seen_urls.add(url, 0)
                if not self.is_image_link(url):
                    self._skipped[reason] += 1
            else:
                self._seen_urls.add(url, depth)
                new_urls.append(url)
        return new_urls

    def check_link(self, url: str) -> bool:
        """Return whether a link that was queued unchecked is in scope, and count it as skipped if it is not."""
        if self.scope and (reason := self.scope.get_skip_reason(url)):
            self._skipped[reason] += not self.is_image_link(url)
            return False
        return True

    def follow_redirects(self, task: CrawlTask, urls: Iterable[str]) -> list[CrawlTask]:
        """Return tasks for the redirect targets that are in scope and not images, and count the skipped ones.

        A start URL may redirect anywhere, as that sets the scope.
        """
        children = []
        for url in urls:
            if task.depth and self.is_image_link(url):
                continue
            if task.depth and self.scope and (reason := self.scope.get_skip_reason(url, is_redirect=True)):
                self._skipped[reason] += 1
            else:
                children.append(task.follow_redirect(url))
        return children

    def filter_images(self, urls: Iterable[str]) -> list[str]:
        """Return the image URLs that have not been seen recently, and remember them as seen."""
        if len(self.seen_images) > _MAX_CACHED_IMAGES:
            self.seen_images.clear()
        new_urls = [url for url in urls if url not in self.seen_images]
        self.seen_images.update(new_urls)
        return new_urls

    def is_image_link(self, url: str) -> bool:
        """Return whether a link to `url` is fetched as an image instead of being followed as a page."""
        return self._config.images == ALL_IMAGES and is_image_url(url)

    def _load_links(self, task: CrawlTask) -> Outlinks:
        return self._database.read(outlinks.find, self._config.crawl_id, task.url)


def is_denied(config: SiteConfig, url: str) -> bool:
    """Return whether `url` matches a `deny` pattern, which is the only part of the scope that applies to images."""
    return _matches_any("deny", config.deny, url)


def _matches_any(option: str, patterns: tuple[str, ...], url: str) -> bool:
    """Return whether a pattern of the `allow` or `deny` option matches `url`. Raises SlowPatternError."""
    # People write 新闻 in a pattern, where the URL has %E6%96%B0%E9%97%BB.
    forms = (url, unquote(url)) if patterns and "%" in url else (url,)
    for pattern in patterns:
        try:
            if any(_compile(pattern).search(form, timeout=_MAX_MATCH_SECONDS) for form in forms):
                return True
        except TimeoutError:
            raise SlowPatternError(
                f'The {option} pattern "{pattern}" took over {_MAX_MATCH_SECONDS} s on {truncate(url, 200)}\n'
                r"Rewrite it without a repeat inside a repeat: [\w-]+ in place of (\w+-?)+, for example."
            ) from None
    return False


_compile = lru_cache(maxsize=None)(regex.compile)  # Unlike `re`, this library can stop a match that takes too long.


@lru_cache(maxsize=4096)
def _get_domain(site: str) -> str:
    return get_registrable_domain(f"http://{site}/")
