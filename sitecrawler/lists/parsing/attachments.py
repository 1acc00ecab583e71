"""Finds the files that a row's detail page links to or embeds. This runs in the sandbox."""

from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from sitecrawler.extract.documents.titles import is_generic_link_text
from sitecrawler.extract.links.embedded_files import find_script_embeds, get_embedded_href, unwrap_viewer
from sitecrawler.extract.links.finder import resolve_link
from sitecrawler.extract.responses.file_types import (
    ATTACHMENT_NAME,
    DOWNLOAD_SCRIPT,
    FILE_EXTENSIONS,
    HTML_EXTENSION,
    WEB_PAGE_URL,
    get_extension,
)
from sitecrawler.extract.selection.nodes import ElementNode, Node
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import strip_origin
from sitecrawler.lists.parsing.anchors import get_link_title, is_in_boilerplate, iter_links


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
    by_url: dict[str, Attachment] = {}
    if url := unwrap_viewer(base_url, base_url, encoding):  # The row links to a viewer.
        by_url[url] = Attachment(url, "")
    frames = ((frame, frame.get("src", "")) for frame in root.iter("iframe"))
    embeds = dict.fromkeys(_iter_embeds(root))
    for link, href in (*iter_links(root), *frames, *embeds):
        if not href or not (url := resolve_link(base_url, href, encoding)):
            continue
        is_embedded = (link, href) in embeds
        # The text inside a frame or an object is only for browsers that cannot show it.
        label = normalize_space(link.get("title", "")) if is_embedded or link.tag == "iframe" else get_link_title(link)
        is_file = is_embedded or unwrap_viewer(base_url, href, encoding) or _is_attachment(link, url, label)
        # An icon or a "Download" button may come before the link that names the file.
        is_better = url not in by_url or (is_generic_link_text(by_url[url].label) and not is_generic_link_text(label))
        if is_file and is_better and (link in in_content or not is_in_boilerplate(link)):
            by_url[url] = Attachment(url, label)
    return list(by_url.values())


def _iter_embeds(root: etree._Element) -> Iterator[tuple[etree._Element, str]]:
    """Yield each element that embeds a document, with the document's unresolved URL."""
    for element in root.iter(etree.Element):
        if element.tag == "script":
            yield from ((element, href) for href in find_script_embeds(element.text or ""))
        elif href := get_embedded_href(str(element.tag), element.get):
            yield element, href


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    path = strip_origin(url)
    if link.get("download") is not None or ATTACHMENT_NAME.search(path.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        # A frame may hold a script that sends the file, but also a viewer that we do not know.
        return bool(DOWNLOAD_SCRIPT.search(path) and ATTACHMENT_NAME.search(path)) and not HTML_EXTENSION.search(path)
    if (ATTACHMENT_NAME.search(label) or ATTACHMENT_NAME.search(path)) and not HTML_EXTENSION.search(path):
        return True
    if get_extension(url) in FILE_EXTENSIONS:
        # An image or a recording is an attachment only if a text link offers it.
        return bool(label) and link.find(".//img") is None
    return bool(DOWNLOAD_SCRIPT.search(path)) and ("fileid=" in path.lower() or not WEB_PAGE_URL.search(path))
