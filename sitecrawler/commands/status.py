"""`sitecrawler status`"""

from dataclasses import asdict
from typing import Any

from sitecrawler.commands.options import command_parser, folder_of
from sitecrawler.frontier.sql_queue import SqlQueue
from sitecrawler.output.layout import size_of, table
from sitecrawler.output.terminal import json_line, plural, safe
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.sync import lag
from sitecrawler.store import failures, lists, pages, pictures, runs
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("status")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    options = parser.parse_args(arguments)

    with Database(folder_of(options)) as database:
        status = _gather(database)
    print(json_line(status) if options.json else safe(_describe(status)))


def _gather(database: Database) -> dict[str, Any]:
    with database.reading() as connection:
        stored = {site: (count, fetched_at) for site, count, fetched_at in pages.count_by_site(connection)}
        failed = failures.count_by_site(connection)
        latest = runs.latest(connection)
        watched = lists.statuses(connection)
        images = pictures.totals(connection)
    sites = []
    for site in sorted(stored.keys() | failed.keys()):
        count, fetched_at = stored.get(site, (0, None))
        sites.append({"site": site, "pages": count, "failures": failed.get(site, 0), "fetched_at": fetched_at})
    return {
        "sites": sites,
        "lists": [asdict(each) for each in watched],
        "runs": [_run_status(database, each) for each in latest],
        "images": images,
        "index_lag": lag(database, EmbeddedIndex(database.folder.index)),
    }


def _run_status(database: Database, last: runs.Run) -> dict[str, Any]:
    return {
        "start": last.start,
        "started_at": last.started_at,
        "ended_at": last.ended_at,
        "ending": last.ending,
        "exit_status": last.exit_status,
        "stored": last.stored,
        "failed": last.failed,
        "queued": SqlQueue(database, last.crawl).waiting(last.max_depth),
    }


def _describe(status: dict[str, Any]) -> str:
    sites = {"site": "Site", "pages": "Pages", "failures": "Failures", "fetched_at": "Last fetched (UTC)"}
    watched = {
        "name": "List",
        "rows": "Rows",
        "pending": "Pending",
        "failed": "Failed",
        "last_success_at": "Last success (UTC)",
        "last_new_at": "Last new item (UTC)",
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
    index = "The index is level with the store."
    if status["index_lag"]:
        index = f"The index lags by {plural(status['index_lag'], 'page')}. Catch up with: sitecrawler index sync"
    if (images := status["images"])["urls"]:
        kept = f"{plural(images['files'], 'file')} of {size_of(images['bytes'])} in all"
        index = f"Images: {plural(images['urls'], 'URL')}, kept as {kept}.\n{index}"
    sections = ((sites, status["sites"]), (watched, status["lists"]), (last_runs, status["runs"]))
    return "\n\n".join([*(_table(headings, records) for headings, records in sections if records), index])


def _table(headings: dict[str, str], records: list[dict[str, Any]]) -> str:
    return table([list(headings.values()), *([_shown(key, record[key]) for key in headings] for record in records)])


def _shown(key: str, value: str | int | None) -> str:
    if key == "problem":
        return str(value).partition("\n")[0] if value else "ok"
    if key == "ending" and value is None:
        return "running or killed"
    if isinstance(value, str):
        return value[:16].replace("T", " ") if key.endswith("_at") else value
    return "-" if value is None else f"{value:,}"
