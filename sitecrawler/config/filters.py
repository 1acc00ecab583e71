"""Parses the filters of a search or an export, as typed on the command line or in a URL's query.

Each function raises ArgumentTypeError for bad input, so that argparse can use it as a `type`.
"""

import sys
from argparse import ArgumentTypeError
from datetime import date

from sitecrawler.extract.urls import get_site, parse_typed_url


def parse_site(text: str) -> str:
    """Return the host, without `www.`, of a typed host name or URL. Records identify a site by that name."""
    if url := parse_typed_url(text):
        return get_site(url)
    raise ArgumentTypeError(f"{text!r} is not a host name")


def parse_list_name(text: str) -> str:
    """Return a list's name with its white space collapsed. Raise ArgumentTypeError if it is empty or unprintable."""
    if (name := " ".join(text.split())) and name.isprintable():
        return name
    raise ArgumentTypeError(f"{text!r} is not a list's name")


def parse_day(text: str) -> str:
    """Return an ISO 8601 date as YYYY-MM-DD."""
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2026-04-15") from None


def parse_count(text: str) -> int:
    """Return a positive integer, capped at `sys.maxsize`. Raise ArgumentTypeError for any other text."""
    if text.isdecimal() and len(text) < 100 and int(text) > 0:
        return min(int(text), sys.maxsize)
    raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
