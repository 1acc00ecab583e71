"""Where a crawl is in Redis. queue.lua says what each key holds."""

from typing import NamedTuple, Self

from sitecrawler.sharing.connection import PREFIX

CRAWLS = f"{PREFIX}:crawls"


class Keys(NamedTuple):
    state: str
    entries: str
    queue: str
    leases: str
    workers: str
    steps: str
    roots: str
    again: str
    tally: str

    @classmethod
    def of(cls, crawl: str, generation: str) -> Self:
        """Each fresh crawl is a new generation, so that a worker that lags cannot write into the next one."""
        return cls(*(f"{PREFIX}:{crawl}:{generation}:{name}" for name in cls._fields))
