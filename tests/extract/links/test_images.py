"""Tests which image URLs are found on a page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.links.images import pick_largest_source
from sitecrawler.extract.page import HtmlSource, parse_page


def find_image_paths(html, selector="all", **source):
    page = parse_page(HtmlSource("http://h.test/a/page", html, images_selector=selector, **source))
    return [url.removeprefix("http://h.test") for url in page.images.urls]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<img src=" 1.png "><img src="1.png#x"><IMG SRC=//cdn.test/2>', ["/a/1.png", "http://cdn.test/2"]),
        ('<base href="/b/"><img src="1.png">', ["/b/1.png"]),
        ('<img src="s.jpg" srcset="m.jpg 800w, l.jpg 1600w, s.jpg 400w">', ["/a/s.jpg", "/a/l.jpg"]),
        ('<picture><source srcset="1.avif, 2.avif 2x"><img src="1.jpg"></picture>', ["/a/2.avif", "/a/1.jpg"]),
        ('<video><source src="film.mp4"></video>', []),
        ('<img src="data:image/gif;base64,R0lG" data-src="1.jpg">', ["/a/1.jpg"]),
        (
            '<img data-original="/1" data-lazy-srcset="/2 1x,/3 2x" zoomfile="/4" real_src="/5">',
            ["/1", "/3", "/4", "/5"],
        ),
        ('<img src="1.jpg" oldsrc="W0201.jpg" data-lazy="true" alt="a.jpg" data-src="{{ a.b }}">', ["/a/1.jpg"]),
        ('<img src=""><img src="#"><img src="page"><img src="javascript:x"><img src="file:///C:/1.jpg">', []),
        ('<img data-orig-file="/1.jpg" src2="/2.png" data-file-name="a/3.jpg" title="/4.jpg">', ["/1.jpg", "/2.png"]),
        (
            '<div data-src="/1.jpg"></div><div data-src="/part"></div><video data-src="/v" poster="/2.png">',
            ["/1.jpg", "/2.png"],
        ),
        ('<img data-video-src="a.mp4" data-url="/a.html" :srcset="a.b" data-srcset="/{width}x.jpg 2x">', []),
        ('<img src="${a.b}"><img src="<%=a%>"><img src="{$a.b}"><img src="undefined">', []),
        ('<img src="/{A1-B2}.jpg">', ["/%7BA1-B2%7D.jpg"]),
        ('<noscript><img src="1.jpg"></noscript>', ["/a/1.jpg"]),
        ('<meta property="og:image" content="/og.png"><meta property="og:image:width" content="5">', ["/og.png"]),
        ('<a href="BIG.JPG?v=2">big</a><a href="next.html">next</a>', ["/a/BIG.JPG?v=2"]),
        ('<meta name="robots" content="noimageindex"><img src="1.jpg">', []),
    ],
)
def test_all_finds_every_kind_of_image_markup(html, expected):
    assert find_image_paths(html) == expected


@pytest.mark.parametrize(
    ("selector", "expected"), [("main", ["/2.png", "/3.png"]), ("img.logo", ["/1.png"]), ("main a", ["/2.png"])]
)
def test_selector_matches_images_or_their_containers(selector, expected):
    html = """<meta property="og:image" content="/0.png"><img class=logo src=/1.png><a href=/4.png></a>
        <main><a href=/2.png></a><a href=/page></a><img src=/3.png></main>"""
    assert find_image_paths(html, selector) == expected


def test_image_query_is_escaped_in_the_page_encoding():
    assert find_image_paths('<img src="图.jpg?n=图">', encoding="gb18030") == ["/a/%E5%9B%BE.jpg?n=%CD%BC"]


@given(
    st.dictionaries(st.integers(1, 9999), st.from_regex(r"[a-z/][a-z0-9_,./]{0,12}[a-z]", fullmatch=True), min_size=1),
    st.sampled_from([",", ", ", " ,\n "]),
)
def test_largest_srcset_candidate_is_found_when_urls_contain_commas(by_width, comma):
    assert (
        pick_largest_source(comma.join(f"{url} {width}w" for width, url in by_width.items())) == by_width[max(by_width)]
    )


def test_long_junk_attribute_is_skipped_quickly():
    """With a pattern that backtracks, this would run for hours."""
    junk = ["," * 200_000, "/a " + "1" * 200_000, "/" * 200_000 + "<", " " * 200_000]
    assert find_image_paths("".join(f'<img srcset="{text}" data-src="{text}">' for text in junk)) == ["/a"]


def test_an_image_inside_a_link_to_another_image_is_mapped_to_it():
    html = (
        '<a href="/1.jpg"><b><img src="/s.jpg" data-src="/m.jpg"></b></a>'
        '<a href="/2.jpg"><img src="/2.jpg"></a><a href="/next"><img src="/3.jpg"></a>'
    )
    links = parse_page(HtmlSource("http://h.test/", html, images_selector="all")).images.links
    assert links == dict.fromkeys(["http://h.test/s.jpg", "http://h.test/m.jpg"], "http://h.test/1.jpg")
