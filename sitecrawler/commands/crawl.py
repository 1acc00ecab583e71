"""`sitecrawler crawl URL --depth 2` is `scrapy crawl generic -a start=URL -a depth=2`."""

import argparse
import os

from scrapy.cmdline import execute

from sitecrawler.commands.options import command_parser, settings_module

_ARGUMENTS = {
    "config": ("FILE", "a YAML or XML file of these same arguments"),
    "depth": ("N", "most clicks from a start page (default: 16)"),
    "scope": ("host|domain|path", "how far links may lead (default: host)"),
    "allow": ("REGEX", "follow only the URLs that match"),
    "deny": ("REGEX", "follow no URL that matches"),
    "links": ("CSS", "follow only the links inside these elements"),
    "content": ("CSS", "the main text (default: found automatically)"),
    "max_pages": ("N", "stop after storing this many; the next run carries on"),
    "encoding": ("NAME", "the pages' encoding, whatever they declare"),
    "images": ("all|none|CSS", argparse.SUPPRESS),
}
_SWITCHES = {
    "restart": "drop an unfinished crawl instead of resuming it",
    "documents": argparse.SUPPRESS,
    "sitemap": argparse.SUPPRESS,
    "render": argparse.SUPPRESS,
}
_SCRAPY_OPTIONS = {
    ("-a",): ("NAME=VALUE", "any argument, as Scrapy spells it"),
    ("-o", "--output"): ("FILE", "also append this run's pages to a file"),
    ("-O", "--overwrite-output"): ("FILE", "the same, overwriting the file"),
    ("-L", "--loglevel"): ("LEVEL", "show Scrapy's log from this level"),
    ("--logfile",): ("FILE", "write Scrapy's log to a file"),
}


def run(arguments: list[str]) -> None:
    parser = command_parser("crawl")
    parser.add_argument("start", nargs="*", metavar="URL", help="where to begin")
    for name, (metavar, purpose) in _ARGUMENTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", action="append", metavar=metavar, help=purpose)
    for name, purpose in _SWITCHES.items():
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=purpose)
    for flags, (metavar, purpose) in _SCRAPY_OPTIONS.items():
        parser.add_argument(*flags, dest=flags[0], action="append", metavar=metavar, help=purpose)
    parser.add_argument("--nolog", action="store_true", help="print nothing unless the crawl fails")
    # argparse would take the "-:jsonl" of `-o -:jsonl` for an option, unless it starts with a space.
    options = vars(parser.parse_intermixed_args([f" {word}" if word[:2] == "-:" else word for word in arguments]))

    command = ["scrapy", "crawl", "generic"]
    for name in ("start", *_ARGUMENTS):
        command += (f"-a{name}={value}" for value in options[name] or ())
    command += (f"-a{name}={options[name]}" for name in _SWITCHES if options[name] is not None)
    for flags in _SCRAPY_OPTIONS:
        command += (word for value in options[flags[0]] or () for word in (flags[0], value.lstrip()))
    command += (f"--set={name}={value}" for name, value in options["set"])
    command += ["--nolog"] * options["nolog"]

    os.environ["SCRAPY_SETTINGS_MODULE"] = settings_module()
    execute(command)  # exits with the crawl's status
