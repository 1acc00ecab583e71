"""Tests applying selectors to nodes, and the errors that this can raise."""

import pytest

from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.extract.selection.selectors import parse_selector

ROWS = '<li id=one><a href="1">One</a><li id=two><a href="(//2">Two</a>'


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("normalize-space(//a)", "Two"),
        ("(//a)[1]", "Two"),
        ("//b | //a", "Two"),
        ("concat(//li/@id, '-', //a)", "two-Two"),
        ("//@id", "two"),
        ("//child::a", "Two"),
        ("//a[@href='(//2']", "Two"),
        ("/html//a", "One"),
    ],
)
def test_xpath_starting_with_two_slashes_searches_only_its_row(xpath, expected):
    _, second = MarkupNode(ROWS).select(parse_selector("li"))
    assert second.select_first(parse_selector(f"xpath:{xpath}")).text == expected


@pytest.mark.parametrize(
    ("selector", "text"),
    [
        ("xpath://a[re:test(., '(')]", ROWS),
        ("xpath://a[re:test(.)]", ROWS),
        ("json:ceil(@)", "1e999"),
    ],
)
def test_selector_that_fails_on_a_page_is_named_in_the_error(selector, text):
    with pytest.raises(SelectorError, match=r"^mine cannot be applied: \w"):
        MarkupNode(text).select(parse_selector(selector, "mine"))


def test_too_deeply_nested_json_is_not_treated_as_json():
    assert MarkupNode("[" * 100_000).data is None
