"""Builds URL templates, such as "?page={page}", from example URLs, common conventions and a page's scripts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sitecrawler.extract.urls import join_url
from sitecrawler.lists.infer.draft import escape_braces

PAGE_PARAMETER = re.compile(
    r"(?:cur(?:r|rent)?|to|go|now)?_?page_?(?:d|no|num(?:ber)?|index|now|id)?|p[gn]?", re.IGNORECASE
)
# The groups are a folder, and optionally a file's stem, the suffix "_1" and its extension.
STATIC_PAGE_URL = re.compile(r"(.*/)(?:([\w-]+?)(_1)?\.([sj]?html?))?")

_NUMBER = re.compile(r"(?<!%)(?<!%\d)(\d+)")
_MIN_PAGE_SIZE = 5
_COMMON_PARAMETERS = ("page", "pageNo", "pageNum", "currentPage", "pageIndex", "p")

_JS_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_JS_CALL = re.compile(r"([A-Za-z_$][\w$]*)\s*\(([^()]*)\)")
_JS_ARGUMENT = re.compile(rf"{_JS_STRING}|[^,\s]+")
_JS_TERM = re.compile(rf"{_JS_STRING}|\w*\(\s*\w+(?:\s*-\s*1)?\s*\)|[\w$.]+")
_JS_CONCATENATION = re.compile(rf"(?<![\w$.])(?:{_JS_TERM.pattern})(?:\s*\+\s*(?:{_JS_TERM.pattern}))+")
_URL_LIKE = re.compile(r"[^\s<>]*(?:[?/]|\.[a-z]{3,5}\b)[^\s<>]*")
_URL_ARGUMENT = re.compile(r"(?:https?://|\.{0,2}/)\S+|[\w/-]+\.[a-z]{3,5}(?:\?\S*)?")
_MAX_FUNCTION_LENGTH = 1500


def derive_template(urls: Mapping[int, str]) -> dict[str, Any] | None:
    """Return the `pages` config keys that produce each of `urls` from its page number, or None if no template does.

    The keys are `url`, and `size` if the URLs count rows and not pages.
    """
    first_number, first_url = min(urls.items())
    pieces = _NUMBER.split(escape_braces(first_url))
    origin_pieces = len(_NUMBER.split("/".join(first_url.split("/", 3)[:3])))
    for index in reversed(range(origin_pieces, len(pieces), 2)):
        before, after = "".join(pieces[:index]), "".join(pieces[index + 1 :])
        size = int(pieces[index]) // max(first_number - 1, 1)
        counters = [("page", 1, 1), ("page0", 0, 1)]
        if size >= _MIN_PAGE_SIZE:
            counters.append(("offset", 0, size))
        for name, start, step in counters:
            if all(f"{before}{start + step * (page - 1)}{after}" == escape_braces(url) for page, url in urls.items()):
                return {"url": f"{before}{{{name}}}{after}"} | ({"size": size} if step > 1 else {})
    return None


def iter_parameter_templates(url: str) -> Iterator[str]:
    """Yield `url` with "{page}" for each page parameter that is 1 in it, or "{page0}" for each that is 0."""
    for name, value in re.findall(r"[?&](\w+)=([01])(?=&|$)", url):
        if PAGE_PARAMETER.fullmatch(name):
            yield set_parameter(url, name, "{page}" if value == "1" else "{page0}")


def iter_common_templates(url: str, *, has_pager: bool) -> Iterator[str]:
    """Yield the templates that sites commonly use for the pages after `url`.

    Each costs a request to test, so few are given unless the page `has_pager`. Without a pager, a name such as
    list_1.html may mean category 1 and not page 1.
    """
    yield from iter_parameter_templates(url)
    if match := STATIC_PAGE_URL.fullmatch(url):
        folder, stem, is_numbered = escape_braces(match[1]), match[2] or "index", bool(match[3])
        extension = match[4] or "html"
        if has_pager or (stem == "index" and not is_numbered):
            if not is_numbered:
                yield f"{folder}{stem}_{{page0}}.{extension}"
            yield f"{folder}{stem}_{{page}}.{extension}"
            if stem == "index":
                yield f"{folder}page/{{page}}/"
        if has_pager:
            yield from (f"{folder}{stem}{separator}{{page}}.{extension}" for separator in ("", "-"))
    if has_pager:
        yield from (set_parameter(url, name, "{page}") for name in _COMMON_PARAMETERS)


def set_parameter(url: str, name: str, placeholder: str) -> str:
    """Return `url` as a template in which the query parameter `name` is `placeholder`. A missing one is appended."""
    path, _, query = escape_braces(url).partition("?")
    new = f"{name}={placeholder}"
    parameters = [
        new if parameter.partition("=")[0] == name else parameter for parameter in query.split("&") if parameter
    ]
    return f"{path}?{'&'.join(parameters if new in parameters else [*parameters, new])}"


def resolve_template(base_url: str, template: str) -> str:
    """Make a relative URL template absolute, keeping its placeholders unescaped."""
    url = join_url(base_url, re.sub(r"\{(\w+)\}", r"~~\1~~", template)) or ""
    return re.sub(r"~~(\w+)~~", r"{\1}", escape_braces(url))


def shorten_template(template: str, start_url: str) -> str:
    """Make an absolute URL template relative to `start_url` where possible, as a person would write it."""
    url = start_url.partition("#")[0].partition("?")[0]
    if template.startswith(f"{url}?"):
        return template.removeprefix(url)
    from_folder = template.removeprefix(url[: url.rindex("/") + 1])
    if from_folder != template and re.match(r"[\w{][^:/]*(?:/|$)", from_folder):
        return from_folder
    from_root = template.removeprefix("/".join(url.split("/", 3)[:3]))
    return from_root if re.match("/[^/]", from_root) else template


@dataclass(frozen=True, slots=True)
class ScriptCall:
    """Holds the JavaScript call that a link makes, such as goPage(2), with its arguments unquoted."""

    name: str
    arguments: tuple[str, ...]

    @property
    def url(self) -> str | None:
        """The first argument that is a URL, as in turn(this, '/news/list-2.html')."""
        return next(filter(_URL_ARGUMENT.fullmatch, self.arguments), None)


def parse_script_call(code: str) -> ScriptCall | None:
    """Return the first call in JavaScript `code` that has arguments, other than void(0)."""
    for name, arguments in _JS_CALL.findall(code):
        if name != "void" and arguments.strip():
            return ScriptCall(name, tuple(argument.strip("'\"") for argument in _JS_ARGUMENT.findall(arguments)))
    return None


class ScriptFunction:
    """Works out what a JavaScript function on the page does with its arguments, by pattern and without running it.

    Nothing is found for a function that is defined in an external script.
    """

    def __init__(self, scripts: str, call: ScriptCall) -> None:
        name = re.escape(call.name)
        match = re.search(rf"(?:function\s+{name}|{name}\s*[=:]\s*function)\s*\(([^()]*)\)\s*\{{", scripts)
        self._scripts = scripts
        self._parameters = re.findall(r"[\w$]+", match[1]) if match else []
        self._arguments = dict(zip(self._parameters, call.arguments, strict=False))
        self._body = re.split(r"\bfunction\s+\w", scripts[match.end() :][:_MAX_FUNCTION_LENGTH])[0] if match else ""

    def iter_url_templates(self, placeholders: dict[int, str]) -> Iterator[str]:
        """Yield each URL that the function concatenates, with `placeholders` for the arguments at those positions."""
        by_parameter = {
            name: placeholders[index] for index, name in enumerate(self._parameters) if index in placeholders
        }
        for concatenation in _JS_CONCATENATION.findall(self._body):
            values = [self._evaluate(term, by_parameter) for term in _JS_TERM.findall(concatenation)]
            template = "".join(filter(None, values))
            if None not in values and "{" in template and _URL_LIKE.fullmatch(template):
                yield template

    def find_assigned_field(self, position: int) -> str | None:
        """Return the name or id of the form field to which the function assigns its argument at `position`."""
        if position >= len(self._parameters):
            return None
        parameter = re.escape(self._parameters[position])
        match = re.search(rf"""(\w+)["'\])0\[]*\.(?:value\s*=\s*|val\(\s*){parameter}\b""", self._body)
        return match[1] if match else None

    def _evaluate(self, term: str, placeholders: dict[str, str]) -> str | None:
        """Return the text of a JavaScript string, parameter or constant, or None if it is unknown.

        A parameter in `placeholders` gives its placeholder, and the page number minus 1 gives "{page0}".
        """
        if term[0] in "'\"":
            return escape_braces(term[1:-1])
        name, minus, _ = "".join(term.rpartition("(")[2].rstrip(")").split()).partition("-")
        if name in placeholders:
            if not minus:
                return placeholders[name]
            return "{page0}" if placeholders[name] == "{page}" else None
        if name in self._arguments:
            return escape_braces(self._arguments[name])
        constant = re.search(rf"(?<![\w.]){re.escape(name)}\s*=\s*({_JS_STRING}|\d+)\s*[;,\n]", self._scripts)
        return escape_braces(constant[1].strip("'\"")) if constant else None
