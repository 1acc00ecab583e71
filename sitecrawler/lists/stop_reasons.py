"""The ways in which a walk ends, and what a page with no rows says about the end."""

from enum import Enum, auto


class StopReason(Enum):
    LAST_PAGE = "reached the last page"
    ONLY_PAGE = "found no next page"
    UNPAGED = "the config asks for one page only"
    EMPTY = "the next page has no rows"
    REPEATED = "the next page repeats earlier rows"
    CAUGHT_UP = "caught up with the rows already collected"
    MAX_ITEMS = "reached max_items; the next run continues"
    MOVED = "the list kept changing; the next run reads it again"
    UNSURE = "unsure of its end; the next run reads it again"

    @property
    def is_finished(self) -> bool:
        # ONLY_PAGE may be a selector that has stopped matching, and doubting it costs no request.
        return self in (
            StopReason.LAST_PAGE,
            StopReason.UNPAGED,
            StopReason.EMPTY,
            StopReason.REPEATED,
            StopReason.CAUGHT_UP,
        )


class PageEvidence(Enum):
    """Why a page is thought to exist."""

    COUNTED = auto()
    LINKED = auto()
    GUESSED = auto()


class EmptyPageKind(Enum):
    """What came in place of rows."""

    NO_MORE_ROWS = auto()  # the list's own page, or one that says that there is no more
    BLANK = auto()
    NOT_FOUND = auto()  # 404 and the like
    UNRELATED = auto()  # a page unlike the list's
    REFUSED = auto()  # 403 or 500, as object stores and ASP.NET answer past the end
    ERROR = auto()  # a notice of maintenance or a ban, or rows that cannot be read

    @classmethod
    def of_status(cls, status: int | None) -> "EmptyPageKind | None":
        return cls.NOT_FOUND if status in (400, 404, 410, 416) else cls.REFUSED if status in (403, 500) else None


_OWN, _BLANK, _ABSENT, _FOREIGN, _REFUSED, _ = EmptyPageKind
# By the grounds, and whether the page before was short: what is the end, and what may be. All else is a failure.
_ENDS: dict[tuple[PageEvidence, bool], tuple[set[EmptyPageKind], set[EmptyPageKind]]] = {
    (PageEvidence.GUESSED, True): ({_OWN, _BLANK, _ABSENT, _FOREIGN, _REFUSED}, set()),
    (PageEvidence.GUESSED, False): ({_OWN, _BLANK, _ABSENT}, {_FOREIGN}),
    (PageEvidence.LINKED, True): ({_OWN, _BLANK, _ABSENT}, {_FOREIGN}),
    (PageEvidence.LINKED, False): ({_OWN}, {_BLANK}),
    (PageEvidence.COUNTED, True): (set(), {_OWN, _BLANK, _ABSENT}),
    (PageEvidence.COUNTED, False): (set(), {_OWN, _BLANK}),
}


def judge(grounds: PageEvidence, emptiness: EmptyPageKind, *, is_after_short_page: bool) -> StopReason | None:
    """None if the page has failed."""
    sure, doubtful = _ENDS[grounds, is_after_short_page]
    return StopReason.EMPTY if emptiness in sure else StopReason.UNSURE if emptiness in doubtful else None


def is_worth_looking_past(emptiness: EmptyPageKind, *, is_after_short_page: bool) -> bool:
    return not is_after_short_page or emptiness not in (_OWN, _ABSENT)
