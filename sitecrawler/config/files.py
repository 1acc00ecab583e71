"""Reads a YAML or XML config into plain text values, keeping the line of each for error messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from lxml import etree

from sitecrawler.errors import ConfigError

_UNQUOTED_ID = re.compile(r"[ \t]+#[\w-]")


@dataclass(frozen=True, slots=True)
class Entry:
    """One value of a key. A key with a list of values has an entry for each."""

    key: str
    value: str
    place: str


def read_config(name: str) -> list[Entry]:
    path = next((path for path in (Path(name).expanduser(), "configs" / Path(name)) if path.is_file()), None)
    if path is None:
        raise ConfigError(f"There is no config file {name}, here or under configs/.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    reader = _read_xml if path.suffix.lower() == ".xml" else _read_yaml
    return list(reader(content, path))


def _read_yaml(content: bytes, path: Path) -> Iterator[Entry]:
    # Composing, not loading, leaves every value as text: `deny: no` stays a regex.
    try:
        root = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(
            f"{path}:{line}: not valid YAML: {error.problem}.\n"
            "Indent with spaces, and put regexes and selectors in 'single quotes'."
        ) from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f'{path}: expected lines of "key: value", such as "start: https://example.org/".')

    keys: set[str] = set()
    for key_node, node in root.value:
        key, place = str(key_node.value), f"{path}:{key_node.start_mark.line + 1}"
        if key in keys:
            raise ConfigError(f'{place}: "{key}" is given twice. For several values, write a list.')
        keys.add(key)
        for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(item, yaml.ScalarNode):
                raise ConfigError(f'{place}: "{key}" takes text or a list of texts.')
            if not item.value and _UNQUOTED_ID.match(item.end_mark.buffer or "", item.end_mark.pointer):
                raise ConfigError(f"{place}: YAML takes # for a comment. Put the selector in 'single quotes'.")
            yield Entry(key, "" if item.tag.endswith(":null") else item.value, place)


def _read_xml(content: bytes, path: Path) -> Iterator[Entry]:
    parser = etree.XMLParser(remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise ConfigError(
            f"{path}:{error.lineno}: not valid XML: {error.msg}.\n"
            "Write & as &amp; and < as &lt;, and save the file in the encoding that it declares."
        ) from error
    for element in (root, *root):
        if element.attrib and not all(str(name).startswith("{") for name in element.attrib):
            raise ConfigError(f"{path}:{element.sourceline}: give settings as elements, not as attributes.")
    for element in root:
        key, place = etree.QName(element).localname.lower(), f"{path}:{element.sourceline}"
        if len(element):
            raise ConfigError(f"{place}: <{key}> takes text. For several values, repeat the element.")
        yield Entry(key, element.text or "", place)
