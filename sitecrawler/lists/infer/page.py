"""Wraps an HTML page for inference, and classifies the tags, classes and ids of its elements."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

from lxml import etree

from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.parsing.anchors import get_base_url, iter_links

Element: TypeAlias = etree._Element

_URL_ATTRIBUTES = ("data-href", "data-url", "data-link")
_LINK_ATTRIBUTES = frozenset({"onclick", *_URL_ATTRIBUTES})
_ROUTE = re.compile(r"#[/!]\S+")
_CALL_WITH_ARGUMENTS = re.compile(r"(?<!void)(?<!alert)\(\s*(?:this\s*,\s*)?[\"'\d]")

_CSS_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_UNSTABLE_NAME = re.compile(
    r"""\d{3}|(?:post|page|item|row|line|entry|node|\bid|^[a-z])[-_]?\d+$|_\d+_\d   # numbered
    |(?:^|[-_])(?:odd|even|alt|first|last|active|cur|current|selected|on|sticky|hover|animated?)\d*(?:$|[-_])
    |^(?:category|tag|author|format|status|type|has|is|no|js|ng|aos)-|^(?:home|paged|wow|show|hide|hidden)$
    |^(?:css|sc|jsx|svelte|astro|emotion)-|(?:^|[-_])(?=[a-z]*\d+[a-z]+\d)[a-z\d]{5,}$""",
    re.IGNORECASE | re.VERBOSE,
)
# Bundlers generate names such as Card_title__x7KpQ and kXyZab, which change with each build.
_HASHED_NAME = re.compile(r"(?:__|^_)(?=[\w-]*[A-Z\d])(?![a-z]+[A-Z][a-z]{2,}$)[\w-]{5,8}$|(?:[a-z]{1,2}[A-Z]{1,2}){3}")
_STYLE_NAME = re.compile(
    r"""(?:[mp][trblxyse]?|[wh]|d|g|col|gap|space|text|font|bg|border|rounded|shadow|flex|grid|items|justify|align
    |float|pull|min|max|overflow|leading|tracking|z|order|offset|uk|pure|fs|fw|lh|duration|transition)(?:-.*|\d+)
    |clear(?:fix)?|c[fl]|f[lr]|row|col|flex|grid|block|inline|relative|absolute|group|left|right|center|border
    |rounded|shadow|transition|transform|truncate|ellipsis|bold|red|small""",
    re.IGNORECASE | re.VERBOSE,
)
_SEMANTIC_NAME = re.compile(
    "list|post|news|article|notice|entr[yi]|item|card|summary|result|archive|tit|date|time|pag", re.IGNORECASE
)
_TITLE_NAME = re.compile(r"(?<!sub)(?<!sub[-_])(?:title|headline|subject)|(?<![a-z])(?:tit|bt)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, slots=True, eq=False)
class PageLink:
    """Holds an element that leads to another page, by an href, a data attribute or a script."""

    element: Element
    text: str
    # The URL as it is written, or the script's code if the link `is_scripted`.
    target: str
    is_scripted: bool = False
    # The attribute that holds the URL, if it is one that browsers do not follow, such as data-href.
    attribute: str | None = None


class HtmlPage:
    """Gives inference a page's element tree, links and scripts, and caches the text of its elements."""

    def __init__(self, source: PageSource, markup: MarkupNode) -> None:
        """Index `markup`, the page or HTML extracted from it. This empties its script, style, textarea and svg tags."""
        self.source = source
        self.markup = markup
        self.root: Element = markup.tree.root
        if "<tr" in markup.source and self.root.find(".//tr") is None:
            self.root = markup.literal_tree.root  # A browser's parser drops rows that are outside a table.
        self.base_url = get_base_url(markup, source)
        self.scripts = "\n".join(script.text or "" for script in self.root.iter("script"))
        for invisible in self.root.iter("script", "style", "textarea", "svg"):
            invisible.clear(keep_tail=True)
        self._texts: dict[Element, str] = {}
        # While this list references the elements, lxml does not have to create a Python object on each access.
        self._elements = list(self.root.iter(etree.Element))
        self.links = self._find_links()

    @cached_property
    def title(self) -> str:
        return " ".join((self.root.findtext("head/title") or "").split())

    def get_text(self, element: Element) -> str:
        """Return an element's text with a space between its children, because a date may be split over several."""
        if (text := self._texts.get(element)) is None:
            raw = " ".join(map(str, element.itertext())) if len(element) else element.text or ""
            text = self._texts[element] = " ".join(raw.split())
        return text

    def resolve(self, href: str) -> str:
        """Return `href` as an absolute URL, or "" if it is not a web URL. Only a route's fragment (#/…) is kept."""
        url, route = join_url(self.base_url, href, self.source.encoding), _ROUTE.search(href)
        return url + route[0] if url and route else url or ""

    def _find_links(self) -> list[PageLink]:
        hrefs = dict(iter_links(self.root))
        links = [
            link
            for element in self._elements
            if element.tag == "a" or (not _LINK_ATTRIBUTES.isdisjoint(element.keys()) and element.tag != "body")
            if (link := self._make_link(element, hrefs.get(element)))
        ]
        # A script on an element around a real link only counts the clicks.
        return [link for link in links if not link.is_scripted or hrefs.keys().isdisjoint(link.element.iter("a"))]

    def _make_link(self, element: Element, href: str | None) -> PageLink | None:
        if href and not re.match("#[^/!]", href):
            return PageLink(element, self.get_text(element), href)
        for name in _URL_ATTRIBUTES:
            if url := element.get(name):
                return PageLink(element, self.get_text(element), url, attribute=name)
        for code in (element.get("onclick"), element.get("href")):
            if code and _CALL_WITH_ARGUMENTS.search(code):
                return PageLink(element, self.get_text(element), code, is_scripted=True)
        return None


def get_self_and_ancestors(element: Element, stop: Element | None = None) -> list[Element]:
    """Return `element` and its ancestors, innermost first, up to but not including `stop`."""
    if element is stop:
        return []
    lineage = [element]
    for ancestor in element.iterancestors():
        if ancestor is stop:
            break
        lineage.append(ancestor)
    return lineage


def get_common_ancestors(elements: Iterable[Element]) -> list[Element]:
    """Return the ancestors that all `elements` share, innermost first."""
    first, *others = dict.fromkeys(parent for element in elements if (parent := element.getparent()) is not None)
    shared = set(get_self_and_ancestors(first)).intersection(*map(get_self_and_ancestors, others))
    return [ancestor for ancestor in get_self_and_ancestors(first) if ancestor in shared]


def get_direct_texts(element: Element) -> list[str]:
    """Return the text directly inside an element: before its first child, and after each child."""
    return [element.text or "", *(child.tail or "" for child in element)]


def get_stable_classes(element: Element) -> tuple[str, ...]:
    """Return an element's classes that are unlikely to change between pages or builds, unlike "odd" or "post-123".

    Those that describe content, such as "news-item", come first. Those that only style, such as "mt-4", come last.
    """
    return _rank_classes(attribute) if (attribute := element.get("class")) else ()


def get_shared_classes(elements: Iterable[Element]) -> list[str]:
    """Return the classes that all `elements` have, without changeable ones such as "odd" or "post-123"."""
    first, *others = dict.fromkeys(map(get_stable_classes, elements))
    return [name for name in first if all(name in classes for classes in others)]


def get_kind(element: Element) -> str:
    """Return an element's tag and most descriptive class, such as "li.news", by which similar elements are matched."""
    classes = get_stable_classes(element)
    return f"{element.tag}.{classes[0]}" if classes else str(element.tag)


def get_names(element: Element) -> str:
    """Return an element's tag, classes and id as one string, to be searched for keywords."""
    return f"{element.tag} {element.get('class', '')} {element.get('id', '')}"


def get_selector_tag(element: Element) -> str:
    """Return an element's tag for use in a selector, or "*" for a tag that cannot be used, such as Word's <o:p>."""
    tag = str(element.tag)
    return tag if tag.replace("-", "").isalnum() else "*"


def contains_link(element: Element) -> bool:
    """Return whether an element is an <a>, or has one inside it."""
    return next(element.iter("a"), None) is not None


def has_title_class(element: Element) -> bool:
    return _is_title_class(element.get("class", ""))


def is_stable_name(name: str) -> bool:
    """Return whether a class or id is likely to be the same on the list's other pages, and after a rebuild."""
    return bool(_CSS_IDENTIFIER.fullmatch(name)) and not _UNSTABLE_NAME.search(name) and not _HASHED_NAME.search(name)


def is_semantic_name(name: str) -> bool:
    """Return whether a class describes a part of a list, as "news-item" and "date" do."""
    return bool(_SEMANTIC_NAME.search(name)) and not is_style_name(name)


def is_style_name(name: str) -> bool:
    """Return whether a class only describes appearance, as "clearfix" and "mt-4" do."""
    return bool(_STYLE_NAME.fullmatch(name))


def is_quotable(text: str) -> bool:
    """Return whether `text` is short, and can be put between quotes in any selector without escaping."""
    return 0 < len(text) <= 40 and text.isprintable() and not re.search(r"""['"\\$@]""", text)


def mask_numbers(url: str) -> str:
    """Replace each number in `url` with 0, so that URLs which differ only in their numbers compare equal."""
    return re.sub(r"\d+", "0", url)


def count_utf8_bytes(text: str) -> int:
    """Return the length of `text` in UTF-8 bytes, so that a Chinese character counts as much as three letters."""
    return len(text.encode(errors="replace"))


def true_ratio(values: Iterable[object]) -> float:
    """Return the fraction of `values` that are truthy, or 0 if there are none."""
    truths = list(map(bool, values))
    return sum(truths) / len(truths) if truths else 0


@lru_cache(maxsize=4096)
def _rank_classes(attribute: str) -> tuple[str, ...]:
    stable = filter(is_stable_name, attribute.split())
    return tuple(sorted(stable, key=lambda name: (not is_semantic_name(name), is_style_name(name))))


@lru_cache(maxsize=4096)
def _is_title_class(attribute: str) -> bool:
    return bool(_TITLE_NAME.search(attribute))
