"""Spares SQLAlchemy the four queries with which it gets to know a PostgreSQL server at the start of each command."""

from typing import Any

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.engine.interfaces import IsolationLevel


class HandshakeDialect(PGDialect_psycopg):
    """Takes the server's version and settings from the connection's handshake, through the hooks of a dialect."""

    supports_statement_cache = True

    def get_default_isolation_level(self, dbapi_conn: Any) -> IsolationLevel:
        return "READ COMMITTED"  # Each transaction asks for this itself.

    def _get_server_version_info(self, connection: Connection) -> tuple[int, int]:
        return divmod(int(_get_handshake(connection).server_version), 10_000)

    def _get_default_schema_name(self, connection: Connection) -> str:
        return ""  # No statement names a schema. The server finds each table by its search path.

    def _set_backslash_escapes(self, connection: Connection) -> None:
        self._backslash_escapes = _get_handshake(connection).parameter_status("standard_conforming_strings") == "off"


def _get_handshake(connection: Connection) -> Any:
    driver_connection: Any = connection.connection.driver_connection
    return driver_connection.info
