"""Implements `sitecrawler mcp`, which lets an AI assistant search and read the collection over standard I/O."""

from importlib.util import find_spec

from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.exceptions import ConfigError, describe_missing_extra


def run(arguments: list[str]) -> None:
    options = create_parser("mcp").parse_args(arguments)
    if not find_spec("mcp"):
        raise ConfigError(describe_missing_extra("sitecrawler mcp", "mcp"))
    from sitecrawler.commands.mcp.server import create_server

    create_server(load_settings(options)).run("stdio")
