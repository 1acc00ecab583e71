"""Defines the console's status page. It sums up the sources, and leaves their tables to /sources, which pages them."""

from flask import Blueprint, render_template

from sitecrawler.runs.source_health import Health, count_unhealthy, get_severity
from sitecrawler.runs.status import gather_service_status
from sitecrawler.store import failures
from sitecrawler.watch.overview import list_sources
from sitecrawler.web import status_views
from sitecrawler.web.collection import get_collection
from sitecrawler.web.console.context import get_console
from sitecrawler.web.console.source_views import needs_attention, sort_worst_first
from sitecrawler.web.parameters import read_paging

routes = Blueprint(status_views.routes.name, __name__)
routes.add_app_template_filter(status_views.strip_folders)

_FAILURES_PER_PAGE = 50


@routes.get("/status")
def status_page() -> str:
    """Render the health of the sources and the services, and one page of the failed URLs."""
    console, paging = get_console(), read_paging(_FAILURES_PER_PAGE)
    sources = list_sources(console)
    status = gather_service_status(console.database, get_collection().index, console.settings)
    judged = status | {"lists": [{"health": source.health or Health.OK} for source in sources], "runs": []}
    with console.database.reading() as connection:
        failed = list(failures.stream(connection, limit=paging.size, offset=paging.offset))
        failure_count = sum(failures.count_by_site(connection).values())
    return render_template(
        "status.html",
        status=status,
        severity=get_severity(judged),
        unhealthy=count_unhealthy(judged),
        source_count=len(sources),
        troubled=sort_worst_first([source for source in sources if needs_attention(source)]),
        failures=failed,
        failure_count=failure_count,
        paging=paging,
        is_empty=not sources,
    )
