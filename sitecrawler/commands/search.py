"""Implements `sitecrawler search QUERY`, which searches the index and prints the best hits."""

import argparse
import os
import sys
from collections import deque

from sitecrawler.commands.options import (
    add_filter_options,
    check_list_name,
    create_parser,
    load_data_folder,
    load_settings,
)
from sitecrawler.config import filters
from sitecrawler.config.folder import DataFolder
from sitecrawler.formatting import format_json_line, pluralize, print_message, sanitize
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.query import SearchFilters, parse_query
from sitecrawler.search.results import SearchHit, SearchResults
from sitecrawler.search.snippets import Snippet
from sitecrawler.store.format_check import count_pending_pages, has_stamp

_VALUE_OPTIONS = ("--site", "--list", "--since", "--limit", "--set", "-s")
_INLINE_VALUE_PREFIXES = tuple(f"{flag}=" for flag in _VALUE_OPTIONS if flag.startswith("--"))
_SWITCHES = ("--json", "--help", "-h")
_BOLD, _BLUE, _DIM, _MATCH, _RESET = "\x1b[1m", "\x1b[34m", "\x1b[2m", "\x1b[1;31m", "\x1b[0m"


def run(arguments: list[str]) -> None:
    parser = create_parser("search")
    parser.add_argument("query", nargs="+", metavar="QUERY", help='words, "phrases" and -exclusions')
    add_filter_options(parser)
    parser.add_argument(
        "--since", type=filters.parse_day, metavar="DATE", help="only pages published on or after YYYY-MM-DD"
    )
    parser.add_argument(
        "--limit", type=filters.parse_count, default=10, metavar="N", help="how many hits (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a hit")
    flags, words = _split_flags_from_query(arguments)
    options = parser.parse_args([*flags, "--", "query"] if words else flags)

    folder = load_data_folder(options)
    index = open_for_searching(load_settings(options), print_message)
    text = " ".join(words)
    query = parse_query(text, SearchFilters(options.site, options.list, options.since))
    results = searcher.search(index, query, options.limit) if query else SearchResults()
    if options.list and not results.total and folder.may_have_store:
        check_list_name(folder, options.list)
    if warning := _describe_index_lag(index, folder):
        print_message(warning)
    if options.json:
        for hit in results.hits:
            record = {"url": hit.url, "title": hit.title, "snippet": str(hit.snippet), "score": hit.score}
            print(format_json_line(record))
        return
    for hit in results.hits:
        print(_format_hit(hit))
    sys.stdout.flush()
    if query:
        print_message(_summarize_results(results, text, options))
    else:
        print_message("Nothing to look for: give at least one word that is not excluded.")


def _split_flags_from_query(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Return (flags with their values, query words). Any argument that is not a known option is a query word.

    argparse cannot do this, since it would take the exclusion `-html` for `-h`.
    """
    flags: list[str] = []
    words: list[str] = []
    remaining = deque(arguments)
    while remaining:
        argument = remaining.popleft()
        if argument == "--":
            return flags, [*words, *remaining] or [argument]
        if argument in _VALUE_OPTIONS and remaining and (argument != "-s" or "=" in remaining[0]):
            flags += (argument, remaining.popleft())
        elif argument in _SWITCHES or argument.startswith(_INLINE_VALUE_PREFIXES):
            flags.append(argument)
        else:
            words.append(argument)
    return flags, words


def _describe_index_lag(index: SearchIndex, folder: DataFolder) -> str | None:
    """Return a warning if there is a store and the index is behind it, since the hits may then be incomplete.

    The store rejects the index's sync token after runs wrote to another index. Pages wait in its outbox during a run,
    and after an outage of the search server.
    """
    if not folder.may_have_store:
        return None
    # The check is made twice, because a running crawl may change the stamp in the middle of one.
    if not any(has_stamp(folder, index.get_stamp()) for _ in range(2)):
        return f"{index} is out of sync with the store in {folder.store_location}. See why with: sitecrawler status"
    if pending := count_pending_pages(folder):
        return (
            f"Results may be incomplete: {pluralize(pending, 'page')} waiting for the search index. "
            "Catch up with: sitecrawler index sync"
        )
    return None


def _format_hit(hit: SearchHit) -> str:
    """Return a hit's title, URL, date and snippet. Matches are coloured on a terminal, and in brackets elsewhere."""
    title, url = sanitize(hit.title or hit.url), sanitize(hit.url)
    date = sanitize(f"  {hit.published[:10]}") if hit.published else ""
    snippet = Snippet(tuple(map(sanitize, hit.snippet.pieces)))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        highlighted = snippet.highlight(_MATCH, _RESET)
        return f"{_BOLD}{title}{_RESET}\n{_BLUE}{url}{_RESET}{_DIM}{date}{_RESET}\n  {highlighted}\n"
    return f"{title}\n{url}{date}\n  {snippet.highlight('[', ']')}\n"


def _summarize_results(results: SearchResults, text: str, options: argparse.Namespace) -> str:
    if not results.total:
        limits = {"of list": options.list, "on": options.site, "published since": options.since}
        phrases = "".join(f"{label} {value} " for label, value in limits.items() if value)
        return f"No page {phrases}matches: {text}"
    more = " See more with --limit." if len(results.hits) < results.total else ""
    return f"{len(results.hits):,} of {pluralize(results.total, 'page')}.{more}"
