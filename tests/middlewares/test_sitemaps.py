"""Tests how sitemaps are parsed, and how they seed a crawl and save it requests."""

import gzip
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.crawl.versions import build_conditional_headers, get_reliable_date, is_unchanged_by_lastmod
from sitecrawler.exceptions import PageError
from sitecrawler.extract.sitemaps import may_be_sitemap, parse_sitemap
from sitecrawler.items import PageVersion, utc_timestamp
from tests.support.site import Reply, linking, served

SITEMAP_URL = "http://h.test/sitemap.xml"


def urlset(*urls, lastmod=""):
    entries = "".join(f"<url><loc>{url}</loc><lastmod>{lastmod}</lastmod></url>" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def index(*urls):
    return "<sitemapindex>" + "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls) + "</sitemapindex>"


@pytest.mark.parametrize(
    "body",
    [
        urlset("http://h.test/新?a=1&amp;b=2").encode(),
        urlset("http://h.test/新?a=1&b=2").encode(),
        urlset("<![CDATA[http://h.test/新?a=1&b=2]]>").encode(),
        urlset("\r\n  /新?a=1&amp;b=2#top \r\n").encode("utf-8-sig"),
        urlset("http://h.test/新?a=1&amp;b=2</loc><mobile:mobile/><loc2>").replace("</loc><l", "</loc2><l").encode(),
        urlset("http://h.test/新?a=1&amp;b=2")
        .replace("</url>", "<i:image xmlns:i='i'><i:loc>/x</i:loc></i:image></url>")
        .encode(),
        f'<?xml version="1.0" encoding="UTF-16"?>{urlset("/新?a=1&amp;b=2")}'.encode("utf-16"),
        f'\n<?xml version="1.0" encoding="GBK"?>{urlset("/新?a=1&amp;b=2")}'.encode("gbk"),
        gzip.compress(urlset("http://h.test/新?a=1&amp;b=2").encode(), mtime=0),
        "http://h.test/新?a=1&b=2\r\n\r\n".encode("utf-8-sig"),
    ],
    ids=range(10),
)
def test_sloppy_and_unusual_sitemaps_are_parsed(body):
    sitemap = parse_sitemap((SITEMAP_URL, body))
    assert (list(sitemap.pages), sitemap.is_truncated) == (["http://h.test/%E6%96%B0?a=1&b=2"], False)
    assert may_be_sitemap(body)


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("heron")
    xml = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>{urlset("/a&e;")}'
    assert "heron" not in str(parse_sitemap((SITEMAP_URL, xml.encode())))


@given(st.integers(0, 200), st.binary(max_size=20), st.booleans())
def test_a_damaged_sitemap_is_read_in_part_or_refused(length, junk, is_zipped):
    whole = urlset("/a", "/b").encode()
    body = (gzip.compress(whole, mtime=0) if is_zipped else whole)[:length] + junk
    try:
        sitemap = parse_sitemap((SITEMAP_URL, body))
    except PageError:
        return
    assert sitemap.is_truncated or len(sitemap.pages) == 2


@pytest.mark.parametrize(
    ("stored_lastmod", "lastmod", "etag", "days_ago", "is_skipped"),
    [
        ("2020-01-01", "2020-01-01", "", 1, True),
        ("2020-01-01T08:00+08:00", "2020-01-01T08:00+08:00", "", 0, True),
        ("2020-01-01", "2020-01-02", "", 1, False),
        ("2020-01-01", "2020-01-01", '"tag"', 1, False),
        ("2020-01-01", "2020-01-01", "", 8, False),
        (utc_timestamp()[:10], utc_timestamp()[:10], "", 0, False),
        ("yesterday", "yesterday", "", 1, False),
        (None, None, "", 1, False),
    ],
    ids=range(8),
)
def test_lastmod_skips_a_request_only_if_it_is_reliable(stored_lastmod, lastmod, etag, days_ago, is_skipped):
    version = PageVersion("", etag, None, stored_lastmod, utc_timestamp(timedelta(days=-days_ago)))
    assert is_unchanged_by_lastmod(version, lastmod) == is_skipped


def test_misleading_validators_are_dropped_or_corrected():
    earlier, later = "Mon, 01 Jun 2020 10:00:00 GMT", "Mon, 01 Jun 2020 10:00:01 GMT"
    assert [get_reliable_date(date, later) for date in (earlier, later, "0")] == [earlier, None, None]
    assert build_conditional_headers(PageVersion("", '"a-gzip"', None, None, "")) == {"If-None-Match": '"a-gzip", "a"'}


def test_sitemaps_of_robots_txt_add_pages_at_depth_one_and_bad_ones_are_listed(site, user):
    bad = {
        "/bomb.gz": served(gzip.compress(b" " * 51 * 2**20, 1)),
        "/page.xml": "<p>Hello",
        "/lost.xml": Reply(status=404),
    }
    site.pages |= bad | {
        "/robots.txt": f"User-agent: *\r\nDisallow: /secret\r\nsitemap:{site.url('/index.xml')} # all\r\n#Sitemap: /no",
        "/index.xml": index("/index.xml", "/pages.xml.gz", *bad),
        "/pages.xml.gz": served(gzip.compress(urlset("/hidden", "/deep", "/secret", "http://away.test/").encode())),
        "/": linking("/a"),
        "/a": linking("/deep"),
        "/deep": "heron",
        "/hidden": linking("/beyond"),
        "/beyond": "egret",
    }
    user.crawl(site.url())
    assert user.depths() == {"/": 0, "/a": 1, "/deep": 1, "/hidden": 1, "/beyond": 2}
    assert user.failures().keys() == bad.keys()
    assert (site.hits["/index.xml"], site.hits["/no"]) == (1, 0)


def test_sitemap_xml_is_tried_unless_a_depth_is_given_and_lastmod_skips_requests(site, user):
    site.pages |= {"/": linking("/a"), "/a": linking("/c"), "/b": "egret", "/c": "heron"}
    site.pages["/sitemap.xml"] = urlset("/a", "/b", lastmod="2020-01-01")
    user.crawl(site.url(), "--depth", 5)
    assert user.pages().keys() == {"/", "/a", "/c"}
    user.crawl(site.url())
    site.log.clear()
    site.pages["/sitemap.xml"] = site.pages["/sitemap.xml"].replace("b</loc><lastmod>2020", "b</loc><lastmod>2021")
    assert "4 unchanged" in user.crawl(site.url())
    assert site.hits.keys() == {"/", "/b", "/c"}
