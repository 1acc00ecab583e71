"""Splits a stored page into the sections that its headings start."""

from dataclasses import dataclass
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.main_text.layout import build_layout
from sitecrawler.extract.markup.content import text_to_html
from sitecrawler.extract.markup.outline import Heading, find_headings
from sitecrawler.extract.markup.sanitizer import sanitize_markup
from sitecrawler.items import Page


@dataclass(frozen=True, slots=True)
class Section:
    """Holds a heading and what follows it. What comes before a page's first heading has no title, and level 0."""

    title: str
    fragment: str | None
    level: int
    page_url: str
    # This slice of the stored markup may have unbalanced tags, and is not safe to show.
    source: str

    @property
    def markup(self) -> str:
        """Return the section as sanitized HTML, with its heading."""
        return sanitize_markup(self.source, self.page_url)

    @property
    def text(self) -> str:
        """Return the section's text, with its heading."""
        body = LexborHTMLParser(f"<!doctype html><body>{self.source}").body
        return "\n".join(build_layout(body).lines) if body else ""


def split_sections(page: Page) -> list[Section]:
    """Return the sections of a page in order. Each ends at the next heading of any level."""
    markup = page.markup or text_to_html(page.text)
    headings = list(find_headings(markup))
    if not headings or headings[0].start:
        headings.insert(0, Heading(0, 0, "", None))
    ends = [*(heading.start for heading in headings[1:]), len(markup)]
    return [
        Section(title, fragment, level, page.url, markup[start:end])
        for (start, level, title, fragment), end in zip(headings, ends, strict=True)
    ]


def find_section(page: Page, fragment: str) -> Section | None:
    """Return the section that a URL's fragment leads to, with its subsections, or None if the page has no such anchor.

    The fragment may be percent-encoded, and may name any anchor inside the section.
    """
    sections, names = split_sections(page), (fragment, unquote(fragment))
    anchors = [f' {attribute}="{name}"' for attribute in ("id", "name") for name in names]
    named = [number for number, section in enumerate(sections) if section.fragment in names]
    found = named or [n for n, section in enumerate(sections) if any(anchor in section.source for anchor in anchors)]
    if not found:
        return None
    first, *following = sections[found[0] :]
    sources = [first.source]
    for section in following:
        if not 0 < first.level < section.level:
            break
        sources.append(section.source)
    return Section(first.title, first.fragment, first.level, page.url, "".join(sources))
