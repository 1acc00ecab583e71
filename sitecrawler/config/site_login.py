"""Holds the credentials of a crawl: a login form, headers, passwords in its start URLs, and a cookie file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sitecrawler.config.cookie_file import CookieFile
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.credentials import has_login_header, is_public_header
from sitecrawler.extract.urls import add_default_scheme

if TYPE_CHECKING:
    from sitecrawler.config.lists import Login

_USER_INFO = re.compile(r"[^/]*//([^/?#\\]+)@")


@dataclass(frozen=True)
class SiteLogin:
    """Holds what a crawl proves its identity with, and decides which requests get it."""

    # Only the sites of these get credentials: the start URLs and the login's URL.
    urls: tuple[str, ...] = ()
    form: "Login | None" = field(default=None, repr=False)
    form_url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Maps each start URL that had USER:PASSWORD to its Authorization header.
    authorizations: Mapping[str, str] = field(default_factory=dict, repr=False)
    cookie_file: CookieFile | None = None

    @property
    def has_credentials(self) -> bool:
        """Return True unless the crawl is anonymous, as it still is with a header such as Referer."""
        return bool(self.form or self.authorizations or self.cookie_file or has_login_header(self.headers))

    def covers(self, url: str) -> bool:
        """Return True if `url` is on a site that may get the credentials."""
        return may_receive_credentials(url, self.urls)

    def get_headers(self, url: str, *, is_trusted: bool) -> dict[str, str]:
        """Return the headers for a request, except Cookie. One that is not trusted gets only the public ones."""
        if not is_trusted:
            return {name: value for name, value in self.headers.items() if is_public_header(name)}
        headers = {name: value for name, value in self.headers.items() if name != "Cookie"}
        for start_url, authorization in self.authorizations.items():
            if may_receive_credentials(url, [start_url]):
                headers["Authorization"] = authorization
        return headers

    def advise(self, url: str) -> str:
        """Return how to log in, or what to check, for a site that asks for a login at `url`."""
        if self.form:
            return 'Check the name and the password in "login", and that this account may read the pages.'
        if self.cookie_file:
            return f"{self.cookie_file.describe_expired(url)} {self.cookie_file.advice}".lstrip()
        if self.authorizations:
            return "Check the name and the password in the start URL."
        if self.has_credentials:
            return 'The login in "headers" is wrong, or has expired. Copy it from a browser again.'
        return (
            'To log in, give a browser\'s cookies with --cookies FILE, or write "login" in a config. '
            "For a browser's own password box, put USER:PASSWORD@ before the host in the URL."
        )


def find_user_info(typed_url: str) -> str:
    """Return the USER:PASSWORD in a URL as the user typed it, or "" if it has none."""
    match = _USER_INFO.match(add_default_scheme(typed_url))
    return match[1] if match else ""
