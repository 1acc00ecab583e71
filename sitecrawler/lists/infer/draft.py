"""A config that is being written, and its spelling in YAML."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import unquote

import yaml

from sitecrawler.config.lists import ConfigSource, ListConfig
from sitecrawler.config.secrets import Secrets
from sitecrawler.extract.urls import get_site, strip_origin

Fields: TypeAlias = dict[str, str | dict[str, str]]

_LONGEST_COMMENT = 200
_NO_ADDRESS = "#{id}"


@dataclass(frozen=True, slots=True)
class RowSelectors:
    """How a page's rows are read."""

    items: str
    fields: Fields = field(default_factory=dict)
    unwrap: str | None = None

    @property
    def has_details(self) -> bool:
        url = self.fields.get("url")
        return not (isinstance(url, dict) and url["template"].endswith(_NO_ADDRESS))

    @property
    def keys(self) -> dict[str, Any]:
        keys = {"unwrap": self.unwrap, "items": self.items, "fields": self.fields}
        return {key: value for key, value in keys.items() if value} | ({} if self.has_details else {"detail": False})


@dataclass(frozen=True, slots=True)
class PaginationStrategy:
    """A way to turn the page."""

    pages: dict[str, Any]
    # For the config's comment.
    says: str
    # The page shows no such thing, so it counts only if it works.
    is_a_guess: bool = False
    builds_page_1: bool = False

    def is_safe_from(self, url: str) -> bool:
        """A site that a config names is trusted as the user's own choice, so the page at `url` may name no other."""
        template = self.pages.get("url", url)
        return "://" in template and get_site(template) == get_site(url) and not names_a_variable(self.pages)


@dataclass(frozen=True, slots=True)
class ConfigGuess:
    """What one page suggests."""

    rows: RowSelectors
    # The likeliest first.
    ways: list[PaginationStrategy] = field(default_factory=list)
    # How many pages the page says that there are at least, from itself on.
    least_pages: int = 1
    doubts: list[str] = field(default_factory=list)
    # A title from each of the page's other lists.
    rivals: list[str] = field(default_factory=list)
    # The address of the furthest page that the pager links to.
    furthest: str | None = None


@dataclass(frozen=True, slots=True)
class ConfigDraft:
    start: str
    rows: RowSelectors
    pagination: PaginationStrategy | None = None
    encoding: str | None = None
    render: bool = False
    insecure: bool = False
    secrets: Secrets = field(default_factory=Secrets, repr=False, compare=False)

    @property
    def keys(self) -> dict[str, Any]:
        # A page's title is no name: old sites give all their pages the same one.
        name = unquote(f"{get_site(self.start)}/{strip_origin(self.start)}").replace("${", "$%7B").rstrip("/")
        keys = {
            "name": self.secrets.mask_name(name),
            "start": None if self.pagination and self.pagination.builds_page_1 else literal(self.start),
            "encoding": self.encoding,
            "render": self.render,
            "insecure": self.insecure,
            "pages": self.pagination and self.pagination.pages,
        }
        return {key: value for key, value in keys.items() if value} | self.rows.keys

    @property
    def config(self) -> ListConfig:
        keys = self.keys | {"source": ConfigSource(secrets=self.secrets)}
        return ListConfig.model_validate(keys | ({} if self.rows.has_details else {"detail": None}))

    def to_yaml(self, heading: Iterable[str], rows_comment: str) -> str:
        """`heading` and `rows` are comments."""
        comments = {"pages": self.pagination.says if self.pagination else "", "items": rows_comment}
        lines = list(_commented(heading))
        for key, value in self.keys.items():
            lines += [*_commented([self.secrets.redact(comments.get(key, ""))]), spelt({key: value})]
        return "\n".join(lines) + "\n"


def spelt(keys: dict[str, Any]) -> str:
    return yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=sys.maxsize).rstrip("\n")


def literal(address: str) -> str:
    """So that no part of it is taken for a placeholder or a variable."""
    return address.replace("{", "%7B").replace("}", "%7D")


def stand_in_for_addresses(page_1: str) -> str:
    """For rows that have only an id. It must not change as a row moves from page to page."""
    return f"/{literal(strip_origin(page_1).partition('?')[0])}{_NO_ADDRESS}"


def names_a_variable(keys: dict[str, Any]) -> bool:
    """A page that got ${NAME} into a config would be sent that variable of the environment."""
    return "${" in repr(keys)


def _commented(texts: Iterable[str]) -> Iterator[str]:
    for line in (line for text in texts for line in text.splitlines()):
        shown = "".join(char if char.isprintable() else " " for char in line[:_LONGEST_COMMENT])
        yield f"# {shown}{'…' * (len(line) > _LONGEST_COMMENT)}"
