"""The ways in which a request ends with no response, and yet has not failed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from scrapy.exceptions import IgnoreRequest

from sitecrawler.frontier.scope import Refusal

Result = TypeVar("Result")


class Skipped(IgnoreRequest):
    """The URL is left out on purpose."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.value)
        self.refusal = refusal


class NotYet(IgnoreRequest):
    """The request is to be made again later. Meanwhile it must hold no place that another site could use."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"not for {seconds:.1f} s")
        self.seconds = seconds


class Interrupted(IgnoreRequest):
    """The request was given up unfinished, and is still owed."""


async def after_any_pause(work: Callable[[], Awaitable[Result]]) -> Result:
    while True:
        try:
            return await work()
        except NotYet as pause:
            await asyncio.sleep(pause.seconds)
