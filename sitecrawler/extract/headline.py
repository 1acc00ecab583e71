"""Finds a page's headline."""

from collections.abc import Iterator

from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.text import normalize_space


def find_headline(page: ElementIndex, layout: TextLayout, main_lines: list[int], url: str) -> str:
    """Return the first text that is not empty among <meta name=ArticleTitle>, <title>, og:title and <h1>, or ""."""

    def iter_candidates() -> Iterator[str]:
        # Chinese government sites often give every page the same <title>, and put the real one in ArticleTitle.
        yield from (meta.get("content") for meta in page.find_metas("name", "articletitle")[:1])
        yield title.text() if (title := page.root.css_first("title:not(svg *)")) else ""
        yield from (meta.get("content") for meta in page.find_metas("property", "og:title")[:1])
        yield heading.text() if (heading := page.root.css_first("h1")) else ""

    return next(filter(None, map(normalize_space, iter_candidates())), "")
