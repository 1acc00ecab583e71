"""What `preview` and `infer` share: fetching as a collection does, and keeping nothing."""

from collections.abc import Awaitable, Callable

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from sitecrawler import settings as project
from sitecrawler.addon import install_components, install_rendering
from sitecrawler.commands.options import get_settings_module
from sitecrawler.commands.scrapy_settings import check_settings
from sitecrawler.config.secrets import Secrets
from sitecrawler.lists.adapter import Adapter
from sitecrawler.spiders.coroutine import CoroutineSpider
from sitecrawler.spiders.list_adapter import open_adapter


def dry_run(
    work: Callable[[Adapter], Awaitable[None]], given: dict[str, str], secrets: Secrets, *, render: bool
) -> None:
    """It returns early if it is interrupted."""

    class DryRunSpider(CoroutineSpider):
        name = "dry_run"

        async def work(self) -> None:
            async with open_adapter(self.crawler, secrets) as services:
                await work(services)

    settings = _settings(given)
    if render:
        install_rendering(settings)
    process = AsyncCrawlerProcess(settings)
    process.crawl(DryRunSpider)
    process.start()


def _settings(given: dict[str, str]) -> Settings:
    settings = Settings()
    settings.setmodule(get_settings_module(), "project")
    settings.set("LOG_LEVEL", "ERROR", "command")
    settings.setdict(given, "cmdline")
    check_settings(settings, given)
    # The user's own pipelines and feeds might write.
    settings.setdict({"ITEM_PIPELINES": {}, "FEEDS": {}}, "cmdline")
    install_components(settings, project.for_previewing)
    return settings
