"""Reads a Netscape cookie file, as browsers' extensions, curl and wget write it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from http.cookiejar import Cookie
from pathlib import Path
from urllib.parse import urlsplit

from w3lib.encoding import read_bom

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import get_site

_LINE = re.compile(
    r"(?P<mark>#HttpOnly_)?(?P<dot>\.?)(?P<host>[^\s#$]+?)(?::\d+)?\t(?P<subdomains>TRUE|FALSE)\t(?P<path>[^\t]*)\t"
    r"(?P<secure>TRUE|FALSE)\t(?P<expiry>(?:-?\d{1,20})?)(?:\.\d*)?\t(?P<name>[^\t]*+)(?:\t(?P<value>[^\t]*+))?\s*",
    re.IGNORECASE,
)
_MAX_NAMED_COOKIES = 3


@dataclass(frozen=True)
class CookieFile:
    """Holds the cookies of a file, for any sites, including those that have expired."""

    path: Path
    cookies: tuple[Cookie, ...] = field(repr=False)

    def get_cookies(self, url: str) -> list[Cookie]:
        """Return the cookies for the host of `url`, with or without `www.`, whatever their path and expiry."""
        host = (urlsplit(url).hostname or "").removeprefix("www.")
        return [
            cookie
            for cookie in self.cookies
            if cookie.domain.removeprefix(".").removeprefix("www.") == host
            or (cookie.domain.startswith(".") and host.endswith(cookie.domain))
        ]

    def check_covers(self, urls: Iterable[str]) -> None:
        """Raise ConfigError if there are URLs, but no cookie is for any of them."""
        urls = list(urls)
        if urls and not any(map(self.get_cookies, urls)):
            raise ConfigError(f"{self.path} has no cookie for {get_site(urls[0])}. {self.advice}")

    def describe_expired(self, url: str) -> str:
        """Return a sentence that names the expired cookies for the host of `url`, or "" if there are none."""
        if not (expired := [cookie for cookie in self.get_cookies(url) if cookie.is_expired()]):
            return ""
        names = ", ".join(cookie.name for cookie in expired[:_MAX_NAMED_COOKIES])
        moment = datetime.fromtimestamp(max(cookie.expires or 0 for cookie in expired))
        return f"The login cookie for {get_site(url)} in {self.path} expired at {moment:%Y-%m-%d %H:%M} ({names})."

    def has_only_expired(self, url: str) -> bool:
        cookies = self.get_cookies(url)
        return bool(cookies) and all(cookie.is_expired() for cookie in cookies)

    @property
    def advice(self) -> str:
        return f"Log in with a browser, and export its cookies to {self.path} again."


def read_cookie_file(path: Path) -> CookieFile:
    """Return the cookies in a file. Raises ConfigError, which quotes nothing from it."""
    try:
        content = path.expanduser().read_bytes()
    except (OSError, RuntimeError, ValueError) as error:
        raise ConfigError(f"Cannot read the cookie file {path}: {getattr(error, 'strerror', error)}.") from None
    # Only what an editor has saved is decoded. curl and wget write a value in the site's own bytes, which may be GBK.
    if encoding := read_bom(content)[0]:
        content = content.decode(encoding, "replace")[1:].encode()
    if content.lstrip().startswith((b"[", b"{")):
        raise ConfigError(f"{path} is JSON. Export the cookies in the Netscape format (cookies.txt) instead.")
    # The crawler's jar takes each character for a byte.
    lines = (line.decode("latin-1").lstrip(" ") for line in content.splitlines())
    cookies = tuple(
        _parse_line(line, f"{path}:{number}")
        for number, line in enumerate(lines, 1)
        if line.strip() and (line.startswith("#HttpOnly_") or not line.startswith("#"))
    )
    if not cookies:
        raise ConfigError(f"{path} has no cookies. Log in with a browser, and export its cookies to that file.")
    return CookieFile(path, cookies)


def _parse_line(line: str, location: str) -> Cookie:
    """Return the cookie on a line.

    Python's own reader refuses what several browsers' extensions write, and its error quotes the secret value.
    """
    if not (match := _LINE.fullmatch(line)):
        raise ConfigError(
            f"{location}: not a cookie in the Netscape format, which has seven fields with tabs between them. "
            "Export the cookies as cookies.txt, and do not edit that file."
        )
    has_subdomains = bool(match["dot"]) or match["subdomains"].upper() == "TRUE"
    expiry = int(match["expiry"] or 0)
    return Cookie(
        version=0,
        name=match["name"],
        value=(match["value"] or "").strip(" "),
        port=None,
        port_specified=False,
        domain=("." if has_subdomains else "") + match["host"].lower(),
        domain_specified=has_subdomains,
        domain_initial_dot=has_subdomains,
        path=match["path"] or "/",
        path_specified=True,
        secure=match["secure"].upper() == "TRUE",
        expires=expiry if expiry > 0 else None,
        discard=False,
        comment=None,
        comment_url=None,
        rest={"HttpOnly": ""} if match["mark"] else {},
    )
