"""Chooses the title of a document from what the file states, its name, its first lines and the link to it."""

import re

_MAX_TITLE_LENGTH = 120
_GENERIC_LINK_TEXT = re.compile(
    r"""(?:[\W\d_] | download | view | open | read | click | here | now | more | the | this | file | link | to
        | pdf | ofd | docx? | xlsx? | pptx? | zip | [km]i?b
        | 点击 | 请 | 此处 | 这里 | 立即 | 在线 | 下载 | 查看 | 预览 | 文件 | 附件(?!\s*\d))*+""",
    re.IGNORECASE | re.VERBOSE,
)


def is_generic_link_text(text: str) -> bool:
    """Return whether a link's text does not say which file it leads to, as with "Download (PDF, 2 MB)" or none."""
    return _GENERIC_LINK_TEXT.fullmatch(text) is not None


def shorten_title(title: str) -> str:
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[:_MAX_TITLE_LENGTH]}…"
