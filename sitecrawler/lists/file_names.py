"""What to call a saved file."""

import mimetypes
import re
import unicodedata
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote_to_bytes, urlsplit

from sitecrawler.extract.page_source import PageSource

_UNSAFE = re.compile(r'[<>:"/\\|?*]')
_RESERVED = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_ENDING = re.compile(r"\.[A-Za-z0-9]{1,8}$")
_SCRIPT_ENDING = re.compile(r"\.(?:jsp|php|aspx?|ashx|do|action|cgi|s?html?)$", re.IGNORECASE)
# Some GBK is valid UTF-8 too: 通知 reads as two accents, with no letter to carry them.
_NOT_FROM_UTF8 = re.compile(r"\ufffd|[\u0250-\u02ff]|(?<![^\W\d])[\u0300-\u036f\u0591-\u05c7]")
_LONGEST_NAME_BYTES = 180


def choose_file_name(document: PageSource, label: str) -> str:
    """Safe on any system, and with the ending that opens it."""
    names = [_disposed_name(document), _name_in(document.url), label]
    name = next((name for name in names if _ENDING.search(name) and not _SCRIPT_ENDING.search(name)), None)
    name = name or names[0] or f"{label or 'file'}{mimetypes.guess_extension(document.media_type) or ''}"
    return sanitize_file_name(name)


def get_download_name(document: PageSource) -> str:
    """What the server or the address calls it. The ending of a download script says nothing of the file."""
    return sanitize_file_name(_SCRIPT_ENDING.sub("", _disposed_name(document) or _name_in(document.url)))


def sanitize_file_name(name: str) -> str:
    name = re.split(r"[/\\]", name)[-1]
    name = "".join(each for each in _UNSAFE.sub("_", name) if unicodedata.category(each)[0] != "C").strip(" .-~")
    ending = found[0] if (found := _ENDING.search(name)) else ""
    stem = name.removesuffix(ending).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").rstrip(" .") or "file"
    return "_" * bool(_RESERVED.match(stem)) + stem + ending


def _name_in(url: str) -> str:
    return _decoded(urlsplit(url).path.rpartition("/")[2])


def _disposed_name(document: PageSource) -> str:
    header = Message()
    header["content-disposition"] = document.headers.get("content-disposition", "")
    names = [value for key, value in header.get_params([], "content-disposition") if key == "filename"]
    if extended := next((name for name in names if isinstance(name, tuple)), None):
        return collapse_rfc2231_value(extended)
    return _decoded(names[0]) if names else ""


def _decoded(name: str) -> str:
    """Old servers send a name as UTF-8 or GBK, escaped or raw, and do not say which."""
    raw = unquote_to_bytes(name.encode("latin-1", "replace"))
    as_utf8 = raw.decode(errors="replace")
    return raw.decode("gb18030", "replace") if _NOT_FROM_UTF8.search(as_utf8) else as_utf8
