"""Flattens a parsed page into its visible lines of text, and records which block element holds which lines."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from selectolax.lexbor import LexborNode

from sitecrawler.exceptions import PageError
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import CJK_RANGE, CONTROL_CHARACTERS, normalize_space, unwrap_chinese
from sitecrawler.extract.tree import get_names

MAX_NESTING = 4096
HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6".split())
# The whole text of a link that only offers a heading's own address.
PERMALINK_SIGNS = frozenset("¶#§🔗")

_MAX_HEADLINE_LENGTH = 80
_INVISIBLE_TAGS = frozenset(
    "script style template title iframe noframes noembed datalist rp rt desc metadata annotation -comment".split()
)
BLOCK_TAGS = frozenset(
    """address article aside audio blockquote body button canvas caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu
    nav noscript object ol option p pre section select summary svg table tbody td text textarea tfoot th thead tr
    ul video xmp""".split()
)
_PLAIN_BLOCK_TAGS = BLOCK_TAGS - {"pre"}
# These separate the words around them even if the markup has no space. Adjacent links are separated too.
_SPACER_TAGS = frozenset("img input label".split())
_STRUCK_TAGS = frozenset("del s strike".split())
_SPECIAL_TAGS = _INVISIBLE_TAGS | BLOCK_TAGS | _SPACER_TAGS | _STRUCK_TAGS | {"a", "br", "sup"}
_WRAPPER_TAGS = frozenset("b code em span strong".split())
_OTHER_THAN_TOKENS = ":not(span, code, pre, em, strong)"
_WORD_ENDING = lazy_regex("[A-Za-z]{3}")
_CHINESE_LINE_END = lazy_regex(rf"[{CJK_RANGE}》”）]\s*\Z")
# The second line of a headline goes on in Chinese. A byline or a date below it has a colon or a day.
_HEADLINE_REST = lazy_regex(rf"(?![^\n]*(?:[:：。]|月\w{{1,3}}日))[{CJK_RANGE}《“（]")
_HEADLINE_NAME = lazy_regex(r"tit(?:le)?\d*\b|title|headline|biaoti|\bbt\b|center", re.IGNORECASE)
_NOTICE_TYPE = lazy_regex(r"(?:通知|公告|公示|通告|通报|决定|意见|批复|办法|方案|报告|的函)[\s）)]*$")
_FIELD_NAME = lazy_regex(r"label|(?<![a-z])(?:val(?:ue)?|key|name|term|unit|price|date|tag|badge)(?![a-z])")
_STYLED_WORD_NAME = lazy_regex(r"logo|brand|cap(?:s|ital)?\b|letter|initial|highlight|accent")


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
    blocks_by_tag: defaultdict[str, list[TextBlock]] = field(default_factory=lambda: defaultdict(list))
    # The rest lets the markup be made to read as the text does. These are the nodes with which the lines start.
    first_nodes: list[LexborNode] = field(default_factory=list)
    # The nodes that were passed over, such as scripts, and those before which a space was added.
    unread_nodes: list[LexborNode] = field(default_factory=list)
    word_starts: list[LexborNode] = field(default_factory=list)

    def find_blocks(self, *tags: str) -> list[TextBlock]:
        """Return the blocks that have one of these tags, grouped by tag."""
        return [block for tag in tags for block in self.blocks_by_tag.get(tag, ())]

    def count_blocks_before(self, index: int) -> int:
        """Return how many blocks end before the line at `index`. They are the first of `blocks`."""
        return bisect_right(self.blocks, index, key=attrgetter("end"))

    def iter_blocks_around(self, first: int, last: int) -> Iterator[TextBlock]:
        """Yield the blocks that contain the lines from `first` to `last`, the innermost first."""
        return (block for block in self.blocks[self.count_blocks_before(last) :] if block.start <= first)

    def is_mostly_links(self, index: int) -> bool:
        """Return whether over half of the line at `index` is inside links."""
        return 2 * self.link_lengths[index] > len(self.lines[index])


def build_layout(root: LexborNode, forced_blocks: frozenset[int] = frozenset()) -> TextLayout:
    """Convert the tree under `root` to lines of visible text. Raises PageError if it is nested too deeply.

    The elements whose `mem_id` is in `forced_blocks` become blocks even if they are inline. This is one flat loop
    because it visits every node of every page.
    """
    layout = TextLayout()
    lines, blocks, blocks_by_tag = layout.lines, layout.blocks, layout.blocks_by_tag
    pieces: list[str] = []
    link_length = last_link_end = last_span_end = open_links = open_pres = 0
    first_node = root

    def end_line() -> None:
        nonlocal link_length, last_link_end, last_span_end
        text = "".join(pieces)
        pieces.clear()
        if not text.isspace():
            if open_pres:
                is_clean = text.replace("\n", "").isprintable()  # This is several times faster than the search.
                line = (text if is_clean else CONTROL_CHARACTERS.sub("", text)).strip("\n").rstrip()
            else:
                line = normalize_space(unwrap_chinese(text))
            if line:
                lines.append(line)
                layout.first_nodes.append(first_node)
                layout.link_lengths.append(link_length if link_length < len(line) else len(line))
        link_length = last_link_end = last_span_end = 0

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
                    blocks.append(block := TextBlock(node, tag, start, len(lines)))
                    blocks_by_tag[tag].append(block)
                if not stack:
                    return layout
            if tag == "a":
                open_links -= 1
                last_link_end = len(pieces)
            elif tag == "span":
                last_span_end = len(pieces)
            elif tag == "pre":
                open_pres -= 1
            elif tag in _STRUCK_TAGS and pieces and not open_pres and _is_before_word(node):
                pieces.append(" ")  # A struck date must not run into the one that replaces it.
            node = node.next
            continue

        if (text := node.text_content) is None:
            tag, child = node.tag or "", node.first_child
            if tag in _PLAIN_BLOCK_TAGS and len(stack) < MAX_NESTING:  # These need none of the tests below.
                if pieces:
                    end_line()
                stack.append((node, tag, len(lines)))
                node = child
                continue
            if tag == "span" and not open_pres:
                if last_span_end == len(pieces) > 0 and pieces[-1][-1:].isalnum() and _starts_word(node, pieces[-1]):
                    pieces.append(" ")
                    layout.word_starts.append(node)
                last_span_end = len(pieces) + 1
            elif tag == "a" and child is not None and child.next is None and not forced_blocks:
                # A page may have thousands of links, so one that only wraps a text is taken without a push and a pop.
                only_text = child.text_content or (child.tag in _WRAPPER_TAGS and _get_only_text(child))
                if only_text and len(label := only_text.strip()) > 1 and "href" in node.attrs:
                    if not pieces:
                        first_node = child
                    elif len(pieces) == last_link_end and _separate_words(pieces):
                        layout.word_starts.append(node)
                    pieces.append(only_text)
                    link_length, last_link_end, node = link_length + len(label), len(pieces), node.next
                    continue
            # Most elements only wrap one text node. Taking that text directly saves the same.
            if not (forced_blocks or tag in _SPECIAL_TAGS or child is None) and child.next is None:
                text = child.text_content
                if text is None and child.tag == "span" and not open_pres:
                    text = _get_only_text(child)
        if text is not None:
            if open_links:
                if (label := text.strip()) in PERMALINK_SIGNS and _is_permalink(node):
                    layout.unread_nodes.append(node)
                    text = label = ""
                link_length += len(label)
            if pieces:
                pieces.append(text)
            elif open_pres or not text.isspace():
                pieces.append(text)
                first_node = node
        elif tag == "br":
            if pieces and not open_pres and _is_break_in_headline(node, pieces, stack):
                pieces[-1] = pieces[-1].rstrip() + "\n"
                layout.unread_nodes.append(node)
            else:
                end_line()
        elif tag in _INVISIBLE_TAGS:
            layout.unread_nodes.append(node)
        else:
            is_block = tag in BLOCK_TAGS or (forced_blocks and node.mem_id in forced_blocks)
            if is_block and pieces:
                end_line()
            if tag == "a":
                if "href" in node.attrs:
                    open_links += 1
                    if pieces and len(pieces) == last_link_end and _separate_words(pieces):
                        layout.word_starts.append(node)
                else:
                    tag = "span"
            elif tag == "pre":
                open_pres += 1
                # Highlighted code has an element for each token. Taking its text at once saves visiting them.
                if not forced_blocks and node.css_first(_OTHER_THAN_TOKENS) is None:
                    pieces.append(node.text())
                    first_node, child = node, None
            elif tag == "sup":
                # After a word this is a footnote mark, which is set apart. The endings of 21st and km2 are not.
                if pieces and _WORD_ENDING.search(pieces[-1][-3:]):
                    pieces.append(" ")
            elif tag in _STRUCK_TAGS:
                if pieces and not open_pres and pieces[-1][-1:].isalnum():
                    pieces.append(" ")
            elif tag in _SPACER_TAGS:
                if _separate_words(pieces) and tag != "img":
                    layout.word_starts.append(node)
                if tag == "input" and node.attrs.sget("type").lower() in ("button", "submit"):
                    first_node = first_node if pieces else node
                    pieces.append(f" {node.attrs.sget('value')} ")
            stack.append((node, tag, len(lines) if is_block else -1))
            if len(stack) > MAX_NESTING:
                raise PageError(f"elements are nested more than {MAX_NESTING:,} deep")
            node = child
            continue
        node = node.next


def _get_only_text(element: LexborNode) -> str | None:
    """Return the text of an element that has nothing but one text node, perhaps in a <span>, and otherwise None."""
    child = element.first_child
    if child is None or child.next is not None:
        return None
    if (text := child.text_content) is None and child.tag == "span":
        inner = child.first_child
        return inner.text_content if inner is not None and inner.next is None else None
    return text


def _separate_words(pieces: list[str]) -> bool:
    """Append a space and return True if the text so far ends in an ASCII letter or digit. Chinese needs no space."""
    if needs_space := bool(pieces) and pieces[-1][-1:].encode().isalnum():
        pieces.append(" ")
    return needs_space


def _starts_word(span: LexborNode, text_before: str) -> bool:
    """Return whether a <span> that touches the one before it starts another word, as a value does after its label.

    Only a style sheet sets the two apart. Spans also split a word to color it, so their classes or case must show it.
    """
    first, last = span.text()[:1], text_before[-1]
    if not first.isalnum() or min(first, last) > "\u2e7f" or (previous := span.prev) is None or previous.tag != "span":
        return False
    names = f"{previous.attrs.sget('class')} {span.attrs.sget('class')}".lower()
    if names == " " or _STYLED_WORD_NAME.search(names):
        return False
    return (last.islower() and first.isupper()) or bool(_FIELD_NAME.search(names))


def _is_before_word(node: LexborNode) -> bool:
    return node.next is not None and node.next.text()[:1].isalnum()


def _is_permalink(text_node: LexborNode) -> bool:
    link = text_node.parent
    return link is not None and "#" in link.attrs.sget("href")


def _is_break_in_headline(line_break: LexborNode, pieces: list[str], stack: list[tuple[LexborNode, str, int]]) -> bool:
    """Return whether a <br> only wraps a Chinese headline, which it may do in the middle of a word."""
    if pieces[-1].isascii() and not pieces[-1].isspace():
        return False
    block, tag = next((node, tag) for node, tag, start in reversed(stack) if start >= 0)
    names = " ".join(map(block.attrs.sget, ("class", "id", "align", "style")))
    if not (tag in HEADING_TAGS or tag == "center" or _HEADLINE_NAME.search(names)):
        return False
    if not _CHINESE_LINE_END.search(before := "".join(pieces)) or len(before.strip()) > _MAX_HEADLINE_LENGTH:
        return False
    following: LexborNode | None = line_break
    while following is not None and following.next is None and following.mem_id != block.mem_id:
        following = following.parent
    if following is None or following.mem_id == block.mem_id:
        return False
    rest, following = "", following.next
    while following is not None and following.tag != "br" and following.tag not in BLOCK_TAGS:
        rest, following = rest + following.text(), following.next
    is_short = len(rest := rest.strip()) <= _MAX_HEADLINE_LENGTH
    is_named = tag in HEADING_TAGS or tag == "center" or _HEADLINE_NAME.search(get_names(block))
    # The lines of a centered cell are more often a list of names, so these must read as a notice's headline.
    is_notice = not _NOTICE_TYPE.search(before) and ("关于" in before or _NOTICE_TYPE.search(before.rstrip() + rest))
    if not (is_named or is_notice) and any(parent == "td" for _, parent, _ in stack[-5:]):
        return False
    return is_short and bool(_HEADLINE_REST.match(rest)) and not {"：", ":"} & set(before)
