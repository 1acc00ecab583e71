"""Tests the translation of .NET regexes. The expected matches are those of Mono 6.8."""

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.dotnet import translate

# Each case is a pattern, whether white space is ignored, a text, the expected match, and its group 1.
CASES = [
    (r"<A>.</a>", False, "<a>\n</A>", "<a>\n</A>", None),
    (r"(?-i)a", False, "Aa", "a", None),
    (r"(?'n'\d)\k'n'", False, "1233", "33", "3"),
    (r"(?<n>a)\k<n>", False, "aa", "aa", "a"),
    (r"(?<n>a)|(?<n>b)", False, "b", "b", "b"),
    (r"(?<n>a)(b)", False, "ab", "ab", "b"),
    (r"(?<n>a)(b)\1\2", False, "abab abba", "abba", "b"),
    (r"(?n)(a)(?<n>b)", False, "ab", "ab", "b"),
    (r"(?<=a+)b", False, "aab", "b", None),
    (r"a\Z", False, "a\n", "a", None),
    (r"a\z", False, "a\n", None, None),
    (r"[a-z-[aeiou]]+", False, "abcde", "bcd", None),
    (r"[[a]+", False, "b [a]", "[a", None),
    (r"[]a]+", False, "a]", "a]", None),
    (r"a{e}", False, "b a{e}", "a{e}", None),
    (r"a{,2}", False, "aa{,2}", "a{,2}", None),
    (r"\p{IsCJKUnifiedIdeographs}+", False, "a中文", "中文", None),
    (r"\u4e2d\x41\040\cJ\e", False, "中a \n\x1b", "中a \n\x1b", None),
    (r"(a)?(?(1)b|c)", False, "ac", "c", None),
    (r"a(?#no (comment)b", False, "ab", "ab", None),
    ("a b # note\n c", True, "a b abc", "abc", None),
    (r"a\ b[ ]\#", True, "a b #", "a b #", None),
    (r"a (?-x)b c", True, "ab c", "ab c", None),
    (r"(?x:a b) c", False, "ab c", "ab c", None),
    (r"共 (\d+) 条", False, "共 5 条", "共 5 条", "5"),
    (r"共 (\d+) 条", True, "共 5 条", None, None),
]


@pytest.mark.parametrize(("pattern", "ignores_space", "text", "match", "group"), CASES)
def test_a_pattern_matches_what_it_does_in_dotnet(pattern, ignores_space, text, match, group):
    translation = translate(pattern, ignore_white_space=ignores_space)
    result = regex.search(translation.pattern, text)
    assert (result and result[0]) == match
    assert (result[translation.first_group] if result and translation.first_group else None) == group


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"<div>(?<open><div>)*(?<-open></div>)*", "balancing groups"),
        (r"(?'a-b'x)", "balancing groups"),
        (r"(a", "not a regular expression"),
        (r"[a", "never closed"),
        (r"\k<absent>", 'no group "absent"'),
        (r"\h", r".NET has no \h"),
        ("a\\", "ends in"),
    ],
)
def test_a_pattern_is_refused_with_the_reason(pattern, reason):
    with pytest.raises(ValueError, match=regex.escape(reason)):
        translate(pattern)


@given(st.text(r"ab1 #()[]{}<>'?*+|^$\-,:=!kpnxZ", max_size=14), st.booleans())
def test_any_text_is_translated_or_refused(pattern, ignores_space):
    try:
        translation = translate(pattern, ignore_white_space=ignores_space)
    except ValueError:
        return
    assert {translation.first_group, *translation.names} <= {0, *regex.compile(translation.pattern).groupindex}
