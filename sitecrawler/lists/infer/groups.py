"""Finds a page's repeated groups: sets of similar elements that each hold their own link. One may be the list.

Each link in a group's element is in a "slot", which is the path of tags and classes that leads down to it. The links
to the items are in the same slot in every row.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import TypeVar

from sitecrawler.extract.dates.formats import MONTH_ABBREVIATIONS
from sitecrawler.extract.keywords import BREADCRUMB_LABEL, HOME_LABEL, is_more_label, is_navigation_label
from sitecrawler.lists.infer.dates import has_adjacent_date, is_under_month_heading, may_contain_date
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    PageLink,
    count_utf8_bytes,
    get_common_ancestors,
    get_kind,
    get_names,
    get_self_and_ancestors,
    has_title_class,
    true_ratio,
)
from sitecrawler.lists.parsing.anchors import HEADINGS

# Both are in UTF-8 bytes. Shorter link text is typical of a menu, and longer text is no further evidence of a title.
MIN_TITLE_SIZE = 16
FULL_TITLE_SIZE = 60
EMPHASIS_TAGS = ("b", "strong", "font", "em", "i", "u")

_TAXONOMY_URL = re.compile(
    r"[/?&](?:tags?|categor\w+|authors?|users?|members?|people|profile)[/=.]|#comment|[/.]share", re.IGNORECASE
)
_MORE_NAME = re.compile("more|更多", re.IGNORECASE)
_HOME_URL = re.compile(r"(?:https?://[^/]+)?/(?:index\.\w+)?")
_MAX_BREADCRUMB_LENGTH = 150
_MAX_CRUMBS = 4
_EXTENSION = re.compile(r"\.\w{2,5}$")
_PERIOD_WORDS = re.compile(
    rf"[\W\d年月日一二三四五六七八九十]+|\b(?:{'|'.join(MONTH_ABBREVIATIONS)})[a-z]*", re.IGNORECASE
)


@dataclass(frozen=True, slots=True, eq=False)
class RowCandidate:
    """Holds an element that may be a list row, its main `link`, all its `links`, and whether it shows a date."""

    element: Element
    link: PageLink
    links: list[PageLink]
    is_dated: bool


Group = list[RowCandidate]
_Path = tuple[str | int, ...]
_T = TypeVar("_T")


def find_groups(page: HtmlPage, page_links: list[PageLink], *, min_rows: int) -> Iterator[Group]:
    """Yield each set of at least `min_rows` similar elements that each hold one of `page_links`, as list rows.

    Elements are similar if they have the same tag, and their ancestors the same tags and classes, so a group may span
    several parents. Links to the page itself, and those whose text is a number, are ignored.
    """
    links_inside: dict[Element, list[PageLink]] = defaultdict(list)
    for link in page_links:
        if not (link.text.isdecimal() or link.target == page.source.url):
            for element in reversed(get_self_and_ancestors(link.element)):
                links_inside[element].append(link)

    ancestry_hashes: dict[Element | None, int] = {None: 0}
    paths: dict[Element | None, _Path] = {None: ()}
    similar: dict[tuple[int, str], list[Element]] = defaultdict(list)
    for element in links_inside:
        parent, element_id = element.getparent(), element.get("id", "")
        ancestry = ancestry_hashes[parent]
        ancestry_hashes[element] = hash((ancestry, get_kind(element), element_id if element_id.isalpha() else ""))
        paths[element] = paths[parent] + _get_path_step(element)
        if parent is not None:
            similar[ancestry, str(element.tag)].append(element)

    for elements in similar.values():
        has_siblings = len({element.getparent() for element in elements}) < len(elements)
        if has_siblings or min_rows == 1:
            group = _build_group(page, {element: links_inside[element] for element in elements}, paths)
            if len(group) >= min_rows:
                yield group


def split_sections(page: HtmlPage, group: Group, pager: Element | None, *, split_named: bool) -> Iterator[Group]:
    """Yield `group` whole if its containers are parts of one list, or else the rows of each container separately.

    Containers are separate lists if most have a "more" link. So are those under different headings, if one holds the
    `pager`, or there is no pager and the headings are links. With `split_named`, different headings are enough, which
    suits a user who picks a list by an example title. An undated container is also split from dated ones.
    """
    container = get_common_ancestors(row.element for row in group)[0]
    sections: dict[Element, Group] = defaultdict(list)
    for row in group:
        sections[get_self_and_ancestors(row.element, container)[-1]].append(row)
    if len(sections) in (1, len(group)):
        yield group
        return

    # The parts of one list may have years or months as their headings, but no other names.
    headers = [_get_section_header(section, rows[0].element) for section, rows in sections.items()]
    names = {_PERIOD_WORDS.sub("", " ".join(map(page.get_text, header))) for header in headers}
    row_links = {link.element for row in group for link in row.links}
    more_links = [link for link in container.iter("a") if link not in row_links and is_more_link(page, link)]
    has_own_pager = pager is not None and not sections.keys().isdisjoint(get_self_and_ancestors(pager))
    are_categories = pager is None and true_ratio(map(_links_to_other_page, headers)) > 0.5
    are_named_lists = len(names) > 1 and all(names) and (split_named or has_own_pager or are_categories)
    if are_named_lists or len(more_links) > len(sections) / 2:
        yield from sections.values()
        return

    # On a page with no classes, a menu is in the same kind of element as the rows, but has no dates.
    dated = [rows for rows in sections.values() if any(row.is_dated for row in rows)]
    shapes = {get_url_shape(row.link.target) for rows in dated for row in rows}
    parts = [
        rows
        for rows in sections.values()
        if rows in dated or not dated or (len(rows) < 3 and get_url_shape(rows[0].link.target) in shapes)
    ]
    yield [row for rows in parts for row in rows]
    yield from (rows for rows in sections.values() if rows not in parts)


def group_into_slots(parts: Iterable[tuple[RowCandidate, Hashable, _T]]) -> list[dict[RowCandidate, _T]]:
    """Return the parts that correspond across rows, given each with its row and its kind, in document order.

    Two parts correspond if each is the first of the same kind in its row, or each is the second, and so on.
    """
    slots: dict[tuple[Hashable, int], dict[RowCandidate, _T]] = defaultdict(dict)
    counts = Counter[tuple[RowCandidate, Hashable]]()
    for row, kind, part in parts:
        counts[row, kind] += 1
        slots[kind, counts[row, kind]][row] = part
    return list(slots.values())


def make_row(page: HtmlPage, element: Element, link: PageLink, links: list[PageLink]) -> RowCandidate:
    """Return `element` as a row whose main link is `link`, with `is_dated` set if a date is in it or next to it."""
    text = page.get_text(element)
    # A date within a title is not the row's date. But a link with children may be a card that has its date inside.
    if link.text and not len(link.element):
        text = text.replace(link.text, " ")
    shows_day = len(text) < 6 and text.strip().isdecimal() and is_under_month_heading(page, element)
    return RowCandidate(element, link, links, shows_day or may_contain_date(text) or has_adjacent_date(page, element))


def get_url_shape(url: str) -> tuple[object, ...]:
    """Return a URL's number of slashes, extension and first parameter name, which one list's rows tend to share."""
    path, _, query = url.partition("?")
    extension = _EXTENSION.search(path)
    return path.count("/"), extension[0] if extension else None, query.partition("=")[0] if "=" in query else ""


def is_heading_link(link: PageLink, row: Element) -> bool:
    """Return whether a row's link is inside or around a heading, or an element with a title class."""
    elements = (*get_self_and_ancestors(link.element, row.getparent()), *link.element.iterdescendants("*"))
    return any(map(is_title_element, elements))


def is_more_link(page: HtmlPage, link: Element) -> bool:
    """Return whether a link leads to the rest of a list, by its text, or by its own name or its picture's."""
    text = page.get_text(link)
    names = (f"{get_names(part)} {part.get('src')} {part.get('alt')} {part.get('title')}" for part in link.iter("*"))
    return is_more_label(text) or text == "+" or (len(text) < MIN_TITLE_SIZE and any(map(_MORE_NAME.search, names)))


def is_breadcrumb(page: HtmlPage, row: RowCandidate, trail: Element) -> bool:
    """Return whether an undated row is in a `trail` from the home page to this one, by its name, words or start."""
    text = page.get_text(trail)
    if row.is_dated or len(text) > _MAX_BREADCRUMB_LENGTH or may_contain_date(text):
        return False
    first_text = next(filter(str.strip, map(str, trail.itertext())), "")
    starts_at_home = HOME_LABEL.match(first_text) or _HOME_URL.fullmatch(next(trail.iter("a"), trail).get("href", ""))
    return bool(
        starts_at_home or "crumb" in get_names(trail) or BREADCRUMB_LABEL.search(text.replace(row.link.text, ""))
    )


def is_title_element(element: Element) -> bool:
    """Return whether an element is marked up as a title, by a heading tag or by its class."""
    return element.tag in HEADINGS or has_title_class(element)


def _get_path_step(element: Element) -> _Path:
    """Return an element's step in the path from a row to its link: its tag and class, or a cell's column number.

    An emphasis tag such as <b> adds no step.
    """
    if element.tag == "td":
        return (sum(1 for _ in element.itersiblings("td", preceding=True)),)
    return () if element.tag in EMPHASIS_TAGS else (get_kind(element),)


def _build_group(
    page: HtmlPage, links_inside: dict[Element, list[PageLink]], paths: dict[Element | None, _Path]
) -> Group:
    """Turn similar elements into rows, taking each one's main link from the position that best holds titles.

    Return [] if most of the elements hold whole lists. Headers, pagers and menu entries among them are dropped.
    """
    url_counts = Counter(target for links in links_inside.values() for target in {link.target for link in links})
    slots: dict[_Path, dict[Element, list[PageLink]]] = defaultdict(lambda: defaultdict(list))
    for element, links in links_inside.items():
        for link in links:
            slots[paths[link.element][len(paths[element]) :]][element].append(link)

    # Some rows have an extra link, such as to a commentary. The rows with one link show what the main one looks like.
    usual_shapes = set()
    if len(url_counts) > len(links_inside):
        usual_shapes = {get_url_shape(links[0].target) for links in links_inside.values() if len(links) == 1}

    def score_link(link: PageLink) -> tuple[int, ...]:
        has_usual_shape = bool(usual_shapes) and get_url_shape(link.target) in usual_shapes
        return url_counts[link.target] == 1, has_usual_shape, count_utf8_bytes(link.text)

    def pick_link(links: list[PageLink]) -> PageLink:
        return links[0] if len(links) == 1 else max(links, key=score_link)

    def pick_links(slot: dict[Element, list[PageLink]]) -> dict[Element, PageLink]:
        return {element: pick_link(links) for element, links in slot.items()}

    main_slot = max(slots.values(), key=lambda slot: _score_slot(pick_links(slot)))
    if true_ratio(_contains_list(links, url_counts) for links in main_slot.values()) > 0.5:
        return []
    main_links = pick_links(main_slot)
    # A pinned row's extra link may stand where the others have their title, which is then in the next slot.
    usual_count = median_low(len(links_inside[element]) for element in main_links)
    for element, link in main_links.items():
        links = links_inside[element]
        if 0 < (extra := len(links) - usual_count) < len(links) - links.index(link):
            other = links[links.index(link) + extra]
            if score_link(other) > score_link(link) and len(other.text) > len(link.text):
                main_links[element] = other
    panels = (_is_panel(page, element, link, links_inside[element], url_counts) for element, link in main_links.items())
    if true_ratio(panels) > 0.5:
        return []
    rows = {element: make_row(page, element, link, links_inside[element]) for element, link in main_links.items()}
    shapes, kinds = {get_url_shape(link.target) for link in main_links.values()}, set(map(get_kind, main_links))
    is_dated = true_ratio(row.is_dated for row in rows.values()) > 0.6

    # A pinned or featured row has markup of its own, so its link is in another slot.
    for element in links_inside.keys() - main_links.keys():
        heading_links = [link for link in links_inside[element] if link.text and is_heading_link(link, element)]
        links = heading_links or links_inside[element]
        row = make_row(page, element, pick_link(links), links_inside[element])
        has_same_shape = get_url_shape(row.link.target) in shapes
        similarities = (has_same_shape, get_kind(element) in kinds, row.is_dated and is_dated)
        is_similar = sum(similarities) >= 2 or (has_same_shape and heading_links)
        has_title = heading_links or row.is_dated or count_utf8_bytes(row.link.text) >= MIN_TITLE_SIZE
        if (
            is_similar
            and has_title
            and not is_navigation_label(row.link.text)
            and not _contains_list(links, url_counts)
        ):
            rows[element] = row
    return _drop_non_rows(page, [rows[element] for element in links_inside if element in rows], is_dated)


def _score_slot(slot: dict[Element, PageLink]) -> float:
    """Score how likely the links at one position in each row are the rows' main links.

    Distinct URLs, long texts and headings raise the score. Links to tags or authors lower it.
    """
    distinct = {link.target: link for link in slot.values()}.values()
    title_size = sum(min(count_utf8_bytes(text), FULL_TITLE_SIZE) for text in {link.text for link in distinct})
    element, link = next(iter(slot.items()))
    is_taxonomy = title_size < 2 * MIN_TITLE_SIZE * len(distinct) and _TAXONOMY_URL.search(link.target)
    weight = (3 if is_heading_link(link, element) else 1) * (0.2 if is_taxonomy else 1)
    return (MIN_TITLE_SIZE * len(distinct) + title_size) * weight


def _contains_list(links: list[PageLink], url_counts: Counter[str]) -> bool:
    """Return whether one element's `links` are several titles with similar URLs, so that it is a list and not a row."""
    if len(links) == 1:
        return False
    titled = {
        link.target for link in links if url_counts[link.target] == 1 and count_utf8_bytes(link.text) >= MIN_TITLE_SIZE
    }
    max_similar = 2 if len(titled) < len(links) else 1
    return len(titled) > 1 and max(Counter(map(get_url_shape, titled)).values()) > max_similar


def _is_panel(
    page: HtmlPage, element: Element, heading: PageLink, links: list[PageLink], url_counts: Counter[str]
) -> bool:
    """Return whether an element is a front page's panel: a short linked heading above a list of longer titles."""
    if len(links) < 4:
        return False
    heading_size = count_utf8_bytes(heading.text)
    sizes = {link.target: count_utf8_bytes(link.text) for link in links if url_counts[link.target] == 1}
    longer = [size for size in sizes.values() if size > heading_size]
    is_mostly_titles = len(longer) > 2 and sum(longer) > count_utf8_bytes(page.get_text(element)) / 2
    return is_mostly_titles and heading_size < 1.5 * MIN_TITLE_SIZE


def _drop_non_rows(page: HtmlPage, group: Group, is_dated: bool) -> Group:
    """Return `group` without the header, breadcrumb, pager and menu entries that may be among a table's rows.

    If most rows have dates (`is_dated`), an undated one stays only if it has a title, or a URL like a dated row's.
    """
    text_counts = Counter(row.link.text for row in group)
    dated_shapes = {get_url_shape(row.link.target) for row in group if row.is_dated}

    def is_row(row: RowCandidate) -> bool:
        text = row.link.text
        if is_navigation_label(text) and text_counts[text] <= len(group) / 2:
            return False
        # Each step of a breadcrumb may be in an element like a row's.
        trails = get_self_and_ancestors(row.element)[: 2 if is_dated else 1] if row in group[:_MAX_CRUMBS] else []
        if any(is_breadcrumb(page, row, trail) for trail in trails):
            return False
        if not is_dated or row.is_dated or get_url_shape(row.link.target) in dated_shapes:
            return True
        return count_utf8_bytes(text) >= MIN_TITLE_SIZE or is_heading_link(row.link, row.element)

    return list(filter(is_row, group))


def _get_section_header(section: Element, first_row: Element) -> list[Element]:
    """Return a section's elements before its first row, or else its previous sibling if that has another tag."""
    inside = [
        sibling
        for step in get_self_and_ancestors(first_row, section)
        for sibling in step.itersiblings("*", preceding=True)
    ]
    before = next(section.itersiblings("*", preceding=True), None)
    return inside or ([] if before is None or before.tag == section.tag else [before])


def _links_to_other_page(elements: list[Element]) -> bool:
    return any(link.get("href", "#")[:1] != "#" for element in elements for link in element.iter("a"))
