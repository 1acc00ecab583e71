"""What became of the images that a run met."""

from dataclasses import dataclass, field

from sitecrawler.items import Failure

_EXAMPLES = 3


@dataclass(slots=True)
class ImageStats:
    new: int = 0
    duplicates: int = 0
    # Of the copies, those that are only similar, so that both files are kept.
    similar: int = 0
    # The pictures that could not be compared with a look-alike.
    uncompared: int = 0
    # Fetched by an earlier run.
    known: int = 0
    icons: int = 0
    # By robots.txt or `deny`.
    forbidden: int = 0
    failed: int = 0
    first_failures: list[Failure] = field(default_factory=list)

    def add_failure(self, failure: Failure) -> None:
        self.failed += 1
        if len(self.first_failures) < _EXAMPLES:
            self.first_failures.append(failure)
