"""Tests that the malformed responses which Chromium reads are read, and that a page cut short is a failure."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.compat.http11 import _ChunkedDecoder
from tests.support.site import RawReply

OK, FOUND, HTTP_10 = b"HTTP/1.1 200 OK", b"HTTP/1.1 302 Found", b"HTTP/1.0 200 OK"
CHUNKED = b"Transfer-Encoding: chunked"


def raw(*headers, status=OK, body=lambda page: page, then="close"):
    """Return a function that builds a response from a page, and from the path of a redirect's target."""

    def build(page, target):
        lines = [status, *headers, b"Content-Type: text/html"]
        head = b"\r\n".join(lines).replace(b"TARGET", target).replace(b"LENGTH", b"%d" % len(page))
        return RawReply(head + b"\r\n\r\n" + body(page), then)

    return build


def chunks(size=b"%x", eol=b"\r\n", end=b"0\r\n\r\n"):
    return lambda page: b"".join(size % len(part) + eol + part + eol for part in (page[:20], page[20:])) + end


READ = {
    "padded-size": raw(CHUNKED, body=chunks(b"%-8x", end=b"0   \r\n\r\n"), then="wait"),
    "right-aligned-size": raw(CHUNKED, body=chunks(b"%8x")),
    "odd-extension": raw(CHUNKED, body=chunks(b"%x ;a=\x01")),
    "chunks-with-lf": raw(CHUNKED, body=chunks(eol=b"\n", end=b"0\nA: b\n\n"), then="wait"),
    "chunked-twice": raw(CHUNKED, CHUNKED, b"Content-Length: 3", b"Content-Length: 4", body=chunks()),
    "chunked-in-a-list": raw(b"Transfer-Encoding: identity, Chunked", body=chunks()),
    "gzip-in-transfer": raw(b"Transfer-Encoding: gzip, chunked", body=lambda page: chunks()(gzip.compress(page))),
    "old-with-chunks": raw(CHUNKED, status=HTTP_10, body=chunks()),
    "old-without-chunks": raw(CHUNKED, status=HTTP_10),
    "identity": raw(b"Transfer-Encoding: identity"),
    "identity-with-length": raw(b"Transfer-Encoding: identity", b"Content-Length: LENGTH", then="wait"),
    "blank-line": raw(status=b"\r\n" + OK),
    "blank-lines": raw(status=b"\r\n\r\n" + OK),
    "bom": raw(status=b"\xef\xbb\xbf" + OK),
    "spaced-status": raw(status=b"HTTP/1.1  200  OK"),
    "joined-status": raw(status=b"http/1.1 200OK"),
    "no-version": raw(status=b"HTTP 200 OK"),
    "no-status": raw(status=b"HTTP/1.1 OK"),
    "indented-header": raw(b" Server: old"),
    "word-length": raw(b"Content-Length: abc"),
    "empty-length": raw(b"Content-Length:"),
    "negative-length": raw(b"Content-Length: -1"),
    "length-with-unit": raw(b"Content-Length: 5 bytes"),
    "huge-length": raw(b"Content-Length: " + b"9" * 30),
    "equal-lengths": raw(b"Content-Length: LENGTH", b"Content-Length: LENGTH", then="wait"),
    "unknown-encoding": raw(b"Content-Encoding: utf-8"),
}
FOLLOWED = {
    "false-gzip": raw(b"Location: TARGET", b"Content-Encoding: gzip", b"Content-Length: LENGTH", status=FOUND),
    "equal-locations": raw(b"Location: TARGET", b"Location: TARGET", b"Content-Length: LENGTH", status=FOUND),
    "short-redirect": raw(b"Location: TARGET", b"Content-Length: 9999", status=FOUND),
    "false-chunks": raw(b"Location: TARGET", CHUNKED, status=FOUND),
    "endless-redirect": raw(b"Location: TARGET", status=FOUND, then="wait"),
}
REFUSED = {
    "short": (raw(b"Content-Length: 9999"), "cut short"),
    "short-identity": (raw(b"Transfer-Encoding: identity", b"Content-Length: 9999"), "cut short"),
    "short-old": (raw(CHUNKED, b"Content-Length: 9999", status=HTTP_10), "cut short"),
    "no-last-chunk": (raw(CHUNKED, body=chunks(b"%-8x", end=b"")), "cut short"),
    "half-a-chunk": (raw(CHUNKED, body=lambda page: chunks()(page)[:-20]), "cut short"),
    "no-chunks": (raw(CHUNKED), "cut short"),
    "reset": (raw(b"Content-Length: abc", then="reset"), "cut short"),
    "two-lengths": (raw(b"Content-Length: 5", b"Content-Length: LENGTH"), "several Content-Length"),
    "two-locations": (raw(b"Location: /a", b"Location: /b", status=FOUND), "several Location"),
    "not-http": (raw(status=b"Warning: " + OK), "not HTTP"),
    "iis-status": (raw(status=b"HTTP/1.1 410.1 Gone"), "410"),
}


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_what_chromium_reads_is_stored_whole_and_what_is_cut_short_fails(site, user, command):
    cases = READ | FOLLOWED | {name: build for name, (build, _) in REFUSED.items()}
    site.pages["/"] = "".join(f"<li><a href='/{name}'>The notice about {name}</a></li>" for name in cases)
    for name, build in cases.items():
        page = f"<h1>The notice about {name}</h1><p>It has a text of its own, on {name}, to the end</p>"
        site.pages |= {f"/{name}": build(page.encode(), f"/to/{name}".encode()), f"/to/{name}": page}
    config = user.write("a.yaml", json.dumps({"start": site.url(), "items": "li"}))

    user.run("sitecrawler", command, site.url() if command == "crawl" else config, "-s", "RETRY_TIMES=0", status=1)

    failures = {path[1:]: failure["reason"] for path, failure in user.failures().items()}
    assert failures.keys() == REFUSED.keys()
    assert {name: reason for name, reason in failures.items() if REFUSED[name][1] not in reason} == {}
    texts = {path.rpartition("/")[2]: page["text"] for path, page in user.pages().items() if path != "/"}
    assert texts.keys() == READ.keys() | FOLLOWED.keys()
    assert all(text.endswith(f"on {name}, to the end") for name, text in texts.items())
    assert all(site.hits[f"/to/{name}"] for name in FOLLOWED)


@given(
    st.lists(st.binary(min_size=1, max_size=40) | st.sampled_from([b"\r", b"\n", b"0\r\n\r\n"]), max_size=4),
    st.sampled_from([b"%x", b"%-6X", b"%06x;a"]),
    st.sampled_from([b"\r\n", b"\n"]),
    st.integers(1, 30),
)
def test_chunks_give_the_same_body_in_any_packets_and_end_only_with_the_last(parts, size, eol, packet):
    data = b"".join(size % len(part) + eol + part + eol for part in [*parts, b""])
    body, endings = [], []
    decoder = _ChunkedDecoder(body.append, endings.append)
    for start in range(0, len(data), packet):
        assert endings == []
        decoder.dataReceived(data[start : start + packet])
    assert (b"".join(body), endings) == (b"".join(parts), [b""])
