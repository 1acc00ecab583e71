"""`sitecrawler kibana URL`"""

from sitecrawler.commands.options import command_parser, settings_of
from sitecrawler.config.environment import index_alias, kibana_address, refuse_bad_settings
from sitecrawler.kibana.api import install
from sitecrawler.kibana.objects import saved_objects
from sitecrawler.output.terminal import say


def run(arguments: list[str]) -> None:
    parser = command_parser("kibana")
    parser.add_argument("url", metavar="URL", help="such as http://localhost:5601 or https://USER:PASSWORD@HOST/s/NAME")
    options = parser.parse_args(arguments)

    settings = settings_of(options)
    refuse_bad_settings(settings)
    alias = index_alias(settings)
    dashboard_url = install(kibana_address(settings, options.url), saved_objects(alias))
    say(f'Installed a data view, a saved search and a dashboard for the index "{alias}".')
    print(dashboard_url)
