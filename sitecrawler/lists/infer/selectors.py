"""Writes the simplest CSS selector that matches given elements and no others."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import cast

import parsel
from lxml import etree

from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    get_common_ancestors,
    get_selector_tag,
    get_self_and_ancestors,
    get_shared_classes,
    get_stable_classes,
    is_quotable,
    is_semantic_name,
    is_stable_name,
    is_style_name,
)
from sitecrawler.lists.parsing.anchors import HEADINGS

_NEAR_ANCESTORS = 6
_MAX_CANDIDATES = 150
_MAX_FROM_END = 3
_LAYOUT_ATTRIBUTES = ("width", "height", "align", "cellpadding", "bgcolor")
_GENERIC_CLASSES = ("item", "card", "list", "title")

# A selector for an ancestor of the rows, and the tags between that ancestor and the rows.
_Scope = tuple[str, list[str]]


def select_all(selector: str, root: Element) -> list[Element]:
    """Return the matches under `root` of a CSS selector, or of an XPath that has the prefix "xpath:"."""
    return cast(list[Element], _compile(selector)(root))


def build_items_selector(page: HtmlPage, rows: Sequence[Element], links: Sequence[Element]) -> tuple[str, int]:
    """Return a selector that matches all `rows`, and the number of other elements with a link that it also matches.

    `links` has the main link of each row. Extra matches with no link, such as a header, are harmless.
    """
    wanted, with_link = set(rows), {element for link in page.links for element in get_self_and_ancestors(link.element)}
    best, fewest_extras = get_selector_tag(rows[0]), len(with_link)
    for selector in islice(_iter_row_selectors(rows, links), _MAX_CANDIDATES):
        matches = set(select_all(selector, page.root))
        if matches >= wanted and (extras := len((matches - wanted) & with_link)) < fewest_extras:
            best, fewest_extras = selector, extras
            if not extras:
                break
    return best, fewest_extras


def build_field_selector(
    page: HtmlPage, wanted: Mapping[Element, Sequence[Element]], *, needs_text: bool = True
) -> str | None:
    """Return a selector whose first match is a wanted element in as many rows as possible, or None if it is in none.

    `wanted` maps each row to its acceptable elements. With `needs_text`, matches that have no text are skipped.
    """

    def is_missed(selector: str, row: Element) -> bool:
        matches = (match for match in select_all(selector, row) if page.get_text(match) or not needs_text)
        return next(matches, None) not in wanted[row]

    best, missed = None, list(wanted)
    # Rows with different markup need further selectors, which each round appends after a comma.
    for _ in range(3):
        sample, prefix = missed[len(missed) // 2], f"{best}, " if best else ""
        for candidate in _iter_field_selectors(sample, wanted[sample][0]):
            selector = prefix + candidate
            still_missed = [row for row in wanted if is_missed(selector, row)]
            if len(still_missed) < len(missed):
                best, missed = selector, still_missed
                if not missed:
                    return best
    # A pinned row may have one more element in front, which leaves the position from the end as it is.
    row, (element, *_) = list(wanted.items())[-1]
    if element in (alike := list(row.iterdescendants(element.tag))[-_MAX_FROM_END:]):
        from_end = f"xpath:(.//{get_selector_tag(element)})[last() - {alike[::-1].index(element)}]".replace(" - 0", "")
        if not any(is_missed(from_end, row) for row in wanted):
            return from_end
    return best


def add_suffix(selector: str, suffix: str) -> str:
    """Return a CSS or XPath selector that goes on to its match's "@attribute" or "::text"."""
    is_xpath = suffix and selector.startswith("xpath:")
    return f"{selector}/{suffix.replace('::text', 'text()')}" if is_xpath else selector + suffix


def get_name_selectors(element: Element) -> list[str]:
    """Return up to two "tag.class" selectors for an element, the most descriptive first, and then its "#id".

    Classes that only style, and names that may change between pages or builds, are left out.
    """
    tag, element_id = get_selector_tag(element), element.get("id", "")
    by_class = [f"{tag}.{name}" for name in get_stable_classes(element) if not is_style_name(name)][:2]
    return [*by_class, f"#{element_id}"] if is_stable_name(element_id) else by_class


@lru_cache(maxsize=256)
def _compile(selector: str) -> "etree.XPath":
    return etree.XPath(selector[6:] if selector.startswith("xpath:") else parsel.css2xpath(selector))


def _iter_row_selectors(rows: Sequence[Element], links: Sequence[Element]) -> Iterator[str]:
    """Yield candidate selectors for `rows`, from the most readable and robust to the least."""
    tag, shared = get_selector_tag(rows[0]), get_shared_classes(rows)
    by_class = [f"{tag}.{name}" for name in shared if not is_style_name(name)][:2]
    has_semantic_class = bool(shared) and is_semantic_name(shared[0])
    is_row_tag = tag in ("li", "tr", "article", "dd", "dt", "dl")
    steps = [tag, *by_class] if is_row_tag and not has_semantic_class else [*by_class, tag]
    if tag == "article" or (has_semantic_class and shared[0] not in _GENERIC_CLASSES):
        yield (by_class or steps)[0]

    scopes = _find_scopes(rows)
    yield from [selector for scope in scopes for step in steps for selector in _join_scope(scope, step)][:40]
    yield from by_class
    # Two ancestors' names together tell one list from identical ones in other columns.
    for scope in scopes[:2]:
        inner = _join_scope(scope, steps[0])[-1]
        yield from (f"{outer} {inner}" for outer, path in scopes if len(path) > len(scope[1]))
    yield from _iter_heading_selectors(rows, steps[0])

    nearest = [_join_scope(scope, steps[0])[-1] for scope in scopes[:1]]
    filters = [*(f".{name}" for name in shared[:3]), *_get_layout_filters(rows), *_iter_content_filters(rows, links)]
    yield from (start + condition for start in (*nearest, tag) for condition in filters)
    yield from _iter_position_selectors(rows, steps[0])


def _find_scopes(rows: Sequence[Element]) -> list[_Scope]:
    """Return selectors for the rows' ancestors, each with the tags between that ancestor and the rows.

    Near ancestors' classes and ids come before style classes and layout attributes.
    """
    by_name: list[_Scope] = []
    by_style: list[_Scope] = []
    path: list[str] = []
    level = list(rows)
    for depth in range(20):
        level = list(dict.fromkeys(parent for element in level if (parent := element.getparent()) is not None))
        if not level or len({element.tag for element in level}) > 1 or level[0].tag in ("body", "html"):
            break
        tag, shared = get_selector_tag(level[0]), get_shared_classes(level)
        if len(level) == 1:
            names = get_name_selectors(level[0])
        else:
            names = [f"{tag}.{name}" for name in shared if not is_style_name(name)][:2]
        if tag == "main":
            names.append(tag)
        by_name += [(name, path) for name in names]
        if depth < _NEAR_ANCESTORS:
            classes = (*_get_template_classes(level), *filter(is_style_name, shared))
            filters = [f".{name}" for name in classes] + _get_layout_filters(level)
            by_style += [(tag + condition, path) for condition in filters[:2]]
        path = [tag, *path]
    return by_name[:_NEAR_ANCESTORS] + by_style + by_name[_NEAR_ANCESTORS:]


def _join_scope(scope: _Scope, step: str) -> list[str]:
    """Return selectors for the row selector `step` under `scope`, an ancestor's selector and the tags below it.

    They use the descendant combinator, or a chain of ">" if there are at most two tags between.
    """
    ancestor, path = scope
    parent = path[-1:] if step in ("div", "a", "p", "span") else []
    as_descendant = " ".join((ancestor, *parent, step))
    if len(path) > 2:
        return [as_descendant]
    as_child = " > ".join((ancestor, *path, step))
    # As a descendant, a bare "div" or "a" would also match the elements inside each row.
    return [as_child] if step in ("div", "a") else [as_descendant, as_child]


def _iter_heading_selectors(rows: Sequence[Element], step: str) -> Iterator[str]:
    """Yield selectors that use the text of the list's heading, which may be all that tells it from other lists."""
    for container in get_common_ancestors(rows)[:4]:
        for sibling in islice(container.itersiblings("*", preceding=True), 2):
            heading = next(sibling.iter(*HEADINGS), sibling)
            text = next(filter(None, (str(piece).strip() for piece in heading.itertext())), "")
            if is_quotable(text) and (parent := container.getparent()) is not None:
                label = f"{_get_short_selector(heading)}:contains('{text}')"
                if heading is sibling:
                    yield f"{label} + {get_selector_tag(container)} {step}"
                yield f"{_get_short_selector(parent)}:has({label}) {step}"


def _iter_position_selectors(rows: Sequence[Element], step: str) -> Iterator[str]:
    """Yield selectors that find the rows by their ancestors' positions, with `step` for the row itself.

    The shortest come first. They are the last resort on a page with no classes or ids.
    """
    containers = [ancestor for ancestor in get_common_ancestors(rows) if ancestor.tag not in ("html", "body")]
    for container in containers[: 2 * _NEAR_ANCESTORS]:
        start = f"{_get_short_selector(get_self_and_ancestors(container)[1])} > {_get_nth_of_type(container)}"
        yield f"{start} {step}"
        yield " > ".join(
            [start, *map(get_selector_tag, reversed(get_self_and_ancestors(rows[0], container)[1:])), step]
        )
    ancestors = get_self_and_ancestors(rows[0])[1:-1][::-1]
    tags = list(map(get_selector_tag, ancestors))
    yield " > ".join([*tags, step])
    for index, ancestor in enumerate(ancestors):
        yield " > ".join([*tags[:index], _get_nth_of_type(ancestor), *tags[index + 1 :], step])


def _get_template_classes(elements: Sequence[Element]) -> list[str]:
    """Return a list of the one class that all `elements` have, if it is like the VSB CMS's "winstyle51234", or [].

    Its number belongs to a template, so it is the same on every page.
    """
    name, *others = {element.get("class", "") for element in elements}
    return [name] if re.fullmatch(r"[a-z]+style\d+", name) and not others else []


def _get_layout_filters(elements: Sequence[Element]) -> list[str]:
    """Return attribute selectors, such as [width='98%'], that all `elements` match. Old pages have no classes."""
    values = {name: {element.get(name, "") for element in elements} for name in _LAYOUT_ATTRIBUTES}
    return [f"[{name}='{value}']" for name, (value, *others) in values.items() if is_quotable(value) and not others]


def _iter_content_filters(rows: Sequence[Element], links: Sequence[Element]) -> Iterator[str]:
    """Yield :has() conditions for what the rows contain: a heading, a class, a number of cells or a word in the URL.

    An element around the rows contains the same things, so cells and URLs are named as direct children.
    """
    tags = (str(element.tag) for element in rows[0].iterdescendants(*HEADINGS, "time"))
    classes = (name for element in rows[0].iterdescendants("*") for name in _get_class_selectors(element)[:1])
    yield from (f":has({part})" for part in list(dict.fromkeys((*tags, *classes)))[:8])
    if cell_count := min(len(row.findall("td")) for row in rows):
        yield f":has(> td:nth-child({cell_count})):not(:has(table))"
    path = " > ".join(map(get_selector_tag, reversed(get_self_and_ancestors(links[0], rows[0]))))
    hrefs = [link.get("href", "") for link in links]
    words = "".join(char if char.isalpha() else " " for char in hrefs[0]).split()
    shared_words = [word for word in words if len(word) > 2 and all(word in href for href in hrefs)]
    for word in sorted(shared_words, key=len, reverse=True)[:2]:
        yield f":has(> {path}[href*='{word}'])" if path else f"[href*='{word}']"
    last = [get_selector_tag(element) for element in rows[0].iterdescendants("*")][-1:]
    yield from (f":has({part})" for tag in last for part in (tag, f"* + {tag}"))


def _iter_field_selectors(row: Element, element: Element) -> Iterator[str]:
    """Yield candidate selectors for `element` within `row`, from the most readable and robust to the least."""
    tag = get_selector_tag(element)
    if element is row:
        yield tag
        return

    def reach_through(step: Element, selector: str) -> str:
        return selector if step is element else f"{selector} {tag}"

    lineage = get_self_and_ancestors(element, row)
    ancestors, outermost = lineage[1:], lineage[-1]
    if tag in (*HEADINGS, "time"):
        yield tag
    yield from (f"{ancestor.tag} {tag}" for ancestor in ancestors if ancestor.tag in HEADINGS)
    if tag == "a":
        yield from (f"a:has({heading.tag})" for heading in element.iterdescendants(*HEADINGS))
    yield from _get_class_selectors(element)
    yield from (f"{name} {tag}" for ancestor in ancestors[:3] for name in _get_class_selectors(ancestor)[:1])
    if outermost.tag == "td":
        column = len(list(outermost.itersiblings("*", preceding=True))) + 1
        yield reach_through(outermost, f"td:nth-child({column})")
    yield tag
    if ancestors:
        yield f"{get_selector_tag(ancestors[0])} {tag}"
    yield from (f"{tag}.{name}" for name in get_stable_classes(element)[:6] if is_style_name(name))
    yield from (f"{tag}[{name}]" for name in ("title", "target") if element.get(name))
    for step in lineage[:3]:
        parent = f"{get_selector_tag(ancestors[0])} > " if step is element and ancestors else ""
        yield reach_through(step, f"{parent}{get_selector_tag(step)}:last-of-type")
        yield reach_through(step, parent + _get_nth_of_type(step))


def _get_class_selectors(element: Element) -> list[str]:
    return [selector for selector in get_name_selectors(element) if not selector.startswith("#")]


def _get_short_selector(element: Element) -> str:
    return next(iter(get_name_selectors(element)), get_selector_tag(element))


def _get_nth_of_type(element: Element) -> str:
    position = len(list(element.itersiblings(element.tag, preceding=True))) + 1
    return f"{get_selector_tag(element)}:nth-of-type({position})"
