"""Converts between an alert's query and the plain fields of its form: words, a budget range and types of notice."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sitecrawler.alerts.rules import AlertError
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.facts.values import read_money, to_number
from sitecrawler.search.fact_filters import KINDS, FactFilter
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.web.language import _

# This matches a quoted phrase or a number, whose commas stay, or else a comma or the like between two words.
_SEPARATOR = re.compile(r"""(?P<kept>"[^"]*"|“[^”]*”|\d{1,3}(?:,\d{3})+(?!\d))|\s*[,，、;；][\s,，、;；]*""")
_OR = re.compile('(?P<kept>"[^"]*")| OR ')
_BUDGET_FIELDS = {">=": "budget_min", "<=": "budget_max"}


@dataclass(frozen=True, slots=True)
class QueryFields:
    """Holds the fields as they are typed. `words` may also have anything else that a search takes."""

    words: str = ""
    budget_min: str = ""
    budget_max: str = ""
    types: tuple[str, ...] = ()


def join_query(fields: QueryFields) -> str:
    """Return the query that the fields stand for. Raise AlertError, in the request's language, for a bad budget.

    Commas become OR. A search would require all the words, and an alert on a list of them would then never fire.
    """
    words = _SEPARATOR.sub(lambda match: match["kept"] or " OR ", fields.words.strip(" \u3000,，、;；"))
    lowest, highest = _read_budget("budget_min", fields.budget_min), _read_budget("budget_max", fields.budget_max)
    if lowest is not None and highest is not None and lowest > highest:
        raise AlertError("budget_max", _("This is less than the lowest budget, so nothing would match."))
    budgets = [f"budget:{sign}{amount}" for sign, amount in ((">=", lowest), ("<=", highest)) if amount is not None]
    types = " OR ".join(f"kind:{kind}" for kind in KINDS if kind in fields.types)
    # The words come last, so that an unclosed quote in them cannot swallow a filter.
    return " ".join(filter(None, [types, *budgets, words]))


def split_query(text: str, fact_types: Mapping[str, FactType]) -> QueryFields:
    """Return the fields for a query. What they cannot express stays among the words."""
    try:
        query = parse_query(text, SearchFilters(), fact_types=fact_types)
    except ConfigError:
        query = None
    if not query:
        return QueryFields(text)
    budgets, types, others = dict[str, str](), tuple[str, ...](), []
    for group in query.required_facts:
        kinds = [kind for part in group for kind in KINDS if str(part) == f"kind:{kind}"]
        first = group[0]
        field = isinstance(first, FactFilter) and first.name == "budget" and _BUDGET_FIELDS.get(first.operator)
        if len(kinds) == len(group) and not types:
            types = tuple(kinds)
        elif field and isinstance(first, FactFilter) and len(group) == 1 and field not in budgets:
            budgets[field] = first.value.strip('"')
        else:
            others.append(group)
    words = _OR.sub(lambda match: match["kept"] or ", ", str(replace(query, required_facts=tuple(others))))
    return QueryFields(words, types=types, **budgets)


def _read_budget(field: str, text: str) -> int | float | None:
    if not text.strip():
        return None
    if not (amount := read_money(text)) or amount.value < 0:
        raise AlertError(field, _("Give one amount, such as 500000 or 50万."))
    return to_number(amount.value)
