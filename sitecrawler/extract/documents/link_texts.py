"""Finds the texts of a page's links to files, which serve as the titles of documents that have none."""

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.documents.titles import is_generic_link_text, shorten_title
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.links.finder import find_base_url, resolve_link
from sitecrawler.extract.page import HtmlSource
from sitecrawler.extract.text import normalize_space


def find_link_texts(urls: frozenset[str], source: HtmlSource) -> dict[str, str]:
    """Return the first meaningful text or `title` attribute of the page's links to each of `urls` that has one."""
    tree = LexborHTMLParser(source.html)
    base = find_base_url(ElementIndex(tree), source.url, source.encoding)
    texts: dict[str, str] = {}
    for link in tree.css("a[href], iframe[title], embed[title], object[title]"):
        href = link.attrs.sget("href") or link.attrs.sget("src") or link.attrs.sget("data")
        if (url := resolve_link(base, href, source.encoding)) and url in urls and url not in texts:
            candidates = map(normalize_space, (link.text() if link.tag == "a" else "", link.attrs.sget("title")))
            if text := next((text for text in candidates if not is_generic_link_text(text)), None):
                texts[url] = shorten_title(text)
    return texts
