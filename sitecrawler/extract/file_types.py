"""Tells files from pages."""

import re

# Endings that pages can have too (/wiki/Node.js, /cgi-bin/list.py) are left to the Content-Type.
ARCHIVE_EXTENSIONS = frozenset("7z bz2 cab gz lz lzma rar tar tbz2 tgz txz xz zip zst".split())
DOCUMENT_EXTENSIONS = frozenset(
    "caj chm doc docx dwg epub mobi odp ods odt ofd pdf pps ppt pptx rtf wps xls xlsx".split()
)
IMAGE_EXTENSIONS = frozenset("avif bmp gif jfif jpeg jpg png svg webp".split())
_OTHERS = frozenset(
    """apk bin deb dmg exe img iso jar msi pkg rpm war whl torrent 3gp aac aiff amr ape asf avi f4v flac flv m4a m4v
    mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus ra rm rmvb swf wav webm wma wmv eps heic ico psd tif tiff
    eot otf ttf woff woff2""".split()
)
FILE_EXTENSIONS = ARCHIVE_EXTENSIONS | DOCUMENT_EXTENSIONS | IMAGE_EXTENSIONS | _OTHERS

_ENDINGS = "|".join(sorted(ARCHIVE_EXTENSIONS | DOCUMENT_EXTENSIONS | {"csv", "txt", "dps", "et"}))
ATTACHMENT_NAME = re.compile(rf"\.(?:{_ENDINGS})(?:$|[&?;\s(（])", re.IGNORECASE)
# With something that picks the file: /download/index.html is a site's page of downloads.
DOWNLOAD_SCRIPT = re.compile(
    r"(?:down(?:load|file|\b)|attach|getfile|filedown|fujian)[^?]*(?:\?.*=|/[\w-]*\d[\w-]*/?$)", re.IGNORECASE
)

# Asked for HTML, some picture hosts redirect to a page around the picture.
ACCEPT_IMAGES = "image/*,*/*;q=0.8"

# Download scripts on old sites send these as text/html.
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"Rar!\x1a", b"{\\rtf")
# And before the file, the blank lines of their own source.
LEADING_PADDING = re.compile(rb"\A(?:\xef\xbb\xbf|\s)+")
_PICTURE_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF.{4}WEBP|.{4}ftypavi[fs]|BM.{4}\0{4}", re.DOTALL)


def get_extension(url: str) -> str:
    return url.partition("?")[0].rpartition(".")[2].lower()


def may_be_file_url(address: str) -> bool:
    """By what follows the host in its URL."""
    return bool(
        get_extension(address) in FILE_EXTENSIONS or ATTACHMENT_NAME.search(address) or DOWNLOAD_SCRIPT.search(address)
    )


def has_file_signature(body: bytes) -> bool:
    return LEADING_PADDING.sub(b"", body[:1024]).startswith(_SIGNATURES) or has_image_signature(body)


def has_image_signature(body: bytes) -> bool:
    return _PICTURE_SIGNATURE.match(body) is not None


# MERGED extract.scripts: Tells the pages that a browser may show otherwise than they were sent.


_SCRIPT = re.compile(r"""<script\b(?![^<>]{0,200}\btype\s*=\s*["']?[\w/+]*json)|\sonload\s*=""", re.IGNORECASE)
# Old sites send JSON, JSONP and XML as text/html.
_DATA = re.compile(r"\s*(?:[\w$.]{1,100}\s*\(\s*)?[{\[]")
_PAGE = re.compile(r"<(?:html|head|body|!doctype html)\b", re.IGNORECASE)


def is_scripted_page(text: str) -> bool:
    if _DATA.match(text) or not _SCRIPT.search(text):
        return False
    before, cdata, _ = text.partition("<![CDATA[")
    return not cdata or bool(_PAGE.search(before) or _SCRIPT.search(before))
