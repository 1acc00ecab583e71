"""Gets the cookies and the token that a site hands to any visitor, and without which its API does not answer."""

import asyncio
import json
import math
import re
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from sitecrawler.config.clock import fill_clock
from sitecrawler.config.lists import ListConfig, Session
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.exceptions import ConfigMismatchError, PageError
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.lists.adapter import HttpRequest, ListRequestKind, PreparedRequest
from sitecrawler.lists.fetching.templates import TOKEN_MARK, guess_content_type

if TYPE_CHECKING:
    from sitecrawler.lists.fetching.client import HttpClient

_LIFETIME_SECONDS = 60


class GuestSession:
    """Sends the request of a config's `session` when it is due, and puts the token and the time into other requests."""

    def __init__(self, config: ListConfig) -> None:
        self._config = config
        self._token = ""
        self._renewed_at = -math.inf
        self._lock = asyncio.Lock()

    async def renew(self, client: "HttpClient") -> None:
        """Send the request, at most once a minute. Raises PageError, or ListError if it gives no token."""
        if not (session := self._config.session):
            return
        async with self._lock:
            if time.monotonic() < self._renewed_at + _LIFETIME_SECONDS:
                return
            body = session.body or ""
            request = HttpRequest(
                session.url, None if session.body is None else guess_content_type(body), body.encode()
            )
            response = await client.session.fetch(client, request, ListRequestKind.LIST)
            if error := response.error:
                raise PageError(f"its session's request for {session.url} failed: {error}", transient=True)
            if session.token or session.cookie:
                token = await client.run_in_sandbox(partial(_read_token, session), response.source)
                # A site sets its cookie only for a visitor that lacks it.
                self._token = token or (self._token if session.cookie else "")
                if not self._token or not self._token.isprintable():
                    raise ConfigMismatchError(f'{session.url} gives no token where "session" says that it is.')
            self._renewed_at = time.monotonic()

    def fill(self, prepared: PreparedRequest) -> PreparedRequest:
        """Return a request with the token, escaped for its place. A header that needs a missing token is left out."""
        request, now = prepared.request, get_local_now(self._config.timezone)
        headers = {
            name: fill_clock(value, now).replace("{token}", self._token) if name in self._config.headers else value
            for name, value in prepared.headers.items()
            if self._token or not self._config.session or "{token}" not in value
        }
        if self._token and may_receive_credentials(request.url, prepared.credential_urls):
            escaped = quote(self._token, "")
            in_body = json.dumps(self._token)[1:-1] if request.body[:1] in b"{[-" else escaped
            body = request.body.replace(TOKEN_MARK.encode(), in_body.encode())
            request = replace(request, url=request.url.replace(TOKEN_MARK, escaped), body=body)
        return replace(prepared, request=request, headers=headers)


def _read_token(session: Session, source: PageSource) -> str:
    """Return the token in a response, or "". This runs in the sandbox."""
    if session.token:
        node = MarkupNode(source.text, source.headers).select_first(session.token)
        return node.value if node else ""
    match = re.search(rf"(?:^|, ){re.escape(session.cookie or '')}=([^;,]+)", source.headers.get("set-cookie", ""))
    return unquote(match[1]) if match else ""
