"""A response and its parts, whether HTML, XML, JSON or plain text, as things that any selector can be applied to."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import jmespath
import parsel
import regex
from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.layout import build_layout
from sitecrawler.extract.page import expand_self_closing_tags
from sitecrawler.extract.selectors import SELECTOR_ERRORS, Selector, SelectorLanguage
from sitecrawler.extract.text import normalize_space

REGEX_SECONDS = 3

_XML = re.compile(r"\s*<(?:\?xml|rss|feed|datastore)\b(?!.{0,500}?<(?:html|!doctype html))", re.IGNORECASE | re.DOTALL)
_TABLE_PART = re.compile(r"\s*<t(?:[rdh]|body|head)\b", re.IGNORECASE)
_TAG = re.compile(r"</[a-z]\w*>|<(?:br|img|p)\b[^<>]*>", re.IGNORECASE)
# Only with its semicolon: the "&copy=1" of an address is no entity.
_ENTITY = re.compile(r"&#?\w+;")
_SCRIPT_ESCAPE = re.compile(r"\\(/)")
_SELF_CLOSED = re.compile(r"<(?!(?:br|hr|img|input|meta|link)\b)([\w:-]+)([^<>]*)/>")
# In XPath: a quoted text, or a path that starts with //, and its first step unless that has an axis of its own.
_FROM_THE_ROOT = re.compile(r"""('[^']*'|"[^"]*")|(?:^|(?<=[(|,]))\s*//(?=(\s*[\w*](?![\w-]*\s*::))?)""")
_HOLDS_SOURCE = ("script", "textarea")


class Node:
    """Text that is taken as it stands, such as a header."""

    def __init__(self, source: str) -> None:
        self.source = source

    @property
    def text(self) -> str:
        """What a reader sees, on one line."""
        return normalize_space(self.source)

    @property
    def lines(self) -> list[str]:
        """What a reader sees, a line for each paragraph."""
        if _TAG.search(self.source):  # an article's body in JSON is HTML
            return extract_visible_lines(self.source)
        return [line for line in map(normalize_space, self.source.splitlines()) if line]

    @property
    def value(self) -> str:
        """The same for a program: an address, an id, a cursor."""
        return self.source.strip()

    @property
    def is_xml(self) -> bool:
        return bool(_XML.match(self.source))

    @cached_property
    def tree(self) -> parsel.Selector:
        """As a browser has it, so that a selector copied from its inspector works."""
        if self.is_xml:
            tree = parsel.Selector(self.source.lstrip(), type="xml")
            tree.remove_namespaces()
            return tree
        return parsel.Selector(_parse_html(self.source).html or "", type="html")

    @cached_property
    def literal_tree(self) -> parsel.Selector:
        """As the source has it: no <tbody> is added, and a <form> in a table keeps its fields."""
        return parsel.Selector(self.source, type="html")

    @cached_property
    def data(self) -> Any:
        """None unless it is JSON."""
        try:
            return json.loads(self.source, strict=False)
        except (ValueError, RecursionError):
            return None

    def select(self, selector: Selector) -> "list[Node]":
        with _failures_of(selector):
            return list(islice(self._matches(selector), 1 if selector.is_first_only else None))

    def select_first(self, selector: Selector) -> "Node | None":
        """The first match that holds anything."""
        with _failures_of(selector):
            return next((node for node in self._matches(selector) if node.text or node.value), None)

    def _matches(self, selector: Selector) -> "Iterator[Node]":
        match selector.language:
            case SelectorLanguage.CSS | SelectorLanguage.XPATH:
                yield from _query(self.tree, selector) or _query(self.literal_tree, selector)
            case SelectorLanguage.REGEX:
                yield from self._search(selector)
            case SelectorLanguage.JSON if self.data is not None:
                result = jmespath.search(selector.expression, self.data)
                yield from (
                    JsonNode(each) for each in (result if isinstance(result, list) else [result]) if each is not None
                )

    def _search(self, selector: Selector) -> "Iterator[Node]":
        for found in regex.finditer(selector.expression, self.source, timeout=REGEX_SECONDS):
            if (text := found[min(found.re.groups, 1) if selector.group is None else selector.group]) is not None:
                yield MarkupNode(text, groups=found.groupdict())


class MarkupNode(Node):
    """A whole response, or what a regex cut out of one."""

    def __init__(
        self, source: str, headers: Mapping[str, str] | None = None, groups: Mapping[str, str | None] | None = None
    ) -> None:
        super().__init__(source)
        self._headers = headers or {}
        self._groups = groups or {}

    @property
    def text(self) -> str:
        return normalize_space(" ".join(self.lines))

    @cached_property
    def lines(self) -> list[str]:
        return extract_visible_lines(self.source)

    @property
    def value(self) -> str:
        return _SCRIPT_ESCAPE.sub(r"\1", _ENTITY.sub(lambda entity: html.unescape(entity[0]), self.source)).strip()

    def _matches(self, selector: Selector) -> Iterator[Node]:
        if selector.language is SelectorLanguage.HEADER and (value := self._headers.get(selector.expression.lower())):
            yield Node(value)
        elif selector.language is SelectorLanguage.GROUP and (value := self._groups.get(selector.expression)):
            yield MarkupNode(value)
        else:
            yield from super()._matches(selector)

    def _search(self, selector: Selector) -> Iterator[Node]:
        matches = super()._search(selector)
        if first := next(matches, None):
            yield first
            yield from matches
        elif selector.group is None:
            # People write a pattern for what they see: "共 5 页", where the source has "共&nbsp;<b>5</b> 页".
            yield from (Node(found.source) for found in Node("\n".join(self.lines))._search(selector))


class ElementNode(MarkupNode):
    def __init__(self, found: parsel.Selector) -> None:
        self.tree = self.literal_tree = found
        self.root: etree._Element = found.root
        self._headers, self._groups = {}, {}

    @classmethod
    def from_lxml(cls, root: etree._Element) -> Self:
        return cls(parsel.Selector(root=root, type="html"))

    @cached_property
    def source(self) -> str:  # type: ignore[override]
        if self.root.tag in _HOLDS_SOURCE:
            return self.root.text or ""
        # Written as HTML, its addresses would be escaped in UTF-8, whatever the page's encoding.
        return _SELF_CLOSED.sub(r"<\1\2></\1>", etree.tostring(self.root, encoding="unicode", with_tail=False))

    @cached_property
    def lines(self) -> list[str]:
        if len(self.root) or self.root.tag == "pre":
            return extract_visible_lines(self.source)
        return [line] if (line := normalize_space(self.root.text or "")) else []

    @property
    def value(self) -> str:
        return self.text or self.root.get("href", "")

    def _matches(self, selector: Selector) -> Iterator[Node]:
        if selector.language is SelectorLanguage.XPATH and "//" in selector.expression:
            # From the document's root it would give every row the first row's value.
            within = _FROM_THE_ROOT.sub(
                lambda found: found[1] or ("descendant-or-self::" if found[2] else ".//"), selector.expression
            )
            selector = replace(selector, expression=within)
        return super()._matches(selector)


class AttributeNode(Node):
    def __init__(self, value: str, owner: ElementNode) -> None:
        super().__init__(value)
        self.owner = owner


class JsonNode(Node):
    def __init__(self, data: Any) -> None:
        source = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        # JSON can spell half a character, which nothing could store.
        super().__init__(source.encode(errors="replace").decode())
        self.raw = data
        if not isinstance(data, str):
            self.data = data


def extract_visible_lines(markup: str) -> list[str]:
    root = _parse_html(markup).root
    assert root is not None
    return build_layout(root).lines


def _parse_html(markup: str) -> LexborHTMLParser:
    if markup.lstrip().startswith("<?xml"):
        markup = expand_self_closing_tags(markup)
    # Outside a table, HTML drops the tags of rows and cells.
    return LexborHTMLParser(f"<table>{markup}</table>" if _TABLE_PART.match(markup) else markup)


def _query(tree: parsel.Selector, selector: Selector) -> list[Node]:
    is_css = selector.language is SelectorLanguage.CSS and selector.expression
    found = tree.css(selector.expression) if is_css else tree.xpath(selector.expression or ".")
    nodes = [ElementNode(each) if isinstance(each.root, etree._Element) else Node(each.get()) for each in found]
    if not (name := selector.attribute):
        return nodes
    values = (
        (node, node.root.get(name, node.root.get(name.lower()))) for node in nodes if isinstance(node, ElementNode)
    )
    return [AttributeNode(value, node) for node, value in values if value is not None]


@contextmanager
def _failures_of(selector: Selector) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise SelectorError(
            f"{selector.label} timed out after {REGEX_SECONDS} s. Look for one repeat inside another, as in (a+)+"
        ) from None
    except SELECTOR_ERRORS as error:
        raise SelectorError(
            f"{selector.label} cannot be applied: {normalize_space(str(error) or repr(error))[:200]}"
        ) from None
