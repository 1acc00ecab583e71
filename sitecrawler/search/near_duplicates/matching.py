"""Decides which pages of a site are near-duplicates, and of which original.

A false match hides a page from search, so every uncertain case counts as two different pages.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from sitecrawler.extract.boilerplate import split_title
from sitecrawler.extract.responses.file_types import may_be_file_url
from sitecrawler.extract.urls import strip_origin
from sitecrawler.search.near_duplicates.content import PageContent, is_menu
from sitecrawler.search.near_duplicates.urls import (
    are_siblings,
    are_unnumbered_at_same_depth,
    get_variant_key,
    has_extra_number,
    has_extra_reference,
)

# A line that more originals than this share belongs to the site's template, and identifies none of them.
_MAX_CANDIDATES = 10
# If fewer template lines than this are missing from a page, the missing line may be a heading that matters.
_MIN_TEMPLATE_LINES = 2
_NUMBER = re.compile(r"\d+")


def find_duplicates(pages: Collection[PageContent]) -> dict[str, str]:
    """Map the URL of each near-duplicate among `pages` to the URL of its original, which is never a duplicate itself.

    This takes linear time, and the result does not depend on the order of `pages`.
    """
    targets = {strip_origin(page.canonical) for page in pages if page.canonical and _has_other_canonical(page)}
    originals = _OriginalIndex()
    duplicates = {}
    for page in sorted(pages, key=lambda page: _rank(page, is_canonical_target=strip_origin(page.url) in targets)):
        if original := originals.find_original(page):
            duplicates[page.url] = original.url
        originals.add(page, original)
    return duplicates


def is_duplicate(page: PageContent, original: PageContent, *, is_canonical: bool = False) -> bool:
    """Return whether `page` is a near-duplicate of `original`: the same main text, with the same or less around it.

    It never is if it is a row of a list, has another publication day, or has a link or image that `original` lacks. If
    the two URLs are spellings of one (`/a`, `/a/index.html`), even a page with little prose can match, and the menus
    may differ. So too with `is_canonical` (the page's rel=canonical leads to `original`), unless the URLs look like two
    records of one kind (`/n7`, `/n8`). Such pages must be equal, unless `page` is a print view.
    """
    if page.is_listed or (page.day and original.day and page.day != original.day):
        return False
    is_variant = get_variant_key(page.url) == get_variant_key(original.url)
    is_sibling = are_siblings(page.url, original.url)
    has_url_evidence = is_variant or (is_canonical and bool(original.main) and not is_sibling)
    if not has_url_evidence and original.has_little_prose:
        return False
    if not _references_match(page, original, is_variant=is_variant, is_sibling=is_sibling):
        return False
    if (page.title, page.main) == (original.title, original.main):
        if page.template == original.template:
            return True
        # Between variants of one URL, a number that differs in the template is a clock or a counter.
        if is_variant and _mask_numbers(page.template) == _mask_numbers(original.template):
            return True
    if (is_sibling and not _is_print_view_of(page, original)) or not _contains_main_text(page, original):
        return False
    return _is_stripped_down(page, original) or (has_url_evidence and _differs_only_in_menu(page, original))


class _OriginalIndex:
    """Indexes the pages that are not duplicates by URL, content and line, to find those that a new page may repeat."""

    def __init__(self) -> None:
        self._by_url: dict[str, PageContent] = {}
        self._by_content: dict[Hashable, PageContent] = {}
        self._by_line: defaultdict[str, list[PageContent]] = defaultdict(list)

    def find_original(self, page: PageContent) -> PageContent | None:
        """Return the original that `page` duplicates, or None if there is none or the choice is ambiguous."""
        canonical = self._by_url.get(get_variant_key(page.canonical)) if page.canonical else None
        if canonical and is_duplicate(page, canonical, is_canonical=True):
            return canonical
        for candidate in (self._by_url.get(get_variant_key(page.url)), self._by_content.get(_get_content_key(page))):
            if candidate and is_duplicate(page, candidate):
                return candidate
        candidates = self._find_by_rarest_line((*page.title, *page.lines))
        if len(candidates) > _MAX_CANDIDATES and page.references:
            candidates = self._find_by_rarest_line(sorted(page.references))
        if len(candidates) > _MAX_CANDIDATES:
            return None
        matches = [candidate for candidate in candidates if is_duplicate(page, candidate)]
        return matches[0] if len(matches) == 1 else None

    def add(self, page: PageContent, original: PageContent | None) -> None:
        """Index `page` as an original or, if it duplicates `original`, only make its URL lead to that."""
        self._by_url.setdefault(get_variant_key(page.url), original or page)
        if original:
            return
        self._by_content.setdefault(_get_content_key(page), page)
        for line in {*page.title, *page.lines, *(page.references or ())}:
            if len(originals := self._by_line[line]) <= _MAX_CANDIDATES:
                originals.append(page)

    def _find_by_rarest_line(self, lines: Iterable[str]) -> list[PageContent]:
        """Return the indexed pages that have the rarest of these lines or URLs, ignoring any that no page has."""
        return min(filter(None, map(self._by_line.get, lines)), key=len, default=[])


def _rank(page: PageContent, *, is_canonical_target: bool) -> tuple[bool | int | str, ...]:
    """Return a sort key that puts the pages that make the best originals first."""
    return (
        not page.is_listed,
        not is_canonical_target,
        _has_other_canonical(page),
        page.is_print_view,
        -len(page.lines),
        -sum(map(may_be_file_url, page.references or ())),
        page.canonical != page.url,
        "?" in page.url,
        len(strip_origin(page.url)),
        not page.url.startswith("https:"),
        page.url,
    )


def _has_other_canonical(page: PageContent) -> bool:
    """Return whether a page's rel=canonical has another path or query. Its scheme and www often differ harmlessly."""
    return page.canonical is not None and strip_origin(page.canonical) != strip_origin(page.url)


def _get_content_key(page: PageContent) -> Hashable:
    return page.title, page.main, page.template, page.day, page.references


def _references_match(page: PageContent, original: PageContent, *, is_variant: bool, is_sibling: bool) -> bool:
    """Return whether `original` has every link and image of `page`, apart from links such as share and login.

    With `is_sibling` (URLs like `/n7` and `/n8`) the reverse must hold too, unless `page` is a print view. Unknown
    links of `page` always pass. Unknown links of `original` pass if `page` is a print view, or with `is_variant` (two
    spellings of one URL).
    """
    is_print_view = _is_print_view_of(page, original)
    if page.references is None or (original.references is None and (is_variant or is_print_view)):
        return True
    if has_extra_reference(page.url, page.references, original.url, original.references or frozenset()):
        return False
    if original.references and is_sibling and not is_print_view:
        return not has_extra_reference(original.url, original.references, page.url, page.references)
    return True


def _is_print_view_of(page: PageContent, original: PageContent) -> bool:
    return page.is_print_view and not original.is_print_view


def _contains_main_text(page: PageContent, original: PageContent) -> bool:
    """Return whether `page` has all of the original's main text, in the same order.

    A line may be outside the page's main text, since main texts are delimited differently. The page's title may replace
    a heading.
    """
    missing = Counter(original.main) - Counter(page.lines)
    if not all(_repeats_title(line, page) for line in missing):
        return False
    shorter, longer = sorted([_keep_shared(page.main, original.main), _keep_shared(original.main, page.main)], key=len)
    return _is_subsequence(shorter, longer)


def _is_stripped_down(page: PageContent, original: PageContent) -> bool:
    """Return whether `page` is `original` with menus and footers removed and no line added, as a print view is.

    The titles must agree, and the two URLs must not each have a number that the other lacks.
    """
    if _is_print_view_of(page, original):
        is_plausible = _title_matches(page, original)
    else:
        # A page that is not marked as a print view must have the same title, and under half of the template.
        kept = len(page.lines) - len(original.main)
        is_plausible = page.title == original.title and len(original.template) >= max(2 * kept + 1, _MIN_TEMPLATE_LINES)
    return (
        is_plausible
        and not (has_extra_number(page.url, original.url) and has_extra_number(original.url, page.url))
        and not _count_added_lines(page, original)
        and _is_subsequence(_keep_shared(page.template, original.template), original.template)
    )


def _differs_only_in_menu(page: PageContent, original: PageContent) -> bool:
    """Return whether `page` is the original's text under another menu, as a mobile version is.

    It is not if the original has little prose, the titles disagree, the page's URL has a number that the original's
    lacks, or the lines that differ may be a heading or belong to another record.
    """
    if original.has_little_prose or has_extra_number(page.url, original.url) or not _title_matches(page, original):
        return False
    added, dropped = _count_added_lines(page, original), Counter(original.template) - Counter(page.lines)
    if added.total() == dropped.total() == 1:  # This is the same template with another heading.
        return False
    shares_template = not set(page.template).isdisjoint(original.template)
    if added and dropped and shares_template and are_unnumbered_at_same_depth(page.url, original.url):
        return False
    original_main = set(original.main)
    positions = [index for index, line in enumerate(page.main) if line in original_main]
    if not positions or not added.keys().isdisjoint(page.main[positions[0] : positions[-1]]):
        return False
    # A line that only joins or splits the original's lines adds no words.
    original_text = f" {' '.join(original.lines)} "
    new_lines = [line for line in added if f" {line} " not in original_text]
    return not new_lines or (bool(dropped) and set(new_lines).isdisjoint(page.main) and is_menu(new_lines))


def _title_matches(page: PageContent, original: PageContent) -> bool:
    """Return whether the page's title is a part of the original's title, or a line of its main text.

    A line of the original's menus does not count, because it may be a link to another page.
    """
    if _is_subsequence(page.title, original.title):
        return True
    return any(split_title(line)[0] == page.title for line in original.main)


def _count_added_lines(page: PageContent, original: PageContent) -> Counter[str]:
    """Count the lines that `page` has and `original` lacks, except a heading that repeats the original's title."""
    added = Counter(page.lines) - Counter(original.lines)
    return Counter({line: count for line, count in added.items() if not _repeats_title(line, original)})


def _repeats_title(line: str, page: PageContent) -> bool:
    parts, _ = split_title(line)
    return bool(parts) and _is_subsequence(parts, page.title)


def _mask_numbers(lines: Sequence[str]) -> list[str]:
    return [_NUMBER.sub("0", line) for line in lines]


def _keep_shared(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    """Return those of `lines` that are also in `others`, in their order."""
    other_set = set(others)
    return [line for line in lines if line in other_set]


def _is_subsequence(items: Iterable[str], whole: Iterable[str]) -> bool:
    remaining = iter(whole)
    return all(item in remaining for item in items)
