"""Writes the reply that gives a stored page, or one section of it, as Markdown in parts."""

from collections.abc import Sequence
from urllib.parse import quote as percent_encode

from mcp.server.mcpserver.exceptions import ToolError

from sitecrawler.commands.mcp.quoting import (
    MAX_URL_LENGTH,
    PART_SIZE,
    format_facts,
    format_field,
    quote,
    split_into_parts,
    take_fitting,
)
from sitecrawler.extract.markup.markdown import html_to_markdown, page_to_markdown
from sitecrawler.extract.markup.sections import Section, find_section, split_sections
from sitecrawler.extract.urls import parse_typed_url
from sitecrawler.formatting import pluralize, sanitize_line, truncate
from sitecrawler.items import Page
from sitecrawler.search.folding import fold
from sitecrawler.search.highlighter import TermFinder
from sitecrawler.search.query import Term
from sitecrawler.store import pages
from sitecrawler.store.database import Database

_OUTLINE_SIZE = 5000
_FIELDS_SIZE = 2000


def read_page(database: Database, url: str, number: int | None, terms: Sequence[Term]) -> str:
    """Return the part `number` of the page or section at `url`, or else the part that best matches `terms`."""
    page, fragment = _find_page(database, url)
    section = find_section(page, fragment) if fragment else None
    parts = split_into_parts(_section_to_markdown(section) if section else page_to_markdown(page), PART_SIZE)
    notes = ["This is one section of a stored page." if section else "This is a stored page."]
    if fragment and not section:
        notes.append("It has no section with that fragment, so it is given from its start.")
    if terms and not number and not (number := _find_best_part(parts, terms)):
        notes.append("It has none of the words in `find`.")
    number = number or 1
    if number > len(parts):
        raise ToolError(f"There is no such part. The text has {pluralize(len(parts), 'part')}.")
    if len(parts) > 1:
        notes.append(f"Part {number} of {len(parts)}.")
    if number < len(parts):
        notes.append(f"For the next, call again with part={number + 1}, or use `find` to get the part with some words.")
    outline = _format_outline(page) if number == 1 and len(parts) > 1 and not section else ""
    if outline:
        notes.append("To read one section, add its #fragment from the outline to the URL.")
    return f"{' '.join(notes)}\n" + quote("\n".join(filter(None, [_format_about(page), outline, parts[number - 1]])))


def _find_page(database: Database, url: str) -> tuple[Page, str]:
    """Return the page stored at `url` and the fragment that is left over. Some stored URLs include their fragment."""
    address, _, fragment = url.partition("#")
    candidates = [(url, ""), url.rpartition("#")[::2], (address, fragment), (parse_typed_url(address), fragment)]
    for candidate, rest in candidates:
        if candidate and (page := database.read(pages.find, candidate)):
            return page, rest
    raise ToolError("No page is stored at this URL, and this tool fetches nothing. Take a URL from `search`.")


def _section_to_markdown(section: Section) -> str:
    try:
        return html_to_markdown(section.markup, section.page_url)
    except RecursionError:  # The converter cannot follow elements that are nested hundreds deep.
        return section.text


def _find_best_part(parts: Sequence[str], terms: Sequence[Term]) -> int | None:
    """Return the number of the part with the most of `terms`, and then the most matches, or None if none has any."""
    finders = [TermFinder(term) for term in terms]
    counts = ([len(finder.find(folded)) for finder in finders] for folded in map(fold, parts))
    scores = [(sum(map(bool, each)), sum(each)) for each in counts]
    return scores.index(max(scores)) + 1 if any(max(scores)) else None


def _format_about(page: Page) -> str:
    """Return a line for the page's title, URL, dates and facts, and for each of its fields."""
    fields = (format_field(truncate(sanitize_line(name), 50), value) for name, value in page.fields.items())
    shown = take_fitting(fields, _FIELDS_SIZE)
    return (
        format_field("Title", page.title)
        + format_field("URL", page.url, MAX_URL_LENGTH)
        + format_field("Published", page.published)
        + format_field("Stored", page.fetched_at[:10])
        + format_field("Withdrawn", page.withdrawn_at)
        + format_facts(page.facts)
        + "".join(shown)
        + ("(Further fields are left out.)\n" if len(shown) < len(page.fields) else "")
    )


def _format_outline(page: Page) -> str:
    """Return the page's headings with their fragments. If they are too many, the deepest levels are left out first."""
    sections = [section for section in split_sections(page) if section.title]
    levels = sorted({section.level for section in sections})
    while levels:
        lines = [_format_heading(each, levels.index(each.level)) for each in sections if each.level in levels]
        shown = take_fitting(lines, _OUTLINE_SIZE)
        # An outline of only the page's own title would be of no use.
        if len(shown) == len(lines) or sum(section.level < levels[-1] for section in sections) < 2:
            rest = f"(And {len(sections) - len(shown):,} more.)\n" if len(shown) < len(sections) else ""
            return f"Outline:\n{''.join(shown)}{rest}"
        levels.pop()
    return ""


def _format_heading(section: Section, depth: int) -> str:
    fragment = f" #{truncate(percent_encode(section.fragment), 300)}" if section.fragment else ""
    return f"{'  ' * depth}- {truncate(sanitize_line(section.title), 100)}{fragment}\n"
