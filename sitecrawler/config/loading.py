"""Describes what loading a list config gives beside its model: where it came from, or why it is left out."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sitecrawler.config.secrets import Secrets
from sitecrawler.exceptions import ConfigError


@dataclass(frozen=True)
class ConfigSource:
    """Holds the path of the file that a list was read from, and the secret values, such as tokens, that it uses."""

    path: str = ""
    secrets: Secrets = field(default_factory=Secrets, repr=False)
    # Maps each secret value to the text that replaces it in the config hash.
    unhashed: dict[str, str] = field(default_factory=dict, repr=False)
    # The list's name as the user wrote it. This is empty unless that name holds a secret.
    unmasked_name: str = field(default="", repr=False)

    @cached_property
    def file(self) -> Path:
        """Return the absolute form of `path`."""
        return Path(self.path).resolve()


@dataclass(frozen=True, slots=True)
class SkippedList:
    """Names a list that its config turns off, so that the summary can mention it."""

    name: str


@dataclass(frozen=True, slots=True)
class BrokenConfig:
    """Holds a config that cannot be used, and the error message that says why."""

    path: Path
    message: str
    # These are set if only one list is at fault, and not the whole file.
    name: str | None = None
    site: str = ""


class BrokenConfigError(ConfigError):
    """Raised when a command has no list left to collect, or names a config that cannot be used."""

    def __init__(self, broken: list[BrokenConfig]) -> None:
        super().__init__("\n".join(config.message for config in broken))
        self.broken = broken
