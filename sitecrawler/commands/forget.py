"""`sitecrawler forget --site HOST|--list NAME`"""

from argparse import ArgumentTypeError

from sitecrawler.commands.options import command_parser, folder_of, settings_of
from sitecrawler.config import filters
from sitecrawler.extract.urls import after_host, from_typed
from sitecrawler.forgetting.forget import forget
from sitecrawler.forgetting.subject import Subject
from sitecrawler.output.terminal import plural, safe, say
from sitecrawler.search.backends import open_index
from sitecrawler.sharing.connection import Connection, is_shared
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("forget")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--site", action="append", type=_site, metavar="HOST", help="without a port, on any port")
    choice.add_argument("--list", action="append", type=filters.list_name, metavar="NAME", help="on any site")
    options = parser.parse_args(arguments)
    name, *more = options.site or options.list
    if more:
        parser.error("name one site or one list at a time")
    subject, settings = Subject(site=name) if options.site else Subject(list_name=name), settings_of(options)

    with Database(folder_of(options)) as database:
        redis = Connection(settings) if is_shared(settings) else None
        removed = forget(database, open_index(settings), redis, subject, say)
    kept = removed.pop("kept", 0)
    counts = ", ".join(plural(count, kind) for kind, count in removed.most_common() if count)
    print(safe(f"Removed {subject}: {counts or 'what an earlier try had left'}."))
    if kept:
        print(f"Kept {plural(kept, 'page')} that another list or a crawl has too.")


def _site(text: str) -> str:
    """Whoever names one page or section does not mean to lose the whole site."""
    if (url := from_typed(text)) and after_host(url):
        raise ArgumentTypeError(f"only a whole site can be removed. To do that, give {filters.site_name(text)}")
    return filters.site_name(text)
