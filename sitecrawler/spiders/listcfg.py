"""Collects paginated lists from their configs: everything at first, then only what is new."""

from typing import Any, Self

from scrapy.crawler import Crawler

from sitecrawler import settings as project
from sitecrawler.collector.services import Services
from sitecrawler.component import install_components
from sitecrawler.config.catalog import read_arguments
from sitecrawler.config.environment import data_folder
from sitecrawler.jobs.collect import CollectJob
from sitecrawler.spiders.errands import ErrandSpider


class ConfigListSpider(ErrandSpider):
    name = "listcfg"
    job: CollectJob

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        # Scrapyd adds arguments of its own, such as _job.
        foreign = {name: kwargs.pop(name) for name in list(kwargs) if name.startswith("_")}
        catalog, is_full = read_arguments(kwargs)
        install_components(crawler.settings, project.for_collecting)
        job = CollectJob(catalog, data_folder(crawler.settings), is_full=is_full)
        return super().from_crawler(crawler, catalog, job=job, **foreign)

    async def work(self, services: Services) -> None:
        await self.job.run(services)
