"""Whether a watched list needs a look. A site that moves often leaves its old list standing, with nothing new."""

from collections.abc import Sequence
from datetime import date, timedelta
from enum import StrEnum
from itertools import pairwise
from statistics import median

DAYS_CONSIDERED = 20
# A holiday is no silence.
_SHORTEST_SILENCE = timedelta(days=14)
_USUAL_GAPS = 5


class ListHealth(StrEnum):
    """The worst first."""

    BROKEN = "broken"
    UNWATCHED = "unwatched"
    UNFINISHED = "unfinished"
    QUIET = "quiet"
    OK = "ok"


def has_gone_quiet(days_with_news: Sequence[date], today: date) -> bool:
    """If it has been silent for far longer than is its habit. The days are newest first."""
    if not days_with_news:
        return True
    gaps = [(later - earlier).days for later, earlier in pairwise(days_with_news)]
    return today - days_with_news[0] > max(_SHORTEST_SILENCE, timedelta(days=_USUAL_GAPS * median(gaps or [0])))
