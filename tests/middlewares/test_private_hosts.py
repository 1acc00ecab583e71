"""Tests that a public page cannot lead the crawler to a private host.

`web` serves the public hosts, and `site` is the private one.
"""

import pytest

from sitecrawler.extract.hosts import is_private_address
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, redirect, served, showing

IMAGE = served(encode(scene(1)))
PUBLIC_ADDRESS = "203.0.113.7"  # This is reserved for documentation, and only the test's proxy is sent it.


@pytest.fixture
def private_origins(site, user):
    """Return four spellings of the private server's origin."""
    site.otherwise = IMAGE
    user.resolve({"public.test": PUBLIC_ADDRESS, "inner.public.test": "127.0.0.1"})
    user.env["no_proxy"] = "127.0.0.1,localhost,inner.public.test"
    return [f"http://{host}:{site.server_port}" for host in ("127.0.0.1", "inner.public.test", "localhost", "0x7f.1")]


@pytest.mark.parametrize(
    "address", ["10.1.2.3", "172.31.0.1", "169.254.9.9", "100.64.0.1", "0.0.0.0", "::1", "::ffff:127.0.0.1", "fd00::1"]
)
def test_private_addresses_are_recognized_in_any_form(address):
    assert (is_private_address(address), is_private_address(PUBLIC_ADDRESS), is_private_address("2001:db8::1")) == (
        True,
        False,
        False,
    )


def test_images_links_refreshes_and_redirects_to_private_hosts_are_refused_unless_allowed(
    site, web, user, private_origins
):
    web.pages = {
        "http://public.test/": showing("/bounce", *(f"{origin}/{i}.png" for i, origin in enumerate(private_origins)))
        + linking(f"{private_origins[1]}/page", "/moved", "/refresh"),
        "http://public.test/robots.txt": redirect(f"{private_origins[0]}/rules"),
        "http://public.test/bounce": redirect(f"{private_origins[0]}/bounced.png"),
        "http://public.test/moved": redirect(f"{private_origins[1]}/moved"),
        "http://public.test/refresh": Reply(headers={"Refresh": f"0; {private_origins[1]}/refreshed"}),
    }
    user.crawl("public.test", "--scope", "domain")
    assert site.log == []
    assert ["SITECRAWLER_ALLOW_PRIVATE=1" in failure["reason"] for failure in user.failures().values()] == [True] * 8

    user.crawl("public.test", "--scope", "domain", "-s", "SITECRAWLER_ALLOW_PRIVATE=1")
    assert (len(user.images()), user.failures()) == (8, {})


def test_with_a_proxy_pool_private_hosts_are_refused_and_unresolvable_names_are_sent_on(
    site, web, user, private_origins
):
    user.env |= {"SITECRAWLER_PROXIES": web.url(), "no_proxy": "*"}
    web.pages = {"http://public.test/": showing(f"{private_origins[1]}/1.png", "http://far.test/2.png")}
    web.otherwise = IMAGE
    summary = user.crawl("public.test", "-s", "DOWNLOAD_DELAY=0")
    assert ("private address" in summary, web.hits.keys()) == (True, {*web.pages, "http://far.test/2.png"})


def test_a_start_page_cannot_redirect_to_a_private_host(site, web, user, private_origins):
    web.pages["http://public.test/"] = redirect(f"{private_origins[0]}/")
    assert "private address" in user.crawl("public.test", status=1)
    assert site.log == []


def test_a_private_page_may_link_to_private_hosts_but_not_through_a_public_redirect(site, web, user, private_origins):
    site.pages["/"] = showing(f"{private_origins[1]}/near.png", "http://public.test/bounce")
    web.pages["http://public.test/bounce"] = redirect(f"{private_origins[0]}/bounced.png")
    user.crawl(site.url())
    assert site.hits.keys() == {"/", "/near.png"}


def test_a_name_that_resolves_only_on_a_second_lookup_is_refused(site, web, user):
    web.pages["http://public.test/"] = showing(f"http://sly.test:{site.server_port}/1.png")
    user.resolve({"sly.test": [None, "127.0.0.1"]})
    user.env["no_proxy"] = "sly.test"
    user.crawl("public.test")
    assert (site.log, len(user.failures())) == ([], 1)


def test_a_lists_rows_attachments_images_and_next_page_cannot_be_on_private_hosts(site, web, user, private_origins):
    rows = [f"{private_origins[0]}/row", "/moved", "/refresh", "/article"]
    items = "".join(f'<li><a href="{url}">Row {i}</a>' for i, url in enumerate(rows))
    attachment, image = linking(f"{private_origins[1]}/a.pdf"), showing(f"{private_origins[0]}/1.png")
    web.pages = {
        "http://public.test/": f"<ul>{items}</ul>" + f'<a class=next href="{private_origins[2]}/2">next</a>',
        "http://public.test/moved": redirect(f"{private_origins[1]}/moved"),
        "http://public.test/refresh": f'<meta http-equiv=refresh content="0; url={private_origins[1]}/refreshed">',
        "http://public.test/article": f"<p>Row 3</p>{attachment}{image}",
    }
    config = "start: http://public.test/\nitems: li\npages: {next: a.next@href}\ndetail: {files: true, images: all}"
    user.collect(user.write("news.yaml", config), status=1)
    assert site.log == []
    assert ["private address" in failure["reason"] for failure in user.failures().values()] == [True] * 6


def test_a_public_article_reached_from_a_private_row_cannot_link_to_private_hosts(site, web, user, private_origins):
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
