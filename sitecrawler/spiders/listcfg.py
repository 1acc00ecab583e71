"""Collects paginated lists from their configs or addresses: everything at first, then only what is new.

Scrapy imports every spider for any command, so this one imports its parts only when it runs.
"""

from typing import TYPE_CHECKING, Any, Self

from scrapy.crawler import Crawler

from sitecrawler import settings as project
from sitecrawler.addon import install_components, install_rendering, pop_scrapyd_arguments
from sitecrawler.spiders.coroutine import CoroutineSpider

if TYPE_CHECKING:
    from sitecrawler.runs.collect_job import CollectJob


class ConfigListSpider(CoroutineSpider):
    name = "listcfg"
    job: "CollectJob"

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        from sitecrawler.config.catalog import get_bool_argument, read_arguments
        from sitecrawler.config.environment import get_data_folder
        from sitecrawler.runs.collect_job import CollectJob

        foreign = pop_scrapyd_arguments(kwargs)
        catalog, is_full = read_arguments(kwargs, get_data_folder(crawler.settings))
        install_components(crawler.settings, project.for_collecting)
        if catalog.needs_rendering:
            install_rendering(crawler.settings)
        job = CollectJob(
            catalog,
            crawler.settings,
            is_full=is_full,
            accepts_changes=get_bool_argument(kwargs, "accept_changes"),
            is_quiet=not crawler.settings.getbool("LOG_ENABLED"),
        )
        return super().from_crawler(crawler, job=job, **foreign)

    async def work(self) -> None:
        from sitecrawler.spiders.list_adapter import open_adapter

        async with open_adapter(self.crawler, self.job.catalog.secrets) as services:
            await self.job.run(services)
