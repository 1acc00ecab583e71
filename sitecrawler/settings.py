"""Holds the project's default Scrapy settings, which docs/reference/commands.md describes.

The components are not listed here: each spider enables an add-on from `addon.py` that installs them.
"""

import os

from sitecrawler import __version__

SITECRAWLER_DATA = os.environ.get("SITECRAWLER_DATA") or "data"

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
COMMANDS_MODULE = "sitecrawler.commands.overrides"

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
