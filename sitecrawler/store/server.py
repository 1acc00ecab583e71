"""What the store needs of a database server beyond plain SQL."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, ClassVar

from sitecrawler.config.services import DatabaseUrl, parse_database_url
from sitecrawler.exceptions import ConfigError, OutageError, StorageError, describe_missing_extra

CONNECT_SECONDS = 10
# A process that is frozen or cut off holds up the others for no longer than this.
SILENT_SECONDS = 60


class DatabaseServer(ABC):
    # SQLAlchemy's name for the driver, and the base of the driver's errors.
    dialect: ClassVar[str]
    failure: ClassVar[type[Exception]]
    # Each of the two takes a number. The lock is the connection's, and ends with it.
    try_lock: ClassVar[str]
    unlock: ClassVar[str]
    # Takes a name.
    find_table: ClassVar[str]

    def __init__(self, address: DatabaseUrl) -> None:
        self.address = address
        self._has_answered = False

    def connect(self, *, may_idle: bool, autocommit: bool = False) -> Any:
        """Unless it `may_idle`, the server hangs up on it after SILENT_SECONDS."""
        connection = self._connect(may_idle=may_idle, autocommit=autocommit)
        self._has_answered = True
        return connection

    def query_value(self, table: str, query: str, *values: object) -> Any:
        """None also if there is no such `table`. For a single question, as it makes a connection of its own."""
        with self.translate_errors(), closing(self.connect(may_idle=False, autocommit=True)) as connection:
            return fetch_value(connection, query, *values) if fetch_value(connection, self.find_table, table) else None

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn a failure of the driver into an error that names the database."""
        try:
            yield
        except self.failure as error:
            message = f"Cannot use the database {self.address}: {self._reason(error).rstrip('.')}."
            if not self._has_answered:
                raise StorageError(
                    f"{message}\nCheck SITECRAWLER_DATABASE: the server must be running, and the database must exist."
                ) from None
            raise (OutageError if self._may_pass(error) else StorageError)(message) from None

    def is_outage(self, error: BaseException | None) -> bool:
        """Tell whether `error` is a failure of the driver that may pass by itself."""
        return isinstance(error, self.failure) and self._may_pass(error)

    @abstractmethod
    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any: ...

    @abstractmethod
    def _reason(self, error: Any) -> str: ...

    @abstractmethod
    def _may_pass(self, error: Any) -> bool: ...


def get_server(url: str) -> DatabaseServer:
    """Nothing is asked of it until it is used."""
    address = parse_database_url(url)
    try:
        module = importlib.import_module(f"{__package__}.{address.kind}")
    except ImportError:
        raise ConfigError(describe_missing_extra(f"The database {address}", address.kind)) from None
    server: DatabaseServer = module.SERVER(address)
    return server


def fetch_value(connection: Any, query: str, *values: object) -> Any:
    """The first value that `query` gives, if any."""
    with connection.cursor() as cursor:
        cursor.execute(query, values)
        row = cursor.fetchone()
    return row[0] if row else None
