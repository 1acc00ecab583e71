"""Translates the .NET regular expressions of XML tasks into patterns that match the same with the `regex` package."""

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
    """Holds a pattern for the `regex` package, and the names of its groups."""

    pattern: str
    # The name in `pattern` of the group that .NET numbers 1, or 0 if there is no group.
    first_group: str | int
    # The names that the user gave to groups, in order.
    names: tuple[str, ...]


def translate(source: str, *, ignore_white_space: bool = False) -> TranslatedRegex:
    """Translate a .NET pattern as if it had the options IgnoreCase and Singleline.

    Raises ValueError if the pattern is invalid or uses balancing groups, which have no equivalent.
    """
    try:
        translation = _Translator(source, ignore_white_space).run()
        regex.compile(translation.pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"not a regular expression: {str(error).partition(' at position')[0]}") from error
    return translation


@dataclass(frozen=True, slots=True)
class _Reference:
    """Holds a backreference or a conditional until the whole pattern is read.

    Its group is known only then, because .NET numbers the named groups after all the unnamed ones.
    """

    group: str
    # The output is `template` filled with the group's name, or `fallback` if there is no such group.
    template: str
    fallback: str | None = None


class _Translator:
    """Rewrites one .NET regex for the `regex` package. Every capturing group is named, so numbering cannot differ."""

    def __init__(self, source: str, ignore_white_space: bool) -> None:
        self._source = source
        self._position = 0
        # This stack holds the option letters that are in force in each open group.
        self._options = [frozenset("isx" if ignore_white_space else "is")]
        self._unnamed_count = 0
        self._names: dict[str, None] = {}

    def run(self) -> TranslatedRegex:
        pieces = []
        while token := _NEXT_TOKEN.match(self._source, self._position):
            self._position = token.end()
            pieces.append(self._translate_token(token))
        groups = self._number_groups()
        pattern = "".join(piece if isinstance(piece, str) else _resolve_reference(piece, groups) for piece in pieces)
        names = tuple(name for name in self._names if not name.isdecimal())
        return TranslatedRegex(f"(?is){pattern}", groups.get("1", 0), names)

    def _translate_token(self, token: re.Match[str]) -> str | _Reference:
        text, options = token[0], self._options[-1]
        if text.startswith("(") and token.lastgroup != "comment":
            return self._open_group(token)
        match token.lastgroup or text:
            case "comment":
                return ""
            case "reference" | "number" as kind:
                is_octal = kind == "number" and re.fullmatch("[0-7]{2,3}", token[kind])
                return _Reference(token[kind], "(?P={})", _translate_character(text) if is_octal else None)
            case " " | "\t" | "\n" | "\r" | "\f" if "x" in options:
                return ""
            case "#" if "x" in options:
                self._position = (self._source + "\n").index("\n", self._position)
                return ""
            case ")":
                self._options = self._options[:-1] or self._options
                return text
            case "[":
                return self._read_character_class()
            case "count" | "." | "^" | "$" | "|" | "*" | "+" | "?":
                return text
        return _ANCHORS.get(text) or _translate_character(text)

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
                return self._switch_options(token["options"].lower(), is_scoped=text.endswith(":"))
            case "name":
                self._names[token["name"]] = None
                return f"(?P<{_to_group_name(token['name'])}>"
            case "condition":
                return _Reference(token["condition"], "(?({})", f"(?(?={token['condition']})")
            case "test":
                self._options.append(options)
                return "(?(?=" if text == "(?(" else text
        if text != "(":
            return text
        if "n" in options:
            return "(?:"
        self._unnamed_count += 1
        return f"(?P<_{self._unnamed_count}>"

    def _switch_options(self, letters: str, *, is_scoped: bool) -> str:
        """Apply inline option `letters` such as "i-s", and return their translation.

        With `is_scoped` they open a group, as in (?i-s:…). Otherwise they hold to the end of the enclosing group.
        """
        options = self._options.pop()
        for sign, run in re.findall("([+-]?)([a-z]+)", letters):
            options = options - set(run) if sign == "-" else options | set(run)
        if not is_scoped:
            self._options.pop()
        self._options.append(options)
        on = "".join(flag for flag in "ims" if flag in options)
        off = "".join(flag for flag in "ims" if flag not in options)
        flags = f"{on}-{off}" if off else on
        return f"(?{flags}:" if is_scoped else f"(?{flags})"

    def _read_character_class(self) -> str:
        """Translate a class whose [ was just read. A subtraction, as in [a-z-[aeiou]], becomes a lookahead."""
        negation = "^" if self._source.startswith("^", self._position) else ""
        self._position += len(negation)
        items: list[str] = []
        subtracted = ""
        while item := _NEXT_CLASS_ITEM.match(self._source, self._position):
            self._position = item.end()
            if item[0] == "]" and items:
                whole = f"[{negation}{''.join(items)}]"
                return f"(?:(?!{subtracted}){whole})" if subtracted else whole
            if item[0] == "-" and items and self._source.startswith("[", self._position):
                self._position += 1
                subtracted = self._read_character_class()
            else:
                items.append("-" if item[0] == "-" else _translate_character(item[0]))
        raise ValueError("not a regular expression: a [ is never closed")

    def _number_groups(self) -> dict[str, str]:
        """Map each group's .NET name and .NET number to its name in the translated pattern."""
        groups = {name: _to_group_name(name) for name in (*map(str, range(1, self._unnamed_count + 1)), *self._names)}
        number = self._unnamed_count + 1
        for name in (name for name in self._names if not name.isdecimal()):
            while str(number) in groups:
                number += 1
            groups[str(number)] = _to_group_name(name)
        return groups


def _to_group_name(name: str) -> str:
    return f"_{name}" if name.isdecimal() else name


def _resolve_reference(reference: _Reference, groups: dict[str, str]) -> str:
    if reference.group in groups:
        return reference.template.format(groups[reference.group])
    if reference.fallback is None:
        raise ValueError(f'not a regular expression: there is no group "{reference.group}" to refer to')
    return reference.fallback


def _translate_character(text: str) -> str:
    """Translate one literal character or one escape, such as \\d or \\p{IsGreek}."""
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
