"""Reads the facts of a procurement notice from a finished page."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, Fact
from sitecrawler.extract.facts.notices.deadlines import read_deadline
from sitecrawler.extract.facts.notices.kinds import read_kind
from sitecrawler.extract.facts.notices.notice import Notice, UnclearError
from sitecrawler.extract.facts.notices.numbers import read_number
from sitecrawler.extract.facts.notices.parties import read_agent, read_buyer
from sitecrawler.extract.facts.notices.prefilter import (
    MAX_TITLE_CHARACTERS,
    has_procurement_word,
    is_cover,
    may_be_notice,
)
from sitecrawler.extract.facts.notices.text import normalize_line, remove_struck_out
from sitecrawler.extract.facts.notices.totals import Total, read_award, read_budget
from sitecrawler.extract.facts.notices.vocabulary import term
from sitecrawler.extract.facts.notices.winners import read_winners
from sitecrawler.extract.facts.values import to_number
from sitecrawler.items import Page

MAX_ATTACHMENTS = 3

_Reader = Callable[[Notice], Fact | Total | None]
_COMMON_READERS: dict[str, _Reader] = {
    "number": read_number,
    "buyer": read_buyer,
    "agent": read_agent,
    "budget": read_budget,
}
_AWARD_READERS: dict[str, _Reader] = {"amount": read_award, "winners": read_winners}
_READERS: dict[str, dict[str, _Reader]] = {
    "tender": {**_COMMON_READERS, "deadline": read_deadline},
    "award": {**_COMMON_READERS, **_AWARD_READERS},
    "correction": {**_COMMON_READERS, **_AWARD_READERS, "deadline": read_deadline},
}


class _Reading(NamedTuple):
    fact: Fact
    currency: str | None = None


def read_procurement_facts(page: Page) -> dict[str, Fact]:
    """Return the facts that `page` clearly states if it is one procurement notice, and no facts otherwise.

    What its text does not mention is taken from its fields, and then from its attachments.
    """
    if not may_be_notice(page):
        return {}
    title = normalize_line(page.title[:MAX_TITLE_CHARACTERS])
    text = remove_struck_out(page.text, page.markup)
    notice = Notice.from_text(text, is_wrapped=page.content_type == "application/pdf")
    kind = read_kind(title, notice)
    texts = [text for _, text in page.attachment_texts] if kind or is_cover(page) else []
    texts = [text for text in texts if has_procurement_word(title, text)][:MAX_ATTACHMENTS]
    attachments = [Notice.from_text(text, is_wrapped=True) for text in texts]
    if not kind and attachments:
        kind = read_kind(title, attachments[0])
    if not kind:
        return {}
    attachments = [attachment for attachment in attachments if _is_about_the_same(notice, kind, attachment)]
    if kind.value == "correction":
        for source in (notice, *attachments):
            source.mark_as_correction()
    has_candidates = bool(term("kind.candidates").search(title) or term("kind.candidate").search(notice.text.text))
    fields = Notice.from_text("\n".join(_write_fields(page)))
    facts = _read_facts(kind, [[notice], [fields], attachments], has_candidates=has_candidates)
    return {name: facts[name] for name in PROCUREMENT_TYPES if name in facts}


def _is_about_the_same(notice: Notice, kind: Fact, attachment: Notice) -> bool:
    """Return False for an attachment of another kind, such as an award's tender papers, or of another project."""
    own_kind, ours, theirs = read_kind("", attachment), read_number(notice), read_number(attachment)
    if own_kind and own_kind.value != kind.value:
        return False
    return not ours or not theirs or ours.value == theirs.value or str(ours.value) in attachment.text.text


def _write_fields(page: Page) -> Iterator[str]:
    for name, value in page.fields.items():
        yield f"{'deadline' if term('deadline.field').fullmatch(name) else name}: {value}"


def _read_facts(kind: Fact, sources: list[list[Notice]], *, has_candidates: bool) -> dict[str, Fact]:
    readings: dict[str, _Reading] = {}
    for name, reader in _READERS.get(str(kind.value), _COMMON_READERS).items():
        with suppress(UnclearError):
            if reading := _read_first(reader, sources):
                readings[name] = reading
    if has_candidates and "winners" not in readings:
        readings.pop("amount", None)
    facts = {} if kind.value == "other" else {"kind": kind}
    # One currency serves both sums, so an award in another currency displaces the budget.
    money = readings.get("amount") or readings.get("budget")
    if money and money.currency:
        facts["currency"] = Fact(money.currency, money.fact.quote)
    currencies = (None, money and money.currency)
    return facts | {name: reading.fact for name, reading in readings.items() if reading.currency in currencies}


def _read_first(reader: _Reader, sources: list[list[Notice]]) -> _Reading | None:
    """Return the reading of the first group of sources that mentions a fact, if they agree."""
    for group in sources:
        readings = [_to_reading(found, notice) for notice in group if (found := reader(notice))]
        if any(reading.fact.value != readings[0].fact.value for reading in readings):
            raise UnclearError
        if readings:
            return readings[0]
    return None


def _to_reading(found: Fact | Total, notice: Notice) -> _Reading:
    if isinstance(found, Fact):
        return _Reading(found)
    currency = found.amount.currency or ("CNY" if notice.text.is_chinese else None)
    return _Reading(Fact(to_number(found.amount.value), notice.text.quote(*found.passages)), currency)
