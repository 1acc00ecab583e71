"""Keeps the console's secrets in the data folder: its signing key, its password's hash and its open sessions."""

import hashlib
import json
import secrets
import threading
import time
import unicodedata
from datetime import timedelta

from werkzeug.security import check_password_hash, generate_password_hash

from sitecrawler.config.folder import DataFolder, write_atomically
from sitecrawler.exceptions import StorageError

SESSION_LIFE = timedelta(days=30)
# Werkzeug's default, scrypt, would take 32 MB for each attempt that is being checked.
HASH_METHOD = "pbkdf2:sha256:600000"

_MAX_SESSIONS = 200
# A generated password leaves out the characters that are easily misread.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


class Credentials:
    """Checks the password, and opens and closes sessions. Any thread may use it.

    The secrets are in a file and not in the store, so that they are neither in a dump nor lost in a store's outage.
    """

    def __init__(self, folder: DataFolder, password: str = "") -> None:
        """Read the file. Without `password`, use the one that was generated before, or else generate one.

        If the password is not the last one, all sessions end. Nothing is written until `save` is called.
        """
        self.path = folder.path / "console.json"
        self._lock = threading.Lock()
        self.secret_key, self._password_hash, self.is_generated = secrets.token_hex(32), "", False
        # This maps the hash of each session's id to the Unix time of its end.
        self._sessions: dict[str, float] = {}
        self._load()
        # This is set only in the run that has generated the password, which has to show it.
        self.new_password = "" if password or self.is_generated else _generate_password()
        if (wanted := password or self.new_password) and not self.check_password(wanted):
            self._password_hash, self._sessions = generate_password_hash(_normalize(wanted), HASH_METHOD), {}
        self.is_generated = not password

    def check_password(self, password: str) -> bool:
        return check_password_hash(self._password_hash, _normalize(password))

    def open_session(self) -> str:
        """Start a session, and return its id, of which only a hash is kept."""
        session_id, now = secrets.token_urlsafe(32), time.time()
        with self._lock:
            kept = [(key, end) for key, end in self._sessions.items() if end > now][1 - _MAX_SESSIONS :]
            self._sessions = dict(kept) | {_hash(session_id): now + SESSION_LIFE.total_seconds()}
            self.save()
        return session_id

    def has_session(self, session_id: str) -> bool:
        return self._sessions.get(_hash(session_id), 0) > time.time()

    def close_session(self, session_id: str) -> None:
        with self._lock:
            if self._sessions.pop(_hash(session_id), None):
                self.save()

    def save(self) -> None:
        """Write the file, which only its owner can read. Raises StorageError."""
        record = {
            "secret_key": self.secret_key,
            "password_hash": self._password_hash,
            "is_generated": self.is_generated,
            "sessions": self._sessions,
        }
        write_atomically(self.path, json.dumps(record).encode(), mode=0o600)

    def _load(self) -> None:
        try:
            record = json.loads(self.path.read_text("utf-8"))
            self.secret_key, self._password_hash = record["secret_key"], record["password_hash"]
            self.is_generated, self._sessions = record["is_generated"], record["sessions"]
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StorageError(f"Cannot read {self.path}. Delete it to reset the console's login.") from error


def _generate_password() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(4))


def _normalize(password: str) -> str:
    """Return a password without what keyboards differ in: outer spaces, composed accents and full-width letters."""
    return unicodedata.normalize("NFKC", password).strip().encode(errors="backslashreplace").decode()


def _hash(session_id: str) -> str:
    return hashlib.sha256(session_id.encode()).hexdigest()
