"""Connects the store to PostgreSQL, through psycopg."""

from typing import Any, ClassVar

import psycopg

from sitecrawler.config.services import database_url_error
from sitecrawler.exceptions import StorageError
from sitecrawler.store.server import CONNECT_SECONDS, IDLE_TIMEOUT_SECONDS, DatabaseServer

_DEFAULTS = {
    "application_name": "sitecrawler",
    "connect_timeout": CONNECT_SECONDS,
    # Keepalives detect a server whose machine went down without closing the connection.
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 4,
    "tcp_user_timeout": IDLE_TIMEOUT_SECONDS * 1000,
}
# This is the first with idle_session_timeout.
_OLDEST_VERSION = 14
# SQL_ASCII stores any bytes unchanged.
_LOSSLESS_ENCODINGS = ("UTF8", "SQL_ASCII")
# These SQLSTATEs mean a lost connection, an idle timeout, a rollback, too many clients, a lock timeout and a shutdown.
_TRANSIENT_STATES = ("08", "25P03", "40", "53300", "55P03", "57P")


class _StreamCursor(psycopg.ClientCursor[Any]):
    """Reads a server-side cursor in chunks. psycopg's own class takes five round trips before and after the rows."""

    def __init__(self, connection: psycopg.Connection[Any], name: str, **_: object) -> None:
        super().__init__(connection)
        self.name = name
        self.chunk_size = 0

    @property
    def fetch_sql(self) -> str:
        return f"FETCH {self.chunk_size} FROM {self.name}"

    def fetchmany(self, size: int = 0) -> list[Any]:
        rows = super().fetchmany(size)
        if not rows and self.rowcount == self.chunk_size:
            self.execute(self.fetch_sql)
            rows = super().fetchmany(size)
        return rows

    def fetchall(self) -> list[Any]:
        return [row for rows in iter(lambda: self.fetchmany(self.chunk_size), []) for row in rows]


class PostgreSQL(DatabaseServer):
    """Implements the database back end for PostgreSQL."""

    dialect = "postgresql+psycopg"
    driver_error = psycopg.Error
    try_lock_sql = "SELECT pg_try_advisory_lock(%s)"
    unlock_sql = "SELECT pg_advisory_unlock(%s)"
    table_exists_sql = "SELECT to_regclass(%s)"
    commit_statements = ("COMMIT",)
    engine_options: ClassVar[dict[str, Any]] = {"use_native_hstore": False}  # Looking for it takes a query.

    def get_begin_statements(self, *, may_idle: bool) -> list[str]:
        idle_ms = 0 if may_idle else IDLE_TIMEOUT_SECONDS * 1000
        return ["BEGIN ISOLATION LEVEL READ COMMITTED", f"SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"]

    def get_stream_statements(self, cursor: _StreamCursor, query: str, size: int) -> list[str]:
        cursor.chunk_size = size
        # A connection has one stream at a time, so the last one's cursor is no longer needed.
        return ["CLOSE ALL", f"DECLARE {cursor.name} CURSOR FOR {query}", cursor.fetch_sql]

    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any:
        address = self.address
        # libpq takes whatever the URL leaves out from PGPASSWORD, ~/.pgpass and the like.
        parts = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
        options: dict[str, Any] = _DEFAULTS | {name: value for name, value in parts.items() if value} | address.options
        options |= {"dbname": address.name, "client_encoding": "UTF8"}
        try:
            # The client binds the parameters, since the server cannot do so for several statements at once.
            conninfo = psycopg.conninfo.make_conninfo(**options)
            connection = psycopg.connect(conninfo, autocommit=True, cursor_factory=psycopg.ClientCursor)
        except psycopg.ProgrammingError as error:
            raise database_url_error(self._describe_error(error)) from None
        if (version := connection.info.server_version // 10_000) < _OLDEST_VERSION:
            connection.close()
            raise StorageError(
                f"The database {address} is on PostgreSQL {version}. Upgrade it to {_OLDEST_VERSION} or later."
            )
        if (encoding := connection.info.parameter_status("server_encoding")) not in _LOSSLESS_ENCODINGS:
            connection.close()
            raise StorageError(
                f"The database {address} is encoded in {encoding}, which cannot hold every page. "
                "Make one with: createdb --encoding=UTF8 --locale=C --template=template0 NAME"
            )
        idle_ms = 0 if may_idle else IDLE_TIMEOUT_SECONDS * 1000
        connection.execute(f"SET idle_session_timeout = {idle_ms}; SET idle_in_transaction_session_timeout = {idle_ms}")
        connection.autocommit = autocommit
        connection.server_cursor_factory = _StreamCursor  # type: ignore[assignment]
        return connection

    def _describe_error(self, error: psycopg.Error) -> str:
        # Only the first line is used. The others repeat the statement, or the error for each of the host's addresses.
        return " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").split())

    def _is_transient(self, error: psycopg.Error) -> bool:
        if error.sqlstate is None:
            return isinstance(error, psycopg.OperationalError)
        return error.sqlstate.startswith(_TRANSIENT_STATES)


SERVER_CLASS = PostgreSQL
