"""Implements `sitecrawler search QUERY`, which searches the index and prints the best hits."""

import argparse
import os
import re
import sys
from collections import deque

from sitecrawler.commands import search_notes
from sitecrawler.commands.options import (
    add_date_options,
    add_filter_options,
    check_list_name,
    create_parser,
    describe_unknown_site,
    load_data_folder,
    load_settings,
)
from sitecrawler.commands.queries import parse_typed_query
from sitecrawler.config import filters
from sitecrawler.extract.facts.display import format_summary
from sitecrawler.formatting import format_json_line, pluralize, print_message, sanitize_line
from sitecrawler.i18n import Translator
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.ordering import is_dated
from sitecrawler.search.query import SearchFilters, SortOrder
from sitecrawler.search.results import SearchHit, SearchResults
from sitecrawler.search.snippets import Snippet

_VALUE_OPTIONS = ("--site", "--list", "--since", "--until", "--sort", "--limit", "--set")
_SWITCHES = ("--json", "--fuzzy", "--no-fuzzy", "--help", "-h")
_LONG_OPTION = re.compile(r"--[a-z][a-z0-9_-]*", re.IGNORECASE)
_ENGLISH = Translator("en")
_BOLD, _BLUE, _DIM, _MATCH, _RESET = "\x1b[1m", "\x1b[34m", "\x1b[2m", "\x1b[1;31m", "\x1b[0m"


def run(arguments: list[str]) -> None:
    options, text = _parse_arguments(arguments)
    limits = SearchFilters(options.site, options.list, options.since, options.until)
    query = parse_typed_query(options, text, limits, SortOrder(options.sort))
    folder = load_data_folder(options)
    index = open_for_searching(load_settings(options), print_message)
    relax = not options.json if options.fuzzy is None else options.fuzzy
    results = searcher.search(index, query, options.limit, relax=relax) if query else SearchResults()
    if folder.may_have_store:
        if options.list and not results.total:
            check_list_name(folder, options.list)
        if not results.total and (note := describe_unknown_site(folder, options.site)):
            print_message(note)
        if warning := search_notes.describe_stale_index(index, folder) or search_notes.describe_pending_pages(folder):
            print_message(warning)

    highlighter = Highlighter(results.query.terms)
    for hit in results.hits:
        print(_format_record(hit) if options.json else _format_hit(hit, highlighter))
    sys.stdout.flush()
    if results.relaxation:
        print_message(f"{search_notes.describe_relaxation(results.relaxation)} For exact matches only, add --no-fuzzy.")
    if options.json:
        return
    if query and (exclusions := search_notes.describe_exclusions(query)):
        print_message(exclusions)
    print_message(_summarize_results(results, text, limits) if query else search_notes.NO_WORDS)


def _parse_arguments(arguments: list[str]) -> tuple[argparse.Namespace, str]:
    """Return the options and the query's text, or exit with a usage error."""
    parser = create_parser("search")
    parser.add_argument(
        "query",
        nargs="+",
        metavar="QUERY",
        help='words, "exact phrases", a OR b, title:word, -exclusions, budget:>100000',
    )
    add_filter_options(parser)
    add_date_options(parser)
    parser.add_argument("--sort", choices=list(map(str, SortOrder)), default="relevance", help="default: relevance")
    parser.add_argument(
        "--limit", type=filters.parse_count, default=10, metavar="N", help="how many hits (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="one JSON object a hit")
    parser.add_argument(
        "--fuzzy",
        action=argparse.BooleanOptionalAction,
        help="relax a query that finds nothing or little (default: yes, except with --json)",
    )
    flags, words, literal_words = _split_flags_from_query(arguments)
    text = " ".join([*words, *literal_words])
    options = parser.parse_args([*flags, "--", "query"] if words or literal_words else flags)
    # On its own, a word such as --force can only be the query.
    if len(words) + len(literal_words) > 1:
        for name in filter(_LONG_OPTION.fullmatch, (word.partition("=")[0] for word in words)):
            parser.error(f"unknown option {name}. To search for it, put -- before the query.")
    return options, text


def _split_flags_from_query(arguments: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Return the known options with their values, the other arguments, and all those that follow `--`.

    argparse cannot do this, since it would take the exclusion `-html` for `-h`.
    """
    flags: list[str] = []
    words: list[str] = []
    remaining = deque(arguments)
    while remaining:
        argument = remaining.popleft()
        if argument == "--":
            return flags, words, list(remaining) if words or remaining else [argument]
        if remaining and (argument in _VALUE_OPTIONS or (argument == "-s" and "=" in remaining[0])):
            flags += (argument, remaining.popleft())
        elif argument in _SWITCHES or argument.partition("=")[0] in _VALUE_OPTIONS:
            flags.append(argument)
        else:
            words.append(argument)
    return flags, words, []


def _format_record(hit: SearchHit) -> str:
    section = hit.section and {"title": hit.section.title, "url": hit.section.url}
    record = {"url": hit.url, "title": hit.title, "snippet": str(hit.snippet), "score": hit.score, "section": section}
    return format_json_line(record | {"facts": hit.facts, "withdrawn_at": hit.withdrawn_at})


def _format_hit(hit: SearchHit, highlighter: Highlighter) -> str:
    """Return a hit's title, section, URL, date, lists, facts and snippet.

    Matches are coloured on a terminal. Elsewhere those of the snippet are in brackets.
    """
    title = sanitize_line(hit.title or hit.url) + (sanitize_line(f" › {hit.section.title}") if hit.section else "")
    url = sanitize_line(hit.section.url if hit.section else hit.url)
    first_seen = "" if is_dated(hit.published) else f"first seen {hit.first_seen[:10]}"
    details = sanitize_line("  ".join(filter(None, [(hit.published or "")[:10], first_seen, ", ".join(hit.lists)])))
    snippet = Snippet(tuple(map(sanitize_line, hit.snippet.pieces)))
    withdrawal = f"Withdrawn on {hit.withdrawn_at[:10]}" if hit.withdrawn_at else ""
    summary = " · ".join(filter(None, [withdrawal, format_summary(hit.facts, _ENGLISH, with_days_left=not withdrawal)]))
    facts = f"  {sanitize_line(summary)}\n" if summary else ""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return f"{title}\n{url}  {details}\n{facts}  {snippet.highlight('[', ']')}\n"
    title = Snippet(highlighter.split(title)).highlight(_MATCH, _RESET + _BOLD)
    highlighted = snippet.highlight(_MATCH, _RESET)
    return f"{_BOLD}{title}{_RESET}\n{_BLUE}{url}{_RESET}  {_DIM}{details}{_RESET}\n{facts}  {highlighted}\n"


def _summarize_results(results: SearchResults, text: str, limits: SearchFilters) -> str:
    if not results.total:
        labelled = {"of list": limits.on_list, "on": limits.site, "published since": limits.since}
        labelled["until" if limits.since else "published until"] = limits.until
        phrases = "".join(f"{label} {value} " for label, value in labelled.items() if value)
        return f"No page {phrases}matches: {text}"
    more = " See more with --limit." if len(results.hits) < results.total else ""
    return f"{len(results.hits):,} of {pluralize(results.total, 'page')}.{more}"
