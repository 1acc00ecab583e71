"""Decides which URLs belong to a crawl, by its `scope`, `allow` and `deny` options."""

from enum import StrEnum
from functools import lru_cache
from urllib.parse import unquote, urlsplit

import regex

from sitecrawler.config.site import SiteConfig
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.documents.files import READABLE_EXTENSIONS
from sitecrawler.extract.hosts import get_registrable_domain
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, get_extension
from sitecrawler.extract.urls import MAX_URL_LENGTH, get_site, strip_origin
from sitecrawler.formatting import truncate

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
