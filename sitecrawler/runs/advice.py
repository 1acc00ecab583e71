"""Decides what the user should do next about each list and crawl, and writes the commands that do it."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from sitecrawler.config.site import SiteConfig
from sitecrawler.i18n import N_
from sitecrawler.runs.source_health import Health, sort_worst_first

# A command with more start URLs than this has a placeholder for them.
_MAX_START_URLS = 5


class Action(StrEnum):
    """Enumerates what a user can do about a source."""

    MEND_LIST = "mend_list"
    MEND_CRAWL = "mend_crawl"
    INFER = "infer"
    CHECK_CONFIG = "check_config"
    CHECK_SITE = "check_site"
    CHECK_CRAWL = "check_crawl"
    UPDATE_START = "update_start"
    RUN_AGAIN = "run_again"
    SCHEDULE = "schedule"
    RESUME = "resume"
    FORGET_LIST = "forget_list"
    FORGET_SITE = "forget_site"


ACTION_LABELS = {
    Action.MEND_LIST: N_("Mend the cause, and check the config:"),
    Action.MEND_CRAWL: N_("Mend the cause, and crawl again:"),
    Action.INFER: N_("Check the list’s address, and name one of its titles to get a config:"),
    Action.CHECK_CONFIG: N_("Check the config against the site:"),
    Action.CHECK_SITE: N_("Check whether the site still publishes on this list:"),
    Action.CHECK_CRAWL: N_("Check the crawl’s options, and crawl again:"),
    Action.UPDATE_START: N_("Put the new address in the config, and check it:"),
    Action.RUN_AGAIN: N_("Then collect it again:"),
    Action.SCHEDULE: N_("Run it now, and check its schedule:"),
    Action.RESUME: N_("If it is not running, carry on:"),
    Action.FORGET_LIST: N_("If it is no longer wanted, remove it with its pages:"),
    Action.FORGET_SITE: N_("If the site is no longer wanted, remove all its pages and lists:"),
}

_LIST_ACTIONS = {
    Health.BROKEN: (Action.MEND_LIST, Action.RUN_AGAIN, Action.FORGET_LIST),
    Health.UNWATCHED: (Action.SCHEDULE, Action.FORGET_LIST),
    Health.UNFINISHED: (Action.RESUME,),
    Health.WARNING: (Action.CHECK_CONFIG, Action.RUN_AGAIN),
    Health.QUIET: (Action.CHECK_SITE, Action.FORGET_LIST),
}
_CRAWL_ACTIONS = {
    Health.BROKEN: (Action.MEND_CRAWL, Action.FORGET_SITE),
    Health.UNWATCHED: (Action.SCHEDULE, Action.FORGET_SITE),
    Health.UNFINISHED: (Action.RESUME,),
    Health.WARNING: (Action.CHECK_CRAWL,),
}


@dataclass(frozen=True, slots=True)
class Advice:
    """Holds a source's name and status record, and the actions to take, each with its command quoted for a shell."""

    name: str
    record: Mapping[str, Any]
    steps: dict[Action, str]
    # It is True for a crawl with no config file, whose options are not all stored.
    may_lack_options: bool = False


def advise(status: Mapping[str, Any], *, hide_folders: bool = False) -> Iterator[Advice]:
    """Yield the advice for each source that needs any, worst first. `hide_folders` leaves only a config's file name."""
    for record in sort_worst_first([*status["lists"], *status["runs"]]):
        config = record["config"]
        if config and hide_folders:
            config = Path(config).name
            config = f"./{config}" if config.startswith("-") else config
        if "name" in record:
            advice = Advice(record["name"], record, _get_list_steps(record, config))
        else:
            advice = Advice(record["start"], record, _get_crawl_steps(record, config), may_lack_options=not config)
        if advice.steps:
            yield advice


def _get_list_steps(record: Mapping[str, Any], config: str | None) -> dict[Action, str]:
    name, site = record["name"], record["site"]
    # argparse would take a separate value that starts with a hyphen for an option.
    forget = ["forget", *([f"--list={name}"] if name.startswith("-") else ["--list", name])]
    forget += ["--site", site] if site else []
    if record["health"] is Health.BROKEN and _was_never_inferred(record):
        return {Action.INFER: _join("infer", "URL", "--example", "TITLE"), Action.FORGET_LIST: _join(*forget)}
    collect = ["collect", config or "CONFIG"]
    commands = dict.fromkeys((Action.RUN_AGAIN, Action.SCHEDULE, Action.RESUME), collect) | {Action.FORGET_LIST: forget}
    actions = _LIST_ACTIONS.get(record["health"], ())
    if record["moved_to"] not in (None, site):
        actions = (Action.UPDATE_START, *(action for action in actions if action is not Action.CHECK_CONFIG))
    return {action: _join(*commands.get(action, ["preview", config or "CONFIG"])) for action in actions}


def _get_crawl_steps(record: Mapping[str, Any], config: str | None) -> dict[Action, str]:
    if config:
        arguments = ["--config", config]
    else:
        urls = record["start"].split()
        arguments = urls if len(urls) <= _MAX_START_URLS else ["URL..."]
        if record["depth"] not in (None, SiteConfig.model_fields["depth"].default):
            arguments += ["--depth", str(record["depth"])]
    command = shlex.join(("scrapy", "crawl", record["spider"])) if record["spider"] else _join("crawl", *arguments)
    steps = dict.fromkeys(_CRAWL_ACTIONS.get(record["health"], ()), command)
    if steps.pop(Action.FORGET_SITE, None) and record["site"]:
        steps[Action.FORGET_SITE] = _join("forget", "--site", record["site"])
    return steps


def _was_never_inferred(record: Mapping[str, Any]) -> bool:
    """Return True if a list stands for a URL at which no list was found, so that its config was never written."""
    if record["rows"] or record["last_success_at"] or not (record["site"] and record["config"]):
        return False
    return not os.path.exists(record["config"])  # noqa: PTH110 (Path.exists raises in a folder that may not be read.)


def _join(*arguments: str) -> str:
    return shlex.join(("sitecrawler", *arguments))
