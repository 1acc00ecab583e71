"""The sandbox in which pages are parsed, with limits that follow the settings."""

from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.extract.sandbox import Sandbox

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 320
PARSER_SECONDS = 10


def sandbox_for(settings: BaseSettings) -> Sandbox:
    scale = scale_of(settings)
    return Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)


def scale_of(settings: BaseSettings) -> float:
    return max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)
