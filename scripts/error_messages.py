"""Finds the errors and health reasons in the source, and checks their catalogues as `scripts.messages` does the rest.

They are not marked. In the modules that write them, each sentence of each string that reads as English is a message,
and each value of an f-string is a numbered placeholder. A string that only looks like English is translated as itself.

Usage: python -m scripts.error_messages
"""

import ast
import re
import sys
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path

from babel.messages import Catalog

from scripts.messages import PACKAGE, TRANSLATED_LANGUAGES, report
from sitecrawler.i18n.catalogues import ERRORS_FOLDER, read_catalogues

# These are the modules whose errors a browser or a chat may show, by package. The others write only for a terminal.
_MODULES = {
    ".": "exceptions http scheduler stats",
    "compat": "http11",
    "extensions": "closing sandboxes sitemaps",
    "extract": "documents/* facts/model links/sitemaps main_text/layout responses/garbled_text responses/soft_errors "
    "sandbox* selection/* text urls",
    "images": "decoding placeholders",
    "runs": "report source_health stored_lists",
    "store": "misfits runs",
} | dict.fromkeys(["alerts", "config", "crawl", "handlers", "lists", "middlewares", "spiders", "watch"], "**/*")
# Of those, these have only selectors, keys, or text for a config file in their strings.
_EXCLUDED_MODULES = {
    "config": "secrets",
    "crawl": "events task versions",
    "lists": "infer/date_fields infer/draft infer/missing_pager infer/row_finder infer/selectors "
    "parsing/article_parser",
    "middlewares": "rendering/cookies",
    "watch": "causes",
}
# This catalogue is written by hand, for what cannot be extracted, such as the messages of the system and of libraries.
_UNEXTRACTED_CATALOGUE = "unextracted.po"
# What these functions are given is logged, is a regular expression, or is in the other catalogues.
_OTHER_CALLS = re.compile(r"logger\.\w+|re(gex)?\.\w+|(.*\.)?(N?_|[np]?gettext)|.*\.(split|removeprefix|partition)")
# This stands for a value until the values of a sentence are numbered.
_VALUE = "\0"
_SENTENCE_GAP = re.compile(rf"\n|(?<=[.?]) (?=[A-Z{_VALUE}])|(?<=[a-z]\.)(?={_VALUE}$)|(?<={_VALUE}) (?=[A-Z][a-z]+ )")
_EDGES = re.compile(rf"^(?:{_VALUE}(?::{_VALUE})?: |{_VALUE}(?=[A-Z\"])|[ .,;:]|(?<=, )and )+|(?:[:;] |[ .,])+$")
_WORD = re.compile(rf"(?<![^ {_VALUE}])[A-Za-z][a-z]+[,:]?(?![^ {_VALUE}])")
# This matches a regular expression or a selector, but not a sentence that starts with plain words and quotes one.
_CODE = re.compile(r"(?!(?:[A-Za-z]+ ){3}).*(?:\(\?|\w ?\||\\[bd]|\[[@\w]+[\]=(]|::|=>)")


def extract_errors(folder: Path = PACKAGE) -> Catalog:
    """Return the sentences and counted nouns of the modules in `folder` that write errors and health reasons."""
    found = Catalog()
    for path in sorted(_find_files(folder, _MODULES) - _find_files(folder, _EXCLUDED_MODULES)):
        for line, message in _find_messages(ast.parse(path.read_bytes()), {}):
            found.add(message, locations=[(path.relative_to(folder).as_posix(), line)])
    return found


def _find_files(folder: Path, modules: dict[str, str]) -> set[Path]:
    patterns = (f"{package}/{module}.py" for package, names in modules.items() for module in names.split())
    return {path for pattern in patterns for path in folder.glob(pattern)}


def _find_messages(node: ast.AST, choices: dict[str, ast.expr]) -> Iterator[tuple[int, str | tuple[str, str]]]:
    """Yield the line and the msgid of each message under `node`. `choices` has the variables that choose a wording."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Compare() | ast.Assert():
            return
        case ast.Call(func=ast.Name(id="pluralize"), args=[_, ast.Constant(value=str(noun))]):
            yield node.lineno, (f"{{n}} {noun}", f"{{n}} {noun}s")
            return
        case ast.Call(func=function) if _OTHER_CALLS.fullmatch(ast.unparse(function)):
            return
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            choices = {}
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if _is_choice(value):
            choices[name] = value
        case ast.Constant(value=str()) | ast.JoinedStr():
            for text in _spell_out(node, choices):
                yield from ((node.lineno, msgid) for msgid in _split_sentences(text))
            for part in getattr(node, "values", []):
                if isinstance(part, ast.FormattedValue):
                    yield from _find_messages(part.value, choices)
            return
    for child in ast.iter_child_nodes(node):
        yield from _find_messages(child, choices)


def _is_choice(node: ast.expr) -> bool:
    """Return whether an expression chooses between strings, as `"gave" if is_sure else "seems to give"` does."""
    return isinstance(node, ast.IfExp) and all(
        isinstance(branch, ast.JoinedStr) or isinstance(getattr(branch, "value", None), str)
        for branch in (node.body, node.orelse)
    )


def _spell_out(node: ast.expr, choices: dict[str, ast.expr]) -> list[str]:
    """Return each text that an expression can give, with _VALUE for what is known only at run time."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts):
            return ["".join(texts) for texts in product(*(_spell_out(part, choices) for part in parts))]
        case ast.FormattedValue(value=value):
            return _spell_out(value, choices)
        case ast.Name(id=name) if name in choices:
            return _spell_out(choices[name], {})
        case ast.IfExp(body=body, orelse=other) if _is_choice(node):
            return _spell_out(body, choices) + _spell_out(other, choices)
    return [_VALUE]


def _split_sentences(text: str) -> Iterator[str]:
    """Yield a msgid for each sentence of `text` that reads as English, without the punctuation that joins it on."""
    for sentence in _SENTENCE_GAP.split(re.sub(f"{_VALUE}+", _VALUE, text)):
        sentence = _EDGES.sub("", sentence)
        if " " in sentence and _WORD.search(sentence) and not _CODE.match(sentence):
            numbers = count()
            escaped = sentence.replace("{", "{{").replace("}", "}}")
            yield "".join(f"{{{next(numbers)}}}" if character == _VALUE else character for character in escaped)


def main() -> int:
    source, status = extract_errors(), 0
    for language in TRANSLATED_LANGUAGES:
        catalogues = read_catalogues(language, ERRORS_FOLDER)
        for entry in catalogues[_UNEXTRACTED_CATALOGUE]:
            if entry.id:
                source.add(entry.id, locations=[(_UNEXTRACTED_CATALOGUE, entry.lineno or 0)])
        status |= report(source, catalogues, language)
    return status


if __name__ == "__main__":
    sys.exit(main())
