"""Compiles the terms in vocabulary.toml, each when it is first used."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from sitecrawler.extract.lazy_regex import lazy_regex

_REFERENCE = lazy_regex(r"\{([a-z_]+\.[a-z_]+)\}")


@cache
def term(name: str) -> re.Pattern[str]:
    """Return the pattern that matches any wording of a term, such as "budget.label"."""
    return re.compile(_expand(name), re.IGNORECASE | re.MULTILINE)


def _expand(name: str) -> str:
    table, key = name.split(".")
    wordings = "|".join(_load()[table][key])
    return f"(?:{_REFERENCE.sub(lambda reference: _expand(reference[1]), wordings)})"


@cache
def _load() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))
