"""Defines why the reading of a list's pages stops, and decides whether a page without rows is the list's end."""

from enum import Enum, auto


class StopReason(Enum):
    """Enumerates why pagination stopped: at the end, at known rows, at a limit, or unsure. Users see the values."""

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
        """Return True if no uncollected row can lie beyond the point at which pagination stopped.

        ONLY_PAGE does not count, because the `next` selector may have stopped matching, and assuming so costs no extra
        request.
        """
        return self not in (StopReason.ONLY_PAGE, StopReason.MAX_ITEMS, StopReason.MOVED, StopReason.UNSURE)


class PageEvidence(Enum):
    """Enumerates why a list page is expected to exist: the site's total counts it, it is linked, or it is a guess."""

    COUNTED = auto()  # The site's total of pages or rows includes it.
    LINKED = auto()  # The previous page links to it, or it is the first page.
    GUESSED = auto()  # Its request was built from a template, with the next page number.


class EmptyPageKind(Enum):
    """Enumerates what came for a list page that gave no rows, such as the list's end, a 404 or an error page."""

    NO_MORE_ROWS = auto()  # The list's usual layout without rows, or a "no more results" message.
    BLANK = auto()
    NOT_FOUND = auto()  # HTTP 404 or a similar status.
    UNRELATED = auto()  # A page with another layout than the list's.
    REFUSED = auto()  # HTTP 403 or 500, which object stores and ASP.NET give past the last page.
    ERROR = auto()  # A maintenance or ban notice, or rows that cannot be parsed.

    @classmethod
    def from_status(cls, status: int | None) -> "EmptyPageKind | None":
        """Classify an HTTP error status. Return None if sites do not use it for a page past the end."""
        if status in (400, 404, 410, 416):
            return cls.NOT_FOUND
        if status in (403, 500):
            return cls.REFUSED
        return None


_NO_MORE, _BLANK, _NOT_FOUND, _UNRELATED, _REFUSED, _ = EmptyPageKind
# Maps (evidence, the previous page was short) to (kinds that are the end, kinds that may be the end).
_END_RULES: dict[tuple[PageEvidence, bool], tuple[set[EmptyPageKind], set[EmptyPageKind]]] = {
    (PageEvidence.GUESSED, True): ({_NO_MORE, _BLANK, _NOT_FOUND, _UNRELATED, _REFUSED}, set()),
    (PageEvidence.GUESSED, False): ({_NO_MORE, _BLANK, _NOT_FOUND}, {_UNRELATED}),
    (PageEvidence.LINKED, True): ({_NO_MORE, _BLANK, _NOT_FOUND}, {_UNRELATED}),
    (PageEvidence.LINKED, False): ({_NO_MORE}, {_BLANK}),
    (PageEvidence.COUNTED, True): (set(), {_NO_MORE, _BLANK, _NOT_FOUND}),
    (PageEvidence.COUNTED, False): (set(), {_NO_MORE, _BLANK}),
}


def get_stop_reason(evidence: PageEvidence, kind: EmptyPageKind, *, is_after_short_page: bool) -> StopReason | None:
    """Return EMPTY if a page without rows is the list's end, UNSURE if it may be, and None if the page has failed.

    The stronger the evidence that the page exists, the fewer kinds of response pass for the end. More kinds do after a
    short page, which is one with fewer rows than the page before it.
    """
    certain, possible = _END_RULES[evidence, is_after_short_page]
    if kind in certain:
        return StopReason.EMPTY
    return StopReason.UNSURE if kind in possible else None


def may_be_gap(kind: EmptyPageKind, *, is_after_short_page: bool) -> bool:
    """Return True if a page without rows may be a gap in the list, so that the page after it is worth a request.

    It is False only for a "no more rows" or "not found" response after a page with fewer rows than usual.
    """
    return not is_after_short_page or kind not in (_NO_MORE, _NOT_FOUND)
