"""Defines the analyzers of a server index, from parts that Elasticsearch and OpenSearch both have without plugins.

There are two sets. The documented fields are analyzed for queries that others write, such as Kibana's, which match any
one token of an unquoted word. The fields that sitecrawler itself searches get the tokens of the embedded index.
"""

from collections.abc import Iterator
from typing import Any

from sitecrawler.search.folding import fold_character, get_simplified_forms
from sitecrawler.search.tokens import UNSPACED

Json = dict[str, Any]

# A longer term could exceed Lucene's limit of 32,766 bytes, and the server would reject the whole page.
MAX_TERM_LENGTH = 8000

_CJK = f"[{UNSPACED}]"
# This quick test comes first in a pattern, and spares most characters the slow ones.
_MAY_BE_CJK = r"(?=[\u3005-\x{3ffff}])"
_WORD_CHARACTERS = r"\p{L}\p{M}\p{Nd}\p{Nl}_"
_WORD = f"[{_WORD_CHARACTERS}]"
_NOT_CJK = f"[{_WORD_CHARACTERS}&&[^{UNSPACED}]]"
_LETTER_OR_DIGIT = rf"[\p{{L}}\p{{Nd}}&&[^{UNSPACED}]]"
# The standard tokenizer keeps only letters, so a click letter that no query has stands for a break.
_BREAK_LETTER = "\u01c1"
_MAX_NAME_PARTS = 4

_REWRITES = {
    "spaced_out": (f"{_MAY_BE_CJK}((?<!{_CJK}){_CJK}) (?={_CJK}(?!{_CJK}))", "$1"),
    # These make the same tokens as tokens.py.
    "private_use": ("[\ue000-\uf8ff]", " "),
    "breaks": (rf"{_MAY_BE_CJK}({_CJK})[^\p{{L}}\p{{N}}{UNSPACED}]++(?={_CJK})", "$1\ue000"),
    # These make the standard tokenizer and `word_delimiter_graph` split a text at the same places.
    "iteration_marks": ("々", "仝"),  # The tokenizer takes 々 for a letter, and its old form for a Chinese character.
    "dotted_names": (rf"\.(?<={_LETTER_OR_DIGIT}\.)(?={_LETTER_OR_DIGIT})", "_"),
    "punctuation": (rf"(?![\w\s])[^{_WORD_CHARACTERS}]", "-"),
    "after_cjk": (f"{_MAY_BE_CJK}({_CJK})(?={_NOT_CJK})", "$1-"),
    "before_cjk": (f"{_MAY_BE_CJK}(?<={_NOT_CJK})({_CJK})", "-$1"),
    "breaks_as_letters": (rf"{_MAY_BE_CJK}({_CJK})[-\s]++(?={_CJK})", f"$1 {_BREAK_LETTER} "),
    "breaks_as_spaces": (f"({_CJK})-++(?={_CJK})", "$1 "),
    "all_characters": (f"({_CJK})(?={_CJK})", "$1-"),
    # The last two characters stay together, so a word of two is one token, and can take a wildcard.
    "characters": (f"({_CJK})(?={_CJK}-*+{_WORD})", "$1-"),
}


def build_analysis() -> Json:
    """Return the `analysis` settings of an index."""
    char_filters: Json = {"plain_forms": {"type": "mapping", "mappings": list(_build_folding_rules())}}
    for name, (pattern, replacement) in _REWRITES.items():
        char_filters[name] = {"type": "pattern_replace", "pattern": pattern, "replacement": replacement}
    token = rf"[\p{{L}}\p{{N}}&&[^{UNSPACED}]]++|[\p{{L}}\p{{N}}\ue000]"
    return {
        "char_filter": char_filters,
        "tokenizer": {
            "words": {"type": "pattern", "pattern": token, "group": 0},
            "typed_words": {"type": "pattern", "pattern": rf"{_WORD}(?:\S*{_WORD})?", "group": 0},
        },
        "filter": _build_filters(),
        "analyzer": _build_direct_analyzers() | _build_own_analyzers(),
    }


def _build_filters() -> Json:
    # Its groups capture a part of a name, that part and the next, and so on.
    parts = "(" * _MAX_NAME_PARTS + "[^_]++)" + "(?:_++[^_]++)?)" * (_MAX_NAME_PARTS - 1)
    return {
        "not_too_long": {"type": "truncate", "length": MAX_TERM_LENGTH},
        "pairs": {"type": "cjk_bigram", "output_unigrams": True},
        "name_parts": {
            "type": "pattern_capture",
            "patterns": [f"(?={parts})[^_]++"],
            "preserve_original": True,
        },
        "stem_only_words": {"type": "keyword_marker", "keywords_pattern": "[a-z]*+.+"},
        "as_phrase": {
            "type": "word_delimiter_graph",
            "preserve_original": True,
            "split_on_case_change": False,
            "split_on_numerics": False,
            "stem_english_possessive": False,
            "type_table": ["_ => ALPHA"],
        },
    }


def _build_direct_analyzers() -> Json:
    """Return the analyzers of the documented fields: for their text, for a quoted phrase, and for unquoted words.

    The text gets several tokens at one position: a word and its stem, so that a wildcard finds the word as written; a
    name such as os.path.join, its parts and each run of them; a Chinese character and the pair that it starts.

    An unquoted word of several tokens, such as 招标公告, becomes a graph with two paths: the whole, which matches
    nothing, and its tokens. A server searches such a path as a phrase, where it would otherwise take any one token.
    """
    split = ["iteration_marks", "dotted_names", "punctuation", "after_cjk", "before_cjk"]
    for_text = ["plain_forms", "spaced_out", *split, "breaks_as_letters"]
    with_stems = ["keyword_repeat", "stem_only_words", "porter_stem", "remove_duplicates"]
    return {
        "direct": _define_analyzer(for_text, "standard", ["pairs", "name_parts", *with_stems]),
        "direct_quoted": _define_analyzer(
            [*for_text, "all_characters"], "standard", ["stem_only_words", "porter_stem"]
        ),
        "direct_unquoted": _define_analyzer(
            ["plain_forms", *split, "breaks_as_spaces", "characters"], "typed_words", [*with_stems, "as_phrase"]
        ),
    }


def _build_own_analyzers() -> Json:
    """Return analyzers that make the same tokens as tokens.py and SQLite, so both back ends find the same pages.

    The standard tokenizer would not: it keeps pg_dump and 3.11 whole, and finds 国人 in 中国，人民.
    """
    char_filters = ["plain_forms", "private_use", "spaced_out", "breaks"]
    return {
        "words": _define_analyzer(char_filters, "words", ["not_too_long"]),
        "stems": _define_analyzer(char_filters, "words", ["not_too_long", "porter_stem"]),
    }


def _define_analyzer(char_filters: list[str], tokenizer: str, filters: list[str]) -> Json:
    return {"type": "custom", "char_filter": char_filters, "tokenizer": tokenizer, "filter": ["lowercase", *filters]}


def _build_folding_rules() -> Iterator[str]:
    """Yield the rules of a `mapping` character filter that folds text as folding.py does, apart from its case."""
    codes = *range(0x80, 0x3030), *range(0xFB00, 0xFF5B), *range(0xE0100, 0xE01F0)
    for character in (*map(chr, codes), *get_simplified_forms()):
        if (plain := fold_character(character)) not in (character, character.lower()):
            yield f"{character}=>{plain}"
