"""Tests the web pages in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.board import title
from tests.support.user import require
from tests.web.conftest import MARKUP

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs Chromium on PATH")
    with sync_playwright() as playwright:
        # No name resolves, so nothing can leave the machine.
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def visit(browser, collection):
    """Yield a function that opens a path. No page may contact another server or run the planted script."""
    requested = []

    def open_page(path, **options):
        page = browser.new_page(**{"locale": "en-GB"} | options)
        page.on("request", lambda request: requested.append(request.url))
        page.goto(collection.url + path)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert [url for url in requested if not url.startswith((collection.url, "data:")) or url.endswith("q=ran")] == []


def test_user_can_search_filter_sort_page_and_read(visit):
    page = visit("")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("通知")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("23 results")
    expect(page.locator("mark").first).to_have_text("通知")
    page.locator(".lists").get_by_role("link", name="通知 & <i>news 23").click()
    page.get_by_role("link", name="Newest").click()
    page.get_by_label("From").fill("2020-01-10")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("h1")).to_have_text("15 results")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("article h2")).to_have_text([title(number) for number in range(13, 8, -1)])
    expect(page.locator(".chip")).to_have_count(2)
    page.get_by_role("link", name="Stored text").first.click()
    expect(page.locator("article")).to_contain_text("word13x")
    expect(page.get_by_role("searchbox")).to_have_value("通知")


def test_empty_states_say_what_to_do(visit):
    expect(visit("?q=nowhere").locator(".empty")).to_contain_text("fewer words")
    expect(visit("?q=-heron").locator(".empty")).to_contain_text("at least one word")
    expect(visit("?q=heron&page=7").locator(".empty")).to_contain_text("first page")
    page = visit("?q=heron&until=1999-01-01")
    page.get_by_role("link", name="Search without the filters").click()
    expect(page.locator("h1")).to_have_text("2 results")


def test_crawled_and_typed_markup_is_shown_as_text(visit):
    page = visit("")
    page.get_by_role("searchbox").fill(f"hostile {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.locator("article h2")).to_have_text(MARKUP)
    expect(page.get_by_role("searchbox")).to_have_value(f"hostile {MARKUP}")
    assert page.locator("script, img, b, i").count() == 0
    page.get_by_role("link", name="Stored text").click()
    expect(page.locator("article p").last).to_contain_text(MARKUP)
    assert page.locator("script, img, b, i").count() == 0


def test_gallery_shows_each_image_with_its_urls_and_pages(visit):
    page = visit("images")
    assert sorted(
        page.eval_on_selector_all("img", "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))")
    ) == [90, 320]
    page.get_by_text("2 URLs · 2 pages").click()
    page.get_by_role("link", name="See all").click()
    links = page.locator(".image-links a").all_inner_texts()
    assert sorted(text.rpartition("/")[2] for text in links) == ["Copy", "Home", "a.png", "b.jpg"]
    expect(visit("images?site=other.test").locator(".empty")).to_be_visible()


@pytest.mark.parametrize("what", ["svg", "attachment"])
def test_a_stored_file_is_downloaded_and_does_not_run(visit, collection, what):
    if what == "svg":
        page = visit("images")
        page.locator("a:has(img[src$='.svg'])").click()
    else:
        page = visit(f"page?url={collection.site.url('/linked/item/23.html')}")
    with page.expect_download() as download:
        page.locator(".frame, dd:last-child a").click()
    assert b"<script>" in download.value.path().read_bytes()
    assert (
        "sandbox" in collection.get(download.value.url.removeprefix(collection.url)).headers["Content-Security-Policy"]
    )


def test_status_page_shows_unhealthy_lists_first(visit):
    page = visit("")
    page.get_by_role("link", name="See why").click()
    expect(page.locator("td .badge")).to_have_text(["Broken", "Gone quiet", "OK"])
    expect(page.locator(".problem")).to_contain_text("404")
    expect(page.get_by_role("row", name="/gone")).to_contain_text("404")


def test_pages_fit_a_phone_in_chinese_and_dark_mode(visit, collection):
    options = {"viewport": PHONE, "locale": "zh-CN", "color_scheme": "dark"}
    for path in (
        "",
        "today",
        "images",
        "status",
        f"page?url={collection.site.url('/copy')}",
        "no/such/page",
        "?q=heron",
    ):
        page = visit(path, **options)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
        ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert ground.startswith("rgb(")
        assert max(map(int, re.findall(r"\d+", ground))) < 50, path
    expect(page.locator("h1")).to_have_text("找到 2 条结果")
    expect(page.locator("aside")).to_be_hidden()
    page.get_by_text("筛选").click()
    expect(page.get_by_role("link", name="一周内")).to_be_visible()
