"""Respells a .NET regular expression for the `regex` package, so that it matches what it would there."""

import re
from dataclasses import dataclass

import regex

_CLASS_ITEM = r"\\[pP]\{[\w-]+\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\c[@-_a-z]|\\0[0-7]{0,2}|\\.|."
_NEXT_CLASS_ITEM = re.compile(rf"\\[1-7][0-7]{{0,2}}|{_CLASS_ITEM}", re.DOTALL)
_NEXT_TOKEN = re.compile(
    r"""(?P<comment>\(\?\#[^)]*\))
      | (?P<balancing>\(\?(?:<\w*-\w+>|'\w*-\w+'))
      | \(\?(?:<(?=\w+>)|'(?=\w+'))(?P<name>\w+).
      | \(\?(?P<options>[imnsxIMNSX+-]+)[:)]
      | \(\?\((?P<condition>\w+)\)
      | (?P<test>\(\?\((?:\?<?[=!])?)
      | (?P<opening>\((?:\?(?:[:=!>]|<[=!]))?)
      | \\k?(?:<(?=\w+>)|'(?=\w+'))(?P<reference>\w+).
      | \\(?P<number>[1-9][0-9]*)
      | (?P<count>\{[0-9]+(?:,[0-9]*)?\})
      | """
    + _CLASS_ITEM,
    re.VERBOSE | re.DOTALL,
)
_ANCHORS = {r"\Z": r"(?=\n?\Z)", r"\z": r"\Z"} | {anchor: anchor for anchor in (r"\A", r"\G", r"\b", r"\B")}
_BLOCKS = {"Greek": "GreekandCoptic", "PrivateUse": "PrivateUseArea"}


@dataclass(frozen=True, slots=True)
class TranslatedRegex:
    pattern: str
    # What the pattern calls the group that .NET numbers 1, or 0 if there is none.
    first_group: str | int
    names: tuple[str, ...]


def translate(source: str, *, ignore_white_space: bool = False) -> TranslatedRegex:
    """With IgnoreCase and Singleline. Raises ValueError for a pattern that is wrong or cannot be translated."""
    try:
        translation = _Translator(source, ignore_white_space).run()
        regex.compile(translation.pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression: {str(error).partition(' at position')[0]}") from error
    return translation


@dataclass(frozen=True, slots=True)
class _Reference:
    """Spelt last, since .NET numbers the named groups after all the others."""

    group: str
    spelling: str
    if_unknown: str | None = None


class _Translator:
    def __init__(self, source: str, ignore_white_space: bool) -> None:
        self._source = source
        self._at = 0
        # The options in force in each open group.
        self._options = [frozenset("isx" if ignore_white_space else "is")]
        self._unnamed = 0
        self._names: dict[str, None] = {}

    def run(self) -> TranslatedRegex:
        pieces = []
        while token := _NEXT_TOKEN.match(self._source, self._at):
            self._at = token.end()
            pieces.append(self._respell(token))
        groups = self._numbered_groups()
        pattern = "".join(piece if isinstance(piece, str) else _spell(piece, groups) for piece in pieces)
        names = tuple(name for name in self._names if not name.isdecimal())
        return TranslatedRegex(f"(?is){pattern}", groups.get("1", 0), names)

    def _respell(self, token: re.Match[str]) -> str | _Reference:
        text, options = token[0], self._options[-1]
        if text.startswith("(") and token.lastgroup != "comment":
            return self._open_group(token)
        match token.lastgroup or text:
            case "comment":
                return ""
            case "reference" | "number" as kind:
                is_octal = kind == "number" and re.fullmatch("[0-7]{2,3}", token[kind])
                return _Reference(token[kind], "(?P={})", _character(text) if is_octal else None)
            case " " | "\t" | "\n" | "\r" | "\f" if "x" in options:
                return ""
            case "#" if "x" in options:
                self._at = (self._source + "\n").index("\n", self._at)
                return ""
            case ")":
                self._options = self._options[:-1] or self._options
                return text
            case "[":
                return self._character_class()
            case "count" | "." | "^" | "$" | "|" | "*" | "+" | "?":
                return text
        return _ANCHORS.get(text) or _character(text)

    def _open_group(self, token: re.Match[str]) -> str | _Reference:
        text, options = token[0], self._options[-1]
        self._options.append(options)
        match token.lastgroup:
            case "balancing":
                raise ValueError(
                    f"balancing groups, such as {text}…), are not supported. Match up to the text that follows the "
                    "element, or leave the regex empty, or write the config in YAML with a CSS selector"
                )
            case "options":
                return self._switch(token["options"].lower(), is_scoped=text.endswith(":"))
            case "name":
                self._names[token["name"]] = None
                return f"(?P<{_group_name(token['name'])}>"
            case "condition":
                return _Reference(token["condition"], "(?({})", f"(?(?={token['condition']})")
            case "test":
                self._options.append(options)
                return "(?(?=" if text == "(?(" else text
        if text != "(":
            return text
        if "n" in options:
            return "(?:"
        self._unnamed += 1
        return f"(?P<_{self._unnamed}>"

    def _switch(self, letters: str, *, is_scoped: bool) -> str:
        options = self._options.pop()
        for sign, run in re.findall("([+-]?)([a-z]+)", letters):
            options = options - set(run) if sign == "-" else options | set(run)
        if not is_scoped:
            self._options.pop()
        self._options.append(options)
        on, off = ("".join(flag for flag in "ims" if (flag in options) is state) for state in (True, False))
        return f"(?{on}{'-' * bool(off)}{off}{':' if is_scoped else ')'}"

    def _character_class(self) -> str:
        negation = "^" if self._source.startswith("^", self._at) else ""
        self._at += len(negation)
        items: list[str] = []
        subtracted = ""
        while item := _NEXT_CLASS_ITEM.match(self._source, self._at):
            self._at = item.end()
            if item[0] == "]" and items:
                whole = f"[{negation}{''.join(items)}]"
                return f"(?:(?!{subtracted}){whole})" if subtracted else whole
            if item[0] == "-" and items and self._source.startswith("[", self._at):
                self._at += 1
                subtracted = self._character_class()
            else:
                items.append("-" if item[0] == "-" else _character(item[0]))
        raise ValueError("not a regular expression: a [ is never closed")

    def _numbered_groups(self) -> dict[str, str]:
        """Each group by its name and by its number in .NET."""
        groups = {name: _group_name(name) for name in (*map(str, range(1, self._unnamed + 1)), *self._names)}
        number = self._unnamed
        for name in (name for name in self._names if not name.isdecimal()):
            while str(number := number + 1) in groups:
                pass
            groups[str(number)] = _group_name(name)
        return groups


def _group_name(name: str) -> str:
    return f"_{name}" if name.isdecimal() else name


def _spell(reference: _Reference, groups: dict[str, str]) -> str:
    if reference.group in groups:
        return reference.spelling.format(groups[reference.group])
    if reference.if_unknown is None:
        raise ValueError(f'not a regular expression: there is no group "{reference.group}" to refer to')
    return reference.if_unknown


def _character(text: str) -> str:
    """One character or class of characters."""
    if text == "\\":
        raise ValueError("not a regular expression: it ends in \\")
    if len(text) == 1:
        return regex.escape(text)
    letter, rest = text[1], text[2:]
    if letter in "pP" and rest.startswith("{Is"):
        block = rest[3:-1].replace("-", "")
        return f"\\{letter}{{Block={_BLOCKS.get(block, block)}}}"
    if letter in "01234567":
        return f"\\x{int(text[1:], 8) & 0xFF:02x}"
    if letter == "c" and rest:
        return f"\\x{ord(rest.upper()) - 64:02x}"
    if letter == "e":
        return r"\x1b"
    if letter in "abdDfnrsStvwW" or rest:
        return text
    if letter.isascii() and letter.isalnum():
        raise ValueError(f"not a regular expression: .NET has no {text}")
    return regex.escape(letter)
