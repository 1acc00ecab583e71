"""URLs as a browser resolves them, less the parts that make one page look like many."""

import re
from urllib.parse import quote

import can_ada

from sitecrawler.exceptions import PageError

MAX_URL_LENGTH = 8000

_WEB = ("http://", "https://")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_PATH_SESSION = re.compile(
    r";(?:jsessionid|phpsessid)=[^/;&]*"
    r"|/\((?:[A-Z]\([\w-]+\))*S\(\w{24}\)(?:[A-Z]\([\w-]+\))*\)(?=/)",  # ASP.NET without cookies
    re.IGNORECASE,
)
_NOISE_PARAMETER = re.compile(
    r"(?:utm_(?:source|medium|campaign|term|content)|gclid|[gw]braid|fbclid|msclkid|igshid|_ga|_hsenc|_hsmi"
    r"|jsessionid|phpsessid|aspsessionid\w*)(?:=.*)?"
    # With a short value, these may be a site's own names for a record or a setting.
    r"|(?:[dy]clid|mc_[ce]id|_gl|oscsid|zenid)(?:=(?:.{10,}|\W?UNIQID\W?)?)?"
    r"|spm=(?=.{12})\w+(?:\.[\w-]+){2,}",
    re.IGNORECASE,
)
# Beside one of these, any `utm_*` is for tracking. Alone it may be a map's, as `utm_zone` is.
_CAMPAIGN = re.compile(r"(?:^|&)utm_(?:source|medium|campaign)=", re.IGNORECASE)


def resolve_url(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """The canonical URL of `href` on a page in `encoding`, or None if it leads to no web page."""
    url = join_url(base, href, encoding)
    return url and normalize_url(url)


def join_url(base: str, href: str, encoding: str = "utf-8") -> str | None:
    """What a browser would request for `href`, by the WHATWG URL standard."""
    href = href.partition("#")[0]
    if not href.isascii() and not encoding.startswith("utf"):
        path, mark, query = href.partition("?")
        href = path + mark + _NON_ASCII.sub(lambda run: _percent_encode(run[0], encoding), query)
    try:
        url = can_ada.parse(base) + href
    except ValueError:
        return None
    if url.has_credentials():
        url.username = url.password = ""
    return url.href if url.href.startswith(_WEB) else None


def normalize_url(url: str) -> str:
    """An absolute URL without its session and tracking parameters."""
    path, _, query = url.partition("?")
    if ";" in path or "(" in path:
        path = can_ada.parse(_PATH_SESSION.sub("", path)).href  # "..;jsessionid=1" leaves a dot segment
    if query:
        query = _PATH_SESSION.sub("", query)
        parts = [part for part in query.split("&") if not _NOISE_PARAMETER.fullmatch(part)]
        if _CAMPAIGN.search(query):
            parts = [part for part in parts if not part.lower().startswith("utm_")]
        query = "&".join(parts)
    return f"{path}?{query}" if query else path


def parse_typed_url(text: str) -> str | None:
    """The URL that a person means by `text`."""
    if not text.isprintable() or (text.startswith((".", "/")) and not text.startswith("//")):
        return None
    return resolve_url(add_default_scheme(text), "")


def add_default_scheme(text: str) -> str:
    """A bare host gets http, which https sites redirect."""
    has_scheme = re.match(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", text, re.IGNORECASE)
    return text if has_scheme else "http://" + text.removeprefix("//")


def escape_url_header(value: bytes) -> str:
    """A header that names a URL, as text. Old servers send raw GBK there, and want the same bytes back."""
    return quote(value, safe=bytes(range(0x20, 0x7F)))


def redirect_target(url: str, location: bytes, status: int) -> str:
    """Where the Location header of the response to `url` leads."""
    escaped = escape_url_header(location)
    if target := join_url(url, escaped):
        return target
    raise PageError(f"redirects to {escaped[:200]}, which is not a web address", status)


def get_host(url: str) -> str:
    """The host of a canonical URL, with its port unless that is the default."""
    return url.split("/", 3)[2]


def strip_origin(url: str) -> str:
    """The path and query of a canonical URL, without the first slash."""
    return url.split("/", 3)[3]


def get_site(url: str) -> str:
    """The name that a URL's site has in records and filters."""
    return get_host(url).removeprefix("www.")


def get_url_variants(url: str) -> list[str]:
    """The same place on the same site, over http or https and with or without www."""
    place = url.partition("://")[2].removeprefix("www.")
    return [each for scheme in _WEB for www in ("", "www.") if (each := scheme + www + place) != url]


def _percent_encode(text: str, encoding: str) -> str:
    # Browsers send a character that the page's encoding lacks as an HTML character reference.
    return quote(text.encode(encoding, "xmlcharrefreplace"), safe="")
