"""A plain CrawlSpider on Scrapy's default settings, which writes titles and text to a feed."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

TEXT = "//body//text()[not(ancestor::script or ancestor::style)]"


class StockSpider(CrawlSpider):
    name = "stock"

    # `start` must not reach Spider.__init__, where it would replace Spider.start().
    def __init__(self, start: str, **kwargs: Any) -> None:
        self.start_urls = [start]
        self.allowed_domains = [urlsplit(start).hostname]
        folder = "^" + re.escape(urljoin(start, "."))
        self.rules = [Rule(LinkExtractor(allow=folder), "parse_page", follow=True)]
        super().__init__(**kwargs)

    def parse_page(self, response: Response) -> Iterator[dict[str, Any]]:
        if isinstance(response, HtmlResponse):
            yield {
                "url": response.url,
                "title": response.xpath("normalize-space(//title)").get(),
                "text": self.text_of(response),
            }

    def text_of(self, response: HtmlResponse) -> str:
        return " ".join(" ".join(response.xpath(TEXT).getall()).split())

    parse_start_url = parse_page
