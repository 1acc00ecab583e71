"""Suggests new selectors for a config that no longer matches any rows, as happens after a site's redesign."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from textwrap import indent

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import PageError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.infer.draft import ConfigDraft, RowSelectors, dump_yaml
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.parsing.list_parser import parse_list_page


async def suggest_selectors(client: HttpClient, source: PageSource, is_known: Callable[[str], bool]) -> str:
    """Return lines to append to a "no rows" error, with selectors that do find rows, or "" if there are none.

    Of several lists on the page, the one with the most URLs that earlier runs collected (`is_known`) is suggested.
    """
    try:
        lists = await client.run_in_sandbox(partial(_find_lists, client.config), source)
    except PageError:
        return ""
    if not lists:
        return ""

    def count_known(urls: list[str]) -> int:
        return sum(is_known(client.url_masker.mask(url)) for url in urls)

    rows, urls = max(lists, key=lambda pair: count_known(pair[1]))
    known = count_known(urls)
    advice = f", {known:,} of them collected before. To read them" if known else ". If they are the list"
    keys = indent(dump_yaml(rows.to_dict()), "  ")
    return f'\nThe page has {len(urls):,} rows at "{rows.items}"{advice}, write:\n{keys}'


def _find_lists(config: ListConfig, source: PageSource) -> list[tuple[RowSelectors, list[str]]]:
    """Return the selectors and the row URLs of each list on a page, likeliest first. This runs in the sandbox."""
    candidates = []
    with suppress(PageError):
        best = guess_config(source)
        candidates.append(best.rows)
        candidates += (guess_config(source, title).rows for title in best.other_list_titles)
    lists = []
    for rows in candidates:
        page = parse_list_page(ConfigDraft(config.base_url, rows, encoding=config.encoding).config, source, None)
        if page.rows:
            lists.append((rows, [row.url for row in page.rows]))
    return lists
