"""Words the state, the schedule and the troubles of a source for people who have no terminal."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from flask.sansio.app import App

from sitecrawler.i18n import N_
from sitecrawler.watch.causes import Cause, find_cause
from sitecrawler.web.language import _, ngettext, translate_message
from sitecrawler.web.status_views import strip_folders

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_INTERVALS = (5 * _MINUTE, 10 * _MINUTE, 30 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR, _DAY, 7 * _DAY)
_MAX_MESSAGE_LENGTH = 1500

# Commands, options and settings keep their spelling in every language.
_TERMINAL_WORDS = re.compile(
    r"(?<![\w/.=-])(?:sitecrawler (?:infer|collect|crawl|preview|watch|status|forget|index)\b|--[a-z]{3}|-s [A-Z])"
    r"|\b(?:SSL_CERT_FILE|SITECRAWLER_[A-Z]+|docs/(?:guides|reference)/[\w-]+\.md|pip install)",
    re.ASCII,
)
_ASIDE = re.compile(r" ?[(\uff08](?:[A-Z]+_[A-Z_]+|[^()\uff08\uff09]*-s [A-Z][^()\uff08\uff09]*)[)\uff09]")
# These lines of `find_chromium` name a config's key and a package, which mean nothing to someone who pasted an address.
_MISSING_BROWSER = re.compile(r"^(?:render needs (?:the extra|Chromium)|Install it, as on Debian).*\n?", re.MULTILINE)
_CLAUSE_END = re.compile(r"(?<=[.;] )|(?<=[\u3002\uff1b])")


@dataclass(frozen=True, slots=True)
class Explanation:
    """Holds what has gone wrong, and the next step when an address is being added and when a source has failed."""

    summary: str
    when_adding: str
    when_running: str


_TRUST = N_("Old sites often let theirs expire. If you know this site, trust it: its certificate is then not checked.")
_PRIVATE = N_("Whoever runs this console can allow that with the setting SITECRAWLER_ALLOW_PRIVATE.")
_ROBOTS = N_("Look for a feed or another page with the same items, or ask the site’s owner.")
_NO_LIST = N_("Open the page that lists the items, such as the one behind “More”, and use its address.")
_TRY_AGAIN = N_("Check that the address opens in your browser, and try again.")
_TRIED_AGAIN = N_(
    "This often passes by itself, and the next run catches up. If it lasts, check the site in your browser."
)
_REPAIR = N_("The site has probably been redesigned. A repair finds the list again, and keeps what was collected.")

EXPLANATIONS = {
    Cause.PRIVATE_ADDRESS: Explanation(N_("This address is on a private network."), _PRIVATE, _PRIVATE),
    Cause.CERTIFICATE: Explanation(N_("The site’s certificate cannot be verified."), _TRUST, _TRUST),
    Cause.ROBOTS: Explanation(N_("The site does not allow crawlers on this page."), _ROBOTS, _ROBOTS),
    Cause.LOGIN: Explanation(
        N_("The site asks for a login."),
        N_("Use a page that opens without one, or write a config with your user name and password."),
        N_("Check the login in the config, or add one."),
    ),
    Cause.BLOCKED: Explanation(
        N_("The site refuses the crawler."),
        N_("It may limit how often it is read. Try again later."),
        N_("It may limit how often it is read. Choose a longer interval, and try again later."),
    ),
    Cause.NO_LIST: Explanation(N_("No list was found on this page."), _NO_LIST, _NO_LIST),
    Cause.MISMATCH: Explanation(N_("The list is not where it was expected on the page."), _NO_LIST, _REPAIR),
    Cause.HELD_BACK: Explanation(
        N_("The site shows what look like error pages."),
        _TRY_AGAIN,
        N_("They are held back, so that they replace nothing. If the site has really changed so, accept the changes."),
    ),
    Cause.LATER_PAGE: Explanation(
        N_("A later page of the list cannot be read."),
        _TRY_AGAIN,
        N_("Its first page works, and every run tries the rest again. If this lasts, a repair may help."),
    ),
    Cause.ITEM_PAGES: Explanation(
        N_("The list works, but the pages of its items do not open."),
        _TRY_AGAIN,
        N_("They are tried again later. Open one in your browser: if it works there, a repair may help."),
    ),
    Cause.CONFIG: Explanation(
        N_("The address or the config has a mistake."), _TRY_AGAIN, N_("Correct the config, and save it.")
    ),
    Cause.TIME_LIMIT: Explanation(N_("The site took too long."), _TRY_AGAIN, _TRIED_AGAIN),
    Cause.CRASH: Explanation(
        N_("The crawler stopped unexpectedly."),
        N_("Try again. If it happens again, show the details to whoever runs this console."),
        N_("Try again. If it happens again, show the details to whoever runs this console."),
    ),
    Cause.NOT_FOUND: Explanation(
        N_("The site has no page at this address."),
        _TRY_AGAIN,
        N_("It may have moved. Find it in your browser, and give its new address."),
    ),
    Cause.DOWN: Explanation(N_("The site does not answer."), _TRY_AGAIN, _TRIED_AGAIN),
    Cause.OTHER: Explanation(N_("The site could not be read."), _TRY_AGAIN, _TRIED_AGAIN),
}


def register_source_words(app: App) -> None:
    app.jinja_env.globals.update(explanations=EXPLANATIONS, interval_options=get_interval_options)
    app.jinja_env.filters.update(
        interval=format_interval,
        relative_time=format_relative_time,
        plainly=word_plainly,
        summarize_problem=summarize_problem,
        warnings=word_warnings,
    )


def word_plainly(message: str | None) -> str:
    """Return an English error or warning in the request's language, without folders or advice for a terminal."""
    message, lacks_browser = _MISSING_BROWSER.subn("", (message or "")[:_MAX_MESSAGE_LENGTH])
    worded = remove_terminal_advice(translate_message(strip_folders(message)))
    if lacks_browser:
        remedy = _("This console has no browser. Whoever runs it can install Chromium and the extra “render”.")
        return f"{worded}\n{remedy}".strip()
    return worded


def summarize_problem(problem: str) -> str:
    """Return one sentence on why a source is broken, or the problem's own words if it is of no known kind."""
    cause = find_cause(problem)
    return word_plainly(problem) if cause is Cause.OTHER else _(EXPLANATIONS[cause].summary)


def word_warnings(candidate: Mapping[str, Any]) -> list[str]:
    """Return the warnings about a list that was found, but for the one that its summary of paging states."""
    worded = (word_plainly(each) for each in candidate["warnings"] if not each.startswith("No pager was found."))
    return list(filter(None, worded))


def remove_terminal_advice(message: str) -> str:
    """Remove each clause that names a command, an option or a setting. The screens offer buttons in their place."""
    lines = []
    for line in _ASIDE.sub("", message).splitlines():
        kept = (clause for clause in _CLAUSE_END.split(line) if not _TERMINAL_WORDS.search(clause))
        lines.append("".join(kept).rstrip(" ;\uff1b"))
    return "\n".join(filter(None, lines))


def get_interval_options(current: int | None) -> list[tuple[int, str]]:
    """Return the usual intervals and the current one, each in seconds with its label."""
    return [(seconds, format_interval(seconds)) for seconds in sorted({*_INTERVALS, current or _DAY})]


def format_interval(seconds: int) -> str:
    if seconds % _DAY == 0:
        return _("Every day") if seconds == _DAY else _("Every {n} days", n=seconds // _DAY)
    if seconds % _HOUR == 0:
        return _("Every hour") if seconds == _HOUR else _("Every {n} hours", n=seconds // _HOUR)
    if seconds % _MINUTE == 0:
        return _("Every minute") if seconds == _MINUTE else _("Every {n} minutes", n=seconds // _MINUTE)
    return ngettext("Every {n} second", "Every {n} seconds", seconds)


def format_relative_time(timestamp: str) -> str:
    """Return a stored time as "5 minutes ago" or "in 2 hours", which needs no time zone."""
    seconds = (datetime.fromisoformat(timestamp) - datetime.now(UTC)).total_seconds()
    length = abs(seconds)
    if length < _MINUTE:
        return _("within a minute") if seconds > 0 else _("just now")
    if length < 1.5 * _HOUR:
        span = ngettext("{n} minute", "{n} minutes", round(length / _MINUTE))
    elif length < 2 * _DAY:
        span = ngettext("{n} hour", "{n} hours", round(length / _HOUR))
    else:
        span = ngettext("{n} day", "{n} days", round(length / _DAY))
    return _("in {span}", span=span) if seconds > 0 else _("{span} ago", span=span)
