"""The locks of a store in SQLite: files in the data folder."""

from filelock import FileLock, Timeout

from sitecrawler.folder import DataFolder, file_errors


class HeldFile:
    def __init__(self, lock: FileLock) -> None:
        self._lock = lock

    def is_unbroken(self) -> bool:
        return True

    def release(self) -> None:
        self._lock.release()


class FileLocks:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder

    def take(self, name: str, *, wait: bool) -> HeldFile | None:
        lock = FileLock(self._folder.lock(name), timeout=-1 if wait else 0)
        with file_errors(self._folder.path):
            try:
                lock.acquire()
            except Timeout:
                return None
        return HeldFile(lock)

    def close(self) -> None:
        """Each lock has its own file, which closes with it."""
