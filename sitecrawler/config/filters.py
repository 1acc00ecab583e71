"""The filters of a search or an export, as people type them into a terminal or an address bar."""

import sys
from argparse import ArgumentTypeError
from datetime import date

from sitecrawler.extract.urls import get_site, parse_typed_url


def parse_site(text: str) -> str:
    if url := parse_typed_url(text):
        return get_site(url)
    raise ArgumentTypeError(f"{text!r} is not a host name")


def parse_list_name(text: str) -> str:
    if (name := " ".join(text.split())) and name.isprintable():
        return name
    raise ArgumentTypeError(f"{text!r} is not a list's name")


def parse_day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2026-04-15") from None


def parse_count(text: str) -> int:
    if text.isdecimal() and len(text) < 100 and int(text) > 0:
        return min(int(text), sys.maxsize)
    raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
