"""Chooses the title of a document from what the file states, its name, its first lines and the link to it."""

import re

from sitecrawler.extract.documents.files import READABLE_EXTENSIONS
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS
from sitecrawler.extract.text import normalize_space
from sitecrawler.formatting import truncate

_MAX_TITLE_LENGTH = 120
_TITLE_LINES = 5
# A line of this length that goes on in lower case on the next is a paragraph that wraps.
_WRAPPED_LINE_LENGTH = 70
_USELESS_TITLE = lazy_regex(
    rf"""^microsoft\ (?:office\ )?(?:word|excel|powerpoint)\ - | ^新建 | ^[a-z]:\\ | [\ufffd] | [\xa1-\xff]{{4}}
    | \.(?:{"|".join(sorted(READABLE_EXTENSIONS | FILE_EXTENSIONS))}|txt|dvi|tex|indd|cdr|qx[dp]|pub|pages|ps|html?)$
    | ^[\W\d_]* (?:
        untitled(?:\ document)? | unnamed | unknown | anonymous | unspecified | none | title | (?:word\ )?document
        | (?:powerpoint\ )?(?:presentation|演示文稿) | slide | sheet | book | print | about:blank | \w
        | 无标题 | 未命名 | 标题 | 文档 | 幻灯片 | 工作[簿表] | 下载 | 附[件表录]?[一二三四五六七八九十]*
    )? [\W\d_]*$""",
    re.IGNORECASE | re.VERBOSE,
)
# This matches a file's name without its extension, such as W020260405 or final_report.
_CODE_NAME = lazy_regex(r"(?=.*(?:[\d_]|-.*-))[!-~]+")
# Official Chinese papers begin with the name of their office and a reference number, above the heading.
_LETTERHEAD = lazy_regex(r".{2,30}[局厅部委会府室院校学司心处]文件|.{1,12}[〔\[【(（] ?\d{4} ?[〕\]】)）][\d ]+号")
_SENTENCE = lazy_regex(r"[。；]|，.*，|[，,;]$|(?:\S+ ){4}\S*[a-z]{4}\.(?:$| )")
_FILE_EXTENSION = lazy_regex(r"\.[A-Za-z0-9]{1,8}$")
_MARKDOWN_HEADING = lazy_regex(r"^#{1,6} ")
_GENERIC_LINK_TEXT = lazy_regex(
    r"""(?:[\W\d_] | download | view | open | read | click | here | now | more | the | this | file | link | to
        | pdf | ofd | docx? | xlsx? | pptx? | zip | [km]i?b
        | 点击 | 请 | 此处 | 这里 | 立即 | 在线 | 下载 | 查看 | 预览 | 文件 | 附件(?!\s*\d))*+""",
    re.IGNORECASE | re.VERBOSE,
)


def choose_title(metadata_title: str, lines: list[str], file_name: str, heading: str = "") -> tuple[str, bool]:
    """Return a document's title, and False if it is only a stopgap that the text of a link to it should replace.

    The title is the first meaningful one of `metadata_title`, the file name's stem if it has a space or non-ASCII text,
    the `heading` that the layout shows, and a heading in the first `lines`. The stopgap is the opening of the text, or
    else `file_name`. The title in the metadata is often useless: a program's default, or the name of a file.
    """
    stated, stem = normalize_space(metadata_title), normalize_space(_FILE_EXTENSION.sub("", file_name))
    # A person chose a name such as 招标文件.pdf, while a program generated W020260405123.pdf.
    is_named_by_person = " " in stem or not stem.isascii()
    candidates = [
        "" if _CODE_NAME.fullmatch(stated) or stated.lower() == stem.lower() else stated,
        stem if is_named_by_person else "",
        heading,
    ]
    if title := next(filter(_is_meaningful, candidates), None):
        return shorten_title(title), True
    for line, following in zip(lines[:_TITLE_LINES], [*lines[1 : _TITLE_LINES + 1], ""], strict=False):
        if _is_meaningful(line) and not _is_letterhead(line):
            is_wrapped = len(line) >= _WRAPPED_LINE_LENGTH and following[:1].islower()
            return shorten_title(_MARKDOWN_HEADING.sub("", line)), is_heading(line) and not is_wrapped
    return shorten_title(file_name), False


def is_heading(text: str) -> bool:
    """Return whether `text` can be a document's heading: it is short and meaningful, and no sentence or letterhead."""
    is_short = len(text) <= _MAX_TITLE_LENGTH
    return is_short and _is_meaningful(text) and not (_SENTENCE.search(text) or _is_letterhead(text))


def is_generic_link_text(text: str) -> bool:
    """Return whether a link's text does not say which file it leads to, as with "Download (PDF, 2 MB)" or none."""
    return _GENERIC_LINK_TEXT.fullmatch(text) is not None


def shorten_title(title: str) -> str:
    return truncate(title, _MAX_TITLE_LENGTH)


def _is_meaningful(text: str) -> bool:
    return not _USELESS_TITLE.search(text[: 4 * _MAX_TITLE_LENGTH])


def _is_letterhead(text: str) -> bool:
    return _LETTERHEAD.fullmatch(text.replace(" ", "")) is not None
