"""Parses, stores and sends cookies by the rules of RFC 6265, section 5.

Scrapy's jar follows older rules. It corrupts a value that is not UTF-8, drops a cookie for one bad attribute, and sends
a host's own cookies to its subdomains. Here a cookie's text is decoded as Latin-1, so each character stands for a byte.
"""

import calendar
import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from http.cookiejar import Cookie

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from sitecrawler.config.cookie_file import CookieFile
from sitecrawler.config.origins import get_origin

_MAX_COOKIES_PER_DOMAIN = 180  # This is Chromium's limit.
_WHITESPACE = " \t"
_MAX_AGE = re.compile(r"-?[0-9]+")
_DATE_DELIMITERS = re.compile(r"[\t -/;-@\[-`{-~]+")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_PARTS = {
    "time": re.compile(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)"),
    "day": re.compile(r"\d\d?(?!\d)"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)"),
}


class CookieJar:
    """Holds one visitor's cookies. It has those methods of Scrapy's jar that Scrapy's cookie middleware calls.

    As in `http.cookiejar`, a cookie's domain begins with a dot if it also covers subdomains.
    """

    def __init__(self) -> None:
        # Maps a domain to its cookies by name and path, each with its rank in the order of creation.
        self._domains: dict[str, dict[tuple[str, str], tuple[int, Cookie]]] = {}
        self._created = 0

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookies in self._domains.values() for _, cookie in cookies.values())

    def make_cookies(self, response: Response, request: Request) -> list[Cookie]:
        """Return the cookies that a response sets, without storing them."""
        headers = response.headers.getlist("Set-Cookie")
        return [cookie for header in headers if (cookie := parse_set_cookie(header, request))]

    def set_cookie_if_ok(self, cookie: Cookie, request: Request) -> None:
        """Store a cookie if the host of `request` is within its domain."""
        if cookie.domain.removeprefix(".") in _get_domains(urlparse_cached(request).hostname or ""):
            self.set_cookie(cookie)

    def set_cookie(self, cookie: Cookie) -> None:
        """Store a cookie in place of any with its name, domain and path. An expired cookie only removes that one."""
        cookies, key = self._domains.setdefault(cookie.domain.removeprefix("."), {}), (cookie.name, cookie.path)
        self._created += 1
        # The cookie moves to the end but keeps its rank, so that a full jar drops the one that was set longest ago.
        rank, _ = cookies.pop(key, (self._created, None))
        if not cookie.is_expired():
            cookies[key] = rank, cookie
        if len(cookies) > _MAX_COOKIES_PER_DOMAIN:
            del cookies[next(iter(cookies))]

    def add_given_cookies(self, url: str, header: str, cookie_file: CookieFile | None) -> None:
        """Store the user's cookies for the host of `url`, with or without `www.`, from a file and a Cookie header."""
        for cookie in cookie_file.get_cookies(url) if cookie_file else ():
            self.set_cookie(cookie)
        origin = get_origin(url).replace("://www.", "://")
        for pair in filter(str.strip, header.split(";")):
            for each in (origin, origin.replace("://", "://www.")):
                request = Request(f"{each}/", meta={"verbatim_url": True})
                if parsed := parse_set_cookie(pair.encode(), request):
                    self.set_cookie(parsed)

    def get_cookies(self, request: Request) -> list[Cookie]:
        """Return the cookies to send with `request`: those with longer paths first, and then the older ones."""
        if not self._domains:
            return []
        url = urlparse_cached(request)
        host = url.hostname or ""
        matches = [
            (-len(cookie.path), rank, cookie)
            for domain in _get_domains(host)
            for rank, cookie in self._domains.get(domain, {}).values()
            if (domain == host or cookie.domain.startswith("."))
            and _is_within_path(request.url, cookie.path)
            and (url.scheme == "https" or not cookie.secure)
            and not cookie.is_expired()
        ]
        return [cookie for _, _, cookie in sorted(matches)]

    def add_cookie_header(self, request: Request) -> None:
        set_cookie_header(request, self.get_cookies(request))


def set_cookie_header(request: Request, cookies: Iterable[Cookie]) -> None:
    """Give `request` a Cookie header with `cookies`, if there are any."""
    if pairs := [f"{cookie.name}={cookie.value}" if cookie.name else cookie.value or "" for cookie in cookies]:
        request.headers["Cookie"] = "; ".join(pairs).encode("latin-1")


def parse_set_cookie(header: bytes, request: Request) -> Cookie | None:
    """Return the cookie in a Set-Cookie header of the response to `request`, or None if the header is empty.

    A malformed attribute is ignored. As in browsers, text with no "=" is a cookie that has no name.
    """
    pair, *attributes = header.decode("latin-1").split(";")
    name, value = _split_pair(pair if "=" in pair else f"={pair}")
    if not name and not value:
        return None
    default_path = _get_path(request.url).rpartition("/")[0] or "/"
    domain, path, max_age, expires, flags = "", default_path, None, None, set()
    for key, text in map(_split_pair, attributes):
        match key.lower():
            case "domain" if text:
                domain = text.lower().removeprefix(".")
            case "path":
                path = text if text.startswith("/") else default_path
            case "max-age" if _MAX_AGE.fullmatch(text):
                max_age = int(min(max(float(text), -1), 2**31))
            case "expires" if (moment := parse_cookie_date(text)) is not None:
                expires = moment
            case flag:
                flags.add(flag)
    return Cookie(
        version=0,
        name=name,
        value=value,
        port=None,
        port_specified=False,
        domain=f".{domain}" if domain else urlparse_cached(request).hostname or "",
        domain_specified=bool(domain),
        domain_initial_dot=False,
        path=path,
        path_specified=True,
        secure="secure" in flags,
        expires=expires if max_age is None else int(time.time()) + max_age,
        discard=False,
        comment=None,
        comment_url=None,
        rest={"HttpOnly": ""} if "httponly" in flags else {},
    )


def parse_cookie_date(text: str) -> int | None:
    """Return the Unix time of an Expires attribute, whose parts may come in any order, or None if it is no date."""
    parts: dict[str, re.Match[str]] = {}
    for token in _DATE_DELIMITERS.split(text.lower()):
        for name, pattern in _DATE_PARTS.items():
            if name not in parts and (match := pattern.match(token)):
                parts[name] = match
                break
    if len(parts) < len(_DATE_PARTS):
        return None
    year = int(parts["year"][0])
    if year < 100:
        year += 1900 if year >= 70 else 2000
    hour, minute, second = map(int, parts["time"].groups())
    try:
        moment = datetime(year, _MONTHS.index(parts["month"][0]) + 1, int(parts["day"][0]), hour, minute, second)
    except ValueError:
        return None
    # The RFC ignores a date before 1601, but a server that sends one means to delete the cookie.
    return calendar.timegm(moment.timetuple())


def _split_pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(_WHITESPACE), value.strip(_WHITESPACE)


def _get_domains(host: str) -> list[str]:
    """Return the domains whose cookies `host` may set and get: itself and, for a name, its parents below the top."""
    labels = host.removesuffix(".").split(".")
    if labels[-1].isdigit():
        return [host]
    return [host, *(host.split(".", count)[-1] for count in range(1, len(labels) - 1))]


def _get_path(url: str) -> str:
    """Return the path of a URL with its ";parameters", which `urlparse` would split off."""
    return "/" + url.partition("#")[0].partition("?")[0].partition("://")[2].partition("/")[2]


def _is_within_path(url: str, cookie_path: str) -> bool:
    if cookie_path == "/":
        return True
    path = _get_path(url)
    return path == cookie_path or path.startswith(cookie_path if cookie_path.endswith("/") else f"{cookie_path}/")
