"""Formats the changed values of a page for a person, as plain text that the caller must escape."""

from typing import NamedTuple

from sitecrawler.extract.changes.comparison import FILES, PUBLISHED, TITLE, WITHDRAWN, ValueChanges
from sitecrawler.extract.facts.display import format_value, get_label
from sitecrawler.i18n import N_, Translator

_LABELS = {TITLE: N_("Title"), PUBLISHED: N_("Published"), FILES: N_("Attachments")}


class ShownChange(NamedTuple):
    """Holds a value's name, and its old and new form, in a reader's language. A missing value is ""."""

    label: str
    old: str
    new: str


def describe_changes(changes: ValueChanges, translator: Translator, currency: object = None) -> list[ShownChange]:
    """Return an event's changed values. `currency` is the page's fact of that name, which goes with its amounts."""
    currencies = changes.get("currency", [currency, currency])
    shown = []
    for name, values in changes.items():
        if name != WITHDRAWN:
            label = translator.gettext(_LABELS[name]) if name in _LABELS else get_label(name, translator)
            old, new = (
                "" if value is None else format_value(name, value, translator, its_currency)
                for value, its_currency in zip(values, currencies, strict=True)
            )
            shown.append(ShownChange(label.removeprefix("fields."), old, new))
    return shown
