"""A misspelt `--list` must not pass for a list with nothing in it."""

from sqlalchemy import Connection

from sitecrawler.config.values import did_you_mean
from sitecrawler.errors import ConfigError
from sitecrawler.store import lists


def check_list_name(connection: Connection, name: str) -> None:
    if name not in (names := lists.names(connection)):
        advice = did_you_mean(name, names, "lists") if names else "None has been collected yet."
        raise ConfigError(f'There is no list "{name}". {advice}')
