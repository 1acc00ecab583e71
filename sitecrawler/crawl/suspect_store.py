"""Stores each crawl's suspect responses (possible error or block pages), with the decisions of their review.

They are in the database so that all workers review the same evidence, and so that a kill loses none.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from sitecrawler.crawl.suspects import Suspect
from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.schema import suspects

_DELETE = delete(suspects).where(suspects.c.key.in_(bindparam("keys", expanding=True)))
_DECIDE = update(suspects).where(suspects.c.key == bindparam("suspect_key"))


class ReviewStatus(StrEnum):
    """Enumerates the states of a possible error page: awaiting review, cleared to store, or kept out of the store."""

    PENDING = "pending"
    CLEARED = "cleared"
    HELD = "held"


class SuspectRecord(NamedTuple):
    """Holds the evidence on a possible error page, its review status, and any reason to keep it out of the store."""

    suspect: Suspect
    status: ReviewStatus
    reason: str | None


def add(connection: Connection, crawl: str, new_suspects: Iterable[Suspect]) -> None:
    """Store the evidence on possible error pages as pending review, replacing any earlier decision on their URLs."""
    common = {"crawl": crawl, "verdict": ReviewStatus.PENDING, "cause": None}
    rows = [
        {"key": make_crawl_key(crawl, suspect.url), "site": suspect.site, "evidence": asdict(suspect)} | common
        for suspect in new_suspects
    ]
    upsert(connection, suspects, rows)


def decide(connection: Connection, crawl: str, reasons: Mapping[str, str | None]) -> None:
    """Store the review's decision on each possible error page: held back for the given reason, or cleared if None."""
    rows = []
    for url, reason in reasons.items():
        status = ReviewStatus.HELD if reason else ReviewStatus.CLEARED
        rows.append({"suspect_key": make_crawl_key(crawl, url), "verdict": status, "cause": reason})
    if rows:
        connection.execute(_DECIDE, rows)


def find(connection: Connection, crawl: str, url: str) -> SuspectRecord | None:
    return next(iter(_select(connection, suspects.c.key == make_crawl_key(crawl, url))), None)


def find_all(connection: Connection, crawl: str) -> list[SuspectRecord]:
    return _select(connection, suspects.c.crawl == crawl)


def remove(connection: Connection, crawl: str, urls: Iterable[str]) -> None:
    for keys in batched(make_crawl_key(crawl, url) for url in urls):
        connection.execute(_DELETE, {"keys": keys})


def remove_all(connection: Connection, crawl: str) -> None:
    connection.execute(delete(suspects).where(suspects.c.crawl == crawl))


def _select(connection: Connection, condition: Any) -> list[SuspectRecord]:
    rows = connection.execute(select(*suspects.c["evidence", "verdict", "cause"]).where(condition))
    return [SuspectRecord(Suspect.from_dict(row.evidence), ReviewStatus(row.verdict), row.cause) for row in rows]
