"""Names each of the lists on a home page by its heading, and finds the page to which its "more" link leads."""

import re
from collections.abc import Sequence
from typing import TypeVar

from sitecrawler.extract.keywords import is_navigation_label
from sitecrawler.extract.urls import get_site
from sitecrawler.lists.infer.draft import PageSection
from sitecrawler.lists.infer.groups import Group, is_more_link, is_title_element
from sitecrawler.lists.infer.page import Element, HtmlPage, get_common_ancestors, get_self_and_ancestors

_T = TypeVar("_T")

_MAX_HEADING_LENGTH = 30
_MAX_OTHER_LINKS_PER_LIST = 6
_MAX_ANCESTORS = 6


def describe_section(page: HtmlPage, group: Group, lists: Sequence[Group], example: str) -> PageSection:
    """Return the heading and the "more" page of the rows `group`, which is one of the page's `lists`.

    They are in the nearest element that has as many of them as it has lists, and belong to those lists in order. That
    fits a panel, a row of tabs, and headings that alternate with lists. Where there are several lists, a linked
    heading serves as "more".
    """
    row_elements = {row.element for each in lists for row in each}
    firsts, heading, more, heading_link = {each[0].element for each in lists}, "", None, None
    for container in get_common_ancestors(row.element for row in group)[:_MAX_ANCESTORS]:
        in_rows = {part for element in container.iter("*") if element in row_elements for part in element.iter("*")}
        order = [element for element in container.iter("*") if element in firsts]
        others = [element for element in container.iter("*") if element not in in_rows]
        inside = set(others)
        links = [link for link in page.links if link.element in inside and not link.is_scripted]
        if more or len(links) > _MAX_OTHER_LINKS_PER_LIST * len(order):
            break
        more = _pick(
            list({link.target: link for link in links if is_more_link(page, link.element)}.values()), order, group
        )
        labels = [element for element in others if _is_label(element)]
        marked = [label for label in labels if any(map(is_title_element, get_self_and_ancestors(label)[:2]))]
        # Among several lists, plain words could be a menu's that happen to be as many.
        plain = labels if more or len(order) == 1 else []
        if not heading and (label := _pick(marked or plain, order, group)) is not None:
            heading = " ".join((label.text or "").split())
            heading_link = next((link for link in links if label in link.element.iter("*")), None)
    link = more or (heading_link if len(lists) > 1 else None)
    url = page.resolve(link.target) if link else ""
    is_other_page = url and url != page.source.url and get_site(url) == get_site(page.source.url)
    return PageSection(example, heading, url if is_other_page else None)


def _pick(parts: list[_T], order: list[Element], group: Group) -> _T | None:
    """Return the one of `parts` that belongs to `group`, if there is one for each of the first rows in `order`."""
    return parts[order.index(group[0].element)] if len(parts) == len(order) else None


def _is_label(element: Element) -> bool:
    text = (element.text or "").strip()
    return 1 < len(text) < _MAX_HEADING_LENGTH and not is_navigation_label(text) and not re.search(r"\d", text)
