"""Works out the name of a downloaded file, and makes the name safe to use on disk."""

import mimetypes
import re
import unicodedata
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote_to_bytes, urlsplit

from sitecrawler.extract.encodings import detect_encoding
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.responses.page_source import PageSource

_UNSAFE_CHARACTER = lazy_regex(r'[<>:"/\\|?*]')
_RESERVED_ON_WINDOWS = lazy_regex(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_EXTENSION = lazy_regex(r"\.[A-Za-z0-9]{1,8}$")
# The extension of a download script is not that of the file which the script serves.
_SCRIPT_EXTENSION = lazy_regex(r"\.(?:jsp|php|aspx?|ashx|do|action|cgi|s?html?)$", re.IGNORECASE)
_MAX_STEM_BYTES = 180


def choose_file_name(source: PageSource, label: str) -> str:
    """Return a safe name under which to save a download.

    It is the first with a file extension (not .php or the like) among the Content-Disposition name, the URL's name and
    `label`, the link's text. Failing that, it is the header's name, or `label` with the Content-Type's extension.
    """
    header_name = _get_header_name(source)
    for name in (header_name, _get_url_name(source.url), label):
        if _EXTENSION.search(name) and not _SCRIPT_EXTENSION.search(name):
            return sanitize_file_name(name)
    extension = mimetypes.guess_extension(source.media_type) or ""
    return sanitize_file_name(header_name or f"{label or 'file'}{extension}")


def get_download_name(source: PageSource) -> str:
    """Return the sanitized file name from Content-Disposition, or else the URL, without an extension such as .php."""
    return sanitize_file_name(_SCRIPT_EXTENSION.sub("", _get_header_name(source) or _get_url_name(source.url)))


def sanitize_file_name(name: str) -> str:
    """Return `name` as a file name that is valid on any operating system, and cannot point into another folder."""
    name = _UNSAFE_CHARACTER.sub("_", re.split(r"[/\\]", name)[-1])
    name = "".join(char for char in name if unicodedata.category(char)[0] != "C").strip(" .-~")
    extension = match[0] if (match := _EXTENSION.search(name)) else ""
    stem = name.removesuffix(extension).encode()[:_MAX_STEM_BYTES].decode(errors="ignore").rstrip(" .") or "file"
    if _RESERVED_ON_WINDOWS.match(stem):
        stem = f"_{stem}"
    return stem + extension


def _get_url_name(url: str) -> str:
    return _decode_name(urlsplit(url).path.rpartition("/")[2])


def _get_header_name(source: PageSource) -> str:
    """Return the file name in the Content-Disposition header, or "". `filename*` takes precedence."""
    header = Message()
    header["content-disposition"] = source.headers.get("content-disposition", "")
    names = [value for key, value in header.get_params([], "content-disposition") if key == "filename"]
    if extended := next((name for name in names if isinstance(name, tuple)), None):
        return collapse_rfc2231_value(extended)
    return _decode_name(names[0]) if names else ""


def _decode_name(name: str) -> str:
    """Decode a file name that an old server sent as UTF-8 or GBK, percent-escaped or raw, without declaring which."""
    raw = unquote_to_bytes(name.encode("latin-1", "replace"))
    return raw.decode(detect_encoding(raw, "gb18030"), "replace")
