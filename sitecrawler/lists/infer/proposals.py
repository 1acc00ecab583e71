"""What a config might say now that its rows match nothing. It runs in the sandbox."""

from contextlib import suppress

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import PageError
from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.infer.draft import ConfigDraft, RowSelectors
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.list_parser import parse_list_page


def proposals(config: ListConfig, document: PageSource) -> list[tuple[RowSelectors, list[str]]]:
    """How each list on the page is read, and its rows' URLs. The likeliest comes first."""
    readings = []
    with suppress(PageError):
        first = guess_config(document)
        readings.append(first.rows)
        readings += (guess_config(document, title).rows for title in first.rivals)
    return [(rows, urls) for rows in readings if (urls := _urls(config, rows, document))]


def _urls(config: ListConfig, rows: RowSelectors, document: PageSource) -> list[str]:
    draft = ConfigDraft(config.base_url, rows, encoding=config.encoding)
    return [row.url for row in parse_list_page(draft.config, document, None).rows]
