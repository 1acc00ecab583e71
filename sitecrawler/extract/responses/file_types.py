"""Distinguishes web pages from files, by URL, by response headers and by the first bytes of the body."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from enum import Enum, auto

from sitecrawler.extract.lazy_regex import lazy_regex

# Extensions that pages can have too (/wiki/Node.js, /cgi-bin/list.py) are not listed. The Content-Type decides those.
ARCHIVE_EXTENSIONS = frozenset("7z bz2 cab gz lz lzma rar tar tbz2 tgz txz xz zip zst".split())
DOCUMENT_EXTENSIONS = frozenset(
    "caj chm doc docx dwg epub mobi odp ods odt ofd pdf pps ppt pptx rtf wps xls xlsx".split()
)
IMAGE_EXTENSIONS = frozenset("avif bmp gif jfif jpeg jpg png svg webp".split())
_OTHER_EXTENSIONS = frozenset(
    """apk bin deb dmg exe img iso jar msi pkg rpm war whl torrent 3gp aac aiff amr ape asf avi f4v flac flv m4a m4v
    mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus ra rm rmvb swf wav webm wma wmv eps heic ico psd tif tiff
    eot otf ttf woff woff2""".split()
)
FILE_EXTENSIONS = ARCHIVE_EXTENSIONS | DOCUMENT_EXTENSIONS | IMAGE_EXTENSIONS | _OTHER_EXTENSIONS
ATTACHMENT_EXTENSIONS = ARCHIVE_EXTENSIONS | DOCUMENT_EXTENSIONS | {"csv", "txt", "dps", "et"}

ATTACHMENT_NAME = lazy_regex(rf"\.(?:{'|'.join(sorted(ATTACHMENT_EXTENSIONS))})(?:$|[&?;\s(（])", re.IGNORECASE)
# The URL must also identify a file by a parameter or a number, since /download/index.html is an ordinary page.
DOWNLOAD_SCRIPT = lazy_regex(
    r"(?:down(?:load|file|\b)|attach|getfile|filedown|fujian)[^?]*(?:\?.*=|/[\w-]*\d[\w-]*/?$)", re.IGNORECASE
)
HTML_EXTENSION = lazy_regex(r"\.s?html?(?:\?|$)")
WEB_PAGE_URL = lazy_regex(rf"{HTML_EXTENSION.pattern}|[?&](?:page|pageno|wbtreeid|cat|catid)=", re.IGNORECASE)
# The Accept header for images. If a request accepts HTML, some image hosts redirect to a page that wraps the image.
ACCEPT_IMAGES = "image/*,*/*;q=0.8"
# Download scripts often send byte order marks and blank lines from their own source code before the file.
LEADING_PADDING = re.compile(rb"\A(?:\xef\xbb\xbf|\s)+")

_FILE_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"Rar!\x1a", b"{\\rtf")
_IMAGE_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF.{4}WEBP|.{4}ftypavi[fs]|BM.{4}\0{4}", re.DOTALL)
_ATTACHMENT_DISPOSITION = lazy_regex(r"^\W*attachment|[;,]\W*attachment\W*(?:[;,]|$)", re.IGNORECASE)
_HTML_TYPE = lazy_regex(r"html(?!help)")
_TEXT_TYPE_SUFFIXES = ("/xml", "+xml", "json", "javascript", "/plain")

_SCRIPT_TAG = lazy_regex(r"""<script\b(?![^<>]{0,200}\btype\s*=\s*["']?[\w/+]*json)|\sonload\s*=""", re.IGNORECASE)
_JSON_OR_JSONP = lazy_regex(r"\s*(?:[\w$.]{1,100}\s*\(\s*)?[{\[]")
_DOCUMENT_TAG = lazy_regex(r"<(?:html|head|body|!doctype html)\b", re.IGNORECASE)


class BodyType(Enum):
    """Enumerates what a response body is: HTML, undeclared (so possibly HTML), other text such as JSON, or a file."""

    HTML = auto()
    UNDECLARED = auto()  # The response has no usable Content-Type, and the body may be a page.
    TEXT = auto()  # The body is XML, JSON, JavaScript or plain text.
    FILE = auto()

    @property
    def may_be_html(self) -> bool:
        return self in (BodyType.HTML, BodyType.UNDECLARED)


def classify_body(content_type: str, content_disposition: str, body: bytes = b"") -> BodyType:
    """Decide from a response's headers and first bytes whether it is a page, other text or a file.

    "Content-Disposition: attachment" or a file's magic bytes override the Content-Type, because download scripts on old
    sites send files as text/html. Omit `body` to classify a download by its headers alone.
    """
    if _ATTACHMENT_DISPOSITION.search(content_disposition) or has_file_signature(body):
        return BodyType.FILE
    media_type = content_type.partition(";")[0].strip().lower()
    if _HTML_TYPE.search(media_type):
        return BodyType.HTML
    if "/" not in media_type:
        head = body[:1024]
        is_binary = b"\0" in head and not head.lstrip().startswith((b"<", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE))
        return BodyType.FILE if is_binary else BodyType.UNDECLARED
    if media_type.endswith(_TEXT_TYPE_SUFFIXES) and not media_type.startswith("image/"):
        return BodyType.TEXT
    return BodyType.FILE


def has_file_signature(body: bytes) -> bool:
    """Return whether `body` starts with the magic bytes of a document, an archive or an image."""
    return LEADING_PADDING.sub(b"", body[:1024]).startswith(_FILE_SIGNATURES) or has_image_signature(body)


def has_image_signature(body: bytes) -> bool:
    """Return whether `body` starts with the magic bytes of a PNG, JPEG, GIF, WebP, AVIF or BMP image."""
    return _IMAGE_SIGNATURE.match(body) is not None


def get_extension(url: str) -> str:
    """Return the text after the last dot of a URL, in lower case and ignoring the query."""
    return url.partition("?")[0].rpartition(".")[2].lower()


def may_be_file_url(path_and_query: str) -> bool:
    """Return whether a URL's path and query suggest a file: they name one, or they call a download script."""
    return bool(
        get_extension(path_and_query) in FILE_EXTENSIONS
        or ATTACHMENT_NAME.search(path_and_query)
        or DOWNLOAD_SCRIPT.search(path_and_query)
    )


def is_scripted_page(text: str) -> bool:
    """Return whether `text` is HTML with JavaScript, so that rendering it in a browser may change its content.

    JSON, JSONP and XML give False even if they quote a script. Old sites send them as text/html.
    """
    if _JSON_OR_JSONP.match(text) or not _SCRIPT_TAG.search(text):
        return False
    before_cdata, cdata, _ = text.partition("<![CDATA[")
    return not cdata or bool(_DOCUMENT_TAG.search(before_cdata) or _SCRIPT_TAG.search(before_cdata))
