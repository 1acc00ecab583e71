"""Tests which URLs belong to a crawl."""

import pytest

from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.scope import CrawlScope, SkipReason

OUT = SkipReason.OUT_OF_SCOPE


@pytest.mark.parametrize(
    ("arguments", "url", "reason"),
    [
        ({}, "https://www.news.example.edu.cn/other", None),
        ({}, "http://news.example.edu.cn:8080/", OUT),
        ({}, "http://news.example.edu.cn.evil.test/", OUT),
        ({}, "http://lib.example.edu.cn/", OUT),
        ({"scope": "domain"}, "http://lib.example.edu.cn:8080/", None),
        ({"scope": "domain"}, "http://www.other.edu.cn/", OUT),
        ({"scope": "domain", "start": "a.github.io"}, "http://b.github.io/", OUT),
        ({"scope": "domain", "start": "127.0.0.1:1"}, "http://127.0.0.2:1/", OUT),
        ({"scope": "domain", "start": "wiki.corp.test"}, "http://corp.test/", None),
        ({"scope": "domain", "start": "wiki.corp.test"}, "http://other.test/", OUT),
        ({"scope": "path"}, "http://news.example.edu.cn/docs/b/c?x=/", None),
        ({"scope": "path"}, "http://news.example.edu.cn/docs-old/", OUT),
        ({"scope": "path"}, "http://news.example.edu.cn/?x=/docs/", OUT),
        ({"allow": "/docs/"}, "http://news.example.edu.cn/blog/", SkipReason.NOT_ALLOWED),
        ({"allow": "/docs/", "deny": "print"}, "http://news.example.edu.cn/docs/?print", SkipReason.DENIED),
        ({"deny": "洪"}, "http://news.example.edu.cn/%E6%B4%AA", SkipReason.DENIED),
        ({}, "http://news.example.edu.cn/a.RAR?v=1", SkipReason.NOT_A_PAGE),
        ({}, "http://news.example.edu.cn/a.zip", None),
        ({}, "http://news.example.edu.cn/view?file=a.rar", None),
        ({}, "http://news.example.edu.cn/wiki/Node.js", None),
        ({}, "http://news.example.edu.cn/" + "a" * 8000, SkipReason.TOO_LONG),
    ],
)
def test_a_url_outside_the_crawl_gets_the_right_skip_reason(arguments, url, reason):
    config = load_site_config({"start": "news.example.edu.cn/docs/index.html"} | arguments)
    assert CrawlScope(config, config.start).get_skip_reason(url) is reason
