"""Holds what the form of an alert shows, and builds the alert from it. No token that it holds is ever shown."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import quote, urlsplit

from sqlalchemy import Connection
from werkzeug.datastructures import MultiDict

from sitecrawler.alerts.rules import Alert, AlertError, AlertForm, SavedReceiver, build_alert
from sitecrawler.alerts.scope import get_scopes
from sitecrawler.extract.hosts import is_plainly_private
from sitecrawler.i18n import Translator
from sitecrawler.search.fact_filters import FactFilterError
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import QueryTooLongError, parse_query
from sitecrawler.store.fact_types import get_fact_types
from sitecrawler.store.news import NEWS_KINDS
from sitecrawler.watch.sending import read_receiver
from sitecrawler.web.console.alert_queries import QueryFields, join_query, split_query
from sitecrawler.web.console.context import get_console
from sitecrawler.web.console.sealing import seal, unseal
from sitecrawler.web.language import _, get_language, translate_message
from sitecrawler.web.parameters import describe_long_query

_MAX_DEFAULT_NAME_LENGTH = 40
_MAX_URL_LENGTH = 4000
_MAILBOX = re.compile(r"(?P<user>[\w.+-]+)@(?P<domain>[\w.-]+)")
# This maps the names in an AlertError to those of the form's fields, where they differ.
_FORM_FIELDS = {"query": "words", "lists": "sources", "sites": "sources", "kinds": "events", "receivers": "url"}


class ListedReceiver(NamedTuple):
    """Holds a receiver that the form lists with a check box, and the value by which that box refers to it."""

    receiver: SavedReceiver
    reference: str
    is_chosen: bool = True


@dataclass(slots=True, kw_only=True)
class AlertDraft:
    """Holds the form's values, and the translated errors by the name of their field."""

    name: str = ""
    query: QueryFields = field(default_factory=QueryFields)
    # Each is "list:NAME" or "site:HOST".
    sources: list[str] = field(default_factory=list)
    events: list[str] = field(default_factory=lambda: list(NEWS_KINDS))
    digest: str = ""
    time_zone: str = ""
    language: str = field(default_factory=get_language)
    receivers: list[ListedReceiver] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_alert(cls, connection: Connection, alert: Alert) -> Self:
        (scope,) = get_scopes(connection, [alert])
        lists = [*scope.lists.values(), *scope.forgotten_lists]
        return cls(
            name=alert.name,
            query=split_query(alert.query, get_fact_types(connection)),
            sources=[*(f"list:{name}" for name in lists), *(f"site:{site}" for site in alert.sites)],
            events=list(alert.kinds),
            digest=alert.digest or "",
            time_zone=alert.time_zone or "",
            language=alert.language,
            receivers=[ListedReceiver(receiver, receiver.key) for receiver in alert.receivers],
        )

    @classmethod
    def from_form(cls, form: MultiDict[str, str], saved: Iterable[SavedReceiver]) -> Self:
        """Read a submitted form. `saved` are the receivers that the alert has already.

        A receiver that was typed joins the listed ones, and travels on encrypted until the alert is saved.
        """
        words, lowest, highest = (form.get(name, "").strip() for name in ("words", "budget_min", "budget_max"))
        references = form.getlist("receivers")
        draft = cls(
            name=form.get("name", ""),
            query=QueryFields(words, lowest, highest, tuple(form.getlist("types"))),
            sources=form.getlist("sources"),
            events=form.getlist("events"),
            digest=form.get("digest", "").strip(),
            time_zone=form.get("time_zone", "").strip(),
            language=form.get("language") or get_language(),
            receivers=[ListedReceiver(receiver, receiver.key, receiver.key in references) for receiver in saved],
        )
        carried = [(unseal("receiver", reference) or "", "") for reference in references]
        for url, secret in [*carried, (form.get("url", "").strip(), form.get("secret", "").strip())]:
            try:
                draft._add_receiver(url, secret)
            except AlertError as error:
                draft.add_error(error)
        return draft

    def build(self, connection: Connection, *, needs_receiver: bool) -> Alert | None:
        """Return the alert, or else None, with the reasons in `errors`."""
        receivers = [listed.receiver for listed in self.receivers if listed.is_chosen]
        if needs_receiver and not receivers:
            self.errors.setdefault("url", _("Give an address to send to."))
        if not self.events:
            self.errors["events"] = _("Choose at least one.")
            return None
        try:
            form = AlertForm(
                name=self.name.strip() or self.query.words[:_MAX_DEFAULT_NAME_LENGTH] or _("What is new"),
                receivers=receivers,
                query=self._build_query(connection),
                lists=[source.removeprefix("list:") for source in self.sources if source.startswith("list:")],
                sites=[source.removeprefix("site:") for source in self.sources if not source.startswith("list:")],
                kinds=self.events,
                digest=self.digest or None,
                time_zone=self.time_zone,
                language=self.language,
            )
            alert = build_alert(connection, form)
        except AlertError as error:
            self.add_error(error)
            return None
        return None if self.errors else alert

    def add_error(self, error: AlertError) -> None:
        self.errors.setdefault(_FORM_FIELDS.get(error.field, error.field), translate_message(str(error)))

    def _add_receiver(self, url: str, secret: str) -> None:
        chosen = [listed.receiver for listed in self.receivers if listed.is_chosen]
        if secret and not url:
            # After a test has failed for want of the secret, the robot is listed and its field is empty.
            if len(chosen) != 1:
                raise AlertError("url", _("Paste the robot’s address too, since the secret is saved with it."))
            url = chosen[0].url
        if not url:
            return
        receiver = _read_typed_receiver(url)
        if secret:
            url = f"{url.partition('#')[0]}#secret={quote(secret, safe='')}"
            if not receiver.label.startswith(("DingTalk", "Feishu")):
                raise AlertError("secret", _("Only DingTalk and Feishu have a signing secret. Leave this empty."))
            receiver = _read_typed_receiver(url)
        others = [listed for listed in self.receivers if listed.receiver.key != receiver.key]
        self.receivers = [*others, ListedReceiver(receiver, seal("receiver", url))]

    def _build_query(self, connection: Connection) -> str:
        """Return the query, or raise an AlertError that has the words of the search page for the same fault."""
        text, fact_types = join_query(self.query), get_fact_types(connection)
        try:
            parse_query(text, SearchFilters(), fact_types=fact_types)
        except FactFilterError as error:
            raise AlertError("query", error.describe(Translator(get_language()))) from None
        except QueryTooLongError:
            raise AlertError("query", describe_long_query()) from None
        return text


def _read_typed_receiver(url: str) -> SavedReceiver:
    """Return the receiver at a URL from the browser. Each send checks its address again, by what it connects to."""
    if len(url) > _MAX_URL_LENGTH:
        raise AlertError("url", _("This is too long to be an address."))
    if "${" in url:
        raise AlertError("url", _("Paste the address itself. Variables work only on the command line."))
    if mailbox := _MAILBOX.fullmatch(url):
        example = f"mailtos://{mailbox['user']}:PASSWORD@{mailbox['domain']}"
        message = _(
            "E-mail also needs an app password from the mailbox’s settings. Write it in place of PASSWORD: {url}",
            url=example,
        )
        raise AlertError("url", message)
    is_public_only = get_console().is_public_only
    receiver = read_receiver(url, allows_private=not is_public_only)
    if is_public_only and _names_private_host(url):
        message = _("This is a private address. To allow that, start watch with SITECRAWLER_ALLOW_PRIVATE=1.")
        raise AlertError("url", message)
    return receiver


def _names_private_host(url: str) -> bool:
    with suppress(ValueError):
        return is_plainly_private(urlsplit(url).hostname or "")
    return False
