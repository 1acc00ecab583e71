"""`sitecrawler index sync|rebuild`"""

from sitecrawler.commands.options import command_parser, folder_of
from sitecrawler.output.terminal import plural
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.sync import sync
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("index")
    parser.add_argument("action", choices=["sync", "rebuild"], help="write what is missing, or everything anew")
    options = parser.parse_args(arguments)

    folder = folder_of(options)
    with Database(folder) as database:
        written = sync(database, EmbeddedIndex(folder.index), rebuild=options.action == "rebuild")
    print(f"Indexed {plural(written, 'page')}. The index is level with the store.")
