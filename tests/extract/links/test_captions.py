"""Tests the alt text, caption and referrer policy that each image is given, and inline backgrounds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.config.origins import apply_referrer_policy
from sitecrawler.extract.page import HtmlSource, parse_page

A, B = '<img src="/a.jpg">', '<img src="/b.jpg">'


def centred(*lines):
    return "".join(f'<p style="TEXT-ALIGN: center">{line}</p>\n' for line in lines)


def find_images(html, selector="all", **source):
    return parse_page(HtmlSource("http://h.test/", html, images_selector=selector, **source)).images


def find_texts(html, name="caption", **source):
    uses = find_images(html, **source).uses
    return {url[14]: getattr(use, name) for url, use in uses.items() if getattr(use, name)}


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            f"<figure><a href=/x>{A}</a><figcaption>A <b>he</b>ron<br>Photo: X</figcaption></figure>{B}",
            "A heron Photo: X",
        ),
        (f"<figure>{A}<figcaption><p>Heron<a class=headerlink>¶</a>{B}</p></figcaption></figure>", "Heron"),
        (f"<figure><figure>{A}<figcaption>Heron</figcaption></figure><figure>{B}</figure><figcaption>All", "Heron"),
        (f'<div class="wp-caption alignleft">{A}<p class="wp-caption-text">Heron</p></div>', "Heron"),
        (f'<dl class="gallery-item"><dt>{A}</dt><dd class="gallery-caption">Heron</dd></dl>', "Heron"),
        (f"<div class=thumbinner><a>{A}</a><div class=thumbcaption><div class=magnify>Enlarge{B}</div>Heron", "Heron"),
        (f"<li class=gallerybox><div><div class=thumb>{A}</div><div class=gallerytext><p>Heron</div></div>", "Heron"),
        (f"<div class=figure><p class=title><b>Figure 1. Heron</b><div class=figure-contents>{A}", "Figure 1. Heron"),
        (centred(A, "&nbsp;", "图为大桥。记者 王五 摄") + "<p>正文。</p>", "图为大桥。记者 王五 摄"),
        (centred(f"{A}<br><span>图为大桥</span>"), "图为大桥"),
        (f"<table><tr><td align=center>{A}<tr><td align=center>大桥夜景</table>", "大桥夜景"),
        (f"<p>{A}</p><p class=pictext>大桥夜景</p>", "大桥夜景"),
    ],
)
def test_an_image_gets_its_own_caption(html, expected):
    assert find_texts(html) == {"a": expected}


@pytest.mark.parametrize(
    "html",
    [
        f"<figure>{A}</figure><figure><figcaption>Of a table</figcaption></figure>",
        f"<figure>{A}<figcaption>One</figcaption>{B}<figcaption>Two</figcaption></figure>",
        f"<div class=section><p class=title>Chapter</p>{A}</div>",
        f"<table><tr><td><td align=center>{A}<tr><td align=center>序言<td></table>",
        centred(A) + "<p>这是正文的第一段。</p>",
        centred(A) + "正文在这里" + centred("居中的一行"),
        centred(A, "<strong>会议强调</strong>"),
        centred(A, "二、工作进展"),
        centred(A, "（责任编辑：张三）"),
        centred(A, "版权所有 某某市政府"),
        centred(A, "关于放假的通知"),
        centred(A, "<a href=/2>查看更多</a>"),
        centred(A, "床前明月光", "疑是地上霜"),
        centred(A, "床前明月光<br>疑是地上霜"),
        centred("大桥夜景", A, "码头清晨", B),
        centred(A, B, "左为大桥，右为码头"),
        centred(f"上面的话{A}<br>下面的话"),
    ],
)
def test_a_doubtful_caption_is_left_out(html):
    assert find_texts(html) == {}


def test_each_of_a_row_of_pictures_gets_the_line_under_it():
    assert find_texts(centred(A, "大桥夜景", B, "码头清晨")) == {"a": "大桥夜景", "b": "码头清晨"}


def test_alt_text_covers_an_images_sources_and_the_original_that_it_links_to():
    html = '<a href=/c.jpg><picture><source srcset=/b.avif><img src=/a.jpg alt=" A\n heron "></picture></a>'
    assert find_texts(html, "alt") == dict.fromkeys("abc", "A heron")


def test_an_images_referrer_policy_wins_over_a_meta_tag_and_that_over_the_header():
    html = f'<img src=/a.jpg referrerpolicy="Origin">{B}'
    assert find_texts(html, "referrer_policy", referrer_policy="same-origin, x") == {"a": "origin", "b": "same-origin"}
    html += "<meta name=referrer content=never>"
    assert find_texts(html, "referrer_policy", referrer_policy="same-origin") == {"a": "origin", "b": "no-referrer"}


@pytest.mark.parametrize(
    ("policy", "own", "other", "insecure"),
    [
        ("no-referrer", None, None, None),
        ("same-origin", "https://a.test/p", None, None),
        ("origin", "https://a.test/", "https://a.test/", "https://a.test/"),
        ("strict-origin-when-cross-origin", "https://a.test/p", "https://a.test/", None),
        ("unsafe-url", "https://a.test/p", "https://a.test/", "https://a.test/"),
    ],
)
def test_a_referrer_policy_only_ever_sends_less(policy, own, other, insecure):
    targets = ("https://a.test/i", "https://b.test/i", "http://b.test/i")
    assert [apply_referrer_policy(policy, "https://a.test/p", target) for target in targets] == [own, other, insecure]


@pytest.mark.parametrize("selector", ["all", "main"])
def test_inline_backgrounds_are_images(selector):
    html = """<main style="background-image:url(/1)"><i style="cursor:url(/no.png);BACKGROUND: red URL( '/2 (a).jpg' )">
    </i><p style='background:linear-gradient(rgba(0,0,0,.5),red),url("/3;x.png"),url(data:image/gif;base64,R0);
    mask:url(#m)'></main>"""
    assert [url[14:15] for url in find_images(html, selector).urls] == ["1", "2", "3"]


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.sampled_from([A, B, "大桥", "<br>", "<p align=center>", "<figure>", "<figcaption>", "</figure>"])))
def test_a_caption_is_always_text_of_its_page(parts):
    assert all(set(caption) <= set("大桥 ") for caption in find_texts("".join(parts)).values())
