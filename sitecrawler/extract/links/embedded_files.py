"""Finds the documents that a page shows in place: in <embed> or <object>, or through a viewer such as PDF.js."""

import re
import string
from collections.abc import Callable
from urllib.parse import quote, unquote_to_bytes

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.responses.file_types import ATTACHMENT_NAME, DOWNLOAD_SCRIPT, FILE_EXTENSIONS, get_extension
from sitecrawler.extract.urls import join_url

_DOCUMENT_TYPE = lazy_regex(r"pdf|ofd|msword|ms-excel|ms-powerpoint|officedocument", re.IGNORECASE)
_FILE_PARAM_NAMES = frozenset(["src", "url", "filename"])
# PDFObject is a common library, and the other function belongs to VSB, which many Chinese universities use.
_EMBEDDING_CALL = lazy_regex(r"""(?:PDFObject\.embed|showVsbpdfIframe)\s*\(\s*["']([^"'\s]{1,2000})["']\s*[,)]""")
_FILE_PARAMETER = lazy_regex(r"(?:^|&)(file|url|src|pdf)=([^&]+)", re.IGNORECASE)
_PDFJS_PATH = lazy_regex(r"(?:^|/)viewer\.html?$|pdf\.?js.*/$", re.IGNORECASE)
_VIEWER_PATH = lazy_regex(r"view|embed|pdf", re.IGNORECASE)


def get_embedded_href(tag: str, get_attribute: Callable[[str], str | None]) -> str | None:
    """Return the unresolved URL of the document that an element embeds, or None if it embeds none, or only media."""
    if href := get_attribute("pdfsrc"):  # WebPlus, another system of Chinese universities, makes a viewer of this.
        return href
    if tag == "param":
        href = get_attribute("value") if (get_attribute("name") or "").lower() in _FILE_PARAM_NAMES else None
    elif tag in ("embed", "object"):
        href = get_attribute("src") or get_attribute("data")
    if not href:
        return None
    href, media_type = href.partition("#")[0], get_attribute("type") or ""
    if _DOCUMENT_TYPE.search(media_type) or ATTACHMENT_NAME.search(href) or _find_viewed_href(href):
        return href
    is_media = media_type or get_extension(href) in FILE_EXTENSIONS
    return href if not is_media and DOWNLOAD_SCRIPT.search(href) else None


def find_script_embeds(code: str) -> list[str]:
    """Return the unresolved URLs of the PDFs that a script embeds by calling a well-known function."""
    return _EMBEDDING_CALL.findall(code) if "PDFObject" in code or "showVsbpdf" in code else []


def unwrap_viewer(base: str, href: str, encoding: str) -> str | None:
    """Return the absolute URL of the document that a link such as `viewer.html?file=a.pdf` shows, or else None."""
    if not (file_href := _find_viewed_href(href)) or not (viewer_url := join_url(base, href, encoding)):
        return None
    return join_url(viewer_url, file_href)


def _find_viewed_href(href: str) -> str | None:
    """Return the URL in a viewer's query, which is relative to the viewer.

    A script, unlike an .html file, may itself serve the file that its query names. So it counts only with a full URL.
    """
    path, _, query = href.partition("#")[0].partition("?")
    if not query or not _VIEWER_PATH.search(path):
        return None
    for name, escaped in _FILE_PARAMETER.findall(query):
        value = quote(unquote_to_bytes(escaped), safe=string.punctuation)
        if name == "file" and _PDFJS_PATH.search(path) and ("/" in value or "." in value):
            return value
        if ATTACHMENT_NAME.search(value) and (path.endswith((".html", ".htm")) or re.match("https?://", value)):
            return value
    return None
