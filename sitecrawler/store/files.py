"""Attachments and kept pages, in the data folder."""

import hashlib
import os

from sitecrawler.folder import DataFolder, file_errors


def save(folder: DataFolder, name: str, content: bytes) -> str:
    """Returns the path within the data folder. Filed by content, two files of one name never meet."""
    digest = hashlib.sha256(content).hexdigest()
    path = folder.files / digest[:2] / digest[2:20] / name
    with file_errors(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # A kill must leave no half file under the real name.
            partial = path.with_name(f".{os.getpid()}.partial")
            try:
                with partial.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return path.relative_to(folder.path).as_posix()
