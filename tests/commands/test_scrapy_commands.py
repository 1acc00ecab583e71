"""Tests that Scrapy's own commands, stats and logs work as in any project."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.board import Board, title
from tests.support.site import linking

CHECKED = '''
from sitecrawler.spiders.generic import GenericSpider

class Checked(GenericSpider):
    name = "checked"

    async def parse_item(self, response):
        """
        @url URL
        @returns items 1 1
        @scrapes url title text
        """
        yield await self.read_page(response)
'''
STATS = """
import json, pathlib
from scrapy import signals

class Dump:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        crawler.signals.connect(self.dump, signals.spider_closed)
        return self

    def dump(self):
        pathlib.Path("stats.json").write_text(json.dumps(self.stats.get_stats(), default=str))
"""


def test_settings_shows_the_pipelines(user):
    pipelines = json.loads(user.run("scrapy", "settings", "--get", "ITEM_PIPELINES").stdout)
    assert [name.rpartition(".")[2] for name in pipelines] == ["StorePipeline", "ImagePipeline", "IndexPipeline"]


def test_a_module_that_is_appended_to_the_default_spider_modules_is_loaded(site, user):
    site.pages["/"] = linking()
    user.install("more_spiders", "print('loaded')")
    user.install("more_settings", "from sitecrawler.settings import *\nSPIDER_MODULES += ['more_spiders']")
    user.env["SCRAPY_SETTINGS_MODULE"] = "more_settings"
    assert user.run("sitecrawler", "crawl", site.url()).stdout == "loaded\n"


def test_parse_shell_and_check_call_the_spiders_and_store_nothing(site, user):
    board = Board(site, rows=2)
    site.pages["/"] = f"<title>Heron</title><p>Grey bird</p>{linking('/next')}"
    parsed = user.run("scrapy", "parse", "--nocolour", "--spider", "generic", site.url()).stdout
    assert ("'title': 'Heron'" in parsed, f"<GET {site.url('/next')}>" in parsed) == (True, True)
    config = user.write(board.file, board.config)
    assert title(2) in user.run("scrapy", "parse", "--spider", "listcfg", "-a", f"config={config}", board.base).stdout
    for options in ((), ("--spider", "generic")):
        assert (
            user.run("scrapy", "shell", *options, "-c", "response.css('p::text').get()", site.url()).stdout
            == "Grey bird\n"
        )
    user.install("checked", CHECKED.replace("URL", site.url()))
    assert "Ran 2 contracts" in user.run("scrapy", "check", "-s", "SPIDER_MODULES=checked,sitecrawler.spiders").stderr
    assert (user.data.exists(), site.hits["/next"]) == (False, 0)


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_the_stats_the_summary_the_log_file_and_the_stored_run_have_the_same_counts(site, user, command):
    board = Board(site, rows=3)
    site.pages["/"] = linking(*sorted(board.paths)[:2], "/missing")
    user.install("mine", STATS)
    target = site.url() if command == "crawl" else user.write(board.file, board.config)
    summary = user.run("sitecrawler", command, target, "-s", 'EXTENSIONS={"mine.Dump": 0}', "--logfile", "log").stderr
    stats, log = json.loads((user.home / "stats.json").read_text()), (user.home / "log").read_text()
    assert (stats["sitecrawler/pages/stored"], stats.get("sitecrawler/pages/failed", 0)) == (3, command == "crawl")
    assert ("3 pages" if command == "crawl" else "3 new items") in summary
    assert ("'sitecrawler/pages/stored': 3" in log, summary.splitlines()[-1] in log) == (True, True)
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
        ((stored, counts),) = store.execute("SELECT stored, stats FROM runs")
    assert stored == 3
    assert {f"sitecrawler/{key}": count for key, count in json.loads(counts).items()}.items() <= stats.items()


@pytest.mark.parametrize(
    ("setting", "status", "cause"),
    [("DOWNLOAD_DELAY=soon", 2, 'Bad DOWNLOAD_DELAY "soon"'), ('ITEM_PIPELINES={"absent.Pipeline": 1}', 1, "'absent'")],
)
def test_the_log_file_says_why_a_run_could_not_start(site, user, setting, status, cause):
    log = user.home / "job.log"
    process = user.start("scrapy", "crawl", "generic", "-a", f"start={site.url()}", "-s", setting, "--logfile", log)
    assert cause in process.communicate()[1]
    assert (process.returncode, cause in log.read_text().splitlines()[-1]) == (status, True)
