"""Tests the rows that are read from RSS and Atom feeds, well-formed or not."""

from contextlib import suppress
from html import escape

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.parsing.list_parser import parse_list_page
from sitecrawler.lists.rows.row_urls import is_unlinked, make_shared_link_url, make_unlinked_url
from tests.support.layouts import PROSE
from tests.support.site import Reply

SITE = "http://h.test"
URL = f"{SITE}/news/feed.xml"
ATOM_LINK = "link[rel=alternate], link:not([rel])"
# An item that ends in one of these makes its feed malformed.
FLAWS = ["", "<description>a<br>b<p>c</description>", "<description>a</p></div></b></description>", "<x:y>1 < 2</x:y>"]


def rss(*items, prolog='<?xml version="1.0"?>'):
    body = "".join(f"<item>{item}</item>" for item in items)
    namespace = 'xmlns:atom="http://www.w3.org/2005/Atom"'
    return f'{prolog}<rss version="2.0" {namespace}><channel><title>News</title><link>/</link>{body}</channel></rss>'


def atom(body, attributes=""):
    return f'<feed xmlns="http://www.w3.org/2005/Atom" {attributes}><id>urn:feed</id>{body}</feed>'


def parse(text, location=None, **keys):
    config = ListConfig(name="n", start=URL, **{"items": "item, entry"} | keys)
    return parse_list_page(config, PageSource(URL, text), location)


def paths(text, **keys):
    return [row.url.removeprefix(SITE) for row in parse(text, **keys).rows]


@pytest.mark.parametrize(
    "text",
    [
        rss(
            "<title>通知</title><link>/1</link><guid>g</guid><pubDate>Sun, 05 Apr 2026 20:00:00 GMT</pubDate>",
            prolog='<b>Warning</b>: x\n<?xml version="1.0" encoding="GBK"?><!DOCTYPE rss PUBLIC "-//Netscape" "a.dtd">',
        ),
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>News</title></channel><item rdf:about="g">'
        "<title>通知</title><link>/1</link><dc:date>2026-04-05T20:00:00Z</dc:date></item></rdf:RDF>",
        atom(
            '<entry><id>g</id><title>通知</title><link rel="replies" href="/c"/><link href="/1"/>'
            "<source><id>other</id><title>Other</title></source><updated>2026-04-05T20:00:00Z</updated></entry>"
        ),
    ],
)
def test_each_kind_of_feed_is_read_with_the_inferred_config(text):
    (row,) = parse(text, timezone="+08:00", **guess_config(PageSource(URL, text)).rows.to_dict()).rows
    assert (row.url, row.title, row.published, row.guid) == (f"{SITE}/1", "通知", "2026-04-06T04:00:00+08:00", "g")


def test_items_that_share_a_link_are_told_apart_by_their_guids():
    items = [f"<title>Alert {n}</title><link>/status</link><guid>{n}</guid>" for n in (1, 2, 3, 4, 4)]
    rows = parse(rss(*items, "<link>/5</link><guid>5</guid>")).rows
    assert [row.url for row in rows] == [*(make_shared_link_url(f"{SITE}/status", n) for n in "1234"), f"{SITE}/5"]
    assert [row.guid for row in rows] == list("12345")


def test_a_guid_that_comes_with_different_links_is_no_guid():
    rows = parse(rss(*(f"<link>/{n}</link><guid>same</guid>" for n in (1, 2)))).rows
    assert [(row.url, row.guid) for row in rows] == [(f"{SITE}/1", None), (f"{SITE}/2", None)]


@pytest.mark.parametrize("fields", [{}, {"url": "enclosure@url"}])
def test_a_permalink_outranks_a_picture_and_a_podcast_keeps_its_enclosure(fields):
    text = rss(
        f'<guid>{SITE}/1</guid><enclosure url="/1.jpg" type="image/jpeg"/>',
        '<guid>episode-2</guid><enclosure url="/2.mp3" type="audio/mpeg"/>',
        f'<guid isPermaLink="false">{SITE}/3</guid><enclosure url="/3.mp3"/>',
    )
    assert paths(text, fields=fields) == ["/1", "/2.mp3", "/3.mp3"]


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize(
    "query", ["a=1&copy=2&b=3", "a=1&amp;copy=2&b=3", "a=1&#38;copy=2&amp;amp;b=3", "a=1&amp;copy=2&amp;b=3"]
)
def test_ampersands_in_a_link_are_read_as_meant(query, flaw):
    for text, selector in (
        (rss(f"<link>/v?{query}</link>{flaw}"), "link:not([href])"),
        (rss(f"<guid>{SITE}/v?{query}</guid>{flaw}"), "guid"),
        (rss(f'<enclosure url="/v?{query}"/>{flaw}'), "enclosure@url"),
        (rss(f"<link><![CDATA[/v?a=1&amp;copy=2&b=3]]></link>{flaw}"), "link"),
        (atom(f'<entry><link href="/v?{query}"/>{flaw}</entry>'), ATOM_LINK),
    ):
        assert paths(text) == paths(text, fields={"url": selector}) == ["/v?a=1&copy=2&b=3"]


@pytest.mark.parametrize("fields", [{}, {"url": ATOM_LINK}])
def test_links_resolve_against_xml_base(fields):
    entries = '<entry xml:base="2026/"><link href="1"/></entry><entry><link href="2"/></entry>'
    assert paths(atom(entries), fields=fields) == ["/news/2026/1", "/news/2"]
    text = atom(f'<link rel="next" href="f?a=1&copy=2"/>{entries}', 'xml:base="/blog/"')
    assert paths(text, fields=fields) == ["/blog/2026/1", "/blog/2"]
    assert parse(text, pages={"next": "link[rel=next]"}).next == f"{SITE}/blog/f?a=1&copy=2"


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("R&D&nbsp;&mdash; a < b", "R&D — a < b"),
        ("<![CDATA[<b>Big</b> &amp; small]]>", "Big & small"),
        ("vector&lt;int&gt; &#0;\x08", "vector<int> \ufffd"),
    ],
)
def test_titles_are_text(written, title, flaw):
    text = rss(f"<title>{written}</title><link>/1</link>{flaw}")
    assert parse(text).rows[0].title == parse(text, fields={"title": "title"}).rows[0].title == title


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_malformed_item_costs_no_other_item(flaw):
    text = rss(*(f"<title>T</title>{flaw}<link>/{n}</link>" for n in range(4)))
    assert paths(text, items="channel > item") == ["/0", "/1", "/2", "/3"]


def test_an_item_that_is_cut_off_is_no_row():
    text = rss("<title>One</title><link>/1</link>", "<title>Two</title><link>/2345</link>")
    assert paths(text[: text.index("345")]) == ["/1"]


def test_the_selectors_that_a_user_chose_win():
    item = (
        '<title>T</title><atom:link href="/a/{0}"/><link>/{0}</link><guid>/g/{0}</guid><enclosure url="/{0}.jpg"/>'
        "<category>c{0}</category><pubDate>2026-04-05</pubDate><due>2026-05-0{0}</due>"
    )
    text = rss(item.format(1), item.format(2))
    assert paths(text) == ["/1", "/2"]
    assert paths(text, fields={"url": "guid"}) == ["/g/1", "/g/2"]
    assert paths(text, fields={"url": "enclosure@url"}) == ["/1.jpg", "/2.jpg"]
    fields = {"kind": "category", "published": "due", "title": {"template": "{kind}!"}, "url": {"template": "/{kind}"}}
    (row,) = parse(text, items="xpath://item[category='c2']", fields=fields).rows
    assert (row.url, row.title, row.published, row.fields) == (f"{SITE}/c2", "c2!", "2026-05-02", {"kind": "c2"})


def test_an_item_with_no_usable_link_is_a_row_with_no_detail():
    item = "<title>Closed</title><link/><guid>{}</guid><pubDate>2026-04-05</pubDate>"
    assert parse(rss(item.format(1))).urls == {make_unlinked_url(URL, "Closed", "2026-04-05")}
    urls = parse(rss(item.format(1), item.format(2)), fields={"url": "guid"}).urls
    assert list(map(is_unlinked, urls)) == [True, True]


def test_a_dead_url_selector_gives_no_rows():
    found = parse(rss("<title>One</title><link>/1</link>"), fields={"url": "origLink"})
    assert not found.rows
    assert "no match gives a link" in found.no_rows_reason


@seed(12)
@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.text("ab 通<>\"'", max_size=8), st.sampled_from(FLAWS)), min_size=1),
    st.booleans(),
)
def test_every_item_with_its_own_guid_is_one_row(items, is_escaped):
    ampersand = "&amp;" if is_escaped else "&"
    written = (
        f"<title>{escape(title)}</title>{flaw}<link>/v?id={link}{ampersand}reg=1</link><guid>{n}{ampersand}x</guid>"
        for n, (link, title, flaw) in enumerate(items)
    )
    assert [(row.guid, row.url.partition("#")[0], row.title) for row in parse(rss(*written)).rows] == [
        (f"{n}&x", f"{SITE}/v?id={link}&reg=1", " ".join(title.split())) for n, (link, title, _) in enumerate(items)
    ]


PIECES = (
    "<item> </item> <entry> </entry> <link> </link> <link/> <title> </title> <guid> </guid> <source> </source> <image> "
    "<author> </author> </name> <content> <enclosure/> <![CDATA[ ]]> <!-- <!x <? & &#xD800; &#99999999; /1 http://[ < >"
).split()


@seed(12)
@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_no_damage_to_a_feed_crashes_the_parser(pieces):
    with suppress(SelectorError):
        assert all(row.url.startswith("http") for row in parse(rss("<link>/0</link>", "".join(pieces))).rows)


def test_a_gbk_feed_is_collected_by_its_url(site, user):
    items = [f"<title>第{n}号通知</title><link>/v?a=1&copy=2</link><guid>{n}</guid>" for n in (1, 2)]
    text = rss(*items, "<title>没有链接的通知</title>", prolog='<?xml version="1.0" encoding="GBK"?>')
    site.pages["/feed"] = Reply(text.encode("gbk"), content_type="application/rss+xml")
    site.pages["/v?a=1&copy=2"] = f"<p>{PROSE}</p>"
    user.collect(site.url("/feed"))
    assert [row["title"] for row in user.records("export", "links")] == ["第1号通知", "第2号通知", "没有链接的通知"]
