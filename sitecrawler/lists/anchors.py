"""The link in a row or a pager, be it an href or a script, and what it is called."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from sitecrawler.extract.links import find_script_targets
from sitecrawler.extract.nodes import ElementNode, JsonNode, MarkupNode, Node
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import join_url

ELLIPSIS = re.compile(r"\s*(?:\.{2,}|…+|⋯+|。{3})$")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_TITLE_CLASS = re.compile(r"(?<![a-z])tit(?:le)?(?![a-z])", re.IGNORECASE)
_DATE_ALONE = re.compile(r"[\[(（【]?\s*\d[\d\s:]*[-/.年月][-/.年月日\d\s:]{2,}[\])）】]?")
_LABEL = re.compile(r"[\[【〔][^\]】〕]{1,20}[\]】〕]")
_CALL = re.compile(r"(?:return\s+)?[\w$.]+\s*\(.*\)\s*(?:;.*)?", re.DOTALL)
_PAGE_ARGUMENT = re.compile(r"""\(\s*(["'])((?:https?://|\.{0,2}/)[^"'\s]+|[\w/-]+\.[a-z]{3,5}(?:\?[^"'\s]*)?)\1""")


def base_of(page: MarkupNode, document: PageSource) -> str:
    href = page.tree.xpath("//base/@href").get() if re.search(r"<base\s", page.source, re.IGNORECASE) else None
    return (href and join_url(document.url, href)) or document.url


def href_of(node: Node) -> str | None:
    """The address that a selector's match stands for."""
    if isinstance(node, ElementNode) and (link := next(links_in(node.root), None)):
        return link[1]
    is_link = isinstance(node, ElementNode) and (node.root.tag in ("a", "button") or len(node.root))
    return None if is_link else _target(node.value)


def links_in(root: etree._Element) -> Iterator[tuple[etree._Element, str]]:
    """Each element that leads somewhere, with its address. A card may be inside its link."""
    for element in (*root.iter(etree.Element), *root.iterancestors("a")):
        href = _target(element.get("href", "")) if element.tag in ("a", "area", "link") else None
        if href := href or _script_target(element.get("onclick", "")):
            yield element, href


def default_link(row: Node) -> str | None:
    if isinstance(row, JsonNode) and isinstance(row.data, dict):
        return _member(row, "url", "link", "href")
    if isinstance(row, JsonNode) and "<" not in row.source:
        return _target(row.value)
    root = _root_of(row)
    links = list(links_in(root))
    # "[通知]" before a title is a link to its column.
    if len(links) > 1 and _is_a_label(links[0][0], links[1][0]):
        return links[1][1]
    return links[0][1] if links else _target(root.findtext("link") or "")


def default_title(row: Node, href: str) -> str:
    """The text of the row's link to `href`, else of its first link."""
    if isinstance(row, JsonNode) and isinstance(row.data, dict):
        return normalize_space(_member(row, "title") or "")
    root = _root_of(row)
    if title := root.findtext("title"):  # an entry of a feed
        return normalize_space(title)
    links = [element for element, target in links_in(root) if target == href] or list(root.iter("a"))[:1]
    return next(filter(None, map(title_of, links)), "") or next(
        (normalize_space(image.get("alt", "")) for link in links for image in link.iter("img")),
        "" if links else row.text,
    )


def title_of(link: etree._Element) -> str:
    """In full, if the page shortens it and has the rest in an attribute."""
    shown, full = _shown_title(link), normalize_space(link.get("title", ""))
    if full and (full.startswith(ELLIPSIS.sub("", shown)) or full in shown):
        return full
    return shown


def _is_a_label(link: etree._Element, following: etree._Element) -> bool:
    is_bracketed = _LABEL.fullmatch(_text_of(link)) or (link.tail or "").lstrip().startswith(("]", "】"))
    return bool(is_bracketed) and len(_text_of(following)) > len(_text_of(link).strip("[]【】〔〕"))


def _shown_title(link: etree._Element) -> str:
    """A link may be a whole card, with a date and an excerpt beside its title."""
    parts = list(link.iterdescendants(etree.Element))
    named = [part for part in parts if _TITLE_CLASS.search(part.get("class", ""))]
    if title := next(filter(None, map(_text_of, [*link.iterdescendants(*HEADINGS), *named])), None):
        return title
    whole = _text_of(link)
    day = next((text for text in map(_text_of, link.iterchildren(etree.Element)) if _DATE_ALONE.fullmatch(text)), "")
    return whole.removeprefix(day).removesuffix(day).strip() or whole


def _text_of(element: etree._Element) -> str:
    return ElementNode.from_lxml(element).text


def _root_of(row: Node) -> etree._Element:
    root: etree._Element = row.tree.root
    return root


def _member(row: JsonNode, *names: str) -> str | None:
    members = {name.lower(): value for name, value in row.data.items() if isinstance(value, str)}
    return next((JsonNode(members[name]).value for name in names if members.get(name)), None)


def _target(value: str) -> str | None:
    value = value.strip()
    if value[:11].lower() == "javascript:":
        return _script_target(unquote(value[11:]))
    if target := next((target for target, _ in find_script_targets(value)), None):
        return target
    if _CALL.fullmatch(value):
        return _script_target(value)
    return None if value in ("", "#", "###") or value.lower().startswith(("mailto:", "tel:")) else value


def _script_target(code: str) -> str | None:
    """Where the code goes, or else the address that it hands to a function: openWin('/a/1.html')."""
    found = _PAGE_ARGUMENT.search(code)
    return next((target for target, _ in find_script_targets(code)), found[2] if found and "+" not in code else None)
