"""Builds a config from what a visit in the browser has shown, and proves it on the site without the browser."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from pydantic import ValidationError

from sitecrawler.config.clock import CLOCK_PLACEHOLDER
from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.browsing import Exchange, Screen
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.infer.draft import ConfigDraft, PaginationStrategy, RowSelectors, escape_braces
from sitecrawler.lists.infer.inference import NO_PAGER_WARNING, InferredConfig, describe_detail_problems
from sitecrawler.lists.infer.trial import DraftTester, TrialResult
from sitecrawler.lists.infer.warnings import ConfigWarning
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.scripted.paging import PagingAnalysis
from sitecrawler.lists.scripted.responses import is_shown, to_comparable
from sitecrawler.lists.scripted.row_links import find_samples, learn_link, rebase_links
from sitecrawler.lists.scripted.tokens import Token, describe_request, trace_tokens
from sitecrawler.lists.scripted.visits import Visit, Visitor

_MAX_TEMPLATES = 5
_NO_LINKS = "The rows lead to no address that can be built from them, so no details are fetched."


class ApiLearner:
    """Learns the request that brings a list's rows. `plain_html` is its page before any script has run."""

    def __init__(self, adapter: Adapter, draft: ConfigDraft, visitor: Visitor, visit: Visit, plain_html: str) -> None:
        self._adapter = adapter
        self._draft = draft
        self._visitor = visitor
        self._visit = visit
        self._plain_html = plain_html
        scripts = "".join(each.response.text for each in visit.exchanges if "script" in each.response.media_type)
        self._paging = PagingAnalysis(visit.responses, visit.turn_count + 1, plain_html + scripts, get_local_now(None))
        self._warnings: list[ConfigWarning] = []
        self.records = visit.records
        self.token: Token | None = None
        # What a click on a row has shown, by the row's title, if it opens in the list's own page.
        self.dialogs: dict[str, Screen] = {}

    @property
    def stated_rows(self) -> int | None:
        return next((number for key, _, number in self._paging.find_totals() if key == "total_items"), None)

    async def learn(self) -> InferredConfig | None:
        """Return a config that gives the rows which the browser got, or None if the request cannot be repeated."""
        rows = await self.learn_rows()
        others = [each for each in self._visit.exchanges if each.is_document or not self._has_rows(each)]
        values = [(str(place[-1]), text) for place, text in self._paging.values.items()]
        tokens = await self._adapter.run_in_sandbox(partial(trace_tokens, values, self._plain_html), others)
        for token, draft in self._iter_drafts(replace(self._draft, rows=rows), tokens):
            self.token = token
            with suppress(ValidationError):
                tester = DraftTester(self._adapter, draft)
                if draft.is_safe and self._is_same_list(trial := await tester.run_trial(draft)):
                    draft = await self._add_total(draft, trial)
                    if days := self._paging.dates.days_back:
                        self._warn(f"Like its page, the list is asked only for the last {days:,} days.")
                    preview = await tester.preview(draft)
                    self._warnings += describe_detail_problems(preview)
                    if preview.first_page:
                        return InferredConfig(draft, preview, len(trial.pages), self._warnings)
        return None

    async def learn_rows(self) -> RowSelectors:
        """Return the selectors of the fullest response. A record's URL comes from the page's links, or a click."""
        response, records = max(self._visit.responses, key=lambda rows: len(rows.titles)), self._visit.records
        if not response.records:
            return replace(response.selectors, fields=rebase_links(response, self._visit.screens))
        samples, api_url = find_samples(records, self._visit.screens), response.exchange.response.url
        fields, count = learn_link(samples, api_url, response.selectors.fields)
        if not count:
            opened = await self._visitor.open_rows(self._draft.start, list(records))
            samples = [(records[title], screen.opened_url) for title, screen in opened.items() if screen.opened_url]
            fields, count = learn_link(samples, api_url, fields)
            self.dialogs = {} if samples else opened
        if 0 < count < len(samples):
            self._warn(f'"fields.url" fits only {count} of the {len(samples)} links that the page showed.')
        elif not count and response.url_selector:
            fields = fields | {"url": response.url_selector}
        elif not count:
            unique = [
                key
                for key in response.records[0]
                if len({each.get(key) for each in response.records}) == len(response.records)
            ]
            # A row's position may be unique too, but it does not last.
            named = (key for key in unique if key.lower().endswith(("id", "key", "code")))
            key = next(named, str(fields.get("id") or fields["title"]))
            address = escape_braces(self._draft.start.partition("#")[0])
            fields = fields | {"id": key, "url": {"template": f"{address}#{{id}}"}}
            if not self.dialogs:
                self._warn(_NO_LINKS)
        return replace(response.selectors, fields=fields)

    def _warn(self, text: str) -> None:
        self._warnings.append(ConfigWarning(text))

    def _iter_drafts(self, draft: ConfigDraft, tokens: list[Token]) -> Iterator[tuple[Token | None, ConfigDraft]]:
        """Yield the drafts to try. Each way to page is tried with the fewest headers and cookies first."""
        exchanges, first = self._visit.exchanges, self._visit.responses[0].exchange
        referrer = self._visit.responses[-1].exchange.headers.get("referer") or draft.start.partition("#")[0]
        setters = [each for each in exchanges[1:] if "set-cookie" in each.response.headers and not self._has_rows(each)]
        sessions = [describe_request(each) for each in (exchanges[0], *setters[:1])]
        for token in (*tokens[:2], None):
            for keys in islice(self._paging.iter_templates(token.value if token else None), _MAX_TEMPLATES):
                if token and "{token}" not in repr(keys):
                    continue
                headers = {"Referer": referrer} | keys["headers"]
                needed = {
                    name: text
                    for name, text in headers.items()
                    if name in ("Referer", "Content-Type") or "{token}" in text
                }
                pages = {key: value for key, value in keys.items() if key != "headers"}
                extras: list[dict[str, Any]] = [
                    {"headers": each} for each in ([needed] if needed == headers else [needed, headers])
                ]
                if token:
                    extras = [extra | {"session": token.session} for extra in extras]
                else:
                    extras += [{"headers": headers, "session": session} for session in sessions]
                strategy = PaginationStrategy(pages, "The page's script sends this request.", builds_page_1=True)
                yield from ((token, replace(draft, pagination=strategy, extra=extra)) for extra in extras)
                if self._has_fixed_first_page():
                    start = first.response.url if len(self._visit.responses) > self._visit.turn_count else draft.start
                    yield token, replace(draft, pagination=strategy, extra=extras[-1] | {"start": escape_braces(start)})
        if (selector := self._paging.find_next_link()) and self._has_fixed_first_page():
            strategy = PaginationStrategy({"next": selector}, "The response names the next page.")
            yield None, replace(draft, pagination=strategy, extra={"start": escape_braces(first.response.url)})

    def _has_rows(self, exchange: Exchange) -> bool:
        return any(exchange == rows.exchange for rows in self._visit.responses)

    def _has_fixed_first_page(self) -> bool:
        """Return whether page 1 may be a `start` of its own, which has neither a body nor dates that move."""
        first = self._visit.responses[0].exchange
        has_dates = CLOCK_PLACEHOLDER.search(self._paging.dates.convert(first.response.url).replace("{now}", ""))
        return bool(self._visit.turn_count) and first.method == "GET" and not has_dates

    def _is_same_list(self, trial: TrialResult) -> bool:
        """Return whether a trial began with the rows that the page showed first, and went on as the page did."""
        if not trial.pages or (trial.error and (self._visit.turn_count or len(trial.urls) < (self.stated_rows or 0))):
            return False
        top = [row.title for row in trial.pages[0][:4]]
        if sum(is_shown(title, self._visit.first.text) for title in top) < len(top) / 2:
            return False
        titles = {to_comparable(row.title) for page in trial.pages for row in page}
        has_later_rows = len(trial.pages) > 1 or not all(is_shown(title, self._visit.first.text) for title in titles)
        if self._visit.has_turned and not has_later_rows:
            return False
        head = list(map(to_comparable, self._visit.top_titles))
        if sum(any(is_shown(title, text) for title in titles) for text in head) < len(head) / 2:
            return False
        responses = self._visit.responses[: len(self._visit.responses) - max(self._visit.turn_count - 1, 0)]
        return all(
            sum(to_comparable(each) in titles for each in rows.titles) > 0.7 * len(rows.titles) for rows in responses
        )

    async def _add_total(self, draft: ConfigDraft, trial: TrialResult) -> ConfigDraft:
        """Add the total that the response states, by which each run knows whether it has read the whole list."""
        assert draft.pagination is not None
        strategy, paging = draft.pagination, draft.config.pages
        if len(trial.pages) == 1 and len(trial.urls) < (self.stated_rows or 0):
            self._warn(
                f"The list has {self.stated_rows:,} rows, but no way past the first {len(trial.urls):,} was found."
            )
        elif not (paging.has_several or self._visit.has_turned):
            self._warnings.append(NO_PAGER_WARNING)
        if not paging.has_several:
            return draft
        for key, selector, number in self._paging.find_totals()[:3]:
            size = paging.size or (self._paging.size if len(trial.pages) > 1 and not paging.next else None)
            keys = {key: selector} | ({"size": size} if size and key == "total_items" else {})
            counted = replace(draft, pagination=replace(strategy, pages=strategy.pages | keys))
            last = number if key == "total" else math.ceil(number / size) if size else None
            if paging.next or last is None or not await self._has_rows_after(draft, last, trial):
                return counted
        return draft

    async def _has_rows_after(self, draft: ConfigDraft, number: int, trial: TrialResult) -> bool:
        """Return whether there are rows past a page. A number wrongly taken for the total would cut them off."""
        config = draft.config
        fetcher = ListPageFetcher(HttpClient(self._adapter, ListSession(self._adapter, config), ListResult(config)))
        builder = PageRequestBuilder(config)
        with suppress(ListError, PageError):
            following = await fetcher.fetch(builder.build_page(number + 1), None)
            urls = following.urls - trial.urls
            if not urls and len(trial.pages) > number:
                urls = frozenset(trial.urls)
            if urls:  # Past its end, a site may repeat its last page.
                return not urls <= (await fetcher.fetch(builder.build_page(number), None)).urls
        return False
