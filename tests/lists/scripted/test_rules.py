"""Tests the rules that learn an API, on exchanges as a browser records them."""

import json
import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitecrawler.config.clock import fill_clock
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.browsing import Exchange, Screen
from sitecrawler.lists.fetching.templates import fill_dates
from sitecrawler.lists.infer.draft import ConfigDraft, PaginationStrategy, RowSelectors
from sitecrawler.lists.scripted import details
from sitecrawler.lists.scripted.paging import PagingAnalysis
from sitecrawler.lists.scripted.request_templates import MovingDates
from sitecrawler.lists.scripted.responses import find_rows
from sitecrawler.lists.scripted.row_links import learn_link
from sitecrawler.lists.scripted.tokens import trace_tokens

SITE = "http://a.test"
NOW = datetime(2026, 5, 20, 10, 30).astimezone()
MILLISECONDS = int(NOW.timestamp() * 1000)


def records(page):
    numbers = range(100 - page * 5, 95 - page * 5, -1)
    return [{"id": n, "name": f"第{n}号道路工程招标公告", "unit": "市交通局", "day": "2026-05-18"} for n in numbers]


def exchange(path, response, body=None, headers=None, response_headers=None, is_document=False):
    source = PageSource(SITE + path, response, headers=response_headers or {})
    return Exchange("GET" if body is None else "POST", headers or {}, (body or "").encode(), source, is_document)


def shown(page):
    return "".join(f"{each['name']}{each['unit']}{each['day']}" for each in records(page))


def analyze(*requests, first_page=1, **outer):
    responses = []
    for page, (path, body) in enumerate(requests, first_page):
        response = json.dumps({"rows": records(page), "after": "abcd"[page] * 3} | outer)
        responses += find_rows(shown(page), None, exchange(path, response, body))
    return PagingAnalysis(responses, first_page + len(requests) - 1, "", NOW)


def best_template(analysis):
    keys = next(analysis.iter_templates(None))
    return {key: value.removeprefix(SITE) if key == "url" else value for key, value in keys.items() if key != "headers"}


ROWS = json.dumps(records(1), ensure_ascii=False)
ITEMS = "".join(f"<li><a href='/view/{each['id']}'>{each['name']}</a><i>{each['day']}</i></li>" for each in records(1))


@pytest.mark.parametrize(
    ("response", "unwrap", "items"),
    [
        (f'{{"menu": [{{"name": "不在页面上的栏目"}}], "data": [{{"list": {ROWS}}}]}}', None, "json:data[0].list"),
        (f"cb({ROWS});", "jsonp", "json:@"),
        (json.dumps({"d": ROWS}), "json:d", "json:@"),
        (f'<?xml version="1.0"?><string>{ROWS}</string>', "xpath:/*/text()", "json:@"),
        (json.dumps([list(each.values()) for each in records(1)]), None, "json:@"),
        (ITEMS, None, "li"),
        (json.dumps({"data": {"html": ITEMS}}), "json:data.html", "li"),
    ],
)
def test_rows_are_found_however_they_are_wrapped(response, unwrap, items):
    [rows] = find_rows(shown(1), None, exchange("/api", response))
    assert (rows.selectors.unwrap, rows.selectors.items, rows.is_dated) == (unwrap, items, True)
    assert rows.titles == [each["name"] for each in records(1)]


def test_a_response_counts_only_if_the_page_shows_its_rows_and_so_does_a_field():
    assert find_rows(shown(2), None, exchange("/api", ROWS)) == []
    [rows] = find_rows(shown(1), None, exchange("/api", ROWS))
    assert rows.selectors.fields == {"title": "json:name", "published": "json:day", "unit": "json:unit"}


@pytest.mark.parametrize(
    ("path", "body", "values", "expected"),
    [
        ("/a?type=3&p=#", None, (1, 2, 3), {"url": "/a?type=3&p={page}"}),
        ("/a?k=%D5%D0&p=#", None, (0, 1, 2), {"url": "/a?k=%D5%D0&p={page0}"}),
        ("/v3/list_#.json", None, (1, 2, 3), {"url": "/v3/list_{page}.json"}),
        ("/a", "n=5&from=#", (0, 5, 10), {"url": "/a", "form": {"n": "5", "from": "{offset}"}, "size": 5}),
        ("/a", '{"q": [{"at": #}]}', (1, 6, 11), {"url": "/a", "json": {"q": [{"at": "{start}"}]}, "size": 5}),
        ("/a", '{"p": "#", "n": 3}', (1, 2, 3), {"url": "/a", "body": '{"p": "{page}", "n": 3}'}),
        ("/a", "j=%7B%22p%22%3A#%7D", (1, 2, 3), {"url": "/a", "form": {"j": '{"p":{page}}'}}),
        ("/a?c=#", None, ("0", "bbb", "ccc"), {"url": "/a?c={next}", "next": "json:after", "first": "0"}),
        ("/a?max=#", None, ("", 91, 86), {"url": "/a?max={next}", "next": "json:rows[-1].id"}),
        ("/a?type=1&pageNo=#", None, (1,), {"url": "/a?type=1&pageNo={page}"}),
    ],
)
def test_the_value_that_turns_the_page_becomes_a_placeholder(path, body, values, expected):
    requests = [(path.replace("#", str(value)), body and body.replace("#", str(value))) for value in values]
    assert expected in [
        {key: value.removeprefix(SITE) if key == "url" else value for key, value in keys.items() if key != "headers"}
        for keys in list(analyze(*requests).iter_templates(None))[: 2 if "max" in path else 1]
    ]


def test_a_signature_is_not_copied():
    analysis = analyze(*((f"/a?p={page}&s=9f8e7d6c5b4a3f2e1d{page}c&_={MILLISECONDS + page}", None) for page in (1, 2)))
    assert best_template(analysis) == {"url": "/a?p={page}&s=&_={now}"}


def test_the_count_of_one_page_is_no_total():
    analysis = analyze(("/a?p=1", None), ("/a?p=2", None), count=5, total=9, records=43, pageCount=9)
    assert analysis.find_totals() == [("total_items", "json:records", 43), ("total", "json:pageCount", 9)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["2026-05-11", "2026-05-20 23:59:59"], ["{today-9}", "{today} 23:59:59"]),
        (["20260420", "20260531"], ["{today-30:%Y%m%d}", "{today+11:%Y%m%d}"]),
        (["2026-05-20 10:29:58"], ["{today+1} 10:29:58"]),
        (["2026-03-01", str(MILLISECONDS)], ["2026-03-01", "{now}"]),
        (["1970-01-01", "2099-12-31", "2026"], ["1970-01-01", "2099-12-31", "2026"]),
    ],
)
def test_dates_move_with_the_clock_unless_they_are_constants(texts, expected):
    assert list(map(MovingDates(texts, NOW).convert, texts)) == expected


def test_a_range_keeps_its_distance_from_today():
    choose = random.Random(1)
    for _ in range(200):
        layout = choose.choice(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d 00:00:00"])
        offsets, later = (-choose.randrange(2, 900), choose.randrange(300)), timedelta(choose.randrange(500))
        texts = [(NOW + timedelta(offset)).strftime(layout) for offset in offsets]
        filled = [fill_clock(MovingDates(texts, NOW).convert(text), NOW + later) for text in texts]
        assert filled == [(NOW + later + timedelta(offset)).strftime(layout) for offset in offsets]


CODE = "a1b2c3d4e5f6"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (exchange("/", f'<input name="t" value="{CODE}">', is_document=True), {"token": 'input[name="t"]@value'}),
        (exchange("/", f"<script>key='{CODE}'</script>", is_document=True), {"token": r"re:key='([\w+/=.:-]{8,})"}),
        (exchange("/", "", response_headers={"set-cookie": f"a=1, XSRF={CODE}; Path=/"}), {"cookie": "XSRF"}),
        (exchange("/", json.dumps({"data": {"t": CODE}}), "app=1"), {"body": "app=1", "token": "json:data.t"}),
    ],
)
def test_a_token_is_traced_to_its_source(source, expected):
    [token] = trace_tokens([("x", f"Bearer {CODE}")], "", [source])
    assert (token.value, token.session) == (CODE, {"url": f"{SITE}/"} | expected)
    assert trace_tokens([("siteGuid", CODE)], f"<p>{CODE}", [source]) == []


@pytest.mark.parametrize(
    ("link", "rule"),
    [
        ("/v?type=1&id={id}", {"template": SITE + "/v?type=1&id={id}"}),
        ("/#/v/{id}?kind={kind}", {"template": SITE + "/#/v/{id}?kind={kind}"}),
        ("/202605/t{id}.html", {"template": SITE + "/{day:%Y%m}/t{id}.html"}),
        ("/v/{id}?on=2026-05-20", {"template": SITE + "/v/{id}?on={time:%Y-%m-%d}"}),
        ("/p/{id}.htm", "json:path"),
    ],
)
def test_a_link_is_built_from_the_values_that_explain_every_sample(link, rule):
    rows = [{"id": str(n), "kind": "1", "day": "2026-05-18", "path": f"/p/{n}.htm"} for n in (1, 2, 3)]
    rows = [row | {"time": str(MILLISECONDS)} for row in rows]
    samples = [({f"json:{key}": value for key, value in row.items()}, SITE + link.format(**row)) for row in rows]
    fields, count = learn_link(samples, f"{SITE}/api", {})
    assert (fields["url"], count) == (rule, 3)


@pytest.mark.parametrize(
    ("later", "published"), [("PublishEndTime", "PublishStartTime"), ("kbsj", "sendTime"), ("closes", "tenderDate")]
)
def test_a_deadline_or_an_opening_is_not_the_day_of_publishing(later, published):
    rows = [{later: "2026-06-08T17:00:00", "name": each["name"], published: each["day"]} for each in records(1)]
    [found] = find_rows(shown(1), None, exchange("/api", json.dumps(rows)))
    assert found.selectors.fields["published"] == f"json:{published}"


def test_a_list_that_shows_its_dates_outranks_a_longer_one_that_does_not():
    popular = records(2) + records(3)
    text = "".join(each["name"] for each in popular) + shown(1)
    [[hot], [main]] = (find_rows(text, None, exchange("/api", json.dumps(rows))) for rows in (popular, records(1)))
    assert main.rank > hot.rank


def test_values_may_be_arrays_of_one_item():
    rows = [{key: [value] for key, value in each.items()} for each in records(1)]
    [found] = find_rows(shown(1), None, exchange("/api", json.dumps(rows)))
    assert found.selectors.fields == {"title": "json:name[0]", "published": "json:day[0]", "unit": "json:unit[0]"}


def test_a_details_form_keeps_its_dates_as_placeholders():
    api, fields = exchange("/one", "{}", f"id=4242&on=20260518&q=a+b&t={MILLISECONDS // 1000}"), {}
    keys = details.build_request(api, {"json:id": "4242", "json:day": "2026-05-18"}, fields, None, NOW)
    assert keys["body"] == "id={id}&on={day:%Y%m%d}&q=a+b&t={now:s}"
    assert "on=20270102&" in fill_dates(keys["body"], {"day": "1798819200000"}, ZoneInfo("Asia/Shanghai"))


def test_the_request_for_a_details_text_takes_the_rows_id():
    text = "本项目已具备招标条件，现对其施工进行公开招标，欢迎投标。"
    api = exchange("/one", json.dumps({"note": "页面不显示的说明" * 9, "body": f"<p>{text}</p>"}), '{"id": 42, "v": 1}')
    screen = Screen([PageSource(f"{SITE}/view", "")], [exchange("/view", "<p>", is_document=True), api], text)
    assert details.find_text(screen) == (api, "json:body", text)
    fields = {}
    keys = details.build_request(api, {"json:id": "42", "json:state": "1"}, fields, None, NOW)
    assert (keys["body"], fields) == ('{"id": {id}, "v": 1}', {"id": "json:id"})


@pytest.mark.parametrize(
    ("url", "is_safe"), [("http://api.a.test/", True), ("http://b.test/", False), ("http://a.test/${HOME}", False)]
)
def test_a_page_gets_no_other_domain_and_no_variable_into_a_config(url, is_safe):
    strategy = PaginationStrategy({"url": url}, "", builds_page_1=True)
    assert ConfigDraft(f"{SITE}/", RowSelectors("li"), strategy).is_safe is is_safe
    assert ConfigDraft(f"{SITE}/", RowSelectors("li"), extra={"session": {"url": url}}).is_safe is is_safe
