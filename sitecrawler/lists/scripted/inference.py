"""Infers a list's config from its page's HTML, and falls back on the browser where scripts may build the list."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from sitecrawler.config.chromium import explain_missing_browser
from sitecrawler.exceptions import ListError, PageError
from sitecrawler.lists.adapter import Adapter, HttpResponse, PreparedRequest
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.infer.inference import InferredConfig, infer_config
from sitecrawler.lists.infer.rejection import ARTICLE_REASON, LOGIN_PAGE_REASON
from sitecrawler.lists.infer.trial import DraftTester
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind, drop_warnings, redact_warnings
from sitecrawler.lists.scripted.browser_paging import add_browser_paging
from sitecrawler.lists.scripted.detail_learning import DetailLearner
from sitecrawler.lists.scripted.learning import ApiLearner
from sitecrawler.lists.scripted.responses import is_shown, to_comparable
from sitecrawler.lists.scripted.visits import Visit, Visitor, may_be_shell


async def infer_list(adapter: Adapter, draft: ConfigDraft, example: str | None = None) -> InferredConfig:
    """Infer a config with `infer_config`, and use Chromium if the list, its pager or its details may need scripts.

    If the draft has `render`, Chromium is always used, and the config keeps `render` unless an API is found.
    """
    inferred = await _ScriptedInference(adapter, replace(draft, render=False), example).run(is_forced=draft.render)
    return replace(inferred, warnings=redact_warnings(inferred.warnings, draft.secrets))


class _ScriptedInference:
    """Holds the state of one inference, from the plain attempt through the visit in the browser to the details."""

    def __init__(self, adapter: Adapter, draft: ConfigDraft, example: str | None) -> None:
        self._adapter = adapter
        self._draft = draft
        self._example = example
        self._visitor = Visitor(adapter, draft)
        # The HTML before any script has run, and why no list was found in that.
        self._html = ""
        self._failure = ""
        self._learner: ApiLearner | None = None

    async def run(self, *, is_forced: bool) -> InferredConfig:
        inferred = None
        try:
            inferred = await self._infer(self._draft.start, render=False)
        except ListError as error:
            self._failure = str(error)
        if is_forced or self._may_need_browser(inferred):
            inferred = await self._try_browser(inferred, is_forced=is_forced)
        if not inferred:
            raise ListError(self._failure)
        return await DetailLearner(self._adapter, self._visitor, self._learner, inferred).learn()

    def _may_need_browser(self, plain: InferredConfig | None) -> bool:
        is_doubtful = not plain or any(each.kind in (WarningKind.PAGER, WarningKind.ROWS) for each in plain.warnings)
        return is_doubtful and may_be_shell(self._html) and LOGIN_PAGE_REASON not in self._failure

    async def _try_browser(self, plain: InferredConfig | None, *, is_forced: bool) -> InferredConfig:
        """Watch the page. If there is no browser or the page fails in it, a plain config is kept, with a warning."""
        if remedy := explain_missing_browser():
            warning = f"Its scripts may write the list or its pager, which only a browser can show.\n{remedy}"
            if not plain:
                raise ListError(f"{self._failure}\n{warning}")
        else:
            try:
                return await self._watch(plain, is_forced=is_forced)
            except ListError as error:
                if is_forced or not plain:
                    raise
                warning = f"The page failed in the browser: {error}"
        return replace(plain, warnings=[*plain.warnings, ConfigWarning(warning)])

    async def _infer(self, url: str, *, render: bool) -> InferredConfig:
        async def send(prepared: PreparedRequest) -> HttpResponse:
            response = await self._adapter.send(prepared)
            self._html = self._html or ("" if response.error else response.source.text)
            return response

        draft = replace(self._draft, start=url, render=render)
        return await infer_config(replace(self._adapter, send=send), draft, self._example)

    async def _watch(self, plain: InferredConfig | None, *, is_forced: bool) -> InferredConfig:
        """Return the config of the list's API, or else that of its page, rendered if need be. Raises ListError."""
        try:
            visit = await self._visitor.turn_pages(self._draft.start, self._example)
            if not visit:
                return plain if plain and not is_forced else await self._infer(self._draft.start, render=True)
            if visit.responses:
                self._learner = ApiLearner(self._adapter, self._draft, self._visitor, visit, self._html)
            if self._learner and self._has_api(visit) and (learned := await self._learner.learn()):
                return learned
            inferred = await self._add_links(await self._infer_page(visit, plain, is_forced=is_forced))
            total = self._learner.stated_rows if self._learner else None
            return await add_browser_paging(self._adapter, inferred, visit, total)
        except PageError as error:
            raise ListError(f"{self._draft.start}: {error}") from None

    def _has_api(self, visit: Visit) -> bool:
        """Return whether the list comes from an API. Rows with no next page may be a menu, or related articles."""
        is_list = (
            visit.turn_count or self._example or (visit.responses[0].is_dated and ARTICLE_REASON not in self._failure)
        )
        return bool(is_list) and any(not rows.exchange.is_document or rows.selectors.unwrap for rows in visit.responses)

    async def _infer_page(self, visit: Visit, plain: InferredConfig | None, *, is_forced: bool) -> InferredConfig:
        """Return the config of the page or the frame that shows the list, without `render` if its HTML has the rows."""
        start, main = self._draft.start, visit.main
        if (
            main
            and main.exchange.is_document
            and main.exchange.response.url in (each.url for each in visit.first.documents[1:])
        ):
            start, plain = main.exchange.response.url, None
            with suppress(ListError):
                plain = await self._infer(start, render=False)
        if plain and not is_forced and (not main or _has_titles(plain, main.shown_titles)):
            return plain
        return await self._infer(start, render=True)

    async def _add_links(self, inferred: InferredConfig) -> InferredConfig:
        """Give rows that have only an id the address that a click on them opens, if there is one."""
        old = inferred.draft.rows
        if old.has_details or not self._learner:
            return inferred
        rows = await self._learner.learn_rows()
        if not rows.has_details or rows.fields.get("id") != old.fields.get("id"):
            return inferred
        draft = replace(inferred.draft, rows=replace(old, fields=rows.fields))
        warnings = drop_warnings(inferred.warnings, WarningKind.ROWS)
        preview = await DraftTester(self._adapter, draft).preview(draft)
        return replace(inferred, draft=draft, preview=preview, warnings=warnings) if preview.first_page else inferred


def _has_titles(inferred: InferredConfig, titles: list[str]) -> bool:
    page = inferred.preview.first_page
    text = "".join(to_comparable(row.title) for row in page.rows) if page else ""
    return sum(map(partial(is_shown, text=text), titles)) > len(titles) / 2
