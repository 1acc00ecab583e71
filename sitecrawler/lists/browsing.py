"""Defines what the list engine may do with a page that is open in the browser, and what it sees there."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from sitecrawler.extract.responses.page_source import PageSource


@dataclass(frozen=True, slots=True)
class Exchange:
    """Holds a request that a page made, and its response. The response has the request's URL, even after a redirect."""

    method: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    response: PageSource
    # True for the page itself and for its frames.
    is_document: bool = False


@dataclass(frozen=True, slots=True)
class Screen:
    """Holds what a page shows once its scripts are idle, and the exchanges since the previous screen."""

    # The HTML of the page and of each of its frames, as the scripts have left it.
    documents: list[PageSource]
    exchanges: list[Exchange]
    # The visible text with the `title` attributes, and no white space.
    text: str
    # The text and the absolute URL of each link.
    links: list[tuple[str, str]] = field(default_factory=list)
    # The URL that a press led to, whether by a navigation, a new window or a change of route.
    opened_url: str | None = None


class BrowsedPage(Protocol):
    """Reads and operates an open page. `titles` are those of rows, and tell a list's pager from other controls."""

    async def look(self) -> Screen: ...

    async def turn(self, titles: Sequence[str]) -> Screen:
        """Press "next" or "load more", or else scroll to the end."""

    async def open_row(self, title: str) -> Screen:
        """Click a row's title, and go back if that changes the route."""


# It may return HTML to take the place of the page's own, with a warning if that is incomplete.
Browse: TypeAlias = Callable[[BrowsedPage], Awaitable[tuple[str, str | None] | None]]


async def read_pages(max_presses: int, page: BrowsedPage) -> tuple[str, str | None]:
    """Turn a list's pages until they end, and return the HTML of them all, with a warning if there are more."""
    screen = await page.look()
    pages, seen = [screen.documents[0].text], {screen.text}
    for presses in range(max_presses + 1):
        screen = await page.turn(sorted((text for text, _ in screen.links), key=len)[-3:])
        if screen.text in seen:
            break
        if presses == max_presses:
            return "".join(pages), f'it has more than the {max_presses + 1:,} pages that "pages.press" reaches'
        seen.add(screen.text)
        pages.append(screen.documents[0].text)
    return "".join(pages), None
