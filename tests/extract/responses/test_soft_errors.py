"""Tests the detection of soft errors, and the text comparisons that the guard uses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.responses.garbled_text import has_many_replacements, is_garbled, is_mojibake
from sitecrawler.extract.responses.soft_errors import (
    SoftError,
    detect_soft_error,
    find_numbers,
    remove_numbers,
    remove_request_ids,
)
from sitecrawler.extract.text import has_most_title_words, measure_overlap


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("系统维护中，请稍后再试", SoftError.MAINTENANCE),
        ("该域名正在出售", SoftError.PARKED),
        ("404\nNothing here", SoftError.NOT_FOUND),
        ("Checking your browser before accessing", SoftError.CAPTCHA),
        ("Room 404 is booked", None),
        ("本项目因投标人不足，异常终止。", None),
        ("Maintenance of a diesel engine. " * 60, None),
    ],
)
def test_soft_error_is_detected_by_the_wording_of_a_short_text(text, kind):
    assert detect_soft_error(text) is kind


@pytest.mark.parametrize(
    ("title", "text", "is_shown"),
    [
        ("【教务处】关于2026年寒假安排的通知", "关于2026年寒假安排的通知\n各单位", True),
        ("关于2026年寒假安排的通知", "通知公告\n系统升级的通知", False),
        ("Notice 31", "Notice: back soon", False),
        ("", "anything", False),
    ],
)
def test_text_contains_a_title_if_it_has_most_of_its_words(title, text, is_shown):
    assert has_most_title_words(title, text) is is_shown


@given(st.text(), st.text())
def test_overlap_is_complete_when_lines_are_only_added(old, added):
    assert measure_overlap(old, f"{added}\n{old}\n{added}") == 1
    assert 0 <= measure_overlap(old, added) <= 1


@given(st.uuids(), st.integers(0, 10**9), st.ip_addresses(v=4))
def test_numbers_and_request_ids_are_removed(request, number, address):
    assert remove_numbers(f"Ray {request} no. {number} from {address}", ()) == "Ray  no.  from "
    assert remove_request_ids(f"Lot {number} at 09:15:59, ray {request}") == f"Lot {number} at , ray "


def test_numbers_of_the_stored_page_are_kept():
    assert remove_numbers("Page 7, request 8812", find_numbers("Old page 7")) == "Page 7, request "


def test_text_is_garbled_only_if_much_of_it_is_lost():
    assert has_many_replacements("招标公告".encode("gbk").decode(errors="replace"))
    assert not has_many_replacements(
        "关于放假的通\ufffd 关于开学的通\ufffd 关于考试的通\ufffd" + "各单位请遵照执行" * 5
    )


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "big5"])
def test_chinese_that_is_read_as_western_text_is_mojibake(encoding):
    assert is_mojibake("招商公告 2026".encode(encoding).decode("cp1252", errors="replace"))


@pytest.mark.parametrize("text", ["Þórður á Ísafirði", "«Été» — “déjà”…", "••••••••", "招标公告"])
def test_real_text_is_not_mojibake(text):
    assert not is_mojibake(text)


def test_replacement_characters_are_garbled_text_only_after_decoding_errors():
    text = "招标公告".encode("gbk").decode(errors="replace")
    assert is_garbled(text, has_decoding_errors=True)
    assert not is_garbled(text, has_decoding_errors=False)


def test_wrong_encoding_garbles_only_non_ascii_text():
    assert is_garbled("鎷涙爣", has_decoding_errors=False, has_wrong_encoding=True)
    assert not is_garbled("Notice", has_decoding_errors=False, has_wrong_encoding=True)
