"""Infers how to read detail pages whose text is written by scripts: from their API, or else in the browser."""

from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError

from sitecrawler.config.chromium import explain_missing_browser
from sitecrawler.exceptions import PageError
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.page import STUB_CHARACTERS
from sitecrawler.items import Row
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.browsing import Screen
from sitecrawler.lists.infer.draft import ConfigDraft, escape_braces
from sitecrawler.lists.infer.inference import InferredConfig
from sitecrawler.lists.infer.trial import DraftTester
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind, drop_warnings
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.lists.scripted import details
from sitecrawler.lists.scripted.learning import ApiLearner
from sitecrawler.lists.scripted.responses import Record, to_comparable
from sitecrawler.lists.scripted.visits import Visitor, may_be_shell


class DetailLearner:
    """Learns how to read the details of an inferred list. `api` is what has been learned of its rows, if anything."""

    def __init__(self, adapter: Adapter, visitor: Visitor, api: ApiLearner | None, inferred: InferredConfig) -> None:
        self._adapter = adapter
        self._visitor = visitor
        self._api = api
        self._records = api.records if api else {}
        self._inferred = inferred
        self._draft = inferred.draft

    async def learn(self) -> InferredConfig:
        """Return the config with a `detail` that reads the text, or with a warning. A plain page needs neither."""
        inferred, draft = self._inferred, self._draft
        assert inferred.preview.first_page is not None
        if self._api and self._api.dialogs and not draft.rows.has_details:
            return await self._learn_dialog(*self._api.dialogs.popitem())
        rows = [row for row in inferred.preview.first_page.rows if not is_unlinked(row.url)]
        detail = inferred.preview.detail
        if draft.render or not rows or (detail and not (detail.response and may_be_shell(detail.response.source.text))):
            return inferred
        length = len(detail.page.text) if detail and detail.article and detail.article.has_row_title else 0
        if length >= STUB_CHARACTERS:
            return inferred
        if remedy := explain_missing_browser():
            return (
                self._warn(f"Scripts may write the rows' own pages.\n{remedy}") if detail and not length else inferred
            )
        with suppress(PageError):
            # The preview has read the first row, so the last one is watched, and the first then proves the template.
            if learned := await self._learn_page(rows[-1]):
                return learned
        return self._warn("Scripts may write the rows' own pages, whose text could not be read.")

    async def _learn_page(self, row: Row) -> InferredConfig | None:
        if not (screen := await self._visitor.look_at(row.url)):
            return self._inferred
        sent = replace(screen, documents=[screen.exchanges[0].response])
        before, after = [await self._adapter.run_in_sandbox(details.read_main_text, each) for each in (sent, screen)]
        if after[len(after) // 2 :][:20] in before:
            return self._inferred  # Its scripts and frames add nothing to the main text.
        for record in filter(None, (self._records.get(to_comparable(row.title)), details.split_url(row.url))):
            if learned := await self._try_api(self._draft, screen, record, len(after) // 2):
                return learned
        rendered = replace(self._draft, extra=self._draft.extra | {"detail": {"files": True, "render": True}})
        # Only inference loads frames, so a run would not find a text that is in one.
        own = await self._adapter.run_in_sandbox(
            details.read_main_text, replace(screen, documents=screen.documents[:1])
        )
        warning = ConfigWarning("Scripts write the rows' own pages, so each of those is read in Chromium.")
        return await self._check(rendered, warning) if len(own) > len(after) / 2 else None

    async def _learn_dialog(self, title: str, screen: Screen) -> InferredConfig:
        """Learn the request for a text that opens in the list's own page. The row's URL is then only its identity."""
        rows, address = self._draft.rows, escape_braces(self._draft.start.partition("#")[0])
        linked = replace(rows, fields=rows.fields | {"url": {"template": f"{address}#id={{id}}"}})
        learned = await self._try_api(replace(self._draft, rows=linked), screen, self._records[title], 0)
        return learned or self._warn(
            "No click on a row has led to a text that can be fetched, so only rows are stored."
        )

    async def _try_api(
        self, draft: ConfigDraft, screen: Screen, record: Record, min_length: int
    ) -> InferredConfig | None:
        found = await self._adapter.run_in_sandbox(details.find_text, screen)
        if not found or len(found[2]) < min_length:
            return None
        exchange, selector, text = found
        row_fields, token = dict(draft.rows.fields), self._api.token.value if self._api and self._api.token else None
        keys = details.build_request(exchange, record, row_fields, token, get_local_now(None))
        del keys["headers"]
        detail = keys | ({"content": selector} if selector else {}) | {"files": True}
        draft = replace(draft, rows=replace(draft.rows, fields=row_fields), extra=draft.extra | {"detail": detail})
        has_row_value = any(f"{{{name}}}" in str(keys) for name in row_fields)
        learned = await self._check(draft) if has_row_value and draft.is_safe else None
        if not (learned and learned.preview.detail and learned.preview.first_page):
            return None
        # A request with the wrong one of the row's values may give every row the same text.
        is_own = to_comparable(learned.preview.detail.page.text) != text or len(learned.preview.first_page.rows) == 1
        return learned if is_own else None

    async def _check(self, draft: ConfigDraft, *warnings: ConfigWarning) -> InferredConfig | None:
        """Return the config with this draft if that reads a row's text, without the warnings about the old details."""
        with suppress(ValidationError):
            preview = await DraftTester(self._adapter, draft).preview(draft)
            if preview.detail and preview.detail.page.text:
                kept = drop_warnings(self._inferred.warnings, WarningKind.DETAILS)
                return replace(self._inferred, draft=draft, preview=preview, warnings=[*kept, *warnings])
        return None

    def _warn(self, text: str) -> InferredConfig:
        return replace(self._inferred, warnings=[*self._inferred.warnings, ConfigWarning(text)])
