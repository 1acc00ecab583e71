"""Converts a stored page to GitHub Flavored Markdown."""

import re
from collections.abc import Iterator
from itertools import count, groupby

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString
from markdownify import ATX, MarkdownConverter

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import HEADING_TAGS
from sitecrawler.extract.main_text.tables import CELL_TAGS, ROW_GROUP_TAGS, place_cells, read_spans
from sitecrawler.extract.markup.content import build_attachment_html, build_content_html, text_to_html
from sitecrawler.extract.markup.sanitizer import DATA_ROW
from sitecrawler.extract.text import CONTROL_CHARACTERS, unwrap_chinese
from sitecrawler.items import Page

# The characters that would be read as markup where they stand. Others are left alone, so that pg_dump stays pg_dump.
# What follows a text is not known, so a character at its end counts as markup.
_INLINE_MARK = lazy_regex(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?![\d=]* \S)|&(?=#?\w*(?:;|$))")
_BLOCK_MARK = lazy_regex(r"^(\s*(?:\d{1,9}(?=[.)](?:\s|$)))?)(>|(?<=\d)[.)]|#+(?=\s|$)|[-+=](?=[-=\s]|$))")
_RULE_BAR = lazy_regex(r"\|(?= ?:?(?:-|$))")
# Python takes the rarer ones for white space or line ends too, and Markdown does not.
_SOURCE_SPACE = lazy_regex(r"[ \t-\r\x1c-\x1f\x85\u2028\u2029]+")
# Markdown drops these from the end of a heading.
_CLOSING_HASHES = lazy_regex(r"(?<=\s)(?=#+\s*$)")
_LINE_BREAKS = lazy_regex(r"[ \t]*\n\s*")
_LATER_LINE = lazy_regex(r"(?<=\n)(?=.)")
_BACKTICKS = lazy_regex("`+")
_ENTITY_START = lazy_regex(r"&(?=#?\w+;)")
_URL_MARK = lazy_regex(r"[\s()<>\\|`]")
# This stands among an element's parent tags inside a cell of a row of data, where there can be no blocks.
_IN_CELL = "_cell"
# These control characters delimit inline markup until the characters around it are known.
_STRONG, _EMPHASIS, _STRUCK, _CODE, _LINK_START = "\x01\x02", "\x03\x04", "\x05\x06", "\x0e\x0f", "\x10"
# A mark before one of these blocks would turn it into a paragraph, in which its code would be read as HTML.
_MARKED_BLOCKS = ("blockquote", "hr", "li", "pre", "table")
_BLOCKS = (*_MARKED_BLOCKS, *HEADING_TAGS, "p", "div", "section", "dl", "dt", "dd", "figure", "figcaption", "ol", "ul")
# These stand among an element's parent tags inside struck text, and inside struck blocks, which are marked bit by bit.
_IN_STRUCK_TEXT, _IN_STRUCK_BLOCKS = "_struck", "_struck_blocks"


def page_to_markdown(page: Page) -> str:
    """Return a page's title, its main content and the text of its attachments as Markdown."""
    attachments = build_attachment_html(page)
    try:
        return html_to_markdown(build_content_html(page, with_title=True) + attachments, page.url)
    except RecursionError:  # The converter cannot follow elements that are nested hundreds deep.
        return html_to_markdown(text_to_html(page.text) + attachments, page.url)


def html_to_markdown(html: str, url: str) -> str:
    """Return sanitized HTML from the page at `url` as Markdown."""
    soup = BeautifulSoup(CONTROL_CHARACTERS.sub("", html), "html.parser")
    markdown: str = _Converter(url).convert_soup(soup)
    markdown = _mark_emphasis(_mark_emphasis(markdown.strip(), _EMPHASIS, "*"), _STRONG, "**")
    markdown = _mark_emphasis(markdown, _STRUCK, "~~", fallback="<del>{}</del>")
    # Two code spans that touch would run into one with backticks inside, and a "!" would make a link an image.
    markdown = markdown.replace(_CODE[::-1], " ").replace(f"!{_LINK_START}", "\\!")
    return re.sub(f"[{_CODE}{_LINK_START}]", "", markdown)


class _Converter(MarkdownConverter):
    """Extends markdownify with merged cells, layout tables and code in cells, and escapes crawled text."""

    def __init__(self, url: str) -> None:
        super().__init__(heading_style=ATX)
        self._url = url.partition("#")[0]
        self._counters: dict[int, Iterator[int]] = {}
        self._has_only_items: dict[int, bool] = {}

    def process_tag(self, node: Tag, parent_tags: set[str]) -> str:
        if node.name == "table":
            return self._convert_table(node, parent_tags)
        if node.name in ("del", "s") and not parent_tags & {_IN_STRUCK_TEXT, _IN_STRUCK_BLOCKS, "_noformat"}:
            if node.find((*_BLOCKS, "br")):
                return self.process_tag(node, parent_tags | {_IN_STRUCK_BLOCKS})
            return _emphasize(self.process_tag(node, parent_tags | {_IN_STRUCK_TEXT}), _STRUCK)
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]

    def process_text(self, el: NavigableString, parent_tags: set[str]) -> str:
        text: str = super().process_text(el, parent_tags)  # type: ignore[misc]
        return (
            _emphasize(text, _STRUCK) if _IN_STRUCK_BLOCKS in parent_tags and "_noformat" not in parent_tags else text
        )

    def escape(self, text: str, parent_tags: set[str]) -> str:
        text = _SOURCE_SPACE.sub(" ", unwrap_chinese(text))
        text = _BLOCK_MARK.sub(r"\1\\\2", _INLINE_MARK.sub(r"\\\g<0>", text))
        return text if _IN_CELL in parent_tags else _RULE_BAR.sub(r"\\|", text)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        href = str(el.get("href", ""))
        if (
            not (href and text.strip())
            or "_noformat" in parent_tags
            or "\n\n" in text.strip()
            or el.find(_MARKED_BLOCKS)
        ):
            return text
        target = _escape_url(self._url + href if href.startswith("#") else href)
        if "\n\n" in _split_margins(text)[0]:  # The link is around one block, such as a heading.
            mark = re.match(r"\s*(?:#+ )?", text)
            return f"{mark[0]}{_LINK_START}[{text[mark.end() :].strip()}]({target})\n\n" if mark else text
        before, after, text = _split_margins(text)
        return f"{before}{_LINK_START}[{text}]({target}){after}"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:
            return ""
        return f"![{self.escape(str(el.get('alt', '')), parent_tags)}]({_escape_url(str(el['src']))})"

    def convert_b(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if parent_tags & {"b", "strong", "_noformat"} or _has_marks(el, text) else _emphasize(text, _STRONG)

    def convert_em(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if parent_tags & {"i", "em", "_noformat"} or _has_marks(el, text) else _emphasize(text, _EMPHASIS)

    def convert_del(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Add nothing, since `process_tag` marks struck text."""
        return text

    convert_s = convert_del
    convert_strong, convert_i = convert_b, convert_em

    def convert_code(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:
            return text
        before, after, code = _split_margins(_SOURCE_SPACE.sub(" ", text))
        # A link that has "]:" would be read as a definition, and some renderers end a cell at an escaped "\|".
        if ("a" in parent_tags and "]:" in code) or (_IN_CELL in parent_tags and "\\|" in code):
            return f"{before}{self.escape(code, parent_tags)}{after}"
        return f"{before}{_quote_code(code)}{after}" if code else text

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if not (code := "".join(_iter_code(el)).strip("\n").rstrip()) or "_noformat" in parent_tags:
            return code
        if _IN_CELL in parent_tags or "_inline" in parent_tags:
            lines = filter(str.strip, code.split("\n"))
            spans = (self.escape(line, parent_tags) if "\\|" in line else _quote_code(line) for line in lines)
            return "\n{}\n".format("\n".join(spans))
        fence = "`" * max(_count_backticks(code) + 1, 3)
        return f"\n\n{fence}{el.get('lang', '')}\n{code}\n{fence}\n\n"

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: set[str]) -> str:  # noqa: N802
        if _IN_CELL in parent_tags or not text.strip():
            return f"\n\n{text}\n\n"
        return str(super().convert_hN(n, el, _CLOSING_HASHES.sub(r"\\", text), parent_tags))  # type: ignore[misc]

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Keep the tag, as Markdown allows, because without it 2<sup>31</sup> would read as 231."""
        before, after, inner = _split_margins(text)
        if not inner or "\n" in inner or "_noformat" in parent_tags or _has_marks(el, text):
            return text
        return f"{before}<{el.name}>{inner}</{el.name}>{after}"

    convert_sub = convert_sup

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            return f" {text.strip()} "
        return f"\n\n{text.strip()}\n\n" if text.strip() else "\n\n"

    # CommonMark has no definition lists, and would read an indented definition as code.
    convert_p = convert_dl = convert_dt = convert_dd = convert_section = convert_div
    convert_figure = convert_caption = convert_div

    def convert_blockquote(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        quoted = text if _IN_CELL in parent_tags else super().convert_blockquote(el, text, parent_tags)  # type: ignore[misc]
        return f"\n\n{quoted.strip()}\n\n"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Number items with a counter, since markdownify counts all earlier ones for each, which is quadratic."""
        bullet = "- "
        if el.parent and el.parent.name == "ol":
            start = str(el.parent.get("start"))[:8]
            numbers = self._counters.setdefault(id(el.parent), count(int(start) if start.isdecimal() else 1))
            bullet = f"{next(numbers)}. "
        item = f"{bullet}{_LATER_LINE.sub(' ' * len(bullet), text.strip())}\n" if text.strip() else ""
        if id(el.parent) not in self._has_only_items:
            self._has_only_items[id(el.parent)] = _is_list_of_items(el.parent)
        return item if self._has_only_items[id(el.parent)] else f"\n\n{item}\n"

    def convert_list(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        is_tight = "li" in parent_tags and el.name == "ul" and _is_list_of_items(el)
        return f"\n{text.strip()}\n\n" if is_tight else f"\n\n{text.strip()}\n\n"

    convert_ul = convert_ol = convert_list

    def _convert_table(self, table: Tag, parent_tags: set[str]) -> str:
        """Convert each run of rows of data to a table, and the cells of other rows to blocks."""
        groups = _find_children(table, ROW_GROUP_TAGS)
        rows = [row for group in groups for row in _find_children(group, ("tr",))]
        cells = [_find_children(row, CELL_TAGS) for row in rows]
        spans = [[read_spans(cell.attrs) for cell in row] for row in cells]
        blocks = [self.process_tag(caption, parent_tags) for caption in _find_children(table, ("caption",))]
        converted: list[list[str] | str] = []
        for row, row_cells, columns in zip(rows, cells, place_cells(spans), strict=True):
            is_data = DATA_ROW in row.get_attribute_list("class") and _IN_CELL not in parent_tags
            for cell in row_cells:
                cell.name = "div"
            texts = [self.process_tag(cell, parent_tags | {_IN_CELL} if is_data else parent_tags) for cell in row_cells]
            if not is_data:
                converted += (text for text in texts if text.strip())
            elif row_cells:
                by_column = dict(zip(columns, texts, strict=True))
                converted.append([_format_cell(by_column.get(column, "")) for column in range(columns[-1] + 1)])
        for is_table, run in groupby(converted, lambda item: isinstance(item, list)):
            items = list(run)
            blocks += [_format_table(list(map(list, items)))] if is_table else map(str, items)
        return "\n\n{}\n\n".format("\n\n".join(block.strip() for block in blocks))


def _find_children(parent: Tag, names: tuple[str, ...]) -> list[Tag]:
    return [child for child in parent.children if isinstance(child, Tag) and child.name in names]


def _iter_code(element: Tag) -> Iterator[str]:
    """Yield the text of a code block. Some highlighters end each line with a <br>, or put it in a block of its own."""
    for child in element.children:
        if not isinstance(child, Tag):
            yield str(child)
        elif child.name == "br":
            yield "\n"
        else:
            yield (code := "".join(_iter_code(child)))
            following = child.next_sibling
            is_ended = code.endswith("\n") or (isinstance(following, NavigableString) and following.startswith("\n"))
            if child.name in ("div", "p", "li", "tr") and not is_ended:
                yield "\n"


def _is_list_of_items(element: Tag | None) -> bool:
    """Return whether an element is a list that has nothing but its items, which then need no blank lines."""
    if element is None or element.name not in ("ol", "ul"):
        return False
    return all(child.name == "li" if isinstance(child, Tag) else not str(child).strip() for child in element.children)


def _has_marks(element: Tag, text: str) -> bool:
    """Return whether an inline element, whose Markdown is `text`, holds a block that starts with a mark."""
    return "\n" in text and element.find((*_MARKED_BLOCKS, *HEADING_TAGS)) is not None


def _format_cell(text: str) -> str:
    return _LINE_BREAKS.sub("<br>", text.strip()).replace("|", "\\|")


def _format_table(rows: list[list[str]]) -> str:
    """Return rows as a table. Markdown needs a header, so the first row serves, and only that one is padded."""
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * width, *rows[1:]))


def _emphasize(text: str, delimiters: str) -> str:
    before, after, inner = _split_margins(text)
    if not inner or "\n" in inner:
        return text
    return f"{before}{delimiters[0]}{inner}{delimiters[1]}{after}"


def _mark_emphasis(markdown: str, delimiters: str, mark: str, fallback: str = "{}") -> str:
    """Replace each pair of `delimiters` with `mark`, or use `fallback` if that would be misread, as in `**注：**文`.

    Runs that touch become one, since word processors split them at will.
    """
    start, end = delimiters[0], delimiters[1]

    def replace(match: re.Match[str]) -> str:
        inner, text = match[1], match.string
        before, after = text[max(match.start() - 1, 0) : match.start()], text[match.end() : match.end() + 1]
        is_misread = (before.isalnum() and not inner[0].isalnum()) or (after.isalnum() and not inner[-1].isalnum())
        return fallback.format(inner) if is_misread else f"{mark}{inner}{mark}"

    return re.sub(f"{start}([^{end}]+){end}", replace, markdown.replace(end + start, ""))


def _split_margins(text: str) -> tuple[str, str, str]:
    """Return the white space before `text` and after it, and the text without those."""
    return text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :], text.strip()


def _quote_code(code: str) -> str:
    quote = "`" * (_count_backticks(code) + 1)
    padding = " " if "`" in code else ""
    return f"{_CODE[0]}{quote}{padding}{code}{padding}{quote}{_CODE[1]}"


def _count_backticks(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code)), default=0)


def _escape_url(url: str) -> str:
    url = _URL_MARK.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), url)
    return _ENTITY_START.sub("&amp;", url)
