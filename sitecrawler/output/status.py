"""What `status` prints."""

import textwrap
from typing import Any

from sitecrawler.output.layout import size_of, table
from sitecrawler.output.terminal import plural
from sitecrawler.status import worst_first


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
    index = "The index is level with the store."
    if status["index_lag"]:
        index = describe_lag(status["index_lag"])
    if status["index_problem"]:
        index = f"{status['index_problem']}\nWaiting for the index: at least {plural(status['index_lag'], 'page')}."
    if (images := status["images"])["urls"]:
        kept = f"{plural(images['files'], 'file')} of {size_of(images['bytes'])} in all"
        index = f"Images: {plural(images['urls'], 'URL')}, kept as {kept}.\n{index}"
    if unsent := status["webhook_waiting"]:
        index += f"\nWaiting for the webhook: {plural(unsent, 'item')}. The next collect sends what waits."
    sections = ((sites, status["sites"]), (watched, worst_first(status["lists"])), (last_runs, status["runs"]))
    tables = (_table(headings, records) for headings, records in sections if records)
    return "\n\n".join(filter(None, [*tables, *map(_workers, status["shared"]), status["redis_problem"], index]))


def describe_lag(pages: int) -> str:
    return f"The index lags by {plural(pages, 'page')}. Catch up with: sitecrawler index sync"


def _workers(crawl: dict[str, Any]) -> str:
    workers, title = crawl["workers"], textwrap.shorten(crawl["title"], 200, placeholder=" …")
    lines = (f"  {each['host']}, process {each['pid']}: {plural(each['leases'], 'lease')}" for each in workers)
    heading = f"In Redis, with {plural(len(workers), 'worker')} and {crawl['queued']:,} queued: {title}"
    return "\n".join([heading, *lines])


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
