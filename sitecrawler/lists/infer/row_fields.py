"""Writes the `items` selector and the URL, title, date and column fields for the elements chosen as a list's rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace

from sitecrawler.extract.keywords import is_navigation_label
from sitecrawler.extract.selection.nodes import ElementNode
from sitecrawler.extract.text import remove_spaces
from sitecrawler.lists.infer.columns import build_column_fields, find_columns
from sitecrawler.lists.infer.date_fields import build_date_fields
from sitecrawler.lists.infer.dates import is_only_date
from sitecrawler.lists.infer.draft import Fields, RowSelectors, build_id_url_template
from sitecrawler.lists.infer.groups import (
    EMPHASIS_TAGS,
    FULL_TITLE_SIZE,
    MIN_TITLE_SIZE,
    Group,
    RowCandidate,
    group_into_slots,
    is_title_element,
)
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    count_utf8_bytes,
    get_direct_texts,
    get_kind,
    get_self_and_ancestors,
    get_shared_classes,
    has_title_class,
    is_style_name,
    true_ratio,
)
from sitecrawler.lists.infer.scripts import UNKNOWN, Script, parse_script_call
from sitecrawler.lists.infer.selectors import add_suffix, build_field_selector, build_items_selector
from sitecrawler.lists.parsing.anchors import HEADINGS, find_row_title

_TITLE_ATTRIBUTES = ("title", "data-title", "data-original-title", "aria-label", "alt")
_TAGS_WITHIN_TITLES = (*EMPHASIS_TAGS, "mark", "sup", "sub", "code", "br", "img")
# A title may start with a bullet, or with a category in brackets.
_TITLE_PREFIX = re.compile(r"^[^\w\[【]*(?:[\[【].{1,12}?[\]】])?\W*")
# A truncated title ends with an ellipsis, which a badge in brackets may follow.
_TRUNCATION = re.compile(r"\s*(?:\.{2,}|…+|⋯+|。{3})(?:\s*[\[【(（].{1,12}[\]】)）])*$")
_REFERENCE_NUMBER = re.compile(r"(?=.*\d{3})[!-~]+")


def build_row_selectors(page: HtmlPage, group: Group, featured: Group) -> tuple[RowSelectors, list[str]]:
    """Return the `items` selector and fields that read the rows `group`, and a warning if `items` matches more.

    `featured` are pinned rows above the list, with other markup. They are read too if a selector matches them alone.
    """
    featured_by_kind: dict[str, Group] = defaultdict(list)
    for row in featured:
        featured_by_kind[get_kind(row.element)].append(row)
    selectors, rows = [], []
    for similar_rows in featured_by_kind.values():
        selector, extras = _select_rows(page, similar_rows)
        if not extras:
            selectors.append(selector)
            rows += similar_rows

    group = _skip_layout_wrappers(page, group)
    selector, extras = _select_rows(page, group)
    selectors.append(selector)
    rows += group
    fields = _build_url_fields(page, rows)
    titles, columns = _find_title_elements(page, rows), find_columns(page, group)
    if title := _build_title_selector(page, titles):
        fields["title"] = title
    headings = {element: column.heading for column in columns for cell in column.cells for element in cell.iter("*")}
    fields |= build_date_fields(page, rows, headings)
    fields |= build_column_fields(page, group, columns, set(titles.values()), fields)
    warnings = [f'"items" also matches {extras} elements that do not seem to be rows.'] if extras else []
    return RowSelectors(", ".join(selectors), fields), warnings


def _select_rows(page: HtmlPage, group: Group) -> tuple[str, int]:
    return build_items_selector(page, [row.element for row in group], [row.link.element for row in group])


def _skip_layout_wrappers(page: HtmlPage, group: Group) -> Group:
    """Return the rows with each anonymous wrapper <div> replaced by the <article> or classed element inside it.

    Return `group` unchanged if there are no such elements, or if a wrapper has other text.
    """
    level = group
    while level[0].element.tag in ("div", "section") and not _has_shared_name(level):
        inner = []
        for row in level:
            lineage = get_self_and_ancestors(row.link.element, row.element)
            if not lineage or page.get_text(lineage[-1]) != page.get_text(row.element):
                return group
            inner.append(replace(row, element=lineage[-1]))
        level = inner
    return level if _has_shared_name(level) and len({row.element.tag for row in level}) == 1 else group


def _has_shared_name(group: Group) -> bool:
    """Return whether the rows are <article> elements, or share a class that is not just for styling."""
    classes = get_shared_classes(row.element for row in group)
    return group[0].element.tag == "article" or not all(map(is_style_name, classes))


def _build_url_fields(page: HtmlPage, group: Group) -> Fields:
    """Return the config fields that read each row's URL, or {} if none are needed or none can be written."""
    if true_ratio(row.link.is_scripted for row in group) > 0.5:
        return _build_scripted_url_fields(page, group)
    attribute = group[-1].link.attribute
    if not attribute and all(link.target == row.link.target for row in group for link in row.links):
        return {}
    wanted = {row.element: [row.link.element] for row in group}
    for row in group:
        wanted[row.element] += (link.element for link in row.links if link.target == row.link.target)
    selector = build_field_selector(page, wanted, needs_text=False)
    if not selector:
        return {}
    return {"url": add_suffix(selector, f"@{attribute}") if attribute else selector}


def _build_scripted_url_fields(page: HtmlPage, group: Group) -> Fields:
    """Return the fields for links such as javascript:view('123'): a regex for each argument, and a URL template.

    The template comes from the function's code. If the page does not define the function, the rows get only an id.
    """
    calls = [call for row in group if row.link.is_scripted and (call := parse_script_call(row.link.target))]
    if not calls:
        return {}
    call, columns = calls[0], list(zip(*(call.arguments for call in calls), strict=False))
    if call.url:
        names, template = {call.arguments.index(call.url): "id"}, "{id}"
    else:
        # The argument that varies most is the id. The others become fields too, because they may vary on page 2.
        positions = sorted(range(len(columns)), key=lambda position: -len(set(columns[position])))
        names = {position: f"id{number}" if number > 1 else "id" for number, position in enumerate(positions, 1)}
        placeholders = {position: f"{{{name}}}" for position, name in names.items()}
        templates = Script.from_call(page.scripts, call, placeholders).iter_url_templates()
        known = (url for url in templates if "{id}" in url and UNKNOWN not in url)
        template = next(known, build_id_url_template(page.source.url))
    fields: Fields = {
        name: rf"re:{re.escape(call.name)}\s*\(" + "[^,]*," * position + r"""\s*(?:'|&quot;)?(.+?)(?:'|&quot;|[,)])"""
        for position, name in names.items()
        if f"{{{name}}}" in template
    }
    return fields | {"url": {"template": template}}


def _build_title_selector(page: HtmlPage, elements: dict[RowCandidate, Element]) -> str | None:
    """Return a selector for each row's untruncated title, or None if none is needed or none can be written.

    It may end in "@attribute" or "::text".
    """
    if not elements:
        return None
    visible = {row: _get_bare_title(page, element) or page.get_text(element) for row, element in elements.items()}
    attribute, owners = _find_title_attribute(elements, visible)
    titles = visible | {row: owner.get(attribute, "") for row, owner in owners.items()}
    if all(
        remove_spaces(find_row_title(ElementNode.from_lxml(row.element), row.link.target)) == remove_spaces(title)
        for row, title in titles.items()
    ):
        return None
    if owners:
        selector = build_field_selector(page, {row.element: [owner] for row, owner in owners.items()}, needs_text=False)
        return add_suffix(selector, f"@{attribute}") if selector else None
    selector = build_field_selector(page, {row.element: [element] for row, element in elements.items()})
    with_children = [element for element in elements.values() if any(map(page.get_text, element.iterchildren("*")))]
    is_text_node = true_ratio(_get_bare_title(page, element) for element in with_children) > 0.8
    return add_suffix(selector, "::text") if selector and is_text_node and "," not in selector else selector


def _find_title_elements(page: HtmlPage, group: Group) -> dict[RowCandidate, Element]:
    """Return the element that holds each row's title. Rows in which none is found are left out.

    Where the markup does not show it, the title is the first part of a row that is long and differs from row to row.
    """

    def find_marked(labels: Container[str]) -> dict[RowCandidate, Element]:
        return {row: element for row in group if (element := _find_marked_title(page, row, labels)) is not None}

    marked = find_marked(())
    if labels := {text for text, count in Counter(map(page.get_text, marked.values())).items() if count > 2}:
        marked = find_marked(labels)

    def iter_parts(row: RowCandidate) -> Iterator[Element]:
        is_card = row.link.text and not is_navigation_label(row.link.text)
        return _iter_text_parts(page, row.link.element if is_card else row.element)

    unmarked = [row for row in group if row not in marked]
    slots = group_into_slots((row, get_kind(part), part) for row in unmarked for part in iter_parts(row))
    # Length counts only up to a cap. The cap is high in a table, to pass over columns of codes and buyers' names.
    # It is low in a card, whose title may be much shorter than its excerpt.
    if group[0].element.tag == "tr" and len(group[0].element) > 2:
        cap = FULL_TITLE_SIZE
    elif true_ratio(_may_be_title(row.link.text) for row in group) < 0.5:
        cap = MIN_TITLE_SIZE
    else:
        cap = MIN_TITLE_SIZE // 2

    def score(slot: dict[RowCandidate, Element]) -> int:
        texts = set(map(page.get_text, slot.values()))
        return sum(min(count_utf8_bytes(text), cap) for text in texts if not _REFERENCE_NUMBER.fullmatch(text))

    best_score = max(map(score, slots), default=0)
    return next((slot for slot in slots if score(slot) >= 0.7 * best_score), {}) | marked


def _find_marked_title(page: HtmlPage, row: RowCandidate, labels: Container[str]) -> Element | None:
    """Return the element that a heading, a title class or a plain link marks as a row's title, or None.

    `labels` are texts to avoid because several rows share them, such as a category in a heading above the title.
    """
    links = [link for link in row.links if link.target == row.link.target and _may_be_title(link.text)]
    if not links:
        marked_in_row = filter(is_title_element, row.element.iterdescendants("*"))
        return next((element for element in marked_in_row if _may_be_title(page.get_text(element))), None)
    main_link = row.link if row.link in links else links[0]
    for link in links:
        inner = [element for element in link.element.iterdescendants("*") if _may_be_title(page.get_text(element))]
        marked = [element for element in inner if element.tag in HEADINGS] or list(filter(has_title_class, inner))
        if marked := [element for element in marked if page.get_text(element) not in labels] or marked:
            return next((element for element in marked[0].iterdescendants("*") if element in marked), marked[0])
        if any(map(is_title_element, get_self_and_ancestors(link.element, row.element))):
            main_link = link
            break
    parts = list(_iter_text_parts(page, main_link.element))
    if len(parts) == 1:
        return parts[0]
    return main_link.element if _has_direct_words(main_link.element) or not parts else None


def _iter_text_parts(page: HtmlPage, element: Element) -> Iterator[Element]:
    """Yield the outermost elements that directly contain text which could be a title."""
    if _has_direct_words(element) or all(child.tag in _TAGS_WITHIN_TITLES for child in element.iterchildren("*")):
        if _may_be_title(page.get_text(element)):
            yield element
    else:
        for child in element.iterchildren("*"):
            yield from _iter_text_parts(page, child)


def _has_direct_words(element: Element) -> bool:
    return any(re.search(r"\w", text) for text in get_direct_texts(element))


def _get_bare_title(page: HtmlPage, element: Element) -> str | None:
    """Return an element's only direct text node if a date, an icon or an excerpt is beside it, or else None."""
    texts = [text for text in get_direct_texts(element) if text.strip()]
    has_other_content = any(
        child.tag in ("p", "div") or not _may_be_title(page.get_text(child))
        for child in element.iterchildren("*")
        if page.get_text(child) and child.tag not in ("sup", "sub", "code")
    )
    return " ".join(texts[0].split()) if len(texts) == 1 and has_other_content else None


def _may_be_title(text: str) -> bool:
    return bool(text) and not (text.isdecimal() or is_navigation_label(text) or is_only_date(text))


def _find_title_attribute(
    elements: dict[RowCandidate, Element], visible: dict[RowCandidate, str]
) -> tuple[str, dict[RowCandidate, Element]]:
    """Return the name of the attribute that holds the full titles, and its element in each row, or ("", {}).

    `elements` are the rows' title elements, and `visible` are their texts, which may be truncated.
    """
    stems = {row: remove_spaces(_TITLE_PREFIX.sub("", _TRUNCATION.sub("", text))) for row, text in visible.items()}
    nearby = {
        row: [*get_self_and_ancestors(element, row.element.getparent()), *row.element.iterdescendants("*")]
        for row, element in elements.items()
    }
    for name in _TITLE_ATTRIBUTES if any(map(_TRUNCATION.search, visible.values())) else ("title",):
        owners = {}
        for row, stem in stems.items():
            matches = (element for element in nearby[row] if _is_same_title(element.get(name, ""), stem))
            if (owner := next(matches, None)) is not None:
                owners[row] = owner
        lengths = [
            (len(remove_spaces(visible[row])), len(remove_spaces(owner.get(name, ""))))
            for row, owner in owners.items()
            if not _TRUNCATION.search(visible[row])
        ]
        # An attribute such as "Permalink to …" is longer than titles of any length. Truncation without an ellipsis
        # differs from that, because it makes all the titles that it shortens equally long.
        is_padded = (
            len(lengths) > 1
            and all(full > shown for shown, full in lengths)
            and len({shown for shown, _ in lengths}) > min(len(lengths) / 3, 3)
        )
        has_truncated = len(lengths) < len(owners)
        if not is_padded and (has_truncated or (name == "title" and len(owners) > len(elements) / 2)):
            return name, owners
    return "", {}


def _is_same_title(value: str, stem: str) -> bool:
    """Return whether an attribute's value contains the visible title `stem`, or makes up over a third of it."""
    value = remove_spaces(value)
    return bool(value) and (stem in value or (value in stem and len(value) > len(stem) / 3))
