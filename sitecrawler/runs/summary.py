"""Writes the summary that is printed when a run ends: what was stored, what failed, and what to type next."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.crawl.url_patterns import TrapKind
from sitecrawler.extract.links.images import ALL_IMAGES, NO_IMAGES
from sitecrawler.formatting import format_duration, format_labelled, format_table, pluralize, truncate
from sitecrawler.items import Failure, PageChange
from sitecrawler.runs.crawl_stats import CrawlStats, PageWarning
from sitecrawler.runs.report import CollectReport, CrawlReport, RunReport, SpiderReport
from sitecrawler.stats import ImageStats, PageStats
from sitecrawler.store.runs import RunEnding

# A crawl imports this module too, and has no use for the list configs' models and readers.
if TYPE_CHECKING:
    from sitecrawler.lists.result import ListResult

_ENDINGS = {
    RunEnding.FINISHED: "Finished",
    RunEnding.MAX_PAGES: "Stopped at max_pages",
    RunEnding.SCRAPY_LIMIT: "Stopped at a CLOSESPIDER limit",
    RunEnding.INTERRUPTED: "Interrupted",
    RunEnding.FAILED: "Failed",
}
_ENCODING_ADVICE = "If the text is garbled, name the site's encoding: --encoding gbk, or -a encoding=gbk"
_WARNINGS = {
    PageWarning.GARBLED: "{pages} decoded with replacement characters (\ufffd) or to nonsense, such as {url}\n"
    + _ENCODING_ADVICE,
    PageWarning.UNCERTAIN_ENCODING: "{pages} declared no encoding, or two different ones, such as {url}\n"
    + _ENCODING_ADVICE,
    PageWarning.DEAD_END: "The start page {url} has little text and no link to its own site.\n"
    "If a browser goes on from there by script or in a frame, start at the address where it arrives.",
    PageWarning.SCRIPT_SHELL: "{pages} had scripts and next to no text, such as {url}\n"
    "If the scripts write the text, have Chromium run them: --render, or -a render=true",
    PageWarning.PARTLY_RENDERED: "{pages} may lack text that scripts write, such as {url}",
    PageWarning.CONTENT_NOT_FOUND: 'The "content" selector matched nothing on {pages}, such as {url}\n'
    "There the main text was found automatically.",
    PageWarning.LINKS_NOT_FOUND: 'The "links" selector matched nothing on {pages}, such as {url}',
    PageWarning.PAGES_WITHOUT_TEXT: "Parts of {pages} gave no text and may be scanned, such as of {url}",
}
_TRAPS = {
    TrapKind.GROWING_PATH: "The same pages under ever longer paths",
    TrapKind.GROWING_QUERY: "The same pages under ever longer queries",
    TrapKind.SESSION_ID: "The same pages under ever new session ids",
    TrapKind.COPIES: "The same page under ever new URLs",
    TrapKind.CALENDAR: "A calendar whose pages differ only in their dates",
    TrapKind.NUMBERED_PAGES: "A chain of pages that differ only in their numbers",
}
_MAX_TRAPS_SHOWN = 5
_MAX_DENY_PATTERNS = 12
_RUN_AGAIN = "Run the same command again to carry on."
_CORRECT_PIPELINE = "Correct the pipeline that failed. The next run then tries its pages again."
_MAX_CAUSE_LENGTH = 70
# This matches a "file:line" prefix or a URL. The table of lists has no room for them, and the error above it has them.
_ERROR_LOCATION = re.compile(r"^\S+:\d+: |(?: (?:on|at))? ?https?://\S+(?: gave\b)?")


def summarize_crawl(report: CrawlReport, options: str) -> str:
    """Return the summary of a crawl. `options` are the `-s` options to put into the commands that it suggests."""
    stats = report.stats
    sections = [
        ("Error", report.problems),
        ("Stored", _describe_stored_pages(report)),
        ("Skipped", [f"{count:,} {reason}" for reason, count in stats.skipped.most_common()]),
        ("Traps", _describe_traps(report)),
        ("Failed", _describe_crawl_failures(stats)),
        ("Images", _describe_images(stats.images)),
        ("Note", _describe_crawl_notes(report)),
        ("Next", _suggest_after_crawl(report, options)),
    ]
    return "\n".join([_describe_ending(report) + _describe_queue(report), *format_labelled(sections)])


def summarize_spider(report: SpiderReport, options: str) -> str:
    """Return the summary of a user's own spider. `options` are the `-s` options for the command that it suggests."""
    stats = report.stats
    sections = [
        ("Error", report.problems),
        ("Stored", [pluralize(stats.stored, "page"), *_describe_changes(stats)]),
        ("Images", _describe_images(stats.images)),
        ("Next", [f"sitecrawler search{options} WORDS"] if stats.stored else []),
    ]
    return "\n".join([f"{_describe_ending(report)}.", *format_labelled(sections)])


def summarize_lists(report: CollectReport, options: str, *, is_quiet: bool) -> str:
    """Return the summary of a run over lists: each list's errors and notes, a table of the lists, and a total.

    `options` are the `-s` options to put into the commands that it suggests. A quiet summary is meant for a mail from
    cron, and leaves out the lists that have nothing to report.
    """
    name_counts = Counter(result.config.name for result in report.results)
    blocks = [[bad.path.name, *format_labelled([("Error", [bad.message])])] for bad in report.catalog.broken]
    rows = []
    for result in report.results:
        config = result.config
        name = config.name if name_counts[config.name] == 1 else f"{config.name} ({config.site})"
        details = _describe_list(result)
        if details:
            blocks.append([name, *details])
        if details or not result.is_done or not is_quiet:
            rows.append([name, f"{result.pages:,}", f"{result.new:,}", f"{result.failed:,}", _describe_stop(result)])
    rows += ([bad.path.name, "-", "-", "-", "FAILED: bad config"] for bad in report.catalog.broken)
    if not is_quiet:
        rows += ([name, "-", "-", "-", reason] for name, reason in report.catalog.skipped)
    if rows:
        blocks.append([format_table([["List", "Pages", "New", "Failed", "Why it stopped"], *rows])])
    closing = format_labelled([("Error", report.problems), ("Next", _suggest_after_collect(report, options))])
    blocks.append([_describe_ending(report) + _describe_list_totals(report), *closing])
    return "\n\n".join(map("\n".join, blocks))


def describe_list_notes(result: "ListResult") -> Iterator[str]:
    """Yield a list's first note of each kind, with the number of other pages that caused the same note."""
    for kind, note in result.notes.items():
        more = result.note_counts[kind] - 1
        yield f"{note}\nThe same goes for {pluralize(more, 'more page')}." if more > 0 else note


def format_failure(failure: Failure) -> str:
    return f"{failure.url[:200]}: {failure.reason}"


def _describe_ending(report: RunReport) -> str:
    return f"{_ENDINGS[report.ending]} after {format_duration(report.seconds)}"


def _describe_images(images: ImageStats) -> Iterator[str]:
    phrases = [
        (images.new, pluralize(images.new, "new picture")),
        (images.duplicates, pluralize(images.duplicates, "duplicate")),
        (images.uncompared, f"{images.uncompared:,} not compared (-L WARNING says why)"),
        (images.known, f"{images.known:,} fetched before"),
        (images.icons, f"{images.icons:,} skipped as too small"),
        (images.forbidden, f"{images.forbidden:,} forbidden by robots.txt or deny"),
        (images.failed, f"{images.failed:,} failed"),
    ]
    if line := ", ".join(phrase for count, phrase in phrases if count):
        yield line
    if images.similar:
        yield f"Only similar to a better copy, and so kept in similar/: {pluralize(images.similar, 'file')}"
    yield from map(format_failure, images.first_failures)


def _describe_queue(report: CrawlReport) -> str:
    """Return the end of a crawl's headline: how many URLs are left, or just "." if it ended early with none queued."""
    if report.is_closed_by_spider:
        return f': the spider closed it as "{report.close_reason}".'
    if report.counts.waiting:
        return f", with {pluralize(report.counts.waiting, 'URL')} still queued."
    if report.ending is not RunEnding.FINISHED:
        return "."
    if report.counts.too_deep:
        beyond = pluralize(report.counts.too_deep, "URL")
        return f" at the depth limit of {report.config.depth}, with {beyond} beyond it."
    return ": no links are left to follow."


def _describe_stored_pages(report: CrawlReport) -> Iterator[str]:
    stats, stored = report.stats, pluralize(report.stats.stored, "page")
    yield (
        f"{stored} by this worker, {report.stored_by_all:,} by all"
        if report.stored_by_all > report.stats.stored
        else stored
    )
    yield from _describe_changes(stats)
    if report.stats.stored and stats.near_duplicates:
        yield f"{pluralize(stats.near_duplicates, 'page')} left out of search, as a near-duplicate of another"
    if stats.redirected:
        yield f"{pluralize(stats.redirected, 'URL')} redirected; a page is stored under its final URL"


def _describe_changes(stats: PageStats) -> Iterator[str]:
    if stats.changes.most_common():
        yield ", ".join(f"{stats.changes[change]:,} {change}" for change in PageChange)


def _describe_traps(report: CrawlReport) -> Iterator[str]:
    """Yield the traps with the most skipped URLs, how to keep out of each, and how to go further into them."""
    traps = sorted(report.stats.traps.found.values(), key=lambda trap: -trap.skipped)
    for trap in traps[:_MAX_TRAPS_SHOWN]:
        yield f"{_TRAPS[trap.kind]}: {pluralize(trap.skipped, 'URL')} skipped, such as {truncate(trap.example, 200)}"
        if trap.deny:
            patterns = sorted(trap.deny)[:_MAX_DENY_PATTERNS]
            yield f"To leave out every URL like it: --deny {shlex.quote('|'.join(patterns))}"
    if more := traps[_MAX_TRAPS_SHOWN:]:
        yield f"and {pluralize(len(more), 'more trap')}"
    if traps:
        restart = " --restart" if report.is_resumable else ""
        yield f"If real pages are missing, go further: --trap-limit {report.config.trap_limit * 10}{restart}"


def _describe_crawl_failures(stats: CrawlStats) -> Iterator[str]:
    yield pluralize(stats.failed, "URL")
    yield from map(format_failure, stats.first_failures)
    if more := stats.failed - len(stats.first_failures):
        yield f"and {more:,} more"


def _describe_crawl_notes(report: CrawlReport) -> Iterator[str]:
    stats = report.stats
    for warning, count in stats.warnings.most_common():
        yield _WARNINGS[warning].format(pages=pluralize(count, "page"), url=stats.warning_examples[warning])
    if report.stats.stored and report.config.images not in (ALL_IMAGES, NO_IMAGES) and stats.images.is_empty:
        yield 'The "images" selector picked no image on any page.'
    if stats.awaiting_review:
        pages = pluralize(stats.awaiting_review, "page")
        yield f"{pages} that changed much or went away will be judged when the crawl is finished."
    if report.added_sites:
        yield f"The start led to {', '.join(report.added_sites)}, and the crawl followed."


def _suggest_after_crawl(report: CrawlReport, options: str) -> Iterator[str]:
    stats = report.stats
    if report.has_no_start_page and not stats.errors:
        yield "Check the address in a browser, then run the same command again."
        return
    if stats.pipeline_bugs:
        yield _CORRECT_PIPELINE
    elif report.is_resumable or report.ending is RunEnding.FAILED:
        yield _RUN_AGAIN
    if TaskOutcome.PAGE in report.counts.outcomes:
        yield f"sitecrawler search{options} WORDS"
    if stats.images.new:
        yield f"sitecrawler export{options} images"
    if stats.failed or stats.images.failed:
        yield f"sitecrawler export{options} failures"


def _describe_list(result: "ListResult") -> list[str]:
    """Return the labelled lines on one list's errors, failures, images and notes."""
    errors = list(result.problems)
    if errors:
        errors.append(f"Check with: sitecrawler preview {shlex.quote(result.config.source.path)}")
    failures = list(map(format_failure, result.first_failures))
    if result.unread_files:
        failures.append(f"{pluralize(result.unread_files, 'file')} saved, but not searched in full")
    not_retried = result.failing_rows - result.failed - result.lacking_images
    if result.is_done and not_retried:
        failures.append(f"{pluralize(not_retried, 'row')} that kept failing in earlier runs, and not tried in this one")
    images, notes = _describe_images(result.images), describe_list_notes(result)
    return format_labelled([("Error", errors), ("Failed", failures), ("Images", images), ("Note", notes)])


def _describe_stop(result: "ListResult") -> str:
    """Return why a list stopped, in few enough words for a cell of the table."""
    if result.problems:
        cause = _ERROR_LOCATION.sub("", result.problems[0].partition("\n")[0]).strip(" .")
        return f"FAILED: {truncate(cause, _MAX_CAUSE_LENGTH)}"
    if result.is_done and result.stop_reason:
        return result.stop_reason.value
    return "cut short; the next run continues"


def _describe_list_totals(report: CollectReport) -> str:
    new_items = pluralize(sum(result.new for result in report.results), "new item")
    failed = f"; {pluralize(report.failed_lists, 'list')} failed" if report.failed_lists else ""
    changed, withdrawn = (sum(getattr(result, name) for result in report.results) for name in ("changed", "withdrawn"))
    changes = f"; {changed:,} changed, {withdrawn:,} withdrawn" if changed or withdrawn else ""
    return f": {new_items} on {pluralize(len(report.results), 'list')}{changes}{failed}."


def _suggest_after_collect(report: CollectReport, options: str) -> Iterator[str]:
    results = report.results
    failed = [result for result in results if result.problems]
    if paths := {result.config.source.path for result in failed if result.config_mismatches}:
        config = shlex.quote(paths.pop()) if len(paths) == 1 else "CONFIG"
        yield f"Correct the config, and check it with: sitecrawler preview {config}"
    if report.catalog.broken:
        yield "Correct each bad config, at the line that its error names."
    if any(result.pipeline_bugs for result in results):
        yield _CORRECT_PIPELINE
    elif report.problems or report.is_interrupted or not all(result.config_mismatches for result in failed):
        yield _RUN_AGAIN
    if any(result.new for result in results):
        yield f"sitecrawler search{options} WORDS"
    if any(result.changed or result.withdrawn for result in results):
        yield f"sitecrawler export{options} changes"
    if any(result.failing_rows or result.failed or result.unread_files or result.images.failed for result in results):
        yield f"sitecrawler export{options} failures"
