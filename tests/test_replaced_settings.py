"""Tests that the settings of replaced Scrapy components are obeyed or refused, and never ignored."""

import json

import pytest
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from sitecrawler.addon import CrawlAddon, DryRunAddon, ListAddon, enable_addon
from sitecrawler.config.environment import get_redis_setting
from sitecrawler.exceptions import ConfigError

OWN_SPIDER = """
import scrapy

class Own(scrapy.Spider):
    name = "own"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        yield {"url": response.url}
"""


def apply_addons(values, addon):
    crawler = Crawler(Spider, values)
    enable_addon(crawler.settings, addon)
    crawler.addons.load_settings(crawler.settings)


@pytest.mark.parametrize(
    ("addon", "name", "value", "advice"),
    [
        (CrawlAddon, "DEPTH_LIMIT", "1", "--depth"),
        (CrawlAddon, "IMAGES_STORE", "pictures", "SITECRAWLER_DATA"),
        (CrawlAddon, "JOBDIR", "job", "resumes"),
        (CrawlAddon, "HTTPERROR_ALLOWED_CODES", "404", "export failures"),
        (CrawlAddon, "METAREFRESH_ENABLED", "0", "--deny"),
        (CrawlAddon, "REFERRER_POLICY", "no-referrer", "middleware"),
        (CrawlAddon, "SCHEDULER", "scrapy.core.scheduler.Scheduler", "LeasingScheduler"),
        (CrawlAddon, "SCHEDULER", "scrapy_redis.scheduler.Scheduler", "scrapy-redis.*REDIS_URL"),
        (ListAddon, "SCHEDULER", "scrapy_redis.scheduler.Scheduler", "scrapy-redis.*REDIS_URL"),
        (ListAddon, "DUPEFILTER_CLASS", "scrapy_redis.dupefilter.RFPDupeFilter", "scrapy-redis.*REDIS_URL"),
    ],
)
def test_a_replaced_setting_is_refused_with_what_to_use(addon, name, value, advice):
    with pytest.raises(ConfigError, match=f"^{name} .*{advice}"):
        apply_addons({name: value}, addon)


@pytest.mark.parametrize(
    ("addon", "values"),
    [
        (CrawlAddon, {"DEPTH_LIMIT": "0", "JOBDIR": "", "REFERER_ENABLED": "1", "REDIRECT_MAX_TIMES": "3"}),
        (CrawlAddon, {"SCHEDULER": "sitecrawler.scheduler.LeasingScheduler"}),
        (CrawlAddon, {"IMAGES_STORE": "pictures", "ITEM_PIPELINES": {"scrapy.pipelines.images.ImagesPipeline": 1}}),
        (ListAddon, {"DEPTH_LIMIT": "1"}),
        (DryRunAddon, {"JOBDIR": "job"}),
    ],
)
def test_a_setting_that_is_obeyed_or_changes_nothing_is_accepted(addon, values):
    apply_addons(values, addon)


def test_only_the_projects_spiders_refuse(site, user):
    site.pages["/"] = "Home"
    assert "--depth" in user.crawl(site.url(), "-s", "DEPTH_LIMIT=1", status=2)
    assert not site.log
    spider, feed = user.write("own.py", OWN_SPIDER), user.home / "own.jsonl"
    user.run("scrapy", "runspider", spider, "-a", f"url={site.url()}", "-s", "DEPTH_LIMIT=1", "-o", feed)
    assert json.loads(feed.read_text()) == {"url": site.url()}


def test_redis_url_is_read_from_the_settings_only_and_yields_to_our_own_setting(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "redis://platform")
    assert not get_redis_setting(Settings())[1]
    assert get_redis_setting(Settings({"REDIS_URL": "redis://a"})) == ("REDIS_URL", "redis://a")
    assert not get_redis_setting(Settings({"REDIS_URL": "redis://a", "SITECRAWLER_REDIS": ""}))[1]
    monkeypatch.setenv("SITECRAWLER_REDIS", "redis://b")
    assert get_redis_setting(Settings({"REDIS_URL": "redis://a"}))[1] == "redis://b"


def test_redis_url_shares_a_crawl_and_serves_the_pipeline_of_scrapy_redis(site, user, redis):
    site.add_tree(3)
    redis.client.lpush("generic:start_urls", site.url("/0"))
    pipelines = json.dumps({"scrapy_redis.pipelines.RedisPipeline": 950})
    user.run("scrapy", "crawl", "generic", "-s", f"REDIS_URL={redis.url}", "-s", f"ITEM_PIPELINES={pipelines}")
    assert len(user.pages()) == redis.client.llen("generic:items") == 3
