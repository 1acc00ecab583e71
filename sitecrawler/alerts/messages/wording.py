"""Words a message in an alert's language: its heading, and an entry for each notification, in more or less detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecrawler.alerts.messages.changes import describe_diff, describe_values
from sitecrawler.alerts.messages.drafts import Draft, MessageSpan, Paragraph
from sitecrawler.alerts.messages.escaping import escape_lines, escape_text, escape_url
from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.extract.facts.display import summarize_facts
from sitecrawler.i18n import N_, Translator
from sitecrawler.items import Page
from sitecrawler.store.events import EventKind

# Every heading has this word, so that a robot which asks for a keyword can be given one that always passes.
KEYWORD = "sitecrawler"

_COUNTS = {
    EventKind.NEW: N_("{n:,} new"),
    EventKind.CHANGED: N_("{n:,} changed"),
    EventKind.WITHDRAWN: N_("{n:,} withdrawn"),
    EventKind.BROKEN: N_("{n:,} broken"),
    EventKind.RECOVERED: N_("{n:,} recovered"),
}
_PREFIXES = {
    EventKind.CHANGED: N_("Changed: "),
    EventKind.WITHDRAWN: N_("Withdrawn: "),
    EventKind.BROKEN: N_("Source broken: "),
    EventKind.RECOVERED: N_("Source working again: "),
}
_KEY_FACTS = ("budget", "amount", "deadline")
_MAX_NAME_BYTES = 90
_SEPARATOR = " · "


class DetailLevel(NamedTuple):
    """Says how much an entry tells."""

    title_bytes: int
    cause_bytes: int
    changes: int
    facts: int
    # Whether the source and the matching words are shown.
    has_source: bool


DETAILS = (DetailLevel(360, 600, 5, 5, True), DetailLevel(240, 300, 2, 2, True), DetailLevel(180, 150, 1, 0, False))


class Wording:
    """Words the messages of one alert. All that it takes from a notification is escaped."""

    def __init__(self, heading: MessageHeading) -> None:
        self._translator = Translator(heading.language)
        self._alert = escape_text(heading.alert, _MAX_NAME_BYTES)
        self._is_digest = heading.is_digest

    def describe(self, notification: Notification, detail: DetailLevel, *, links_to_site: bool = False) -> Paragraph:
        """Return a notification's entry. Its first line ends with the linked title, or with the source's name."""
        if page := notification.page:
            title = escape_text(page.title, detail.title_bytes) or escape_text(page.url, detail.title_bytes)
            first = [MessageSpan(title, escape_url(page.url, site_only=links_to_site))]
            lines = [*self._describe_changes(notification, detail), self._describe_facts(page, notification, detail)]
            lines.append(self._describe_source(notification) if detail.has_source else "")
        else:
            first = [MessageSpan(escape_text(notification.source, _MAX_NAME_BYTES))]
            cause = notification.cause and self._translator.translate_message(notification.cause)
            lines = escape_lines(cause, detail.cause_bytes)
        if prefix := _PREFIXES.get(notification.kind):
            first.insert(0, MessageSpan(self._translator.gettext(prefix)))
        return [first, *([MessageSpan(line)] for line in lines if line)]

    def draft(self, told: Sequence[Notification], entries: Sequence[Paragraph], part: tuple[int, int]) -> Draft:
        """Return the message with these entries, where `part` is its number and the number of messages in its burst."""
        counts = Counter(notification.kind for notification in told)
        gettext = self._translator.gettext
        summary = self._join_list([gettext(text, n=counts[kind]) for kind, text in _COUNTS.items() if counts[kind]])
        if self._is_digest:
            summary = gettext("Daily digest") + _SEPARATOR + summary
        if part[1] > 1:
            summary += f" ({part[0]}/{part[1]})"
        heading = self._name(summary)
        first_title = entries[0][0][-1].text + (" …" if len(entries) > 1 else "")
        return Draft(heading + _SEPARATOR + KEYWORD, heading + _SEPARATOR + first_title, entries)

    def draft_test(self) -> Draft:
        heading = self._name(self._translator.gettext("Test message")) + _SEPARATOR + KEYWORD
        return Draft(
            heading, heading, [[[MessageSpan(self._translator.gettext("This alert's messages will arrive here."))]]]
        )

    def _name(self, summary: str) -> str:
        return self._translator.gettext("{label}: {text}", label=self._alert, text=summary) if self._alert else summary

    def _describe_changes(self, notification: Notification, detail: DetailLevel) -> Iterator[str]:
        values = describe_values(notification, self._translator)
        lines = [*values, *describe_diff(notification.diff, self._translator)]
        yield from lines[: detail.changes]
        if (more := len(values) - detail.changes) > 0:
            yield self._translator.ngettext("and {n:,} more change", "and {n:,} more changes", more)

    def _describe_facts(self, page: Page, notification: Notification, detail: DetailLevel) -> str:
        """Return the page's main facts, except for what its title, its amounts or its changes have told already."""
        facts = summarize_facts(page.facts, self._translator) if detail.facts else []
        facts = [fact for fact in facts if fact.name not in ("kind", "currency", *notification.changes)]
        facts.sort(key=lambda fact: fact.name not in _KEY_FACTS)
        return _SEPARATOR.join(
            f"{escape_text(fact.label, _MAX_NAME_BYTES)} {escape_text(fact.text, _MAX_NAME_BYTES)}"
            for fact in facts[: detail.facts]
        )

    def _describe_source(self, notification: Notification) -> str:
        gettext = self._translator.gettext
        parts = [gettext("Source: {name}", name=escape_text(notification.source, _MAX_NAME_BYTES))]
        if words := escape_text(self._join_list(notification.words), _MAX_NAME_BYTES):
            parts.append(gettext("Matches: {words}", words=words))
        return _SEPARATOR.join(parts)

    def _join_list(self, texts: Sequence[str]) -> str:
        return self._translator.pgettext("between the items of a list", ", ").join(texts)
