"""Picks a document's title. The one that it states is often a program's default, or a file's name."""

import re

from sitecrawler.documents.kinds import READ_ENDINGS
from sitecrawler.extract.layout import tidy

_LONGEST = 120
_LINES_TRIED = 5
_JUNK = re.compile(
    rf"""^microsoft\ (?:office\ )?(?:word|excel|powerpoint)\ - | ^新建 | ^[a-z]:\\ | [\ufffd] | [\xa1-\xff]{{4}}
    | \.(?:{"|".join(sorted(READ_ENDINGS))}|txt|dvi|tex|indd|cdr|html?)$
    | ^[\W\d_]* (?:
        untitled(?:\ document)? | unnamed | unknown | anonymous | unspecified | none | title | (?:word\ )?document
        | (?:powerpoint\ )?(?:presentation|演示文稿) | slide | sheet | book | print | about:blank
        | 无标题 | 未命名 | 标题 | 文档 | 幻灯片 | 工作[簿表] | 下载 | 附[件表录]?[一二三四五六七八九十]*
    )? [\W\d_]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDING = re.compile(r"\.[A-Za-z0-9]{1,8}$")


def title_of(stated: str, lines: list[str], file_name: str) -> str:
    stem = _ENDING.sub("", file_name)
    # W020260405123.pdf was named by a program, and 招标文件.pdf by a person.
    is_worded = " " in stem or not stem.isascii()
    candidates = map(tidy, (stated, stem * is_worded, *lines[:_LINES_TRIED]))
    title = next((each for each in candidates if not _JUNK.search(each)), file_name)
    return title if len(title) <= _LONGEST else f"{title[:_LONGEST]}…"
