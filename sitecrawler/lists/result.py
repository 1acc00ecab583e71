"""What a run did with one list."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sitecrawler.config.lists import ListConfig
from sitecrawler.items import Failure
from sitecrawler.lists.stop_reasons import StopReason
from sitecrawler.stats import ImageStats

EXAMPLES = 3
# So many new rows do not all fail by chance.
_FEWEST_TO_JUDGE_BY = 3


@dataclass(slots=True)
class ListResult:
    config: ListConfig
    is_done: bool = False
    stop_reason: StopReason | None = None
    pages: int = 0
    new: int = 0
    failed: int = 0
    # Rows that lack nothing else.
    lacking_images: int = 0
    # Files that are saved, but whose text is missing or cut.
    unread_files: int = 0
    # Rows that are still without their page or a file, those of earlier runs included.
    failing_rows: int = 0
    requests: int = 0
    unreached: int = 0
    first_tries_failed: int = 0
    # How often the config proved not to fit the site.
    config_mismatches: int = 0
    may_be_garbled: bool = False
    first_failures: list[Failure] = field(default_factory=list)
    images: ImageStats = field(default_factory=ImageStats)
    # Why the list failed, as sentences for the user.
    problems: list[str] = field(default_factory=list)
    # The first note of each kind, and how many there were.
    notes: dict[object, str] = field(default_factory=dict)
    note_counts: Counter[object] = field(default_factory=Counter)

    def add_problem(self, problem: str) -> None:
        if (problem := self.config.redact(problem)) not in self.problems:
            self.problems.append(problem)

    def judge_new_rows(self, have_the_last_failed: Callable[[int], bool]) -> None:
        if not self.first_tries_failed or self.new or self.problems:
            return
        if self.first_tries_failed >= _FEWEST_TO_JUDGE_BY:
            self.add_problem(f"Every one of the {self.first_tries_failed:,} new rows failed.")
        # A list that is watched closely gets its rows one at a time.
        elif have_the_last_failed(_FEWEST_TO_JUDGE_BY):
            self.add_problem(f"The last {_FEWEST_TO_JUDGE_BY} new rows have all failed.")

    def add_note(self, note: str, kind: object = None) -> None:
        self.notes.setdefault(kind or note, self.config.redact(note))
        self.note_counts[kind] += 1

    def add_doubt_of_encoding(self, url: str) -> None:
        self.may_be_garbled = True
        advice = "If so, name the site's encoding in the config, and this run's rows are fetched again."
        self.add_note(f"The text of {url} may be garbled.\n{advice}", "encoding")
