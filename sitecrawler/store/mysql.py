"""Connects the store to MySQL or MariaDB, through PyMySQL."""

import warnings
from typing import Any

import pymysql
from pymysql.constants import CLIENT, CR, ER

from sitecrawler.config.services import database_url_error
from sitecrawler.exceptions import ConfigError
from sitecrawler.store.server import CONNECT_SECONDS, IDLE_TIMEOUT_SECONDS, DatabaseServer, fetch_value

_URL_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_QUERY_SECONDS = 600
_WEEK = 7 * 24 * 3600
# The server's defaults may silently truncate text, sort by only the first 1,024 bytes, or disconnect a slow export.
_SESSION_SETTINGS = f"""
    SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', default_storage_engine = InnoDB,
    group_concat_max_len = {2**24}, max_sort_length = {2**15}, sort_buffer_size = {2**22}, net_write_timeout = {_WEEK}
"""
_CONNECTION_KILLED, _DROPPED_AS_IDLE = 1927, 4031
_TRANSIENT_CODES = {
    *(CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, _CONNECTION_KILLED, _DROPPED_AS_IDLE),
    *(ER.SERVER_SHUTDOWN, ER.QUERY_INTERRUPTED, ER.ERROR_DURING_COMMIT, ER.CON_COUNT_ERROR),
    *(ER.NET_READ_ERROR, ER.NET_READ_INTERRUPTED, ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK),
}

# A stream is left unread in `export | head`. That is harmless, since PyMySQL discards the remaining rows.
warnings.filterwarnings("ignore", "Previous unbuffered result was left incomplete", module="pymysql")


class _MySQLConnection(pymysql.Connection):
    max_statement_bytes = 2**20

    def query(self, sql: str | bytes, unbuffered: bool = False) -> int:
        """Send a statement, or raise if it is too large. The server would disconnect, which looks like an outage."""
        statement = sql.encode(errors="surrogateescape") if isinstance(sql, str) else sql
        if len(statement) + 1 >= self.max_statement_bytes:
            raise pymysql.DataError(
                ER.NET_PACKET_TOO_LARGE,
                f"a record of {len(statement):,} bytes is over the server's max_allowed_packet. "
                "Raise that, then run the same command again",
            )
        return super().query(statement, unbuffered)

    def _force_close(self) -> None:
        """Close the connection and end its streamed result, or PyMySQL would print a traceback when it frees that."""
        if result := getattr(self, "_result", None):
            result.unbuffered_active = False
        super()._force_close()  # type: ignore[misc]


class MySQL(DatabaseServer):
    """Implements the database back end for MySQL and MariaDB."""

    dialect = "mysql+pymysql"
    driver_error = pymysql.Error
    try_lock_sql = "SELECT GET_LOCK(CONCAT('sitecrawler ', %s), 0)"
    unlock_sql = "SELECT RELEASE_LOCK(CONCAT('sitecrawler ', %s))"
    table_exists_sql = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = %s"
    commit_statements = ("COMMIT", f"SET autocommit = 1, wait_timeout = {_WEEK}")

    def get_begin_statements(self, *, may_idle: bool) -> list[str]:
        # Unlike BEGIN, this starts a new transaction after each schema change, which commits the last.
        begin = f"SET autocommit = 0, wait_timeout = {_WEEK if may_idle else IDLE_TIMEOUT_SECONDS}"
        return ["SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", begin]

    def get_max_script_length(self, connection: Any) -> int:
        # A character has up to 4 bytes.
        return int(min(super().get_max_script_length(connection), connection.max_statement_bytes // 4 - 1))

    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any:
        address = self.address
        try:
            connection = _MySQLConnection(
                host=address.host,
                port=address.port or 0,
                user=address.user,
                password=address.password.encode(),  # A str would be sent in Latin-1.
                database=address.name,
                charset="utf8mb4",
                autocommit=autocommit,
                client_flag=CLIENT.MULTI_STATEMENTS,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=CONNECT_SECONDS,
                write_timeout=IDLE_TIMEOUT_SECONDS,
                init_command=f"{_SESSION_SETTINGS}, wait_timeout = {_WEEK if may_idle else IDLE_TIMEOUT_SECONDS}",
                **self._get_options(),
            )
        except OSError as error:
            raise database_url_error(f"cannot use its certificates: {error.strerror}") from None
        # PyMySQL has one timeout for the handshake and for every query, and no public way to change it.
        connection._read_timeout = _QUERY_SECONDS  # type: ignore[attr-defined]
        connection.max_statement_bytes = fetch_value(connection, "SELECT @@max_allowed_packet")
        return connection

    def _get_options(self) -> dict[str, Any]:
        """Return PyMySQL's arguments for the URL's options. A charset is ignored: only utf8mb4 holds every page."""
        options: dict[str, Any] = {name: value for name, value in self.address.options.items() if name != "charset"}
        if not options.keys() <= set(_URL_OPTIONS):
            raise database_url_error(f"the options for MySQL are {', '.join(_URL_OPTIONS)}")
        if any(name.startswith("ssl_") for name in options) and pymysql.VERSION[:2] < (1, 2):
            raise ConfigError(
                f"PyMySQL {pymysql.VERSION_STRING} logs in without TLS if the server offers none, whatever "
                "SITECRAWLER_DATABASE asks for. Upgrade it: pip install 'PyMySQL>=1.2'"
            )
        if "ssl_ca" in options:
            options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
        return options

    def _describe_error(self, error: pymysql.Error) -> str:
        return str(error.args[-1] if error.args else "") or "the connection is closed"

    def _is_transient(self, error: pymysql.Error) -> bool:
        return isinstance(error, pymysql.InterfaceError) or (bool(error.args) and error.args[0] in _TRANSIENT_CODES)


SERVER_CLASS = MySQL
