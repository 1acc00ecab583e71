"""Reads a site config, YAML or XML, into plain text values, keeping the line of each for error messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from lxml import etree

from sitecrawler.config.files import is_xml, parse_xml, parse_yaml, text_of
from sitecrawler.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Entry:
    """One value of a key. A key with a list of values has an entry for each."""

    key: str
    value: str
    place: str


def read_entries(path: Path) -> list[Entry]:
    return list(_read_xml(path) if is_xml(path) else _read_yaml(path))


def _read_yaml(path: Path) -> Iterator[Entry]:
    keys: set[str] = set()
    for key_node, node in parse_yaml(path).value:
        key, place = str(key_node.value), f"{path}:{key_node.start_mark.line + 1}"
        if key in keys:
            raise ConfigError(f'{place}: "{key}" is given twice. For several values, write a list.')
        keys.add(key)
        for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(item, yaml.ScalarNode):
                raise ConfigError(f'{place}: "{key}" takes text or a list of texts.')
            yield Entry(key, text_of(item, place), place)


def _read_xml(path: Path) -> Iterator[Entry]:
    root = parse_xml(path)
    for element in (root, *root):
        if element.attrib and not all(str(name).startswith("{") for name in element.attrib):
            raise ConfigError(f"{path}:{element.sourceline}: give settings as elements, not as attributes.")
    for element in root:
        key, place = etree.QName(element).localname.lower(), f"{path}:{element.sourceline}"
        if len(element):
            raise ConfigError(f"{place}: <{key}> takes text. For several values, repeat the element.")
        yield Entry(key, element.text or "", place)
