"""MySQL and MariaDB, through PyMySQL."""

import warnings
from typing import Any

import pymysql
from pymysql.constants import CR, ER

from sitecrawler.config.services import database_url_error
from sitecrawler.exceptions import ConfigError
from sitecrawler.store.server import CONNECT_SECONDS, SILENT_SECONDS, DatabaseServer, fetch_value

_FILES = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_ANSWER_SECONDS = 600
_WEEK = 7 * 24 * 3600
# The server's defaults may cut text short without a word, sort by the first 1,024 bytes, or drop a slow export.
_SESSION = f"""
    SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', default_storage_engine = InnoDB,
    group_concat_max_len = {2**24}, max_sort_length = {2**15}, sort_buffer_size = {2**22}, net_write_timeout = {_WEEK}
"""
_CONNECTION_KILLED, _DROPPED_AS_IDLE = 1927, 4031
_PASSING = {
    *(CR.CR_CONN_HOST_ERROR, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST, _CONNECTION_KILLED, _DROPPED_AS_IDLE),
    *(ER.SERVER_SHUTDOWN, ER.QUERY_INTERRUPTED, ER.ERROR_DURING_COMMIT, ER.CON_COUNT_ERROR),
    *(ER.NET_READ_ERROR, ER.NET_READ_INTERRUPTED, ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK),
}

# As in `export | head`. PyMySQL then skips the rest by itself.
warnings.filterwarnings("ignore", "Previous unbuffered result was left incomplete", module="pymysql")


class _Connection(pymysql.Connection):
    largest_statement = 2**20

    def query(self, sql: str | bytes, unbuffered: bool = False) -> int:
        """The server would hang up on a statement that is too large, which looks like an outage and never passes."""
        statement = sql.encode(errors="surrogateescape") if isinstance(sql, str) else sql
        if len(statement) + 1 >= self.largest_statement:
            raise pymysql.DataError(
                ER.NET_PACKET_TOO_LARGE,
                f"a record of {len(statement):,} bytes is over the server's max_allowed_packet. "
                "Raise that, then run the same command again",
            )
        return super().query(statement, unbuffered)

    def _force_close(self) -> None:
        """End a streamed result with its connection. Else PyMySQL reads on as it frees it, and prints a traceback."""
        if result := getattr(self, "_result", None):
            result.unbuffered_active = False
        super()._force_close()  # type: ignore[misc]


class MySQL(DatabaseServer):
    dialect = "mysql+pymysql"
    failure = pymysql.Error
    try_lock = "SELECT GET_LOCK(CONCAT('sitecrawler ', %s), 0)"
    unlock = "SELECT RELEASE_LOCK(CONCAT('sitecrawler ', %s))"
    find_table = "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = %s"

    def _connect(self, *, may_idle: bool, autocommit: bool) -> Any:
        address = self.address
        try:
            connection = _Connection(
                host=address.host,
                port=address.port or 0,
                user=address.user,
                password=address.password.encode(),  # as text it would be sent in Latin-1
                database=address.name,
                charset="utf8mb4",
                autocommit=autocommit,
                connect_timeout=CONNECT_SECONDS,
                read_timeout=CONNECT_SECONDS,
                write_timeout=SILENT_SECONDS,
                init_command=f"{_SESSION}, wait_timeout = {_WEEK if may_idle else SILENT_SECONDS}",
                **self._options(),
            )
        except OSError as error:
            raise database_url_error(f"cannot use its certificates: {error.strerror}") from None
        # PyMySQL has one limit for the greeting and for every answer, and no public way to change it.
        connection._read_timeout = _ANSWER_SECONDS  # type: ignore[attr-defined]
        connection.largest_statement = fetch_value(connection, "SELECT @@max_allowed_packet")
        return connection

    def _options(self) -> dict[str, Any]:
        # URLs that were written for other programs often name a charset. Only utf8mb4 holds every page.
        options: dict[str, Any] = {name: value for name, value in self.address.options.items() if name != "charset"}
        if not options.keys() <= set(_FILES):
            raise database_url_error(f"the options for MySQL are {', '.join(_FILES)}")
        if any(name.startswith("ssl_") for name in options) and pymysql.VERSION[:2] < (1, 2):
            raise ConfigError(
                f"PyMySQL {pymysql.VERSION_STRING} logs in without TLS if the server offers none, whatever "
                "SITECRAWLER_DATABASE asks for. Upgrade it: pip install 'PyMySQL>=1.2'"
            )
        return options | ({"ssl_verify_cert": True, "ssl_verify_identity": True} if "ssl_ca" in options else {})

    def _reason(self, error: pymysql.Error) -> str:
        return str(error.args[-1] if error.args else "") or "the connection is closed"

    def _may_pass(self, error: pymysql.Error) -> bool:
        return isinstance(error, pymysql.InterfaceError) or (bool(error.args) and error.args[0] in _PASSING)


SERVER = MySQL
