"""`${NAME}` in a config, and keeping what it stands for out of messages, logs and the store."""

import logging
import os
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from sitecrawler.errors import ConfigError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# Hiding a shorter value, such as a list's number, would garble every address.
_SHORTEST = 6
# It runs to the last @, because people paste passwords without escaping them.
_LOGIN = re.compile(r"(?<=://)(?P<user>[^\s/:\[]*):(?!\d+[/?#])\S+@")


class Variables:
    """Reads the environment for one config file."""

    def __init__(self) -> None:
        # Each spelling of a secret, and what stands in for it.
        self.secrets: dict[str, str] = {}

    def expand(self, text: str, place: str, *, is_secret: bool = False) -> str:
        return _VARIABLE.sub(lambda variable: self._value_of(variable, place, is_secret), text)

    def expand_address(self, text: str, place: str) -> str:
        """Before the query, a variable names the site. In it, it is a secret, and stays one value."""

        def escaped(variable: re.Match[str]) -> str:
            value = self._value_of(variable, place, is_secret=True)
            return quote(value, safe="%" if re.fullmatch(r"(?:[\w.~-]|%[0-9A-F]{2})*", value, re.ASCII) else "")

        path, mark, query = text.partition("?")
        return self.expand(path, place) + mark + _VARIABLE.sub(escaped, query)

    def keep_secret(self, value: str, stand_in: str) -> None:
        if len(value) >= _SHORTEST:
            for spelling in (value, quote(value, safe=""), quote_plus(value)):
                self.secrets.setdefault(spelling, stand_in)

    def _value_of(self, variable: re.Match[str], place: str, is_secret: bool) -> str:
        if (value := os.environ.get(variable[1])) is None:
            raise ConfigError(f"{place}: the environment variable {variable[1]} is not set.")
        if not value.isprintable():
            raise ConfigError(f"{place}: the environment variable {variable[1]} has a line break or stray byte.")
        if is_secret:
            self.keep_secret(value, variable[0])
        return value


def hide(text: str, secrets: Mapping[str, str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, secrets[secret])
    return text


def without_passwords(text: str) -> str:
    return _LOGIN.sub(r"\g<user>:***@", text) if "@" in text else text


class HideSecrets(logging.Filter):
    def __init__(self, secrets: Mapping[str, str]) -> None:
        super().__init__()
        self._secrets = secrets

    def filter(self, record: logging.LogRecord) -> bool:
        if self._secrets:
            record.msg, record.args = hide(record.getMessage(), self._secrets), None
            if record.exc_info and record.exc_info[0]:
                record.exc_text = hide(logging.Formatter().formatException(record.exc_info), self._secrets)
        return True


def is_password(field: str) -> bool:
    return bool(re.search("pass|pwd|^pw$|^mm$|mima|密码|secret", field, re.IGNORECASE))
