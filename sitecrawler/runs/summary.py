"""The closing summary: what was stored, skipped and failed, why it stopped, and what to type next."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator

from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.extract.images import ALL_IMAGES, NO_IMAGES
from sitecrawler.formatting import format_duration, format_labelled, format_table, pluralize
from sitecrawler.items import Failure, PageChange
from sitecrawler.lists.result import ListResult
from sitecrawler.runs.report import CollectReport, CrawlReport, PageWarning, RunEnding
from sitecrawler.stats import ImageStats


def format_failure(failure: Failure) -> str:
    return f"{failure.url[:200]}: {failure.reason}"


_ENDINGS = {
    RunEnding.FINISHED: "Finished",
    RunEnding.MAX_PAGES: "Stopped at max_pages",
    RunEnding.SCRAPY_LIMIT: "Stopped at a CLOSESPIDER limit",
    RunEnding.INTERRUPTED: "Interrupted",
    RunEnding.FAILED: "Failed",
}
_NAME_THE_ENCODING = "If the text is garbled, name the site's encoding: --encoding gbk, or -a encoding=gbk"
_DOUBTS = {
    PageWarning.GARBLED: "{pages} decoded with replacement characters (\ufffd), such as {url}\n" + _NAME_THE_ENCODING,
    PageWarning.UNCERTAIN_ENCODING: "{pages} declared no encoding, or two different ones, such as {url}\n"
    + _NAME_THE_ENCODING,
    PageWarning.DEAD_END: "The start page {url} has little text and no link to its own site.\n"
    "If a browser goes on from there by script or in a frame, start at the address where it arrives.",
    PageWarning.SCRIPT_SHELL: "{pages} had scripts and next to no text, such as {url}\n"
    "If the scripts write the text, have Chromium run them: --render, or -a render=true",
    PageWarning.PARTLY_RENDERED: "{pages} may lack text that scripts write, such as {url}",
    PageWarning.CONTENT_NOT_FOUND: 'The "content" selector matched nothing on {pages}, such as {url}\n'
    "There the main text was found automatically.",
    PageWarning.LINKS_NOT_FOUND: 'The "links" selector matched nothing on {pages}, such as {url}',
    PageWarning.UNREAD_PAGES: "Parts of {pages} gave no text and may be scanned, such as of {url}",
}


def summarize_crawl(report: CrawlReport, options: str) -> str:
    rows = [
        ("Error", report.problems),
        ("Stored", list(_stored(report))),
        ("Skipped", [f"{count:,} {refusal}" for refusal, count in (+report.stats.skipped).most_common()]),
        ("Failed", list(_failures(report))),
        ("Images", list(describe_images(report.stats.images))),
        ("Note", list(_notes(report))),
        ("Next", list(_crawl_next_steps(report, options))),
    ]
    return "\n".join(
        [
            f"{_ENDINGS[report.ending]} after {format_duration(report.seconds)}{_describe_crawl_end(report)}",
            *format_labelled(rows),
        ]
    )


def _describe_crawl_end(report: CrawlReport) -> str:
    if report.counts.waiting:
        return f", with {pluralize(report.counts.waiting, 'URL')} still queued."
    if report.ending is not RunEnding.FINISHED:
        return "."
    if report.counts.too_deep:
        beyond = pluralize(report.counts.too_deep, "URL")
        return f" at the depth limit of {report.config.depth}, with {beyond} beyond it."
    return ": no links are left to follow."


def _stored(report: CrawlReport) -> Iterator[str]:
    together = f" by this worker, {report.stored_by_all:,} by all" * (report.stored_by_all > report.stored)
    yield pluralize(report.stored, "page") + together
    if report.changes.total():
        yield ", ".join(f"{report.changes[change]:,} {change}" for change in PageChange)
    if report.stored and (copies := report.stats.near_duplicates):
        yield f"{pluralize(copies, 'page')} left out of search, as a copy of another"
    if report.stats.redirected:
        yield f"{pluralize(report.stats.redirected, 'URL')} redirected; a page is stored under its final URL"


def _failures(report: CrawlReport) -> Iterator[str]:
    tally = report.stats
    yield pluralize(tally.failed, "URL")
    yield from map(format_failure, tally.first_failures)
    if more := tally.failed - len(tally.first_failures):
        yield f"and {more:,} more"


def _notes(report: CrawlReport) -> Iterator[str]:
    for doubt, count in report.stats.warnings.items():
        yield _DOUBTS[doubt].format(pages=pluralize(count, "page"), url=report.stats.warning_examples[doubt])
    if report.stored and report.config.images not in (ALL_IMAGES, NO_IMAGES) and report.stats.images == ImageStats():
        yield 'The "images" selector picked no image on any page.'
    if waiting := report.stats.awaiting_review:
        yield f"{pluralize(waiting, 'page')} that changed much or went away will be judged when the crawl is finished."
    if report.gained_sites:
        yield f"The start led to {', '.join(report.gained_sites)}, and the crawl followed."


def _crawl_next_steps(report: CrawlReport, options: str) -> Iterator[str]:
    has_pages = TaskOutcome.PAGE in report.counts.outcomes
    if report.has_no_start_page and not report.stats.errors:
        yield "Check the address in a browser, then run the same command again."
        return
    if report.is_resumable or report.ending is RunEnding.FAILED:
        yield "Run the same command again to carry on."
    if has_pages:
        yield f"sitecrawler search{options} WORDS"
    if report.stats.images.new:
        yield f"sitecrawler export{options} images"
    if report.stats.failed or report.stats.images.failed:
        yield f"sitecrawler export{options} failures"


# MERGED output.list_summary: The end of a run over lists: what needs a look, then a line for each list.


_LONGEST_CAUSE = 70
# The table has no room for a file's line or a page's address. They are in the message above it.
_WHERE = re.compile(r"^\S+:\d+: |(?: (?:on|at))? ?https?://\S+(?: gave\b)?")


def summarize_lists(verdict: CollectReport, options: str, *, is_quiet: bool) -> str:
    """A quiet one is read in a mail from cron, and leaves out the lists of which there is nothing to say."""
    names = Counter(result.config.name for result in verdict.results)
    rows = [["List", "Pages", "New", "Failed", "Why it stopped"]]
    blocks = [[name, *format_labelled([("Error", [message])])] for name, message in verdict.catalog.broken]
    for result in verdict.results:
        config = result.config
        name = config.name if names[config.name] == 1 else f"{config.name} ({config.site})"
        if lines := format_labelled(_remarks(result)):
            blocks.append([name, *lines])
        if lines or not result.is_done or not is_quiet:
            rows.append([name, *(f"{count:,}" for count in (result.pages, result.new, result.failed)), _why(result)])
    rows += ([name, "-", "-", "-", "FAILED: bad config"] for name, _ in verdict.catalog.broken)
    rows += ([name, "-", "-", "-", why] for name, why in verdict.catalog.skipped if not is_quiet)
    closing = [
        _headline(verdict),
        *format_labelled([("Error", verdict.problems), ("Next", _next_steps(verdict, options))]),
    ]
    return "\n\n".join([*map("\n".join, blocks), *[format_table(rows)] * (len(rows) > 1), "\n".join(closing)])


def describe_list_notes(result: ListResult) -> Iterator[str]:
    for kind, note in result.notes.items():
        more = result.note_counts[kind] - 1
        yield f"{note}\nThe same goes for {pluralize(more, 'more page')}." if more > 0 else note


def _why(result: ListResult) -> str:
    if result.problems:
        cause = _WHERE.sub("", result.problems[0].partition("\n")[0]).strip(" .")
        return f"FAILED: {cause[:_LONGEST_CAUSE]}{'…' * (len(cause) > _LONGEST_CAUSE)}"
    return result.stop_reason.value if result.is_done and result.stop_reason else "cut short; the next run continues"


def _remarks(result: ListResult) -> list[tuple[str, list[str]]]:
    check = [f"Check with: sitecrawler preview {shlex.quote(result.config.source.path)}"]
    failures = list(map(format_failure, result.first_failures))
    if result.unread_files:
        failures.append(f"{pluralize(result.unread_files, 'file')} saved, but not searched in full")
    if earlier := result.failing_rows - result.failed - result.lacking_images if result.is_done else 0:
        failures.append(f"{pluralize(earlier, 'row')} that kept failing in earlier runs, and not tried in this one")
    return [
        ("Error", result.problems + check if result.problems else []),
        ("Failed", failures),
        ("Images", list(describe_images(result.images))),
        ("Note", list(describe_list_notes(result))),
    ]


def _headline(verdict: CollectReport) -> str:
    word = "Finished" if not verdict.exit_status else "Interrupted" if verdict.is_interrupted else "Failed"
    if verdict.is_at_a_scrapy_limit and not verdict.exit_status:
        word = "Stopped at a CLOSESPIDER limit"
    new = pluralize(sum(result.new for result in verdict.results), "new item")
    failed = f"; {pluralize(verdict.failed_lists, 'list')} failed" * bool(verdict.failed_lists)
    return (
        f"{word} after {format_duration(verdict.seconds)}: {new} on {pluralize(len(verdict.results), 'list')}{failed}."
    )


def _next_steps(verdict: CollectReport, options: str) -> Iterator[str]:
    failed = [result for result in verdict.results if result.problems]
    if paths := {result.config.source.path for result in failed if result.config_mismatches}:
        config = shlex.quote(paths.pop()) if len(paths) == 1 else "CONFIG"
        yield f"Correct the config, and check it with: sitecrawler preview {config}"
    if verdict.catalog.broken:
        yield "Correct each bad config, at the line that its error names."
    if verdict.problems or verdict.is_interrupted or not all(result.config_mismatches for result in failed):
        yield "Run the same command again to carry on."
    if any(result.new for result in verdict.results):
        yield f"sitecrawler search{options} WORDS"
    if any(
        result.failing_rows or result.failed or result.unread_files or result.images.failed
        for result in verdict.results
    ):
        yield f"sitecrawler export{options} failures"


# MERGED output.image_summary: The lines of a summary that are about images.


def describe_images(tally: ImageStats) -> Iterator[str]:
    counts = [
        (tally.new, pluralize(tally.new, "new picture")),
        (tally.duplicates, pluralize(tally.duplicates, "duplicate")),
        (tally.uncompared, f"{tally.uncompared:,} not compared (-L WARNING says why)"),
        (tally.known, f"{tally.known:,} fetched before"),
        (tally.icons, f"{tally.icons:,} skipped as too small"),
        (tally.forbidden, f"{tally.forbidden:,} forbidden by robots.txt or deny"),
        (tally.failed, f"{tally.failed:,} failed"),
    ]
    if parts := [text for count, text in counts if count]:
        yield ", ".join(parts)
    if tally.similar:
        yield f"Only similar to a better copy, and so kept in similar/: {pluralize(tally.similar, 'file')}"
    yield from map(format_failure, tally.first_failures)
