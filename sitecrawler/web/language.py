"""The words of the pages, in the browser's language."""

import tomllib
from pathlib import Path

from flask import request

WORDS = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in Path(__file__).parent.glob("languages/*.toml")}


def language() -> str:
    # Not best_match(), which prefers an exact "en" to a "zh-CN" that comes before it.
    wishes = sorted(request.accept_languages, key=lambda wish: -wish[1])
    return next((tag[:2].lower() for tag, weight in wishes if weight and tag[:2].lower() in WORDS), "en")


def translate(key: str, **values: object) -> str:
    """In the words, {s} is the plural ending for {n}."""
    section, name = key.split(".")
    return str(WORDS[language()][section][name].format(s="s" * (values.get("n") != 1), **values))
