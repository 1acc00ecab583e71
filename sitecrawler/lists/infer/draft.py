"""Holds the parts of a config while it is being inferred, and writes the result as YAML."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import unquote

import yaml

from sitecrawler.config.lists import ListConfig, Paging
from sitecrawler.config.loading import ConfigSource
from sitecrawler.config.secrets import Secrets
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.lists.infer.warnings import ConfigWarning

# The `fields` section of a config: each value is a selector, or {"template": ...}.
Fields: TypeAlias = dict[str, str | dict[str, str]]

_MAX_COMMENT_LENGTH = 200
_ID_FRAGMENT = "#{id}"
# The substance of a notice is often in its attachments.
_SAVE_FILES = {"files": True}


@dataclass(frozen=True, slots=True)
class RowSelectors:
    """Holds the config keys that read the rows of a list page."""

    items: str
    fields: Fields = field(default_factory=dict)
    unwrap: str | None = None

    @property
    def has_details(self) -> bool:
        """Return False if the rows have only an id, and so no detail page can be fetched."""
        url = self.fields.get("url")
        return not (isinstance(url, dict) and url["template"].endswith(_ID_FRAGMENT))

    def to_dict(self) -> dict[str, Any]:
        """Return the non-empty keys as a config file has them, with `detail: false` if the rows have no URL."""
        keys = {"unwrap": self.unwrap, "items": self.items, "fields": self.fields}
        return {key: value for key, value in keys.items() if value} | ({} if self.has_details else {"detail": False})


@dataclass(frozen=True, slots=True)
class PaginationStrategy:
    """Holds one possible way to request a list's later pages, as the `pages` section of a config."""

    pages: dict[str, Any]
    # The comment that explains `pages` in the written config.
    comment: str
    # True if the page shows no evidence for this strategy, so that it is used only if a trial proves it.
    is_speculative: bool = False
    # True if page 1 is also requested through `pages`, so that the config has no `start`.
    builds_page_1: bool = False

    def is_safe_for(self, url: str) -> bool:
        """Return whether the strategy's URL template, if any, is on the site of `url`, and no key has a ${VARIABLE}.

        A site that a config names is trusted as the user's own choice, so a page must not get another site into it.
        """
        template = self.pages.get("url", url)
        return "://" in template and get_site(template) == get_site(url) and not has_env_variable(self.pages)


@dataclass(frozen=True, slots=True)
class PageSection:
    """Holds one of a page's lists: a title that picks it, its heading if any, and the page that has all its rows."""

    example: str
    heading: str = ""
    more_url: str | None = None


@dataclass(frozen=True, slots=True)
class ConfigGuess:
    """Holds the row selectors and pagination strategies that were guessed from one page, before any is tested."""

    rows: RowSelectors
    # The likeliest strategy comes first.
    strategies: list[PaginationStrategy] = field(default_factory=list)
    # The number of pages that the page shows evidence of, counting from itself.
    min_pages: int = 1
    warnings: list[ConfigWarning] = field(default_factory=list)
    # One title from each of the page's other lists, by which that list can be picked instead.
    other_list_titles: list[str] = field(default_factory=list)
    # The URL of the furthest page that the pager links to.
    last_page_url: str | None = None
    # The chosen list, and then the page's others.
    sections: list[PageSection] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class ConfigDraft:
    """Holds a complete candidate config, which can be run as a `ListConfig` or written as YAML."""

    start: str
    # Until the rows are inferred, any selector serves to fetch the page.
    rows: RowSelectors = field(default_factory=lambda: RowSelectors("a"))
    pagination: PaginationStrategy | None = None
    encoding: str | None = None
    render: bool = False
    insecure: bool = False
    secrets: Secrets = field(default_factory=Secrets, repr=False, compare=False)
    # An existing config whose pagination is being inferred. If set, all other keys come from it.
    base: ListConfig | None = field(default=None, repr=False, compare=False)
    # Further keys, such as `headers` and `session`. They replace any of the same name, such as `start` or `detail`.
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def is_safe(self) -> bool:
        """Return True if the draft has no ${VARIABLE} and names no other domain. A page must get neither into it."""
        keys = self._to_dict()
        urls = [keys.get("start"), *((keys.get(name) or {}).get("url") for name in ("pages", "session", "detail"))]
        return not has_env_variable(keys) and all(is_same_site(url, self.start) for url in urls if url and "://" in url)

    @property
    def config(self) -> ListConfig:
        """Return the draft as a validated config. Raises pydantic's ValidationError if it is invalid."""
        if self.base:
            pages = Paging.model_validate(self.pagination.pages if self.pagination else {})
            return self.base.model_copy(update={"pages": pages})
        keys = self._to_dict() | {"source": ConfigSource(secrets=self.secrets)}
        return ListConfig.model_validate(keys | ({} if self.rows.has_details else {"detail": None}))

    def to_yaml(self, heading: Iterable[str], rows_comment: str) -> str:
        """Return the text of a config file, with `heading` as comments at the top and `rows_comment` above `items`."""
        comments = {"pages": self.pagination.comment if self.pagination else "", "items": rows_comment}
        lines = list(_format_comments(heading))
        for key, value in self._to_dict().items():
            text = "detail: {files: true}" if value == _SAVE_FILES else dump_yaml({key: value})
            lines += [*_format_comments([self.secrets.redact(comments.get(key, ""))]), text]
        return "\n".join(lines) + "\n"

    def _to_dict(self) -> dict[str, Any]:
        # The name comes from the URL and not from the page's title, because old sites give all pages the same title.
        name = unquote(f"{get_site(self.start)}/{strip_origin(self.start)}").replace("${", "$%7B").rstrip("/")
        keys = {
            "name": self.secrets.mask_name(name),
            "start": None if self.pagination and self.pagination.builds_page_1 else escape_braces(self.start),
            "encoding": self.encoding,
            "render": self.render,
            "insecure": self.insecure,
            "pages": self.pagination.pages if self.pagination else None,
        }
        keys = {key: value for key, value in keys.items() if value or key in self.extra}
        detail = {"detail": _SAVE_FILES} if self.rows.has_details else {}
        return keys | self.rows.to_dict() | detail | self.extra


def dump_yaml(keys: dict[str, Any]) -> str:
    """Return `keys` as YAML, in their own order, with no line wrapping and no final newline."""
    return yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=sys.maxsize).rstrip("\n")


def escape_braces(url: str) -> str:
    """Percent-escape the braces in a URL, so that a config takes no part of it for a placeholder or a variable."""
    return url.replace("{", "%7B").replace("}", "%7D")


def build_id_url_template(list_url: str) -> str:
    """Return a URL template for rows that have only an id: the list's path, with the id as its fragment.

    The query is dropped, so that a row's URL does not change when the row moves to another page.
    """
    return f"/{escape_braces(strip_origin(list_url).partition('?')[0])}{_ID_FRAGMENT}"


def has_env_variable(keys: dict[str, Any]) -> bool:
    """Return whether "${" occurs anywhere in `keys` or their values, which a config reads as a variable.

    A site that got ${NAME} into a config could be sent that environment variable.
    """
    return "${" in repr(keys)


def _format_comments(texts: Iterable[str]) -> Iterator[str]:
    """Yield each line of `texts` as a YAML comment, shortened, and without characters that could end the comment."""
    for text in texts:
        for line in text.splitlines():
            printable = "".join(char if char.isprintable() else " " for char in line[:_MAX_COMMENT_LENGTH])
            yield f"# {printable}…" if len(line) > _MAX_COMMENT_LENGTH else f"# {printable}"
