"""Converts a stored page to GitHub Flavored Markdown."""

import re
from collections.abc import Iterator
from itertools import count, groupby

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

from sitecrawler.extract.content import build_attachment_html, build_content_html, text_to_html
from sitecrawler.extract.layout import WRAPPED_CHINESE
from sitecrawler.extract.sanitizer import DATA_ROW
from sitecrawler.extract.tables import CELL_TAGS, ROW_GROUP_TAGS, place_cells, read_spans
from sitecrawler.extract.text import CONTROL_CHARACTERS
from sitecrawler.items import Page

# The characters that would be read as markup where they stand. Others are left alone, so that pg_dump stays pg_dump.
_INLINE_MARK = re.compile(r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?![\s\d=])|&(?=#?\w+;)")
_BLOCK_MARK = re.compile(r"^(\s*(?:\d{1,9}(?=[.)](?:\s|$)))?)(>|(?<=\d)[.)]|#+(?=\s|$)|[-+=](?=[-=\s]|$))")
_RULE_BAR = re.compile(r"\|(?= ?:?-)")
_SOURCE_SPACE = re.compile(r"[ \t\r\n]+")
_LINE_BREAKS = re.compile(r"[ \t]*\n\s*")
_LATER_LINE = re.compile(r"(?<=\n)(?=.)")
_BACKTICKS = re.compile("`+")
_URL_MARK = re.compile(r"[\s()<>\\|`]")
# This stands among an element's parent tags inside a cell of a row of data, where there can be no blocks.
_IN_CELL = "_cell"
# These control characters delimit emphasis until the characters around it are known.
_STRONG, _EMPHASIS = "\1\2", "\3\4"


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
    return _mark_emphasis(_mark_emphasis(markdown.strip(), _EMPHASIS, "*"), _STRONG, "**")


class _Converter(MarkdownConverter):
    """Extends markdownify with merged cells, layout tables and code in cells, and escapes crawled text."""

    def __init__(self, url: str) -> None:
        super().__init__(heading_style=ATX)
        self._url = url.partition("#")[0]
        self._counters: dict[int, Iterator[int]] = {}

    def process_tag(self, node: Tag, parent_tags: set[str]) -> str:
        if node.name == "table":
            return self._convert_table(node, parent_tags)
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]

    def escape(self, text: str, parent_tags: set[str]) -> str:
        text = _SOURCE_SPACE.sub(" ", text if text.isascii() else WRAPPED_CHINESE.sub("", text))
        text = _BLOCK_MARK.sub(r"\1\\\2", _INLINE_MARK.sub(r"\\\g<0>", text))
        return text if _IN_CELL in parent_tags else _RULE_BAR.sub(r"\\|", text)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        href = str(el.get("href", ""))
        if not (href and text.strip()) or "_noformat" in parent_tags or "\n\n" in text.strip():
            return text
        target = _escape_url(self._url + href if href.startswith("#") else href)
        if text.startswith("\n\n"):  # The link is around one block, such as a heading.
            mark = re.match(r"\s*(?:#+ )?", text)
            return f"{mark[0]}[{text[mark.end() :].strip()}]({target})\n\n" if mark else text
        before, after, text = _split_margins(text)
        return f"{before}[{text}]({target}){after}"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:
            return ""
        return f"![{self.escape(str(el.get('alt', '')), parent_tags)}]({_escape_url(str(el['src']))})"

    def convert_b(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _emphasize(text, _STRONG, parent_tags & {"b", "strong", "_noformat"})

    def convert_em(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _emphasize(text, _EMPHASIS, parent_tags & {"i", "em", "_noformat"})

    convert_strong, convert_i = convert_b, convert_em

    def convert_code(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:
            return text
        before, after, code = _split_margins(_SOURCE_SPACE.sub(" ", text))
        # Two code spans that touch would run into one with backticks inside.
        is_touching = isinstance(el.previous_sibling, Tag) and el.previous_sibling.name == el.name
        return f"{before or (' ' if is_touching else '')}{_quote_code(code)}{after}" if code else text

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        for line_break in el.find_all("br"):
            line_break.replace_with("\n")
        if not (code := el.get_text().strip("\n").rstrip()) or "_noformat" in parent_tags:
            return code
        if _IN_CELL in parent_tags or "_inline" in parent_tags:
            return "\n{}\n".format("\n".join(_quote_code(line) for line in code.split("\n") if line.strip()))
        fence = "`" * max(_count_backticks(code) + 1, 3)
        return f"\n\n{fence}{el.get('lang', '')}\n{code}\n{fence}\n\n"

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: set[str]) -> str:  # noqa: N802
        if _IN_CELL in parent_tags or not text.strip():
            return f"\n\n{text}\n\n"
        return str(super().convert_hN(n, el, text, parent_tags))  # type: ignore[misc]

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Keep the tag, as Markdown allows, because without it 2<sup>31</sup> would read as 231."""
        return f"<{el.name}>{text}</{el.name}>" if text.strip() and "_noformat" not in parent_tags else text

    convert_sub = convert_sup

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_inline" in parent_tags:
            return f" {text.strip()} "
        return f"\n\n{text.strip()}\n\n" if text.strip() else "\n\n"

    # CommonMark has no definition lists, and would read an indented definition as code.
    convert_dt = convert_dd = convert_figure = convert_caption = convert_div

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
        return f"{bullet}{_LATER_LINE.sub(' ' * len(bullet), text.strip())}\n" if text.strip() else ""

    def convert_list(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n{text.strip()}\n\n" if "li" in parent_tags and el.name == "ul" else f"\n\n{text.strip()}\n\n"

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


def _format_cell(text: str) -> str:
    return _LINE_BREAKS.sub("<br>", text.strip()).replace("|", "\\|")


def _format_table(rows: list[list[str]]) -> str:
    """Return rows as a table. Markdown needs a header, so the first row serves, and only that one is padded."""
    width = max(map(len, rows))
    header = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * width, *rows[1:]))


def _emphasize(text: str, delimiters: str, outer_emphasis: set[str]) -> str:
    before, after, inner = _split_margins(text)
    if outer_emphasis or not inner or "\n" in inner:
        return text
    return f"{before}{delimiters[0]}{inner}{delimiters[1]}{after}"


def _mark_emphasis(markdown: str, delimiters: str, mark: str) -> str:
    """Replace each pair of `delimiters` with `mark`, unless Markdown would not read it as emphasis, as in `**注：**文`.

    Runs that touch become one, since word processors split them at will.
    """
    start, end = delimiters[0], delimiters[1]

    def replace(match: re.Match[str]) -> str:
        inner, text = match[1], match.string
        before, after = text[max(match.start() - 1, 0) : match.start()], text[match.end() : match.end() + 1]
        is_misread = (before.isalnum() and not inner[0].isalnum()) or (after.isalnum() and not inner[-1].isalnum())
        return inner if is_misread else f"{mark}{inner}{mark}"

    return re.sub(f"{start}([^{end}]+){end}", replace, markdown.replace(end + start, ""))


def _split_margins(text: str) -> tuple[str, str, str]:
    """Return the white space before `text` and after it, and the text without those."""
    return text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :], text.strip()


def _quote_code(code: str) -> str:
    quote = "`" * (_count_backticks(code) + 1)
    return f"{quote} {code} {quote}" if "`" in code else f"{quote}{code}{quote}"


def _count_backticks(code: str) -> int:
    return max(map(len, _BACKTICKS.findall(code)), default=0)


def _escape_url(url: str) -> str:
    return _URL_MARK.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), url)
