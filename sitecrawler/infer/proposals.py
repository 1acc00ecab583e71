"""What a config might say now that its rows match nothing. It runs in the sandbox."""

from contextlib import suppress

from sitecrawler.config.lists import ListConfig
from sitecrawler.errors import PageError
from sitecrawler.infer.draft import Draft, Rows
from sitecrawler.infer.guess import guess
from sitecrawler.lists.listing import read_listing
from sitecrawler.lists.messages import Document


def proposals(config: ListConfig, document: Document) -> list[tuple[Rows, list[str]]]:
    """How each list on the page is read, and its rows' URLs. The likeliest comes first."""
    readings = []
    with suppress(PageError):
        first = guess(document)
        readings.append(first.rows)
        readings += (guess(document, title).rows for title in first.rivals)
    return [(rows, urls) for rows in readings if (urls := _urls(config, rows, document))]


def _urls(config: ListConfig, rows: Rows, document: Document) -> list[str]:
    draft = Draft(config.home, rows, encoding=config.encoding)
    return [row.url for row in read_listing(draft.config, document, None).rows]
