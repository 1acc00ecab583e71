"""Reads a YAML file of one or more lists into ListConfigs.

The keys at the top of the file are shared, and each entry under `lists` overrides them.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from sitecrawler.config.list_values import HeadersValue
from sitecrawler.config.lists import Detail, ListConfig, Login, Paging, Session
from sitecrawler.config.loading import ConfigSource, SkippedList
from sitecrawler.config.reader import LocatedDict, LocatedText
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.values import (
    end_sentence,
    reject_curly_quotes,
    reject_quoting_brackets,
    suggest_name,
    to_clause,
)
from sitecrawler.config.variables import VariableExpander
from sitecrawler.config.yaml_reader import KeyPath, YamlReader
from sitecrawler.exceptions import ConfigError

_MODELS: dict[KeyPath, type[BaseModel]] = {
    (): ListConfig,
    ("pages",): Paging,
    ("detail",): Detail,
    ("login",): Login,
    ("session",): Session,
}
_INTERNAL_FIELDS = ("task", "source")
# These sections are sent to the site verbatim. In them, an empty value is kept, and a variable is a secret.
_REQUEST_DATA = {("pages", "form"), ("pages", "json"), ("login", "form"), ("headers",)}
_URL_KEYS = {("start",), ("pages", "url"), ("login", "url"), ("session", "url"), ("detail", "url")}
_TEMPLATE_KEYS = {"url", "form", "json", "body", "submit"}
_BOOL = TypeAdapter(bool)


def read_yaml_lists(path: Path, url_secrets: Secrets | None = None) -> Iterator[ListConfig | SkippedList]:
    """Yield the config of each list in the file, or a SkippedList if it has `skip`. Raises ConfigError.

    For a config that was inferred from a URL, `url_secrets` gives the values of the placeholders that stand for that
    URL's credentials.
    """
    shared = _ListYamlReader(path).read()
    entries = shared.pop("lists", None) or [LocatedDict({}, shared.location)]
    if not isinstance(entries, list) or not all(isinstance(entry, LocatedDict) for entry in entries):
        location = getattr(entries, "location", path)
        raise ConfigError(f'{location}: "lists" takes entries that each start with "- name:".')
    for entry in entries:
        values = _drop_blanks(_apply_overrides(shared, entry), ())
        values.setdefault("name", path.stem)
        if _is_true(values.get("skip")):
            yield SkippedList(str(values["name"]))
            continue
        expander = VariableExpander(url_secrets)
        values = _expand_variables(values, (), expander)
        source = ConfigSource(str(path), expander.secrets, expander.unhashed)
        try:
            config = ListConfig.model_validate(values | {"source": source})
        except ValidationError as error:
            raise ConfigError(source.secrets.redact(_describe_error(error.errors()[0], values))) from None
        yield config


def read_login_keys(path: Path) -> tuple[Login | None, dict[str, str], Secrets]:
    """Return the `login` and the `headers` of a crawl's config, and the secrets in them. Raises ConfigError."""
    whole, expander = _LoginYamlReader(path).read(), VariableExpander()
    section = LocatedDict({key: whole[key] for key in _LoginKeys.model_fields if key in whole}, whole.location)
    values = _expand_variables(_drop_blanks(section, ()), (), expander)
    try:
        keys = _LoginKeys.model_validate(values)
    except ValidationError as error:
        raise ConfigError(expander.secrets.redact(_describe_error(error.errors()[0], values))) from None
    return keys.login, keys.headers, expander.secrets


class _LoginKeys(BaseModel):
    login: Login | None = None
    headers: HeadersValue = {}


class _ListYamlReader(YamlReader):
    """Reads a list config's YAML, rejecting unknown keys and keeping the values of headers and bodies verbatim."""

    def read_mapping(self, node: yaml.Node, keys: KeyPath, location: str, depth: int) -> Any:
        is_flow_mapping = isinstance(node, yaml.MappingNode) and node.flow_style
        if _is_request_data(keys[:-1]) and is_flow_mapping and [child.value for _, child in node.value] == [""]:
            # YAML parses an unquoted placeholder such as {page} as a mapping with one key and no value.
            return LocatedText(f"{{{node.value[0][0].value}}}", ".".join(keys), location)
        # An entry of `lists` takes the same keys as the root.
        is_entry = keys == ("lists",) and depth > 1
        return super().read_mapping(node, () if is_entry else keys, location, depth)

    def check_key(self, keys: KeyPath, location: str, depth: int) -> None:
        if keys[:-1] not in _MODELS:
            return
        known = _get_known_keys(keys[:-1])
        if depth == 0:
            known.append("lists")
        if keys[-1] not in known:
            raise ConfigError(f'{location}: Unknown key "{".".join(keys)}". {_suggest_key(keys, known)}')

    def read_scalar(self, node: yaml.ScalarNode, keys: KeyPath, location: str) -> Any:
        is_quoted = bool(node.style)
        if not is_quoted:
            reject_curly_quotes(node.value, location)
        if keys in _URL_KEYS:
            reject_quoting_brackets(node.value, location)
        # In a JSON body, unquoted numbers, booleans and nulls keep their types.
        if keys[:2] == ("pages", "json") and not is_quoted and (node.value or keys[2:]):
            with suppress(ValueError):
                return json.loads(node.value or "null")
        if _is_request_data(keys[:-1]):
            return LocatedText(node.value, ".".join(keys), location)
        return super().read_scalar(node, keys, location)


class _LoginYamlReader(_ListYamlReader):
    """Reads a crawl's config, of which it checks only the keys under `login`."""

    def check_key(self, keys: KeyPath, location: str, depth: int) -> None:
        if keys[:-1] == ("login",):
            super().check_key(keys, location, depth)


def _get_known_keys(section: KeyPath) -> list[str]:
    fields = _MODELS[section].model_fields
    return [field.alias or name for name, field in fields.items() if name not in _INTERNAL_FIELDS]


def _suggest_key(keys: KeyPath, known: list[str]) -> str:
    """Return advice for an unknown key: the section in which it belongs, or else the closest known key."""
    key = keys[-1]
    # At the top level, "url" is more likely meant as "start" than as the key of a section.
    if len(keys) == 1 and key != "url":
        for section in ("pages", "detail", "login"):
            name = key.removeprefix(f"{section}.")
            if name in _get_known_keys((section,)):
                return f'Write "{name}" indented under "{section}:".'
    if keys == ("rules",):
        return 'It belongs to the config of "sitecrawler crawl". A list has "fields" and "types".'
    if keys == ("detail", "types"):
        return 'Write "types" beside "detail", not under it. It covers the fields of both.'
    return suggest_name(key, known, "keys")


def _is_request_data(keys: KeyPath) -> bool:
    """Return True if the keys lead to or into the headers, a form or a JSON body."""
    return keys[:1] in _REQUEST_DATA or keys[:2] in _REQUEST_DATA


def _is_true(value: object) -> bool:
    with suppress(ValidationError):  # The model reports a bad value later.
        return _BOOL.validate_python(value)
    return False


def _apply_overrides(shared: LocatedDict, own: LocatedDict) -> LocatedDict:
    """Return the file's shared keys with one list's own keys merged over them, recursively.

    A list that sets `pages.next` does not inherit URL or body templates, nor the reverse, unless they work together.
    """
    merged = LocatedDict(shared | own, own.location)
    for key in shared.keys() & own.keys():
        if isinstance(shared[key], LocatedDict) and isinstance(own[key], LocatedDict):
            merged[key] = _apply_overrides(shared[key], own[key])

    # A list paginates either by a `next` link or by templates, and does not inherit the keys of the other strategy.
    # Only a {next} token or a submitted form may combine the two.
    pages, own_pages = merged.get("pages"), own.get("pages")
    if isinstance(pages, LocatedDict) and isinstance(own_pages, LocatedDict):
        uses_link, uses_templates = "next" in own_pages, bool(own_pages.keys() & _TEMPLATE_KEYS)
        if uses_link != uses_templates and "{next}" not in repr(pages) and not pages.get("submit"):
            dropped = _TEMPLATE_KEYS if uses_link else {"next"}
            merged["pages"] = LocatedDict({key: pages[key] for key in pages if key not in dropped}, pages.location)
    return merged


def _drop_blanks(section: LocatedDict, keys: KeyPath) -> LocatedDict:
    """Return a copy without the empty values, so that they get their defaults. Headers and bodies keep theirs."""
    if _is_request_data(keys):
        return section
    values = {
        key: _drop_blanks(value, (*keys, key)) if isinstance(value, LocatedDict) else value
        for key, value in section.items()
        if value != ""
    }
    return LocatedDict(values, section.location)


def _expand_variables(value: Any, keys: KeyPath, expander: VariableExpander) -> Any:
    """Return a copy of a config value with each `${NAME}` in it replaced by that environment variable.

    `keys` is the value's path in the config. Variables in URLs, headers and bodies are recorded in `expander` as
    secrets.
    """
    if isinstance(value, LocatedDict):
        values = {key: _expand_variables(child, (*keys, key), expander) for key, child in value.items()}
        return LocatedDict(values, value.location)
    if isinstance(value, list):
        return [_expand_variables(item, keys, expander) for item in value]
    if not isinstance(value, LocatedText):
        return value
    if _is_request_data(keys[:-1]):
        text = expander.expand_field(value, value.location, keys[-1], is_login=keys[0] == "login")
    elif keys in _URL_KEYS or keys[-1] == "template":
        text = expander.expand_url(value.strip(), value.location)
    else:
        text = expander.expand(value.strip(), value.location)
    return LocatedText(text, value.key, value.location)


def _describe_error(error: ErrorDetails, values: LocatedDict) -> str:
    """Return a message for a pydantic error, with the line, the key and, unless it may be secret, the bad value."""
    value: Any = values
    location, keys = values.location, []
    for key in error["loc"]:
        if isinstance(value, dict) and key in value:
            value = value[key]
            location = getattr(value, "location", location)
            keys.append(str(key))
    name, reason = ".".join(keys), to_clause(error["msg"])
    if error["type"] == "missing":
        return f'{location}: Missing "{name}.{error["loc"][-1]}".'
    if error["type"] in ("model_type", "dict_type"):
        reason = 'expected lines of "key: value", indented under it'
    if not name:
        return f"{location}: {reason[0].upper()}{reason[1:]}."
    if isinstance(value, str) and not _is_request_data(tuple(keys)) and name != "login" and "?" not in value:
        return end_sentence(f'{location}: Bad {name} "{value}": {reason}')
    return end_sentence(f'{location}: Bad "{name}": {reason}')
