"""Crawlee's ParselCrawler, doing what the stock spider does. Its queue is in memory, which is its quickest.

python crawlee_crawler.py START > pages.jsonl
"""

import asyncio
import json
import sys

from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

TEXT = "//body//text()[not(ancestor::script or ancestor::style)]"


async def read(context: ParselCrawlingContext) -> None:
    if "html" in context.http_response.headers.get("content-type", ""):
        title = context.selector.xpath("normalize-space(//title)").get()
        text = " ".join(" ".join(context.selector.xpath(TEXT).getall()).split())
        print(json.dumps({"url": context.request.url, "title": title, "text": text}))
        await context.enqueue_links()


if __name__ == "__main__":
    crawler = ParselCrawler(request_handler=read, storage_client=MemoryStorageClient(), configure_logging=False)
    asyncio.run(crawler.run(sys.argv[1:]))
