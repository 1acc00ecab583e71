"""Holds back a transaction's writes to a database server, and sends them along with its next query or its commit.

A transaction then costs one round trip for each query and one for the commit, however much it writes. In return, a
write's error is raised by a later statement, and its `rowcount` is known only through `count_changed_rows`.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Engine, Executable, event
from sqlalchemy.engine.default import DefaultExecutionContext

from sitecrawler.store.server import DatabaseServer

_ATTRIBUTE = "statement_buffer"


class _StatementBuffer:
    """Holds the SQL that waits to be sent on one driver connection, which is in autocommit mode."""

    def __init__(self, server: DatabaseServer, driver_connection: Any) -> None:
        self.server = server
        self.is_in_transaction = False
        self._driver_connection = driver_connection
        self._max_length = server.get_max_script_length(driver_connection)
        self._statements: list[str] = []
        self._length = 0

    def add(self, *statements: str) -> None:
        for statement in statements:
            if self._length + len(statement) > self._max_length:
                self.flush()
            self._statements.append(statement)
            self._length += len(statement) + 1

    def flush(self) -> None:
        if self._statements:
            with self._driver_connection.cursor() as cursor:
                self.send(cursor)

    def send(self, cursor: Any) -> None:
        """Run the waiting statements as one script, and leave `cursor` at the result of the last."""
        script, self._statements, self._length = ";".join(self._statements), [], 0
        cursor.execute(script)
        while cursor.nextset():
            pass

    def execute(self, cursor: Any, statement: str, rows: Iterable[Any], context: DefaultExecutionContext) -> bool:
        """Buffer or send a statement, once for each row of parameters. Return False to leave it to SQLAlchemy."""
        if not (self.is_in_transaction or context.execution_options.get("stream_results")):
            return False
        if context.execution_options.get("stream_results"):
            if not self.is_in_transaction:  # PostgreSQL's cursors need one.
                self.add("BEGIN")
                self.is_in_transaction = True
            query, size = cursor.mogrify(statement, *rows), context.execution_options.get("max_row_buffer", 1000)
            self.add(*self.server.get_stream_statements(cursor, query, size))
            self.send(cursor)
            return True
        for parameters in rows:
            self.add(cursor.mogrify(statement, parameters))
        if _needs_result(context):
            self.send(cursor)
        return True


def install(engine: Engine, server: DatabaseServer) -> None:
    """Give each of the engine's connections a buffer, and route their statements through it."""

    @event.listens_for(engine, "connect")
    def add_buffer(driver_connection: Any, _record: object) -> None:
        setattr(driver_connection, _ATTRIBUTE, _StatementBuffer(server, driver_connection))

    @event.listens_for(engine, "do_executemany")
    def execute_many(cursor: Any, statement: str, rows: Iterable[Any], context: DefaultExecutionContext) -> bool:
        buffer = getattr(cursor.connection, _ATTRIBUTE, None)  # SQLAlchemy's first queries come before it is set.
        return bool(buffer and buffer.execute(cursor, statement, rows, context))

    @event.listens_for(engine, "do_execute")
    def execute(cursor: Any, statement: str, parameters: Any, context: DefaultExecutionContext) -> bool:
        return bool(execute_many(cursor, statement, [parameters], context))


def begin(connection: Connection, *first_statements: str, may_idle: bool) -> None:
    """Begin a transaction on a server. Unless `may_idle`, the server disconnects if it is left idle for long."""
    buffer = _find_buffer(connection)
    assert buffer is not None
    buffer.add(*buffer.server.get_begin_statements(may_idle=may_idle), *first_statements)
    buffer.is_in_transaction = True


def flush(connection: Connection) -> None:
    """Send the waiting statements. On return, a write transaction holds the store's write lock in any database."""
    if buffer := _find_buffer(connection):
        buffer.flush()


def commit(connection: Connection) -> None:
    """Commit the connection's transaction in any database, if it has one."""
    if not (buffer := _find_buffer(connection)):
        connection.commit()
    elif buffer.is_in_transaction:
        buffer.add(*buffer.server.commit_statements)
        buffer.flush()
        buffer.is_in_transaction = False


def is_in_transaction(connection: Connection) -> bool:
    """Return True if a connection to a server has a transaction that is not committed."""
    return bool(not connection.invalidated and (buffer := _find_buffer(connection)) and buffer.is_in_transaction)


def count_changed_rows(connection: Connection, statement: Executable) -> int:
    """Run an UPDATE or a DELETE at once, and return how many rows it has matched."""
    return connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


def _find_buffer(connection: Connection) -> _StatementBuffer | None:
    return getattr(connection.connection.dbapi_connection, _ATTRIBUTE, None)


def _needs_result(context: DefaultExecutionContext) -> bool:
    if not context.is_crud:
        return not context.isddl
    compiled: Any = context.compiled
    needs_new_id = compiled.postfetch_lastrowid and not context.executemany
    return bool(compiled.effective_returning or needs_new_id or context.execution_options.get("preserve_rowcount"))
