"""Tests that certificates are checked, unless the crawl or the list is `insecure`."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
import trustme

from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.site import load_site_config
from sitecrawler.lists.rows.row_queue import MAX_ATTEMPTS
from tests.support.drawing import encode, scene
from tests.support.proxy import Proxy
from tests.support.site import Reply, linking, redirect, served, showing

HOST = "127.0.0.1"
PAST = {"not_before": datetime(2019, 1, 1), "not_after": datetime(2020, 1, 2)}
FUTURE = {"not_before": datetime(2100, 1, 2), "not_after": datetime(2101, 1, 1)}
ROW = "<li><a href='{}'>The first notice</a></li>"


def untrusted():
    return trustme.CA().issue_cert(HOST)


def self_signed():
    authority = trustme.CA()
    return trustme.LeafCert(authority.private_key_pem.bytes(), authority.cert_pem.bytes(), [])


def without_intermediate(authority):
    whole = authority.create_child_ca().issue_cert(HOST)
    return trustme.LeafCert(whole.private_key_pem.bytes(), whole.cert_chain_pems[0].bytes(), [])


def list_config(site, **keys):
    site.pages |= {"/": ROW.format("/1"), "/1": "<h1>The first notice</h1><p>Its text.</p>"}
    return json.dumps({"start": site.url(), "items": "li"} | keys)


def test_each_fault_is_named_and_nothing_is_sent(user, authority, new_site):
    faults = {
        "expired on 2020-01-02.": authority.issue_cert(HOST, **PAST),
        "is not yet valid (it begins on 2100-01-02": authority.issue_cert(HOST, **FUTURE),
        "is for another name (other.test, 10.0.0.1).": authority.issue_cert("other.test", "10.0.0.1"),
        "and is self-signed.": self_signed(),
        "is from an unknown authority": untrusted(),
        "missing an intermediate": without_intermediate(authority),
        "expired on 2020-01-02, and is from an unknown": trustme.CA().issue_cert(HOST, **PAST),
    }
    sites = {fault: new_site(certificate) for fault, certificate in faults.items()}
    by_address = new_site(authority.create_child_ca().issue_cert(HOST))
    by_name = new_site(authority.issue_cert("localhost"))
    by_address.add_tree(30)
    by_name.pages["/"] = "By name"
    user.env["no_proxy"] += ",localhost"
    starts = [by_address.url("/0"), by_name.url().replace(HOST, "localhost"), *(site.url() for site in sites.values())]
    secret = 'DEFAULT_REQUEST_HEADERS={"Authorization": "Bearer t"}'

    log = user.crawl(*starts, "-s", secret, "-s", "ROBOTSTXT_OBEY=0", "-L", "DEBUG", status=1)

    failures = user.failures()
    for fault, site in sites.items():
        assert fault in failures[site.url()]["reason"]
        assert failures[site.url()]["reason"].endswith('give --insecure, or add "insecure: true" to the config.')
        assert site.log == []
    assert len(user.pages()) == 31
    assert "Retrying" not in log


def test_a_crawl_keeps_its_pages_when_the_certificate_expires_and_continues_with_insecure(user, authority, new_site):
    site, image_host = new_site(authority.issue_cert(HOST)), new_site(untrusted())
    site.pages = {"/": linking("/a"), "/a": "First text"}
    user.crawl(site.url())

    authority.issue_cert(HOST, **PAST).configure_cert(site.tls)
    site.pages |= {"/a": "Second text" + showing(image_host.url("/moved")), "/b": "In the sitemap"}
    site.pages["/sitemap.xml"] = Reply(site.url("/b"), content_type="text/plain")
    image_host.pages = {"/moved": redirect("/1.png"), "/1.png": served(encode(scene(1)))}
    assert "expired on" in user.crawl(site.url(), status=1)
    assert user.pages()[site.url("/a")]["text"] == "First text"

    assert "1 new picture" in user.crawl(site.url(), "--insecure")
    assert (user.pages()[site.url("/a")]["text"], len(user.pages()), user.failures()) == ("Second text", 3, {})
    user.crawl(site.url(), "-s", "DOWNLOAD_VERIFY_CERTIFICATES=0")


@pytest.mark.parametrize("through_a_proxy", [False, True])
def test_insecure_applies_to_one_list_and_not_to_others_on_its_host(user, new_site, through_a_proxy):
    site = new_site(untrusted())
    site.pages["/robots.txt"] = redirect("/rules.txt")
    open_list = json.loads(list_config(site, insecure=True, ban_marker="Solve the captcha"))
    # The checked list comes second, and finds a connection in the pool and a robots.txt in the cache.
    lists = [{"name": "open"}, {"name": "checked", "insecure": False, "headers": {"X-Key": "k"}}]
    user.write("lists/a.yaml", json.dumps(open_list | {"lists": lists}))
    user.write("lists/b.yaml", list_config(site, login={"url": "/login", "form": {"password": "p"}}))
    task = f"<Task><Insecure>{{}}</Insecure><Item><Location>{site.url()}</Location></Item><ListPage><ListPageUrlRegex>"
    task += "<![CDATA[href='(?<url>.*?)'>(?<text>.*?)<]]></ListPageUrlRegex></ListPage></Task>"
    user.write("lists/c.xml", task.format("false"))
    user.write("lists/d.xml", task.format("true"))
    with closing(Proxy()) as proxy:
        if through_a_proxy:
            user.env["SITECRAWLER_PROXIES"] = proxy.url
        summary = user.collect("lists", status=1)

    assert "2 new items on 5 lists; 3 lists failed" in summary
    assert all(f'add "insecure: true" to lists/{name}.yaml.' in summary for name in "ab")
    assert "add <Insecure>true</Insecure> to the <Task> of lists/c.xml." in summary
    assert "Starting a cooldown" not in summary
    assert not any(seen.headers["X-Key"] or seen.path == "/login" for seen in site.log)


def test_a_robots_txt_fetched_without_a_certificate_check_is_not_used_by_a_checked_run(user, authority, new_site):
    site = new_site(untrusted())
    config = user.write("a.yaml", list_config(site))
    user.run("scrapy", "crawl", "listcfg", "-a", f"config={config}", "-a", "insecure=true")
    authority.issue_cert(HOST).configure_cert(site.tls)
    site.pages["/robots.txt"] = Reply("User-agent: *\nDisallow: /")
    assert "robots.txt" in user.collect(config, status=1)


def test_a_form_is_not_posted_to_a_bad_certificate(user, new_site):
    site = new_site(untrusted())
    config = {"pages": {"url": site.url(), "form": {"token": "t", "page": "{page}"}}, "items": "li"}
    summary = user.collect(user.write("a.yaml", json.dumps(config)), "-s", "ROBOTSTXT_OBEY=0", status=1)
    assert ("unknown authority" in summary, site.log) == (True, [])


def test_preview_infer_and_a_list_by_url_take_insecure(user, new_site):
    site = new_site(untrusted())
    config = user.write("a.yaml", list_config(site))
    rows = (
        f"<li><a href='/1?{day}'>The notice of day {day}</a> <span>2026-04-0{day}</span></li>" for day in range(1, 8)
    )
    site.pages["/"], site.otherwise = (
        f"<ul>{''.join(rows)}</ul>",
        lambda seen: f"Text {seen.path[-1]}" if "/1?" in seen.path else Reply(status=404),
    )
    for command, argument in (("preview", config), ("infer", site.url())):
        assert "--insecure" in user.run("sitecrawler", command, argument, status=1).stderr
        shown = user.run("sitecrawler", command, argument, "--insecure").stdout
    assert "\ninsecure: true\n" in shown

    assert "7 new items" in user.collect(site.url(), "--insecure")
    (saved_config,) = (user.data / "configs").iterdir()
    assert f'add "insecure: true" to {saved_config}' in user.collect(site.url(), status=1)
    user.collect(site.url(), "--insecure")


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("junk", "no certificate")])
def test_a_bad_ssl_cert_file_is_named_but_plain_http_never_reads_it(site, user, new_site, content, cause):
    secure = new_site(untrusted())
    user.env["SSL_CERT_FILE"] = str(user.write("ca.pem", content) if content else user.home / "ca.pem")
    site.pages["/"] = "Plain"
    with closing(Proxy()) as proxy:
        user.env["SITECRAWLER_PROXIES"] = proxy.url
        summary = user.crawl(site.url(), secure.url(), status=1)
    assert ("Bad SSL_CERT_FILE" in summary, cause in summary, list(user.pages())) == (True, True, ["/"])


def test_insecure_changes_no_id_and_no_hash(user):
    crawls = [load_site_config({"start": "a.test", "insecure": value}) for value in (False, True)]
    configs = [f"start: a.test\nitems: li\ninsecure: {value}" for value in (False, True)]
    lists = [read_catalog([str(user.write("a.yaml", config))]).lists[0] for config in configs]
    assert [config.insecure for config in (*crawls, *lists)] == [False, True, False, True]
    assert len({(config.crawl_id, config.config_hash) for config in crawls}) == 1
    assert len({(config.address, config.config_hash) for config in lists}) == 1


def test_rows_that_failed_by_a_certificate_are_collected_by_the_first_run_with_insecure(site, user, new_site):
    other = new_site(untrusted())
    other.pages = {"/2": "<h1>The first notice</h1><p>Elsewhere.</p>", "/a.zip": served(b"PK\3\4", "application/zip")}
    config = json.loads(list_config(site, detail={"files": True}))
    site.pages["/"] += ROW.format(other.url("/2"))
    site.pages["/1"] += f"<p>See <a href='{other.url('/a.zip')}'>the file</a>.</p>"
    path = user.write("a.yaml", json.dumps(config))
    user.collect(path, status=1)
    with closing(sqlite3.connect(DataFolder(user.data).store)) as store, store:
        store.execute("UPDATE list_rows SET attempts = ?", [MAX_ATTEMPTS])
    assert "unknown authority" in user.collect(path)

    user.collect(user.write("a.yaml", json.dumps(config | {"insecure": True})))
    assert (len(user.pages()), len(user.pages()["/1"]["files"]), user.failures()) == (2, 1, {})
