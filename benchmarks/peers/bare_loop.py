"""The floor: aiohttp and selectolax, with no robots.txt, queue on disk, main text, store or index.

python bare_loop.py START > pages.jsonl
"""

import asyncio
import json
import sys

import aiohttp
import can_ada
from selectolax.lexbor import LexborHTMLParser


async def crawl(start: str) -> None:
    folder, seen = start.rpartition("/")[0] + "/", {start}

    async def read(url: str) -> None:
        async with session.get(url) as response:
            if not response.ok or response.content_type != "text/html":
                return
            tree = LexborHTMLParser(await response.read())
        print(json.dumps({"url": url, "text": tree.text()}))
        base = can_ada.parse(url)
        for href in {anchor.attrs.sget("href").partition("#")[0] for anchor in tree.css("a[href]")}:
            if (link := (base + href).href).startswith(folder) and link not in seen:
                seen.add(link)
                tasks.create_task(read(link))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=8)) as session, asyncio.TaskGroup() as tasks:
        tasks.create_task(read(start))


if __name__ == "__main__":
    asyncio.run(crawl(sys.argv[1]))
