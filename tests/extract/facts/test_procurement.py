import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from benchmarks.facts import report, score
from sitecrawler.extract.facts.notices.text import ELLIPSIS, MAX_CHARACTERS, MAX_QUOTE_CHARACTERS
from sitecrawler.extract.facts.procurement import read_procurement_facts
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.items import ATTACHMENT_MARK, Page
from tests.support.user import CHECKOUT, require

REAL_NOTICES = Path(os.environ.get("REAL_NOTICES") or CHECKOUT.parent / "shared/notices")
NOTICES = yaml.safe_load((Path(__file__).parents[2] / "data" / "notices.yaml").read_text(encoding="utf-8"))
TITLE = "办公家具采购项目招标公告"


def make_page(title, text, attachments=(), **more):
    files = [{"path": f"files/{number}.pdf"} for number in range(len(attachments))]
    other_text = "\n".join(f"{ATTACHMENT_MARK}{number}.pdf\n{text}" for number, text in enumerate(attachments))
    text = text.replace(" | ", "\t").replace(" |\n", "\t\n").strip("\n")
    return Page(
        url="http://h.test/",
        site="h.test",
        title=title,
        text=text,
        depth=0,
        files=files,
        other_text=other_text,
        extractor="x",
        **more,
    )


def read(*arguments, **options):
    return {name: fact.value for name, fact in read_procurement_facts(make_page(*arguments, **options)).items()}


@pytest.mark.parametrize("name", NOTICES)
def test_a_page_gives_exactly_its_facts(name):
    expected = NOTICES[name]["facts"]
    if "budget" in expected or "amount" in expected:
        expected = {"currency": "CNY", **expected}
    assert read(NOTICES[name]["title"], NOTICES[name]["text"]) == expected


def test_real_notices_reach_the_targets_for_precision_and_recall():
    require(REAL_NOTICES.is_dir(), "set REAL_NOTICES to a folder of saved notices with their answers")
    answers = json.loads((REAL_NOTICES / "answers.json").read_bytes())
    assert answers
    assert report("Real notices", score(REAL_NOTICES, answers, answers, show_errors=True))


def test_a_quote_has_the_label_and_the_words_of_the_value():
    facts = read_procurement_facts(make_page(TITLE, "预算金额（万元）：35\n投标截止时间：2026年5月8日9时，逾期不收"))
    assert facts["budget"].quote == f"预算金额（万元）{ELLIPSIS}35"
    assert facts["deadline"].quote == "投标截止时间:2026年5月8日9时"


@pytest.mark.parametrize(
    ("line", "budget"),
    [
        ("预算金额（万元）：36。58", 365_800),
        ("预算金额（萬元）：3602.56", 36_025_600),
        ("预算金额（万元）：36。2、资金来源：财政", 360_000),
        ("预算金额：2千亿元", 200_000_000_000),
    ],
)
def test_an_amount_keeps_its_decimals_and_its_whole_unit(line, budget):
    assert read(TITLE, f"项目编号：A-2026-8\n{line}")["budget"] == budget


def test_struck_out_words_are_not_read():
    html = (
        f"<h1>{TITLE}</h1><p>项目编号：A-2026-8<p>投标截止时间：2026年5月<del>8</del>18日9时"
        '<p>预算金额：<span style="text-decoration: line-through">9万元</span>8万元'
    )
    parsed = parse_page(HtmlSource("http://h.test/", html))
    facts = read(parsed.title, parsed.text, markup=parsed.markup)
    assert (facts["number"], facts["budget"], facts["deadline"]) == ("A-2026-8", 80000, "2026-05-18T09:00:00")


def test_the_fields_of_a_row_supply_what_the_page_lacks():
    facts = read(
        TITLE, "预算金额：8万元", fields={"预算": "9万元", "截止时间": "2026-05-08 09:00", "buyer": "云溪县图书馆"}
    )
    assert (facts["budget"], facts["deadline"], facts["buyer"]) == (80000, "2026-05-08T09:00:00", "云溪县图书馆")


@pytest.mark.parametrize(
    ("title", "text", "attachments", "budget"),
    [
        (TITLE, "详见附件", ["预算金额：9万元"], 90000),
        ("办公家具", "", ["招标公告\n项目编号：A-2026-8\n预算金额：9万元"], 90000),
        (TITLE, "预算金额：8万元", ["预算金额：9万元"], 80000),
        (TITLE, "预算金额：8万元\n预算金额：7万元", ["预算金额：9万元"], None),
        (TITLE, "详见附件", ["预算金额：9万元", "预算金额：6万元"], None),
        (TITLE, "项目编号：A-2026-8", ["项目编号：B-2025-1\n预算金额：9万元"], None),
        ("年度报告", "详见附件", ["预算金额：9万元，用于采购。"], None),
    ],
)
def test_an_attachment_supplies_only_what_the_page_does_not_mention(title, text, attachments, budget):
    assert read(title, text, attachments).get("budget") == budget


def test_lines_that_a_pdf_wraps_are_joined():
    text = "办公家具采购项目的潜在投标人应在交易平台获取招标文件，并于2026年5月8日9时前递\n交投标文件。"
    assert read(TITLE, text, content_type="application/pdf")["deadline"] == "2026-05-08T09:00:00"


def test_another_page_loads_no_library_of_numerals():
    program = """
import sys
from sitecrawler.extract.facts.procurement import Page, read_procurement_facts
assert not read_procurement_facts(Page(url="u", site="s", title="年报", text="收入壹佰万元", depth=0))
assert "cn2an" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_shuffled_and_cut_notices_raise_nothing_and_have_short_quotes():
    rng = random.Random(21)
    lines = [line for notice in NOTICES.values() for line in notice["text"].splitlines()]
    titles = [notice["title"] for notice in NOTICES.values()]
    quotes = []
    for _ in range(300):
        pieces = [line[rng.choice([0, 0, 0, 3]) : rng.choice([None, None, -2])] for line in rng.choices(lines, k=12)]
        text = "".join(piece + rng.choice(["\n", "\n", "\n", "\t", " ", ""]) for piece in pieces)
        quotes += [fact.quote for fact in read_procurement_facts(make_page(rng.choice(titles), text)).values()]
    assert len(quotes) > 300
    assert all(0 < len(quote) <= MAX_QUOTE_CHARACTERS and "\n" not in quote for quote in quotes)


def test_text_past_the_limit_is_not_read():
    assert read(TITLE, "项目编号：A-2026-8\n" + "说明。" * MAX_CHARACTERS + "\n预算金额：8万元") == {
        "kind": "tender",
        "number": "A-2026-8",
    }


def test_lots_that_run_past_the_limit_give_no_partial_sum_or_list():
    rows = [f"{lot} | 第{lot}号商贸有限公司 | 10000元" for lot in range(1, 2000)]
    title, header = "办公家具采购项目中标公告", "序号 | 中标人 | 中标金额\n"
    assert read(title, header + "\n".join(rows[:200]))["amount"] == 2_000_000
    assert read(title, header + "\n".join(rows)) == {"kind": "award"}


def test_the_work_on_a_repetitive_page_ends_at_the_limit():
    rng = random.Random(21)
    words = "".join(notice["text"] for notice in NOTICES.values())
    for _ in range(10):
        start = rng.randrange(len(words))
        text = "项目编号：A-2026-8\n" + words[start : start + rng.randint(1, 20)].replace("|", "") * MAX_CHARACTERS
        facts = read("家具采购项目更正公告", text * 10)
        assert facts["kind"] == "correction"
        assert facts == read("家具采购项目更正公告", text[: MAX_CHARACTERS + 100])
