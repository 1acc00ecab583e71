"""Fetches and parses a list's pages, and cleans their rows of session ids and secrets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sitecrawler.config.reader import is_xml
from sitecrawler.exceptions import ConfigMismatchError, ListError, PageError, SelectorError
from sitecrawler.extract.keywords import LOGIN_PAGE_LINK, has_login_path
from sitecrawler.extract.sessions.ids import differ_in_value_only, find_session_candidate
from sitecrawler.items import Row
from sitecrawler.lists.adapter import HttpRequest, HttpResponse, InterstitialKind, ListRequestKind
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.parsing.list_parser import ListPage, parse_list_page
from sitecrawler.lists.parsing.row_parser import RowLocation, deduplicate_rows


class ListPageFetcher:
    """Turns requests for a list's pages into parsed pages of rows.

    `is_known_row` tells whether earlier runs have found a row URL. If it is given and the first page has no rows, the
    error message suggests selectors that do find rows.
    """

    def __init__(self, client: HttpClient, is_known_row: Callable[[str], bool] | None = None) -> None:
        self._client = client
        self._config = client.config
        self._is_known_row = is_known_row
        self._is_xml_config = is_xml(Path(self._config.source.path))
        self.has_found_rows = False
        # True if page 1 has said that the list has no rows, as that of a new list may.
        self.is_empty = False
        # The URL that was requested last, which is the one to name in an error.
        self.last_url = self._config.base_url

    async def fetch(self, request: HttpRequest, row_location: RowLocation | None) -> ListPage:
        """Fetch and parse one list page, and remove session ids and secrets from its rows.

        `row_location` is where page 1 had its rows, and what they looked like. Raises PageError if the request fails,
        and ListError if a selector fails, or a login page or an outage notice comes instead.
        """
        self.last_url = request.url
        response = await self._client.fetch(request, ListRequestKind.LIST)
        if response.error and response.interstitial is not InterstitialKind.LOGIN:
            raise response.error
        try:
            page = await self._parse(response, row_location)
        except SelectorError as error:
            raise ConfigMismatchError(str(error)) from None
        if response.interstitial and _lacks_real_rows(page, request):
            raise ListError(self._describe_interstitial(request, response.interstitial))
        if page.rows:
            self.has_found_rows = True
        self.is_empty = not self.has_found_rows and page.says_empty
        if not self.has_found_rows and response.has_password_field:
            hint = self._describe_interstitial(request, InterstitialKind.LOGIN, "seems to give")
            raise ListError(f"{page.no_rows_reason}\n{hint}")
        if not self.has_found_rows and self._is_known_row and not self._is_xml_config:  # XML takes no selectors.
            # Inference is slow to import, and seldom needed.
            from sitecrawler.lists.infer.suggestions import suggest_selectors

            suggestion = await suggest_selectors(self._client, response.source, self._is_known_row)
            return replace(page, no_rows_reason=page.no_rows_reason + suggestion)
        page = await self._remove_session_id(page, request)
        if self._config.secrets:
            # Two links that differ only in how they escape a secret are the same row once it is masked.
            page = replace(page, rows=deduplicate_rows([self._mask_secrets(row) for row in page.rows]))
        return page

    def describe_error(self, error: ListError | PageError) -> str:
        """Return an error's message for the user. A PageError names no URL, so the last requested one is added."""
        return f"{self.last_url}: {error}" if isinstance(error, PageError) else str(error)

    async def _parse(self, response: HttpResponse, row_location: RowLocation | None) -> ListPage:
        parse = partial(parse_list_page, self._config, row_location=row_location)
        return await self._client.run_in_sandbox(parse, response.source)

    def _mask_secrets(self, row: Row) -> Row:
        mask = self._config.secrets.mask
        fields = {name: mask(text) for name, text in row.fields.items()}
        return replace(row, url=self._client.url_masker.mask(row.url), title=mask(row.title), fields=fields)

    async def _remove_session_id(self, page: ListPage, request: HttpRequest) -> ListPage:
        """Return the page without any session id in its rows' URLs, which would make the rows new on every run.

        Proving that a parameter is a session id may take a second fetch of the page, in a new session.
        """
        parameter = find_session_candidate(page.urls)
        if not parameter:
            return page
        probe = None if parameter in request.url else partial(self._probe_session_id, parameter, page, request)
        is_session_id = await self._client.session.id_detector.is_session_id(parameter, page.urls, probe)
        return page.without_session_id(parameter) if is_session_id else page

    async def _probe_session_id(self, parameter: str, page: ListPage, request: HttpRequest) -> bool:
        """Refetch a list page in a new session, and return True if its rows differ only in the value of `parameter`.

        Raises PageError if the site is down.
        """
        response = await self._client.fetch_in_new_session(request, ListRequestKind.LIST)
        if response.error and response.error.transient:
            raise response.error
        other = await self._parse(response, page.row_location)
        return differ_in_value_only(
            parameter, [(row.url, row.title) for row in page.rows], [(row.url, row.title) for row in other.rows]
        )

    def _describe_interstitial(self, request: HttpRequest, kind: InterstitialKind, verb: str = "gave") -> str:
        message = f"{request.url} {verb} {kind} in place of the list."
        if kind is not InterstitialKind.LOGIN:
            return message
        if self._config.login:
            return f"{message} It did so right after logging in."
        advice = "Fill in CheckLogin, with HasCookie true, in" if self._is_xml_config else "Add a login to"
        return f"{message} {advice} {self._config.source.path}."


def _lacks_real_rows(page: ListPage, request: HttpRequest) -> bool:
    """Return True if a page has no rows, was redirected to a login URL, or has undated rows that include a login link.

    A loose selector may match a login page's links. On the other hand, a small real list may have a login box.
    """
    if not page.rows or (page.url != request.url and has_login_path(page.url)):
        return True
    has_login_links = any(LOGIN_PAGE_LINK.fullmatch(row.title) for row in page.rows)
    return has_login_links and not any(row.published for row in page.rows)
