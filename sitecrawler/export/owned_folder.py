"""Writes an export's files into a folder that may also hold a user's own, which it never replaces or deletes.

A hidden manifest lists each file that an export has written, with its hash. A file counts as the export's own only
while it still has that hash. Its line is added before it is written, so a killed export can be run again.
"""

import hashlib
import json
import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from sitecrawler.config.folder import translate_file_errors, write_atomically
from sitecrawler.exceptions import ConfigError

MANIFEST = ".sitecrawler-export"
_HEADER = "sitecrawler images export 1"


class OwnedFolder:
    """Tracks which files directly in a folder are the export's own. Names are compared as Windows and macOS do."""

    def __init__(self, path: Path) -> None:
        if os.path.lexists(path) and not path.is_dir():
            raise ConfigError(f"{path} is not a folder.")
        self._path = path
        # Maps the name of each own file to its hash.
        self._own: dict[str, str] = {}
        self._kept: set[str] = set()
        with translate_file_errors(path):
            path.mkdir(parents=True, exist_ok=True)
            written = self._read_manifest()
            entries = list(os.scandir(path))
            for entry in entries:
                if (name := _compose(entry.name)) in written and entry.is_file(follow_symlinks=False):
                    with Path(entry).open("rb") as file:
                        digest = hashlib.file_digest(file, "sha256").hexdigest()
                    if digest in written[name] and (path / name).exists():
                        self._own[name] = digest
        self._taken = {_compose(entry.name).casefold() for entry in entries}
        self._has_saved_manifest = False

    def is_available(self, name: str) -> bool:
        """Return True if a name is free, or is that of an own file which this export has not used yet."""
        return name not in self._kept if name in self._own else name.casefold() not in self._taken

    def keep(self, name: str) -> bool:
        """Keep the file that an earlier export wrote under this name, and return True if there is one."""
        if name in self._own:
            self._kept.add(name)
        return name in self._own

    def write(self, name: str, content: bytes) -> None:
        """Write a file under an available name."""
        assert self.is_available(name)
        digest = hashlib.sha256(content).hexdigest()
        if self._own.get(name) != digest:
            if not self._has_saved_manifest:
                self._save_manifest()
            with translate_file_errors(self._path / MANIFEST), (self._path / MANIFEST).open("ab") as manifest:
                manifest.write(f"\n{digest} {json.dumps(name)}".encode())
            write_atomically(self._path / name, content, sync=False)
        self._own[name] = digest
        self._taken.add(name.casefold())
        self._kept.add(name)

    def delete_unused(self) -> int:
        """Delete the own files that this export has neither written nor kept, and return their number."""
        unused = self._own.keys() - self._kept
        for name in unused:
            with translate_file_errors(self._path / name):
                (self._path / name).unlink(missing_ok=True)
            del self._own[name]
        self._save_manifest()
        return len(unused)

    def _read_manifest(self) -> dict[str, set[str]]:
        """Map each name in the manifest to the hashes that were written under it."""
        path = self._path / MANIFEST
        written: dict[str, set[str]] = defaultdict(set)
        if not os.path.lexists(path):
            return written
        is_plain_file = path.is_file() and not path.is_symlink()
        header, *lines = (path.read_text("ascii", "replace") if is_plain_file else "").split("\n")
        if header != _HEADER:
            raise ConfigError(f"{path} was not written by an export. Move it, or choose another folder.")
        for line in lines:
            digest, _, name = line.partition(" ")
            try:
                written[str(json.loads(name))].add(digest)
            except ValueError:  # A kill has cut the line short.
                continue
        return written

    def _save_manifest(self) -> None:
        lines = (f"{digest} {json.dumps(name)}" for name, digest in sorted(self._own.items()))
        write_atomically(self._path / MANIFEST, "\n".join([_HEADER, *lines]).encode(), sync=False)
        self._has_saved_manifest = True


def _compose(name: str) -> str:
    return unicodedata.normalize("NFC", name)
