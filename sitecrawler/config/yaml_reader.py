"""Parses a YAML config into dicts and strings that know their file and line."""

import re
from pathlib import Path
from typing import Any

import yaml

from sitecrawler.config.reader import LocatedDict, LocatedText, read_config_bytes, refuse_local_file
from sitecrawler.exceptions import ConfigError

KeyPath = tuple[str, ...]

_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in "str int float bool null timestamp map seq value".split()}
# YAML aliases let a few lines expand to billions of values, or refer to themselves.
_MAX_VALUES = 100_000
_MAX_DEPTH = 30
_UNQUOTED_ID_SELECTOR = re.compile(r"[ \t]+#[\w-]")
# Text that is pasted from a web page, or typed on a Chinese keyboard, has look-alikes of YAML's indent and ": ".
_LOOKALIKE_PUNCTUATION = re.compile(r"^[ -]*(?:[\xa0\u3000]+\w|[\w.-]+(?:：|:[\xa0\u3000]))", re.MULTILINE)


class YamlReader:
    """Reads a YAML file into dicts and strings that know their file and line. Subclasses may add rules for keys.

    The file is composed and not loaded, so every value stays text (`deny: no` is a regex, not False), and no tag can
    build an object.
    """

    def __init__(self, path: Path, duplicate_key_advice: str = "") -> None:
        self._path = path
        self._duplicate_key_advice = duplicate_key_advice
        self._value_count = 0

    def read(self) -> LocatedDict:
        section: LocatedDict = self._read_node(_compose_yaml(self._path), (), f"{self._path}:1", 0)
        return section

    def read_mapping(self, node: yaml.Node, keys: KeyPath, location: str, depth: int) -> Any:
        """Return a YAML mapping as a dict that knows its `location`, with any `<<` merge keys applied.

        `keys` lead from the root to `node`. Raises ConfigError for a key that is repeated or not allowed.
        """
        values: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, child in node.value:
            key, key_location = str(key_node.value), self._locate(key_node)
            if key in values:
                raise ConfigError(f'{key_location}: "{key}" is given twice. {self._duplicate_key_advice}'.rstrip())
            if keys in ((), ("lists",)):
                refuse_local_file(self._path, key, key_location)
            if key == "<<":
                for part in reversed(child.value) if isinstance(child, yaml.SequenceNode) else [child]:
                    if not isinstance(part, yaml.MappingNode):
                        raise ConfigError(f"{key_location}: << takes an alias of keys and values.")
                    merged |= self._read_node(part, keys, key_location, depth + 1)
            else:
                self.check_key((*keys, key), key_location, depth)
                values[key] = self._read_node(child, (*keys, key), key_location, depth + 1)
        return LocatedDict(merged | values, location)

    def check_key(self, keys: KeyPath, location: str, depth: int) -> None:
        """Raise ConfigError if the last of `keys` is not allowed there. By default, every key is allowed."""

    def read_scalar(self, node: yaml.ScalarNode, keys: KeyPath, location: str) -> Any:
        """Return a scalar as a string that knows its key and location, and is empty for YAML's null.

        Raises ConfigError for an unquoted selector such as #main, which YAML takes for a comment.
        """
        if not node.value and _UNQUOTED_ID_SELECTOR.match(node.end_mark.buffer or "", node.end_mark.pointer):
            raise ConfigError(f"{location}: YAML takes # for a comment. Put the selector in 'single quotes'.")
        return LocatedText("" if node.tag.endswith(":null") else node.value, ".".join(keys), location)

    def _read_node(self, node: yaml.Node, keys: KeyPath, location: str, depth: int) -> Any:
        self._value_count += 1
        if self._value_count > _MAX_VALUES or depth > _MAX_DEPTH:
            raise ConfigError(f"{location}: the config is too large or too deep, once its aliases are written out.")
        if node.tag not in _PLAIN_TAGS:
            raise ConfigError(
                f"{location}: a config takes no YAML tags, which start with !. Put the value in 'quotes'."
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._read_node(item, keys, self._locate(item), depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            return self.read_scalar(node, keys, location)
        return self.read_mapping(node, keys, location, depth)

    def _locate(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"


def _compose_yaml(path: Path) -> yaml.MappingNode:
    try:
        root = yaml.compose(read_config_bytes(path), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_describe_yaml_error(path, error)) from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, OverflowError):
        raise ConfigError(f'{path}: not valid YAML: a \\U in "double quotes" names no character.') from None
    except RecursionError:
        raise ConfigError(f"{path}: not valid YAML: it is nested too deeply.") from None
    if root is None:
        raise ConfigError(f"{path}: the config is empty. If `sitecrawler infer` was to write it, run that again.")
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f'{path}: expected lines of "key: value", such as "start: https://example.org/".')
    return root


def _describe_yaml_error(path: Path, error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark
    if mark and (error.problem or "").startswith("found undefined alias"):  # YAML's own message quotes the value.
        return f"{path}:{mark.line + 1}: not valid YAML: a value that starts with * is an alias. Put it in 'quotes'."
    if mark and (lookalike := _LOOKALIKE_PUNCTUATION.search(mark.buffer or "")):
        line = lookalike.string.count("\n", 0, lookalike.start()) + 1
        return (
            f"{path}:{line}: not valid YAML: this line has a full-width or no-break space, or a full-width colon. "
            "Type a plain one."
        )
    return (
        f"{path}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}.\n"
        "Indent with spaces, and put regexes, selectors and anything with {braces} in 'single quotes'."
    )
