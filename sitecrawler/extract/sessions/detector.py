"""Decides which URL parameters are session ids, from a site's cookies and from requests made as a new visitor.

`ids.py` finds the candidates. This module is separate so that the sandbox process need not import asyncio.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.sessions.ids import get_parameter_name
from sitecrawler.extract.urls import get_site, strip_origin

_SESSION_COOKIE = lazy_regex(r'(?:sess[\w.-]{0,40}|sid|cftoken)="?([\w%-]+)', re.IGNORECASE)
# Some sites start a new session on every response.
_MAX_CACHED_VALUES = 10_000


class SessionIdDetector:
    """Decides whether a URL parameter is a session id, and remembers the evidence for the length of a run."""

    def __init__(self) -> None:
        self._is_session_by_value: dict[str, bool] = {}
        # A route is a site, a path and a parameter name, because one site may use `sid` for sessions and for records.
        self._session_routes: set[tuple[str, str, str]] = set()
        self._record_routes: set[tuple[str, str, str]] = set()
        self._probe_lock = asyncio.Lock()

    def record_cookies(self, header: str, url: str = "") -> None:
        """Remember the values of a header's session cookies as session ids, unless they occur in the request's `url`.

        A cookie that only repeats a value from the URL is no proof.
        """
        for value in _SESSION_COOKIE.findall(header):
            self._remember(value, is_session=value not in url)

    async def is_session_id(
        self, parameter: str, urls: Iterable[str], probe: Callable[[], Awaitable[bool]] | None, *, learn: bool = True
    ) -> bool:
        """Return whether the `name=value` in `parameter`, as these `urls` use it, proves to be a session id.

        `probe` requests the page again with no cookies, and returns True if that proves it. It is called only if
        cookies and earlier results leave the question open. If it is None, only a value that is already known gives
        True. With `learn`, a proof also applies to other values at the same paths.
        """
        value, name = parameter.rpartition("=")[2], get_parameter_name(parameter)
        routes = {(get_site(url), strip_origin(url).partition("?")[0], name) for url in urls if parameter in url}
        async with self._probe_lock:
            if self._is_session_by_value.get(value) or (probe and routes & self._session_routes):
                is_session = True
            elif probe and not routes <= self._record_routes:
                is_session = await probe()
            else:
                return False
            if not is_session:
                self._record_routes |= routes
            elif learn:
                self._session_routes |= routes
        if is_session:
            self._is_session_by_value.pop(value, None)
            self._remember(value, is_session=True)
        return is_session

    def _remember(self, value: str, *, is_session: bool) -> None:
        """Cache whether `value` is a session id, unless it is cached already."""
        if len(self._is_session_by_value) > _MAX_CACHED_VALUES:
            self._is_session_by_value.clear()
        self._is_session_by_value.setdefault(value, is_session)
