"""Flattens a parsed page into the lines that a reader sees and the boxes that hold them."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from sitecrawler.exceptions import PageError
from sitecrawler.extract.text import CONTROL_CHARACTERS, normalize_space

MAX_NESTING = 4096

_UNSEEN = frozenset(
    "script style template title iframe noframes noembed datalist rp rt desc metadata annotation -comment".split()
)
_BOXES = frozenset(
    """address article aside audio blockquote body button canvas caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu
    nav noscript object ol option p pre section select summary svg table tbody td text textarea tfoot th thead tr
    ul video xmp""".split()
)
# These part the words around them, though the markup has no space. So does one link from the next.
_SPACERS = frozenset("img input label".split())
_SPECIAL = _UNSEEN | _BOXES | _SPACERS | {"a", "br", "sup"}
_ENDS_IN_A_WORD = re.compile("[A-Za-z]{3}")
# Chinese has no spaces, so a line break in the source between two of its characters is not one.
_WRAPPED_CHINESE = re.compile(r"(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n\s*(?=[\u3001-\u30ff\u3400-\u9fff])")


@dataclass(slots=True)
class TextBlock:
    """An element that holds `lines[start:end]`."""

    node: LexborNode
    tag: str
    start: int
    end: int


@dataclass(slots=True)
class TextLayout:
    lines: list[str] = field(default_factory=list)
    # For each line, how many of its characters are inside links.
    link_lengths: list[int] = field(default_factory=list)
    # Every box with text in it, children before their parent.
    blocks: list[TextBlock] = field(default_factory=list)


def build_layout(root: LexborNode, marked: frozenset[int] = frozenset()) -> TextLayout:
    """Walk the tree once. The elements whose `mem_id` is `marked` get a box even if they are inline."""
    layout = TextLayout()
    lines, boxes = layout.lines, layout.blocks
    pieces: list[str] = []
    linked = link_ended_at = open_links = open_pres = 0

    def end_line() -> None:
        nonlocal linked, link_ended_at
        text = "".join(pieces)
        pieces.clear()
        if not text.isspace():
            if open_pres:
                line = CONTROL_CHARACTERS.sub("", text).strip("\n").rstrip()
            else:
                line = normalize_space(_WRAPPED_CHINESE.sub("", text) if not text.isascii() and "\n" in text else text)
            if line:
                lines.append(line)
                layout.link_lengths.append(linked and min(linked, len(line)))
        linked = link_ended_at = 0

    # Each open element, with the line at which its box starts, or -1 if it is inline.
    stack: list[tuple[LexborNode, str, int]] = [(root, "body", 0)]
    node = root.first_child
    while True:
        if node is None:
            node, tag, start = stack.pop()
            if start >= 0:
                if pieces:
                    end_line()
                if start < len(lines):
                    boxes.append(TextBlock(node, tag, start, len(lines)))
                if not stack:
                    return layout
            if tag == "a":
                open_links -= 1
                link_ended_at = len(pieces)
            elif tag == "pre":
                open_pres -= 1
            node = node.next
            continue

        if (text := node.text_content) is None:
            tag, child = node.tag or "", node.first_child
            # Most elements only wrap a text, and are taken for it.
            if not (marked or tag in _SPECIAL or child is None) and child.next is None:
                text = child.text_content
        if text is not None:
            if open_links:
                linked += len(text.strip())
            if pieces or open_pres or not text.isspace():
                pieces.append(text)
        elif tag == "br":
            end_line()
        elif tag not in _UNSEEN:
            is_box = tag in _BOXES or (marked and node.mem_id in marked)
            if is_box and pieces:
                end_line()
            if tag == "a":
                if "href" in node.attrs:
                    open_links += 1
                    if pieces and len(pieces) == link_ended_at:
                        _part_words(pieces)
                else:
                    tag = "span"
            elif tag == "pre":
                open_pres += 1
            elif tag == "sup":
                if pieces and _ENDS_IN_A_WORD.search(pieces[-1][-3:]):  # a footnote, not 21st or km2
                    pieces.append(" ")
            elif tag in _SPACERS:
                _part_words(pieces)
                if tag == "input" and node.attrs.sget("type").lower() in ("button", "submit"):
                    pieces.append(f" {node.attrs.sget('value')} ")
            stack.append((node, tag, len(lines) if is_box else -1))
            if len(stack) > MAX_NESTING:
                raise PageError(f"elements are nested more than {MAX_NESTING:,} deep")
            node = child
            continue
        node = node.next


def _part_words(pieces: list[str]) -> None:
    if pieces and pieces[-1][-1:].encode().isalnum():  # only ASCII: Chinese is found without spaces
        pieces.append(" ")
