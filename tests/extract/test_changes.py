"""Tests what counts as a change between two versions of a page, and the diff that describes it."""

import random
from dataclasses import replace

import pytest

from sitecrawler.extract.changes import diff
from sitecrawler.extract.changes.comparison import Hints, find_change
from sitecrawler.items import Page

BODY = "The harbour office invites bids for the dredging of the outer channel, as set out in the papers below."
MONDAY, TUESDAY = "2026-05-04T02:10:07+00:00", "2026-05-05T02:41:30+00:00"


def versions(old, new, **values):
    page = Page(url="http://a.test/1", site="a.test", title="Dredging", text="", depth=1, extractor="a")
    pairs = {"text": (f"{BODY}\n{old}\nEnd.", f"{BODY}\n{new}\nEnd."), "fetched_at": (MONDAY, TUESDAY)} | values
    return [replace(page, **{name: pair[side] for name, pair in pairs.items()}) for side in (0, 1)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("发布时间：2026-05-01 浏览次数：99", "发布时间：2026-05-01 浏览次数：1,024"),
        ("来源：采购办 点击：9次 【打印】", "来源：采购办 点击：12次 【打印】"),
        ("本文已被阅读 15 次", "本文已被阅读 16 次"),
        ("本文已被浏览15次", "本文已被浏览16次"),
        ("阅读 998", "阅读 1.2万"),
        ("[访问量:5]", "[访问量:6]"),
        ("浏览次数\n12", "浏览次数\n13"),
        ("浏览次数\t12", "浏览次数\t13"),
        ("名称\t点击\n甲\t1\n乙\t2", "名称\t点击\n甲\t1\n乙\t7"),
        ("您是第 1024 位访客", "您是第 1031 位访客"),
        ("137次", "141次"),
        ("2026-05-01137次", "2026-05-01141次"),
        ("采购办 2026-05-01 10:20 137次 字号：大 中 小", "采购办 2026-05-01 10:20 141次 字号：大 中 小"),
        ("2026-05-01 [999 次]", "2026-05-01 [1,002 次]"),
        ("发布时间：2026-05-01 来源：采购办 137次 【打印】", "发布时间：2026-05-01 来源：采购办 141次 【打印】"),
        ("Views: 10", "Views: 11"),
        ("Posted 1 May 2026 | 1 view | 0 comments", "Posted 1 May 2026 | 1.2k views | 3 comments"),
        ("This notice has been viewed 7 times.", "This notice has been viewed 9 times."),
        ("This page has been accessed 7 times.", "This page has been accessed 9 times."),
        ("Visits 7\nRead by 7 people\n7 阅读", "Visits 9\nRead by 9 people\n9 阅读"),
        ("Request ID: c39fbbbbf1e0519b", "Request ID: 0d1e22a3f1e05100"),
        ("Posted just now", "Posted 3 hours ago"),
        ("3 hours ago\nA\n4 hours ago", "4 hours ago\nA\na day ago"),
        ("发布于3小时前", "发布于2天前"),
        ("更新：3小时前", "更新：昨天 09:30"),
        ("今天是：2026年3月5日 星期四", "今天是：2026年3月6日 星期五"),
        ("2026年3月5日 星期四", "2026年3月6日 星期五"),
        ("当前时间：2026-03-05 09:00:01", "当前时间：2026-03-05 09:00:44"),
        ("Page generated at 2026-03-05 09:00:01.25", "Page generated at 2026-03-05 09:07:44.81"),
        ("09:00:01", "09:07:44"),
        ("欢迎光临 2026-05-04 10:10", "欢迎光临 2026-05-05 10:41"),
        ("Harbour Gazette, May 4, 2026", "Harbour Gazette, May 5, 2026"),
        ("距离投标截止还有 3天4小时5分", "距离投标截止还有 2天23小时"),
        ("截止：2026-06-01（剩余28天）", "截止：2026-06-01（剩余27天）"),
        ("Closes 1 June (28 days left)", "Closes 1 June (27 days left)"),
        ("Time remaining: 03:04:05", "Time remaining: 02:59:59"),
        ("See http://a.test/f;jsessionid=AB12?x=1", "See http://a.test/f;jsessionid=CD34?x=1"),
        ("下一篇：没有了", "下一篇：关于放假的通知"),
        ("one  two", "one two"),
    ],
)
def test_what_differs_on_every_request_is_no_change(old, new):
    assert not find_change(*versions(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("投标截止时间：2026-05-04 10:10", "投标截止时间：2026-05-05 10:41"),
        ("开标时间\n2026-06-04 09:30:00", "开标时间\n2026-06-05 09:30:00"),
        ("Deadline\nMay 4, 2026", "Deadline\nMay 5, 2026"),
        ("Closing date: Monday 1 June 2026", "Closing date: Monday 8 June 2026"),
        ("预算：120万元 浏览次数：5", "预算：150万元 浏览次数：6"),
        ("Price 1.50", "Price 15.0"),
        ("巡检次数\n12次", "巡检次数\n24次"),
        ("每年巡检 12次", "每年巡检 24次"),
        ("巡检\t12次", "巡检\t24次"),
        ("巡检\n12次", "巡检\n24次"),
        ("12次", "6次"),
        ("2026-05-01 巡检 12次", "2026-05-01 巡检 24次"),
        ("巡检至2026-05-01 12次", "巡检至2026-05-01 24次"),
        ("2026-05-01137次", "2026-05-02141次"),
        ("2026-05-01 137次", "2026-05-02 141次"),
        ("数量\t点击\n10\t1", "数量\t点击\n12\t2"),
        ("电话：010-12345678", "电话：010-12345679"),
        ("应在截止时间3天前提出", "应在截止时间5天前提出"),
        ("文件下载：2026年5月1日起", "文件下载：2026年5月2日起"),
        ("下载：300元", "下载：500元"),
        ("并发访问数不低于500", "并发访问数不低于800"),
        ("支持在线人数500人以上，响应快", "支持在线人数800人以上，响应快"),
        ("Deliver within 30 days", "Deliver within 20 days"),
        ("Site visits 2", "Site visits 3"),
        ("Request ID: 2026001", "Request ID: 2026002"),
        ("工期：30天", "工期：45天"),
        ("Rooms with 2 views of the sea", "Rooms with 3 views of the sea"),
        ("A\n1\nB\n2", "A\n2\nB\n1"),
    ],
)
def test_a_changed_digit_in_the_terms_is_a_change(old, new):
    (block, *_) = diff.read_diff(find_change(*versions(old, new)).diff)
    assert block.removed in old
    assert block.added in new


@pytest.mark.parametrize("heading", ["相关阅读\n", ""])
def test_related_links_may_rotate_but_a_new_attachment_counts(heading):
    def linking(*titles, extension="html"):
        links = "".join(f'<li><a href="/{title}.{extension}">{title}</a></li>' for title in titles)
        return f"{BODY}\n{heading}" + "\n".join(titles), f"<p>{BODY}</p><ul>{links}</ul>"

    def compare(old, new):
        return find_change(*versions("", "", text=(old[0], new[0]), markup=(old[1], new[1])))

    assert not compare(linking("Gulls", "Tides"), linking("Fog", "Gulls", "Rope"))
    assert compare(linking("Plan", extension="pdf"), linking("Plan", "Erratum", extension="pdf"))
    old = linking("Plan", extension="pdf")
    assert compare(old, (old[0], old[1].replace("/Plan", "/Plan2"))).values == {"files": [["Plan"], ["Plan"]]}


def test_values_are_given_old_and_new_with_typed_facts_in_place_of_their_fields():
    old, new = versions(
        "n 5 Views: 40",
        "n 5 Views: 41",
        title=("Dredging NEW", "Dredging (second call)"),
        published=("2026-04-01", "2026-04-02"),
        fields=({"price": "$5", "hits": "1", "seen": "40", "lot": "A"}, {"price": "$6", "hits": "2", "seen": "41"}),
        facts=({"price": 5, "hits": 1}, {"price": 6, "hits": 2}),
    )
    assert find_change(old, new).values == {
        "title": ["Dredging NEW", "Dredging (second call)"],
        "published": ["2026-04-01", "2026-04-02"],
        "price": [5, 6],
        "lot": ["A", None],
    }


def test_one_moment_with_another_offset_is_no_change():
    assert not find_change(*versions("", "", published=("2026-03-27T09:00:00+01:00", "2026-03-27T10:00:00+02:00")))
    assert find_change(*versions("", "", published=("2026-03-27T09:00:00+01:00", "2026-03-27T10:00:00+01:00")))


def test_a_badge_or_a_date_that_is_worked_out_from_an_age_is_no_change():
    values = {"title": ("[置顶]疏浚公告(15)", "疏浚公告(16)"), "published": ("2026-04-20", "2026-04-21")}
    assert not find_change(*versions("2 weeks ago", "2 weeks ago", **values))


@pytest.mark.parametrize(("old", "new"), [("", "(2)"), ("", "（二次）"), ("（2）", "（3）"), ("(12)", "(7)")])
def test_the_round_of_a_repeated_tender_is_a_change_of_title(old, new):
    assert find_change(*versions("", "", title=(f"疏浚公告{old}", f"疏浚公告{new}"))).values.keys() == {"title"}


@pytest.mark.parametrize(
    ("markup", "is_change"),
    [
        ('<p>1 May <span class="small post-views">{}</span></p>', False),
        ('<p>1 May <i class="fa fa-eye"></i> {}</p>', False),
        ('<p>1 May <span class="views-field">{}</span></p>', True),
    ],
)
def test_a_counter_with_no_label_is_known_by_its_element(markup, is_change):
    markups = markup.format(98), markup.format(99)
    assert bool(find_change(*versions("1 May 98", "1 May 99", markup=markups))) == is_change
    assert find_change(*versions("1 May 98\nChairs: 98", "1 May 99\nChairs: 99", markup=markups))


def test_another_extractor_is_no_change_but_an_amendment_beside_it_is():
    read = {"extractor": "ab", "other_text": ("Menu\nBy the clerk", "Menu"), "fields": ({}, {"clerk": "the clerk"})}
    same = versions("Bids by\n4 June", "By the clerk\nBIDS BY\t4 June", **read, facts=({}, {"deadline": "2026-06-04"}))
    assert not find_change(*same)
    facts = ({"deadline": "2026-06-04"}, {"deadline": "2026-06-09", "buyer": "Port"})
    change = find_change(*versions("Bids by 4 June", "By the clerk\nBids by 9 June", **read, facts=facts))
    assert change.values == {"deadline": ["2026-06-04", "2026-06-09"]}
    assert [block[1:3] for block in diff.read_diff(change.diff)] == [("Bids by 4 June", "Bids by 9 June")]


def test_attachments_are_compared_by_content_and_a_missing_one_is_no_change():
    def attached(digest, token, text):
        return [{"url": f"/f?t={token}", "path": f"files/{digest}/f.pdf", "title": "Terms"}], f"\ff.pdf\n{text}"

    def compare(old, new, **hints):
        return find_change(*versions("", "", files=(old[0], new[0]), other_text=(old[1], new[1])), Hints(**hints))

    first = attached("aa", 1, "Pay 5")
    assert not compare(first, attached("aa", 2, "Pay 5"))
    assert not compare(first, attached("bb", 1, "Pay 5"))
    assert not compare(first, ([], ""), is_partial=True)
    change = compare(first, attached("bb", 1, "Pay 6"))
    assert (change.values, change.diff) == ({"files": [["Terms"], ["Terms"]]}, "@@ -1,1 +1,1 @@\n-Pay 5\n+Pay 6")


@pytest.mark.parametrize(
    ("texts", "expected_diff"),
    [(("\fa.pdf\nPay 5\n", "\fa.pdf\nPay 6\n"), "@@ -1,1 +1,1 @@\n-Pay 5\n+Pay 6"), (("", ""), "")],
    ids=["read", "scanned"],
)
def test_a_replaced_attachment_is_a_change_although_a_later_one_has_the_same_title(texts, expected_diff):
    second = {"url": "/b", "path": "files/cc/b.pdf", "title": "Download"}
    files = [[second | {"url": "/a", "path": f"files/{digest}/a.pdf"}, second] for digest in ("aa", "bb")]
    other_text = [f"{text}\fb.pdf\nForms" for text in texts]
    change = find_change(*versions("", "", files=tuple(files), other_text=tuple(other_text)))
    assert (change.values, change.diff) == ({"files": [["Download"], ["Download"]]}, expected_diff)


def test_words_differ_whole_and_chinese_by_the_character():
    def marked(old, new, **limit):
        return "".join(a if a == b else f"[{a}|{b}]" for a, b in diff.compare_words(old, new, **limit))

    assert marked("Pay 1,250.50 by Monday", "Pay 1,350.50 by Friday") == "Pay [1,250.50|1,350.50] by [Monday|Friday]"
    assert marked("截止时间为5月4日上午", "截止时间为5月14日的下午") == "截止时间为5月[4日上|14日的下]午"
    assert marked("x " * 50 + "a b c d", "x " * 50 + "e b c f", limit=5) == "x " * 50 + "[a|e] b c"


@pytest.mark.parametrize("cells", [10**6, 4])
def test_applying_the_hunks_to_the_old_lines_gives_the_new_ones(monkeypatch, cells):
    monkeypatch.setattr(diff, "_MAX_ALIGNED_CELLS", cells)
    rng = random.Random(3)
    for _ in range(300):
        old, new = (rng.choices(["@@ a", "-b", "+c", *"defghij"], k=rng.randrange(12)) for _ in range(2))
        hunks, patched = diff.find_hunks(old, new), list(old)
        for removed, added in reversed(hunks):
            patched[removed.start : removed.stop] = new[added.start : added.stop]
        assert patched == new
        blocks = [(block.removed, block.added) for block in diff.read_diff(diff.format_diff(old, new, hunks))]
        assert blocks == [("\n".join(old[i] for i in a), "\n".join(new[i] for i in b)) for a, b in hunks]


def test_the_diff_of_a_huge_page_is_cut_short():
    texts = tuple("\n".join(f"{word} {number}" for number in range(30_000)) for word in ("old", "new"))
    found = find_change(*versions("", "", text=texts)).diff
    assert diff.is_cut_short(found)
    assert len(found) < 3 * diff.MAX_SIDE_LENGTH
