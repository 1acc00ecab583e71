"""What to do about a 429 or a 503."""

import math
import re
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

LIMITING = (429, 503)
# A site that asks for more is left alone for this run.
LONGEST_PAUSE = 300

_SHORTEST_PAUSE = 0.25
_LONGEST_OF_OURS = 60
# How long to wait in all, in at least so many pauses. A site that has given nothing yet is more likely just down.
_PATIENCE, _PATIENCE_AT_FIRST, _FEWEST_PAUSES = 60, 15, 3
# A limit strikes every page in flight, and a broken script only its own.
_FEW_PAGES = 2
_TRIES_OF_A_LONE_PAGE, _FEWEST_TRIES, _PATIENCE_WITH_A_PAGE = 5, 3, 30


@dataclass(frozen=True, slots=True)
class Limit:
    """One response that says to come back later. Times are by any one clock."""

    url: str
    status: int
    retry_after: float | None
    sent_at: float
    received_at: float

    @property
    def asks_too_much(self) -> bool:
        return (self.retry_after or 0) > LONGEST_PAUSE


@dataclass(frozen=True, slots=True)
class Advice:
    pause: float
    # If the site still gives other pages, the fault is this page's own.
    suspects_the_page: bool
    # If it does not, there is no use in waiting.
    is_hopeless: bool


class Backoff:
    """Of one site."""

    def __init__(self) -> None:
        # For each URL that waits, when it was turned away.
        self._refusals: dict[str, list[float]] = {}
        self._pauses: list[float] = []
        self._first_paused_at = self._paused_at = -math.inf
        self._long_asks = 0
        self._has_answered = False
        self._has_broken_pages = False

    def refused(self, limit: Limit, delay: float) -> Advice:
        """`delay` is the usual time between requests."""
        if limit.asks_too_much:
            self._long_asks += 1
            return Advice(0, limit.status == 503 and self._long_asks <= _FEW_PAGES, is_hopeless=True)
        refusals = self._refusals.setdefault(limit.url, [])
        refusals.append(limit.received_at)
        if limit.sent_at < self._paused_at:  # it was on its way already, and tells nothing new
            return Advice(limit.retry_after or 0, self._suspects(limit), is_hopeless=False)
        patience = _PATIENCE if self._has_answered else _PATIENCE_AT_FIRST
        if len(self._pauses) >= _FEWEST_PAUSES and sum(self._pauses) >= patience:
            return Advice(0, suspects_the_page=True, is_hopeless=True)

        doublings = min(max(len(self._pauses), len(refusals) - 1), 10)
        pause = limit.retry_after or min(max(4 * delay, _SHORTEST_PAUSE) * 2**doublings, _LONGEST_OF_OURS)
        if not self._pauses:
            self._first_paused_at = limit.received_at
        self._paused_at = limit.received_at
        self._pauses.append(pause)
        return Advice(pause, self._suspects(limit), is_hopeless=False)

    def answered(self, url: str, sent_at: float) -> None:
        self._has_answered, self._long_asks = True, 0
        if sent_at >= self._first_paused_at:
            self._pauses.clear()
        if self._refusals.pop(url, None) is not None:
            # The site does relent, so the others have only been unlucky.
            self._refusals = {waiting: [] for waiting in self._refusals}

    def blame(self, url: str) -> None:
        """The fault has proved to be the page's own."""
        self._refusals.pop(url, None)
        self._pauses.clear()
        self._has_broken_pages = True

    def _suspects(self, limit: Limit) -> bool:
        refusals = self._refusals[limit.url]
        if refusals[-1] - refusals[0] >= _PATIENCE_WITH_A_PAGE:
            return True
        if limit.status != 503:
            return False
        if self._has_broken_pages:
            return len(refusals) >= _FEWEST_TRIES
        return len(self._refusals) <= _FEW_PAGES and len(refusals) >= _TRIES_OF_A_LONE_PAGE


def seconds_asked(retry_after: str, date: str) -> float | None:
    """By two headers of a response. None for junk, and for a time that has passed."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", retry_after.strip()):
        return float(retry_after) or None
    if (moment := _moment(retry_after)) is None:
        return None
    # The site's clock may be far from ours.
    return max(moment - (_moment(date) or time.time()), 0) or None


def _moment(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None
