"""Printing that no crawled or typed text can turn into terminal commands."""

import json
import re
import sys

from sitecrawler.config.secrets import without_passwords

# Control characters but newline, the ones that reorder text, and what a broken argument decodes to.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    return _UNSAFE.sub(" ", text)


def one_line(name: object) -> str:
    return safe(str(name)).replace("\n", " ")


def say(message: str) -> None:
    """Tell the user, on standard error: standard output is for results."""
    print(safe(without_passwords(message)), file=sys.stderr, flush=True)


def json_line(record: object) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(record, ensure_ascii=False))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
