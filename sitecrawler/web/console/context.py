"""Gives the console's views the objects of their `watch` process, and the helpers that all screens share."""

from typing import cast

from flask import current_app, flash, redirect
from werkzeug import Response

from sitecrawler.formatting import truncate
from sitecrawler.watch.console import Console
from sitecrawler.watch.probes import Probes
from sitecrawler.web.console.credentials import Credentials
from sitecrawler.web.templating import build_link

# Flash messages travel in the session's cookie, which a browser drops if it is over 4 kB.
_MAX_FLASH_LENGTH = 300


def get_console() -> Console:
    return cast(Console, current_app.extensions["console"])


def get_probes() -> Probes:
    return cast(Probes, current_app.extensions["probes"])


def get_credentials() -> Credentials:
    return cast(Credentials, current_app.extensions["credentials"])


def redirect_to(path: str, /, **parameters: object) -> Response:
    """Redirect to a path such as "sources/3". The address is relative, so it works under a proxy's prefix."""
    return redirect(build_link(path, **parameters), 303)


def notify(message: str, severity: str = "good") -> None:
    """Show a translated message on the next page. `severity` is "good", "warning" or "bad"."""
    flash(truncate(message, _MAX_FLASH_LENGTH), severity)
