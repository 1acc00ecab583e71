"""Defines the route of the status page, which a public server does not register."""

import re
from pathlib import Path

from flask import Blueprint, render_template

from sitecrawler.runs.advice import advise
from sitecrawler.runs.source_health import count_unhealthy, get_severity, sort_worst_first
from sitecrawler.runs.status import gather_status
from sitecrawler.store import failures
from sitecrawler.web.collection import get_collection, get_database, has_no_pages
from sitecrawler.web.parameters import read_paging

routes = Blueprint("status", __name__)

_FAILURES_PER_PAGE = 100
# This matches the folders of an absolute path, which may have spaces, or of a config's relative path, but not of a URL
# or of the template '/view/{id}'.
_FOLDERS = re.compile(
    r"""(?<![^\s'(])(?:/[\w.][^\n":]*/(?!\{id\}')|[^\s":]*/(?=[^\s/]+\.(?:ya?ml|xml)\b))""", re.IGNORECASE
)


@routes.get("/status")
def status_page() -> str:
    """Render the health of the lists and crawls, what to do about it, and one page of the failed URLs."""
    paging, collection = read_paging(_FAILURES_PER_PAGE), get_collection()
    status = gather_status(get_database(), collection.index, collection.settings)
    status |= {kind: sort_worst_first(status[kind]) for kind in ("lists", "runs")}
    with get_database().reading() as connection:
        failed = list(failures.stream(connection, limit=paging.size, offset=paging.offset))
    return render_template(
        "status.html",
        status=status,
        severity=get_severity(status),
        unhealthy=count_unhealthy(status),
        all_advice=list(advise(status, hide_folders=True)),
        failures=failed,
        paging=paging,
        is_empty=has_no_pages(),
    )


@routes.app_template_filter()
def strip_folders(message: str, config: str | None = None) -> str:
    """Reduce each file path in an error message to its file name, so that visitors do not see the server's folders.

    The path `config` is found even if it has characters that would end any other path, such as a colon.
    """
    if config:
        message = message.replace(config, Path(config).name)
    return _FOLDERS.sub("", message)
