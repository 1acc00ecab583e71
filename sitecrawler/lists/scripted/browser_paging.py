"""Finds pagination for a list whose API cannot be repeated: the URL behind "next", or a press of it in each run."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.browsing import Exchange
from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.inference import InferredConfig
from sitecrawler.lists.infer.trial import DraftTester
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind, drop_warnings
from sitecrawler.lists.scripted.paging import PagingAnalysis
from sitecrawler.lists.scripted.visits import Visit

_MAX_PAGES = 30


async def add_browser_paging(
    adapter: Adapter, inferred: InferredConfig, visit: Visit, total: int | None
) -> InferredConfig:
    """Add the pagination that a visit has shown to a config that has none, and warn if it cannot reach all rows.

    `total` is the number of rows that the list says it has.
    """
    if inferred.pages_checked > 1 or not inferred.preview.first_page:
        return inferred
    draft, size = inferred.draft, len(inferred.preview.first_page.rows)
    warnings = drop_warnings(inferred.warnings, WarningKind.PAGER)
    tester = DraftTester(adapter, draft)
    for strategy in _iter_url_strategies(visit):
        with suppress(ValidationError):
            trial = await tester.run_trial(replace(draft, pagination=strategy))
            if len(trial.pages) > 1 and not trial.error and trial.has_continuous_dates:
                return InferredConfig(trial.draft, await tester.preview(trial.draft), len(trial.pages), warnings)

    stated = f" The list says that it has {total:,}." if total else ""
    if visit.has_turned:
        strategy = PaginationStrategy({"press": 2}, "Only the page's own script can ask for further rows.")
        pressed = replace(draft, render=True, pagination=strategy)
        page = (await DraftTester(adapter, pressed).preview(pressed)).first_page
        if page and len(page.rows) > size:
            reach = (
                "The list's request cannot be repeated, so each run turns its pages in Chromium.\n"
                f'That reaches {_MAX_PAGES} pages, or about {_MAX_PAGES * size:,} rows, unless "pages.press" is raised.'
            )
            pressed = replace(pressed, pagination=replace(strategy, pages={"press": _MAX_PAGES - 1}))
            pages_checked = min(math.ceil(len(page.rows) / size), 3)
            return InferredConfig(pressed, inferred.preview, pages_checked, [*warnings, ConfigWarning(reach + stated)])
    if visit.has_turned or (total or 0) > size:
        warning = "The list has more rows, but only those of page 1 can be collected."
        return replace(inferred, warnings=[*warnings, ConfigWarning(warning + stated)])
    return inferred


def _iter_url_strategies(visit: Visit) -> Iterator[PaginationStrategy]:
    """Yield the URL templates for which the address after the first press of "next" is page 2."""
    if visit.main and visit.next_url:
        second = replace(visit.main, exchange=Exchange("GET", {}, b"", PageSource(visit.next_url, "")))
        for keys in PagingAnalysis([second], 2, "", get_local_now(None)).iter_templates(None):
            pages = {key: value for key, value in keys.items() if key != "headers"}
            strategy = PaginationStrategy(pages, "The page's script goes to this address.")
            if strategy.is_safe_for(visit.first.documents[0].url):
                yield strategy
