"""Tests that errors and health reasons, which are written in English, are recognised and translated."""

import random
from string import Formatter

import pytest

from scripts import error_messages
from scripts.error_messages import extract_errors
from sitecrawler.i18n import Translator, errors

translate = Translator("zh").translate_message
URL = "http://a.test/list?a=1"


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("connection refused", "连接被拒绝"),
        ("Page 2 failed: HTTP 404 Not Found", "第 2 页获取失败：HTTP 404（页面不存在）"),
        (f"No start page could be had.\n  {URL}: connection refused", f"起始页全部无法获取。\n  {URL}：连接被拒绝"),
        ("The page of 1 new row cannot be fetched so far.", "有 1 个新条目的详情页至今无法获取。"),
        ("The page of 1,200 new rows cannot be fetched so far.", "有 1,200 个新条目的详情页至今无法获取。"),
        ('a.yaml:3: Unknown key "item". Did you mean "items"?', "a.yaml:3：未知配置项“item”。是否想写“items”？"),
        ('a.yaml:1: Missing "start", the address of page 1.', "a.yaml:1：缺少“start”，即第 1 页的地址。"),
        ("a.xml:4: <Title> is given twice.", "a.xml:4：<Title> 出现了两次。"),
        ("held back: gave an empty page", "暂未保存：返回了空白页"),
        ("The webhook at http://a.test answered HTTP 500.", "Webhook（http://a.test）返回 HTTP 500。"),
        # An earlier version stored this.
        ("The reply is not JSON.", "响应不是 JSON。"),
        # What is quoted is left alone, though it has sentences, braces or a known message.
        ('It says: "Closed. Try {0} again". Try again later.', "页面显示：“Closed. Try {0} again”。请稍后再试。"),
        ('No link on it is called "connection refused".', "页面上没有名为“connection refused”的链接。"),
        ("Page 2 failed: something unheard of. Nor this.", "第 2 页获取失败：something unheard of。Nor this."),
    ],
)
def test_a_message_is_translated_with_what_it_nests(english, chinese):
    assert (translate(english), Translator("en").translate_message(english)) == (chinese, english)


@pytest.mark.parametrize(
    "text",
    ["", "\n", "It was odd. The other thing gave up. ", "has an unknown fault", "many pages", "pages:\n  next: a"],
)
def test_unknown_text_stays_as_it_is(text):
    assert translate(text) == text


def test_every_pattern_is_recognised_and_keeps_its_values():
    for pattern in errors.load_patterns("zh"):
        values = [str(7001 + number) for number in range(len(pattern.names))]
        english = "".join(literal + value for literal, value in zip(pattern.literals, [*values, ""], strict=True))
        chinese = translate(english)
        assert chinese != english
        assert all(value in chinese for value in values), english
        assert {name for _, name, _, _ in Formatter().parse(pattern.translation)} - {None} == set(pattern.names)


def test_any_text_takes_a_bounded_number_of_steps(monkeypatch):
    patterns, chooser, calls = errors.load_patterns("zh"), random.Random(1), []
    pieces = [literal for pattern in patterns for literal in pattern.literals] + [": ", ", ", '"', "{", "\n", ". "] * 50
    match = errors.Pattern.match
    monkeypatch.setattr(errors.Pattern, "match", lambda *arguments: calls.append(1) or match(*arguments))
    for text in ("gave " * 399, "a: b, c; " * 200, "".join(chooser.choices(pieces, k=5000))):
        calls.clear()
        assert translate(text).count("\n") == text.count("\n")
        assert 0 < len(calls) <= 400 * len(patterns)


def test_the_extractor_finds_sentences_and_skips_the_rest(tmp_path):
    (tmp_path / "http.py").write_text('''
"""This is a docstring."""
def fail(path, count, is_sure):
    logger.info("This is logged only")
    select("a[href] > span, div b")
    verb = "is gone" if is_sure else "may be gone"
    raise PageError(f"{path}: the {{page}} {verb}. It had {pluralize(count, 'link')}.\\nAsk again.")
''')
    assert {message.id for message in extract_errors(tmp_path) if message.id} == {
        *("is gone", "may be gone", "the {{page}} is gone", "the {{page}} may be gone"),
        *("It had {0}", ("{n} link", "{n} links"), "Ask again"),
    }


def test_every_error_is_translated():
    assert error_messages.main() == 0
