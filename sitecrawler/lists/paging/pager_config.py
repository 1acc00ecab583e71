"""Adds a `pages` section to the text of a list's config, leaving the user's own lines and comments as they are."""

import re
from typing import Any

import yaml

from sitecrawler.lists.infer.draft import dump_yaml

_NO_PAGER_WARNING = re.compile(
    r"^# (?:Warning: (?:No pager was found|The list has more pages, but)"
    r"|See what a browser sends for page 2|If you know the address of page 2).*\n",
    re.M,
)


def add_pages_section(text: str, pages: dict[str, Any]) -> str | None:
    """Return a YAML config with `pages` at its end, and without the warning that it has no pager.

    Return None if the result would not read as the same list with that section, as when the file holds several lists.
    """
    section = f"# This was added when the list had grown past one page.\n{dump_yaml({'pages': pages})}"
    edited = f"{_NO_PAGER_WARNING.sub('', text).rstrip()}\n{section}\n"
    try:
        old, new = yaml.safe_load(text), yaml.safe_load(edited)
    except yaml.YAMLError:
        return None
    is_one_list = isinstance(old, dict) and "start" in old and "pages" not in old
    return edited if is_one_list and new == old | {"pages": pages} else None
