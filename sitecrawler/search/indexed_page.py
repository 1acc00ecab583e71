"""Defines what both back ends keep of a page: the texts that are searched, and all that a hit is made from."""

import json
from dataclasses import dataclass

from sitecrawler.extract.markup.outline import Heading, find_outline
from sitecrawler.items import ATTACHMENT_MARK, FactValue, Page
from sitecrawler.search.folding import make_foldable

# These are the texts that are searched, each with the weight of a match in it.
FIELD_WEIGHTS = {"title": 10, "headings": 3, "text": 1, "details": 0.3, "outside_text": 0.01}
# A page is never excluded for the text outside its main content, since that is seldom about the page itself.
EXCLUDING_FIELDS = ("title", "text", "details")


@dataclass(frozen=True, slots=True)
class IndexedPage:
    """Holds a page as an index keeps and returns it."""

    page_id: int
    url: str
    site: str
    published: str | None
    first_seen: str
    is_news: bool
    lists: tuple[str, ...]
    title: str
    text: str
    # The values of the page's fields, and the names and texts of its attachments.
    details: str
    outside_text: str
    # The number of links in the main content, and its headings, as JSON. An index only has to keep it.
    outline: str
    facts: dict[str, FactValue]
    withdrawn_at: str | None

    @classmethod
    def from_page(cls, page_id: int, page: Page) -> "IndexedPage":
        outside_text, _, attachments = page.other_text.partition(ATTACHMENT_MARK)
        if page.files and not attachments:  # Format 4 did not mark where the attachments start.
            attachments = "\n".join(f"{name}\n{text}" for name, text in page.attachment_texts)
        details = "\n".join(filter(None, [*page.fields.values(), attachments.replace(ATTACHMENT_MARK, "")]))
        text, markup = make_foldable(page.text), page.markup or ""
        outline = find_outline(markup if text is page.text else make_foldable(markup), text)
        outline_json = json.dumps([markup.count(' href="'), *outline], ensure_ascii=False, separators=(",", ":"))
        metadata = page.url, page.site, page.published, page.first_seen, page.is_news, page.lists
        texts = page.title, text, make_foldable(details), make_foldable(outside_text)
        return cls(page_id, *metadata, *texts, outline_json, page.facts, page.withdrawn_at)

    @property
    def headings(self) -> str:
        """Return the titles of the page's sections, one on each line."""
        return "\n".join(heading.title for heading in self.read_outline()[1])

    def read_outline(self) -> tuple[int, list[Heading]]:
        """Return the number of links in the main content, and its headings."""
        link_count, *headings = json.loads(self.outline) or [0]
        return link_count, [Heading(*values) for values in headings]
