"""Keeps the items of unfinished runs, so that a feed that is written whole (`-O`) has them when the run is resumed."""

import base64
import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sitecrawler.config.folder import DataFolder


class ItemOrigin(NamedTuple):
    """Says where an item is from. It is stored beside the item, so that `forget` need not import the item's class."""

    url: str = ""
    is_page: bool = False
    is_from_list: bool = False


class FeedJournal:
    """Holds the items of a run, and of the unfinished runs before it, one on each line of a file."""

    def __init__(self, folder: DataFolder, name: str, *, keep: bool) -> None:
        self.path = _get_journal_folder(folder) / name
        self.path.parent.mkdir(exist_ok=True)
        # A page that came twice, as one in flight at a kill does, counts only where it came last.
        self._last_offsets: dict[str, int] = {}
        self._earlier_end = 0
        self._file = self.path.open("ab")
        if keep:
            with self.path.open("rb") as file:
                for span, origin, _ in _read_entries(file):
                    self._record_offset(origin, span.start)
                    self._earlier_end = span.stop
        self._file.truncate(self._earlier_end)  # A kill may have cut the last item short.

    def add(self, origin: ItemOrigin, pickled_item: bytes) -> None:
        self._record_offset(origin, self._earlier_end)
        self._file.write(json.dumps([origin, base64.b64encode(pickled_item).decode()]).encode() + b"\n")
        self._file.flush()

    def read_earlier_items(self) -> Iterator[Any]:
        """Yield the items of the earlier runs, except the pages that this run has had again."""
        with self.path.open("rb") as file:
            for span, origin, encoded_item in _read_entries(file):
                if span.stop > self._earlier_end:
                    return
                if not origin.is_page or self._last_offsets[origin.url] == span.start:
                    yield pickle.loads(base64.b64decode(encoded_item))

    def close(self, *, keep: bool) -> None:
        self._file.close()
        if not keep:
            self.path.unlink(missing_ok=True)

    def _record_offset(self, origin: ItemOrigin, offset: int) -> None:
        if origin.is_page:
            self._last_offsets[origin.url] = offset


def erase_items(folder: DataFolder, should_erase: Callable[[ItemOrigin], bool]) -> None:
    """Overwrite the chosen items of every journal with spaces. No line moves, since a run may be adding to the file."""
    journals = _get_journal_folder(folder)
    for path in () if journals.is_symlink() else journals.glob("*"):
        if path.is_symlink() or not path.is_file():
            continue
        with suppress(FileNotFoundError), path.open("r+b") as file:  # Its run may just have finished.
            for span in [span for span, origin, _ in _read_entries(file) if should_erase(origin)]:
                file.seek(span.start)
                file.write(b" " * (len(span) - 1))


def _get_journal_folder(folder: DataFolder) -> Path:
    return folder.path / "feeds"


def _read_entries(file: BinaryIO) -> Iterator[tuple[range, ItemOrigin, str]]:
    """Yield the offsets, origin and encoded item of each line, except those that are erased or cut short."""
    end = 0
    for line in file:
        start, end = end, end + len(line)
        if line.startswith(b"[") and line.endswith(b"\n"):
            origin, encoded_item = json.loads(line)
            yield range(start, end), ItemOrigin(*origin), encoded_item
