"""Tests that well-known Scrapy add-ons work with both spiders, when they are set up as their own manuals say."""

from importlib.util import find_spec

import pytest

from tests.support.board import Board
from tests.support.site import linking
from tests.support.user import require

SPIDERMON = """
from spidermon import MonitorSuite
from spidermon.contrib.scrapy.monitors import BaseStatMonitor, FinishReasonMonitor, ItemCountMonitor

class StoredPagesMonitor(BaseStatMonitor):
    stat_name = "sitecrawler/pages/stored"
    threshold_setting = "EXPECTED_PAGES"
    assert_type = "=="

class Suite(MonitorSuite):
    monitors = [StoredPagesMonitor, ItemCountMonitor, FinishReasonMonitor]

SPIDERMON_ENABLED = True
EXTENSIONS = {"spidermon.contrib.scrapy.extensions.Spidermon": 500}
SPIDERMON_SPIDER_CLOSE_MONITORS = ["custom.Suite"]
SPIDERMON_MIN_ITEMS = 100
ITEM_PIPELINES = {"spidermon.contrib.scrapy.pipelines.ItemValidationPipeline": 800}
SPIDERMON_VALIDATION_SCHEMAS = [{"properties": {"url": {"not": {"pattern": "/2.html$"}}}}]
SPIDERMON_VALIDATION_DROP_ITEMS_WITH_ERRORS = True
"""
POET = """
from scrapy import Request
from web_poet import WebPage, field

class CommentsPage(WebPage[dict]):
    @field
    def url(self):
        return str(self.response.url)

    @field
    def text(self):
        return self.css("q::text").get()

async def parse_comments(response, page: CommentsPage):
    yield await page.to_item()

class CommentsMiddleware:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output
        if response.url.endswith("/2.html"):
            yield Request(response.urljoin("/comments"), parse_comments)

ADDONS = {"scrapy_poet.Addon": 300}
SPIDER_MIDDLEWARES = {"custom.CommentsMiddleware": 500}
"""


@pytest.fixture
def board(site):
    return Board(site, rows=4)


@pytest.fixture(params=["generic", "listcfg"])
def run(request, site, user, board):
    """Return a function that has each spider in turn fetch the board's articles with some settings, and log it."""

    def run_spider(settings, *arguments):
        user.install("custom", f"from sitecrawler.settings import *\n{settings}")
        if request.param == "generic":
            site.pages["/"] = f'<meta name="robots" content="noindex">{linking(*board.paths)}'
            source = f"start={site.url()}"
        else:
            source = f"config={user.write(board.file, board.config)}"
        log = user.home / "log"
        env = user.env | {"SCRAPY_SETTINGS_MODULE": "custom"}
        user.run("scrapy", "crawl", request.param, "-a", source, "--logfile", log, *arguments, env=env)
        return log.read_text("utf-8")

    return run_spider


def test_spidermon_drops_an_invalid_page_and_monitors_our_stats(user, board, run):
    require(find_spec("spidermon"), "pip install spidermon")
    log = run(SPIDERMON, "-s", "EXPECTED_PAGES=3")
    assert user.pages().keys() == board.paths - {board.path(2)}
    assert "StoredPagesMonitor/test_stat_monitor... OK" in log
    assert "Should have the expected finished reason(s)... OK" in log
    assert "Extracted Items Monitor/test_stat_monitor... FAIL" in log


def test_scrapy_poet_gives_a_callback_its_page_object_and_the_item_is_stored(site, user, board, run):
    require(find_spec("scrapy_poet"), "pip install scrapy-poet")
    site.pages["/comments"] = "<p>Comments</p><q>A heron!</q>"
    assert "'poet/injector/custom.CommentsPage': 1" in run(POET)
    assert (user.pages().keys(), user.pages()["/comments"]["text"]) == (board.paths | {"/comments"}, "A heron!")
