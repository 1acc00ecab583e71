"""Attachments and kept pages, in the data folder."""

import hashlib
import os
import secrets
from pathlib import Path

from sitecrawler.config.folder import DataFolder, translate_file_errors


def save(folder: DataFolder, name: str, content: bytes) -> str:
    """Returns the path within the data folder. Filed by content, two files of one name never meet."""
    digest = hashlib.sha256(content).hexdigest()
    path = folder.files / digest[:2] / digest[2:20] / name
    write_atomically(path, content, temp_path=path.with_name(f".{secrets.token_hex(8)}.partial"))
    return path.relative_to(folder.path).as_posix()


def load(folder: DataFolder, path: str) -> bytes:
    with translate_file_errors(folder.path / path):
        return (folder.path / path).read_bytes()


def write_atomically(path: Path, content: bytes, temp_path: Path) -> None:
    """Unless it is there. A kill must leave no half file under the real name."""
    with translate_file_errors(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with temp_path.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file)
                temp_path.replace(path)
            finally:
                temp_path.unlink(missing_ok=True)
