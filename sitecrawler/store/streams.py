"""Reads a result that may be larger than memory."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, Select


def streamed(
    connection: Connection, query: Select[*tuple[Any, ...]], at_once: int = 1000
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Until its end, the connection can be asked nothing else."""
    yield from connection.execute(query.execution_options(stream_results=True, max_row_buffer=at_once))
