"""Resolves URLs as a browser does, and normalizes them by removing session ids and tracking parameters."""

import re
from functools import lru_cache
from urllib.parse import quote

import can_ada

from sitecrawler.exceptions import PageError
from sitecrawler.extract.lazy_regex import lazy_regex

MAX_URL_LENGTH = 8000
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})

_WEB_SCHEMES = ("http://", "https://")
# Such a link leads to the same URL from every page of a folder, unlike "?page=2" or "http:".
_URL_OR_PATH = lazy_regex(r"https?://|[\w./][^:]*+\Z")
_MAX_CACHED_LENGTH = 500
_NON_ASCII = lazy_regex(r"[^\x00-\x7f]+")
_SESSION_IN_PATH = lazy_regex(
    r";(?:jsessionid|phpsessid)=[^/;&]*"
    r"|/\((?:[A-Z]\([\w-]+\))*S\(\w{24}\)(?:[A-Z]\([\w-]+\))*\)(?=/)",  # ASP.NET's cookieless sessions
    re.IGNORECASE,
)
_IGNORED_PARAMETER = lazy_regex(
    r"(?:utm_(?:source|medium|campaign|term|content)|gclid|[gw]braid|fbclid|msclkid|igshid|_ga|_hsenc|_hsmi"
    r"|jsessionid|phpsessid|aspsessionid\w*)(?:=.*)?"
    # These are kept if their value is short, because a site may use the same name for a record or a setting.
    r"|(?:[dy]clid|mc_[ce]id|_gl|oscsid|zenid)(?:=(?:.{10,}|\W?UNIQID\W?)?)?"
    r"|spm=(?=.{12})\w+(?:\.[\w-]+){2,}",
    re.IGNORECASE,
)
# Other `utm_*` parameters are removed only next to one of these. Alone they may be map coordinates (`utm_zone`).
_CAMPAIGN_PARAMETER = lazy_regex(r"(?:^|&)utm_(?:source|medium|campaign)=", re.IGNORECASE)


def resolve_url(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Return the absolute URL of a link, without fragment, session ids or tracking parameters, or None if not HTTP(S).

    `encoding` is that of the link's page, in which browsers escape the query.
    """
    if len(base) + len(href) < _MAX_CACHED_LENGTH and _URL_OR_PATH.match(href) and (folder := _get_folder(base)):
        return _resolve_in_folder(folder, href, encoding)
    return _resolve(base, href, encoding)


def join_url(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """Return the URL that a browser would request for `href`, or None if it is invalid or not HTTP(S).

    This follows the WHATWG URL standard, so the query is escaped in the page's `encoding`. The fragment, the user
    name and the password are dropped.
    """
    href = href.partition("#")[0]
    if not href.isascii() and not encoding.startswith("utf"):
        path, mark, query = href.partition("?")
        href = path + mark + _NON_ASCII.sub(lambda match: _percent_encode(match[0], encoding), query)
    try:
        url = can_ada.parse(base) + href
    except ValueError:
        return None
    if url.has_credentials():
        url.username = url.password = ""
    return url.href if url.href.startswith(_WEB_SCHEMES) else None


def normalize_url(url: str) -> str:
    """Remove well-known session ids and tracking parameters from an absolute URL."""
    path, _, query = url.partition("?")
    if ";" in path or "(" in path:
        # The URL is parsed again because "..;jsessionid=1" leaves a dot segment.
        path = can_ada.parse(_SESSION_IN_PATH.sub("", path)).href
    if query:
        query = _SESSION_IN_PATH.sub("", query)
        parameters = [parameter for parameter in query.split("&") if not _IGNORED_PARAMETER.fullmatch(parameter)]
        if _CAMPAIGN_PARAMETER.search(query):
            parameters = [parameter for parameter in parameters if not parameter.lower().startswith("utm_")]
        query = "&".join(parameters)
    return f"{path}?{query}" if query else path


def parse_typed_url(text: str) -> str | None:
    """Return the normalized URL for what a user typed, such as `example.org/news`, or None if it is not a web URL."""
    if not text.isprintable() or (text.startswith((".", "/")) and not text.startswith("//")):
        return None
    return resolve_url(add_default_scheme(text), "")


def add_default_scheme(text: str) -> str:
    """Prefix `http://` to a URL that has no scheme. Sites that use HTTPS redirect from there."""
    has_scheme = re.match(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", text, re.IGNORECASE)
    return text if has_scheme else "http://" + text.removeprefix("//")


def escape_url_header(value: bytes) -> str:
    """Convert a header that contains a URL to text, percent-encoding every byte that is not printable ASCII.

    The bytes are not decoded, because old servers send raw GBK there and expect the same bytes back.
    """
    return quote(value, safe=bytes(range(0x20, 0x7F)))


def get_redirect_target(url: str, status: int, location: bytes | None) -> str | None:
    """Return the absolute URL that the response from `url` redirects to, or None if it is not a redirect.

    `location` is the raw Location header. Raises PageError if the target is not an HTTP(S) URL.
    """
    if status not in REDIRECT_STATUSES or not location:
        return None
    escaped = escape_url_header(location)
    if target := join_url(url, escaped):
        return target
    raise PageError(f"redirects to {escaped[:200]}, which is not a web address", status)


def get_host(url: str) -> str:
    """Return the host of a normalized URL, with its port unless that is the default."""
    return url.split("/", 3)[2]


def get_site(url: str) -> str:
    """Return the host and any port of a normalized URL, without `www.`. Records and filters identify a site by this."""
    return get_host(url).removeprefix("www.")


def strip_origin(url: str) -> str:
    """Return the path and query of a normalized URL, without the leading slash."""
    return url.split("/", 3)[3]


def get_url_variants(url: str) -> list[str]:
    """Return the three other forms of `url`: over HTTP or HTTPS, and with or without `www.`."""
    address = url.partition("://")[2].removeprefix("www.")
    variants = (scheme + www + address for scheme in _WEB_SCHEMES for www in ("", "www."))
    return [variant for variant in variants if variant != url]


def _resolve(base: str, href: str, encoding: str) -> str | None:
    url = join_url(base, href, encoding)
    return normalize_url(url) if url else None


# The links and images of a site's menus are on every page.
_resolve_in_folder = lru_cache(maxsize=4096)(_resolve)


@lru_cache(maxsize=16)
def _get_folder(url: str) -> str | None:
    return join_url(url, ".")


def _percent_encode(text: str, encoding: str) -> str:
    # Browsers send a character that the page's encoding lacks as an HTML character reference.
    return quote(text.encode(encoding, "xmlcharrefreplace"), safe="")
