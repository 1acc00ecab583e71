"""Reads, without running it, what a page's own function does with the argument that a link gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.lists.infer.draft import literal

_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_CALL = re.compile(r"([A-Za-z_$][\w$]*)\s*\(([^()]*)\)")
_ARGUMENT = re.compile(rf"{_STRING}|[^,\s]+")
_TERM = re.compile(rf"{_STRING}|\w*\(\s*\w+(?:\s*-\s*1)?\s*\)|[\w$.]+")
_SUM = re.compile(rf"(?<![\w$.])(?:{_TERM.pattern})(?:\s*\+\s*(?:{_TERM.pattern}))+")
_ADDRESS = re.compile(r"[^\s<>]*(?:[?/]|\.[a-z]{3,5}\b)[^\s<>]*")
_PAGE_ADDRESS = re.compile(r"(?:https?://|\.{0,2}/)\S+|[\w/-]+\.[a-z]{3,5}(?:\?\S*)?")
_LONGEST_BODY = 1500


@dataclass(frozen=True, slots=True)
class ScriptCall:
    name: str
    arguments: tuple[str, ...]

    @classmethod
    def in_code(cls, code: str) -> "ScriptCall | None":
        found = next((each for each in _CALL.finditer(code) if each[1] != "void" and each[2].strip()), None)
        return found and cls(found[1], tuple(each.strip("'\"") for each in _ARGUMENT.findall(found[2])))

    @property
    def address(self) -> str | None:
        """The argument that is one, as in turn(this, '/news/list-2.html')."""
        return next((each for each in self.arguments if _PAGE_ADDRESS.fullmatch(each)), None)


class ScriptFunction:
    def __init__(self, scripts: str, call: ScriptCall) -> None:
        """With no body, if it is defined in a file of its own."""
        name = re.escape(call.name)
        found = re.search(rf"(?:function\s+{name}|{name}\s*[=:]\s*function)\s*\(([^()]*)\)\s*\{{", scripts)
        self._scripts = scripts
        self._parameters = re.findall(r"[\w$]+", found[1]) if found else []
        self._arguments = dict(zip(self._parameters, call.arguments, strict=False))
        self.body = re.split(r"\bfunction\s+\w", scripts[found.end() :][:_LONGEST_BODY])[0] if found else ""

    def addresses(self, placeholders: dict[int, str]) -> Iterator[str]:
        """Each address that it joins together, with the `placeholders` for the arguments at those positions."""
        given = {name: placeholders[at] for at, name in enumerate(self._parameters) if at in placeholders}
        for found in _SUM.finditer(self.body):
            values = [self._value_of(term, given) for term in _TERM.findall(found[0])]
            address = "".join(value or "" for value in values)
            if None not in values and "{" in address and _ADDRESS.fullmatch(address):
                yield address

    def field_set_to(self, position: int) -> str | None:
        """The name or id of the field that gets the argument."""
        for parameter in map(re.escape, self._parameters[position : position + 1]):
            if found := re.search(rf"""(\w+)["'\])0\[]*\.(?:value\s*=\s*|val\(\s*){parameter}\b""", self.body):
                return found[1]
        return None

    def _value_of(self, term: str, given: dict[str, str]) -> str | None:
        if term[0] in "'\"":
            return literal(term[1:-1])
        name, minus, _ = "".join(term.rpartition("(")[2].rstrip(")").split()).partition("-")
        if name in given:
            return given[name] if not minus else "{page0}" if given[name] == "{page}" else None
        if name in self._arguments:
            return literal(self._arguments[name])
        constant = re.search(rf"(?<![\w.]){re.escape(name)}\s*=\s*({_STRING}|\d+)\s*[;,\n]", self._scripts)
        return constant and literal(constant[1].strip("'\""))
