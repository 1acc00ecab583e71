"""Says which selector finds a list's rows, once that of its config has stopped matching."""

from collections.abc import Callable
from functools import partial
from textwrap import indent

from sitecrawler.exceptions import PageError
from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.infer.draft import spelt
from sitecrawler.lists.infer.proposals import proposals


async def suggest_selectors(visitor: HttpClient, document: PageSource, is_known: Callable[[str], bool]) -> str:
    """Lines to add to the failure. The rows that earlier runs found tell the list from others on its page."""
    try:
        found = await visitor.run_in_sandbox(partial(proposals, visitor.config), document)
    except PageError:
        return ""
    if not found:
        return ""
    found = [(rows, list(map(visitor.keyring.mask, urls))) for rows, urls in found]
    rows, urls = max(found, key=lambda pair: sum(map(is_known, pair[1])))
    known = sum(map(is_known, urls))
    which = f", {known:,} of them collected before. To read them" if known else ". If they are the list"
    return f'\nThe page has {len(urls):,} rows at "{rows.items}"{which}, write:\n{indent(spelt(rows.keys), "  ")}'
