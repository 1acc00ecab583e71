"""Decompresses responses. Scrapy's own middleware passes on what it can read of a body that has no end."""

import sys
import zlib
from collections.abc import Callable, Generator, Iterator

import brotli  # type: ignore[import-untyped]
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from sitecrawler.component import Component
from sitecrawler.exceptions import PageError
from sitecrawler.http import LEASE

# A download that we stopped, and one that DOWNLOAD_FAIL_ON_DATALOSS=0 lets through.
_PARTIAL_ON_PURPOSE = frozenset({"download_stopped", "dataloss"})


class CompressionMiddleware(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            raise NotConfigured
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._may_retry = crawler.settings.getbool("RETRY_ENABLED")

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", "gzip, deflate, br, zstd")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if request.method == "HEAD" or not (encodings := content_encodings(response.headers)):
            return response
        body = response.body
        while encodings and encodings[-1] in DECODERS:
            encoding = encodings.pop()
            body, fault = _decode(body, encoding, request.meta.get("download_maxsize", self._max_size))
            if fault and _must_be_whole(request, response):
                return self._retry(request, f"its {encoding.decode()} body {fault}")
        headers = response.headers.copy()
        del headers["Content-Encoding"]
        if encodings:
            headers["Content-Encoding"] = encodings
        kind = responsetypes.from_args(headers=headers, url=response.url, body=body)
        # Built anew, since `replace` would keep a text encoding that was guessed from the compressed bytes.
        attributes = {name: getattr(response, name) for name in Response.attributes}
        attributes.update(headers=headers, body=body)
        return kind(**attributes)

    def _retry(self, request: Request, reason: str) -> Request:
        """Return the request anew, or raise PageError if it has no retries left."""
        assert self.crawler.spider is not None
        may_retry = self._may_retry and not request.meta.get("dont_retry")
        if may_retry and (retry := get_retry_request(request, spider=self.crawler.spider, reason=reason)):
            retry.meta["dont_cache"] = True  # with HTTPCACHE_ENABLED, the cache has kept the broken body
            return retry
        raise PageError(reason, transient=True)


def content_encodings(headers: Headers) -> list[bytes]:
    """Return the encodings of a body, in the order in which they were applied."""
    names = (name.strip().lower() for value in headers.getlist("Content-Encoding") for name in value.split(b","))
    return [name for name in names if name not in (b"", b"identity")]


def _decode(body: bytes, encoding: bytes, max_size: int) -> tuple[bytes, str | None]:
    """Return as much as can be decoded, and what is wrong with the body. Raises IgnoreRequest past `max_size`."""
    if not body:
        return b"", "is empty"
    pieces, size = [], 0
    try:
        for piece in DECODERS[encoding](body):
            size += len(piece)
            if 0 < max_size < size:
                raise IgnoreRequest("larger than DOWNLOAD_MAXSIZE once decompressed")
            pieces.append(piece)
    except EOFError:
        return b"".join(pieces), "was cut short"
    except DECODER_ERRORS:
        return b"".join(pieces), "is damaged"
    return b"".join(pieces), None


def _must_be_whole(request: Request, response: Response) -> bool:
    """Tell whether the body is the content. The status of a redirect or an error says all that is needed."""
    if not 200 <= response.status < 300 or _PARTIAL_ON_PURPOSE.intersection(response.flags):
        return False
    # Some servers name an encoding for an empty robots.txt or reply to a form. An empty page would replace a good one.
    return bool(response.body) or (
        LEASE in request.meta and response.status == 200 and "Refresh" not in response.headers
    )


# MERGED middlewares.decoders: Decodes gzip, deflate, Brotli and Zstandard piece by piece, and tells a body that has
# no end from a whole one.


if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_INPUT_BYTES = 16 * 1024
_OUTPUT_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER_BYTES, _GZIP_TRAILER_BYTES = 10, 8
_HAS_CRC, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT = 2, 4, 8, 16
# Of a frame, and of the sixteen kinds that are to be skipped.
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", *(bytes([0x50 + kind]) + b"\x2a\x4d\x18" for kind in range(16)))

# What a decoder raises for damaged data. For data that stops before its end, it raises EOFError.
DECODER_ERRORS = (zlib.error, brotli.error, zstd.ZstdError)


def _gunzip(data: bytes) -> Iterator[bytes]:
    """Decode every member. As in browsers, the checksum is ignored: old PHP sites send a wrong one, or none."""
    position = 0
    while position == 0 or _begins(data, position, _GZIP_MAGIC):
        end = yield from _inflate_raw(data, _skip_gzip_header(data, position))
        position = end + _GZIP_TRAILER_BYTES
        while data[position : position + 1] == b"\0":
            position += 1


def _skip_gzip_header(data: bytes, start: int) -> int:
    if not _begins(data, start, _GZIP_MAGIC):
        raise zlib.error("not gzip")
    if (position := start + _GZIP_HEADER_BYTES) > len(data):
        raise EOFError
    flags = data[start + 3]
    if flags & _HAS_EXTRA:
        position += 2 + int.from_bytes(data[position : position + 2], "little")
    for field in (_HAS_NAME, _HAS_COMMENT):
        if flags & field and not (position := data.find(b"\0", position) + 1):
            raise EOFError
    return position + 2 if flags & _HAS_CRC else position


def _inflate(data: bytes) -> Iterator[bytes]:
    """Decode the zlib format, or the raw deflate that Microsoft's servers send in its place."""
    if data[0] & 0x0F != zlib.DEFLATED or int.from_bytes(data[:2]) % 31:
        yield from _inflate_raw(data, 0)
        return
    try:
        yield from _inflate_from(data, 0, zlib.MAX_WBITS)
    except EOFError:
        # It is whole if it lacks only its checksum.
        for _ in _inflate_raw(data, 2):
            pass


def _inflate_raw(data: bytes, start: int) -> Generator[bytes, None, int]:
    return _inflate_from(data, start, -zlib.MAX_WBITS)


def _inflate_from(data: bytes, position: int, wbits: int) -> Generator[bytes, None, int]:
    """Decode one stream, and return the position of its end. Deflate makes at most 17 MB of a piece of input."""
    decoder = zlib.decompressobj(wbits)
    while not decoder.eof:
        if not (piece := data[position : position + _INPUT_BYTES]):
            raise EOFError
        position += len(piece)
        yield decoder.decompress(piece)
    return position - len(decoder.unused_data)


def _unbrotli(data: bytes) -> Iterator[bytes]:
    """Decode one stream, whatever follows it."""
    decoder, given = brotli.Decompressor(), 0
    for start in range(0, len(data), _INPUT_BYTES):
        end = start + _INPUT_BYTES
        try:
            for output in _feed_brotli(decoder, [data[start:end]]):
                given += len(output)
                yield output
        except brotli.error:
            # The library refuses input that runs past the end. So begin again, and near the end byte by byte.
            decoder = brotli.Decompressor()
            for output in _feed_brotli(decoder, [data[:start], *(data[at : at + 1] for at in range(start, end))]):
                yield output[given:]
                given = max(given - len(output), 0)
            break
        if decoder.is_finished():
            break
    if not decoder.is_finished():
        raise EOFError


def _feed_brotli(decoder: brotli.Decompressor, pieces: list[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        while not decoder.is_finished() and (output := decoder.process(piece, output_buffer_limit=_OUTPUT_BYTES)):
            yield output
            piece = b""


def _unzstd(data: bytes) -> Iterator[bytes]:
    """Decode every frame."""
    position = 0
    while position == 0 or any(_begins(data, position, magic) for magic in _ZSTD_MAGICS):
        decoder = zstd.ZstdDecompressor()
        while not decoder.eof:
            piece = data[position : position + _INPUT_BYTES] if decoder.needs_input else b""
            if decoder.needs_input and not piece:
                raise EOFError
            position += len(piece)
            yield decoder.decompress(piece, _OUTPUT_BYTES)
        position -= len(decoder.unused_data)


def _begins(data: bytes, position: int, magic: bytes) -> bool:
    """Tell whether `magic` stands at `position`, or a part of it with which the data is cut off."""
    return position < len(data) and magic.startswith(data[position : position + len(magic)])


# By Content-Encoding. Each takes a body that is not empty, and ignores junk after its end.
DECODERS: dict[bytes, Callable[[bytes], Iterator[bytes]]] = {
    b"gzip": _gunzip,
    b"x-gzip": _gunzip,
    b"deflate": _inflate,
    b"br": _unbrotli,
    b"zstd": _unzstd,
}
