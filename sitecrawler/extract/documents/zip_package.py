"""Reads the members of a zip file in memory, within a limit on their size. Office and OFD files are zips too."""

import posixpath
import zlib
from collections.abc import Iterable
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from sitecrawler.exceptions import PageError
from sitecrawler.extract.encodings import detect_encoding

_MAX_GROWTH_BYTES = 100 * 1024 * 1024
_MAX_FILES = 1000
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_ZIP_ERRORS = (BadZipFile, EOFError, NotImplementedError, OverflowError, ValueError, zlib.error)


class ZipBombError(PageError):
    """Raised when a file would unpack to more than the limit."""


class TooManyFilesError(PageError):
    """Raised for each document in a zip after the last that is read."""


class UnpackBudget:
    """Counts the bytes and files that one download may still unpack to. The zips inside it share its budget."""

    def __init__(self) -> None:
        self.remaining = _MAX_GROWTH_BYTES
        self._files = 0

    def count_file(self) -> None:
        """Count a document or an inner zip, and raise TooManyFilesError if it is one too many."""
        self._files += 1
        if self._files > _MAX_FILES:
            raise TooManyFilesError(f"the zip has over {_MAX_FILES:,} documents, and the rest were not read")

    def check(self, size: int) -> None:
        """Raise ZipBombError unless `size` more bytes may be unpacked."""
        if size > self.remaining:
            raise ZipBombError(f"it unpacks to over {_MAX_GROWTH_BYTES >> 20} MiB, as a zip bomb does")


class ZipPackage:
    """Gives the files in a zip by their paths, which are decoded and have forward slashes. It writes nothing to disk.

    Raises PageError if the zip is corrupt, or has a path that climbs out of it. `encoding` is the site's own, if known.
    """

    def __init__(self, body: bytes, budget: UnpackBudget, encoding: str | None = None) -> None:
        try:
            self._zip = ZipFile(BytesIO(body))
        except _ZIP_ERRORS as error:
            raise PageError(f"the file is corrupt: {error}") from error
        self._budget = budget
        self._members: dict[str, ZipInfo] = {}
        members = self._zip.infolist()
        for name, member in zip(_decode_names(members, encoding), members, strict=True):
            path = posixpath.normpath(name.replace("\\", "/").lstrip("/"))
            if path.partition("/")[0] == "..":
                raise PageError(f"the zip has a path that climbs out of it: {name}")
            if not name.endswith(("/", "\\")):
                self._members[self._make_unique(path)] = member
        self._unread = set(self._members)

    @property
    def paths(self) -> list[str]:
        return list(self._members)

    def check_size(self, paths: Iterable[str]) -> None:
        """Raise ZipBombError if these files together are too large to unpack, before any time is spent on them."""
        self._budget.check(sum(map(self._get_cost, paths)))

    def read(self, path: str) -> bytes:
        """Return a file's content. Raises PageError if it is encrypted, corrupt or too large."""
        member, cost = self._members[path], self._get_cost(path)
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise PageError("the zip is encrypted, and needs a password")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # `zipfile` cannot limit the output of the others.
            raise PageError(f"the zip uses compression method {member.compress_type}, and only Deflate is read")
        self._budget.check(cost)
        self._budget.remaining -= cost
        self._unread.discard(path)
        try:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)  # With no size, it would unpack all of a file that understates it.
        except _ZIP_ERRORS as error:
            raise PageError(f"the file is corrupt: {error}") from error

    def _get_cost(self, path: str) -> int:
        """Return how much a file takes from the budget: its growth from unpacking, or its size if it is read again.

        PDFs and images hardly grow, so a large zip of them fits. Members may overlap, so none counts as less than half.
        """
        member = self._members[path]
        packed = member.compress_size if path in self._unread else 0
        return max(member.file_size - packed, member.file_size // 2)

    def _make_unique(self, path: str) -> str:
        """Return `path`, numbered if an earlier file has it. A server that zips attachments may repeat a name."""
        stem, extension = posixpath.splitext(path)
        return f"{stem} ({len(self._members) + 1}){extension}" if path in self._members else path


def _decode_names(members: list[ZipInfo], site_encoding: str | None) -> list[str]:
    """Return the members' names. Windows writes them in its own code page, such as GBK, and does not say which."""
    raw_names = {
        member: member.orig_filename.encode("cp437")
        for member in members
        if not (member.flag_bits & _UTF8_FLAG or member.orig_filename.isascii())
    }
    legacy = site_encoding if site_encoding and not site_encoding.startswith("utf") else "gb18030"
    encoding = detect_encoding(b"\n".join(raw_names.values()), legacy) if raw_names else legacy
    return [
        raw_names[member].decode(encoding, "replace") if member in raw_names else member.orig_filename
        for member in members
    ]
