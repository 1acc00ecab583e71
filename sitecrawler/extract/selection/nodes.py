"""Wraps a response and its parts (HTML, XML, JSON or plain text) in nodes to which any selector can be applied."""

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
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import build_layout
from sitecrawler.extract.page import expand_self_closing_tags
from sitecrawler.extract.selection.selectors import SELECTOR_ERRORS, Selector, SelectorLanguage
from sitecrawler.extract.text import normalize_space

REGEX_SECONDS = 3

_XML = lazy_regex(r"\s*<(?:\?xml|rss|feed|datastore)\b(?!.{0,500}?<(?:html|!doctype html))", re.IGNORECASE | re.DOTALL)
_TABLE_PART = lazy_regex(r"\s*<t(?:[rdh]|body|head)\b", re.IGNORECASE)
_TAG = lazy_regex(r"</[a-z]\w*>|<(?:br|img|p)\b[^<>]*>", re.IGNORECASE)
# The semicolon is required, because "&copy=1" in a URL is not an entity.
_ENTITY = lazy_regex(r"&#?\w+;")
_ESCAPED_SLASH = lazy_regex(r"\\(/)")
_SELF_CLOSED = lazy_regex(r"<(?!(?:br|hr|img|input|meta|link)\b)([\w:-]+)([^<>]*)/>")
# In XPath, this matches a string literal (group 1) or a leading //. Group 2 is set if the next step has no axis.
_ABSOLUTE_XPATH = lazy_regex(r"""('[^']*'|"[^"]*")|(?:^|(?<=[(|,]))\s*//(?=(\s*[\w*](?![\w-]*\s*::))?)""")
_RAW_TEXT_TAGS = ("script", "textarea")


class Node:
    """Holds a piece of text, such as a header's value, that selectors can query. Subclasses hold markup and JSON."""

    def __init__(self, source: str) -> None:
        self.source = source

    @property
    def text(self) -> str:
        """Return the visible text on one line."""
        return normalize_space(self.source)

    @property
    def lines(self) -> list[str]:
        """Return the visible text, with one line for each paragraph."""
        if _TAG.search(self.source):  # JSON APIs often give an article's body as HTML.
            return _extract_visible_lines(self.source)
        return [line for line in map(normalize_space, self.source.splitlines()) if line]

    @property
    def markup(self) -> str:
        """Return the content as HTML. Plain text gets a paragraph for each line."""
        if _TAG.search(self.source):
            return self.source
        return "".join(f"<p>{html.escape(line)}</p>" for line in self.lines)

    @property
    def value(self) -> str:
        """Return the stripped content for use as a URL, an id or a cursor. Unlike `text`, it keeps inner whitespace."""
        return self.source.strip()

    @property
    def is_xml(self) -> bool:
        return bool(_XML.match(self.source))

    @cached_property
    def tree(self) -> parsel.Selector:
        """Return the DOM that a browser would build, so that its inspector's selectors work. XML loses namespaces."""
        if self.is_xml:
            tree = parsel.Selector(self.source.lstrip(), type="xml")
            tree.remove_namespaces()
            return tree
        return parsel.Selector(parse_fragment(self.source).html or "", type="html")

    @cached_property
    def literal_tree(self) -> parsel.Selector:
        """Return the DOM without a browser's repairs: no <tbody> is added, and a table's <form> keeps its fields."""
        return parsel.Selector(self.source, type="html")

    @cached_property
    def data(self) -> Any:
        """Return the source parsed as JSON, or None if it is not JSON."""
        try:
            return json.loads(self.source, strict=False)
        except (ValueError, RecursionError):
            return None

    def select(self, selector: Selector) -> "list[Node]":
        """Return the nodes that `selector` matches. Raises SelectorError if it fails or times out."""
        with _translate_errors(selector):
            return list(islice(self._iter_matches(selector), 1 if selector.is_first_only else None))

    def select_first(self, selector: Selector) -> "Node | None":
        """Return the first match that is not empty, or None. Raises SelectorError as `select` does."""
        with _translate_errors(selector):
            return next((node for node in self._iter_matches(selector) if node.text or node.value), None)

    def _iter_matches(self, selector: Selector) -> "Iterator[Node]":
        match selector.language:
            case SelectorLanguage.CSS | SelectorLanguage.XPATH:
                yield from _query(self.tree, selector) or _query(self.literal_tree, selector)
            case SelectorLanguage.REGEX:
                yield from self._iter_regex_matches(selector)
            case SelectorLanguage.JSON if self.data is not None:
                result = jmespath.search(selector.expression, self.data)
                items = result if isinstance(result, list) else [result]
                yield from (JsonNode(item) for item in items if item is not None)

    def _iter_regex_matches(self, selector: Selector) -> "Iterator[Node]":
        for match in regex.finditer(selector.expression, self.source, timeout=REGEX_SECONDS):
            group = min(match.re.groups, 1) if selector.group is None else selector.group
            if (text := match[group]) is not None:
                yield MarkupNode(text, groups=match.groupdict())


class MarkupNode(Node):
    """Holds HTML or XML for selectors to query: a whole response with its headers, or a regex match with its groups."""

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
        return _extract_visible_lines(self.source)

    @property
    def markup(self) -> str:
        return self.source

    @property
    def value(self) -> str:
        return _ESCAPED_SLASH.sub(r"\1", _ENTITY.sub(lambda entity: html.unescape(entity[0]), self.source)).strip()

    def _iter_matches(self, selector: Selector) -> Iterator[Node]:
        if selector.language is SelectorLanguage.HEADER and (value := self._headers.get(selector.expression.lower())):
            yield Node(value)
        elif selector.language is SelectorLanguage.GROUP and (value := self._groups.get(selector.expression)):
            yield MarkupNode(value)
        else:
            yield from super()._iter_matches(selector)

    def _iter_regex_matches(self, selector: Selector) -> Iterator[Node]:
        matches = super()._iter_regex_matches(selector)
        if first := next(matches, None):
            yield first
            yield from matches
        elif selector.group is None:
            # Try the visible text too, since users write "共 5 页" where the source has "共&nbsp;<b>5</b> 页".
            yield from (Node(node.source) for node in Node("\n".join(self.lines))._iter_regex_matches(selector))


class ElementNode(MarkupNode):
    """Holds one HTML or XML element. Selectors that are applied to it search only inside that element."""

    def __init__(self, element: parsel.Selector) -> None:
        self.tree = self.literal_tree = element
        self.root: etree._Element = element.root
        self._headers, self._groups = {}, {}

    @classmethod
    def from_lxml(cls, root: etree._Element) -> Self:
        return cls(parsel.Selector(root=root, type="html"))

    @cached_property
    def source(self) -> str:  # type: ignore[override]
        if self.root.tag in _RAW_TEXT_TAGS:
            return self.root.text or ""
        # This serializes as XML, because lxml's HTML output escapes URLs in UTF-8 whatever the page's encoding.
        return _SELF_CLOSED.sub(r"<\1\2></\1>", etree.tostring(self.root, encoding="unicode", with_tail=False))

    @cached_property
    def lines(self) -> list[str]:
        if len(self.root) or self.root.tag == "pre":
            return _extract_visible_lines(self.source)
        return [line] if (line := normalize_space(self.root.text or "")) else []

    @property
    def value(self) -> str:
        return self.text or self.root.get("href", "")

    def _iter_matches(self, selector: Selector) -> Iterator[Node]:
        if selector.language is SelectorLanguage.XPATH and "//" in selector.expression:
            # A leading // would search the whole document, and so give every row the first row's value.
            relative = _ABSOLUTE_XPATH.sub(
                lambda match: match[1] or ("descendant-or-self::" if match[2] else ".//"), selector.expression
            )
            selector = replace(selector, expression=relative)
        return super()._iter_matches(selector)


class AttributeNode(Node):
    """Holds an attribute's value, and the element that has the attribute."""

    def __init__(self, value: str, owner: ElementNode) -> None:
        super().__init__(value)
        self.owner = owner


class JsonNode(Node):
    """Holds a value that JMESPath selected: as text in `source`, and with its JSON type in `raw`."""

    def __init__(self, data: Any) -> None:
        source = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        # JSON can encode a lone surrogate, which no database could store.
        super().__init__(source.encode(errors="replace").decode())
        self.raw = data
        if not isinstance(data, str):
            self.data = data


def _extract_visible_lines(markup: str) -> list[str]:
    root = parse_fragment(markup).root
    assert root is not None
    return build_layout(root).lines


def parse_fragment(markup: str) -> LexborHTMLParser:
    """Parse a page or any part of one, such as some rows of a table."""
    if markup.lstrip().startswith("<?xml"):
        markup = expand_self_closing_tags(markup)
    # An HTML parser drops the tags of rows and cells that are outside a table.
    return LexborHTMLParser(f"<table>{markup}</table>" if _TABLE_PART.match(markup) else markup)


def _query(tree: parsel.Selector, selector: Selector) -> list[Node]:
    """Return the matches of a CSS or XPath selector in `tree`, or their attribute values if it ends in `@attribute`.

    An empty expression, as in `@href`, selects the tree's root.
    """
    is_css = selector.language is SelectorLanguage.CSS and selector.expression
    matches = tree.css(selector.expression) if is_css else tree.xpath(selector.expression or ".")
    nodes = [ElementNode(match) if isinstance(match.root, etree._Element) else Node(match.get()) for match in matches]
    if not (name := selector.attribute):
        return nodes
    values = (
        (node, node.root.get(name, node.root.get(name.lower()))) for node in nodes if isinstance(node, ElementNode)
    )
    return [AttributeNode(value, node) for node, value in values if value is not None]


@contextmanager
def _translate_errors(selector: Selector) -> Iterator[None]:
    """Convert any error from applying `selector` to a SelectorError that names it."""
    try:
        yield
    except TimeoutError:
        raise SelectorError(
            f"{selector.label} timed out after {REGEX_SECONDS} s. Look for one repeat inside another, as in (a+)+"
        ) from None
    except SELECTOR_ERRORS as error:
        reason = normalize_space(str(error) or repr(error))[:200]
        raise SelectorError(f"{selector.label} cannot be applied: {reason}") from None
