"""Tests that the same-origin policy holds under `render`, and that Chromium itself contacts no host."""

import json
import shutil

import pytest

from tests.support.site import Reply, redirect
from tests.support.user import require

# Defines functions that make a request and write its result into the page as "name=text".
PRELUDE = """<body><script>
const show = (name, text) => document.body.insertAdjacentHTML('beforeend', `<p>${name}=${text}</p>`);
const attempt = (name, url, options) =>
  fetch(url, options).then(reply => reply.text()).then(text => show(name, text), () => show(name, 'blocked'));
const include = {credentials: 'include'};
const json = {method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{}'};
const xhr = (name, url, withCredentials) => {
  const request = Object.assign(new XMLHttpRequest(), {withCredentials});
  request.open('GET', url, false);
  request.send();
  show(name, request.responseText);
};
"""


@pytest.fixture(autouse=True)
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "needs Chromium on PATH")
    return path


def echo(origin=None, **allows):
    """Return a page handler that responds with the request's cookies and the given CORS headers."""
    headers = {f"Access-Control-Allow-{name.title()}": value for name, value in (allows | {"origin": origin}).items()}
    return lambda seen: Reply(f"got({seen.headers['Cookie']})", headers=headers, content_type="text/plain")


def results(page):
    return dict(line.split("=", 1) for line in page["text"].split())


def test_a_script_reads_another_origin_only_as_far_as_cors_allows(user, web):
    a, api, b = "http://www.a.test", "http://api.a.test", "http://b.test"
    script = f"""
        attempt('own', '/echo');
        attempt('own-omitted', '/echo', {{credentials: 'omit'}});
        attempt('closed', '{b}/closed', include);
        attempt('closed-sibling', '{api}/closed', include);
        attempt('opaque', '{b}/closed', {{mode: 'no-cors', ...include}});
        attempt('bounced', '/to-closed', include);
        attempt('bounced-to-open', '/to-open');
        attempt('open', '{b}/open', {{referrerPolicy: 'unsafe-url'}});
        attempt('open-sibling', '{api}/open');
        attempt('open-with-cookies', '{api}/open', include);
        attempt('permitted', '{api}/permitted', include);
        attempt('permitted-by-default', '{api}/permitted');
        attempt('posted', '{api}/permitted', {{...json, ...include}});
        attempt('uncached', '{b}/open', {{cache: 'no-cache'}});
        attempt('deleted', '{b}/open', {{method: 'DELETE'}});
        attempt('session', '{b}/login', include).then(() => attempt('third-party', '{b}/permitted', include));
        xhr('xhr-own', '/echo', false);
        xhr('xhr', '{api}/permitted', true);
        show('visible', document.cookie);
        </script><script src="{b}/jsonp"></script>"""
    permitted = {"Access-Control-Allow-Origin": a, "Access-Control-Allow-Credentials": "true"}
    web.pages = {
        # The page with the script is reached by a link, so every start page has set its cookie by then.
        f"{a}/": Reply('<a href="/page?private=1">on</a>', headers={"Set-Cookie": "a=1"}),
        f"{api}/": Reply("API", headers={"Set-Cookie": "api=1"}),
        f"{b}/": Reply("B", headers={"Set-Cookie": "b=1"}),
        f"{a}/page?private=1": PRELUDE + script,
        f"{a}/echo": echo(),
        f"{a}/to-closed": redirect(f"{b}/closed"),
        f"{a}/to-open": redirect(f"{api}/open"),
        f"{b}/login": Reply("begun", headers=permitted | {"Set-Cookie": "visit=1"}),
        f"{b}/jsonp": lambda seen: Reply(
            f"show('jsonp', {'b=1' in str(seen.headers)})".lower(), content_type="text/javascript"
        ),
    }
    for host in (api, b):
        web.pages |= {f"{host}/closed": echo(), f"{host}/open": echo("*")}
        web.pages[f"{host}/permitted"] = echo(a, credentials="true", headers="Content-Type")
    user.resolve(dict.fromkeys(("www.a.test", "api.a.test", "b.test"), "203.0.113.7"))  # Only the proxy sees it.
    secret = 'DEFAULT_REQUEST_HEADERS={"Authorization": "Bearer t"}'

    summary = user.crawl(a, api, b, "--render", "-s", "DOWNLOAD_DELAY=0", "-s", secret)

    assert results(user.pages()[f"{a}/page?private=1"]) == {
        "own": "got(a=1)",
        "own-omitted": "got(None)",
        "closed": "blocked",
        "closed-sibling": "blocked",
        "opaque": "",
        "bounced": "blocked",
        "bounced-to-open": "got(None)",
        "open": "got(None)",
        "open-sibling": "got(None)",
        "open-with-cookies": "blocked",
        "permitted": "got(api=1)",
        "permitted-by-default": "got(None)",
        "posted": "got(api=1)",
        "uncached": "got(None)",
        "deleted": "blocked",
        "session": "begun",
        "third-party": "got(visit=1)",
        "xhr-own": "got(a=1)",
        "xhr": "got(api=1)",
        "visible": "a=1",
        "jsonp": "false",
    }
    assert "(CORS)" in summary
    by_script = [
        seen for seen in web.log if seen.path.startswith(b) and seen.path.endswith(("closed", "open", "jsonp"))
    ]
    assert {seen.method for seen in by_script} == {"GET", "OPTIONS"}
    assert not any(secret in str(seen.headers) for seen in by_script for secret in ("b=1", "Bearer", "private"))
    assert not any("sitecrawler-" in str(seen.headers) for seen in web.log)


def test_another_port_is_another_origin_and_insecure_applies_to_a_lists_scripts(user, authority, new_site):
    site, other = (new_site(authority.issue_cert("other.test")) for _ in range(2))
    script = f"attempt('own', '/echo'); attempt('closed', '{other.url('/closed')}', include);"
    script += f"attempt('open', '{other.url('/open')}')</script>"
    site.pages = {"/": "<li><a href=/1>A notice</a></li>", "/1": PRELUDE + script, "/echo": echo()}
    other.pages = {"/closed": echo(), "/open": echo("*")}
    config = {"start": site.url(), "items": "li", "render": True, "insecure": True, "headers": {"Cookie": "id=1"}}
    user.collect(user.write("a.yaml", json.dumps(config)))
    assert results(user.pages()[site.url("/1")]) == {"own": "got(id=1)", "closed": "blocked", "open": "got(None)"}


def test_chromium_contacts_no_host(site, web, user, chromium):
    log = user.home / "netlog.json"
    user.write("bin/chromium", f'#!/bin/sh\nexec {chromium} --log-net-log={log} "$@"').chmod(0o755)
    user.env |= {"PATH": f"{user.home / 'bin'}:{user.env['PATH']}", "HOME": str(user.home)}
    user.env["TLDEXTRACT_CACHE"] = str(user.home)
    hints = f'<link rel="preconnect" href="{web.url()}"><link rel="dns-prefetch" href="//a.test">'
    page = f"{PRELUDE}show('a', 1); new WebSocket('ws://{web.host}/')</script>{hints}<form><input name=email></form>"
    site.pages["/"] = Reply(page, headers={"Set-Cookie": "id=1"})
    user.crawl(site.url(), "--render")

    assert (web.log, web.tunnels, user.pages()["/"]["text"]) == ([], [], "a=1")
    record = json.loads(log.read_text())
    names = {number: name for name, number in record["constants"]["logEventTypes"].items()}
    contacts = {"TCP_CONNECT", "UDP_BYTES_SENT", "DNS_TRANSACTION", "HOST_RESOLVER_SYSTEM_TASK"}
    assert contacts <= set(names.values())
    assert contacts.isdisjoint(names[event["type"]] for event in record["events"])
