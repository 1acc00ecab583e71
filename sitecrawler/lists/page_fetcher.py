"""Fetches and reads a list's pages, for a walk or a preview."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from sitecrawler.config.reader import is_xml
from sitecrawler.exceptions import ConfigMismatchError, ListError, PageError, SelectorError
from sitecrawler.extract.keywords import LOGIN_URL
from sitecrawler.extract.session_ids import differ_in_value_only, find_session_candidate
from sitecrawler.items import Row
from sitecrawler.lists.adapter import RequestKind
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.list_parser import ListPage, parse_list_page
from sitecrawler.lists.messages import HttpRequest, InterstitialKind
from sitecrawler.lists.row_parser import RowLocation

_MENU_ENTRY = re.compile(
    r"(?:返回|网站)?[首主]页|.{0,4}(?:注册|登[录陆]|密码)\W?|帮助.*"
    r"|home|about(?: us)?|help|register|(?:log|sign) ?(?:in|up)|forgot.*",
    re.IGNORECASE,
)


class ListPageFetcher:
    def __init__(self, visitor: HttpClient, is_known: Callable[[str], bool] | None = None) -> None:
        """With `is_known`, a first page with no rows is searched for them."""
        self._visitor = visitor
        self._is_known = is_known
        self.has_found_rows = False
        # The last one asked for, which is the one to blame.
        self.url = visitor.config.base_url

    async def fetch(self, call: HttpRequest, run: RowLocation | None) -> ListPage:
        config, self.url = self._visitor.config, call.url
        reply = await self._visitor.fetch(call, RequestKind.LIST)
        if reply.error and reply.interstitial != InterstitialKind.LOGIN:
            raise reply.error
        try:
            listing = await self._visitor.run_in_sandbox(
                partial(parse_list_page, config, row_location=run), reply.source
            )
        except SelectorError as error:
            raise ConfigMismatchError(str(error)) from None
        if reply.interstitial and _is_no_list(listing, call):
            raise ListError(self._in_its_place(call, reply.interstitial))
        if not listing.rows and reply.has_password_field and not self.has_found_rows:
            raise ListError(
                f"{listing.no_rows_reason}\n{self._in_its_place(call, InterstitialKind.LOGIN, 'seems to give')}"
            )
        self.has_found_rows |= bool(listing.rows)
        # An XML task takes no selectors.
        if not self.has_found_rows and self._is_known and not is_xml(Path(config.source.path)):
            from sitecrawler.lists.infer.suggestions import suggest_selectors  # slow to import, and seldom needed

            proposal = await suggest_selectors(self._visitor, reply.source, self._is_known)
            return replace(listing, no_rows_reason=listing.no_rows_reason + proposal)
        listing = await self._without_session_id(listing, call)
        return replace(listing, rows=self._masked(listing.rows)) if config.secrets else listing

    def describe_error(self, error: ListError | PageError) -> str:
        return f"{self.url}: {error}" if isinstance(error, PageError) else str(error)

    def _masked(self, rows: list[Row]) -> list[Row]:
        """Mask the secrets in the rows. Two links that differ only in how they escape one are the same row."""
        mask, distinct = self._visitor.config.secrets.mask, dict[str, Row]()
        for row in rows:
            url, fields = self._visitor.keyring.mask(row.url), {name: mask(text) for name, text in row.fields.items()}
            distinct.setdefault(url, Row(url, mask(row.title), row.published, fields))
        return list(distinct.values())

    async def _without_session_id(self, listing: ListPage, call: HttpRequest) -> ListPage:
        """Remove a proven session id from the rows' URLs, since it would make them new on every run."""
        if not (parameter := find_session_candidate(listing.urls)):
            return listing
        probe = None if parameter in call.url else partial(self._probe, parameter, listing, call)
        is_session = await self._visitor.session_ids.is_session_id(parameter, listing.urls, probe)
        return listing.without_session_id(parameter) if is_session else listing

    async def _probe(self, parameter: str, listing: ListPage, call: HttpRequest) -> bool:
        """Return whether a new visitor gets the same rows with another value. Raises PageError if the site is down."""
        reply = await self._visitor.fetch_as_new_visitor(call, RequestKind.LIST)
        if reply.error and reply.error.transient:
            raise reply.error
        second = await self._visitor.run_in_sandbox(
            partial(parse_list_page, self._visitor.config, row_location=listing.row_location), reply.source
        )
        return differ_in_value_only(
            parameter, [(row.url, row.title) for row in listing.rows], [(row.url, row.title) for row in second.rows]
        )

    def _in_its_place(self, call: HttpRequest, obstacle: InterstitialKind, verb: str = "gave") -> str:
        config, message = self._visitor.config, f"{call.url} {verb} {obstacle} in place of the list."
        if obstacle is not InterstitialKind.LOGIN:
            return message
        if config.login:
            return f"{message} It did so right after logging in."
        how = "Fill in CheckLogin, with HasCookie true, in" if is_xml(Path(config.source.path)) else "Add a login to"
        return f"{message} {how} {config.source.path}."


def _is_no_list(listing: ListPage, call: HttpRequest) -> bool:
    """A loose selector may take a login page's links for rows. But a small list may have a login box."""
    if listing.url != call.url and LOGIN_URL.search(urlsplit(listing.url).path):
        return True
    is_a_menu = any(_MENU_ENTRY.fullmatch(row.title) for row in listing.rows)
    return not listing.rows or (is_a_menu and not any(row.published for row in listing.rows))
