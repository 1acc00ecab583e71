"""`sitecrawler status`"""

from sitecrawler.commands.options import command_parser, folder_of, settings_of
from sitecrawler.output.status import describe_status
from sitecrawler.output.terminal import json_line, safe
from sitecrawler.search.backends import open_index
from sitecrawler.status import gather
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("status")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    options = parser.parse_args(arguments)

    with Database(folder_of(options)) as database:
        settings = settings_of(options)
        status = gather(database, open_index(settings), settings)
    print(json_line(status) if options.json else safe(describe_status(status)))
