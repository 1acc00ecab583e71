"""`sitecrawler search QUERY`"""

import sys
from collections import deque

from sitecrawler.commands.options import add_filters, command_parser, folder_of, settings_of
from sitecrawler.config import filters
from sitecrawler.folder import DataFolder
from sitecrawler.output.hits import describe_hit
from sitecrawler.output.terminal import json_line, plural, say
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.index import Index, Results
from sitecrawler.search.query import Filters, parse_query

_WITH_A_VALUE = ("--site", "--list", "--since", "--limit", "--set", "-s")
_WITH_THEIR_VALUE = tuple(f"{flag}=" for flag in _WITH_A_VALUE if flag.startswith("--"))
_SWITCHES = ("--json", "--help", "-h")


def run(arguments: list[str]) -> None:
    parser = command_parser("search")
    parser.add_argument("query", nargs="+", metavar="QUERY", help='words, "phrases" and -exclusions')
    add_filters(parser)
    parser.add_argument("--since", type=filters.day, metavar="DATE", help="only pages published on or after YYYY-MM-DD")
    parser.add_argument("--limit", type=filters.count, default=10, metavar="N", help="how many hits (default: 10)")
    parser.add_argument("--json", action="store_true", help="one JSON object a hit")
    flags, words = _tell_flags_from_words(arguments)
    options = parser.parse_args([*flags, "--", "query"] if words else flags)

    folder = folder_of(options)
    index = open_for_searching(settings_of(options), say)
    text = " ".join(words)
    query = parse_query(text, Filters(options.site, options.list, options.since))
    results = index.search(query, options.limit) if query else Results()
    if options.list and not results.total and folder.may_have_a_store:
        _check_list(folder, options.list)
    if _has_missed_pages(index, folder):
        say(f"{index} is not level with the store in {folder.place}. See why with: sitecrawler status")
    if options.json:
        for hit in results.hits:
            print(json_line({"url": hit.url, "title": hit.title, "snippet": str(hit.snippet), "score": hit.score}))
        return
    for hit in results.hits:
        print(describe_hit(hit))
    sys.stdout.flush()
    if not query:
        say("Nothing to look for: give at least one word that is not excluded.")
    elif not results.total:
        within = {"of list": options.list, "on": options.site, "published since": options.since}
        say(f"No page {''.join(f'{words} {value} ' for words, value in within.items() if value)}matches: {text}")
    else:
        more = " See more with --limit." if len(results.hits) < results.total else ""
        say(f"{len(results.hits):,} of {plural(results.total, 'page')}.{more}")


def _check_list(folder: DataFolder, name: str) -> None:
    # Not at the top: the store's imports would double the time of a search.
    from sitecrawler.commands.list_names import check_list_name
    from sitecrawler.store.database import Database

    with Database(folder) as database, database.reading() as connection:
        check_list_name(connection, name)


def _has_missed_pages(index: Index, folder: DataFolder) -> bool:
    """As it has if later runs wrote to another index. Asked twice, because a running crawl changes the stamp."""
    return folder.may_have_a_store and not any(folder.knows_stamp(index.stamp()) for _ in range(2))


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
