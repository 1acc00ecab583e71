"""Formats facts for a person, in the same way for a web page, a terminal, a chat and a spreadsheet's headings.

All that it returns is plain text, which may come from a crawled page, so the caller must escape it.
"""

from collections.abc import Mapping
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType, infer_type
from sitecrawler.extract.facts.time_zones import infer_time_zone
from sitecrawler.formatting import truncate
from sitecrawler.i18n import N_, Translator
from sitecrawler.items import FactValue

KIND_LABELS = {
    "tender": N_("Tender"),
    "award": N_("Award"),
    "correction": N_("Correction"),
    "cancellation": N_("Cancellation"),
}
_LABELS = {
    "kind": N_("Notice type"),
    "number": N_("Project number"),
    "buyer": N_("Buyer"),
    "agent": N_("Agent"),
    "budget": N_("Budget"),
    "amount": N_("Amount awarded"),
    "currency": N_("Currency"),
    "deadline": N_("Deadline"),
    "winners": N_("Awarded to"),
}
# A summary has these procurement facts, and then a config's own.
_SUMMARY_ORDER = ("kind", "budget", "amount", "deadline", "buyer", "winners")
_MAX_SUMMARY_FACTS = 8
_MAX_SUMMARY_LENGTH = 60
_CURRENCY_SIGNS = {"CNY": "¥", "USD": "$", "EUR": "€", "GBP": "£"}
# Chinese counts in 亿 (a hundred million) and 万 (ten thousand). Each has its power of ten and its decimal places.
_CHINESE_UNITS = (("亿", 8, 4), ("万", 4, 2))


class ShownFact(NamedTuple):
    """Holds a fact in a reader's language. `days_left` is set for a deadline, and is -1 once that has passed."""

    name: str
    label: str
    text: str
    days_left: int | None = None


def get_label(name: str, translator: Translator) -> str:
    """Return what a fact is called. One that a config has named keeps that name."""
    return translator.gettext(_LABELS[name]) if name in _LABELS else name


def format_value(
    name: str, value: FactValue, translator: Translator, currency: object = None, *, rounded: bool = False
) -> str:
    """Return a fact's value as text. `currency` is the page's fact of that name, which goes with its budget and amount.

    With `rounded`, Chinese gets 668.79万元 for 668.792万元. Leave it off where two amounts are compared.
    """
    if isinstance(value, list):
        return translator.pgettext("between the items of a list", ", ").join(map(str, value))
    if isinstance(value, int | float):
        if PROCUREMENT_TYPES.get(name) is FactType.MONEY:
            return format_money(value, currency if isinstance(currency, str) else None, translator, rounded=rounded)
        # Four digits may be a year.
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    if name == "kind" and value in KIND_LABELS:
        return translator.gettext(KIND_LABELS[value])
    return _format_date(value) if infer_type(value) is FactType.DATE else value


def format_money(amount: float, currency: str | None, translator: Translator, *, rounded: bool = False) -> str:
    """Return an amount such as ¥6,687,920 or 1,250.50 CAD. A Chinese reader gets yuan as 668.792万元."""
    number = Decimal(str(amount))
    digits = f"{number:,.0f}" if number == number.to_integral_value() else f"{number:,.2f}"
    if translator.language == "zh" and currency in ("CNY", None):
        yuan = "元" if currency else ""
        for unit, power, places in _CHINESE_UNITS:
            if abs(number) >= 10**power:
                scaled = number.scaleb(-power)
                scaled = scaled.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) if rounded else scaled
                return f"{scaled.normalize():f}{unit}{yuan}"
        return digits + yuan
    return _CURRENCY_SIGNS[currency] + digits if currency in _CURRENCY_SIGNS else f"{digits} {currency or ''}".rstrip()


def count_days_left(deadline: FactValue, now: datetime) -> int | None:
    """Return in how many calendar days a deadline falls, -1 if it has passed, or None if it is no date.

    As in a search, a day with no time lasts until its end, and a time with no zone is in that of `now`.
    """
    if not isinstance(deadline, str) or infer_type(deadline) is not FactType.DATE:
        return None
    end = datetime.fromisoformat(deadline)
    end = end if "T" in deadline else datetime.combine(end, time.max)
    now = now.astimezone(end.tzinfo) if end.tzinfo else now.replace(tzinfo=None)
    return (end.date() - now.date()).days if end >= now else -1


def format_days_left(days: int, translator: Translator) -> str:
    if days <= 0:
        return translator.gettext("closed") if days else translator.gettext("closes today")
    return translator.ngettext("{n:,} day left", "{n:,} days left", days)


def describe_facts(facts: Mapping[str, FactValue], translator: Translator) -> list[ShownFact]:
    """Return all of a page's facts exactly, the procurement facts first. A currency is shown with its amounts."""
    names = [name for name in dict.fromkeys([*PROCUREMENT_TYPES, *facts]) if name in facts]
    if "budget" in facts or "amount" in facts:
        names = [name for name in names if name != "currency"]
    return [_describe(name, facts, translator, rounded=False) for name in names]


def summarize_facts(facts: Mapping[str, FactValue], translator: Translator) -> list[ShownFact]:
    """Return the few facts that go beside a page's title in a list, each rounded or cut short."""
    names = [name for name in _SUMMARY_ORDER if name in facts]
    # Without a kind the page is no notice, and all its facts are ones that a config has asked for.
    names += (name for name in facts if name not in (PROCUREMENT_TYPES if "kind" in facts else _SUMMARY_ORDER))
    shown = (_describe(name, facts, translator, rounded=True) for name in names[:_MAX_SUMMARY_FACTS])
    return [fact._replace(text=truncate(fact.text, _MAX_SUMMARY_LENGTH)) for fact in shown]


def format_summary(facts: Mapping[str, FactValue], translator: Translator, *, with_days_left: bool = False) -> str:
    """Return a page's summary as one line. Leave out the days left where the line is read later, as in a feed."""
    parts = []
    for fact in summarize_facts(facts, translator):
        text = fact.text if fact.name == "kind" else f"{fact.label} {fact.text}"
        if with_days_left and fact.days_left is not None:
            text += f" ({format_days_left(fact.days_left, translator)})"
        parts.append(text)
    return " · ".join(parts)


def _describe(name: str, facts: Mapping[str, FactValue], translator: Translator, *, rounded: bool) -> ShownFact:
    text = format_value(name, facts[name], translator, facts.get("currency"), rounded=rounded)
    # Nobody can bid any more on what is awarded or cancelled, whatever its deadline was.
    is_open = name == "deadline" and facts.get("kind") not in ("award", "cancellation")
    days_left = count_days_left(facts[name], datetime.now(infer_time_zone(facts))) if is_open else None
    return ShownFact(name, get_label(name, translator), text, days_left)


def _format_date(value: str) -> str:
    """Return a day, with its time and its zone if it has them, as the page has written it."""
    if "T" not in value:
        return value
    moment = datetime.fromisoformat(value)
    return f"{value[:10]} {moment:%H:%M{':%S' if moment.second else ''}} {moment.tzname() or ''}".rstrip()
