"""Defines an alert, and builds one from what a user has typed."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from sitecrawler.alerts.notifications import MessageHeading
from sitecrawler.alerts.receivers import Receiver, SendOptions, parse_receiver
from sitecrawler.config.values import suggest_name
from sitecrawler.config.variables import VariableExpander
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import get_site, parse_typed_url
from sitecrawler.i18n import LANGUAGES, get_locale_language
from sitecrawler.search.query import SearchFilters, SearchQuery
from sitecrawler.search.query_parser import parse_query
from sitecrawler.store import sources
from sitecrawler.store.events import EventKind
from sitecrawler.store.fact_types import get_fact_types
from sitecrawler.store.news import NEWS_KINDS
from sitecrawler.store.sources import SourceKind

KINDS = (*NEWS_KINDS, EventKind.BROKEN)
MAX_NAME_LENGTH = 100

_TIME = re.compile(r"([01]?[0-9]|2[0-3])[:：]([0-5][0-9])")
_PHRASE = re.compile('["“][^"”]*["”]')
_COMPARISON = re.compile(r"(\w+)[:：][<>＜＞≤≥]")
_CHINESE = re.compile("[\u3400-\u9fff]")
_CHINESE_SERVICES = ("DingTalk", "WeCom", "Feishu")


class AlertError(ConfigError):
    """Raised for a bad value of an alert. `field` names it as `AlertForm` does, so that a form can mark it."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field

    def __reduce__(self) -> tuple[type["AlertError"], tuple[str, str]]:
        return type(self), (self.field, str(self))


@dataclass(frozen=True, slots=True)
class SavedReceiver:
    """Holds a receiver as an alert keeps it. Only its label may be shown."""

    key: str
    label: str
    # It is as typed, with any ${VARIABLE} unexpanded.
    url: str = field(repr=False)
    # A URL from a browser is not trusted: it reads no variable and no local file.
    is_trusted: bool = True
    allows_private: bool = True

    def open(self, options: SendOptions) -> Receiver:
        """Return the receiver to send to. Raise ConfigError if its URL is bad, or names a variable that is not set."""
        name = f"URL of the {self.label}"
        url = VariableExpander().expand(self.url, name) if self.is_trusted else self.url
        options = replace(options, allow_local=self.is_trusted, allow_private=self.allows_private)
        return parse_receiver(url, name, options)


@dataclass(frozen=True, slots=True)
class WatchedList:
    """Names a list by its source's id, which outlasts a rename, and by the name that it had when the alert was made."""

    # It is None if the list had not been collected by then.
    id: int | None
    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    """Says which events to tell of, to whom, when and in which language. With no list and no site, it watches all."""

    name: str
    query: str = ""
    lists: tuple[WatchedList, ...] = ()
    sites: tuple[str, ...] = ()
    kinds: tuple[EventKind, ...] = NEWS_KINDS
    receivers: tuple[SavedReceiver, ...] = ()
    language: str = "en"
    # The time of the daily digest, as HH:MM. Without one, events are sent as they come.
    digest: str | None = None
    # The IANA name of the digest's time zone. Without one, it is that of the process which sends.
    time_zone: str | None = None

    # The store sets the remaining fields, which its schema explains.
    id: int = 0
    last_event_id: int = 0
    after_run_id: int = 0
    next_digest_at: str | None = None

    @property
    def heading(self) -> MessageHeading:
        return MessageHeading(self.name, self.language, is_digest=self.digest is not None)

    def get_next_digest(self, now: datetime) -> str | None:
        """Return the first time after `now` at which the digest is due, in UTC, or None if the alert has no digest."""
        if not self.digest:
            return None
        zone = ZoneInfo(self.time_zone) if self.time_zone else None
        days = (now.astimezone(zone).date() + timedelta(days) for days in range(3))
        times = (datetime.combine(day, time.fromisoformat(self.digest), zone).astimezone(UTC) for day in days)
        return next(moment for moment in times if moment > now).isoformat()


@dataclass(frozen=True, slots=True, kw_only=True)
class AlertForm:
    """Holds the values of an alert as they were typed, on the command line or in a browser."""

    name: str
    # Each is from `read_receiver`, or is one that the alert has already.
    receivers: Sequence[SavedReceiver]
    query: str = ""
    lists: Sequence[str] = ()
    sites: Sequence[str] = ()
    kinds: Collection[str] = NEWS_KINDS
    digest: str | None = None
    time_zone: str | None = None
    language: str | None = None


def read_receiver(url: str, *, is_trusted: bool = True, allows_private: bool = True) -> SavedReceiver:
    """Return the receiver at a typed URL, or raise an AlertError that does not quote it."""
    typed = SavedReceiver("", "receiver", url.strip(), is_trusted, allows_private)
    try:
        receiver = typed.open(SendOptions())
    except ConfigError as error:
        raise AlertError("receivers", str(error)) from None
    return replace(typed, key=receiver.key, label=receiver.label)


def build_alert(connection: Connection, form: AlertForm) -> Alert:
    """Return the alert that a form describes, without storing it. Raise AlertError for the first bad value."""
    name, query = normalize_space(form.name), form.query.strip()
    if not (name and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise AlertError("name", f"An alert needs a name of up to {MAX_NAME_LENGTH} printable characters.")
    if "://" in name:  # A name is shown everywhere, and a misplaced URL may hold a token.
        raise AlertError("name", "An alert's name cannot be a URL.")
    read_query(query, fact_types := get_fact_types(connection))
    if sources.get_all(connection, SourceKind.LIST):  # Before the first run, no config has declared its facts.
        check_fact_names(query, fact_types)
    kinds = _read_kinds(form.kinds)
    if query and kinds == (EventKind.BROKEN,):
        raise AlertError("query", "A query chooses pages, and this alert tells only of broken sources. Leave it out.")
    if form.language and form.language not in LANGUAGES:
        raise AlertError("language", f'Bad language "{form.language}": expected {" or ".join(LANGUAGES)}.')
    return Alert(
        name=name,
        query=query,
        lists=tuple(dict.fromkeys(found for typed in form.lists for found in _find_lists(connection, typed))),
        sites=tuple(dict.fromkeys(map(_read_site, form.sites))),
        kinds=kinds,
        receivers=tuple({receiver.key: receiver for receiver in form.receivers}.values()),
        language=form.language or _choose_language(form),
        digest=None if form.digest is None else _read_time(form.digest),
        time_zone=_check_time_zone(form.time_zone) if form.digest and form.time_zone else None,
    )


def read_query(text: str, fact_types: Mapping[str, FactType]) -> SearchQuery | None:
    """Return an alert's query as a search reads it now, or None if it has none. Raise AlertError if it is bad."""
    if not text:
        return None
    try:
        query = parse_query(text, SearchFilters(), fact_types=fact_types)
    except ConfigError as error:
        raise AlertError("query", str(error)) from None
    if not query:
        raise AlertError("query", "The query has no word to look for, so it would never match.")
    return query


def check_fact_names(query: str, fact_types: Mapping[str, FactType]) -> None:
    """Raise AlertError if a query compares a name that is no fact. A search takes that for words, and finds nothing."""
    known = tuple(name.casefold() for name in fact_types)
    for name in _COMPARISON.findall(_PHRASE.sub(" ", query)):
        # Chinese has no spaces, so a filter may follow a word directly.
        if not unicodedata.normalize("NFKC", name).casefold().endswith(known):
            raise AlertError(
                "query", f'No source has a fact "{name}" so far. {suggest_name(name, fact_types, "facts")}'
            )


def get_service_language(label: str) -> str:
    """Return the language that the users of a receiver's service most likely read."""
    return "zh" if label.startswith(_CHINESE_SERVICES) and "larksuite" not in label else "en"


def _choose_language(form: AlertForm) -> str:
    """Return Chinese if the alert's own words or one of its services is Chinese, or else the locale's language."""
    has_chinese_service = any(get_service_language(receiver.label) == "zh" for receiver in form.receivers)
    has_chinese_words = _CHINESE.search("".join([form.name, form.query, *form.lists]))
    return "zh" if has_chinese_words or has_chinese_service else get_locale_language()


def _read_kinds(typed: Collection[str]) -> tuple[EventKind, ...]:
    if unknown := [kind for kind in typed if kind not in KINDS]:
        raise AlertError("kinds", f'Bad kind of event "{unknown[0]}": expected any of {", ".join(KINDS)}.')
    if not typed:
        raise AlertError("kinds", f"An alert needs a kind of event: any of {', '.join(KINDS)}.")
    return tuple(kind for kind in KINDS if kind in typed)


def _find_lists(connection: Connection, typed: str) -> list[WatchedList]:
    name = normalize_space(typed)
    if found := sources.find_lists(connection, name):
        return [WatchedList(*pair) for pair in found.items()]
    names = sorted({source.name for source in sources.get_all(connection, SourceKind.LIST)})
    if name and not names:  # An alert may be set up before the first run, when there is no name to check against.
        return [WatchedList(None, name)]
    advice = suggest_name(name, names, "lists") if names else "None has been collected yet."
    raise AlertError("lists", f'There is no list "{name}". {advice}')


def _read_site(typed: str) -> str:
    if url := parse_typed_url(typed):
        return get_site(url)
    raise AlertError("sites", f'"{typed}" is not a host name.')


def _read_time(typed: str) -> str:
    if match := _TIME.fullmatch(typed.strip()):
        return f"{int(match[1]):02}:{match[2]}"
    raise AlertError("digest", f'Bad time "{typed}": expected a time of day from 00:00 to 23:59.')


def _check_time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise AlertError("time_zone", f'Bad time zone "{name}": expected a name such as Asia/Shanghai.') from None
