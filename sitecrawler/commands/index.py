"""Implements `sitecrawler index sync|rebuild`, which updates the search index from the store."""

from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.formatting import pluralize, print_message
from sitecrawler.search.backends import open_index
from sitecrawler.search.sync import sync_index
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = create_parser("index")
    parser.add_argument("action", choices=["sync", "rebuild"], help="write what is missing, or everything anew")
    options = parser.parse_args(arguments)

    with Database(load_data_folder(options)) as database:
        index = open_index(load_settings(options))
        written = sync_index(database, index, print_message, rebuild=options.action == "rebuild")
    print(f"Indexed {pluralize(written, 'page')}. The index is in sync with the store.")
