"""Finds the URL that a page gives as its own, by rel=canonical."""

import re

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.urls import resolve

_IN_HEADER = re.compile(r'<([^<>]*)>[^<>]*?;\s*rel\s*=\s*(?:"[^"<>]*?)?\bcanonical\b', re.IGNORECASE)


def find_canonical(tree: LexborHTMLParser, link_header: str, url: str, base: str, encoding: str) -> str | None:
    """A page that gives two different ones gives none."""
    tags = tree.head.css('link[rel~="canonical" i][href]') if tree.head else []
    found = {resolve(base, tag.attrs.sget("href"), encoding) for tag in tags}
    found |= {resolve(url, href) for href in _IN_HEADER.findall(link_header)}
    return found.pop() if len(found) == 1 else None
