"""Finds the files that a row's detail page links to or embeds. This runs in the sandbox."""

from dataclasses import dataclass

from lxml import etree

from sitecrawler.extract.file_types import (
    ATTACHMENT_NAME,
    DOWNLOAD_SCRIPT,
    FILE_EXTENSIONS,
    HTML_EXTENSION,
    WEB_PAGE_URL,
    get_extension,
)
from sitecrawler.extract.nodes import ElementNode, Node
from sitecrawler.extract.urls import resolve_url, strip_origin
from sitecrawler.lists.anchors import get_link_title, is_in_boilerplate, iter_links


@dataclass(frozen=True, slots=True)
class Attachment:
    """Holds the URL of a file that an article links to, and the text of that link."""

    url: str
    label: str


def find_attachments(page: Node, content: list[Node], base_url: str, encoding: str) -> list[Attachment]:
    """Return the files that an article links to or embeds.

    The whole page is searched, because many sites put attachments below the text. Menus and footers are skipped,
    because their files belong to the site and not to the article. Links inside the `content` nodes are never skipped.
    """
    in_content = {element for node in content if isinstance(node, ElementNode) for element in node.root.iter()}
    root: etree._Element = page.tree.root
    frames = [(frame, frame.get("src") or frame.get("data") or "") for frame in root.iter("iframe", "embed", "object")]
    by_url: dict[str, Attachment] = {}
    for link, href in (*iter_links(root), *frames):
        url, label = resolve_url(base_url, href, encoding), get_link_title(link)
        if url and _is_attachment(link, url, label) and (link in in_content or not is_in_boilerplate(link)):
            by_url.setdefault(url, Attachment(url, label))
    return list(by_url.values())


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    path = strip_origin(url)
    if link.get("download") is not None or ATTACHMENT_NAME.search(path.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        return False  # This is a frame that holds a viewer, and not the file itself.
    if (ATTACHMENT_NAME.search(label) or ATTACHMENT_NAME.search(path)) and not HTML_EXTENSION.search(path):
        return True
    if get_extension(url) in FILE_EXTENSIONS:
        # An image or a recording is an attachment only if a text link offers it.
        return bool(label) and link.find(".//img") is None
    return bool(DOWNLOAD_SCRIPT.search(path)) and ("fileid=" in path.lower() or not WEB_PAGE_URL.search(path))
