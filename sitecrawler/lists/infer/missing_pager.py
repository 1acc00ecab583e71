"""Finds and adds the pagination that a config lacks, because its list had one page when the config was written."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import yaml

from sitecrawler.config.lists import ListConfig, Paging
from sitecrawler.exceptions import ListError, NoListError, PageError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.infer.draft import ConfigDraft, ConfigGuess, PaginationStrategy, RowSelectors, dump_yaml
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.infer.inference import choose_pagination
from sitecrawler.lists.infer.page import HtmlPage
from sitecrawler.lists.infer.pagers import find_pager
from sitecrawler.lists.infer.pagination import find_strategies
from sitecrawler.lists.infer.trial import DraftTester
from sitecrawler.lists.parsing.list_parser import parse_list_page

_NO_PAGER_WARNING = re.compile(
    r"^# (?:Warning: (?:No pager was found|The list has more pages, but)"
    r"|See what a browser sends for page 2|If you know the address of page 2).*\n",
    re.M,
)


async def infer_paging(client: HttpClient) -> PaginationStrategy | None:
    """Return a strategy whose `pages` section reads further rows of the client's list, or None if none is found.

    Strategies are tested on the site with the list's own config and login. A page that fails also gives None.
    """
    config = client.config
    if not config.start or config.pages != Paging():
        return None
    draft = ConfigDraft(config.base_url, RowSelectors(""), base=config)
    tester = DraftTester(client.adapter, draft, client.session)
    try:
        source = (await tester.fetch(draft)).source
        guess = await client.run_in_sandbox(partial(_guess_pagination, config), source)
        trial = await choose_pagination(tester, draft, replace(guess, rows=draft.rows))
    except (ListError, PageError):
        return None
    works = trial.draft.pagination and len(trial.pages) > 1 and not (trial.error or trial.exit_url)
    return trial.draft.pagination if works else None


def add_pages_section(text: str, pages: dict[str, Any]) -> str | None:
    """Return a YAML config with `pages` at its end, and without the warning that it has no pager.

    Return None if the result would not read as the same list with that section, as when the file holds several lists.
    """
    section = f"# This was added when the list had grown past one page.\n{dump_yaml({'pages': pages})}"
    edited = f"{_NO_PAGER_WARNING.sub('', text).rstrip()}\n{section}\n"
    try:
        old, new = yaml.safe_load(text), yaml.safe_load(edited)
    except yaml.YAMLError:
        return None
    is_one_list = isinstance(old, dict) and "start" in old and "pages" not in old
    return edited if is_one_list and new == old | {"pages": pages} else None


def _guess_pagination(config: ListConfig, source: PageSource) -> ConfigGuess:
    """Return the pagination strategies that page 1 suggests for the config's rows. This runs in the sandbox."""
    rows = parse_list_page(config, source, None).rows
    try:
        guess = guess_config(source)
    except NoListError:
        guess = ConfigGuess(RowSelectors(""))
    if not guess.strategies and rows:
        # The user's selector may read a list that inference rejects, or takes for a sidebar.
        page = HtmlPage(source, MarkupNode(source.text, source.headers))
        pager = find_pager(page)
        strategies, min_pages = find_strategies(page, pager, len(rows))
        guess = ConfigGuess(guess.rows, strategies, min_pages, last_page_url=pager.find_last_page_url(page))
    usable = [strategy for strategy in guess.strategies if strategy.is_safe_for(source.url)]
    return replace(guess, strategies=[strategy for strategy in usable if not strategy.builds_page_1])
