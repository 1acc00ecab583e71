"""`sitecrawler status`"""

import textwrap
from typing import Any

from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.formatting import format_json_line, format_size, format_table, pluralize, sanitize
from sitecrawler.runs.status import describe_lag, gather_status, sort_worst_first
from sitecrawler.search.backends import open_index
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = create_parser("status")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    options = parser.parse_args(arguments)

    with Database(load_data_folder(options)) as database:
        settings = load_settings(options)
        status = gather_status(database, open_index(settings), settings)
    print(format_json_line(status) if options.json else sanitize(describe_status(status)))


# MERGED output.status: What `status` prints.


def describe_status(status: dict[str, Any]) -> str:
    sites = {"site": "Site", "pages": "Pages", "failures": "Failures", "fetched_at": "Last fetched (UTC)"}
    watched = {
        "name": "List",
        "rows": "Rows",
        "pending": "Pending",
        "failed": "Failed",
        "last_success_at": "Last success (UTC)",
        "last_new_at": "Last new item (UTC)",
        "health": "Health",
        "problem": "Last run",
    }
    last_runs = {
        "start": "Crawl",
        "started_at": "Last run (UTC)",
        "ending": "Result",
        "stored": "Stored",
        "failed": "Failed",
        "queued": "Queued",
    }
    index = "The index is in sync with the store."
    if status["index_lag"]:
        index = describe_lag(status["index_lag"])
    if status["index_problem"]:
        index = f"{status['index_problem']}\nWaiting for the index: at least {pluralize(status['index_lag'], 'page')}."
    if (images := status["images"])["urls"]:
        kept = f"{pluralize(images['files'], 'file')} of {format_size(images['bytes'])} in all"
        index = f"Images: {pluralize(images['urls'], 'URL')}, kept as {kept}.\n{index}"
    if unsent := status["webhook_waiting"]:
        index += f"\nWaiting for the webhook: {pluralize(unsent, 'item')}. The next collect sends what waits."
    sections = ((sites, status["sites"]), (watched, sort_worst_first(status["lists"])), (last_runs, status["runs"]))
    tables = (_table(headings, records) for headings, records in sections if records)
    return "\n\n".join(filter(None, [*tables, *map(_workers, status["shared"]), status["redis_problem"], index]))


def _workers(crawl: dict[str, Any]) -> str:
    workers, title = crawl["workers"], textwrap.shorten(crawl["title"], 200, placeholder=" …")
    lines = (f"  {each['host']}, process {each['pid']}: {pluralize(each['leases'], 'lease')}" for each in workers)
    heading = f"In Redis, with {pluralize(len(workers), 'worker')} and {crawl['queued']:,} queued: {title}"
    return "\n".join([heading, *lines])


def _table(headings: dict[str, str], records: list[dict[str, Any]]) -> str:
    return format_table(
        [list(headings.values()), *([_shown(key, record[key]) for key in headings] for record in records)]
    )


def _shown(key: str, value: str | int | None) -> str:
    if key == "problem":
        return str(value).partition("\n")[0] if value else "ok"
    if key == "ending" and value is None:
        return "running or killed"
    if isinstance(value, str):
        return value[:16].replace("T", " ") if key.endswith("_at") else value
    return "-" if value is None else f"{value:,}"
