"""Tests that the generic spider takes a Scrapy user's rules, callbacks and requests as any CrawlSpider would."""

import json

import pytest
from scrapy import FormRequest, Request
from scrapy.http import JsonRequest

from sitecrawler.http import has_credentials
from tests.support.board import Board
from tests.support.site import Reply, linking, redirect

IMPORTS = """
import asyncio
from scrapy import FormRequest, Request
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import CloseSpider
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from sitecrawler.spiders.generic import GenericSpider
"""


@pytest.fixture
def run(user, site):
    """Return a function that runs a subclass with the given body, and returns the summary and the feed's items."""

    def run_subclass(body, *arguments, status=0):
        code = f"{IMPORTS}\nclass Mine(GenericSpider):\n    name = 'mine'\n{body}".replace("SITE", site.url(""))
        feed = user.home / "feed.jsonl"
        result = user.run("scrapy", "runspider", user.install("mine", code), "-O", feed, *arguments, status=status)
        return result.stderr, [json.loads(line) for line in feed.read_text().splitlines()]

    return run_subclass


RULES = """
    start_urls = ["SITE/"]
    rules = [
        Rule(LinkExtractor(allow="/product/"), callback="parse_product", cb_kwargs={"unit": "kg"}, errback="lost"),
        Rule(LinkExtractor(allow="/section/")),
    ]

    async def parse_product(self, response, unit):
        page = await self.read_page(response)
        page.fields["weight"] = f"{response.css('b::text').get()} {unit}"
        yield page
        yield {"link": response.meta["link_text"], "depth": response.meta["depth"], "shop": self.shop}

    def lost(self, failure):
        yield {"lost": failure.value.response.status}
"""


def test_a_subclass_follows_its_own_rules_within_the_scope_on_every_run(site, web, user, run):
    site.pages["/"] = linking("/section/1", "/about", "http://other.test/section/1")
    site.pages["/section/1"] = linking("/product/old", "/product/gone")
    site.pages["/product/old"] = redirect("/product/new", 301)
    site.pages["/product/new"] = Reply(f"<title>Anvil</title><b>7</b>{linking('/section/2')}", headers={"ETag": '"1"'})
    for _ in range(2):
        summary, items = run(RULES, "-a", "shop=acme")
        assert user.pages().keys() == {"/", "/section/1", "/product/new"}
        assert user.pages()["/product/new"]["fields"] == {"weight": "7 kg"}
        assert {"link": "link", "depth": 2, "shop": "acme"} in items
        assert {"lost": 404} in items
        assert "1 outside the scope" in summary
    assert not any("other_text" in item for item in items)
    assert (site.hits["/about"], site.hits["/section/2"], web.log) == (0, 0, [])
    assert [(run["spider"], run["stored"]) for run in json.loads(user.read("status", "--json"))["runs"]] == [
        ("mine", 3)
    ]


def test_the_requests_of_rules_keep_their_callbacks_through_a_resume_and_among_workers(site, user, run, redis):
    user.env["SITECRAWLER_REDIS"] = redis.url
    site.pages["/"] = linking(*(f"/product/{number}" for number in range(4)))
    site.otherwise = "<b>7</b>"
    run(RULES, "-a", "shop=acme", "-a", "max_pages=2")
    summary, items = run(RULES, "-a", "shop=acme")
    assert "Resuming" in summary
    assert [page["fields"] for path, page in user.pages().items() if path != "/"] == [{"weight": "7 kg"}] * 4
    assert (len(items), set(site.hits.values())) == (8, {1})


LOGIN = """
    async def start(self):
        yield FormRequest("SITE/login", formdata={"password": "hunter2"}, callback=self.enter)

    def enter(self, response):
        yield Request("SITE/0")
"""


def test_a_login_in_start_is_repeated_after_a_stop_is_never_stored_and_makes_the_site_private(site, user, run):
    site.add_tree(6)
    members = site.pages.copy()
    site.pages = {"/login": lambda seen: Reply("Welcome", headers={"Set-Cookie": f"in={seen.values()['password']}"})}
    site.otherwise = lambda seen: members.get(seen.path, "") if seen.headers["Cookie"] else Reply(status=401)
    run(LOGIN, "-a", "max_pages=2", "-a", "sitemap=false")
    assert not any(b"hunter2" in path.read_bytes() for path in user.data.glob("store.sqlite*"))
    assert "afresh" in run(LOGIN, "-a", "sitemap=false")[0]
    assert user.pages().keys() == members.keys()
    assert "login" in user.run("sitecrawler", "serve", "--host", "0.0.0.0", "--port", "0", status=2).stderr


def test_workers_refuse_a_request_that_cannot_be_shared(user, run, redis):
    user.env["SITECRAWLER_REDIS"] = redis.url
    assert "it has cookies, a password or a token" in run(LOGIN, status=1)[0]


MIDDLEWARE = """
from scrapy import Request

class Extra:
    async def process_spider_output(self, response, result):
        async for output in result:
            if not (isinstance(output, Request) and output.url.endswith("/unwanted")):
                yield output
        if response.url.split("/", 3)[3] in ("", "linked/item/1.html"):
            url, copied = response.urljoin, response.meta if response.url.endswith("/") else {}
            yield Request(url("/extra"), headers={"X-Mine": "1"})
            yield Request(url("/api"), self.read, headers={"X-Token": "t"}, meta=copied | {"mine": {1, 2}})
            yield Request(url("/down"), self.read, errback=self.fall_back, meta={"dont_retry": True})
            yield Request(url("/forbidden"), self.read)

    def read(self, response):
        yield {"url": response.url, "title": f"{response.json()['name']} {sorted(response.meta['mine'])}"}

    def fall_back(self, failure):
        yield {"url": failure.request.url, "title": "It was down"}
"""


@pytest.mark.parametrize("spider", ["crawl", "collect"])
def test_a_request_from_a_middleware_is_fetched_with_its_callback_headers_and_meta(site, user, spider):
    board = Board(site, rows=2)
    site.pages |= {"/": linking("/unwanted", "/a"), "/a": "A", "/extra": "<title>Extra</title>"}
    site.pages |= {"/api": redirect("/api/2"), "/api/2": Reply('{"name": "API"}', content_type="application/json")}
    site.pages |= {"/down": lambda seen: 1 / 0, "/robots.txt": "User-agent: *\nDisallow: /forbidden"}
    site.handle_error = lambda *_: None
    user.install("mine", MIDDLEWARE)
    site.pages |= {f"/{number}": "More" for number in range(30)}
    site.pages["/a"] = linking(*range(30))
    target = site.url() if spider == "crawl" else user.write(board.file, board.config)
    user.run("sitecrawler", spider, target, "-s", 'SPIDER_MIDDLEWARES={"mine.Extra": 500}')
    titles = {path: page["title"] for path, page in user.pages().items()}
    assert (titles["/extra"], titles["/api/2"], titles["/down"]) == ("Extra", "API [1, 2]", "It was down")
    headers = {seen.path: seen.headers for seen in site.log}
    assert (headers["/extra"]["X-Mine"], headers["/api"]["X-Token"]) == ("1", "t")
    assert headers.keys().isdisjoint({"/unwanted", "/forbidden"})


POSTBACK = """
    start_urls = ["SITE/list"]

    async def parse(self, response):
        async for output in super().parse(response):
            yield output
        if response.url.endswith("/list") and response.request.method == "GET":
            yield FormRequest(response.url, formdata={"page": "2"})
            yield Request("http://other.test/partner")
"""


def test_a_form_that_posts_to_its_own_page_and_a_request_for_a_link_out_of_scope_are_followed(site, web, user, run):
    site.pages["/list"] = lambda seen: linking(f"/notice{seen.values().get('page', 1)}", "http://other.test/partner")
    site.otherwise = web.otherwise = "A notice"
    run(POSTBACK)
    assert user.pages().keys() == {"/list", "/notice1", "/notice2", "http://other.test/partner"}


WAITING = """
    start_urls = ["SITE/"]
    custom_settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    rules = [Rule(LinkExtractor(), callback="read")]
    both_have_arrived = asyncio.Barrier(2)

    async def read(self, response):
        await asyncio.wait_for(self.both_have_arrived.wait(), 30)
        yield {"url": response.url}
"""


def test_the_next_page_is_downloaded_while_a_callback_is_busy(site, run):
    site.pages |= {"/": linking("/a", "/b"), "/a": "heron", "/b": "egret"}
    _, items = run(WAITING)
    assert {item["url"] for item in items} == {site.url("/a"), site.url("/b")}


STOPPING = """
    handle_httpstatus_list = [404]
    custom_settings = {"DEFAULT_REQUEST_HEADERS": {"X-Mine": "1"}, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    rules = [Rule(LinkExtractor(), callback="read")]

    async def start(self):
        yield Request("SITE/")

    async def read(self, response):
        if "Busy" in response.text:
            yield get_retry_request(response.request, spider=self)
            return
        yield {"url": response.url, "title": response.text}
        if "Old" in response.text:
            raise CloseSpider("caught up")
"""


def test_a_callback_may_retry_read_an_error_page_and_close_the_spider(site, user, run):
    replies = iter(["Busy", "Old"] * 2)
    site.pages |= {"/": linking("/gone", "/flaky"), "/flaky": lambda _: next(replies)}
    for runs in (1, 2):
        run(STOPPING)
        assert site.hits["/"] == runs
    assert {path: page["title"] for path, page in user.pages().items()} == {
        "/": "",
        "/gone": "no such page",
        "/flaky": "Old",
    }
    assert all(seen.headers["X-Mine"] for seen in site.log if seen.path != "/robots.txt")


FILES = """
    start_urls = ["SITE/"]
    custom_settings = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "DOWNLOAD_DELAY": 0.1}

    def parse(self, response):
        yield {"file_urls": [response.urljoin(f"{name}.bin") for name in ("busy", "a", "b", "forbidden")]}
"""


def test_scrapys_files_pipeline_waits_out_a_pause_and_obeys_robots(site, user, run):
    replies = iter([Reply(status=503, headers={"Retry-After": "1"}), "busy"])
    site.pages |= {"/": "Home", "/busy.bin": lambda _: next(replies), "/a.bin": "a", "/b.bin": "b"}
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /forbidden"
    _, (item,) = run(FILES, "-s", f"FILES_STORE={user.home / 'files'}")
    assert (len(item["files"]), site.hits["/forbidden.bin"]) == (3, 0)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        *(
            (FormRequest("http://h.test/", formdata={name: "hunter2"}), True)
            for name in ("user[password]", "pw", "密码")
        ),
        (JsonRequest("http://h.test/", data={"user": {"access_token": "abc"}}), True),
        (Request("http://h.test/", meta={"proxy": "http://me:secret@proxy.test"}), True),
        (FormRequest("http://h.test/", formdata={"keyword": "招标", "pageToken": "a1b2c3d4e5f6g7h8"}), False),
    ],
)
def test_a_request_with_a_password_or_a_token_is_recognized(request_, expected):
    assert has_credentials(request_) is expected


PAGER = """
    start_urls = ["SITE/0"]
    rules = [Rule(LinkExtractor(), callback="read", follow=True)]

    def read(self, response):
        yield {"path": response.url.rpartition("/")[2]} | ({"odd": 1} if "odd" in response.text else {})
"""


def test_a_subclass_has_no_depth_limit_and_its_csv_has_its_own_columns_or_fails(site, user):
    site.pages = {f"/{number}": linking(f"/{number + 1}") for number in range(20)} | {"/20": "End"}
    spider = user.install(
        "mine", f"{IMPORTS}\nclass Mine(GenericSpider):\n    name = 'mine'{PAGER}".replace("SITE", site.url(""))
    )
    feed = user.home / "feed.csv"
    user.run("scrapy", "runspider", spider, "-O", feed)
    assert feed.read_text("utf-8-sig").split() == ["path", *map(str, range(1, 21))]
    site.pages["/20"] = "odd"
    assert "no column for ['odd']" in user.run("scrapy", "runspider", spider, "-O", feed, status=1).stderr


VETO = """
from scrapy import signals
from scrapy.exceptions import IgnoreRequest

class Veto:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        crawler.signals.connect(self.check, signals.request_scheduled)
        return self

    def check(self, request):
        if request.url.endswith("/1"):
            raise IgnoreRequest
"""


def test_an_extension_may_veto_any_link(site, user):
    site.add_tree(13)
    user.install("mine", VETO)
    user.crawl(site.url("/0"), "-s", 'EXTENSIONS={"mine.Veto": 0}')
    assert user.pages().keys() == site.pages.keys() - {"/1", "/5", "/6", "/7", "/8"}


PAUSED = """
    start_urls = ["SITE/"]

    def parse(self, response):
        yield from (Request(f"SITE/{name}", self.read) for name in ("busy", "a", "b"))

    def read(self, response):
        yield {"text": response.text}
"""


def test_requests_with_a_callback_wait_out_a_pause(site, run):
    replies = iter([Reply(status=503, headers={"Retry-After": "1"}), "busy"])
    site.pages |= {"/": "Home", "/busy": lambda _: next(replies), "/a": "a", "/b": "b"}
    _, items = run(PAUSED, "-s", "DOWNLOAD_DELAY=0.1")
    assert sorted(item["text"] for item in items) == ["a", "b", "busy"]
