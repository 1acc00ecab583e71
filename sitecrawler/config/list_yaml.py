"""Reads the YAML spelling of a list config."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from sitecrawler.config.list_values import LocatedText
from sitecrawler.config.lists import ConfigSource, Detail, ListConfig, Login, Paging, SkippedList
from sitecrawler.config.reader import parse_yaml, text_of
from sitecrawler.config.secrets import Secrets
from sitecrawler.config.values import (
    as_a_clause,
    as_a_sentence,
    refuse_curly_quotes,
    refuse_quoting_brackets,
    suggest_name,
)
from sitecrawler.config.variables import Variables
from sitecrawler.exceptions import ConfigError

Keys = tuple[str, ...]

_MODELS: dict[Keys, type[BaseModel]] = {(): ListConfig, ("pages",): Paging, ("detail",): Detail, ("login",): Login}
_NOT_KEYS = ("task", "source")
# What is sent as it stands: an empty value there is a value, and a variable a secret.
_SENT = {("pages", "form"), ("pages", "json"), ("login", "form"), ("headers",)}
_ADDRESSES = {("start",), ("pages", "url"), ("login", "url")}
_BUILDERS = ("url", "form", "json", "submit")
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in "str int float bool null timestamp map seq value".split()}
# Aliases let a few lines stand for billions of values, or for themselves.
_MOST_VALUES = 100_000
_DEEPEST = 30
_SWITCH = TypeAdapter(bool)


class _Section(dict[str, Any]):
    place = ""


def read_yaml_lists(path: Path, pasted: Secrets | None = None) -> Iterator[ListConfig | SkippedList]:
    reader = _Reader(path)
    shared = reader.value(parse_yaml(path), (), f"{path}:1")
    entries = shared.pop("lists", None) or [_Section()]
    if not isinstance(entries, list) or not all(isinstance(entry, _Section) for entry in entries):
        raise ConfigError(f'{getattr(entries, "place", path)}: "lists" takes entries that each start with "- name:".')
    for entry in entries:
        values = _without_blanks(_overridden(shared, entry), ())
        values.setdefault("name", path.stem)
        if _is_on(values.get("skip")):
            yield SkippedList(str(values["name"]))
        else:
            variables = Variables(pasted)
            values = _expanded(values, (), variables)
            yield _validate(values, ConfigSource(str(path), variables.secrets, variables.unhashed))


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._counter = count()

    def value(self, node: yaml.Node, keys: Keys, place: str, depth: int = 0) -> Any:
        if next(self._counter) > _MOST_VALUES or depth > _DEEPEST:
            raise ConfigError(f"{place}: the config is too large or too deep, once its aliases are written out.")
        if node.tag not in _PLAIN_TAGS:
            raise ConfigError(f"{place}: a config takes no YAML tags, such as {node.tag}. Put the value in 'quotes'.")
        if isinstance(node, yaml.SequenceNode):
            inner = () if keys == ("lists",) else keys
            return [self.value(item, inner, self._place(item), depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            if not node.style:
                refuse_curly_quotes(node.value, place)
            if keys in (("start",), ("pages", "url"), ("login", "url")):
                refuse_quoting_brackets(node.value, place)
            if keys[:2] == ("pages", "json") and not node.style and (node.value or keys[2:]):
                with suppress(ValueError):
                    return json.loads(node.value or "null")
            return _written(node.value if _is_sent(keys[:-1]) else text_of(node, place), keys, place)
        if _is_sent(keys[:-1]) and node.flow_style and [item.value for _, item in node.value] == [""]:  # type: ignore[attr-defined]
            return _written(f"{{{node.value[0][0].value}}}", keys, place)  # an unquoted {page}
        return self._section(node, keys, place, depth)

    def _section(self, node: yaml.Node, keys: Keys, place: str, depth: int) -> _Section:
        section, merged = _section({}, place), dict[str, Any]()
        for key_node, item in node.value:
            key, place = str(key_node.value), self._place(key_node)
            if key in section:
                raise ConfigError(f'{place}: "{key}" is given twice.')
            if key == "<<":
                for part in reversed(item.value) if isinstance(item, yaml.SequenceNode) else [item]:
                    if not isinstance(part, yaml.MappingNode):
                        raise ConfigError(f"{place}: << takes an alias of keys and values.")
                    merged |= self.value(part, keys, place, depth + 1)
                continue
            if keys in _MODELS and key not in (known := _keys_of(keys, has_lists=not depth)):
                raise ConfigError(f'{place}: Unknown key "{".".join((*keys, key))}". {_advice(key, known)}')
            section[key] = self.value(item, (*keys, key), place, depth + 1)
        return _section(merged | section, section.place)

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"


def _expanded(value: Any, keys: Keys, variables: Variables) -> Any:
    if isinstance(value, _Section):
        return _section({key: _expanded(item, (*keys, key), variables) for key, item in value.items()}, value.place)
    if isinstance(value, list):
        return [_expanded(item, keys, variables) for item in value]
    if not isinstance(value, LocatedText):
        return value
    if _is_sent(keys[:-1]):
        text = variables.expand_sent(value, value.place, keys[-1], is_login=keys[0] == "login")
    elif keys in _ADDRESSES or keys[-1] == "template":
        text = variables.expand_address(value.strip(), value.place)
    else:
        text = variables.expand(value.strip(), value.place)
    return _written(text, keys, value.place)


def _keys_of(keys: Keys, *, has_lists: bool = False) -> list[str]:
    names = [field.alias or name for name, field in _MODELS[keys].model_fields.items() if name not in _NOT_KEYS]
    return names + ["lists"] * has_lists


def _advice(key: str, known: list[str]) -> str:
    for section in filter(None, _MODELS):
        if "start" in known and key != "url" and key.removeprefix(f"{section[0]}.") in _keys_of(section):
            return f'Write "{key.rpartition(".")[2]}" indented under "{section[0]}:".'
    return suggest_name(key, known, "keys")


def _is_sent(keys: Keys) -> bool:
    return keys[:1] in _SENT or keys[:2] in _SENT


def _is_on(switch: object) -> bool:
    with suppress(ValidationError):  # the model says what is wrong with it
        return _SWITCH.validate_python(switch)
    return False


def _written(text: str, keys: Keys, place: str) -> LocatedText:
    written = LocatedText(text)
    written.place, written.key = place, ".".join(keys)
    return written


def _section(values: dict[str, Any], place: str) -> _Section:
    section = _Section(values)
    section.place = place
    return section


def _overridden(shared: _Section, own: _Section) -> _Section:
    merged = _section(shared | own, own.place or shared.place)
    for key in shared.keys() & own.keys():
        if isinstance(shared[key], _Section) and isinstance(own[key], _Section):
            merged[key] = _overridden(shared[key], own[key])
    pages = merged.get("pages")
    if isinstance(pages, _Section) and isinstance(own.get("pages"), _Section) and "{next}" not in repr(pages):
        # A list that pages in another way does not inherit half of the shared way.
        for chosen, others in ((("next",), _BUILDERS), (_BUILDERS, ("next",))):
            if own["pages"].keys() & chosen and not own["pages"].keys() & others and not pages.get("submit"):
                merged["pages"] = _section({key: pages[key] for key in pages if key not in others}, pages.place)
    return merged


def _without_blanks(section: _Section, keys: Keys) -> _Section:
    """A key with no value has its default."""
    if _is_sent(keys):
        return section
    kept = {
        key: _without_blanks(value, (*keys, key)) if isinstance(value, _Section) else value
        for key, value in section.items()
        if value != ""
    }
    return _section(kept, section.place)


def _validate(values: _Section, origin: ConfigSource) -> ListConfig:
    try:
        return ListConfig.model_validate(values | {"source": origin})
    except ValidationError as error:
        raise ConfigError(origin.secrets.redact(_explain(error.errors()[0], values))) from None


def _explain(problem: ErrorDetails, values: _Section) -> str:
    value: Any = values
    place, keys = values.place, []
    for key in problem["loc"]:
        if isinstance(value, dict) and key in value:
            value = value[key]
            place = getattr(value, "place", place)
            keys.append(str(key))
    name, reason = ".".join(keys), as_a_clause(problem["msg"])
    if problem["type"] == "missing":
        return f'{place}: Missing "{name}.{problem["loc"][-1]}".'
    if problem["type"] in ("model_type", "dict_type"):
        reason = 'expected lines of "key: value", indented under it'
    if not name:
        return f"{place}: {reason[0].upper()}{reason[1:]}."
    is_shown = isinstance(value, str) and not _is_sent(tuple(keys)) and keys != ["login"] and "?" not in value
    return as_a_sentence(f'{place}: Bad {name} "{value}": {reason}' if is_shown else f'{place}: Bad "{name}": {reason}')
