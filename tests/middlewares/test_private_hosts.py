"""A public page leads into no private network. `web` plays the public hosts, and `site` the private one."""

import pytest

from sitecrawler.extract.hosts import is_private_address
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, redirect, served, showing

PICTURE = served(encode(scene(1)))
PUBLIC = "203.0.113.7"  # reserved for documentation, and only ever named to the test's proxy


@pytest.fixture
def inside(site, user):
    """Names for the private server."""
    site.otherwise = PICTURE
    user.resolve({"public.test": PUBLIC, "inner.public.test": "127.0.0.1"})
    user.env["no_proxy"] = "127.0.0.1,localhost,inner.public.test"
    return [f"http://{host}:{site.server_port}" for host in ("127.0.0.1", "inner.public.test", "localhost", "0x7f.1")]


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "172.31.0.1", "169.254.9.9", "100.64.0.1", "0.0.0.0", "::1", "::ffff:127.0.0.1", "fd00::1"]
)
def test_private_addresses_are_known_in_any_form(address):
    assert (is_private_address(address), is_private_address(PUBLIC), is_private_address("2001:db8::1")) == (
        True,
        False,
        False,
    )


def test_not_by_image_link_refresh_or_redirect_unless_allowed(site, web, user, inside):
    web.pages = {
        "http://public.test/": showing("/bounce", *(f"{each}/{at}.png" for at, each in enumerate(inside)))
        + linking(f"{inside[1]}/page", "/moved", "/refresh"),
        "http://public.test/robots.txt": redirect(f"{inside[0]}/rules"),
        "http://public.test/bounce": redirect(f"{inside[0]}/bounced.png"),
        "http://public.test/moved": redirect(f"{inside[1]}/moved"),
        "http://public.test/refresh": Reply(headers={"Refresh": f"0; {inside[1]}/refreshed"}),
    }
    user.crawl("public.test", "--scope", "domain")
    assert site.log == []
    assert ["SITECRAWLER_ALLOW_PRIVATE=1" in each["reason"] for each in user.failures().values()] == [True] * 8

    user.crawl("public.test", "--scope", "domain", "-s", "SITECRAWLER_ALLOW_PRIVATE=1")
    assert (len(user.images()), user.failures()) == (8, {})


def test_not_through_a_pool_of_proxies_which_may_know_names_that_we_do_not(site, web, user, inside):
    user.env |= {"SITECRAWLER_PROXIES": web.url(), "no_proxy": "*"}
    web.pages = {"http://public.test/": showing(f"{inside[1]}/1.png", "http://far.test/2.png")}
    web.otherwise = PICTURE
    summary = user.crawl("public.test", "-s", "DOWNLOAD_DELAY=0")
    assert ("private address" in summary, web.hits.keys()) == (True, {*web.pages, "http://far.test/2.png"})


def test_not_by_a_start_page_that_redirects(site, web, user, inside):
    web.pages["http://public.test/"] = redirect(f"{inside[0]}/")
    assert "private address" in user.crawl("public.test", status=1)
    assert site.log == []


def test_a_private_page_may_but_not_by_way_of_a_public_host(site, web, user, inside):
    site.pages["/"] = showing(f"{inside[1]}/near.png", "http://public.test/bounce")
    web.pages["http://public.test/bounce"] = redirect(f"{inside[0]}/bounced.png")
    user.crawl(site.url())
    assert site.hits.keys() == {"/", "/near.png"}


def test_not_by_a_name_that_resolves_only_when_asked_again(site, web, user):
    web.pages["http://public.test/"] = showing(f"http://sly.test:{site.server_port}/1.png")
    user.resolve({"sly.test": [None, "127.0.0.1"]})
    user.env["no_proxy"] = "sly.test"
    user.crawl("public.test")
    assert (site.log, len(user.failures())) == ([], 1)


def test_not_by_row_attachment_image_or_next_page_of_a_list(site, web, user, inside):
    rows = [f"{inside[0]}/row", "/moved", "/refresh", "/article"]
    items = "".join(f'<li><a href="{url}">Row {at}</a>' for at, url in enumerate(rows))
    web.pages = {
        "http://public.test/": f"<ul>{items}</ul>" + f'<a class=next href="{inside[2]}/2">next</a>',
        "http://public.test/moved": redirect(f"{inside[1]}/moved"),
        "http://public.test/refresh": f'<meta http-equiv=refresh content="0; url={inside[1]}/refreshed">',
        "http://public.test/article": f"<p>Row 3</p>{linking(f'{inside[1]}/a.pdf')}{showing(f'{inside[0]}/1.png')}",
    }
    config = "start: http://public.test/\nitems: li\npages: {next: a.next@href}\ndetail: {files: true, images: all}"
    user.collect(user.write("news.yaml", config), status=1)
    assert site.log == []
    assert ["private address" in each["reason"] for each in user.failures().values()] == [True] * 6


def test_not_by_a_public_article_that_a_private_row_redirects_to(site, web, user, inside):
    site.pages = {"/": '<li><a href="/go">Row</a>', "/go": redirect("http://public.test/article")}
    web.pages["http://public.test/article"] = (
        f"<p>Row</p>{linking(site.url('/a.pdf'))}{showing(site.url('/1.png'), '/2.png')}"
        f"<a class=next href={site.url('/part')}>2</a>"
    )
    config = f"start: {site.url()}\nitems: li\ndetail: {{files: true, images: all, next: a.next}}"
    user.collect(user.write("news.yaml", config))
    assert site.hits.keys() == {"/", "/go"}
    assert (web.log[-1].path, web.log[-1].headers["Referer"]) == (
        "http://public.test/2.png",
        "http://public.test/article",
    )
