"""Refuses the settings of the Scrapy components that the project's spiders replace, and says what to use instead.

Nothing would read such a setting, so a run would look as if it had obeyed it.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object
from scrapy.utils.python import global_object_name

from sitecrawler.exceptions import ConfigError

LEASING_SCHEDULER = "sitecrawler.scheduler.LeasingScheduler"
REFERRER_POLICY = "origin-when-cross-origin"

_DEPTH = "scrapy.spidermiddlewares.depth.DepthMiddleware"
_REFERER = "scrapy.spidermiddlewares.referer.RefererMiddleware"
_HTTP_ERROR = "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware"
_URL_LENGTH = "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware"
_META_REFRESH = "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware"
_REDIS_ADVICE = "REDIS_URL alone makes workers share a queue and the URLs that they have seen."
_OWN_QUEUE = "The spiders keep their own queue, and the same command resumes an interrupted run."


class _Refusal(NamedTuple):
    """Describes the settings that match a pattern, which only a replaced component reads."""

    pattern: str
    advice: str
    # A user who enables this stock middleware again may use its settings.
    middleware: str | None = None
    applies_to_lists: bool = True


_REFUSALS = (
    # The page of a list's row is at depth 1, which is within any limit.
    _Refusal("DEPTH_LIMIT", "Give the crawl --depth N, or -a depth=N.", _DEPTH, applies_to_lists=False),
    _Refusal("DEPTH_PRIORITY", "The order of requests cannot be set.", _DEPTH),
    _Refusal("DEPTH_STATS_VERBOSE", "`sitecrawler export pages` has each page's depth.", _DEPTH),
    _Refusal("JOBDIR", f"{_OWN_QUEUE} SITECRAWLER_DATA says where its state is kept."),
    _Refusal("SCHEDULER_*_QUEUE", _OWN_QUEUE),
    _Refusal("SCHEDULER_QUEUE_*", _OWN_QUEUE),
    _Refusal("SCHEDULER_PERSIST", _OWN_QUEUE),
    _Refusal("SCHEDULER_FLUSH_ON_START", "To start a crawl afresh, give --restart."),
    _Refusal("SCHEDULER_DEBUG", "To see each request, give -L DEBUG."),
    _Refusal("DUPEFILTER_DEBUG", "To see each request, give -L DEBUG."),
    _Refusal("DUPEFILTER_CLASS", "A run fetches each URL once. To leave URLs out of a crawl, give --deny."),
    _Refusal("URLLENGTH_LIMIT", "To leave long URLs out of a crawl, give --deny '.{200}'.", _URL_LENGTH),
    _Refusal("HTTPERROR_*", "Error pages are never stored. `sitecrawler export failures` lists them.", _HTTP_ERROR),
    _Refusal("METAREFRESH_*", "A refresh counts as a redirect. To leave its target out, give --deny.", _META_REFRESH),
    _Refusal("REFERER_ENABLED", "Change the header in a downloader middleware.", _REFERER, applies_to_lists=False),
    _Refusal("REFERRER_POLICY", "Change the header in a downloader middleware.", _REFERER, applies_to_lists=False),
)
# Any pipeline or add-on of the user's may read these, as Scrapy's ImagesPipeline and FilesPipeline do.
_MEDIA_REFUSALS = (
    _Refusal("IMAGES_STORE", "Images are saved in images/ in the data folder. Set SITECRAWLER_DATA to move that."),
    _Refusal(
        "FILES_STORE", "A list's files are saved in files/ in the data folder. Set SITECRAWLER_DATA to move that."
    ),
)


def refuse_replaced_settings(settings: BaseSettings, *, is_crawl: bool, may_have_media_pipeline: bool) -> None:
    """Raise ConfigError, naming each setting that the spider would ignore. Scrapy's default values are accepted."""
    refusals = _REFUSALS if may_have_media_pipeline else _REFUSALS + _MEDIA_REFUSALS
    problems = dict(_find_changed_settings(settings, refusals, is_crawl=is_crawl))
    if is_crawl and settings.getpriority("SCHEDULER") and not _is_leasing_scheduler(settings["SCHEDULER"]):
        problems["SCHEDULER"] = f"A crawl needs {LEASING_SCHEDULER}, or a subclass of it."
    for name in ("SCHEDULER", "DUPEFILTER_CLASS"):
        if _get_path(settings[name]).startswith("scrapy_redis."):
            problems[name] = f"scrapy-redis's class is not needed: {_REDIS_ADVICE}"
    _raise_for(problems)


def refuse_user_spider_settings(settings: BaseSettings, *, may_have_media_pipeline: bool) -> None:
    """Raise ConfigError, naming each setting that our pipelines or our scheduler would ignore in a user's spider."""
    refusals: tuple[_Refusal, ...] = () if may_have_media_pipeline else _MEDIA_REFUSALS[:1]
    if uses_leasing_scheduler(settings):
        refusals += tuple(each for each in _REFUSALS if each.pattern.startswith(("JOBDIR", "SCHEDULER", "DUPEFILTER")))
    _raise_for(dict(_find_changed_settings(settings, refusals, is_crawl=True)))


def uses_leasing_scheduler(settings: BaseSettings) -> bool:
    return bool(settings.getpriority("SCHEDULER")) and _is_leasing_scheduler(settings["SCHEDULER"])


def _raise_for(problems: dict[str, str]) -> None:
    if problems:
        lines = [f"{name} does not apply to this spider. {advice}" for name, advice in problems.items()]
        lines.append("Remove the setting, or move it to the custom_settings of the spider that needs it.")
        raise ConfigError("\n".join(lines))


def _find_changed_settings(
    settings: BaseSettings, refusals: tuple[_Refusal, ...], *, is_crawl: bool
) -> Iterator[tuple[str, str]]:
    """Yield the name of each setting that the user has changed and that a refusal covers, with its advice."""
    given = [name for name in settings if isinstance(name, str) and settings.getpriority(name)]
    middlewares = {**settings["SPIDER_MIDDLEWARES"], **settings["DOWNLOADER_MIDDLEWARES"]}
    enabled = {_get_path(middleware) for middleware, order in middlewares.items() if order is not None}
    for refusal in refusals:
        if (is_crawl or refusal.applies_to_lists) and refusal.middleware not in enabled:
            for name in given:
                if fnmatchcase(name, refusal.pattern) and not _has_default_value(settings, name):
                    yield name, refusal.advice


def _has_default_value(settings: BaseSettings, name: str) -> bool:
    value, default = settings[name], getattr(default_settings, name, None)
    if name == "REFERRER_POLICY" and value == REFERRER_POLICY:
        return True
    if default is None:
        return value in (None, "", False, "0", "False")
    if isinstance(default, list):
        return bool(settings.getlist(name) == default)
    if isinstance(default, bool):
        return str(value).lower() in (str(default).lower(), str(int(default)))
    return _get_path(value) == str(default)


def _is_leasing_scheduler(scheduler: str | type) -> bool:
    try:
        loaded = load_object(scheduler)
    except (ImportError, NameError, TypeError, ValueError):
        return False
    # `issubclass` would accept any scheduler, because the metaclass of schedulers only looks for their methods.
    return isinstance(loaded, type) and load_object(LEASING_SCHEDULER) in loaded.__mro__


def _get_path(component: object) -> str:
    """Return the import path of a component, which a setting may give as a class or as text."""
    return global_object_name(component) if isinstance(component, type) else str(component)
