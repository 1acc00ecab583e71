"""Defines where each file lives in the data folder, creates that folder as a private one, and writes files safely."""

import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sitecrawler.config.services import parse_database_url
from sitecrawler.exceptions import StorageError


@dataclass(frozen=True, slots=True)
class DataFolder:
    """Locates the user's data: a folder of files, and a database that is either SQLite in it or on a server."""

    path: Path
    # The URL is as the user typed it. It is empty if the store is an SQLite file in the folder.
    database_url: str = field(default="", repr=False)

    @property
    def store_location(self) -> str:
        """Return the database's URL without its login, or for SQLite the folder's path. It is safe to print."""
        return str(parse_database_url(self.database_url) if self.database_url else self.path)

    @property
    def database_name(self) -> str:
        """Return the name of the database on its server, or "" for SQLite."""
        return parse_database_url(self.database_url).name if self.database_url else ""

    @property
    def has_sqlite_store(self) -> bool:
        return self.store.exists() and self.store.stat().st_size > 0

    @property
    def may_have_store(self) -> bool:
        """Return True if there is an SQLite file or a database URL. The server is not contacted.

        Raises StorageError if this user may not enter the folder.
        """
        self.check_access()
        return bool(self.database_url) or self.store.exists()

    @property
    def store(self) -> Path:
        return self.path / "store.sqlite"

    @property
    def index(self) -> Path:
        return self.path / "index.sqlite"

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def images(self) -> Path:
        return self.path / "images"

    def get_thumbnail_path(self, image_path: str) -> Path:
        """Return where the gallery caches its thumbnail of a stored image, whose file is named by its hash."""
        sha256 = Path(image_path).stem
        return self.path / "thumbnails" / sha256[:2] / f"{sha256}.webp"

    @property
    def configs(self) -> Path:
        return self.path / "configs"

    def has_inferred(self, config: Path) -> bool:
        """Return True if the config file at this absolute path is one that `collect URL` keeps here."""
        return config.parent == self.configs.resolve()

    def new_temp_image_path(self) -> Path:
        """Return a unique path to write an image to. It is outside `images`, which holds only complete files."""
        return self.path / f".partial-{secrets.token_hex(8)}"

    def find_temp_images(self) -> list[Path]:
        return list(self.path.glob(".partial*"))

    def get_lock_path(self, name: str) -> Path:
        return self.path / "locks" / f"{name}.lock"

    def create(self) -> None:
        """Create the folder, accessible only to its owner. An existing folder is made private too if it is empty.

        The files in it follow the umask, so one `chmod` of the folder shares them all.
        """
        with translate_file_errors(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The folder may be another user's, or on a file system that has no modes.
            with suppress(OSError):
                if not any(self.path.iterdir()):
                    self.path.chmod(_choose_private_mode(self.path))

    def write_marker(self, identity: str) -> bool:
        """Write a file that marks the folder as used by the server database whose id is `identity`.

        Return True if the file is new. Read-only commands call this too, so nothing is written for SQLite, or if the
        folder is missing or another database uses it.
        """
        marker = self.get_marker_path(identity)
        with translate_file_errors(marker):
            markers = self.read_markers()
            if not self.database_url or not self.path.exists() or self.has_sqlite_store or markers.keys() - {marker}:
                return False
            if not markers.get(marker):
                marker.write_text(self.database_name, "utf-8")
        return marker not in markers

    def get_marker_path(self, identity: str) -> Path:
        return self.path / f".store-{identity}"

    def read_markers(self) -> dict[Path, str]:
        """Map each file that marks the folder as a database's to that database's name ("" from an old release)."""
        names = {}
        for marker in sorted(self.path.glob(".store-*")):
            with suppress(FileNotFoundError):  # Another process may have just removed it.
                names[marker] = marker.read_text("utf-8", errors="replace")
        return names

    def check_access(self) -> None:
        """Raise StorageError if the folder exists but this user may not enter it."""
        if os.path.isdir(self.path) and not os.access(self.path, os.X_OK):  # noqa: PTH112 (Path.is_dir may raise)
            raise StorageError(
                f"Cannot open the data folder {self.path}: it is private to its owner. "
                "Run as that user, or have the owner share the folder with chgrp and chmod g+rx."
            )


def _choose_private_mode(path: Path) -> int:
    """Return the mode for an empty folder: private, except for access that somebody has granted on purpose."""
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    if mode & stat.S_IWOTH or status.st_uid != os.geteuid():
        return mode
    is_shared_with_group = (
        mode & (stat.S_IWGRP | stat.S_ISGID)
        or not mode & stat.S_IROTH
        or status.st_gid != os.getegid()
        or (sys.platform == "linux" and "system.posix_acl_access" in os.listxattr(path))
    )
    return mode & ~stat.S_IRWXO if is_shared_with_group else stat.S_IRWXU


@contextmanager
def translate_file_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into a StorageError that names the file, or `path` if the error names none."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write {error.filename or path}: {error.strerror}.") from error


def write_atomically(
    path: Path, content: bytes, *, mode: int = 0o666, sync: bool = True, temp_path: Path | None = None
) -> None:
    """Write a file by renaming a new one, so that a kill leaves no partial file. Raises StorageError.

    A link at `path` is replaced, and not followed. `mode` is subject to the umask. Without `sync`, writing is faster,
    but a power cut may leave the file empty. The new file is a hidden one beside `path`, unless `temp_path` is given.
    """
    temp_path = temp_path or path.with_name(f".{secrets.token_hex(8)}.partial")
    with translate_file_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(temp_path, "xb", opener=partial(os.open, mode=mode)) as file:
                file.write(content)
                if sync:
                    file.flush()
                    os.fsync(file)
            temp_path.replace(path)
        finally:
            temp_path.unlink(missing_ok=True)
