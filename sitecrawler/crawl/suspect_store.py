"""The suspect replies of each crawl, with the guard's verdicts.

They are in the store so that all workers review the same evidence, and so that a kill loses none.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from sitecrawler.store.bulk import batched, upsert
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.schema import suspects

_ANY = select(suspects.c.key).where(suspects.c.crawl == bindparam("of_crawl")).limit(1)
_DECIDE = update(suspects).where(suspects.c.key == bindparam("wanted"))


class ReviewStatus(StrEnum):
    PENDING = "pending"
    CLEARED = "cleared"
    HELD = "held"


@dataclass(frozen=True, slots=True)
class SuspectRecord:
    evidence: dict[str, Any]
    verdict: ReviewStatus
    # Why it is held back.
    cause: str | None


def add(connection: Connection, crawl: str, evidence: Iterable[Mapping[str, Any]]) -> None:
    """Record suspects for review. The `evidence` of each has its `url` and `site`."""
    rows = [
        {"key": make_crawl_key(crawl, each["url"]), "crawl": crawl, "site": each["site"], "evidence": each}
        | {"verdict": ReviewStatus.PENDING, "cause": None}
        for each in evidence
    ]
    upsert(connection, suspects, rows)


def decide(connection: Connection, crawl: str, causes: Mapping[str, str | None]) -> None:
    """Hold back each URL that has a cause, and clear each that has None."""
    rows = [
        {
            "wanted": make_crawl_key(crawl, url),
            "verdict": ReviewStatus.HELD if cause else ReviewStatus.CLEARED,
            "cause": cause,
        }
        for url, cause in causes.items()
    ]
    if rows:
        connection.execute(_DECIDE, rows)


def find(connection: Connection, crawl: str, url: str) -> SuspectRecord | None:
    return next(iter(_records(connection, suspects.c.key == make_crawl_key(crawl, url))), None)


def of_crawl(connection: Connection, crawl: str) -> list[SuspectRecord]:
    return _records(connection, suspects.c.crawl == crawl)


def remove(connection: Connection, crawl: str, urls: Iterable[str]) -> None:
    if not connection.scalar(_ANY, {"of_crawl": crawl}):  # as in nearly every batch
        return
    for keys in batched(make_crawl_key(crawl, url) for url in urls):
        connection.execute(delete(suspects).where(suspects.c.key.in_(keys)))


def remove_all(connection: Connection, crawl: str) -> None:
    connection.execute(delete(suspects).where(suspects.c.crawl == crawl))


def _records(connection: Connection, condition: Any) -> list[SuspectRecord]:
    rows = connection.execute(select(*suspects.c["evidence", "verdict", "cause"]).where(condition))
    return [SuspectRecord(evidence, ReviewStatus(verdict), cause) for evidence, verdict, cause in rows]
