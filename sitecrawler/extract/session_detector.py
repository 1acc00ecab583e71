"""Remembers, for the length of a run, which URL parameters have proved to be session ids.

`extract/session_ids.py` finds the candidates. This is apart from it so that the parser's process need not load asyncio.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable

from sitecrawler.extract.session_ids import get_parameter_name
from sitecrawler.extract.urls import get_site, strip_origin

_SESSION_COOKIE = re.compile(r'(?:sess[\w.-]{0,40}|sid|cftoken)="?([\w%-]+)', re.IGNORECASE)
# Some sites start a new session on every response.
_REMEMBERED_VALUES = 10_000


class SessionIdDetector:
    """Decides which parameters are session ids, and remembers the evidence for the length of a run."""

    def __init__(self) -> None:
        self._is_session_by_value: dict[str, bool] = {}
        # Each is a site, a path and a parameter's name. One site may use `sid` for both purposes.
        self._session_routes: set[tuple[str, str, str]] = set()
        self._record_routes: set[tuple[str, str, str]] = set()
        self._probing = asyncio.Lock()

    def record_cookies(self, header: str, url: str = "") -> None:
        """Record the session cookies in a header. One that only repeats a value of the requested `url` is no proof."""
        for value in _SESSION_COOKIE.findall(header):
            self._remember(value, is_session=value not in url)

    async def is_session_id(
        self, parameter: str, urls: Iterable[str], probe: Callable[[], Awaitable[bool]] | None, *, learn: bool = True
    ) -> bool:
        """Return whether `parameter`, as these `urls` carry it, has proved to be a session id.

        `probe` asks the site as a new visitor. It is called only if cookies and earlier probes leave the question
        open. With `learn`, a proof also holds for other values at the same paths.
        """
        value = parameter.rpartition("=")[2]
        routes = {_route(url, parameter) for url in urls if parameter in url}
        async with self._probing:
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
        if len(self._is_session_by_value) > _REMEMBERED_VALUES:
            self._is_session_by_value.clear()
        self._is_session_by_value.setdefault(value, is_session)


def _route(url: str, parameter: str) -> tuple[str, str, str]:
    return get_site(url), strip_origin(url).partition("?")[0], get_parameter_name(parameter)
