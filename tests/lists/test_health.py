"""Tests when a list counts as quiet."""

from datetime import date, timedelta

import pytest

from sitecrawler.lists.list_queries import has_gone_quiet

TODAY = date(2026, 6, 1)


@pytest.mark.parametrize(
    ("days_ago", "is_quiet"),
    [
        pytest.param([10, 11, 12, 13], False, id="daily, over a holiday"),
        pytest.param([15, 16, 17, 18], True, id="daily, and stopped"),
        pytest.param([15, 16, 17, 900], True, id="an old pinned row does not lengthen the usual gap"),
        pytest.param([100, 130, 160], False, id="monthly"),
        pytest.param([160, 190, 220], True, id="monthly, and stopped"),
        pytest.param([0], False, id="undated, first collected today"),
        pytest.param([], True, id="never had a row"),
    ],
)
def test_a_list_is_quiet_relative_to_its_usual_gap_between_rows(days_ago, is_quiet):
    assert has_gone_quiet([TODAY - timedelta(days) for days in days_ago], TODAY) is is_quiet
