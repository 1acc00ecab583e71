"""Gives a page its facts: those of the fields that its config has typed, and those of a procurement notice."""

from collections.abc import Mapping
from datetime import tzinfo

from sitecrawler.extract.dates.list_dates import convert_to_zone, get_local_now, parse_list_date
from sitecrawler.extract.facts.model import MAX_NUMBER, Fact, FactType, Quote, fits_type
from sitecrawler.extract.facts.notices.prefilter import may_be_notice
from sitecrawler.extract.facts.values import read_money, read_value
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.items import FactValue, Page

# A JSON API gives a date as 20260405, or in seconds or milliseconds since 1970.
_DATE_IN_DIGITS = lazy_regex(r"\d{8}|\d{10}|\d{13}")
# A notice has one `currency` for both of these.
_AMOUNTS = ("budget", "amount")


def add_facts(page: Page, types: Mapping[str, FactType], zone: tzinfo | None = None) -> list[str]:
    """Set a finished page's facts and their quotes, and return the names of the fields that do not fit their types.

    A typed field that has text replaces the procurement fact of its name, even if it does not fit, because the config
    says where that fact is stated. `zone` is that of the site's times, if it is known.
    """
    texts = {name: text for name in types if (text := page.fields.get(name))}
    facts = {name: fact for name, fact in _read_notice(page).items() if name not in texts}
    if not (texts or facts):
        return []
    if deadline := facts.get("deadline"):
        facts["deadline"] = Fact(convert_to_zone(str(deadline.value), zone), deadline.quote)
    values = {name: read_field(text, types[name], zone) for name, text in texts.items()}
    typed = {name: Fact(value, texts[name]) for name, value in values.items() if value is not None}
    if winners := typed.get("winners"):
        typed["winners"] = Fact([str(winners.value)], winners.quote)
    facts = typed | _reconcile_currency(facts, typed)
    page.facts = {name: fact.value for name, fact in facts.items()}
    page.fact_quotes = {name: Quote.of(fact) for name, fact in facts.items()}
    page.set_content(page.text, page.markup)  # This records the text's hash, which shows if a pipeline edits the text.
    return [name for name in texts if name not in typed]


def read_field(text: str, fact_type: FactType, zone: tzinfo | None = None) -> FactValue | None:
    """Return a field's text as a value of this type, or None if it does not fit."""
    value: FactValue | None
    if fact_type is FactType.DATE and _DATE_IN_DIGITS.fullmatch(text):
        value = parse_list_date(text, get_local_now(zone), zone)
    else:
        value = read_value(text, fact_type)
    if value is None or not fits_type(value, fact_type) or (isinstance(value, int | float) and abs(value) > MAX_NUMBER):
        return None
    return convert_to_zone(str(value), zone) if fact_type is FactType.DATE else value


def _read_notice(page: Page) -> dict[str, Fact]:
    if not may_be_notice(page):
        return {}
    from sitecrawler.extract.facts.procurement import read_procurement_facts  # Most sites have no notices.

    return read_procurement_facts(page)


def _reconcile_currency(notice: dict[str, Fact], typed: Mapping[str, Fact]) -> dict[str, Fact]:
    """Return a notice's facts, with the currency of a typed budget or amount if the notice names another.

    The notice's own amounts are then left out, since they would be shown in the wrong currency.
    """
    stated = notice.get("currency")
    for quote in (typed[name].quote for name in _AMOUNTS if name in typed):
        if stated and (money := read_money(quote)) and money.currency and money.currency != stated.value:
            others = {name: fact for name, fact in notice.items() if name not in _AMOUNTS}
            return others | {"currency": Fact(money.currency, quote)}
    return notice
