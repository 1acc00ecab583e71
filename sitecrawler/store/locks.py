"""Locks in the data folder. The system frees one when its process dies."""

from filelock import BaseFileLock, FileLock, Timeout

from sitecrawler.folder import DataFolder, file_errors


def take_lock(folder: DataFolder, name: str, *, wait: bool = False) -> BaseFileLock | None:
    """The lock, for the caller to release. None if another process has it."""
    lock = FileLock(folder.lock(name), timeout=-1 if wait else 0)
    with file_errors(folder.path):
        try:
            lock.acquire()
        except Timeout:
            return None
    return lock
