"""Tests how the text of an OFD file is put together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.exceptions import PageError
from tests.support.documents import OFD, ofd, ofd_page, ofd_text, read_as, unzipped, zipped

SCAN = '<ofd:ImageObject Boundary="0 0 210 297" ResourceID="9"/>'


def test_a_notice_has_its_heading_date_and_phrases_across_lines_and_pages():
    first = [
        ofd_text("某某市港务局文件", y=10, size=12),
        ofd_text("关于潮汐观测站", y=30, size=8),
        ofd_text("设备采购的通知", y=40, size=8),
        ofd_text("本站现就潮汐观测设备进行公开采购，投标文件应当在截", y=60),
        ofd_text("止时间以前密封送达，逾期", y=70),
        ofd_text("— 1 —", y=280),
    ]
    document = read_as(
        "7", ofd("".join(first), ofd_text("送达的不予受理。") + ofd_text("2026年4月5日", y=40), title="1")
    )
    assert (document.title, document.published) == ("关于潮汐观测站设备采购的通知", "2026-04-05")
    assert "应当在截止时间以前密封送达，逾期送达的不予受理" in document.text
    assert (document.content_type, document.unread_pages) == ("application/ofd", 0)


def test_the_stated_title_is_used():
    assert read_as("7.ofd", ofd(ofd_text("words"), title="采购公告")).title == "采购公告"


@pytest.mark.parametrize(
    ("objects", "text"),
    [
        (ofd_text("ZB", x=20) + ofd_text("-26", x=25.5) + ofd_text("12", x=60), "ZB-26 12"),
        (ofd_text("ab12", steps='DeltaX="2.5 30 2.5"'), "ab 12"),
        (ofd_text("tidebuoy", steps='DeltaX="g 3 2.5 -7.5 g 999999999 2.5" DeltaY="g 3 0 8 g 3 0"'), "tide\nbuoy"),
        (ofd_text("2026", steps='DeltaX="g 3 9"'), "2026"),
        (ofd_text("购买方", steps='DeltaX="0 0" DeltaY="6 6"'), "购买方"),
        (ofd_text(r"heron\0020buoy C:\2026"), r"heron buoy C:\2026"),
        (f"<ofd:PageBlock>{ofd_text('inside')}</ofd:PageBlock>", "inside"),
        (
            (ofd_text("ab", size=50) + ofd_text("cd", y=30, size=50)).replace("Font", 'CTM=".1 0 0 .1 0 0" Font'),
            "ab\ncd",
        ),
    ],
)
def test_characters_are_joined_by_their_positions(objects, text):
    assert read_as("a.ofd", ofd(objects)).text == text


def test_templates_and_composite_objects_are_read():
    composite = '<ofd:CompositeObject ResourceID="5"/>'
    unit = f'<ofd:CompositeGraphicUnit ID="5">{ofd_text("stamp", y=50)}{composite}</ofd:CompositeGraphicUnit>'
    members = {
        "Doc_0/Pages/Page_0/Content.xml": ofd_page(ofd_text("value") + composite, '<ofd:Template TemplateID="3"/>'),
        "Doc_0/Tpls/Content.xml": ofd_page(ofd_text("label")),
        "Doc_0/Res.xml": f"<ofd:Res {OFD}>{unit}</ofd:Res>",
    }
    common = '<ofd:DocumentRes>Res.xml</ofd:DocumentRes><ofd:TemplatePage ID="3" BaseLoc="Tpls/Content.xml"/>'
    assert read_as("a.ofd", ofd("", common=common, members=members)).text == "value\nstamp\nlabel"


@pytest.mark.parametrize("location", ["/Doc_0/Pages/", "Doc_0/Pages/", "./pages/", "..\\Doc_0\\Pages\\"])
def test_a_page_is_found_however_its_location_is_written(location):
    parts = unzipped(ofd(ofd_text("words")))
    parts["Doc_0/Document.xml"] = parts["Doc_0/Document.xml"].replace(b'"Pages/', f'"{location}'.encode())
    assert read_as("a.ofd", zipped(parts)).text == "words"


def test_scanned_broken_and_unmapped_pages_are_counted():
    members = {"Doc_0/Pages/Page_1/Content.xml": "\0"}
    assert read_as("a.ofd", ofd(ofd_text("words"), "", SCAN, ofd_text("¤¤¤"), "", members=members)).unread_pages == 3


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (ofd(SCAN), "scanned"),
        (ofd(ofd_text("words"), members={"Encryptions.xml": "<Encryptions/>"}), "encrypted"),
        (zipped({"OFD.xml": "<OFD><DocBody><DocRoot>a.xml</DocRoot></DocBody></OFD>"}), "corrupt: it lacks a.xml"),
        (zipped({"a.png": "a"}), "not what its name says"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_fails_with_its_reason(body, reason):
    with pytest.raises(PageError, match=reason):
        read_as("a.ofd", body)


def test_one_page_listed_many_times_counts_towards_the_size_limit():
    page = '<ofd:Page BaseLoc="big.xml"/>'
    members = {
        "Doc_0/Document.xml": f"<ofd:Document {OFD}><ofd:Pages>{page * 1000}</ofd:Pages></ofd:Document>",
        "Doc_0/big.xml": ofd_page(" " * (5 << 20)),
    }
    with pytest.raises(PageError, match="zip bomb"):
        read_as("a.ofd", ofd(members=members))


@given(st.lists(st.text("g 0123.-einfa", max_size=8), min_size=4, max_size=4))
def test_no_character_is_lost_whatever_the_positions_are(values):
    x, size, steps_x, steps_y = values
    body = ofd(ofd_text("words", x=x, size=size, steps=f'DeltaX="{steps_x}" DeltaY="{steps_y}"'))
    assert "".join(read_as("a.ofd", body).text.split()) == "words"
