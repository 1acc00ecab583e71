"""`sitecrawler preview CONFIG`"""

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from sitecrawler import settings as project
from sitecrawler.carrier.services import services_of
from sitecrawler.collector.preview import Preview, preview
from sitecrawler.collector.result import ListResult
from sitecrawler.collector.session import Session
from sitecrawler.commands.options import command_parser, folder_of, settings_module
from sitecrawler.commands.overrides.crawl import check_settings
from sitecrawler.component import install_components, install_rendering
from sitecrawler.config.catalog import Catalog, read_catalog
from sitecrawler.errors import SitecrawlerError
from sitecrawler.output.preview import describe_preview
from sitecrawler.output.terminal import safe
from sitecrawler.spiders.coroutine import CoroutineSpider


class _PreviewSpider(CoroutineSpider):
    name = "preview"
    catalog: Catalog
    previews: list[Preview]

    async def work(self) -> None:
        async with services_of(self.crawler, self.catalog.secrets) as services:
            for configs in self.catalog.by_session():
                session = Session(services, configs[0])
                self.previews += [await preview(services, session, ListResult(config)) for config in configs]


def run(arguments: list[str]) -> None:
    parser = command_parser("preview")
    parser.add_argument("config", metavar="CONFIG", help="a YAML or XML list config")
    options = parser.parse_args(arguments)
    folder_of(options)  # refuses the settings that would be ignored

    catalog, previews = read_catalog([options.config]), list[Preview]()
    settings = _settings(dict(options.set))
    if catalog.renders:
        install_rendering(settings)
    process = AsyncCrawlerProcess(settings)
    process.crawl(_PreviewSpider, catalog=catalog, previews=previews)
    process.start()

    skipped = [f"{name}: {why}" for name, why in catalog.skipped]
    print(safe("\n\n\n".join([*map(describe_preview, previews), *skipped])), flush=True)
    problems = [f"{seen.result.config.name}: {problem}" for seen in previews for problem in seen.result.problems]
    problems += [message for _, message in catalog.broken]
    if len(previews) < len(catalog.lists):
        problems.append("The preview did not finish.")
    if problems:
        raise SitecrawlerError("\n".join(problems))


def _settings(given: dict[str, str]) -> Settings:
    settings = Settings()
    settings.setmodule(settings_module(), "project")
    settings.set("LOG_LEVEL", "ERROR", "command")
    settings.setdict(given, "cmdline")
    check_settings(settings, given)
    # The user's own pipelines and feeds might write.
    settings.setdict({"ITEM_PIPELINES": {}, "FEEDS": {}}, "cmdline")
    install_components(settings, project.for_previewing)
    return settings
