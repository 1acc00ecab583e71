"""Attachments and kept pages, in the data folder."""

import hashlib
import os
import secrets
from pathlib import Path

from sitecrawler.folder import DataFolder, file_errors


def save(folder: DataFolder, name: str, content: bytes) -> str:
    """Returns the path within the data folder. Filed by content, two files of one name never meet."""
    digest = hashlib.sha256(content).hexdigest()
    path = folder.files / digest[:2] / digest[2:20] / name
    write_whole(path, content, by_way_of=path.with_name(f".{secrets.token_hex(8)}.partial"))
    return path.relative_to(folder.path).as_posix()


def load(folder: DataFolder, path: str) -> bytes:
    with file_errors(folder.path / path):
        return (folder.path / path).read_bytes()


def write_whole(path: Path, content: bytes, by_way_of: Path) -> None:
    """Unless it is there. A kill must leave no half file under the real name."""
    with file_errors(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with by_way_of.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file)
                by_way_of.replace(path)
            finally:
                by_way_of.unlink(missing_ok=True)
