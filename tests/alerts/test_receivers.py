"""Runs one suite over every receiver that people read, against a fake service or a real mail server."""

import asyncio
import html
import logging
import re
import time
from dataclasses import replace

import pytest

from sitecrawler.alerts.notifications import MessageHeading
from sitecrawler.alerts.receivers import Outcome, SendOptions, parse_receiver
from sitecrawler.store.events import EventKind
from tests.support import chat_services
from tests.support.chat_services import SECRET, TOKEN, FakeDingTalk, FakeFeishu, FakeWeCom
from tests.support.mail_server import MailServer
from tests.support.notifications import make_notification, send
from tests.support.site import Reply, redirect, slowly

ROBOTS = ["DingTalk", "WeCom", "Feishu"]
CHATS = [*ROBOTS, "Slack", "Discord", "Telegram"]
HEADING = MessageHeading("服务器", "zh")
HOSTILE = (
    '<!channel> <@all> <at user_id="all"></at> @everyone &lt;!here&gt; ![a](http://evil.test/a.png) ](x) evil.com '
    "<a href=//evil.test>b</a> <img src=x> www.evil.cn 10.0.0.1 =?utf-8?q?x?=\r\nBcc: thief@evil.test"
)
robots = pytest.mark.parametrize("service", ROBOTS, indirect=True)
chats = pytest.mark.parametrize("service", CHATS, indirect=True)


@pytest.fixture(params=[*CHATS, "mail"])
def service(request, site, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if request.param == "mail":
        with MailServer() as server:
            yield server
    elif request.param in ROBOTS:
        security = {} if request.param == "WeCom" else {"secret": SECRET, "keyword": "sitecrawler"}
        yield getattr(chat_services, f"Fake{request.param}")(site, **security)
    else:
        yield getattr(chat_services, f"Fake{request.param}")(site, monkeypatch)


def deliver(service, notifications, heading=HEADING):
    """Pack and send the notifications, all of which must be accepted, and return the messages."""
    receiver = parse_receiver(service.url)
    messages = receiver.pack(notifications, heading)
    service.rate_limits = ()  # Keeping to them is the sender's job.
    for message in messages:
        answer = asyncio.run(receiver.send(message))
        assert answer.is_accepted, answer
    assert [one for message in messages for one in message.notifications] == notifications
    return messages


def get_links(text):
    return re.findall(r'(?:\]\(|href="|<(?=http))([^)"|>]+)', html.unescape(text))


def test_a_notice_arrives_with_its_link_source_facts_and_matching_words(service):
    notification = make_notification(1, words=["机架"])
    deliver(service, [notification])
    assert get_links(service.text) == [notification.page.url]
    for expected in (notification.page.title, "市采购网", "120", "2027-01-31 09:30", "机架", "sitecrawler"):
        assert expected in service.text


def test_the_test_message_passes_the_signature_and_the_keyword(service):
    assert send(service.url).is_accepted
    assert "Test message" in service.text


def test_a_burst_becomes_few_messages_that_hold_every_item(service):
    notifications = [make_notification(number) for number in range(80)]
    assert len(deliver(service, notifications)) <= 8
    assert get_links(service.text) == [notification.page.url for notification in notifications]


def test_huge_texts_and_urls_hold_up_nothing(service):
    huge = '长😀"&' * 50_000
    changes = {f"{huge}{number}": [huge, [huge, huge]] for number in range(9)}
    notifications = [
        make_notification(1, title=huge, source=huge, words=[huge] * 9, facts={"buyer": huge, "winners": [huge]}),
        make_notification(2, url=f"http://notices.test/{huge}"),
        make_notification(3, kind=EventKind.CHANGED, changes=changes, diff=f"@@ -1 +1 @@\n-{huge}\n+b"),
        replace(make_notification(4), kind=EventKind.BROKEN, page=None, cause=huge),
    ]
    deliver(service, notifications, MessageHeading(huge))
    assert get_links(service.text) == [notifications[0].page.url, "http://notices.test/", notifications[2].page.url]


def test_crawled_text_makes_no_mention_link_image_or_header(service):
    url = 'http://notices.test/a)b](c|d>@everyone"e?f=<!here>&g=`'
    notifications = [
        make_notification(1, url=url, title=HOSTILE, source=HOSTILE, words=[HOSTILE], facts={"buyer": HOSTILE}),
        make_notification(2, url="javascript:alert(1)", kind=EventKind.CHANGED, changes={HOSTILE: [HOSTILE, "b"]}),
        make_notification(3, url="x", kind=EventKind.CHANGED, diff=f"@@ -1 +1 @@\n-a\n+{HOSTILE[:60]}"),
        replace(make_notification(4), kind=EventKind.BROKEN, page=None, cause=HOSTILE),
    ]
    deliver(service, notifications)
    [link] = get_links(service.text)
    assert link == "http://notices.test/a%29b%5D%28c%7Cd%3E%40everyone%22e?f=%3C!here%3E&g=%60"
    rest = html.unescape(service.text).replace(link, "")
    assert "channel" in rest
    assert not re.search(r"@|<!|<at|<img|!\[|://|evil\.|10\.0|=\?", rest)
    if isinstance(service, MailServer):
        assert service.recipients == ["reader@example.org"]
        assert "Bcc" not in service.mails[0]


def test_a_refusal_gives_the_services_reason_and_lets_other_messages_pass(service):
    service.banned_word, service.rate_limits = "第1号", ()
    receiver = parse_receiver(service.url)
    refused, passed = (asyncio.run(receiver.send(*receiver.pack([make_notification(n)], HEADING))) for n in (1, 2))
    assert (refused.outcome, passed.outcome) == (Outcome.REFUSED, Outcome.ACCEPTED)
    assert re.search("不合适的文本|[iI]nvalid|Bad Request|Rejected as spam", refused.reason)


def test_a_wrong_token_is_reported_and_is_in_no_answer_label_or_log(service, caplog):
    caplog.set_level(logging.DEBUG)
    wrong = TOKEN.replace("f00d", "dead")
    url = service.url.replace(TOKEN, wrong)
    answer = send(url)
    assert (answer.outcome, answer.split_later) == (Outcome.DOWN, False)
    assert re.search("300005|93000|19001|invalid_token|Unknown Webhook|Not Found|535 with 5.7.8", answer.reason)
    logged = [record.getMessage() for record in caplog.records if record.name != "mail.log"]
    assert wrong not in f"{answer} {parse_receiver(url).label} {logged}"


@pytest.mark.parametrize(
    ("service", "status", "reason"),
    [("Slack", 404, "no_service"), ("Slack", 400, "user_not_found"), ("Telegram", 400, "Bad Request: chat not found")],
    indirect=["service"],
)
def test_a_chat_that_is_gone_is_not_blamed_on_the_message(service, status, reason):
    service.answer = service.reply(status, reason, status)
    answer = send(service.url)
    assert answer.outcome is Outcome.DOWN
    assert reason in answer.reason


def test_a_private_address_is_refused_if_asked_before_anything_is_sent(service, site):
    answer = send(service.url, SendOptions(allow_private=False))
    assert (answer.outcome, service.texts, site.log) == (Outcome.DOWN, [], [])
    assert "private address 127.0.0.1" in answer.reason
    assert send(service.url).is_accepted


@chats
def test_an_echoed_token_is_starred(service):
    service.answer = service.reply(400, f"bad {TOKEN}!", 400)
    assert "bad ***!" in send(service.url).reason


@chats
def test_the_stated_rate_is_within_the_services_and_more_is_throttled(service):
    stated = parse_receiver(service.url).rate_limits
    for count, seconds in service.rate_limits:
        assert any(limit.messages <= count and limit.seconds >= seconds for limit in stated)
    service.times = [time.monotonic() + 60] * 100
    answer = send(service.url)
    assert (answer.outcome, answer.retry_after_seconds >= 60) == (Outcome.THROTTLED, True)


@chats
def test_a_redirect_is_not_followed(service, site):
    service.answer = redirect("/elsewhere", 307)
    assert send(service.url).outcome is Outcome.DOWN
    assert len(site.log) == 1


@chats
def test_a_silent_or_absent_service_is_down(service, site):
    service.answer = slowly(0.3, Reply(status=204))
    assert send(service.url, SendOptions(timeout_seconds=0.05)).outcome is Outcome.DOWN
    site.close()
    answer = send(service.url)
    assert re.fullmatch(r"cannot be reached: .*(refused|Connect call failed).*", answer.reason)
    assert TOKEN not in answer.reason


@robots
@pytest.mark.parametrize("body", ["<h1>Log in</h1>", "", "{}", '{"status": "ok"}', '{"errcode": false, "code": false}'])
def test_a_200_that_is_not_the_robots_json_is_no_success(service, body):
    service.answer = Reply(body)
    assert "not with a robot's JSON" in send(service.url).reason


@robots
def test_an_unknown_code_is_no_success(service):
    service.answer = service.reply(77777, "new rule", 200)
    answer = send(service.url)
    assert (answer.outcome, answer.split_later, "77777: new rule" in answer.reason) == (Outcome.DOWN, True, True)


@pytest.mark.parametrize(
    ("fake", "code", "outcome"),
    [
        (FakeDingTalk, "0", Outcome.ACCEPTED),
        (FakeDingTalk, 410100, Outcome.THROTTLED),
        (FakeDingTalk, 90030, Outcome.DOWN),
        (FakeFeishu, 11232, Outcome.THROTTLED),
        (FakeFeishu, 19036, Outcome.REFUSED),
    ],
)
def test_a_robots_other_codes_are_known(site, fake, code, outcome):
    robot = fake(site)
    robot.answer = robot.reply(code, "why", 200)
    answer = send(robot.url)
    assert (answer.outcome, answer.split_later) == (outcome, False)


@pytest.mark.parametrize(("fake", "code"), [(FakeDingTalk, "310000"), (FakeFeishu, "19021")])
def test_a_wrong_or_missing_secret_is_reported(site, fake, code):
    url = fake(site, secret=SECRET).url
    for answer in (send(f"{url}x"), send(url.partition("#")[0])):
        assert (answer.outcome, code in answer.reason) == (Outcome.DOWN, True)


def test_an_old_signature_in_dingtalks_url_is_replaced(site):
    assert send(FakeDingTalk(site, secret=SECRET).url.replace("#", "&timestamp=1&sign=old#")).is_accepted
    assert "old" not in site.log[0].path


def test_a_larger_burst_is_written_more_briefly(site):
    service = FakeWeCom(site)
    deliver(service, [make_notification(number) for number in range(200)])
    assert "市采购网" not in service.text


def test_a_mail_has_the_title_in_its_subject_and_the_link_in_both_parts():
    with MailServer() as server:
        notification = make_notification(1)
        deliver(server, [notification])
    [mail] = server.mails
    assert mail["Subject"] == f"服务器：新增 1 条 · {notification.page.title}"
    assert all(notification.page.url in part.get_content() for part in mail.iter_parts())


def test_a_service_as_small_as_sms_gets_all_of_an_entry_in_pieces(site, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 70)
    site.pages["/sms"] = "ok"
    notification = make_notification(1, title="word " * 30)
    receiver = parse_receiver(f"json://{site.host}/sms")
    assert asyncio.run(receiver.send(*receiver.pack([notification], HEADING))).is_accepted
    assert len(site.log) > 1
    assert notification.page.url.encode() in site.log[-1].body
