"""Saves and loads attachments and raw pages in the data folder."""

import hashlib
from pathlib import Path

from sitecrawler.config.folder import DataFolder, translate_file_errors, write_atomically


def save(folder: DataFolder, name: str, content: bytes) -> str:
    """Save a file as `name` in a folder named by its content hash, and return its path within the data folder."""
    digest = hashlib.sha256(content).hexdigest()
    path = folder.files / digest[:2] / digest[2:20] / name
    write_once(path, content)
    return path.relative_to(folder.path).as_posix()


def load(folder: DataFolder, path: str) -> bytes:
    """Read the file at `path`, which is relative to the data folder."""
    with translate_file_errors(folder.path / path):
        return (folder.path / path).read_bytes()


def write_once(path: Path, content: bytes, temp_path: Path | None = None) -> None:
    """Write a file that is named by its content's hash, unless it exists."""
    with translate_file_errors(path):
        if not path.exists():
            write_atomically(path, content, temp_path=temp_path)
