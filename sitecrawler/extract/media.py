"""Tells files from pages."""

# Endings that pages can have too (/wiki/Node.js, /cgi-bin/list.py) are left to the Content-Type.
ARCHIVES = frozenset("7z bz2 cab gz lz lzma rar tar tbz2 tgz txz xz zip zst".split())
DOCUMENTS = frozenset("caj chm doc docx dwg epub mobi odp ods odt ofd pdf pps ppt pptx rtf wps xls xlsx".split())
_OTHERS = frozenset(
    """apk bin deb dmg exe img iso jar msi pkg rpm war whl torrent 3gp aac aiff amr ape asf avi f4v flac flv m4a m4v
    mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus ra rm rmvb swf wav webm wma wmv avif bmp eps gif heic ico jpeg jpg
    png psd svg tif tiff webp eot otf ttf woff woff2""".split()
)
FILE_ENDINGS = ARCHIVES | DOCUMENTS | _OTHERS

# Download scripts on old sites send these as text/html.
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"Rar!\x1a", b"\x89PNG", b"\xff\xd8\xff", b"GIF8")


def ending_of(url: str) -> str:
    return url.partition("?")[0].rpartition(".")[2].lower()


def has_file_signature(body: bytes) -> bool:
    return body.startswith(_SIGNATURES)
