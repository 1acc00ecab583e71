"""Sets a crawler up for one of the project's spiders."""

from collections.abc import Iterable, Mapping
from typing import Any

from scrapy.downloadermiddlewares import cookies
from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.config.environment import find_chromium
from sitecrawler.extract.hosts import split_host


def install_components(settings: BaseSettings, groups: Iterable[Mapping[str, Any]]) -> None:
    """Add groups of the project's settings to `settings`. Whatever the user has set stays."""
    for name, value in (item for group in groups for item in group.items()):
        if isinstance(value, dict):
            for component, order in value.items():
                settings[name].setdefault(component, order)
        elif not settings.getpriority(name):
            settings.set(name, value, "spider")
    # Scrapy's own splitter downloads the Public Suffix List at the first cookie, and has no setting against that.
    cookies._split_domain = split_host
    if not settings.getbool("REMOTE_CONTROL_ENABLED"):
        # Scrapy imports an extension even to switch it off, and this one brings all of aiohttp.
        settings["EXTENSIONS_BASE"].pop("scrapy.extensions.remote_control.RemoteControl", None)


def install_rendering(settings: BaseSettings) -> None:
    """Raises ConfigError if what it needs is missing."""
    find_chromium()
    install_components(settings, project.for_rendering)


def has_user_pipelines(settings: BaseSettings) -> bool:
    """Return whether any item pipeline comes from outside this project."""
    return any(not str(name).startswith("sitecrawler.") for name in settings["ITEM_PIPELINES"])


def pop_scrapyd_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Scrapyd adds arguments of its own, such as _job."""
    return {name: arguments.pop(name) for name in list(arguments) if name.startswith("_")}
