"""Checks that a run does not import what it has no use for, since imports are most of the cost of a small one."""

import re

_LIBRARIES = """PIL aiohttp apprise babel cn2an dateparser elasticsearch flask numpy playwright psycopg pypdfium2
rapidfuzz redis scrapy_poet yaml"""
_OUR_MODULES = """alerts.sender config.lists extract.documents.parser extract.facts.procurement images.decoding
lists.adapter middlewares.rendering runs.collect_job"""


def test_a_plain_crawl_imports_no_other_feature(site, user):
    site.pages = {"/": "A stork"}
    user.env["PYTHONPROFILEIMPORTTIME"] = "1"  # The parser's child inherits this.
    log = user.run("sitecrawler", "crawl", site.url(), stdin=None).stderr  # An option of Popen makes it a new process.
    imported = set(re.findall(r"^import time:.*\| +(\S+)$", log, re.MULTILINE))
    assert {"scrapy", "sitecrawler.extract.page"} <= imported
    assert imported & {*_LIBRARIES.split(), *(f"sitecrawler.{name}" for name in _OUR_MODULES.split())} == set()
