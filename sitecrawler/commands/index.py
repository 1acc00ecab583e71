"""`sitecrawler index sync|rebuild`"""

from sitecrawler.commands.options import command_parser, folder_of, settings_of
from sitecrawler.output.terminal import plural, say
from sitecrawler.search.backends import open_index
from sitecrawler.search.sync import sync
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("index")
    parser.add_argument("action", choices=["sync", "rebuild"], help="write what is missing, or everything anew")
    options = parser.parse_args(arguments)

    with Database(folder_of(options)) as database:
        written = sync(database, open_index(settings_of(options)), say, rebuild=options.action == "rebuild")
    print(f"Indexed {plural(written, 'page')}. The index is level with the store.")
