"""Counts the images of one run in its stats, and takes a count back when an image turns out to be something else."""

from enum import Enum, auto

from sitecrawler.stats import ImageStats

_REMEMBERED_URLS = 20_000


class Relation(Enum):
    """Enumerates how a downloaded image relates to those stored: new, equal, a near-duplicate, or as it was."""

    NEW = auto()
    EQUAL = auto()
    SIMILAR = auto()
    UNCHANGED = auto()


class ImageCounter:
    """Remembers how each recent URL was counted, since a later download may show it to be a placeholder."""

    def __init__(self) -> None:
        self._counted: dict[str, tuple[ImageStats, Relation]] = {}

    def count(self, url: str, stats: ImageStats, relation: Relation) -> None:
        if len(self._counted) > _REMEMBERED_URLS:
            self._counted.clear()
        self._counted[url] = stats, relation
        _add(stats, relation, 1)

    def take_back(self, url: str) -> bool:
        """Take back this run's count of a URL, and return True if there was one."""
        if counted := self._counted.pop(url, None):
            _add(*counted, -1)
        return bool(counted)


def _add(stats: ImageStats, relation: Relation, step: int) -> None:
    if relation is Relation.NEW:
        stats.new += step
    elif relation is Relation.UNCHANGED:
        stats.known += step
    else:
        stats.duplicates += step
    if relation is Relation.SIMILAR:
        stats.similar += step
