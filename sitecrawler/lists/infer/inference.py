"""Turns the URL of a list into a config that was tested on the site, with warnings about what could not be checked."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import ValidationError

from sitecrawler.exceptions import ListError, NoListError, PageError
from sitecrawler.extract.encodings import detect_encoding
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.text import remove_spaces
from sitecrawler.formatting import pluralize
from sitecrawler.lists.adapter import Adapter, InterstitialKind
from sitecrawler.lists.infer.draft import ConfigDraft, ConfigGuess, PaginationStrategy
from sitecrawler.lists.infer.groups import get_url_shape
from sitecrawler.lists.infer.pagination import find_jpaas_strategies
from sitecrawler.lists.infer.rejection import LOGIN_PAGE_REASON, SCRIPTED_PAGE_REASON
from sitecrawler.lists.infer.trial import TRIAL_PAGES, DraftTester, TrialResult
from sitecrawler.lists.infer.url_templates import iter_parameter_templates, shorten_template
from sitecrawler.lists.infer.warnings import ConfigWarning, WarningKind, redact_warnings
from sitecrawler.lists.parsing.anchors import ELLIPSIS
from sitecrawler.lists.preview import ListPreview

NO_PAGER_WARNING = ConfigWarning("No pager was found. That is right only if the list has one page.", WarningKind.PAGER)

# A detail page must show this many characters from either end of its row's title.
_TITLE_SAMPLE_LENGTH = 10
_EMPTY_WHEN_RENDERED = "It has next to no text, even after its scripts have run. Give the address that they fetch."
# The detected encodings that are written to a config, with their names there.
_WRITTEN_ENCODINGS = {"utf-8": "utf-8", "gb18030": "gbk"}


@dataclass(frozen=True, slots=True)
class InferredConfig:
    """Holds an inferred config, a preview of what it reads, the number of list pages tested, and warnings."""

    draft: ConfigDraft
    preview: ListPreview
    pages_checked: int
    warnings: list[ConfigWarning]


async def infer_config(adapter: Adapter, draft: ConfigDraft, example: str | None = None) -> InferredConfig:
    """Infer and test the rows and the pagination of a draft's list. Raise ListError if it fails or has no list.

    `example` is the title of a row, which picks one list on a page that has several.
    """
    tester = DraftTester(adapter, draft)
    try:
        draft, source = await _fetch_first_page(tester, draft)
        guess = await _guess_from_first_page(tester, draft, source, example)
        trial = await choose_pagination(tester, draft, guess)
        if trial.has_repeated and len(trial.pages) == 1:
            # Rows that are the same on page 2 belong to a sidebar, so the page's other lists are tried.
            for title in guess.other_list_titles:
                other_guess = await tester.guess(source, title)
                other_trial = await choose_pagination(tester, draft, other_guess)
                if len(other_trial.pages) > 1:
                    guess, trial = other_guess, other_trial
                    break
        preview = await tester.preview(trial.draft)
        if not preview.first_page:
            raise NoListError("\n".join(preview.result.problems))
    except NoListError as error:
        reason = str(error).replace(SCRIPTED_PAGE_REASON, _EMPTY_WHEN_RENDERED) if draft.render else error
        raise ListError(f"There is no list on {draft.start}\n{reason}") from None
    except PageError as error:
        raise ListError(f"{draft.start}: {error}") from None
    warnings = [*guess.warnings, *_iter_pagination_warnings(guess, trial), *_iter_row_warnings(preview, trial)]
    return InferredConfig(trial.draft, preview, len(trial.pages), redact_warnings(warnings, draft.secrets))


def format_config(inferred: InferredConfig, *remarks: str) -> str:
    """Return the YAML file for an inferred config, with what was checked, `remarks` and the warnings as comments."""
    page = inferred.preview.first_page
    assert page is not None
    heading = [f"Written by sitecrawler infer, and checked on {describe_checks(inferred)}.", *remarks]
    heading += (f"Warning: {warning.text}" for warning in inferred.warnings)
    rows_comment = f"{pluralize(len(page.rows), 'row')} on page 1, such as: {page.rows[0].title}"
    return inferred.draft.to_yaml(heading, rows_comment)


def describe_checks(inferred: InferredConfig) -> str:
    """Return the pages on which a config was tested, such as "3 list pages and a detail page"."""
    list_pages, detail = pluralize(inferred.pages_checked, "list page"), inferred.preview.detail
    return f"{list_pages} and a detail page" if detail and detail.response else list_pages


def describe_detail_problems(preview: ListPreview) -> list[ConfigWarning]:
    """Return a warning for each problem that a preview has met on its detail page."""
    return [
        ConfigWarning(f"The details could not be checked: {problem}", WarningKind.DETAILS)
        for problem in preview.result.problems
    ]


async def _fetch_first_page(tester: DraftTester, draft: ConfigDraft) -> tuple[ConfigDraft, PageSource]:
    """Fetch page 1, and return the draft and the page. Raise NoListError for a file or a redirect to a login.

    If the page's text looks garbled, the returned draft has the detected `encoding`.
    """
    response = await tester.fetch(draft)
    if response.is_file:
        raise NoListError("It is a file. Give the address of the page that links to it.")
    if response.interstitial is InterstitialKind.LOGIN and response.source.url != draft.start.partition("#")[0]:
        raise NoListError(f"It leads to {response.source.url}\n{LOGIN_PAGE_REASON}")
    if response.may_be_garbled:
        # The detector gets no markup, because it would believe the wrong charset that the page declares.
        words = b" ".join(word for word in re.split(rb"[<>\s]", response.body) if not word.isascii())
        if encoding := _WRITTEN_ENCODINGS.get(detect_encoding(words)):
            draft = replace(draft, encoding=encoding)
            response = await tester.fetch(draft)
    return draft, response.source


async def _guess_from_first_page(
    tester: DraftTester, draft: ConfigDraft, source: PageSource, example: str | None
) -> ConfigGuess:
    """Return the selectors and pagination strategies guessed from page 1, or from a page number in its #route.

    The jpaas CMS loads each block of a page from an API. Those blocks are fetched, and the first that has dated rows is
    used instead of the page.
    """
    for strategy in find_jpaas_strategies(source):
        with suppress(PageError):
            response = await tester.fetch(replace(draft, pagination=strategy))
            guess = await tester.guess(response.source, example)
            if "published" in guess.rows.fields:
                return replace(guess, strategies=[strategy], other_list_titles=[])
    guess = await tester.guess(source, example)
    if "#" not in draft.start:
        return guess
    # The response's URL lacks the fragment, so the guess cannot know of a page number in a script's route.
    by_route = [
        PaginationStrategy({"url": url}, "The route has a number.", is_speculative=True)
        for url in iter_parameter_templates(draft.start)
    ]
    return replace(guess, strategies=guess.strategies + by_route)


async def choose_pagination(tester: DraftTester, draft: ConfigDraft, guess: ConfigGuess) -> TrialResult:
    """Test each pagination strategy on the site, and return the first result that reads enough pages with no error.

    Enough is two or three, depending on how many the page shows. If no strategy does, return the result that got
    furthest, or else that of a test with no pagination.
    """
    trials = []
    for strategy in guess.strategies:
        try:
            trial = await tester.run_trial(replace(draft, rows=guess.rows, pagination=_shorten(strategy, draft.start)))
        except ValidationError:  # For example, a value in the page's form contains {braces}.
            continue
        if trial.goes_back:
            continue
        if not strategy.is_speculative:
            trial = trial if draft.base else await _adapt_to_later_pages(tester, trial)
        elif len(trial.pages) < 2 or not trial.has_continuous_dates or len(trial.pages[1]) < len(trial.pages[-1]) / 2:
            continue  # A page 2 with few new rows is a stale copy of page 1.
        if strategy.pages.keys() == {"next"} and guess.last_page_url and len(trial.pages) >= TRIAL_PAGES:
            trial.exit_url = await tester.find_exit_url(trial, guess.last_page_url)
        if not (trial.error or trial.exit_url) and len(trial.pages) >= min(max(guess.min_pages, 2), TRIAL_PAGES):
            return trial
        if trial.pages:
            trials.append(trial)
    best = max(trials, key=lambda trial: len(trial.pages), default=None)
    return best or await tester.run_trial(replace(draft, rows=guess.rows))


def _shorten(strategy: PaginationStrategy, start: str) -> PaginationStrategy:
    """Make a strategy's URL template relative to `start`, unless the config will have no `start`."""
    if "url" not in strategy.pages or strategy.builds_page_1:
        return strategy
    return replace(strategy, pages=strategy.pages | {"url": shorten_template(strategy.pages["url"], start)})


async def _adapt_to_later_pages(tester: DraftTester, trial: TrialResult) -> TrialResult:
    """Repeat a pagination test with row selectors guessed from page 2, whose layout may differ from page 1's.

    Return the new result if it reads page 1 the same and adds rows with similar URLs. Otherwise return `trial`.
    """
    first, later = trial.draft.rows, await tester.guess_from_page_2(trial)
    if later is None or later.rows.items == first.items or later.rows.has_details != first.has_details:
        return trial
    shapes = set(map(get_url_shape, trial.urls))
    combined = replace(first, items=f"{first.items}, {later.rows.items}")
    for rows in (later.rows,) if "json:" in combined.items else (later.rows, combined):
        retry = await tester.run_trial(replace(trial.draft, rows=rows))
        has_similar_urls = not shapes or not shapes.isdisjoint(map(get_url_shape, retry.urls - trial.urls))
        has_same_first_page = not trial.pages or retry.pages[:1] == trial.pages[:1]
        if retry.urls > trial.urls and has_similar_urls and has_same_first_page:
            return retry
    return trial


def _iter_pagination_warnings(guess: ConfigGuess, trial: TrialResult) -> Iterator[ConfigWarning]:
    """Yield a warning if no pagination was found, or if testing it on the site showed a problem."""
    page_count = len(trial.pages)
    if trial.draft.pagination is None and guess.min_pages > 1:
        yield ConfigWarning(
            "The list has more pages, but no way to them was found, so only page 1 is collected.\n"
            'If you know the address of page 2, add "pages": docs/reference/configs.md has the usual kinds.',
            WarningKind.PAGER,
        )
    elif trial.draft.pagination is None:
        yield NO_PAGER_WARNING
    elif trial.error or page_count < min(guess.min_pages, TRIAL_PAGES) or (trial.has_repeated and page_count == 1):
        cause = trial.error or ("it repeats earlier rows" if trial.has_repeated else "it gave no rows")
        cause = cause.removeprefix(f"Page {page_count + 1} failed: ")
        yield ConfigWarning(f"Page {page_count + 1} could not be checked: {cause}", WarningKind.PAGER)
    elif trial.exit_url:
        yield ConfigWarning(
            f'From the last page, "next" leads out of the list, to {trial.exit_url}. Rows there are collected too.'
        )
    elif page_count > 1 and not trial.has_continuous_dates:
        yield ConfigWarning(
            "The dates on page 2 do not follow on from those on page 1. Check that it is of the same list."
        )


def _iter_row_warnings(preview: ListPreview, trial: TrialResult) -> Iterator[ConfigWarning]:
    """Yield warnings if the rows may not be the list, or if their detail page failed or lacks its row's title."""
    assert preview.first_page is not None
    rows, detail = preview.first_page.rows, preview.detail
    if len(trial.pages) < 2 and not any(row.published for row in rows):
        yield ConfigWarning("The rows show no dates, so it is less sure that they are the list. Check their titles.")
    yield from describe_detail_problems(preview)
    if detail and detail.response and not detail.response.is_file:
        page = detail.page
        title = remove_spaces(next(ELLIPSIS.sub("", row.title) for row in rows if row.url == page.url))
        text = remove_spaces(f"{page.text}{page.other_text}{detail.response.source.text}")
        if title[:_TITLE_SAMPLE_LENGTH] not in text and title[-_TITLE_SAMPLE_LENGTH:] not in text:
            warning = f"{page.url} does not show its row's title, so the rows' links may be the wrong ones."
            yield ConfigWarning(warning, WarningKind.DETAILS)
