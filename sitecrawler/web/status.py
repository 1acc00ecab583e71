"""Runs, failures, and the lists that need a look."""

import re

from flask import Blueprint, render_template

from sitecrawler.status import gather, worst_first
from sitecrawler.store import failures
from sitecrawler.web.paging import read_paging
from sitecrawler.web.sources import sources

routes = Blueprint("status", __name__)

_FAILURES = 100
# Those of an absolute path, which may have spaces, or of a config's relative one. A URL has a colon before them.
_FOLDERS = re.compile(r"""(?<![^\s'(])(?:/[\w.][^\n":]*/|[^\s":]*/(?=[^\s/]+\.(?:ya?ml|xml)\b))""", re.IGNORECASE)


@routes.get("/status")
def status_page() -> str:
    paging = read_paging(_FAILURES)
    status = gather(sources().database, sources().index, sources().settings)
    status["lists"] = worst_first(status["lists"])
    with sources().database.reading() as connection:
        failed = list(failures.stream(connection, limit=paging.size, offset=paging.offset))
    return render_template("status.html", status=status, failures=failed, paging=paging)


@routes.app_template_filter()
def without_folders(problem: str) -> str:
    """A file's name is enough for the owner, and where it lies is nobody else's business."""
    return _FOLDERS.sub("", problem)
