"""The end of a run over lists: what needs a look, then a line for each list."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator

from sitecrawler.collector.result import ListResult
from sitecrawler.collector.verdict import Verdict
from sitecrawler.output.image_summary import image_lines
from sitecrawler.output.layout import duration, failure_line, labelled, table
from sitecrawler.output.terminal import plural

_LONGEST_CAUSE = 70
# The table has no room for a file's line or a page's address. They are in the message above it.
_WHERE = re.compile(r"^\S+:\d+: |(?: (?:on|at))? ?https?://\S+(?: gave\b)?")


def summarize_lists(verdict: Verdict, options: str, *, is_quiet: bool) -> str:
    """A quiet one is read in a mail from cron, and leaves out the lists of which there is nothing to say."""
    names = Counter(result.config.name for result in verdict.results)
    rows = [["List", "Pages", "New", "Failed", "Why it stopped"]]
    blocks = [[name, *labelled([("Error", [message])])] for name, message in verdict.catalog.broken]
    for result in verdict.results:
        config = result.config
        name = config.name if names[config.name] == 1 else f"{config.name} ({config.site})"
        if lines := labelled(_remarks(result)):
            blocks.append([name, *lines])
        if lines or not result.is_done or not is_quiet:
            rows.append([name, *(f"{count:,}" for count in (result.pages, result.new, result.failed)), _why(result)])
    rows += ([name, "-", "-", "-", "FAILED: bad config"] for name, _ in verdict.catalog.broken)
    rows += ([name, "-", "-", "-", why] for name, why in verdict.catalog.skipped if not is_quiet)
    closing = [_headline(verdict), *labelled([("Error", verdict.problems), ("Next", _next_steps(verdict, options))])]
    return "\n\n".join([*map("\n".join, blocks), *[table(rows)] * (len(rows) > 1), "\n".join(closing)])


def notes_of(result: ListResult) -> Iterator[str]:
    for kind, note in result.notes.items():
        more = result.repeats[kind] - 1
        yield f"{note}\nThe same goes for {plural(more, 'more page')}." if more > 0 else note


def _why(result: ListResult) -> str:
    if result.problems:
        cause = _WHERE.sub("", result.problems[0].partition("\n")[0]).strip(" .")
        return f"FAILED: {cause[:_LONGEST_CAUSE]}{'…' * (len(cause) > _LONGEST_CAUSE)}"
    return result.stop.value if result.is_done and result.stop else "cut short; the next run continues"


def _remarks(result: ListResult) -> list[tuple[str, list[str]]]:
    check = [f"Check with: sitecrawler preview {shlex.quote(result.config.origin.path)}"]
    failures = list(map(failure_line, result.first_failures))
    if result.unread:
        failures.append(f"{plural(result.unread, 'file')} saved, but not searched in full")
    if earlier := result.troubled - result.failed - result.lacking_images if result.is_done else 0:
        failures.append(f"{plural(earlier, 'row')} that kept failing in earlier runs, and not tried in this one")
    return [
        ("Error", result.problems + check if result.problems else []),
        ("Failed", failures),
        ("Images", list(image_lines(result.images))),
        ("Note", list(notes_of(result))),
    ]


def _headline(verdict: Verdict) -> str:
    word = "Finished" if not verdict.exit_status else "Interrupted" if verdict.is_interrupted else "Failed"
    if verdict.is_at_a_scrapy_limit and not verdict.exit_status:
        word = "Stopped at a CLOSESPIDER limit"
    new = plural(sum(result.new for result in verdict.results), "new item")
    failed = f"; {plural(verdict.failed_lists, 'list')} failed" * bool(verdict.failed_lists)
    return f"{word} after {duration(verdict.seconds)}: {new} on {plural(len(verdict.results), 'list')}{failed}."


def _next_steps(verdict: Verdict, options: str) -> Iterator[str]:
    failed = [result for result in verdict.results if result.problems]
    if paths := {result.config.origin.path for result in failed if result.misfits}:
        config = shlex.quote(paths.pop()) if len(paths) == 1 else "CONFIG"
        yield f"Correct the config, and check it with: sitecrawler preview {config}"
    if verdict.catalog.broken:
        yield "Correct each bad config, at the line that its error names."
    if verdict.problems or verdict.is_interrupted or not all(result.misfits for result in failed):
        yield "Run the same command again to carry on."
    if any(result.new for result in verdict.results):
        yield f"sitecrawler search{options} WORDS"
    if any(result.troubled or result.failed or result.unread or result.images.failed for result in verdict.results):
        yield f"sitecrawler export{options} failures"
