"""Holds the project's default Scrapy settings, which docs/reference/commands.md describes.

The item pipelines here serve every spider. The scheduler, middlewares and extensions that only `generic` and `listcfg`
use are listed in `addon.py`, so that a spider of your own, and `scrapy shell`, get Scrapy's stock ones.
"""

import os

from sitecrawler import __version__

SITECRAWLER_DATA = os.environ.get("SITECRAWLER_DATA") or "data"

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
COMMANDS_MODULE = "sitecrawler.commands.overrides"

# A pipeline with an order under 900 may edit or drop a page before it is stored and before its images are fetched.
ITEM_PIPELINES = {
    "sitecrawler.pipelines.store.StorePipeline": 900,
    "sitecrawler.pipelines.images.ImagePipeline": 905,
    "sitecrawler.pipelines.index.IndexPipeline": 910,
}
# This puts the pipelines above back if ITEM_PIPELINES is replaced. To disable one, give it the order None.
ADDONS = {"sitecrawler.addon.ProjectAddon": 10_000}

USER_AGENT = f"sitecrawler/{__version__}"
# Without Scrapy's "Accept-Language: en", a site responds in its own language.
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY_JITTER = 0

DOWNLOAD_MAXSIZE = 10 * 1024 * 1024
DOWNLOAD_WARNSIZE = 0
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_VERIFY_CERTIFICATES = True

# No entry may be evicted: a host that was checked to be public must not resolve to another address later.
DNSCACHE_SIZE = 1_000_000

# Both would listen on a port.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
