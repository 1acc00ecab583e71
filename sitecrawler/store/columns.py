"""Defines column types that store, compare and sort values in the same way in SQLite, PostgreSQL and MySQL."""

import json
import re
import sys
import zlib
from base64 import b64decode, b64encode
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, LargeBinary, String, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# SQLite's INTEGER has 64 bits, and a primary key is numbered automatically only if it has exactly that type.
Number = BigInteger().with_variant(Integer, "sqlite")
# This length selects MySQL's LONGBLOB and LONGTEXT. Its plain BLOB and TEXT end at 64 kB.
_MYSQL_MAX_LENGTH = 2**32 - 1
Bytes = LargeBinary(_MYSQL_MAX_LENGTH)

# PostgreSQL rejects NUL, and every database rejects a lone surrogate.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# A row must fit MySQL's max_allowed_packet, so longer text is compressed there. Sanitized text never has the prefix.
_MAX_UNCOMPRESSED_LENGTH = 500_000
_COMPRESSED_PREFIX = "\0"
# On markup, this is a fifth quicker than the default level, for under 5% more bytes.
_ZSTD_LEVEL = 1


def sanitize_text(text: str) -> str:
    """Replace NUL and lone surrogates, which a database may reject, with U+FFFD."""
    # This test is several times quicker than the regex, which hardly any text needs.
    is_clean = "\0" not in text and (text.isascii() or len(text.encode("utf-32-le", "ignore")) == 4 * len(text))
    return text if is_clean else _UNSTORABLE.sub("\ufffd", text)


def dump_json(value: object) -> str:
    """Return `value` as compact JSON, with U+FFFD in place of NUL and lone surrogates."""
    text = _encode_json(value)
    if "\\u0000" in text:
        text = _ESCAPED_NUL.sub(lambda match: match[1] or "\ufffd", text)
    return sanitize_text(text)


class Utf8Text(TypeDecorator[Any]):
    """Stores text that compares and sorts by code point, whatever the database's default charset and collation.

    NUL and lone surrogates become U+FFFD, and in MySQL very long text is compressed.
    """

    impl = String
    cache_ok = True

    def __init__(self, length: int | None = None) -> None:
        super().__init__(length)
        self.length = length

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        collation = max_length = None
        if dialect.name == "postgresql":
            collation = "C"
        elif dialect.name == "mysql":
            # The older utf8mb4_bin ignores trailing spaces.
            collation = "utf8mb4_nopad_bin" if getattr(dialect, "is_mariadb", False) else "utf8mb4_0900_bin"
            max_length = _MYSQL_MAX_LENGTH
        return String(self.length, collation) if self.length else Text(max_length, collation)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        text = self._serialize(value)
        if len(text) > _MAX_UNCOMPRESSED_LENGTH and dialect.name == "mysql":
            return _COMPRESSED_PREFIX + b64encode(zlib.compress(text.encode())).decode()
        return text

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        if value and dialect.name == "mysql" and value.startswith(_COMPRESSED_PREFIX):
            return zlib.decompress(b64decode(value[1:])).decode()
        return value

    def _serialize(self, value: Any) -> str:
        return sanitize_text(str(value))


class HostText(Utf8Text):
    """Stores a host name, truncated so that it can be indexed. A link may name a longer host, but none exists."""

    cache_ok = True

    def __init__(self) -> None:
        super().__init__(260)

    def _serialize(self, value: str) -> str:
        return sanitize_text(value[: self.length])


class CompressedText(TypeDecorator[str]):
    """Stores text that no query looks into, compressed with Zstandard."""

    impl = Bytes
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else zstd.compress(value.encode(errors="replace"), _ZSTD_LEVEL)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else zstd.decompress(value).decode()


class JsonText(Utf8Text):
    """Stores a JSON value as text, because MySQL's JSON type would reorder the keys."""

    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return json.loads(super().process_result_value(value, dialect)) if value else value

    def _serialize(self, value: object) -> str:
        return dump_json(value)
