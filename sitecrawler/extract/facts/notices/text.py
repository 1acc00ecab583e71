"""Prepares the text of a notice for reading, by undoing what its layout did to the words."""

import html
import re
from bisect import bisect_right
from itertools import islice

from sitecrawler.extract.facts.notices.vocabulary import term
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import remove_spaces, shorten

# A notice states its facts within this many characters. The limit bounds the time that any page can take.
MAX_CHARACTERS = 30_000
MAX_QUOTE_CHARACTERS = 200
# This joins the parts of a quote that are apart on the page, such as a column's heading and its cell.
ELLIPSIS = " … "

_MAX_MARKUP_CHARACTERS = 500_000
_MAX_DELETIONS = 100
_STRUCK_OUT = lazy_regex(r"<(?:(s|del|strike)\b[^<>]{0,300}|(\w{1,6}) [^<>]{0,300}line-through[^<>]{0,300})>")
_TAG = lazy_regex(r"<[^<>]*>")

_HAN = "[\u4e00-\u9fff]"
_PUNCTUATION = "（），；？"
_ASCII_PUNCTUATION = str.maketrans(_PUNCTUATION, "(),;?")
# Full-width forms become ASCII, except the punctuation that names and quotes should keep.
_ASCII_FORMS = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) not in _PUNCTUATION}
_ASCII_FORMS |= str.maketrans({"￥": "¥", "\xa0": " ", "\u3000": " ", "\u200b": "", "\r": "", "︰": ":", "∶": ":"})
# A Chinese keyboard types 。 for a decimal point. The traditional units are replaced only in sums, and not in names.
_VARIANT_IN_AMOUNT = lazy_regex(r"(?<=\d)。(?=\d+ ?(?:[万萬元\t\n]|$))|[萬億](?=[元)）])")
_PLAIN_IN_AMOUNT = {"。": ".", "萬": "万", "億": "亿"}
# Labels are spaced out to line up, as in "名 称". Editors and PDFs break dates anywhere.
_SPACED_OUT = lazy_regex(
    rf"(?<!{_HAN}){_HAN}(?: {_HAN}){{1,7}}(?!{_HAN})"
    r"|2\s?0\s?\d\s?\d\s?年\s?\d\s?(?:\d\s?)?月\s?\d\s?(?:\d\s?)?日"
    r"(?:\s?(?:[上下]\s?午\s?)?\d\s?(?:\d\s?)?[:时点](?:\s?\d\s?\d(?:\s?分)?)?)?"
)
# A line that starts with punctuation or a unit continues the line before it, as does one after an opening bracket.
_BROKEN_LINE = lazy_regex(
    r"\n(?=[、:，,。）)；;]|\.\d|-\w|[(（]?万?元[)）整]?(?!\w)|[(（]北京时间|[至号]$)"
    r"|(?<=[(（¥、至])\n|(?<=[a-zA-Z\d]-)\n|(?<=人民币)\n(?=[\d¥])",
    re.MULTILINE,
)
_BARS = lazy_regex(r"^ ?\| ?| ?\| ?$|^ | $", re.MULTILINE)
# In a PDF, a full line of prose runs on into the next, unless that has a number or a label of its own.
_WRAPPED_LINE = lazy_regex(
    r"(?<=[^\n\t]{28}[^\n\t。；;.:])\n"
    r"(?![\d一二三四五六七八九十]{1,3}[、.]|[(（]|[^\n\d]{0,14}:)"
)


class NoticeText:
    """Holds a notice's text with ASCII punctuation, and knows which passages a correction gives as old or new."""

    def __init__(self, text: str, *, is_wrapped: bool = False) -> None:
        self.is_cut = len(text) >= MAX_CHARACTERS
        text = re.sub(" {2,}", " ", text[:MAX_CHARACTERS].translate(_ASCII_FORMS))
        text = _VARIANT_IN_AMOUNT.sub(lambda match: _PLAIN_IN_AMOUNT[match[0]], text)
        text = re.sub("\n{2,}", "\n", _BARS.sub("", text))
        text = _SPACED_OUT.sub(lambda match: re.sub("[ \n]", "", match[0]), text)
        text = term("layout.time_label").sub(" ", _BROKEN_LINE.sub("", text))
        self.is_chinese = bool(term("layout.han").search(text))
        if is_wrapped and self.is_chinese:
            text = _WRAPPED_LINE.sub("", text)
        self._original = _label_changed_cells(text)[: 2 * MAX_CHARACTERS]
        self.text = self._original.translate(_ASCII_PUNCTUATION)
        self._changes: list[tuple[int, str]] = []

    def mark_changes(self) -> None:
        """Find the words that introduce old and new wording. Call this only for a correction."""
        marks = [(match.start(), age) for age in ("old", "new") for match in term(f"change.{age}").finditer(self.text)]
        sections = re.finditer(f"^{term('layout.section').pattern}", self.text, re.MULTILINE)
        self._changes = sorted([*marks, *((section.start(), "") for section in sections)])

    def get_age(self, position: int) -> str:
        """Return "old" or "new" if the text at `position` is given as such, and otherwise ""."""
        index = bisect_right(self._changes, (position,))
        return self._changes[index - 1][1] if index else ""

    def restore(self, words: str) -> str:
        """Return words from the text with the punctuation that the page gave them."""
        start = self.text.find(words)
        return words if start < 0 else self._original[start : start + len(words)]

    def quote(self, *passages: str) -> str:
        """Return these passages of the text as one short line."""
        quote = ELLIPSIS.join(" ".join(self.restore(passage).split()) for passage in passages[:MAX_QUOTE_CHARACTERS])
        return shorten(quote, MAX_QUOTE_CHARACTERS)


def normalize_line(line: str) -> str:
    """Return a title or a label in the form that the vocabulary expects."""
    return line.translate(_ASCII_FORMS).translate(_ASCII_PUNCTUATION).strip()


def remove_struck_out(text: str, markup: str | None) -> str:
    """Return `text` without the words that `markup` strikes out. No HTML is parsed, as this is not in the sandbox."""
    markup = (markup or "")[:_MAX_MARKUP_CHARACTERS]
    tags = list(islice(_STRUCK_OUT.finditer(markup), _MAX_DELETIONS))
    if not tags:
        return text
    kept = list(text := text[: 2 * MAX_CHARACTERS])
    # The markup reads as the text does, so apart from white space each character has the same place in both.
    places = [index for index, character in enumerate(text) if not character.isspace()]
    unspaced = remove_spaces(text)
    count = position = 0
    for tag in tags:
        count += len(_read_markup(markup[position : tag.start()]))
        position = tag.start()
        words = _read_markup(markup[tag.end() : tag.end() + 2000].partition(f"</{tag[1] or tag[2]}>")[0])
        is_in_place = unspaced.startswith(words, count)
        if is_in_place or unspaced.count(words) == 1:
            start = count if is_in_place else unspaced.find(words)
            for index in places[start : start + len(words)]:
                kept[index] = ""
    return "".join(kept)


def _read_markup(markup: str) -> str:
    # A longer character reference than any real one would be refused as a number.
    return remove_spaces(html.unescape(re.sub(r"&#\d{9,}", "", _TAG.sub("", markup))))


def _label_changed_cells(text: str) -> str:
    """Return `text` with each row of a table of old and new wording as lines, each cell after its column's heading."""
    lines: list[str] = []
    headings: list[str] = []
    for line in text.split("\n"):
        cells = line.split("\t")
        if all(any(map(term(f"change.{age}_column").fullmatch, cells)) for age in ("old", "new")):
            is_change = [
                term("change.old_column").fullmatch(cell) or term("change.new_column").fullmatch(cell) for cell in cells
            ]
            headings = [f"{match[0]}:" if match else "" for match in is_change]
        elif len(cells) == len(headings):
            lines += [heading + cell for heading, cell in zip(headings, cells, strict=True) if cell]
        else:
            headings = []
            lines.append(line)
    return "\n".join(lines)
