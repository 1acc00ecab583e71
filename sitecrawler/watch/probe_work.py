"""Does the work of a probe in its child process: infers, previews or repairs a list's config, or checks a site."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any

import yaml
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.config.chromium import has_chromium
from sitecrawler.config.list_urls import normalize_list_url
from sitecrawler.config.lists import BUILT_IN_FIELDS, ListConfig
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.site import SiteConfig
from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.adapter import Adapter, HttpResponse, InterstitialKind, PreparedRequest
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.infer.draft import ConfigDraft, PageSection
from sitecrawler.lists.infer.inference import InferredConfig, format_config
from sitecrawler.lists.infer.trial import DraftTester
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind, drop_warnings
from sitecrawler.lists.preview import ListPreview, preview_list
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.lists.scripted.inference import infer_list
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.causes import find_cause
from sitecrawler.watch.config_texts import check_text, locate_message, set_keys
from sitecrawler.watch.console import SourceError
from sitecrawler.watch.probes import build_failure

Result = dict[str, Any]

_MAX_ROWS = 20
_MAX_TEXT_LENGTH = 300
# No further list is begun after this time, so that a slow home page with many still gets an answer within the limit.
_SECONDS_FOR_OTHER_LISTS = 55
# A repair replaces these keys, and keeps all others.
_LAYOUT_KEYS = ("start", "pages", "unwrap", "items", "encoding", "session")
_DETAIL_SELECTORS = ("title", "content", "published", "next")


@dataclass(frozen=True, slots=True)
class ProbeWork:
    """Holds a probe's coroutine, and what Scrapy must know before it starts."""

    run: Callable[[Adapter], Awaitable[Result]]
    secrets: Secrets
    render: bool = False


def prepare(request: Mapping[str, Any]) -> ProbeWork:
    """Return the work for a request from `probes.py`. Raises ConfigError if its address or its config is bad."""
    if request["action"] in ("infer", "check"):
        url, insecure = normalize_list_url(request["url"]), request["insecure"]
        secrets = Secrets().with_url(url)
        if request["action"] == "check":
            return ProbeWork(partial(_check_site, url=url, insecure=insecure), secrets)
        draft = ConfigDraft(url, render=request["render"], insecure=insecure, secrets=secrets)
        return ProbeWork(
            partial(_infer, draft=draft, example=request["example"]), secrets, draft.render or has_chromium()
        )
    config = check_text(request["config"], request.get("kind", SourceKind.LIST))
    if isinstance(config, SiteConfig):
        url = config.secrets.unmask(config.start[0])
        return ProbeWork(partial(_check_site, url=url, insecure=config.insecure), config.secrets)
    if request["action"] == "preview":
        return ProbeWork(partial(_preview, config=config, text=request["config"]), config.secrets, config.needs_browser)
    # The config of an API names the page that calls it as its Referer.
    page_url = None if config.start else config.headers.get("Referer")
    url = normalize_list_url(request["url"] or page_url or config.base_url)
    return ProbeWork(
        partial(_repair, old=config, url=url, request=request), config.secrets, config.render or has_chromium()
    )


async def run(work: ProbeWork, adapter: Adapter) -> Result:
    """Return the result of the work, or its failure. No request is sent twice, however many lists are tried."""
    responses: dict[object, HttpResponse] = {}

    async def send_once(prepared: PreparedRequest) -> HttpResponse:
        if prepared.browse:
            return await adapter.send(prepared)
        key = (
            prepared.request,
            bool(prepared.prepare_subrequest),
            prepared.encoding,
            prepared.kind,
            tuple(prepared.headers.items()),
        )
        # Such a response may depend on a session, which each list has for itself.
        if key not in responses or "set-cookie" in responses[key].source.headers or prepared.proxy_session:
            response = await adapter.send(prepared)
            if "set-cookie" in response.source.headers:
                responses.clear()  # What was refused may work with this cookie.
            responses[key] = response
        return responses[key]

    try:
        return await work.run(replace(adapter, send=send_once))
    except (ListError, PageError, SourceError) as error:
        return _fail(work.secrets.redact(str(error)))


def _fail(message: str, config_path: str = "") -> Result:
    cause = find_cause(message)
    line, message = locate_message(message, config_path) if config_path else (None, message)
    # The advice for the command line would only puzzle a person at a browser.
    message = re.sub(r" To do without the check.*|^.*sitecrawler infer.*$", "", message, flags=re.MULTILINE)
    return build_failure(cause, message.strip(), line)


async def _check_site(adapter: Adapter, url: str, *, insecure: bool) -> Result:
    draft = ConfigDraft(url, insecure=insecure)
    response = await DraftTester(adapter, draft).fetch(draft)
    if response.interstitial is InterstitialKind.LOGIN:
        raise PageError("It shows a login page.")
    title = "" if response.is_file else await adapter.run_in_sandbox(_read_title, response.source)
    return {"failure": None, "candidates": [], "url": response.source.url, "title": title}


async def _infer(adapter: Adapter, draft: ConfigDraft, example: str | None) -> Result:
    """Return each list on a page. One that has a "more" link is read from there, if that page has some of its rows."""
    deadline = monotonic() + _SECONDS_FOR_OTHER_LISTS
    found, title = await _find_lists(adapter, draft, example)
    candidates = []
    for inferred, section in found:
        if section.more_url and monotonic() < deadline:
            with suppress(ListError):
                whole = await _infer_at(adapter, draft, section.more_url, None)
                if _get_urls(whole.preview) & _get_urls(inferred.preview):
                    inferred = whole
        candidate = _describe(inferred.preview, format_config(inferred), inferred.warnings, inferred.pages_checked)
        candidates.append(candidate | {"heading": section.heading, "more_url": section.more_url})
    return {"failure": None, "candidates": candidates, "url": draft.start, "title": title}


async def _infer_at(adapter: Adapter, draft: ConfigDraft, url: str, example: str | None) -> InferredConfig:
    return await infer_list(adapter, replace(draft, start=url), example)


async def _find_lists(
    adapter: Adapter, draft: ConfigDraft, example: str | None
) -> tuple[list[tuple[InferredConfig, PageSection]], str]:
    """Return the tested config and the section of each list on a page, the best guess first, and the page's title."""
    deadline = monotonic() + _SECONDS_FOR_OTHER_LISTS
    first, title, sections = await _infer_at(adapter, draft, draft.start, example), "", []
    found, tester = {_get_urls(first.preview): (first, PageSection(""))}, DraftTester(adapter, draft)
    with suppress(ListError, PageError):
        source = (await tester.fetch(replace(draft, encoding=first.draft.encoding))).source
        title = await adapter.run_in_sandbox(_read_title, source)
        guess = await tester.guess(source)
        sections = guess.sections
        # The page's likeliest list may have lost to the example's, or to one with a pager.
        if sections and guess.rows.items == first.draft.rows.items:
            found[_get_urls(first.preview)], sections = (first, sections[0]), sections[1:]
    for section in sections:
        if monotonic() < deadline:
            with suppress(ListError):
                other = await _infer_at(adapter, draft, draft.start, section.example)
                urls = _get_urls(other.preview)
                found[urls] = (found[urls][0] if urls in found else other, section)
    return list(found.values()), title


async def _preview(adapter: Adapter, config: ListConfig, text: str) -> Result:
    preview = await preview_list(adapter, ListSession(adapter, config), ListResult(config))
    if not preview.first_page:
        return _fail("\n".join(preview.result.problems), config.source.path)
    notes = [*preview.result.problems, *preview.result.notes.values()]
    warnings = [ConfigWarning(locate_message(note, config.source.path)[1]) for note in notes]
    return {"failure": None, "candidates": [_describe(preview, text, warnings, 1)]}


async def _repair(adapter: Adapter, old: ListConfig, url: str, request: Mapping[str, Any]) -> Result:
    """Return the old config with each list on the page put into it, first the one that has most of its known rows."""
    draft = ConfigDraft(url, render=old.render, insecure=old.insecure, secrets=old.secrets)
    found, title = await _find_lists(adapter, draft, None)
    text, candidates = request["config"], list[Result]()
    if "name" not in yaml.load(text, yaml.BaseLoader):
        text = set_keys(text, {"name": request["name"]})
    for inferred, _ in found:
        merged, preview, dropped = await _merge(adapter, text, inferred)
        if preview.first_page:
            known = sum(row.title in request["titles"] for row in preview.first_page.rows)
            candidate = _describe(preview, merged, inferred.warnings, inferred.pages_checked)
            candidates.append(candidate | {"known_rows": known, "dropped": dropped})
    if not candidates:
        raise ListError(f"There is no list on {url} that the config's other settings can read.")
    candidates.sort(key=lambda candidate: -candidate["known_rows"])
    return {"failure": None, "candidates": candidates, "url": url, "title": title}


async def _merge(adapter: Adapter, text: str, inferred: InferredConfig) -> tuple[str, ListPreview, list[str]]:
    """Return a config with an inferred layout, its preview, and the old selectors that were dropped as dead."""
    old, new = yaml.load(text, yaml.BaseLoader), yaml.safe_load(format_config(inferred))
    own_fields = {name: rule for name, rule in (old.get("fields") or {}).items() if name not in BUILT_IN_FIELDS}
    changes = {key: new.get(key) for key in _LAYOUT_KEYS} | {"encoding": new.get("encoding") or old.get("encoding")}
    if new.get("detail") is False or new["detail"].keys() & {"url", "render"}:
        changes["detail"] = new["detail"]
    if "headers" in new:
        changes["headers"] = (old.get("headers") or {}) | new["headers"]
    if "render" in new:
        changes["render"] = True

    async def attempt(fields: Mapping[str, Any]) -> tuple[str, ListPreview]:
        merged = set_keys(text, changes | {"fields": {**fields, **new.get("fields", {})} or None})
        config = check_text(merged, SourceKind.LIST)
        assert isinstance(config, ListConfig)
        return merged, await preview_list(adapter, ListSession(adapter, config), ListResult(config))

    merged, preview = await attempt(own_fields)
    dead = own_fields.keys() & (preview.first_page.dead_fields if preview.first_page else ())
    dropped = [f"fields.{name}" for name in sorted(dead)]
    if preview.result.problems and isinstance(detail := old.get("detail"), dict) and "detail" not in changes:
        dropped += (f"detail.{key}" for key in _DETAIL_SELECTORS if key in detail)
        changes["detail"] = {key: value for key, value in detail.items() if key not in _DETAIL_SELECTORS} or None
    if dropped:
        with suppress(SourceError):  # Another key may depend on a dead field, which then has to stay.
            retried, again = await attempt({name: rule for name, rule in own_fields.items() if name not in dead})
            if len(again.result.problems) < len(preview.result.problems) or not preview.result.problems:
                return retried, again, dropped
    return merged, preview, []


def _describe(preview: ListPreview, text: str, warnings: list[ConfigWarning], pages_checked: int) -> Result:
    """Return a list as a person needs it to choose: its config, its first rows and one article, and its paging."""
    config, page, following = preview.result.config, preview.first_page, preview.next_request
    assert page is not None
    rows = [
        {
            "title": row.title[:_MAX_TEXT_LENGTH],
            "url": None if is_unlinked(row.url) else row.url,
            "published": row.published,
            "fields": {name: value[:_MAX_TEXT_LENGTH] for name, value in row.fields.items()},
        }
        for row in page.rows[:_MAX_ROWS]
    ]
    article = preview.detail.page if preview.detail and preview.detail.response else None
    return {
        "config": text,
        "name": config.name,
        "rows": rows,
        "row_count": len(page.rows),
        "paging": {
            "has_pager": config.pages.has_several,
            "pages_checked": pages_checked,
            "total_pages": preview.total_pages,
            "total_rows": page.total_rows,
            "next_url": config.redact(following.url) if following else None,
        },
        "article": article and {"url": article.url, "title": article.title, "text": article.text[:_MAX_TEXT_LENGTH]},
        "warnings": [warning.text for warning in drop_warnings(warnings, WarningKind.OTHER_LIST)],
    }


def _get_urls(preview: ListPreview) -> frozenset[str]:
    return preview.first_page.urls if preview.first_page else frozenset()


def _read_title(source: PageSource) -> str:
    """Return a page's whole <title>, which also names its site, or else its headline. This runs in the sandbox."""
    element = LexborHTMLParser(source.text).css_first("head title")
    title = element.text(strip=True) if element else ""
    return (title or parse_page(HtmlSource(source.url, source.text, source.encoding)).title)[:_MAX_TEXT_LENGTH]
