"""Tests the translator, and that the catalogues agree with the source."""

import subprocess
import sys
from io import StringIO

import pytest
from babel.messages.pofile import read_po

from scripts.messages import TRANSLATED_LANGUAGES, extract_marked, find_faults, find_missing, format_entries
from sitecrawler.i18n import Translator, get_locale_language
from sitecrawler.i18n.catalogues import read_catalogues


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_the_catalogues_agree_with_the_source(language):
    source, catalogues = extract_marked(), read_catalogues(language)
    assert format_entries(find_missing(source, catalogues), language) == ""
    assert list(find_faults(source, catalogues)) == []


def test_the_check_finds_each_kind_of_fault(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/a.html").write_text("{{ _('Open') }} {{ ngettext('{n} cat', '{n} cats', 2) }}")
    (tmp_path / "a.py").write_text("t.gettext('Hello {name}', name=1), N_('Blank'), pgettext('door', 'Open')")
    files = {
        "a.po": 'msgid "Open"\nmsgstr "开"\nmsgid "Hello {name}"\nmsgstr "你好 {nom}"\nmsgid "Blank"\nmsgstr ""',
        "b.po": 'msgid "Open"\nmsgstr "打开"\nmsgid "Old"\nmsgstr "旧"',
    }
    source, catalogues = extract_marked(tmp_path), {name: read_po(StringIO(files[name]), "zh") for name in files}
    assert [message.id for message in find_missing(source, catalogues)] == ["Blank", "Open", ("{n} cat", "{n} cats")]
    assert list(find_faults(source, catalogues)) == [
        "a.po:3: the placeholders differ from those of 'Hello {name}'",
        "b.po:1: a.po translates 'Open' in another way",
        "b.po:3: nothing uses 'Old'",
    ]


@pytest.mark.parametrize(
    ("language", "count", "expected"), [("en", 1, "1 page"), ("en", 1200, "1,200 pages"), ("zh", 1200, "1,200 个页面")]
)
def test_a_count_chooses_the_form(language, count, expected):
    assert Translator(language).ngettext("{n:,} page", "{n:,} pages", count) == expected


def test_an_unknown_message_stays_english_and_a_value_stays_text():
    assert Translator("zh").gettext("Unheard of {name}", name="{x} %s") == "Unheard of {x} %s"


def test_english_does_not_import_babel():
    program = "import sys, sitecrawler.i18n as i; i.Translator('en').gettext('Search'); print('babel' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8", "LC_CTYPE": "C.UTF-8"}, "zh"),
        ({"LANG": "en_US.UTF-8", "LC_CTYPE": "zh_CN.UTF-8"}, "en"),
        ({"LC_ALL": "zh_TW.UTF-8", "LC_MESSAGES": "C"}, "zh"),
        ({"LANGUAGE": "zh_CN:en", "LANG": "en_US.UTF-8"}, "zh"),
    ],
)
def test_the_locale_is_read_as_gettext_reads_it(monkeypatch, variables, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LC_CTYPE", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert get_locale_language() == language
