"""The ways in which a walk ends, and what a page with no rows says about the end."""

from enum import Enum, auto


class Stop(Enum):
    LAST_PAGE = "reached the last page"
    ONLY_PAGE = "found no next page"
    UNPAGED = "the config asks for one page only"
    EMPTY = "the next page has no rows"
    REPEATED = "the next page repeats earlier rows"
    CAUGHT_UP = "caught up with the rows already collected"
    MAX_ITEMS = "reached max_items; the next run continues"
    MOVED = "the list kept changing; the next run walks it again"
    UNSURE = "unsure of its end; the next run walks it again"

    @property
    def is_finished(self) -> bool:
        # ONLY_PAGE may be a selector that has stopped matching, and doubting it costs no request.
        return self in (Stop.LAST_PAGE, Stop.UNPAGED, Stop.EMPTY, Stop.REPEATED, Stop.CAUGHT_UP)


class Grounds(Enum):
    """Why a page is thought to exist."""

    COUNTED = auto()
    LINKED = auto()
    GUESSED = auto()


class Emptiness(Enum):
    """What came in place of rows."""

    OWN = auto()  # the list's own page, or one that says that there is no more
    BLANK = auto()
    ABSENT = auto()  # 404 and the like
    FOREIGN = auto()  # a page unlike the list's
    REFUSED = auto()  # 403 or 500, as object stores and ASP.NET answer past the end
    TROUBLE = auto()  # a notice of maintenance or a ban, or rows that cannot be read

    @classmethod
    def of_status(cls, status: int | None) -> "Emptiness | None":
        return cls.ABSENT if status in (400, 404, 410, 416) else cls.REFUSED if status in (403, 500) else None


_OWN, _BLANK, _ABSENT, _FOREIGN, _REFUSED, _ = Emptiness
# By the grounds, and whether the page before was short: what is the end, and what may be. All else is a failure.
_ENDS: dict[tuple[Grounds, bool], tuple[set[Emptiness], set[Emptiness]]] = {
    (Grounds.GUESSED, True): ({_OWN, _BLANK, _ABSENT, _FOREIGN, _REFUSED}, set()),
    (Grounds.GUESSED, False): ({_OWN, _BLANK, _ABSENT}, {_FOREIGN}),
    (Grounds.LINKED, True): ({_OWN, _BLANK, _ABSENT}, {_FOREIGN}),
    (Grounds.LINKED, False): ({_OWN}, {_BLANK}),
    (Grounds.COUNTED, True): (set(), {_OWN, _BLANK, _ABSENT}),
    (Grounds.COUNTED, False): (set(), {_OWN, _BLANK}),
}


def judge(grounds: Grounds, emptiness: Emptiness, *, is_after_short_page: bool) -> Stop | None:
    """None if the page has failed."""
    sure, doubtful = _ENDS[grounds, is_after_short_page]
    return Stop.EMPTY if emptiness in sure else Stop.UNSURE if emptiness in doubtful else None


def is_worth_looking_past(emptiness: Emptiness, *, is_after_short_page: bool) -> bool:
    return not is_after_short_page or emptiness not in (_OWN, _ABSENT)
