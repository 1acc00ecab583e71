"""Ranks a page's groups of similar links by how much each looks like its main list, and finds pinned rows."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.extract.keywords import SIDEBAR_HEADING, SIDEBAR_NAME, is_navigation_label
from sitecrawler.lists.infer.dates import may_contain_date
from sitecrawler.lists.infer.groups import (
    FULL_TITLE_SIZE,
    MIN_TITLE_SIZE,
    Group,
    RowCandidate,
    find_groups,
    get_url_shape,
    is_breadcrumb,
    is_heading_link,
    is_title_element,
    split_sections,
)
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    PageLink,
    contains_link,
    count_utf8_bytes,
    get_common_ancestors,
    get_kind,
    get_names,
    get_self_and_ancestors,
    mask_numbers,
    true_ratio,
)
from sitecrawler.lists.parsing.anchors import HEADINGS

_FULL_EXCERPT_SIZE = 300
_BOILERPLATE_WEIGHT = 0.15
_PAGER_WEIGHT = 4
_MAX_FEATURED_ROWS = 4
# Featured rows are looked for this many ancestors out from the list's container.
_FEATURED_DEPTH = 3


@dataclass(frozen=True, slots=True, eq=False)
class RankedGroup:
    """Holds a candidate list's rows, its score, and whether it is in a menu, sidebar or footer or owns the pager."""

    rows: Group
    score: float
    is_boilerplate: bool
    has_pager: bool

    @property
    def is_dated(self) -> bool:
        return has_dates(self.rows)


class BoilerplateDetector:
    """Recognizes a page's menus, sidebars and footers by their names or headings.

    An element that holds the pager is never boilerplate. One that holds most of the page's text seldom is.
    """

    def __init__(self, page: HtmlPage, pager: Element | None) -> None:
        self._page = page
        self._pager_lineage = set(get_self_and_ancestors(pager)) if pager is not None else set()
        self._half_page_length = len(page.get_text(page.root)) / 2
        self._cache: dict[Element, bool] = {}

    def is_inside_boilerplate(self, element: Element) -> bool:
        """Return whether an element or any of its ancestors is a menu, sidebar or footer."""
        return any(map(self.is_boilerplate, get_self_and_ancestors(element)))

    def is_boilerplate(self, element: Element) -> bool:
        """Return whether an element is itself a menu, sidebar or footer."""
        if element not in self._cache:
            self._cache[element] = element not in self._pager_lineage and self._detect(element)
        return self._cache[element]

    def _detect(self, element: Element) -> bool:
        if SIDEBAR_NAME.search(get_names(element)):
            return element.tag in ("nav", "aside", "footer") or self._is_small(element) or self._is_menu(element)
        first = next(element.iterchildren("*"), None) if len(element) > 1 else None
        if first is None or not (first.tag == "dt" or is_title_element(first)):
            return False
        return bool(SIDEBAR_HEADING.fullmatch(self._page.get_text(first))) and self._is_small(element)

    def _is_small(self, element: Element) -> bool:
        return len(self._page.get_text(element)) < self._half_page_length

    def _is_menu(self, element: Element) -> bool:
        """Return whether an element has only short links.

        Such a menu can hold most of a page's text when the list is short, or is written by a script.
        """
        texts = [self._page.get_text(link) for link in element.iter("a")]
        has_only_links = len(" ".join(texts)) > 0.95 * len(self._page.get_text(element))
        return has_only_links and true_ratio(count_utf8_bytes(text) > 2 * MIN_TITLE_SIZE for text in texts) < 0.2


def rank_groups(
    page: HtmlPage,
    links: list[PageLink],
    boilerplate: BoilerplateDetector,
    pager: Element | None,
    *,
    include_small: bool,
) -> list[RankedGroup]:
    """Return the sets of similar elements around `links`, scored, with the likeliest to be the main list first.

    Being nearest to the `pager` raises a score, and being in a menu, sidebar or footer lowers it. With `include_small`,
    a single row counts as a group, and so does each section that has its own heading.
    """
    groups = [
        section
        for group in find_groups(page, links, min_rows=1 if include_small else 2)
        for section in split_sections(page, group, pager, split_named=include_small)
    ]
    in_boilerplate = [all(boilerplate.is_inside_boilerplate(row.element) for row in group) for group in groups]
    posts = {
        row.element: row
        for group in filter(has_dates, groups)
        for row in group
        if is_heading_link(row.link, row.element)
    }
    scores = [
        _score_group(page, group) * (_BOILERPLATE_WEIGHT if is_boilerplate or _is_in_excerpts(group, posts) else 1)
        for group, is_boilerplate in zip(groups, in_boilerplate, strict=True)
    ]

    # Among the groups that score enough to be a list, the pager belongs to the one that shares most ancestors with it.
    pager_lineage = set(get_self_and_ancestors(pager)) if pager is not None else set()
    depths = [len(pager_lineage.intersection(get_common_ancestors(row.element for row in group))) for group in groups]
    min_score = max(scores, default=0) / 8
    pager_depth = max((depth for depth, score in zip(depths, scores, strict=True) if score >= min_score), default=0)
    ranked = []
    for group, score, is_boilerplate, depth in zip(groups, scores, in_boilerplate, depths, strict=True):
        has_pager = 0 < depth == pager_depth
        ranked.append(RankedGroup(group, score * _PAGER_WEIGHT if has_pager else score, is_boilerplate, has_pager))
    return sorted(ranked, key=lambda group: -group.score)


def find_featured_rows(
    page: HtmlPage, group: Group, boilerplate: BoilerplateDetector, *, allow_short: bool = False
) -> Group:
    """Return the pinned or featured rows just above `group`, which have URLs like its rows' but other markup.

    Return [] if there are more than four. With `allow_short`, a short undated heading counts too, if its URL differs
    from a row's only in its numbers.
    """
    known_urls = {link.target for row in group for link in row.links}
    patterns = {_get_url_pattern(row.link.target) for row in group}
    masked_urls = {mask_numbers(row.link.target) for row in group} if allow_short else set()
    featured: Group = []
    for element in _iter_preceding_cards(page, group):
        descendants = set(element.iter("*"))
        links = [link for link in page.links if link.element in descendants]
        titles = [
            link
            for link in links
            if link.target not in known_urls
            and _get_url_pattern(link.target) in patterns
            and page.resolve(link.target) != page.source.url
            and not is_navigation_label(link.text)
            and (count_utf8_bytes(link.text) >= MIN_TITLE_SIZE or (link.text and is_heading_link(link, element)))
        ]
        titles = [link for link in titles if is_heading_link(link, element)] or titles
        if len(titles) == 2 and titles[0].element.getnext() is titles[1].element:
            titles = [max(titles, key=lambda link: len(link.text))]  # The other is the row's category.
        if len({link.target for link in titles}) == 1:
            link, text = titles[0], page.get_text(element)
            is_dated = may_contain_date(text.replace(link.text, ""))
            # On some sites a breadcrumb or a category's heading has the same kind of URL as the rows.
            is_row = (
                is_dated or count_utf8_bytes(text) > 1.5 * MIN_TITLE_SIZE or mask_numbers(link.target) in masked_urls
            )
            is_post = is_dated and is_heading_link(link, element)
            row = RowCandidate(element, link, links, is_dated)
            if is_post or (
                is_row and not boilerplate.is_inside_boilerplate(element) and not is_breadcrumb(page, row, row.element)
            ):
                featured.insert(0, row)
                continue
        if links:
            break
    return featured if len(featured) <= _MAX_FEATURED_ROWS else []


def measure_url_uniformity(group: Group) -> float:
    """Return the largest fraction of the rows whose URLs share a depth, an extension and a first parameter name."""
    return max(Counter(get_url_shape(row.link.target) for row in group).values()) / len(group)


def has_dates(group: Group) -> bool:
    """Return whether most of a group's rows show a date."""
    return true_ratio(row.is_dated for row in group) > 0.5


def _is_in_excerpts(group: Group, posts: dict[Element, RowCandidate]) -> bool:
    """Return whether `group` is undated, and only consists of links in the excerpts of the dated rows `posts`."""

    def is_in_excerpt(row: RowCandidate) -> bool:
        outer_posts = (posts[ancestor] for ancestor in row.element.iterancestors() if ancestor in posts)
        return any(post.link.target != row.link.target for post in outer_posts)

    return not has_dates(group) and all(map(is_in_excerpt, group))


def _score_group(page: HtmlPage, group: Group) -> float:
    """Score how much `group` looks like a page's main list: by titles, excerpts, headings, dates and similar URLs."""
    distinct = list({row.link.target: row for row in group}.values())
    texts = [page.get_text(row.element) for row in distinct]
    titles = {
        text if not row.link.text or is_navigation_label(row.link.text) else row.link.text
        for row, text in zip(distinct, texts, strict=True)
    }
    content: float = sum(min(count_utf8_bytes(title), FULL_TITLE_SIZE) for title in titles)
    content += sum(min(count_utf8_bytes(text), _FULL_EXCERPT_SIZE) for text in texts) / 5
    content += FULL_TITLE_SIZE / 3 * sum(is_heading_link(row.link, row.element) for row in distinct)
    # Twice the rows is not twice the evidence, because a sidebar may have more links than the list.
    content /= math.pow(len(distinct), 0.25)
    date_weight = 1 + 2 * true_ratio(row.is_dated for row in group)
    return content * date_weight * (1 + measure_url_uniformity(group)) * len(distinct) / len(group)


def _iter_preceding_cards(page: HtmlPage, group: Group) -> Iterator[Element]:
    """Yield the elements just before a list's rows that could each be one pinned or featured row, nearest first."""
    ancestors = get_common_ancestors(row.element for row in group)
    near = [*get_self_and_ancestors(group[0].element, ancestors[0]), ancestors[0]]
    for step in get_self_and_ancestors(group[0].element, ancestors[min(_FEATURED_DEPTH, len(ancestors) - 1)]):
        for sibling in filter(page.get_text, step.itersiblings("*", preceding=True)):
            cards = _split_cards(page, sibling)
            # Further out, rows with no image or heading are a separate list, such as a sidebar's.
            if step in near or all(next(card.iter("img", *HEADINGS), None) is not None for card in cards):
                yield from reversed(cards)
            else:
                yield sibling


def _split_cards(page: HtmlPage, element: Element) -> list[Element]:
    """Return an element's children if all are alike and have a link and a date, or else `[element]`.

    Wrappers with a single child are looked through.
    """
    children = [child for child in element.iterchildren("*") if page.get_text(child)]
    if len(children) == 1:
        cards = _split_cards(page, children[0])
        return cards if len(cards) > 1 else [element]
    are_cards = all(contains_link(child) and may_contain_date(page.get_text(child)) for child in children)
    return children if are_cards and len(set(map(get_kind, children))) == 1 else [element]


def _get_url_pattern(url: str) -> tuple[object, ...]:
    """Return a key that similar URLs share: depth, extension, first parameter name and first folder.

    Words with digits in the folder are masked.
    """
    folder = re.sub(r"^\w+://[^/]*|[^/]*/?$", "", url.partition("?")[0]).strip("./").partition("/")[0]
    return *get_url_shape(url), re.sub(r"\w*\d\w*", "0", folder)
