"""Works out what a page's JavaScript does with a page number or a row's id, by pattern and without running it.

Nothing is found in an external script.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.lists.infer.draft import escape_braces

_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,300}+"|'(?:[^'\\\n]|\\.){0,300}+')"""
_CALL = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]*)\s*\(([^()]*)\)")
_ARGUMENT = re.compile(rf"{_STRING}|[^,\s]+")
# A term is a string, or a name with the brackets after it, as in (page - 1) and url.substring(0, url.indexOf("?")).
_BRACKETS = r"\((?:[^()\"'\n]|" + _STRING + r"|\([^()\n]{0,40}\)){0,60}+\)"
_TERM = re.compile(rf"{_STRING}|(?:[\w$.]++|{_BRACKETS}){{1,8}}+")
_CONCATENATION = re.compile(rf"(?<![\w$.])(?=((?:{_TERM.pattern})(?:\s*\+\s*(?:{_TERM.pattern})){{1,30}}+))")
_CONSTANT = re.compile(rf"(?<![\w$.])([\w$]++)\s*=\s*({_STRING}|\d+)\s*[;,\n]")
_TEMPLATE_LITERAL = re.compile(r"`([^`'\n]{1,300})`")
_ASSIGNMENT = re.compile(r"""\b(\w+)["'\])0\[]*\.(?:value\s*=(?!=)|val\()\s*([^;\n}]{1,60})""")
_VARIABLE = re.compile(r"(?:\w*\()*\s*([\w$.]+)[\s)]*(?:([-+])\s*1)?[\s)]*(?:\.toString\(\))?")
_PAGE_VARIABLE = re.compile(
    r"(?!.*(?:size|count|total|url|name|path|href|prefix))(?:.*(?:page|curr).*|(?:.*\.)?(?:[pni]|num|index))", re.I
)
_URL_AROUND_PLACEHOLDER = re.compile(r"""(?<![^\s<>"'])[^\s<>"']*\{\w+\}[^\s<>"']*""")
_URL_LIKE = re.compile(r"[?&/]|\.[a-z]{3,5}\b")
_URL_ARGUMENT = re.compile(r"(?:https?://|\.{0,2}/)\S+|[\w/-]+\.[a-z]{3,5}(?:\?\S*)?")
_MAX_FUNCTION_LENGTH = 1500
_MAX_CODE_LENGTH = 200_000
_NEARBY = 200

# This stands in a template for a value that the script works out, such as the page's own address.
UNKNOWN = "\0"


@dataclass(frozen=True, slots=True)
class ScriptCall:
    """Holds the JavaScript call that a link makes, such as goPage(2), with its arguments unquoted."""

    name: str
    arguments: tuple[str, ...]

    @property
    def url(self) -> str | None:
        """Return the first argument that is a URL, as in turn(this, '/news/list-2.html')."""
        return next(filter(_URL_ARGUMENT.fullmatch, self.arguments), None)


def parse_script_call(code: str) -> ScriptCall | None:
    """Return the first call in JavaScript `code` that has arguments, other than void(0)."""
    for name, arguments in _CALL.findall(code):
        if name != "void" and arguments.strip():
            return ScriptCall(name, tuple(argument.strip("'\"") for argument in _ARGUMENT.findall(arguments)))
    return None


class Script:
    """Finds the URLs that a piece of a page's scripts builds, and the form fields that it fills."""

    def __init__(self, scripts: str, code: str, variables: dict[str, str] | None = None) -> None:
        """Prepare to read `code`, with the constants of all `scripts` and a template's text for each of `variables`.

        Without `variables`, any variable that is named like a page number is taken for one.
        """
        self._constants = dict(reversed(_CONSTANT.findall(scripts))) if code else {}
        self._variables = variables
        self._code = _TEMPLATE_LITERAL.sub(
            lambda literal: "'" + re.sub(r"\$\{(.*?)\}", r"'+(\1)+'", literal[1]) + "'", code[:_MAX_CODE_LENGTH]
        )

    @classmethod
    def from_call(cls, scripts: str, call: ScriptCall, placeholders: dict[int, str]) -> "Script":
        """Return the function that `call` calls, with `placeholders` for the arguments at those positions."""
        name = re.escape(call.name)
        match = re.search(rf"(?:function\s+{name}|{name}\s*[=:]\s*function)\s*\(([^()]*)\)\s*\{{", scripts)
        if not match:
            return cls(scripts, "")
        values = [placeholders.get(position, escape_braces(text)) for position, text in enumerate(call.arguments)]
        body = re.split(r"\bfunction\s+\w", scripts[match.end() :][:_MAX_FUNCTION_LENGTH])[0]
        return cls(scripts, body, dict(zip(re.findall(r"[\w$]+", match[1]), values, strict=False)))

    def iter_url_templates(self, *, only_navigated: bool = False) -> Iterator[str]:
        """Yield each URL that the code concatenates with a placeholder, even within HTML. It may contain `UNKNOWN`.

        With `only_navigated`, `location` must be used nearby, which leaves out the URLs of APIs.
        """
        end = 0
        for match in _CONCATENATION.finditer(self._code):
            if match.start() >= end and ("'" in match[1] or '"' in match[1]):
                end = match.end(1)
                if not only_navigated or "location" in self._code[max(match.start() - _NEARBY, 0) : end + _NEARBY]:
                    text = "".join(map(self._evaluate, _TERM.findall(match[1])))
                    yield from filter(_URL_LIKE.search, _URL_AROUND_PLACEHOLDER.findall(text))

    def iter_filled_fields(self) -> Iterator[tuple[str, str]]:
        """Yield the name or id of each form field that the code fills with a page number, and its placeholder."""
        for field, expression in _ASSIGNMENT.findall(self._code):
            if (value := self._evaluate(expression)) in ("{page}", "{page0}"):
                yield field, value

    def _evaluate(self, term: str) -> str:
        """Return the text of a JavaScript string, variable or constant, or else `UNKNOWN`."""
        if term[0] in "'\"":
            return escape_braces(term[1:-1].replace("\\", "").replace("&amp;", "&"))
        if term == "1":  # In index + 1 + ".html", this is added to the number.
            return ""
        if not (variable := _VARIABLE.fullmatch(term)):
            return UNKNOWN
        name, sign = variable.groups("")
        constant = escape_braces(self._constants.get(name, UNKNOWN).strip("'\""))
        if self._variables is None and _PAGE_VARIABLE.fullmatch(name) and not re.search("[a-z/]", constant):
            return "{page0}" if sign == "-" else "{page}"
        value = (self._variables or {}).get(name, constant)
        return {("{page}", "-"): "{page0}", ("{page0}", "+"): "{page}"}.get((value, sign), UNKNOWN) if sign else value
