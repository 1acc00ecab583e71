"""Implements `sitecrawler status`, which prints the health of each source, what to do next, and what is stored."""

import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

from sitecrawler.alerts.status import describe_trouble
from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.credentials import STARS, hints_at_credential, redact_urls
from sitecrawler.formatting import format_json_line, format_size, format_table, pluralize, sanitize, truncate
from sitecrawler.runs.advice import ACTION_LABELS, Advice, advise
from sitecrawler.runs.source_health import Health, count_unhealthy, sort_worst_first
from sitecrawler.runs.status import describe_lag, gather_status
from sitecrawler.search.backends import open_index
from sitecrawler.store.database import Database

# Each of these maps the keys of a status record to the headings of its table.
_SITE_COLUMNS = {"site": "Site", "pages": "Pages", "failures": "Failures", "fetched_at": "Last fetched (UTC)"}
_LIST_COLUMNS = {
    "name": "List",
    "rows": "Rows",
    "pending": "Pending",
    "failed": "Failed",
    "last_success_at": "Last success (UTC)",
    "last_new_at": "Last new item (UTC)",
    "health": "Health",
    "problem": "Last run",
}
_RUN_COLUMNS = {
    "start": "Crawl",
    "started_at": "Last run (UTC)",
    "health": "Health",
    "ending": "Result",
    "stored": "Stored",
    "failed": "Failed",
    "queued": "Queued",
}


def run(arguments: list[str]) -> None:
    parser = create_parser("status")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    options = parser.parse_args(arguments)

    with Database(load_data_folder(options)) as database:
        settings = load_settings(options)
        status = gather_status(database, open_index(settings), settings)
    # A suggested command must repeat these, or it would work on another collection.
    set_options = "".join(_format_setting(name, value) for name, value in options.set)
    print(format_json_line(status) if options.json else sanitize(_describe_status(status, set_options)))


def _format_setting(name: str, value: str) -> str:
    """Return a setting as an option to append to a command, with stars in place of any secret."""
    is_secret = name == "SITECRAWLER_WEBHOOK" or hints_at_credential(f"{name}={value}" if "{" in value else name)
    return " -s " + shlex.quote(f"{name}={STARS if is_secret else redact_urls(value)}")


def _describe_status(status: dict[str, Any], set_options: str) -> str:
    blocks = [
        _format_records(_SITE_COLUMNS, status["sites"]),
        _format_records(_LIST_COLUMNS, sort_worst_first(status["lists"])),
        _format_records(_RUN_COLUMNS, list(map(_name_spider, sort_worst_first(status["runs"])))),
        "\n".join(_describe_moves(status)),
        *("\n".join(_describe_advice(advice, set_options)) for advice in advise(status)),
        *map(_describe_workers, status["shared"]),
        status["redis_problem"],
        "\n".join(_describe_totals(status)),
    ]
    return "\n\n".join(block for block in blocks if block)


def _name_spider(run: dict[str, Any]) -> dict[str, Any]:
    """Return a crawl's record with its spider beside its start, since a user's spiders may share their start URLs."""
    return run if run["spider"] in (None, run["start"]) else run | {"start": f"{run['start']} ({run['spider']})"}


def _describe_moves(status: dict[str, Any]) -> Iterator[str]:
    """Yield a line for each source that has moved."""
    for record in (*status["lists"], *status["runs"]):
        if record["moved_to"]:
            name = record.get("name") or record["start"]
            yield f'"{name}" has moved from {record["moved_from"]} to {record["moved_to"]}.'


def _describe_advice(advice: Advice, set_options: str) -> Iterator[str]:
    """Yield the lines that say what is wrong with a source, and what to do about it."""
    record = advice.record
    state = "moved" if record["health"] is Health.OK else record["health"]
    yield f"{truncate(advice.name, 200)}: {state}"
    causes = [record["problem"]] if record["health"] is Health.BROKEN else []
    for message in causes + record["warnings"]:
        yield textwrap.indent(message, "  ")
    for action, command in advice.steps.items():
        label = ACTION_LABELS[action].replace("’", "'")
        yield f"  {label}\n    {command}{set_options}"
    if advice.may_lack_options:
        yield "  Give the crawl any other options that it had."


def _describe_totals(status: dict[str, Any]) -> Iterator[str]:
    """Yield the closing lines, on the sources' health, the images, and what waits for the index and the alerts."""
    if unhealthy := count_unhealthy(status):
        yield f"Sources that need attention: {', '.join(f'{count:,} {health}' for health, count in unhealthy.items())}."
    elif status["lists"] or status["runs"]:
        yield "Every source is ok."
    else:
        yield "There are no sources yet. Add one with: sitecrawler crawl URL, or sitecrawler collect URL"
    images = status["images"]
    if images["urls"]:
        files = f"{pluralize(images['files'], 'file')} of {format_size(images['bytes'])} in all"
        yield f"Images: {pluralize(images['urls'], 'URL')}, kept as {files}."
    if status["index_problem"]:
        yield status["index_problem"]
        yield f"Waiting for the index: at least {pluralize(status['index_lag'], 'page')}."
    elif status["index_lag"]:
        yield describe_lag(status["index_lag"])
    else:
        yield "The index is in sync with the store."
    if unsent := status["webhook_waiting"]:
        yield f"Waiting for the webhook: {pluralize(unsent, 'item')}. The next collect sends what waits."
        yield from (status["webhook_problem"] or "").splitlines()
    for alert in status["alerts"]:
        if trouble := list(describe_trouble(alert)):
            yield "\n  ".join([f'The alert "{alert["name"]}":', *trouble])


def _describe_workers(crawl: dict[str, Any]) -> str:
    workers, title = crawl["workers"], textwrap.shorten(crawl["title"], 200, placeholder=" …")
    lines = [f"In Redis, with {pluralize(len(workers), 'worker')} and {crawl['queued']:,} queued: {title}"]
    for worker in workers:
        lines.append(f"  {worker['host']}, process {worker['pid']}: {pluralize(worker['leases'], 'lease')}")
    return "\n".join(lines)


def _format_records(columns: dict[str, str], records: list[dict[str, Any]]) -> str:
    """Return the records as a table, or "" if there are none. `columns` maps each key to its heading."""
    rows = [[_format_value(key, record[key]) for key in columns] for record in records]
    return format_table([list(columns.values()), *rows]) if rows else ""


def _format_value(key: str, value: str | int | None) -> str:
    if key == "problem":
        return str(value).partition("\n")[0] if value else "ok"
    if key == "ending" and value is None:
        return "running or killed"
    if isinstance(value, str):
        return value[:16].replace("T", " ") if key.endswith("_at") else value
    return "-" if value is None else f"{value:,}"
