"""Implements `sitecrawler watch`, which runs every source on its schedule and serves the console."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import NoReturn

from sitecrawler.alerts import saved_alerts
from sitecrawler.commands import serve
from sitecrawler.commands.launcher import parse_duration
from sitecrawler.commands.options import create_parser, get_settings_module, load_settings
from sitecrawler.config.environment import get_data_folder, get_proxies
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.formatting import pluralize, print_message
from sitecrawler.search.collection import Collection
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.watch.actions import MAX_INTERVAL
from sitecrawler.watch.console import Console
from sitecrawler.watch.overview import find_quiet_lists, list_sources
from sitecrawler.watch.probes import Probes
from sitecrawler.watch.registration import Registration
from sitecrawler.watch.sending import send_due
from sitecrawler.watch.timetable import DEFAULT_TIME_LIMIT, SourceTimetable
from sitecrawler.web.console.app import MAX_BODY_BYTES, create_console_app
from sitecrawler.web.console.credentials import Credentials

_RESCAN_SECONDS = 10
_QUIET_SECONDS = 15
# Rounds send their own news. This is for digests, retries and rounds that were killed.
_SEND_SECONDS = 60


def run(arguments: list[str]) -> None:
    parser = create_parser("watch")
    parser.add_argument(
        "sources", nargs="*", metavar="CONFIG_OR_URL", help="a list's or a crawl's config, a folder, or a list's URL"
    )
    parser.add_argument(
        "--every",
        type=parse_duration,
        metavar="10m",
        help="how often to run these sources, or else all that have no schedule (default: 10m, and 1d for a crawl)",
    )
    parser.add_argument(
        "--time-limit",
        type=parse_duration,
        default=DEFAULT_TIME_LIMIT,
        metavar="30m",
        help="stop a round after this long. One that was getting on resumes at once (default: 30m)",
    )
    serve.add_server_options(parser)
    options = parser.parse_intermixed_args(arguments)
    if max(options.every or 0, options.time_limit) > MAX_INTERVAL:
        parser.error("a duration may be up to one year")

    settings = load_settings(options)
    get_proxies(settings)  # A bad value would fail every round.
    access, folder = serve.get_access_policy(options, settings), get_data_folder(settings)
    os.environ["SCRAPY_SETTINGS_MODULE"] = get_settings_module()
    overrides = {name: value for name, value in options.set if name != "SITECRAWLER_PASSWORD"}
    Database.open_or_create(folder).close()
    with ExitStack() as stack:
        # It is opened anew without `for_run`, so that a screen does not hang during an outage of the store.
        database = stack.enter_context(Database(folder))
        if not (lock := acquire_lock(database, "watch")):
            raise SitecrawlerError(f"Another sitecrawler watch is running on {folder.store_location}. Use its console.")
        stack.callback(lock.release)
        collection = Collection(settings, is_public=False)
        serve.check_collection(collection, is_public=False)
        listener = stack.enter_context(serve.listen(access.address, options.port))
        console = Console(database, settings, overrides, is_exposed=access.is_exposed, every=options.every)
        database.write(saved_alerts.set_private_access, is_allowed=not console.is_public_only)
        registration = Registration(console, options.sources)
        registration.add_all()
        timetable = SourceTimetable(console, options.time_limit)

        credentials, probes = Credentials(folder, access.password), stack.enter_context(closing(Probes(console)))
        app = create_console_app(collection, console, probes, credentials, access, options.public_url)
        server = serve.create_http_server(app, listener, max_body_bytes=2 * MAX_BODY_BYTES)  # The app's 413 explains.
        credentials.save()
        console.scheduler.stop_on_signals()
        threading.Thread(target=server.run, daemon=True).start()
        _start_repeating(registration.add_new_files, _RESCAN_SECONDS)
        _start_repeating(partial(send_due, console), _SEND_SECONDS)
        _start_repeating(partial(find_quiet_lists, console), _QUIET_SECONDS)
        print(f"Serving {folder.path} at {serve.get_url(access, listener)}\n{_describe_login(credentials)}", flush=True)
        print(_describe_sources(console), flush=True)
        console.scheduler.run(timetable)


def _describe_login(credentials: Credentials) -> str:
    if not credentials.is_generated:
        return "Log in with the value of SITECRAWLER_PASSWORD."
    reset = f"For a new one, delete {credentials.path} and start again, or set SITECRAWLER_PASSWORD."
    if credentials.new_password:
        return f"Password: {credentials.new_password}\nKeep it: it is shown only this once. {reset}"
    return f"Log in with the password that was shown at the first start. {reset}"


def _describe_sources(console: Console) -> str:
    listed = list_sources(console)
    watched = sum(source.next_run_at is not None for source in listed)
    others = f" Not scheduled, or paused: {len(listed) - watched:,}." if len(listed) > watched else ""
    return f"Watching {pluralize(watched, 'source')}.{others}"


def _start_repeating(task: Callable[[], object], seconds: float) -> None:
    """Call `task` at an interval in a thread, for as long as the process lives. An error is reported once."""

    def repeat() -> NoReturn:
        last_problem = ""
        while True:
            problem = ""
            try:
                task()
            except SitecrawlerError as error:
                if (problem := str(error)) != last_problem:
                    print_message(problem)
            except Exception as error:
                if (problem := repr(error)) != last_problem:
                    logging.getLogger("sitecrawler").exception("Unexpected error between rounds")
            last_problem = problem
            time.sleep(seconds)

    threading.Thread(target=repeat, daemon=True).start()
