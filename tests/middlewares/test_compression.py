"""Tests that every complete compressed body is decoded, and that a truncated one is a failure."""

import gzip
import io
import json
import random
import zlib

import brotli
import pytest

from sitecrawler.middlewares.compression import DECODER_ERRORS, DECODERS, zstd
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, showing

# This is longer than one input chunk and one output chunk of the decoders.
TEXT = random.Random(1).randbytes(30_000).hex().encode() + b"the same again " * 50_000
COMPRESS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": lambda data: brotli.compress(data, quality=4)}
COMPRESS["zstd"] = zstd.compress


def named_gzip():
    file = io.BytesIO()
    with gzip.GzipFile("page.html", "wb", fileobj=file) as writer:
        writer.write(TEXT)
    return file.getvalue()


def compress_in_two_parts(compress):
    return compress(TEXT[:100]) + compress(TEXT[100:])


def decoded(encoding, body):
    return b"".join(DECODERS[encoding.encode()](body))


def compressed(body, encoding="gzip", *, cut=False, **reply):
    data = COMPRESS[encoding](body.encode() if isinstance(body, str) else body)
    headers = {"Content-Encoding": encoding, "ETag": '"1"'} | reply.pop("headers", {})
    return Reply(data[: len(data) * 2 // 3] if cut else data, headers=headers, **reply)


COMPLETE_BODIES = {
    **{name: (name, compress(TEXT)) for name, compress in COMPRESS.items()},
    **{f"{name} and junk": (name, compress(TEXT) + b"\n<!-- 0.02 s -->") for name, compress in COMPRESS.items()},
    "raw deflate": ("deflate", zlib.compress(TEXT, wbits=-15)),
    "deflate with no checksum": ("deflate", zlib.compress(TEXT)[:-4]),
    "gzip with a name": ("x-gzip", named_gzip()),
    "gzip with no checksum": ("gzip", gzip.compress(TEXT)[:-8]),
    "gzip as old PHP sends it": ("gzip", b"\x1f\x8b\x08\0\0\0\0\0" + zlib.compress(TEXT)),
    "gzip members": ("gzip", compress_in_two_parts(gzip.compress)),
    "padded gzip members": ("gzip", compress_in_two_parts(lambda data: gzip.compress(data) + bytes(5))),
    "zstd frames": ("zstd", compress_in_two_parts(zstd.compress) + b"\x50\x2a\x4d\x18\x01\0\0\0!"),
}


@pytest.mark.parametrize("name", COMPLETE_BODIES)
def test_a_complete_body_is_decoded(name):
    assert decoded(*COMPLETE_BODIES[name]) == TEXT


@pytest.mark.parametrize("name", [*COMPRESS, "raw deflate", "gzip with a name", "gzip members"])
def test_a_body_truncated_at_any_point_is_detected(name):
    encoding, body = COMPLETE_BODIES[name]
    for length in (*range(1, 40), *range(200, len(body) - 9, 997), len(body) - 9):
        with pytest.raises(EOFError):
            decoded(encoding, body[:length])


@pytest.mark.parametrize("encoding", COMPRESS)
def test_a_body_that_is_not_compressed_at_all_is_damaged(encoding):
    with pytest.raises((*DECODER_ERRORS, EOFError)):
        decoded(encoding, b"<html><body>Plain text</body></html>")


def test_a_crawl_retries_a_truncated_body_and_never_stores_part_of_it(site, user):
    page = f"<p>{TEXT[:3000].decode()} the end</p>"
    once = iter([compressed(page, cut=True), compressed(page)])
    empty = {"Content-Encoding": "gzip"}
    site.pages = {f"/{name}": compressed(page, name, cut=True) for name in COMPRESS} | {
        "/empty": Reply(headers=empty),
        "/once": lambda seen: next(once),
        "/stacked": compressed(gzip.compress(page.encode()), "br", headers={"Content-Encoding": "GZIP, br"}),
        "/moved": compressed(page, cut=True, status=302, headers={"Location": "/target"}),
        "/nothing": Reply(status=204, headers=empty),
        "/film": compressed(page, content_type="video/mp4"),
        "/bomb": compressed(bytes(2**21), "zstd"),
    }
    site.pages["/"] = linking(*site.pages) + showing("/1.png")
    site.pages |= {
        "/target": "Arrived",
        "/robots.txt": Reply(headers=empty),
        "/1.png": compressed(encode(scene(1)), cut=True, content_type="image/png"),
        "/sitemap.xml": compressed(site.url("/target\n") * 50, cut=True),
    }
    user.crawl(site.url(), "-s", "DOWNLOAD_MAXSIZE=1000000", status=1)

    pages, failures = user.pages(), user.failures()
    assert pages.keys() == {"/", "/once", "/stacked", "/target"}
    assert all(pages[path]["text"].endswith("the end") for path in ("/once", "/stacked"))
    assert "DOWNLOAD_MAXSIZE" in failures.pop("/bomb")["reason"]
    assert "is empty" in failures.pop("/empty")["reason"]
    assert failures.keys() == {"/gzip", "/deflate", "/br", "/zstd", "/1.png", "/sitemap.xml"}
    assert all("cut short" in failure["reason"] for failure in failures.values())
    assert (site.hits["/gzip"], site.hits["/1.png"], site.hits["/bomb"]) == (3, 3, 1)


def test_a_list_refetches_each_truncated_response_on_its_next_run(site, user):
    filler, file = f"<!-- {TEXT[:2000].decode()} -->", TEXT[:5000]
    bodies = {
        "/robots.txt": f"# {filler}\nUser-agent: *\nDisallow: /closed",
        "/": f"<li><a href=/1>First notice</a></li>{filler}",
        "/1": f"<h1>First notice</h1><p>Its text, and <a href=/a.zip>a file</a>.</p>{filler}",
        "/a.zip": file,
    }
    config = user.write("a.yaml", json.dumps({"start": site.url(), "items": "li", "detail": {"files": True}}))
    for broken in (*bodies, None):
        site.pages = {path: compressed(body, cut=path == broken) for path, body in bodies.items()}
        site.pages["/a.zip"].content_type = "application/zip"
        assert ("cut short" in user.collect(config, status=1 if broken else 0)) == bool(broken)
    assert [(user.data / saved["path"]).read_bytes() for saved in user.pages()["/1"]["files"]] == [file]
