"""Runs code that reads lists inside Scrapy without storing anything, for the `preview` and `infer` commands."""

from collections.abc import Awaitable, Callable

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from sitecrawler.addon import DryRunAddon, enable_addon
from sitecrawler.commands.options import get_settings_module
from sitecrawler.commands.scrapy_settings import check_settings
from sitecrawler.config.secrets import Secrets
from sitecrawler.lists.adapter import Adapter
from sitecrawler.spiders.list_adapter import CoroutineSpider


def dry_run(
    work: Callable[[Adapter], Awaitable[None]], overrides: dict[str, str], secrets: Secrets, *, render: bool
) -> None:
    """Start Scrapy, and run `work` with an adapter that downloads through it. `overrides` are the `-s` settings.

    `secrets` are redacted from the log, and `render` enables Chromium. Pipelines and feeds are off. After Ctrl-C, this
    returns with the work unfinished.
    """

    class DryRunSpider(CoroutineSpider):
        name = "dry_run"

        async def run(self, adapter: Adapter) -> None:
            await work(adapter)

    settings = Settings()
    settings.setmodule(get_settings_module(), "project")
    settings.set("LOG_LEVEL", "ERROR", "command")
    settings.setdict(overrides, "cmdline")
    check_settings(settings, overrides)
    # The user's own pipelines and feeds are turned off, because they might write something.
    settings.setdict({"ITEM_PIPELINES": {}, "FEEDS": {}}, "cmdline")
    enable_addon(settings, DryRunAddon, render=render)
    process = AsyncCrawlerProcess(settings)
    process.crawl(DryRunSpider, secrets=secrets)
    process.start()
