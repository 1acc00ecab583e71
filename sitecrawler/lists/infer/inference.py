"""From an address to a config that has been tried, with whatever is still in doubt."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from sitecrawler.config.secrets import Secrets
from sitecrawler.exceptions import ListError, NoListError, PageError
from sitecrawler.extract.page_source import PageSource
from sitecrawler.formatting import pluralize
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.anchors import ELLIPSIS
from sitecrawler.lists.infer.addresses import own_page_templates, shortened
from sitecrawler.lists.infer.draft import ConfigDraft, ConfigGuess, PaginationStrategy, RowSelectors
from sitecrawler.lists.infer.jpaas import unit_ways
from sitecrawler.lists.infer.objections import LOGIN, SHELL
from sitecrawler.lists.infer.runs import shape_of
from sitecrawler.lists.infer.trial import PAGES_TRIED, DraftTester, TrialResult
from sitecrawler.lists.messages import HttpResponse, InterstitialKind
from sitecrawler.lists.page_requests import PageRequestBuilder
from sitecrawler.lists.preview import ListPreview

_ENOUGH_OF_A_TITLE = 10
_RENDERED_SHELL = "It has next to no text, even after its scripts have run. Give the address that they fetch."


@dataclass(frozen=True, slots=True)
class InferredConfig:
    draft: ConfigDraft
    preview: ListPreview
    pages_checked: int
    warnings: list[str]


async def infer_config(
    services: Adapter,
    start: str,
    example: str | None = None,
    *,
    secrets: Secrets | None = None,
    render: bool = False,
    insecure: bool = False,
) -> InferredConfig:
    """Raises ListError, which says what to try."""
    draft = ConfigDraft(start, RowSelectors("a"), render=render, insecure=insecure, secrets=secrets or Secrets())
    trial = DraftTester(services, draft)
    try:
        draft, document = await _read_page_1(trial, draft)
        found = await _guess(trial, draft, document, example)
        outcome = await _best_way(trial, draft, found)
        # Rows that stay while the page turns are a sidebar's.
        for title in found.rivals if outcome.repeats and len(outcome.pages) == 1 else ():
            rival = await trial.guess(document, title)
            if len((other := await _best_way(trial, draft, rival)).pages) > 1:
                found, outcome = rival, other
                break
        seen = await trial.preview(outcome.draft)
        if not seen.first_page:
            raise NoListError("\n".join(seen.result.problems))
    except NoListError as error:
        reason = str(error).replace(SHELL, _RENDERED_SHELL) if render else error
        raise ListError(f"There is no list on {start}\n{reason}") from None
    except PageError as error:
        raise ListError(f"{start}: {error}") from None
    doubts = [*found.doubts, *_doubts_of_paging(found, outcome), *_doubts_of_rows(seen, len(outcome.pages))]
    return InferredConfig(outcome.draft, seen, len(outcome.pages), list(map(draft.secrets.redact, doubts)))


async def _read_page_1(trial: DraftTester, draft: ConfigDraft) -> tuple[ConfigDraft, PageSource]:
    reply = await trial.fetch(draft, PageRequestBuilder(draft.config).build_first().request)
    if reply.is_file:
        raise NoListError("It is a file. Give the address of the page that links to it.")
    if reply.interstitial is InterstitialKind.LOGIN and reply.source.url != draft.start.partition("#")[0]:
        raise NoListError(f"It leads to {reply.source.url}\n{LOGIN}")
    if reply.may_be_garbled and (encoding := _true_encoding(reply)):
        draft = replace(draft, encoding=encoding)
        reply = await trial.fetch(draft, PageRequestBuilder(draft.config).build_first().request)
    return draft, reply.source


async def _guess(trial: DraftTester, draft: ConfigDraft, document: PageSource, example: str | None) -> ConfigGuess:
    for way in unit_ways(document):
        with suppress(PageError):
            reply = await trial.fetch(
                draft, PageRequestBuilder(replace(draft, pagination=way).config).build_first().request
            )
            if "published" in (found := await trial.guess(reply.source, example)).rows.fields:
                return replace(found, ways=[way], rivals=[])
    found = await trial.guess(document, example)
    # A page does not know its own route.
    routes = own_page_templates(draft.start) if "#" in draft.start else ()
    return replace(
        found, ways=found.ways + [PaginationStrategy({"url": each}, "The route has a number.", True) for each in routes]
    )


def _true_encoding(reply: HttpResponse) -> str | None:
    """Other text seldom passes for UTF-8, or for the common characters of GBK."""
    with suppress(UnicodeDecodeError):
        return reply.body.decode() and "utf-8"
    text = reply.body.decode("gb2312", errors="replace")
    return "gbk" if text.count("\ufffd") * 20 < sum(char > "\x7f" for char in text) else None


async def _best_way(trial: DraftTester, draft: ConfigDraft, found: ConfigGuess) -> TrialResult:
    """The first that walks as far as the page says that it can. Failing that, the one that the page shows."""
    outcomes = []
    for way in found.ways:
        try:
            outcome = await trial.walk(replace(draft, rows=found.rows, pagination=_from(draft.start, way)))
        except ValidationError:  # such as a form whose values have {braces}
            continue
        if not way.is_a_guess:
            outcome = await _refitted(trial, outcome)
        elif len(outcome.pages) < 2 or not outcome.goes_on_in_time:
            continue
        if way.pages.keys() == {"next"} and found.furthest and len(outcome.pages) >= PAGES_TRIED:
            outcome.way_out = await trial.way_out(outcome, found.furthest)
        is_sound = not (outcome.trouble or outcome.way_out)
        if is_sound and len(outcome.pages) >= min(max(found.least_pages, 2), PAGES_TRIED):
            return outcome
        outcomes.append(outcome)
    usable = (outcome for outcome in outcomes if outcome.pages)
    best = max(usable, key=lambda outcome: len(outcome.pages), default=None)
    return best or await trial.walk(replace(draft, rows=found.rows))


def _from(start: str, way: PaginationStrategy) -> PaginationStrategy:
    if "url" not in way.pages or way.builds_page_1:
        return way
    return replace(way, pages=way.pages | {"url": shortened(way.pages["url"], start)})


async def _refitted(trial: DraftTester, outcome: TrialResult) -> TrialResult:
    """Later pages may be laid out in another way. Their rows are taken if their addresses are like page 1's."""
    ours, theirs = outcome.draft.rows, await trial.guess_at_page_2(outcome)
    if theirs is None or theirs.rows.items == ours.items or theirs.rows.has_details != ours.has_details:
        return outcome
    shapes = set(map(shape_of, outcome.urls))
    both = replace(ours, items=f"{ours.items}, {theirs.rows.items}")
    for rows in (theirs.rows,) if "json:" in both.items else (theirs.rows, both):
        other = await trial.walk(replace(outcome.draft, rows=rows))
        is_alike = not shapes or not shapes.isdisjoint(map(shape_of, other.urls - outcome.urls))
        keeps_page_1 = not outcome.pages or other.pages[:1] == outcome.pages[:1]
        if other.urls > outcome.urls and is_alike and keeps_page_1:
            return other
    return outcome


def _doubts_of_paging(found: ConfigGuess, outcome: TrialResult) -> Iterator[str]:
    walked = len(outcome.pages)
    if outcome.draft.pagination is None and found.least_pages > 1:
        yield (
            "The list has more pages, but no way to them was found, so only page 1 is collected.\n"
            'See what a browser sends for page 2, and add "pages": docs/reference/configs.md has the usual kinds.'
        )
    elif outcome.draft.pagination is None:
        yield "No pager was found. That is right only if the list has one page."
    elif outcome.trouble or walked < min(found.least_pages, PAGES_TRIED) or (outcome.repeats and walked == 1):
        cause = outcome.trouble or ("it repeats earlier rows" if outcome.repeats else "it gave no rows")
        yield f"Page {walked + 1} could not be checked: {cause.removeprefix(f'Page {walked + 1} failed: ')}"
    elif outcome.way_out:
        yield f'From the last page, "next" leads out of the list, to {outcome.way_out}. Rows there are collected too.'
    elif walked > 1 and not outcome.goes_on_in_time:
        yield "The dates on page 2 do not follow on from those on page 1. Check that it is of the same list."


def _doubts_of_rows(seen: ListPreview, pages: int) -> Iterator[str]:
    assert seen.first_page is not None
    rows = seen.first_page.rows
    if pages < 2 and not any(row.published for row in rows):
        yield "The rows show no dates, so it is less sure that they are the list. Check their titles."
    yield from (f"The details could not be checked: {problem}" for problem in seen.result.problems)
    if seen.detail and seen.detail.response and not seen.detail.response.is_file:
        page = seen.detail.page
        title = next(ELLIPSIS.sub("", row.title) for row in rows if row.url == page.url)
        text = "".join(f"{page.text}{page.other_text}{seen.detail.response.source.text}".split())
        bare = "".join(title.split())
        if bare[:_ENOUGH_OF_A_TITLE] not in text and bare[-_ENOUGH_OF_A_TITLE:] not in text:
            yield f"{page.url} does not show its row's title, so the rows' links may be the wrong ones."


def format_config(inferred: InferredConfig, *remarks: str) -> str:
    listing = inferred.preview.first_page
    assert listing is not None
    heading = [f"Written by sitecrawler infer, and checked on {describe_checks(inferred)}.", *remarks]
    heading += (f"Warning: {doubt}" for doubt in inferred.warnings)
    return inferred.draft.to_yaml(
        heading, f"{pluralize(len(listing.rows), 'row')} on page 1, such as: {listing.rows[0].title}"
    )


def describe_checks(inferred: InferredConfig) -> str:
    detail = inferred.preview.detail
    return pluralize(inferred.pages_checked, "list page") + " and a detail page" * bool(detail and detail.response)
