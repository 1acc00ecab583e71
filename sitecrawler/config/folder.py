"""The data folder: where each file lives, and whether this version may open them."""

import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sitecrawler.config.services import parse_database_url
from sitecrawler.exceptions import StorageError


@dataclass(frozen=True, slots=True)
class DataFolder:
    path: Path
    # As the user gave it. Empty for SQLite in the folder.
    database_url: str = field(default="", repr=False)

    @property
    def store_location(self) -> str:
        """Where the store is, fit to print."""
        return str(parse_database_url(self.database_url) if self.database_url else self.path)

    @property
    def database_name(self) -> str:
        """The name of the database on its server. Empty for SQLite."""
        return parse_database_url(self.database_url).name if self.database_url else ""

    @property
    def has_sqlite_store(self) -> bool:
        return self.store.exists() and self.store.stat().st_size > 0

    @property
    def may_have_store(self) -> bool:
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

    @property
    def configs(self) -> Path:
        return self.path / "configs"

    def new_temp_image_path(self) -> Path:
        """A new name each time, outside `images`, which holds whole files only."""
        return self.path / f".partial-{secrets.token_hex(8)}"

    def find_temp_images(self) -> list[Path]:
        return list(self.path.glob(".partial*"))

    def get_lock_path(self, name: str) -> Path:
        return self.path / "locks" / f"{name}.lock"

    def create(self) -> None:
        """Make the folder, for its owner alone. One that is there but empty is closed to other users too.

        Its files follow the umask, so one `chmod` of the folder shares them all.
        """
        with translate_file_errors(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The folder may be another user's, or on a file system that has no modes.
            with suppress(OSError):
                if not any(self.path.iterdir()):
                    self.path.chmod(_private_mode(self.path))

    def write_marker(self, identity: str) -> bool:
        """Mark the folder as used by the database with `identity`, and return whether the marker is new.

        A folder that is missing, or that another store uses, is left alone: a command that only reads may come here.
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
        """Return the marker of each database that uses the folder, with its name. Earlier releases wrote no name."""
        names = {}
        for marker in sorted(self.path.glob(".store-*")):
            with suppress(FileNotFoundError):  # another process has just removed it
                names[marker] = marker.read_text("utf-8", errors="replace")
        return names

    def check_access(self) -> None:
        if os.path.isdir(self.path) and not os.access(self.path, os.X_OK):  # noqa: PTH112 (Path.is_dir may raise)
            raise StorageError(
                f"Cannot open the data folder {self.path}: it is private to its owner. "
                "Run as that user, or have the owner share the folder with chgrp and chmod g+rx."
            )


def _private_mode(path: Path) -> int:
    """Return the mode for an empty folder: private, except for access that somebody has granted on purpose."""
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    if mode & stat.S_IWOTH or status.st_uid != os.geteuid():
        return mode
    is_for_a_group = (
        mode & (stat.S_IWGRP | stat.S_ISGID)
        or not mode & stat.S_IROTH
        or status.st_gid != os.getegid()
        or (sys.platform == "linux" and "system.posix_acl_access" in os.listxattr(path))
    )
    return mode & ~stat.S_IRWXO if is_for_a_group else stat.S_IRWXU


@contextmanager
def translate_file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write {error.filename or path}: {error.strerror}.") from error
