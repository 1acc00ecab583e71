"""Flattens a parsed page into its visible lines of text, and records which block element holds which lines."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from sitecrawler.exceptions import PageError
from sitecrawler.extract.text import CONTROL_CHARACTERS, normalize_space

MAX_NESTING = 4096

_INVISIBLE_TAGS = frozenset(
    "script style template title iframe noframes noembed datalist rp rt desc metadata annotation -comment".split()
)
_BLOCK_TAGS = frozenset(
    """address article aside audio blockquote body button canvas caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu
    nav noscript object ol option p pre section select summary svg table tbody td text textarea tfoot th thead tr
    ul video xmp""".split()
)
# These separate the words around them even if the markup has no space. Adjacent links are separated too.
_SPACER_TAGS = frozenset("img input label".split())
_SPECIAL_TAGS = _INVISIBLE_TAGS | _BLOCK_TAGS | _SPACER_TAGS | {"a", "br", "sup"}
_WORD_ENDING = re.compile("[A-Za-z]{3}")
# Chinese uses no spaces, so a newline in the source between two Chinese characters must not become one.
_WRAPPED_CHINESE = re.compile(r"(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n\s*(?=[\u3001-\u30ff\u3400-\u9fff])")


@dataclass(slots=True)
class TextBlock:
    """Holds a block-level HTML element, and the range `start:end` of the page's text lines that are inside it."""

    node: LexborNode
    tag: str
    start: int
    end: int


@dataclass(slots=True)
class TextLayout:
    """Holds a page's visible text as lines, with the block elements that contain them."""

    lines: list[str] = field(default_factory=list)
    # The number of characters inside links, for each line.
    link_lengths: list[int] = field(default_factory=list)
    # Every block that contains text. Children come before their parent, so the last block is the whole page.
    blocks: list[TextBlock] = field(default_factory=list)


def build_layout(root: LexborNode, forced_blocks: frozenset[int] = frozenset()) -> TextLayout:
    """Convert the tree under `root` to lines of visible text. Raises PageError if it is nested too deeply.

    The elements whose `mem_id` is in `forced_blocks` become blocks even if they are inline. This is one flat loop
    because it visits every node of every page.
    """
    layout = TextLayout()
    lines, blocks = layout.lines, layout.blocks
    pieces: list[str] = []
    link_length = last_link_end = open_links = open_pres = 0

    def end_line() -> None:
        nonlocal link_length, last_link_end
        text = "".join(pieces)
        pieces.clear()
        if not text.isspace():
            if open_pres:
                line = CONTROL_CHARACTERS.sub("", text).strip("\n").rstrip()
            else:
                line = normalize_space(_WRAPPED_CHINESE.sub("", text) if not text.isascii() and "\n" in text else text)
            if line:
                lines.append(line)
                layout.link_lengths.append(min(link_length, len(line)) if link_length else 0)
        link_length = last_link_end = 0

    # The stack holds each open element with the index of its first line, or -1 if it is inline.
    stack: list[tuple[LexborNode, str, int]] = [(root, "body", 0)]
    node = root.first_child
    while True:
        if node is None:
            node, tag, start = stack.pop()
            if start >= 0:
                if pieces:
                    end_line()
                if start < len(lines):
                    blocks.append(TextBlock(node, tag, start, len(lines)))
                if not stack:
                    return layout
            if tag == "a":
                open_links -= 1
                last_link_end = len(pieces)
            elif tag == "pre":
                open_pres -= 1
            node = node.next
            continue

        if (text := node.text_content) is None:
            tag, child = node.tag or "", node.first_child
            # Most elements only wrap one text node. Taking that text directly saves a push and a pop.
            if not (forced_blocks or tag in _SPECIAL_TAGS or child is None) and child.next is None:
                text = child.text_content
        if text is not None:
            if open_links:
                link_length += len(text.strip())
            if pieces or open_pres or not text.isspace():
                pieces.append(text)
        elif tag == "br":
            end_line()
        elif tag not in _INVISIBLE_TAGS:
            is_block = tag in _BLOCK_TAGS or (forced_blocks and node.mem_id in forced_blocks)
            if is_block and pieces:
                end_line()
            if tag == "a":
                if "href" in node.attrs:
                    open_links += 1
                    if pieces and len(pieces) == last_link_end:
                        _separate_words(pieces)
                else:
                    tag = "span"
            elif tag == "pre":
                open_pres += 1
            elif tag == "sup":
                # After a word this is a footnote mark, which is set apart. The endings of 21st and km2 are not.
                if pieces and _WORD_ENDING.search(pieces[-1][-3:]):
                    pieces.append(" ")
            elif tag in _SPACER_TAGS:
                _separate_words(pieces)
                if tag == "input" and node.attrs.sget("type").lower() in ("button", "submit"):
                    pieces.append(f" {node.attrs.sget('value')} ")
            stack.append((node, tag, len(lines) if is_block else -1))
            if len(stack) > MAX_NESTING:
                raise PageError(f"elements are nested more than {MAX_NESTING:,} deep")
            node = child
            continue
        node = node.next


def _separate_words(pieces: list[str]) -> None:
    """Append a space if the text so far ends in an ASCII letter or digit. Chinese is searchable without one."""
    if pieces and pieces[-1][-1:].encode().isalnum():
        pieces.append(" ")
