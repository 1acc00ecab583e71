"""Tests the console's screens for alerts."""

import threading

import pytest
from parsel import Selector
from playwright.sync_api import expect

from sitecrawler.alerts import saved_alerts
from sitecrawler.alerts.sender import send_test
from sitecrawler.extract.facts.model import PROCUREMENT_TYPES
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.web.console.alert_queries import QueryFields, join_query, split_query
from tests.console.conftest import PHONE, is_too_wide, select
from tests.support.alerts import FakeCrawl, JsonReceiver, add_alert, send
from tests.support.board import Board, title
from tests.support.chat_services import SECRET, TOKEN, FakeDingTalk, FakeWeCom
from tests.support.history import History
from tests.support.site import Reply


def read_form(response):
    """Return what a browser would send of the alert's form, if nothing were changed."""
    form, values = Selector(response.text).css(".alert-editor form"), {}
    for field in form.css("input[name]:not([type=checkbox]), input[checked]"):
        values.setdefault(field.attrib["name"], []).append(field.attrib["value"])
    return values | {"language": form.css("option[selected]::attr(value)").get()}


def fill(client, path="/alerts/new", **values):
    return client.submit(path.partition("?")[0], read_form(client.get(path)) | values)


@pytest.mark.parametrize(
    ("fields", "query"),
    [
        (QueryFields("服务器，存储、交换机 -租赁"), "服务器 OR 存储 OR 交换机 -租赁"),
        (QueryFields('"a, b" 1,000 c,'), '"a, b" 1,000 c'),
        (QueryFields("a", "50 万元", "1,000,000"), "budget:>=500000 budget:<=1000000 a"),
        (QueryFields(types=("award", "tender")), "kind:tender OR kind:award"),
    ],
)
def test_fields_make_a_query(fields, query):
    assert join_query(fields) == query


@pytest.mark.parametrize(
    "query",
    [
        'a OR b "c OR d" -e title:f',
        "budget:>100万 deadline:<+7d",
        "kind:award OR a",
        "kind:award kind:tender -kind:correction",
    ],
)
def test_editing_keeps_what_the_fields_cannot_express(query):
    before, after = (
        parse_query(text, SearchFilters()) for text in (query, join_query(split_query(query, PROCUREMENT_TYPES)))
    )
    assert (after, set(after.required_facts)) == (before, set(before.required_facts))


def test_alert_from_a_search_is_previewed_tested_and_saved_with_no_token_shown(client, console, site):
    robot, history = FakeDingTalk(site, secret=SECRET), History(console.database)
    history.find(history.add_list("tenders"), ["servers", "desks"], is_news=False)
    history.sync()
    link = Selector(client.get("/?q=servers&list=tenders").text).xpath("//a[.='Alert me']/@href").get()[1:]
    previewed = fill(client, link, url=robot.url.partition("#")[0], secret=SECRET, action="preview")
    assert select(previewed, ".outcome li a") == ["servers"]
    assert select(previewed, ".message b") == ["servers: 1 new · sitecrawler"]
    refused = client.submit("/alerts/new", read_form(previewed) | {"budget_min": "much"})
    tested = client.submit("/alerts/new", read_form(refused) | {"budget_min": "", "action": "test"})
    assert (len(robot.texts), select(tested, ".answer b")) == (1, ["The test message was accepted."])
    assert console.database.read(saved_alerts.get_all) == []
    listed = client.submit("/alerts/new", read_form(tested), follow_redirects=True)
    [alert] = console.database.read(saved_alerts.get_all)
    assert (alert.query, alert.lists[0].name, alert.receivers[0].is_trusted) == ("servers", "tenders", False)
    failed_edit = fill(client, f"/alerts/{alert.id}", digest="25:00", url=robot.url.replace("http", "htp"))
    assert failed_edit.status_code == 400
    for page in (previewed, refused, tested, listed, failed_edit):
        assert TOKEN not in page.text
        assert SECRET[:7] not in page.text


def test_editing_keeps_receivers_and_sources_that_are_not_touched(client, console, site):
    receivers = JsonReceiver(site, "/a"), JsonReceiver(site, "/b")
    values = {"query": "kind:award budget:>=5 a", "sites": ["elsewhere.test"], "digest": "09:00"}
    old = add_alert(console.database, *receivers, **values).alert
    assert fill(client, f"/alerts/{old.id}").status_code == 303
    assert console.database.read(saved_alerts.get_all) == [old]
    fill(client, f"/alerts/{old.id}", name="renamed", receivers=old.receivers[1].key)
    assert console.database.read(saved_alerts.get, "renamed").receivers == old.receivers[1:]
    form = read_form(client.get(f"/alerts/{old.id}"))
    client.submit(f"/alerts/{old.id}/remove")
    assert read_form(client.submit(f"/alerts/{old.id}", form))["words"] == ["a"]
    assert console.database.read(saved_alerts.get_all) == []


def test_bad_values_are_marked_in_chinese_and_nothing_typed_is_lost(client, console, site):
    add_alert(console.database, JsonReceiver(site), name="taken")
    History(console.database).add_list("tenders")
    client.get("/alerts?lang=zh")
    for field, values in [
        ("url", {"url": ""}),
        ("url", {"url": "${HOME}"}),
        ("url", {"url": site.url("/${HOME}")}),
        ("url", {"url": "syslog://"}),
        ("url", {"url": f"json://{site.host}/?template=notes.txt"}),
        ("url", {"url": "", "secret": SECRET}),
        ("secret", {"url": FakeWeCom(site).url, "secret": SECRET}),
        ("name", {"name": "taken"}),
        ("words", {"words": "-a"}),
        ("words", {"words": "deadline:soon"}),
        ("words", {"words": "a" * 5000}),
        ("budget_max", {"budget_min": "2万", "budget_max": "100"}),
        ("events", {"events": []}),
        ("sources", {"sources": "list:gone"}),
        ("time_zone", {"digest": "09:00", "time_zone": "Mars"}),
    ]:
        typed = {"url": site.url("/hook"), "name": "mine"} | values
        page = fill(client, **typed)
        [error] = select(page, f"#{field}-error")
        assert (page.status_code, read_form(page)["name"]) == (400, [typed["name"]])
        assert any("\u4e00" <= character <= "\u9fff" for character in error), error
    assert len(console.database.read(saved_alerts.get_all)) == 1


def test_private_address_is_refused_while_the_console_is_exposed(client, console, site):
    receiver = JsonReceiver(site)
    fill(client, url=receiver.url, name="early")
    console.is_exposed = True
    assert "ALLOW_PRIVATE" in select(fill(client, url=receiver.url, action="test"), "#url-error")[0]
    for is_allowed in (False, True):
        console.database.write(saved_alerts.set_private_access, is_allowed=is_allowed)
        [(_, answer)] = send_test(console.database, {}, console.database.read(saved_alerts.get, "early"))
        assert answer.is_accepted == bool(receiver.records) == is_allowed


@pytest.mark.parametrize(
    ("service", "token", "advice"),
    [(FakeDingTalk, TOKEN, "give its signing secret"), (FakeWeCom, "0" * 24, "Copy the address again")],
)
def test_a_refused_test_message_says_what_to_do(client, site, service, token, advice):
    url = service(site, secret=SECRET).url.partition("#")[0].replace(TOKEN, token)
    assert advice in select(fill(client, url=url, action="test"), ".outcome .bad")[0]


def test_a_forgotten_secret_is_added_to_the_robot_that_is_listed(client, site):
    robot = FakeDingTalk(site, secret=SECRET)
    refused = fill(client, url=robot.url.partition("#")[0], action="test")
    page = client.submit("/alerts/new", read_form(refused) | {"secret": SECRET, "action": "test"})
    assert (robot.refusals, len(robot.texts), len(read_form(page)["receivers"])) == ([310000], 1, 1)


def test_a_bare_mail_address_is_answered_with_what_to_write(client):
    assert "mailtos://li:PASSWORD@a.test" in select(fill(client, url="li@a.test"), "#url-error")[0]


def test_refusal_and_waiting_count_are_shown(client, console, site):
    add_alert(console.database, FakeDingTalk(site, keyword="missing"))
    FakeCrawl(console.database).save("a")
    send(console.database)
    [receiver] = select(client.get("/alerts"), ".receiver")
    assert "1 item waiting" in receiver
    assert "keywords not in content" in receiver
    assert "“watch”" in select(client.get("/new"), ".trouble")[0]


def test_user_makes_tests_and_removes_an_alert_in_chinese_on_a_phone(visit, watched):
    board, robot = Board(watched.site, rows=3), FakeDingTalk(watched.site, secret=SECRET)
    page = visit("alerts", locale="zh-CN", viewport=PHONE, timezone_id="Asia/Shanghai")
    expect(page.locator(".empty h2")).to_have_text("还没有提醒")
    watched.user.collect(watched.user.write(board.file, board.config))
    page.get_by_role("link", name="新建提醒").click()
    expect(page.get_by_label("时区")).to_have_value("Asia/Shanghai")
    page.get_by_label("关键词").fill("word1x，word3x")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome li a")).to_have_text([title(3), title(1)])
    assert not is_too_wide(page)

    address, mistyped = page.locator("#url"), robot.url.partition("#")[0].removeprefix("http://")
    address.fill(mistyped)
    page.get_by_label("加签密钥").fill(SECRET)
    page.get_by_role("button", name="保存").click()
    expect(address).to_be_focused()
    expect(address).to_have_value(mistyped)
    address.fill(f"http://{mistyped}")
    page.context.clear_cookies()
    page.get_by_role("button", name="保存").click()
    page.get_by_label("密码").fill(watched.user.env["SITECRAWLER_PASSWORD"])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="现在提交").click()
    page.get_by_role("button", name="发送测试消息").click()
    expect(page.locator(".answer.good")).to_contain_text("钉钉机器人")
    assert len(robot.texts) == 1

    release = threading.Event()
    robot.receive = lambda _: release.wait(30) and Reply("down", 503)
    button = page.locator("form[action*=test] button")
    assert button.evaluate("button => (button.click(), button.click(), button.textContent)") == "正在发送…"
    release.set()
    expect(page.locator(".answer.bad")).to_contain_text("503")
    page.locator("summary").click()
    page.get_by_role("button", name="删除这条提醒").click()
    expect(page.locator(".empty h2")).to_be_visible()
