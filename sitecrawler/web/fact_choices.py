"""Offers the search page's filters on facts as links, so that nobody has to know their syntax.

Each link writes its filter into the query's text, which a feed, a download or an alert of that search then has too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sitecrawler.extract.facts.display import KIND_LABELS, format_money, get_label
from sitecrawler.i18n import Translator
from sitecrawler.search.fact_filters import FactFilter
from sitecrawler.search.query import FilterGroup, SearchFilters, SearchQuery
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.results import SearchResults
from sitecrawler.web.collection import search
from sitecrawler.web.language import _, get_language

_SMALL_BUDGET = 500_000
_LARGE_BUDGETS = (500_000, 1_000_000, 5_000_000, 10_000_000)
_DAYS_TO_DEADLINE = (3, 7, 30)


@dataclass(frozen=True, slots=True)
class Choice:
    """Holds a link's label, and the text of the query that it leads to."""

    label: str
    text: str
    is_chosen: bool = False


def offer_choices(query: SearchQuery, results: SearchResults) -> dict[str, list[Choice]]:
    """Return the choices for kind, budget and deadline under their headings. A fact that no match has is left out."""
    translator, offered = Translator(get_language()), {}
    for name, options in _list_options(translator).items():
        current = _format_filters(query, name)
        if current or _is_in_results(name, results):
            rest = _remove_filters(query, name)
            choices = [Choice(label, f"{rest} {text}".strip(), text == current) for text, label in options.items()]
            offered[get_label(name, translator)] = choices
    return offered


def list_chosen(query: SearchQuery) -> Iterator[Choice]:
    """Yield the filters on each fact in words, with the query that is left without them."""
    translator = Translator(get_language())
    options = _list_options(translator)
    for name in dict.fromkeys(filter(None, map(_get_name, query.required_facts))):
        text, label = _format_filters(query, name), get_label(name, translator)
        if option := options.get(name, {}).get(text):
            label = f"{label} {option}" if name == "budget" else option
        else:
            label += text.replace(f"{name}:", " ")
        yield Choice(label, _remove_filters(query, name), is_chosen=True)


def _list_options(translator: Translator) -> dict[str, dict[str, str]]:
    """Return the label of each filter that is offered, by the fact's name and then by the filter's text."""
    kinds = {"": _("Any type")} | {f"kind:{kind}": _(label) for kind, label in KIND_LABELS.items()}
    budgets = {"": _("Any budget")}
    budgets[f"budget:<{_SMALL_BUDGET}"] = _("Under {amount}", amount=format_money(_SMALL_BUDGET, None, translator))
    for amount in _LARGE_BUDGETS:
        budgets[f"budget:>={amount}"] = _("{amount} or more", amount=format_money(amount, None, translator))
    deadlines = {"": _("Any deadline"), "deadline:>now": _("Still open")}
    for days in _DAYS_TO_DEADLINE:
        deadlines[f"deadline:>now deadline:<=+{days}d"] = _("Closes within {n} days", n=days)
    deadlines["deadline:<now"] = _("Already closed")
    return {"kind": kinds, "deadline": deadlines, "budget": budgets}


def _is_in_results(name: str, results: SearchResults) -> bool:
    """Return whether any match has this fact. The index is asked only if the hits in view do not tell."""
    if any(name in hit.facts for hit in results.hits):
        return True
    if results.total == len(results.hits) or not (having := parse_query(f"{name}:*", SearchFilters())):
        return False
    query = results.query
    return bool(search(replace(query, required_facts=query.required_facts + having.required_facts), 0).total)


def _get_name(group: FilterGroup) -> str | None:
    """Return the one fact that all parts of a group filter on, or None if it is mixed."""
    names = {part.name if isinstance(part, FactFilter) else None for part in group}
    return names.pop() if len(names) == 1 else None


def _format_filters(query: SearchQuery, name: str) -> str:
    return str(SearchQuery(required_facts=tuple(group for group in query.required_facts if _get_name(group) == name)))


def _remove_filters(query: SearchQuery, name: str) -> str:
    return str(replace(query, required_facts=tuple(each for each in query.required_facts if _get_name(each) != name)))
