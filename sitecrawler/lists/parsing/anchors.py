"""Finds the URL and the title of a link in a row or a pager, whether the link is an href or a script."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from lxml import etree

from sitecrawler.extract.keywords import BOILERPLATE_NAME
from sitecrawler.extract.links.finder import EMAIL_PROTECTION_PATH, find_script_targets
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import AttributeNode, ElementNode, JsonNode, MarkupNode, Node
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import join_url

ELLIPSIS = re.compile(r"\s*(?:\.{2,}|…+|⋯+|。{3})$")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_TITLE_CLASS = re.compile(r"(?<![a-z])tit(?:le)?(?![a-z])", re.IGNORECASE)
_DATE_ONLY = re.compile(r"[\[(（【]?\s*\d[\d\s:]*[-/.年月][-/.年月日\d\s:]{2,}[\])）】]?")
_BRACKETED = re.compile(r"[\[【〔][^\]】〕]{1,20}[\]】〕]")
_FUNCTION_CALL = re.compile(r"(?:return\s+)?[\w$.]+\s*\(.*\)\s*(?:;.*)?", re.DOTALL)
_URL_ARGUMENT = re.compile(r"""\(\s*(["'])((?:https?://|\.{0,2}/)[^"'\s]+|[\w/-]+\.[a-z]{3,5}(?:\?[^"'\s]*)?)\1""")
# Only this many ancestors are checked. Further out, a name such as "has-sidebar" may be on a wrapper of the whole page.
_BOILERPLATE_DEPTH = 6


def get_base_url(page: MarkupNode, source: PageSource) -> str:
    """Return the URL against which a page's links resolve: that of its <base> element, or else its own."""
    if re.search(r"<base\s", page.source, re.IGNORECASE) and (href := page.tree.xpath("//base/@href").get()):
        return join_url(source.url, href) or source.url
    return source.url


def apply_xml_base(node: Node, base_url: str) -> str:
    """Return the URL against which a match's link resolves: `base_url`, as changed by any xml:base around it."""
    element = node.owner if isinstance(node, AttributeNode) else node
    if isinstance(element, ElementNode) and element.tree.type == "xml":
        for base in element.tree.xpath("ancestor-or-self::*/@base").getall():  # The tree has no namespaces.
            base_url = join_url(base_url, base) or base_url
    return base_url


def get_href(node: Node) -> str | None:
    """Return the unresolved URL in a selector's match: an element's first link, or else the matched text as a URL.

    Return None if it leads to no page, as with "#", or an element that has children but no link.
    """
    if isinstance(node, ElementNode):
        for _, href in iter_links(node.root):
            return href
        if node.root.tag in ("a", "button") or len(node.root):
            return None
    return _parse_href(node.value)


def iter_links(root: etree._Element) -> Iterator[tuple[etree._Element, str]]:
    """Yield each element in `root` that links by href or onclick, with its unresolved URL.

    An <a> around `root` comes last, because a card may be wrapped in its link.
    """
    for element in (*root.iter(etree.Element), *root.iterancestors("a")):
        href = _parse_href(element.get("href", "")) if element.tag in ("a", "area", "link") else None
        if href := href or _find_script_url(element.get("onclick", "")):
            yield element, href


def find_row_href(row: Node) -> str | None:
    """Return a list row's unresolved URL, or None if it has none, for a config that has no `fields.url`.

    That is a JSON row's url, link or href, or else the first link that is no "[Category]" label, or a <link>'s text.
    """
    if isinstance(row, JsonNode) and isinstance(row.data, dict):
        return _get_json_string(row, "url", "link", "href")
    if isinstance(row, JsonNode) and "<" not in row.source:
        return _parse_href(row.value)
    root = row.tree.root
    links = list(iter_links(root))
    if len(links) > 1 and _is_category_link(links[0][0], links[1][0]):
        return links[1][1]
    return links[0][1] if links else _parse_href(root.findtext("link") or "")


def find_row_title(row: Node, href: str) -> str:
    """Return a row's title, for a config that has no `fields.title`.

    In HTML that is the text of the row's link to `href`, or else of its first link, or else of the whole row. A JSON or
    XML row gives its "title".
    """
    if isinstance(row, JsonNode) and isinstance(row.data, dict):
        return normalize_space(_get_json_string(row, "title") or "")
    root = row.tree.root
    if xml_title := root.findtext("title"):
        return normalize_space(xml_title)
    links = [element for element, target in iter_links(root) if target == href] or list(root.iter("a"))[:1]
    if not links:
        return row.text
    alt_texts = (normalize_space(image.get("alt", "")) for link in links for image in link.iter("img"))
    return next(filter(None, map(get_link_title, links)), "") or next(alt_texts, "")


def get_link_title(link: etree._Element) -> str:
    """Return a link's visible title, or its `title` attribute if that completes the visible title or is part of it."""
    visible, full = _get_visible_title(link), normalize_space(link.get("title", ""))
    if full and (full.startswith(ELLIPSIS.sub("", visible)) or full in visible):
        return full
    return visible


def is_in_boilerplate(element: etree._Element) -> bool:
    """Return whether an element is in a menu, header, sidebar or footer, judging by its nearest ancestors' names.

    An element with an <article> among those ancestors never is.
    """
    ancestors = [parent for parent in element.iterancestors() if parent.tag not in ("html", "body")]
    ancestors = ancestors[:_BOILERPLATE_DEPTH]
    if any(parent.tag == "article" for parent in ancestors):
        return False
    names = (f"{parent.tag} {parent.get('class', '')} {parent.get('id', '')}".lower() for parent in ancestors)
    return any(map(BOILERPLATE_NAME.search, names))


def _is_category_link(link: etree._Element, next_link: etree._Element) -> bool:
    """Return whether `link` is a bracketed category, such as "[Notices]", in front of a longer title."""
    is_bracketed = _BRACKETED.fullmatch(_get_text(link)) or (link.tail or "").lstrip().startswith(("]", "】"))
    return bool(is_bracketed) and len(_get_text(next_link)) > len(_get_text(link).strip("[]【】〔〕"))


def _get_visible_title(link: etree._Element) -> str:
    """Return the text of a link's heading or "title" element, or else its own text without a date at either end.

    The link may be a whole card with a date and an excerpt.
    """
    with_title_class = [
        part for part in link.iterdescendants(etree.Element) if _TITLE_CLASS.search(part.get("class", ""))
    ]
    if title := next(filter(None, map(_get_text, [*link.iterdescendants(*HEADINGS), *with_title_class])), None):
        return title
    text = _get_text(link)
    date = next(filter(_DATE_ONLY.fullmatch, map(_get_text, link.iterchildren(etree.Element))), "")
    return text.removeprefix(date).removesuffix(date).strip() or text


def _get_text(element: etree._Element) -> str:
    return ElementNode.from_lxml(element).text


def _get_json_string(row: JsonNode, *names: str) -> str | None:
    """Return the first non-empty string that a JSON object has under one of `names`, in any letter case."""
    strings = {name.lower(): value for name, value in row.data.items() if isinstance(value, str)}
    return next((JsonNode(strings[name]).value for name in names if strings.get(name)), None)


def _parse_href(value: str) -> str | None:
    """Return the URL in an href-like value, which may be script, or None if the value leads to no page."""
    value = value.strip()
    if value[:11].lower() == "javascript:":
        return _find_script_url(unquote(value[11:]))
    if target := next((target for target, _ in find_script_targets(value)), None):
        return target
    if _FUNCTION_CALL.fullmatch(value):
        return _find_script_url(value)
    is_contact = value.lower().startswith(("mailto:", "tel:")) or EMAIL_PROTECTION_PATH in value
    return None if is_contact or value in ("", "#", "###") else value


def _find_script_url(code: str) -> str | None:
    """Return the URL that a script navigates to, or else one that it passes to a function: openWin('/a/1.html')."""
    for target, _ in find_script_targets(code):
        return target
    argument = _URL_ARGUMENT.search(code)
    return argument[2] if argument and "+" not in code else None
