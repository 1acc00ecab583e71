"""Implements `sitecrawler status`, which prints the sites, lists, last runs, workers and index lag."""

import textwrap
from collections.abc import Iterator
from typing import Any

from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.formatting import format_json_line, format_size, format_table, pluralize, sanitize
from sitecrawler.runs.status import describe_lag, gather_status, sort_worst_first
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
    print(format_json_line(status) if options.json else sanitize(_describe_status(status)))


def _describe_status(status: dict[str, Any]) -> str:
    blocks = [
        _format_records(_SITE_COLUMNS, status["sites"]),
        _format_records(_LIST_COLUMNS, sort_worst_first(status["lists"])),
        _format_records(_RUN_COLUMNS, status["runs"]),
        *map(_describe_workers, status["shared"]),
        status["redis_problem"],
        "\n".join(_describe_totals(status)),
    ]
    return "\n\n".join(block for block in blocks if block)


def _describe_totals(status: dict[str, Any]) -> Iterator[str]:
    """Yield the closing lines, on the stored images and on what is waiting for the index and the webhook."""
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
