"""Column types that hold, compare and sort the same values in every database."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, LargeBinary, String, Text, TypeDecorator
from sqlalchemy.types import TypeEngine

# SQLite's INTEGER has 64 bits, and only under that name does it number rows.
Number = BigInteger().with_variant(Integer, "sqlite")
# MySQL picks by the length among its types, of which the plain ones end at 64 kB.
_LONGEST = 2**32 - 1
Bytes = LargeBinary(_LONGEST)

# PostgreSQL takes no NUL, and no database takes half a surrogate pair.
_UNFIT = re.compile("[\0\ud800-\udfff]")
_ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")
_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# A whole row must fit MySQL's max_allowed_packet, so longer text is compressed there. No other text has the mark.
_LONGEST_UNPACKED = 500_000
_PACKED = "\0"


def sanitize_text(text: str) -> str:
    # Several times quicker than the regex, which hardly any text needs.
    is_fit = "\0" not in text and (text.isascii() or len(text.encode("utf-32-le", "ignore")) == 4 * len(text))
    return text if is_fit else _UNFIT.sub("\ufffd", text)


def dump_json(value: object) -> str:
    text = _ENCODE(value)
    return sanitize_text(_ESCAPED_NUL.sub(lambda found: found[1] or "\ufffd", text) if "\\u0000" in text else text)


class Utf8Text(TypeDecorator[Any]):
    """Text that goes by its code points, whatever the database's own character set and collation."""

    impl = String
    cache_ok = True

    def __init__(self, length: int | None = None) -> None:
        super().__init__(length)
        self.length = length

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        collation, longest = "C" if dialect.name == "postgresql" else None, None
        if dialect.name == "mysql":
            # The older utf8mb4_bin ignores spaces at the end.
            collation = "utf8mb4_nopad_bin" if getattr(dialect, "is_mariadb", False) else "utf8mb4_0900_bin"
            longest = _LONGEST
        return String(self.length, collation) if self.length else Text(longest, collation)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        text = self._as_text(value)
        if len(text) > _LONGEST_UNPACKED and dialect.name == "mysql":
            return _PACKED + b64encode(zlib.compress(text.encode())).decode()
        return text

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        if value and dialect.name == "mysql" and value.startswith(_PACKED):
            return zlib.decompress(b64decode(value[1:])).decode()
        return value

    def _as_text(self, value: Any) -> str:
        return sanitize_text(str(value))


class HostText(Utf8Text):
    """Short enough for an index. A link may name a longer one, but no such host exists."""

    cache_ok = True

    def __init__(self) -> None:
        super().__init__(260)

    def _as_text(self, value: str) -> str:
        return sanitize_text(value[: self.length])


class JsonText(Utf8Text):
    """As text, because MySQL's own type would reorder the keys."""

    cache_ok = True

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and json.loads(super().process_result_value(value, dialect))

    def _as_text(self, value: object) -> str:
        return dump_json(value)
