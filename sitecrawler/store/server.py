"""Defines the base class of the PostgreSQL and MySQL back ends. It avoids SQLAlchemy, so that `search` starts fast."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, ClassVar

from sitecrawler.config.services import DatabaseUrl, parse_database_url
from sitecrawler.exceptions import ConfigError, OutageError, StorageError, describe_missing_extra

CONNECT_SECONDS = 10
# A process that is frozen or cut off blocks the other writers for no longer than this.
IDLE_TIMEOUT_SECONDS = 60
_MAX_SCRIPT_LENGTH = 4_000_000


class DatabaseServer(ABC):
    """Connects to a database server through its driver, and translates the driver's errors."""

    dialect: ClassVar[str]  # as SQLAlchemy names it, with the driver
    driver_error: ClassVar[type[Exception]]
    # These two take the integer id of an advisory lock, which ends with its connection.
    try_lock_sql: ClassVar[str]
    unlock_sql: ClassVar[str]
    table_exists_sql: ClassVar[str]
    commit_statements: ClassVar[tuple[str, ...]]
    engine_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, address: DatabaseUrl) -> None:
        self.address = address
        self._has_connected = False

    def connect(self, *, may_idle: bool, autocommit: bool = False) -> Any:
        """Open a driver connection. Unless `may_idle`, the server closes it once idle for IDLE_TIMEOUT_SECONDS."""
        connection = self._connect(may_idle=may_idle, autocommit=autocommit)
        self._has_connected = True
        return connection

    def query_value(self, table: str, query: str, *values: object) -> Any:
        """Run one query on a new connection and return its first value, or None if there is no row or no `table`."""
        with self.translate_errors(), closing(self.connect(may_idle=False, autocommit=True)) as connection:
            if not fetch_value(connection, self.table_exists_sql, table):
                return None
            return fetch_value(connection, query, *values)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn a driver error into a StorageError that names the database, or an OutageError if a retry may help."""
        try:
            yield
        except self.driver_error as error:
            message = f"Cannot use the database {self.address}: {self._describe_error(error).rstrip('.')}."
            if not self._has_connected:
                raise StorageError(
                    f"{message}\nCheck SITECRAWLER_DATABASE: the server must be running, and the database must exist."
                ) from None
            raise (OutageError if self._is_transient(error) else StorageError)(message) from None

    def is_outage(self, error: BaseException | None) -> bool:
        """Return True if `error` is a transient error of the driver, such as a lost connection."""
        return isinstance(error, self.driver_error) and self._is_transient(error)

    def get_max_script_length(self, connection: Any) -> int:
        """Return how many characters of statements to send at once on a driver connection."""
        return _MAX_SCRIPT_LENGTH

    def get_stream_statements(self, cursor: Any, query: str, size: int) -> list[str]:
        """Return the SQL with which a server-side cursor starts to read a query's rows, `size` at a time."""
        return [query]

    @abstractmethod
    def get_begin_statements(self, *, may_idle: bool) -> list[str]:
        """Return the SQL that begins a READ COMMITTED transaction on a connection in autocommit mode."""

    @abstractmethod
    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any: ...

    @abstractmethod
    def _describe_error(self, error: Any) -> str: ...

    @abstractmethod
    def _is_transient(self, error: Any) -> bool: ...


def get_server(url: str) -> DatabaseServer:
    """Return the back end for a database URL, without connecting. Raise ConfigError if its driver is not installed."""
    address = parse_database_url(url)
    try:
        module = importlib.import_module(f"{__package__}.{address.kind}")
    except ImportError:
        raise ConfigError(describe_missing_extra(f"The database {address}", address.kind)) from None
    server: DatabaseServer = module.SERVER_CLASS(address)
    return server


def fetch_value(connection: Any, query: str, *values: object) -> Any:
    """Run a query on a driver connection, and return the first value of its first row, or None if it has no row."""
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        row = cursor.fetchone()
    return row[0] if row else None
