"""PostgreSQL, through psycopg."""

from typing import Any

import psycopg

from sitecrawler.config.services import database_url_error
from sitecrawler.exceptions import StorageError
from sitecrawler.store.server import CONNECT_SECONDS, SILENT_SECONDS, DatabaseServer

_DEFAULTS = {
    "application_name": "sitecrawler",
    "connect_timeout": CONNECT_SECONDS,
    # A server whose machine has gone sends no goodbye.
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 4,
    "tcp_user_timeout": SILENT_SECONDS * 1000,
}
# SQL_ASCII takes any bytes as they come.
_WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")
# A broken connection, a silent one, a transaction undone, too many clients, a lock not had in time, a shutdown.
_PASSING_STATES = ("08", "25P03", "40", "53300", "55P03", "57P")


class PostgreSQL(DatabaseServer):
    dialect = "postgresql+psycopg"
    failure = psycopg.Error
    try_lock = "SELECT pg_try_advisory_lock(%s)"
    unlock = "SELECT pg_advisory_unlock(%s)"
    find_table = "SELECT to_regclass(%s)"

    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any:
        address = self.address
        # What is left out comes from PGPASSWORD, ~/.pgpass and the like.
        named = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
        options: dict[str, Any] = _DEFAULTS | {name: value for name, value in named.items() if value} | address.options
        options |= {"dbname": address.name, "client_encoding": "UTF8"}
        try:
            connection = psycopg.connect(psycopg.conninfo.make_conninfo(**options), autocommit=True)
        except psycopg.ProgrammingError as error:
            raise database_url_error(self._reason(error)) from None
        if (encoding := connection.info.parameter_status("server_encoding")) not in _WHOLE_ENCODINGS:
            connection.close()
            raise StorageError(
                f"The database {address} is encoded in {encoding}, which cannot hold every page. "
                "Make one with: createdb --encoding=UTF8 --locale=C --template=template0 NAME"
            )
        limit = 0 if may_idle else SILENT_SECONDS * 1000
        connection.execute(f"SET idle_session_timeout = {limit}; SET idle_in_transaction_session_timeout = {limit}")
        connection.autocommit = autocommit
        return connection

    def _reason(self, error: psycopg.Error) -> str:
        # Later lines repeat the statement, or the failure for each of the host's addresses.
        return " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").split())

    def _may_pass(self, error: psycopg.Error) -> bool:
        if error.sqlstate is None:
            return isinstance(error, psycopg.OperationalError)
        return error.sqlstate.startswith(_PASSING_STATES)


SERVER = PostgreSQL
