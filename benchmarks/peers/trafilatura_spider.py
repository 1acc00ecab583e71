"""The stock spider, with trafilatura for the main text."""

import stock_spider
import trafilatura
from scrapy.http import HtmlResponse


class TrafilaturaSpider(stock_spider.StockSpider):
    def text_of(self, response: HtmlResponse) -> str:
        return trafilatura.extract(response.text) or ""
