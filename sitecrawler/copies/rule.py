"""Whether one page is a copy of another. A wrong yes hides a page from search, so every doubt is a no."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sitecrawler.copies.addresses import adds_a_number, are_siblings, may_be_siblings, plain
from sitecrawler.copies.furniture import title_parts
from sitecrawler.copies.wording import Wording, size_of

# What a page that names its original may add to the main text, as a share of it.
_MOST_ADDED = 0.2
# With fewer, a frame that is missing may be a heading that is.
_LEAST_FRAME_LINES = 2


def is_copy(page: Wording, original: Wording, *, is_named: bool = False) -> bool:
    """`is_named` if the page's rel=canonical leads to `original`."""
    if page.is_listed or (page.day and original.day and page.day != original.day):
        return False
    if page.attachments and original.attachments is not None and not page.attachments <= original.attachments:
        return False
    is_variant, is_sibling = plain(page.url) == plain(original.url), are_siblings(page.url, original.url)
    is_vouched_for = is_variant or (is_named and bool(original.main) and not is_sibling)
    if not is_vouched_for and original.is_slight:
        return False
    if (page.title, page.main, page.frame) == (original.title, original.main, original.frame):
        return True
    if (is_sibling and not _is_print_view_of(page, original)) or not _has_the_text(page, original):
        return False
    return _is_stripped(page, original) or (is_vouched_for and _is_reframed(page, original))


def _is_print_view_of(page: Wording, original: Wording) -> bool:
    return page.is_print_view and not original.is_print_view


def _has_the_text(page: Wording, original: Wording) -> bool:
    """Some of it may be in the frame, since main texts are cut differently. The title may stand for a heading."""
    lacking = Counter(original.main) - Counter(page.lines)
    if not all(_repeats_the_title(line, page) for line in lacking):
        return False
    shorter, longer = sorted([_shared(page.main, original.main), _shared(original.main, page.main)], key=len)
    return _is_in_order(shorter, longer)


def _is_stripped(page: Wording, original: Wording) -> bool:
    """The original with less around it, as a print view is."""
    if _is_print_view_of(page, original):
        is_plausible = _has_the_title(page, original)
    else:
        kept = len(page.lines) - len(original.main)
        is_plausible = page.title == original.title and len(original.frame) >= max(2 * kept + 1, _LEAST_FRAME_LINES)
    return (
        is_plausible
        and not (adds_a_number(page.url, original.url) and adds_a_number(original.url, page.url))
        and not _added(page, original)
        and _is_in_order(_shared(page.frame, original.frame), original.frame)
    )


def _is_reframed(page: Wording, original: Wording) -> bool:
    """The original's text with something else around it."""
    if original.is_slight or adds_a_number(page.url, original.url) or not _has_the_title(page, original):
        return False
    added, dropped = _added(page, original), Counter(original.frame) - Counter(page.lines)
    if added.total() == dropped.total() == 1:  # one template, with another heading
        return False
    shares_a_template = not set(page.frame).isdisjoint(original.frame)
    if added and dropped and shares_a_template and may_be_siblings(page.url, original.url):
        return False
    known = set(original.main)
    places = [place for place, line in enumerate(page.main) if line in known]
    if not places or not added.keys().isdisjoint(page.main[places[0] : places[-1]]):
        return False
    return sum(size_of(line) for line in page.main if line in added) <= _MOST_ADDED * sum(map(size_of, original.main))


def _has_the_title(page: Wording, original: Wording) -> bool:
    """It may lack the site's name, or be the heading. A line of the frame will not do: it may link to a sibling."""
    return _is_in_order(page.title, original.title) or any(title_parts(line)[0] == page.title for line in original.main)


def _added(page: Wording, original: Wording) -> Counter[str]:
    """The lines that `original` has fewer of, apart from a heading that only repeats its title."""
    added = Counter(page.lines) - Counter(original.lines)
    return Counter({line: count for line, count in added.items() if not _repeats_the_title(line, original)})


def _repeats_the_title(line: str, page: Wording) -> bool:
    parts, _ = title_parts(line)
    return bool(parts) and _is_in_order(parts, page.title)


def _shared(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    return list(filter(set(others).__contains__, lines))


def _is_in_order(some: Iterable[str], whole: Iterable[str]) -> bool:
    rest = iter(whole)
    return all(each in rest for each in some)
