"""Tests how sitemaps are parsed, and how they seed a crawl and save it requests."""

import gzip
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.crawl.versions import is_unchanged_by_lastmod
from sitecrawler.exceptions import PageError
from sitecrawler.extract.links.sitemaps import may_be_sitemap, parse_sitemap
from sitecrawler.extract.responses.validators import build_conditional_headers, get_reliable_date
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
        f'<?xml version="1.0" encoding="HZ-GB-2312"?>{urlset("/新?a=1&amp;b=2")}'.encode(),
        gzip.compress(urlset("http://h.test/新?a=1&amp;b=2").encode(), mtime=0),
        "http://h.test/新?a=1&b=2\r\n\r\n".encode("utf-8-sig"),
    ],
    ids=range(11),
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
    assert build_conditional_headers('"a-gzip"', None) == {"If-None-Match": '"a-gzip", "a"'}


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


def rss(*links):
    items = "".join(f"<item><title>A & B</title><link>{link}</link></item>" for link in links)
    return f"<rss version='2.0'><channel><link>/channel</link>{items}</channel></rss>"


def atom(*links):
    entries = "".join(f"<entry><link rel='edit' href='/edit'/><link href='{link}'/></entry>" for link in links)
    return f"<feed xmlns='http://www.w3.org/2005/Atom'><link href='/feed'/>{entries}</feed>"


def declared(xml, name="gb2312"):
    return f"<?xml version='1.0' encoding='{name}'?>{xml}"


@pytest.mark.parametrize(
    "text",
    [
        declared(urlset("/a", "/镕", "/b")),
        "\r\n" + declared(urlset("/a", "/镕", "/b"), "GBK"),
        declared(urlset("/a", "/镕", "/b").replace("<url>", "<!-- <url> --><url>\x0b\0")),
        declared(rss("/a", "<![CDATA[/镕]]>", "/b")),
        declared(rss("/a", "/镕", "/b").replace("</title>", "</title><description></p></div></description>")),
        declared(
            rss("/a", "/镕").replace("</ch", "<item><guid>7</guid></item><item><guid>http://h.test/b</guid></item></ch")
        ),
        declared(atom("/a", "/镕", "/b")),
        urlset("/a", "/镕", "/b").replace("</url>", "<title>关于公开招标采购办公设备的公告</title></url>"),
        declared(
            "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns='http://purl.org/rss/1.0/'>"
            "<channel><link>/channel</link></channel>"
            + "".join(f"<item><link>{link}</link></item>" for link in ("/a", "/镕", "/b"))
            + "</rdf:RDF>"
        ),
    ],
    ids=range(9),
)
def test_feeds_and_sitemaps_in_gbk_are_read_whole(text):
    sitemap = parse_sitemap((SITEMAP_URL, text.encode("gbk")))
    assert list(sitemap.pages) == ["http://h.test/a", "http://h.test/%E9%95%95", "http://h.test/b"]
    assert (sitemap.is_truncated, may_be_sitemap(text.encode("gbk"))) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        rss("/a", "/b")[:-40],
        atom("/a", "/b")[:-40],
        urlset("/a", "/b").replace("</url>", "</url></div>", 1),
        urlset("/a") + urlset("/b"),
    ],
    ids=range(4),
)
def test_no_entry_is_lost_in_silence(text):
    sitemap = parse_sitemap((SITEMAP_URL, text.encode()))
    assert "http://h.test/a" in sitemap.pages
    assert sitemap.is_truncated or len(sitemap.pages) == 2


def test_the_largest_sitemap_fits_in_the_sandbox(site, user):
    entry = f"<url><loc>http://away.test/新闻?a&b</loc><note>🐦{'a' * 50_000}</note></url>"
    xml = urlset("/last").replace("<url>", entry * 1040 + "<url>").encode()
    site.pages = {"/": "Home", "/last": "Last", "/sitemap.xml": served(gzip.compress(xml, 1))}
    user.crawl(site.url())
    assert (len(xml) // 2**20, user.pages().keys(), user.failures()) == (49, {"/", "/last"}, {})


def test_a_crawl_reads_feeds_and_gbk_sitemaps(site, user):
    site.pages = {
        "/robots.txt": "Sitemap: /gbk.xml\nSitemap: /rss.xml\nSitemap: /atom.xml",
        "/gbk.xml": served(declared(urlset("/1?q=镕", "/2")).encode("gbk"), "text/xml"),
        "/rss.xml": served(rss("/3?a=1&b=2"), "application/rss+xml"),
        "/atom.xml": served(atom("/4"), "application/atom+xml"),
    }
    paths = {"/", "/1?q=%E9F", "/2", "/3?a=1&b=2", "/4"}
    site.pages |= {path: f"Page {path}" for path in paths}
    user.crawl(site.url())
    assert (user.pages().keys(), user.failures()) == (paths, {})


def test_an_indented_line_of_a_text_sitemap_is_read():
    sitemap = parse_sitemap((SITEMAP_URL, b"  http://example.org/a\r\n\thttp://example.org/b \r\n"))
    assert list(sitemap.pages) == ["http://example.org/a", "http://example.org/b"]
