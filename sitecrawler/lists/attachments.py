"""Which links of an article are attachments, and what to call the files."""

import mimetypes
import re
import unicodedata
from dataclasses import dataclass
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote_to_bytes, urlsplit

from lxml import etree

from sitecrawler.extract.media import ARCHIVES, DOCUMENTS, FILE_ENDINGS, ending_of
from sitecrawler.extract.nodes import Element, Node
from sitecrawler.extract.urls import resolve
from sitecrawler.lists.anchors import links_in, title_of
from sitecrawler.lists.messages import Document

_ENDINGS = "|".join(sorted(ARCHIVES | DOCUMENTS | {"csv", "txt", "dps", "et"}))
_NAMES_A_FILE = re.compile(rf"\.(?:{_ENDINGS})(?:$|[&?;\s(（])", re.IGNORECASE)
# With something that picks the file: /download/index.html is a site's page of downloads.
_DOWNLOAD_SCRIPT = re.compile(
    r"(?:down(?:load|file|\b)|attach|getfile|filedown|fujian)[^?]*(?:\?.*=|/[\w-]*\d[\w-]*/?$)", re.IGNORECASE
)
_PAGE_PARAMETER = re.compile(r"\.s?html?(?:\?|$)|[?&](?:page|pageno|wbtreeid|cat|catid)=", re.IGNORECASE)
_FURNITURE = re.compile(r"(?<![a-z])(?:nav|navbar|menu|header|footer|foot|aside|sidebar)(?![a-z])")
_UNSAFE = re.compile(r'[<>:"/\\|?*]')
_RESERVED = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_ENDING = re.compile(r"\.[A-Za-z0-9]{1,8}$")
_SCRIPT_ENDING = re.compile(r"\.(?:jsp|php|aspx?|ashx|do|action|cgi|s?html?)$", re.IGNORECASE)
# Some GBK is valid UTF-8 too: 通知 reads as two accents, with no letter to carry them.
_NOT_FROM_UTF8 = re.compile(r"\ufffd|[\u0250-\u02ff]|(?<![^\W\d])[\u0300-\u036f\u0591-\u05c7]")
_LONGEST_NAME_BYTES = 180


@dataclass(frozen=True, slots=True)
class Attachment:
    url: str
    label: str


def find_attachments(page: Node, content: list[Node], base: str, encoding: str) -> list[Attachment]:
    """Those in the text, and those under it, where many sites put them. Menus and footers have the site's own."""
    inside = {link for node in content if isinstance(node, Element) for link in node.root.iter()}
    root: etree._Element = page.tree.root
    frames = [(each, each.get("src") or each.get("data") or "") for each in root.iter("iframe", "embed", "object")]
    found: dict[str, Attachment] = {}
    for link, href in (*links_in(root), *frames):
        url, label = resolve(base, href, encoding), title_of(link)
        if url and _is_attachment(link, url, label) and (link in inside or not _is_in_furniture(link)):
            found.setdefault(url, Attachment(url, label))
    return list(found.values())


def file_name(document: Document, label: str) -> str:
    """Safe on any system, and with the ending that opens it."""
    from_url = _decoded(urlsplit(document.url).path.rpartition("/")[2])
    names = [_disposed_name(document), from_url, label]
    name = next((name for name in names if _ENDING.search(name) and not _SCRIPT_ENDING.search(name)), None)
    name = name or names[0] or f"{label or 'file'}{mimetypes.guess_extension(document.media_type) or ''}"
    return safe_name(name)


def safe_name(name: str) -> str:
    name = re.split(r"[/\\]", name)[-1]
    name = "".join(each for each in _UNSAFE.sub("_", name) if unicodedata.category(each)[0] != "C").strip(" .-~")
    ending = found[0] if (found := _ENDING.search(name)) else ""
    stem = name.removesuffix(ending).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore").rstrip(" .") or "file"
    return "_" * bool(_RESERVED.match(stem)) + stem + ending


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    address = url.split("/", 3)[3]
    if link.get("download") is not None or _NAMES_A_FILE.search(address.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        return False  # a frame with a viewer in it
    is_named = _NAMES_A_FILE.search(label) or _NAMES_A_FILE.search(address)
    if is_named and not re.search(r"\.s?html?(?:\?|$)", address):
        return True
    if ending_of(url) in FILE_ENDINGS:
        return bool(label) and link.find(".//img") is None  # a picture or a recording that is offered by name
    return bool(_DOWNLOAD_SCRIPT.search(address)) and (
        "fileid=" in address.lower() or not _PAGE_PARAMETER.search(address)
    )


def _is_in_furniture(link: etree._Element) -> bool:
    boxes = [box for box in link.iterancestors() if box.tag not in ("html", "body")][:5]
    if any(box.tag in ("article", "main") for box in boxes):
        return False
    return any(_FURNITURE.search(f"{box.tag} {box.get('class', '')} {box.get('id', '')}".lower()) for box in boxes)


def _disposed_name(document: Document) -> str:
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
