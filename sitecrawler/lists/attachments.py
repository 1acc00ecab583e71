"""Which links of an article are attachments."""

import re
from dataclasses import dataclass

from lxml import etree

from sitecrawler.extract.media import DOWNLOAD_SCRIPT, FILE_ENDINGS, NAMES_A_FILE, ending_of
from sitecrawler.extract.nodes import Element, Node
from sitecrawler.extract.urls import after_host, resolve
from sitecrawler.lists.anchors import links_in, title_of
from sitecrawler.lists.furniture import is_in_furniture

_PAGE_PARAMETER = re.compile(r"\.s?html?(?:\?|$)|[?&](?:page|pageno|wbtreeid|cat|catid)=", re.IGNORECASE)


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
        if url and _is_attachment(link, url, label) and (link in inside or not is_in_furniture(link)):
            found.setdefault(url, Attachment(url, label))
    return list(found.values())


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    address = after_host(url)
    if link.get("download") is not None or NAMES_A_FILE.search(address.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        return False  # a frame with a viewer in it
    is_named = NAMES_A_FILE.search(label) or NAMES_A_FILE.search(address)
    if is_named and not re.search(r"\.s?html?(?:\?|$)", address):
        return True
    if ending_of(url) in FILE_ENDINGS:
        return bool(label) and link.find(".//img") is None  # a picture or a recording that is offered by name
    return bool(DOWNLOAD_SCRIPT.search(address)) and (
        "fileid=" in address.lower() or not _PAGE_PARAMETER.search(address)
    )
