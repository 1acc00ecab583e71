"""Sorts the pages of one site into originals and copies, in linear time, and whatever their order."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from sitecrawler.extract.boilerplate import split_title
from sitecrawler.extract.file_types import may_be_file_url
from sitecrawler.extract.urls import strip_origin
from sitecrawler.search.near_duplicates.content import PageContent, is_a_menu
from sitecrawler.search.near_duplicates.urls import (
    adds_a_number,
    are_siblings,
    has_reference_of_its_own,
    may_be_siblings,
    plain,
)

# A line that more originals have is the template's, and says nothing of which one a page may copy.
_MOST_COMPARED = 10


def find_duplicates(pages: Collection[PageContent]) -> dict[str, str]:
    """The URL of each copy's original. No original is itself a copy."""
    named = {strip_origin(page.canonical) for page in pages if page.canonical and _names_another(page)}
    originals = _Originals()
    copies = {}
    for page in sorted(pages, key=lambda page: _rank(page, is_named=strip_origin(page.url) in named)):
        if original := originals.original_of(page):
            copies[page.url] = original.url
        originals.add(page, original)
    return copies


class _Originals:
    """Those found so far, by each way in which a copy may lead to one."""

    def __init__(self) -> None:
        self._by_address: dict[str, PageContent] = {}
        self._by_words: dict[Hashable, PageContent] = {}
        self._by_line: defaultdict[str, list[PageContent]] = defaultdict(list)

    def original_of(self, page: PageContent) -> PageContent | None:
        named = self._by_address.get(plain(page.canonical)) if page.canonical else None
        if named and is_duplicate(page, named, is_named=True):
            return named
        for twin in (self._by_address.get(plain(page.url)), self._by_words.get(_words(page))):
            if twin and is_duplicate(page, twin):
                return twin
        candidates = self._sharing_the_rarest((*page.title, *page.lines))
        if len(candidates) > _MOST_COMPARED and page.references:
            candidates = self._sharing_the_rarest(sorted(page.references))
        if len(candidates) > _MOST_COMPARED:
            return None
        fitting = [each for each in candidates if is_duplicate(page, each)]
        return fitting[0] if len(fitting) == 1 else None

    def add(self, page: PageContent, original: PageContent | None) -> None:
        self._by_address.setdefault(plain(page.url), original or page)
        if original:
            return
        self._by_words.setdefault(_words(page), page)
        for line in {*page.title, *page.lines, *(page.references or ())}:
            if len(having := self._by_line[line]) <= _MOST_COMPARED:
                having.append(page)

    def _sharing_the_rarest(self, lines: Iterable[str]) -> list[PageContent]:
        """Return the originals that have the rarest of these lines or references."""
        return min((found for line in lines if (found := self._by_line.get(line))), key=len, default=[])


def _rank(page: PageContent, *, is_named: bool) -> tuple[bool | int | str, ...]:
    """The better original comes first."""
    return (
        not page.is_listed,
        not is_named,
        _names_another(page),
        page.is_print_view,
        -len(page.lines),
        -sum(map(may_be_file_url, page.references or ())),
        page.canonical != page.url,
        "?" in page.url,
        len(strip_origin(page.url)),
        not page.url.startswith("https:"),
        page.url,
    )


def _names_another(page: PageContent) -> bool:
    """A rel=canonical often has https or www where the site's links do not."""
    return page.canonical is not None and strip_origin(page.canonical) != strip_origin(page.url)


def _words(page: PageContent) -> Hashable:
    return page.title, page.main, page.frame, page.day, page.references


# MERGED copies.rule: Whether one page is a copy of another. A wrong yes hides a page from search, so every doubt is a
# no.


_NUMBER = re.compile(r"\d+")
# With fewer, a frame that is missing may be a heading that is.
_LEAST_FRAME_LINES = 2


def is_duplicate(page: PageContent, original: PageContent, *, is_named: bool = False) -> bool:
    """`is_named` if the page's rel=canonical leads to `original`."""
    if page.is_listed or (page.day and original.day and page.day != original.day):
        return False
    is_variant, is_sibling = plain(page.url) == plain(original.url), are_siblings(page.url, original.url)
    is_vouched_for = is_variant or (is_named and bool(original.main) and not is_sibling)
    if not is_vouched_for and original.is_slight:
        return False
    if not _has_the_references(page, original, is_variant=is_variant, is_sibling=is_sibling):
        return False
    if (page.title, page.main) == (original.title, original.main):
        if page.frame == original.frame:
            return True
        # Under one URL, a number in the frame that differs is a clock or a counter.
        if is_variant and _without_numbers(page.frame) == _without_numbers(original.frame):
            return True
    if (is_sibling and not _is_print_view_of(page, original)) or not _has_the_text(page, original):
        return False
    return _is_stripped(page, original) or (is_vouched_for and _is_reframed(page, original))


def _has_the_references(page: PageContent, original: PageContent, *, is_variant: bool, is_sibling: bool) -> bool:
    """Return whether `original` has every link and picture of `page`. Two records of one kind must have the same."""
    ours, theirs, is_print_view = page.references, original.references, _is_print_view_of(page, original)
    if ours is None or (theirs is None and (is_variant or is_print_view)):
        return True
    if has_reference_of_its_own(page.url, ours, original.url, theirs or frozenset()):
        return False
    if theirs and is_sibling and not is_print_view:
        return not has_reference_of_its_own(original.url, theirs, page.url, ours)
    return True


def _without_numbers(lines: Sequence[str]) -> list[str]:
    return [_NUMBER.sub("0", line) for line in lines]


def _is_print_view_of(page: PageContent, original: PageContent) -> bool:
    return page.is_print_view and not original.is_print_view


def _has_the_text(page: PageContent, original: PageContent) -> bool:
    """Some of it may be in the frame, since main texts are cut differently. The title may stand for a heading."""
    lacking = Counter(original.main) - Counter(page.lines)
    if not all(_repeats_the_title(line, page) for line in lacking):
        return False
    shorter, longer = sorted([_shared(page.main, original.main), _shared(original.main, page.main)], key=len)
    return _is_in_order(shorter, longer)


def _is_stripped(page: PageContent, original: PageContent) -> bool:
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


def _is_reframed(page: PageContent, original: PageContent) -> bool:
    """Return whether it is the original's text under another menu, with nothing of its own to say."""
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
    # A line that only joins or cuts the original's has no word of its own.
    whole = f" {' '.join(original.lines)} "
    own = [line for line in added if f" {line} " not in whole]
    return not own or (bool(dropped) and set(own).isdisjoint(page.main) and is_a_menu(own))


def _has_the_title(page: PageContent, original: PageContent) -> bool:
    """It may lack the site's name, or be the heading. A line of the frame will not do: it may link to a sibling."""
    return _is_in_order(page.title, original.title) or any(split_title(line)[0] == page.title for line in original.main)


def _added(page: PageContent, original: PageContent) -> Counter[str]:
    """The lines that `original` has fewer of, apart from a heading that only repeats its title."""
    added = Counter(page.lines) - Counter(original.lines)
    return Counter({line: count for line, count in added.items() if not _repeats_the_title(line, original)})


def _repeats_the_title(line: str, page: PageContent) -> bool:
    parts, _ = split_title(line)
    return bool(parts) and _is_in_order(parts, page.title)


def _shared(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    return list(filter(set(others).__contains__, lines))


def _is_in_order(some: Iterable[str], whole: Iterable[str]) -> bool:
    rest = iter(whole)
    return all(each in rest for each in some)
