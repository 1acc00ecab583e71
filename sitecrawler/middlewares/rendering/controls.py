"""Lets the list engine look at a page in the browser, turn its pages and click its rows."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page

from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.browsing import Screen
from sitecrawler.middlewares.rendering.router import RequestRouter

_SCRIPT = files(__package__).joinpath("controls.js").read_text("utf-8")


class PageControls:
    """Implements `BrowsedPage`. It calls `wait_until_idle` after each action, to let the scripts finish."""

    def __init__(
        self, page: Page, router: RequestRouter, wait_until_idle: Callable[[], Awaitable[None]], max_size: int
    ) -> None:
        self._page = page
        self._router = router
        self._wait_until_idle = wait_until_idle
        self._max_size = max_size

    async def look(self) -> Screen:
        documents, text, links = [], "", []
        for frame in self._page.frames:
            if seen := await self._call(frame, "look", self._max_size):
                documents.append(PageSource(frame.url.partition("#")[0], seen["html"] or ""))
                text += seen["text"]
                links += [(label, url) for label, url in seen["links"]]
        exchanges, self._router.exchanges = self._router.exchanges, []
        return Screen(documents, exchanges, text, links)

    async def turn(self, titles: Sequence[str]) -> Screen:
        scores = {frame: await self._call(frame, "countRows", list(titles)) or 0 for frame in self._page.frames}
        return await self._press(max(scores, key=scores.__getitem__), "turn", list(titles))

    async def open_row(self, title: str) -> Screen:
        scores = {frame: await self._call(frame, "countRows", [title]) or 0 for frame in self._page.frames}
        frame = max(scores, key=scores.__getitem__)
        url = frame.url
        screen = await self._press(frame, "openRow", title)
        if frame.url != url and not frame.is_detached():
            await self._call(frame, "goBack")
            await self._wait_until_idle()
            await self.look()
        return screen

    async def _press(self, frame: Frame, action: str, argument: object) -> Screen:
        url = frame.url
        await self._call(frame, action, argument)
        await self._wait_until_idle()
        opened_url = await self._call(frame, "takeOpenedUrl") or self._router.redirect_url
        self._router.redirect_url = None
        await self._router.finish()
        return replace(await self.look(), opened_url=opened_url or (frame.url if frame.url != url else None))

    async def _call(self, frame: Frame, action: str, argument: object = None) -> Any:
        """Return the result of a function in controls.js, or None if the frame is not loaded or is gone."""
        if frame is self._page.main_frame:
            return await frame.evaluate(_SCRIPT, [action, argument])
        with suppress(PlaywrightError):
            return await frame.evaluate(_SCRIPT, [action, argument]) if frame.url else None
        return None
