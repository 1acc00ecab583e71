"""What `search` prints."""

import os
import sys

from sitecrawler.output.terminal import safe
from sitecrawler.search.index import Hit
from sitecrawler.search.snippets import Snippet

_BOLD, _BLUE, _DIM, _MATCH, _PLAIN = "\x1b[1m", "\x1b[34m", "\x1b[2m", "\x1b[1;31m", "\x1b[0m"


def describe_hit(hit: Hit) -> str:
    return _in_colour(hit) if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else _plain(hit)


def _plain(hit: Hit) -> str:
    return safe(f"{hit.title or hit.url}\n{hit.url}{_dated(hit)}\n  {hit.snippet.highlighted('[', ']')}\n")


def _in_colour(hit: Hit) -> str:
    snippet = Snippet(tuple(map(safe, hit.snippet.pieces))).highlighted(_MATCH, _PLAIN)
    return (
        f"{_BOLD}{safe(hit.title or hit.url)}{_PLAIN}\n"
        f"{_BLUE}{safe(hit.url)}{_PLAIN}{_DIM}{_dated(hit)}{_PLAIN}\n  {snippet}\n"
    )


def _dated(hit: Hit) -> str:
    return f"  {hit.published[:10]}" if hit.published else ""
