"""One page of many."""

from dataclasses import dataclass
from math import ceil

from sitecrawler.web.parameters import read_number

_NEIGHBOURS = 2


@dataclass(frozen=True, slots=True)
class Paging:
    number: int
    size: int
    most: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def last(self, total: int) -> int:
        return min(max(ceil(total / self.size), 1), self.most)

    def nearby(self, total: int) -> range:
        last = self.last(total)
        first = max(min(self.number - _NEIGHBOURS, last - 2 * _NEIGHBOURS), 1)
        return range(first, min(first + 2 * _NEIGHBOURS, last) + 1)


def read_paging(size: int, deepest: int = 10**9) -> Paging:
    most = deepest // size
    return Paging(read_number("page", default=1, most=most), size, most)
