"""Implements `sitecrawler alert`, which adds, lists, tests and removes alerts."""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sitecrawler.alerts import saved_alerts
from sitecrawler.alerts.preview import Preview, preview_alert
from sitecrawler.alerts.rules import KINDS, AlertForm, build_alert, read_receiver
from sitecrawler.alerts.scope import get_scopes
from sitecrawler.alerts.sender import send_test
from sitecrawler.alerts.status import describe_alerts, describe_trouble
from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.formatting import format_json_line, pluralize, sanitize, sanitize_line
from sitecrawler.i18n import LANGUAGES
from sitecrawler.store.database import Database, has_store
from sitecrawler.store.news import NEWS_KINDS

_USAGE = {
    "add": "NAME --to URL... [--query Q] [--list NAME]... [--site HOST]... [--on KINDS] [--digest 09:00]",
    "list": "[--json]",
    "test": "NAME",
    "remove": "NAME",
}
_MAX_PAGES_SHOWN = 10


def run(arguments: list[str]) -> None:
    options = _parse_arguments(arguments)
    {"add": _add, "list": _list, "test": _test, "remove": _remove}[options.action](options)


def _parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = create_parser("alert")
    parser.usage = "\n       ".join(f"%(prog)s {action} {usage}" for action, usage in _USAGE.items())
    parser.add_argument("action", choices=_USAGE, help=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help="with list: one JSON object an alert")
    add = parser.add_argument_group("options of add, which replaces any alert of that name").add_argument
    for_add = [
        add("--to", action="extend", nargs="+", metavar="URL", help="a chat robot, a webhook or an Apprise URL"),
        add("--query", metavar="Q", help="only pages that this search finds"),
        add("--list", action="append", metavar="NAME", help="watch this list (default: every source)"),
        add("--site", action="append", metavar="HOST", help="watch this site; without a port, on any port"),
        add("--on", action="append", metavar="KINDS", help=f"any of {','.join(KINDS)} (default: all but broken)"),
        add("--digest", metavar="09:00", help="send once a day, at this local time"),
        add(
            "--language", choices=LANGUAGES, help="of the messages (default: by the query, the service and the locale)"
        ),
    ]
    # argparse would take a query that starts with an exclusion for an option, unless it starts with a space.
    words = [
        f" {word}" if before == "--query" else word for before, word in zip(["", *arguments], arguments, strict=False)
    ]
    # argparse's own error would quote a stray word, which may be a URL with a token.
    options, stray = parser.parse_known_intermixed_args(words)
    has_add_option = any(getattr(options, each.dest) is not None for each in for_add)
    is_complete = bool(options.to) if options.action == "add" else not has_add_option
    is_list = options.action == "list"
    if stray or not is_complete or (options.name is None) != is_list or (options.json and not is_list):
        parser.error(f"expected: {options.action} {_USAGE[options.action]}")
    return options


def _add(options: argparse.Namespace) -> None:
    kinds = ",".join(options.on or NEWS_KINDS).replace("，", ",").replace(",", " ").lower().split()
    form = AlertForm(
        name=options.name,
        receivers=[read_receiver(url) for url in options.to],
        query=options.query or "",
        lists=options.list or (),
        sites=options.site or (),
        kinds=kinds,
        digest=options.digest,
        time_zone=_get_time_zone() if options.digest else None,
        language=options.language,
    )
    with Database.open_or_create(load_data_folder(options)) as database:
        alert = database.read(build_alert, form)
        preview = database.read(preview_alert, alert) if set(alert.kinds) & set(NEWS_KINDS) else None
        result = saved_alerts.save(database, alert)
        (scope,) = database.read(get_scopes, [alert])
        record = next(each for each in database.read(describe_alerts) if each["name"] == alert.name)
    lines = [f"{'Replaced' if result.has_replaced else 'Added'} the alert {_describe(record)}"]
    if result.dropped:
        lines.append(f"Dropped {pluralize(result.dropped, 'item')} that waited for a receiver which it no longer has.")
    lines += (f"No source is on {site} so far." for site in scope.unknown_sites)
    lines += _describe_preview(preview) if preview else ()
    lines.append(f"To send a test message: sitecrawler alert test {shlex.quote(alert.name)}")
    print(sanitize("\n".join(lines)))


def _list(options: argparse.Namespace) -> None:
    records = []
    if has_store(folder := load_data_folder(options)):
        with Database(folder) as database:
            records = database.read(describe_alerts)
    for record in records:
        print(format_json_line(record) if options.json else sanitize(_describe(record)))
    if not (records or options.json):
        print("There are no alerts yet. Add one with: sitecrawler alert add NAME --to URL")


def _test(options: argparse.Namespace) -> None:
    with Database(load_data_folder(options)) as database:
        answers = send_test(database, load_settings(options), database.read(saved_alerts.get, options.name))
    for receiver, answer in answers:
        print(sanitize(f"{'Sent' if answer.is_accepted else 'Not sent'}. The {receiver.label} {answer.reason}."))
    if failed := sum(not answer.is_accepted for _, answer in answers):
        raise SitecrawlerError(f"The test message did not reach {pluralize(failed, 'receiver')}.")


def _remove(options: argparse.Namespace) -> None:
    with Database(load_data_folder(options)) as database:
        dropped = database.write(saved_alerts.remove, options.name)
    waiting = f", with {pluralize(dropped, 'item')} that waited" if dropped else ""
    print(sanitize(f'Removed the alert "{options.name}"{waiting}.'))


def _get_time_zone() -> str | None:
    """Return the name of the user's time zone, or None if it has none, as when TZ is a POSIX rule."""
    import tzlocal

    with suppress(LookupError, ValueError):
        return tzlocal.get_localzone().key
    return None


def _describe(record: dict[str, Any]) -> str:
    held = max(receiver["held_for_digest"] for receiver in record["receivers"])
    digest = f"daily at {record['digest']} {record['time_zone'] or 'local time'}, with {pluralize(held, 'item')} so far"
    values = {
        "Query": record["query"],
        "Sources": ", ".join([*(f'"{name}"' for name in record["lists"]), *record["sites"]]) or "all",
        "On": ", ".join(record["on"]),
        "Digest": record["digest"] and digest,
        "Language": record["language"],
        "To": ", ".join(receiver["receiver"] for receiver in record["receivers"]),
    }
    lines = [*(f"{label + ':':9} {value}" for label, value in values.items() if value), *describe_trouble(record)]
    return "\n  ".join([f'"{record["name"]}"', *lines])


def _describe_preview(preview: Preview) -> Iterator[str]:
    if not preview.tried:
        yield "Its sources have no pages yet to try it on."
        return
    recent = pluralize(preview.tried, "recent item")
    yield f"Of {recent}, {len(preview.pages):,} would have matched. Only what happens from now on is sent."
    for page in preview.pages[:_MAX_PAGES_SHOWN]:
        yield f"  {(page.published or page.first_seen)[:10]}  {sanitize_line(page.title)}\n{'':14}{page.url}"
