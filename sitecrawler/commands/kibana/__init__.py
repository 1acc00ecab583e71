"""Implements `sitecrawler kibana URL`, which installs a data view, a saved search and a dashboard in Kibana."""

from sitecrawler.commands.kibana.api import import_objects
from sitecrawler.commands.kibana.saved_objects import build_saved_objects
from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.config.environment import get_index_alias, get_kibana_endpoint, validate_settings
from sitecrawler.formatting import print_message


def run(arguments: list[str]) -> None:
    parser = create_parser("kibana")
    parser.add_argument("url", metavar="URL", help="such as http://localhost:5601 or https://USER:PASSWORD@HOST/s/NAME")
    options = parser.parse_args(arguments)

    settings = load_settings(options)
    validate_settings(settings)
    alias = get_index_alias(settings)
    dashboard_url = import_objects(get_kibana_endpoint(settings, options.url), build_saved_objects(alias))
    print_message(f'Installed a data view, a saved search and a dashboard for the index "{alias}".')
    print(dashboard_url)
