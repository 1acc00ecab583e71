"""Fetches and reads a list's pages, for a walk or a preview."""

from functools import partial

from sitecrawler.collector.services import Purpose
from sitecrawler.collector.visitor import Visitor
from sitecrawler.errors import ListError, PageError, SelectorError
from sitecrawler.lists.gates import LOGIN_PAGE
from sitecrawler.lists.inference import Run
from sitecrawler.lists.listing import Listing, read_listing
from sitecrawler.lists.messages import Call


class ListPages:
    def __init__(self, visitor: Visitor) -> None:
        self._visitor = visitor
        self.has_found_rows = False
        # The last one asked for, which is the one to blame.
        self.url = visitor.config.home

    async def read(self, call: Call, run: Run | None) -> Listing:
        config, self.url = self._visitor.config, call.url
        reply = await self._visitor.fetch(call, Purpose.LIST)
        if reply.error and reply.obstacle != LOGIN_PAGE:
            raise reply.error
        try:
            listing = await self._visitor.parse(partial(read_listing, config, run=run), reply.document)
        except SelectorError as error:
            raise ListError(str(error)) from None
        # A login page has links too, and a loose selector may take them for rows.
        is_elsewhere = reply.document.url != call.url and not any(row.published for row in listing.rows)
        if reply.obstacle and (not listing.rows or is_elsewhere):
            raise ListError(self._in_its_place(call, reply.obstacle))
        if not listing.rows and reply.has_password_field and not self.has_found_rows:
            raise ListError(f"{listing.why_no_rows}\n{self._in_its_place(call, LOGIN_PAGE, 'seems to give')}")
        self.has_found_rows |= bool(listing.rows)
        return listing

    def explain(self, error: ListError | PageError) -> str:
        return f"{self.url}: {error}" if isinstance(error, PageError) else str(error)

    def _in_its_place(self, call: Call, obstacle: str, verb: str = "gave") -> str:
        config = self._visitor.config
        advice = "It did so right after logging in." if config.login else f"Add a login to {config.origin.path}."
        return f"{call.url} {verb} {obstacle} in place of the list. {advice * (obstacle == LOGIN_PAGE)}".rstrip()
