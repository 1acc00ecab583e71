"""`sitecrawler search QUERY`"""

import os
import sys
from collections import deque

from sitecrawler.commands.options import add_filter_options, create_parser, load_data_folder, load_settings
from sitecrawler.config import filters
from sitecrawler.config.folder import DataFolder
from sitecrawler.formatting import format_json_line, pluralize, print_message, sanitize
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.index import SearchHit, SearchIndex, SearchResults
from sitecrawler.search.query import SearchFilters, parse_query
from sitecrawler.search.snippets import Snippet
from sitecrawler.store.format_check import has_stamp

_WITH_A_VALUE = ("--site", "--list", "--since", "--limit", "--set", "-s")
_WITH_THEIR_VALUE = tuple(f"{flag}=" for flag in _WITH_A_VALUE if flag.startswith("--"))
_SWITCHES = ("--json", "--help", "-h")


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
    flags, words = _tell_flags_from_words(arguments)
    options = parser.parse_args([*flags, "--", "query"] if words else flags)

    folder = load_data_folder(options)
    index = open_for_searching(load_settings(options), print_message)
    text = " ".join(words)
    query = parse_query(text, SearchFilters(options.site, options.list, options.since))
    results = index.search(query, options.limit) if query else SearchResults()
    if options.list and not results.total and folder.may_have_store:
        _check_list(folder, options.list)
    if _has_missed_pages(index, folder):
        print_message(
            f"{index} is out of sync with the store in {folder.store_location}. See why with: sitecrawler status"
        )
    if options.json:
        for hit in results.hits:
            print(
                format_json_line({"url": hit.url, "title": hit.title, "snippet": str(hit.snippet), "score": hit.score})
            )
        return
    for hit in results.hits:
        print(describe_hit(hit))
    sys.stdout.flush()
    if not query:
        print_message("Nothing to look for: give at least one word that is not excluded.")
    elif not results.total:
        within = {"of list": options.list, "on": options.site, "published since": options.since}
        print_message(
            f"No page {''.join(f'{words} {value} ' for words, value in within.items() if value)}matches: {text}"
        )
    else:
        more = " See more with --limit." if len(results.hits) < results.total else ""
        print_message(f"{len(results.hits):,} of {pluralize(results.total, 'page')}.{more}")


def _check_list(folder: DataFolder, name: str) -> None:
    # Not at the top: the store's imports would double the time of a search.
    from sitecrawler.commands.export import check_list_name
    from sitecrawler.store.database import Database

    with Database(folder) as database, database.reading() as connection:
        check_list_name(connection, name)


def _has_missed_pages(index: SearchIndex, folder: DataFolder) -> bool:
    """As it has if later runs wrote to another index. Asked twice, because a running crawl changes the stamp."""
    return folder.may_have_store and not any(has_stamp(folder, index.get_stamp()) for _ in range(2))


def _tell_flags_from_words(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Whatever is not one of our options is part of the query. argparse would take -html for -h."""
    flags: list[str] = []
    words: list[str] = []
    rest = deque(arguments)
    while rest:
        argument = rest.popleft()
        if argument == "--":
            return flags, [*words, *rest] or [argument]
        if argument in _WITH_A_VALUE and rest and (argument != "-s" or "=" in rest[0]):
            flags += (argument, rest.popleft())
        elif argument in _SWITCHES or argument.startswith(_WITH_THEIR_VALUE):
            flags.append(argument)
        else:
            words.append(argument)
    return flags, words


# MERGED output.hits: What `search` prints.


_BOLD, _BLUE, _DIM, _MATCH, _PLAIN = "\x1b[1m", "\x1b[34m", "\x1b[2m", "\x1b[1;31m", "\x1b[0m"


def describe_hit(hit: SearchHit) -> str:
    return _in_colour(hit) if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else _plain(hit)


def _plain(hit: SearchHit) -> str:
    return sanitize(f"{hit.title or hit.url}\n{hit.url}{_dated(hit)}\n  {hit.snippet.highlight('[', ']')}\n")


def _in_colour(hit: SearchHit) -> str:
    snippet = Snippet(tuple(map(sanitize, hit.snippet.pieces))).highlight(_MATCH, _PLAIN)
    return (
        f"{_BOLD}{sanitize(hit.title or hit.url)}{_PLAIN}\n"
        f"{_BLUE}{sanitize(hit.url)}{_PLAIN}{_DIM}{_dated(hit)}{_PLAIN}\n  {snippet}\n"
    )


def _dated(hit: SearchHit) -> str:
    return f"  {hit.published[:10]}" if hit.published else ""
