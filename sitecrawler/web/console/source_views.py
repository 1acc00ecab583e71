"""Defines the routes that list the sources, show one, and run, pause, rename, schedule or remove it."""

from collections import Counter
from dataclasses import replace

from flask import Blueprint, abort, current_app, make_response, render_template, request
from werkzeug import Response

from sitecrawler.i18n import N_
from sitecrawler.lists.details.recheck_schedule import expire_latest_checks
from sitecrawler.runs.source_health import Health
from sitecrawler.watch import actions, overview
from sitecrawler.watch.console import Refusal, SourceError
from sitecrawler.watch.overview import SourceState, SourceSummary
from sitecrawler.web.console.context import get_console, notify, redirect_to
from sitecrawler.web.console.source_words import register_source_words, word_plainly
from sitecrawler.web.language import _
from sitecrawler.web.parameters import read_paging, read_text

routes = Blueprint("sources", __name__)
routes.record_once(lambda state: register_source_words(state.app))

_SOURCES_PER_PAGE = 25
_RECENT_RUNS = 10
_MAX_FAILURES = 50
_RANKS = {health: rank for rank, health in enumerate([*list(Health)[:-1], None, Health.OK])}
_FILTERS = {
    "attention": N_("Need a look"),
    "running": N_("Running"),
    "paused": N_("Paused"),
    "unscheduled": N_("Not scheduled"),
    "list": N_("Lists"),
    "crawl": N_("Sites"),
}
_ACTIONS = {
    "run": (actions.run_now, None),
    "pause": (actions.pause, N_("Paused. It does not run until you resume it.")),
    "resume": (actions.resume, N_("It runs now, and then on its schedule.")),
    "trust": (actions.trust_certificate, N_("This source’s certificate is no longer checked.")),
    "accept": (actions.accept_changes, N_("The next run stores the site as it is now.")),
}


@routes.get("/sources")
def sources_page() -> str:
    """Render one page of the sources that match the request's filters, the worst first."""
    console, words, show = get_console(), read_text("find").casefold().split(), read_text("show")
    everything = overview.list_sources(console)
    found = [source for source in everything if _has_words(source, words)] if words else everything
    counts = Counter(group for source in found for group in _get_groups(source))
    matching = sort_worst_first([source for source in found if show not in _FILTERS or show in _get_groups(source)])
    has_both_kinds = counts["list"] and counts["crawl"]
    useful = {show, *(counts if has_both_kinds else counts.keys() - {"list", "crawl"})}
    paging = read_paging(_SOURCES_PER_PAGE)
    # A page that is kept open may run out of sources, as when they stop running.
    paging = replace(paging, number=min(paging.number, paging.get_last_number(len(matching))))
    shown = matching[paging.offset : paging.offset + paging.size]
    return render_template(
        "console/sources.html",
        has_sources=bool(everything),
        has_filter=len(everything) > _SOURCES_PER_PAGE // 3 or bool(words),
        sources=shown,
        item_counts=overview.count_items(console, shown),
        filters=[(name, label, counts[name]) for name, label in _FILTERS.items() if name in useful],
        show=show if show in _FILTERS else "",
        found=len(found),
        total=len(matching),
        paging=paging,
        is_busy=bool(counts["running"]),
        batches=current_app.extensions["drafts"].get_batches(),
    )


@routes.get("/sources/<int:source_id>")
def source_page(source_id: int) -> Response:
    return _render_source(source_id)


@routes.post("/sources/<int:source_id>/<any(run, pause, resume, trust, accept):action>")
def act(source_id: int, action: str) -> Response:
    perform, message = _ACTIONS[action]
    if action == "run":
        get_console().database.write(expire_latest_checks, actions.get_source(get_console(), source_id).id)
    perform(get_console(), source_id)
    if message:
        notify(_(message))
    return redirect_to(f"sources/{source_id}")


@routes.post("/sources/<int:source_id>/settings")
def save_settings(source_id: int) -> Response:
    """Change the name and the interval, if the form has new ones."""
    console = get_console()
    source, name = overview.describe_source(console, source_id), request.form.get("name", "")
    field = "name"
    try:
        if name != source.title:
            actions.rename(console, source_id, name)
        field = "every"
        if (every := read_interval()) is not None and every != source.every:
            actions.set_schedule(console, source_id, every)
    except SourceError as error:
        return _render_source(source_id, {field: word_plainly(str(error))})
    notify(_("Saved."))
    return redirect_to(f"sources/{source_id}")


@routes.get("/sources/<int:source_id>/remove")
def remove_page(source_id: int) -> Response:
    return _render_removal(source_id)


@routes.post("/sources/<int:source_id>/remove")
def remove(source_id: int) -> Response:
    console, with_data = get_console(), request.form.get("data") == "delete"
    title = actions.get_source(console, source_id).title
    try:
        actions.remove(console, source_id, with_data=with_data)
    except SourceError as error:
        return _render_removal(source_id, error)
    if with_data:
        notify(_("“{name}” is removed, with what it had collected.", name=title))
    else:
        notify(_("“{name}” is removed. What it had collected can still be searched.", name=title))
    return redirect_to("sources")


@routes.errorhandler(SourceError)
def handle_refusal(error: SourceError) -> Response:
    """Say why an action was refused on the source's page, or on the list of sources if it is gone."""
    notify(word_plainly(str(error)), "warning")
    source_id = (request.view_args or {}).get("source_id")
    return redirect_to(f"sources/{source_id}" if source_id and error.kind is not Refusal.NOT_FOUND else "sources")


def needs_attention(source: SourceSummary) -> bool:
    return source.health not in (Health.OK, None)


def sort_worst_first(sources: list[SourceSummary]) -> list[SourceSummary]:
    """Sort by health, and then the latest added first. A run does not move its source."""
    return sorted(sources, key=lambda source: (_RANKS[source.health], -source.id))


def read_interval() -> int | None:
    """Return the seconds in the form's field `every`, or None if it is empty."""
    text = request.form.get("every", "")
    if text and not (text.isdecimal() and len(text) < 10):
        abort(400)
    return int(text) if text else None


def _render_source(source_id: int, errors: dict[str, str] | None = None) -> Response:
    console = get_console()
    source = overview.describe_source(console, source_id)
    page = render_template(
        "console/source.html",
        source=source,
        item_count=overview.count_items(console, [source])[source_id],
        items=overview.get_latest_items(console, source),
        runs=overview.get_recent_runs(console, source_id, _RECENT_RUNS),
        failures=overview.get_failures(console, source_id, _MAX_FAILURES),
        max_failures=_MAX_FAILURES,
        errors=errors or {},
    )
    return make_response(page, 400 if errors else 200)


def _render_removal(source_id: int, error: SourceError | None = None) -> Response:
    source = overview.describe_source(get_console(), source_id)
    item_count = overview.count_items(get_console(), [source])[source_id]
    page = render_template("console/source_remove.html", source=source, item_count=item_count, error=error)
    return make_response(page, 400 if error else 200)


def _has_words(source: SourceSummary, words: list[str]) -> bool:
    text = f"{source.title} {source.site} {source.url or ''}".casefold()
    return all(word in text for word in words)


def _get_groups(source: SourceSummary) -> list[str]:
    """Return the names of the filters that show a source."""
    groups = [source.kind, "running" if source.state is SourceState.QUEUED else source.state]
    return [*groups, "attention"] if needs_attention(source) else groups
