"""Tests that a user's own spider is stored, indexed and has its images deduplicated, on either scheduler."""

import json

import pytest

from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, redirect, served, showing

OUR_SCHEDULER = ("-s", "SCHEDULER=sitecrawler.scheduler.LeasingScheduler")
SPIDER = """
import os
from scrapy import Request, signals
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class Mine(CrawlSpider):
    name = "mine"
    allowed_domains = ["127.0.0.1"]
    rules = [Rule(LinkExtractor(), callback="parse_item", follow=True)]

    async def start(self):
        self.crawler.signals.connect(self.once_more, signals.spider_idle)
        yield Request(self.home, dont_filter=True)

    def once_more(self):
        self.crawler.signals.disconnect(self.once_more, signals.spider_idle)
        self.crawler.engine.crawl(Request(self.home + "late", self.parse_item))

    def parse_item(self, response):
        if response.url.endswith(os.environ.get("DIE_AT", "never")):
            os._exit(9)
        yield {
            "url": response.url,
            "title": response.css("title::text").get(),
            "text": response.css("p::text").getall(),
            "image_urls": response.css("img::attr(src)").getall(),
            "published": "last week",
            "price": 7,
        }
        yield {"quote": "no page"}
"""


@pytest.mark.parametrize("scheduler", [(), OUR_SCHEDULER], ids=["stock", "ours"])
def test_its_pages_are_stored_and_its_other_items_pass_untouched(site, user, scheduler):
    picture = served(encode(scene(1)), "image/png")
    site.pages |= {"/": linking("/a", "/b", "/away"), "/away": redirect("http://other.test/"), "/late": "<p>late</p>"}
    site.pages["/a"] = f"<title>A</title><p>heron</p>{showing('1.png', '/missing.png', 'file:///etc/hostname')}"
    site.pages |= {"/b": f"<title>B</title>{showing('/1.png', '/2.png')}", "/1.png": picture, "/2.png": picture}
    feed, spider = user.home / "feed.jsonl", user.install("mine", SPIDER)
    pipelines = 'ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": null}'
    arguments = ("-a", f"home={site.url()}", "-o", feed, "-s", pipelines, "-s", "ADDONS={}", *scheduler)
    log = user.run("scrapy", "runspider", spider, *arguments).stderr
    assert (user.pages().keys(), user.search("heron")) == ({"/a", "/b", "/late"}, ["/a"])
    assert (user.images().keys(), len(user.picture_files()), site.hits["/1.png"]) == ({"/1.png", "/2.png"}, 1, 1)
    assert user.failures().keys() == {"/missing.png"}
    items = [json.loads(line) for line in feed.read_text().splitlines()]
    assert ([item.get("price") for item in items].count(7), items.count({"quote": "no page"})) == (3, 3)
    assert "'sitecrawler/pages/stored': 3" in log
    assert "published is 'last week'" in log
    (run,) = json.loads(user.read("status", "--json"))["runs"]
    assert (run["spider"], run["stored"], run["health"], run["site"]) == ("mine", 3, "ok", site.host)


def test_on_our_scheduler_it_resumes_after_a_kill(site, user):
    site.add_tree(100)
    site.pages |= {"/": linking("/0"), "/late": "late"}
    command = ("scrapy", "runspider", user.install("mine", SPIDER), "-a", f"home={site.url()}", *OUR_SCHEDULER)
    user.run(*command, env=user.env | {"DIE_AT": "/90"}, status=9)
    user.run(*command)
    assert (user.pages().keys(), site.hits["/"]) == (site.pages.keys() - {"/"}, 1)


PRICES = """
from scrapy import Spider

class Prices(Spider):
    name = "prices"
    custom_settings = {"RETRY_ENABLED": False}

    def __init__(self, url, item):
        self.start_urls, self.item = [url], item

    def parse(self, response):
        yield eval(self.item)
"""


@pytest.mark.parametrize(
    ("item", "data", "status", "said"),
    [
        ("{'url': response.url, 'price': 1}", "data", 0, "Spider closed (finished)"),
        ("1 / 0", "data", 1, "ZeroDivisionError"),
        ("{'url': '/relative', 'title': 'T'}", "data", 1, "url is '/relative'"),
        ("{'url': response.url, 'title': 'T'}", "code/prices.py", 1, "Pages cannot be stored"),
    ],
)
def test_the_store_is_opened_only_for_pages_and_a_broken_run_fails(site, user, item, data, status, said):
    site.pages["/"] = Reply("Prices")
    user.env["SITECRAWLER_DATA"] = str(user.home / data)
    spider = user.install("prices", PRICES)
    process = user.start("scrapy", "runspider", spider, "-a", f"url={site.url()}", "-a", f"item={item}")
    log = process.communicate()[1]
    assert (process.returncode, said in log) == (status, True), log
    assert user.data.exists() == ("relative" in item)


def test_the_pipelines_work_in_a_project_that_only_lists_them(site, user):
    site.pages["/"] = "Home"
    user.install("prices", PRICES)
    settings = f"from sitecrawler.settings import ITEM_PIPELINES\nSITECRAWLER_DATA = {str(user.data)!r}"
    user.install(
        "other", f"{settings}\nSPIDER_MODULES = ['prices']\nTELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False"
    )
    item = "item={'url': response.url, 'text': 'egret'}"
    env = user.env | {"SCRAPY_SETTINGS_MODULE": "other"}
    user.run("scrapy", "crawl", "prices", "-a", f"url={site.url()}", "-a", item, env=env)
    assert user.search("egret") == ["/"]
