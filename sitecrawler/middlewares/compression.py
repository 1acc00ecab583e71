"""Decompresses gzip, deflate, Brotli and Zstandard responses, and detects bodies that are truncated.

Scrapy's own middleware passes on whatever it can decode of a truncated body, as if the page were complete.
"""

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

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A decoder raises one of these for damaged data, and EOFError for truncated data.
DECODER_ERRORS = (zlib.error, brotli.error, zstd.ZstdError)

# This `meta` key holds the size beyond which a decompressed body is cut off, where it would otherwise be refused.
TRUNCATE_AT = "truncate_at"

# These flags mark a download that we stopped, and one that DOWNLOAD_FAIL_ON_DATALOSS=0 lets through.
_PARTIAL_BODY_FLAGS = frozenset({"download_stopped", "dataloss"})
_INPUT_CHUNK_BYTES = 16 * 1024
_OUTPUT_CHUNK_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_HEADER_BYTES, _GZIP_TRAILER_BYTES = 10, 8
_GZIP_HAS_CRC, _GZIP_HAS_EXTRA, _GZIP_HAS_NAME, _GZIP_HAS_COMMENT = 2, 4, 8, 16
# The first starts a data frame, and the other sixteen start skippable frames.
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", *(bytes([0x50 + number]) + b"\x2a\x4d\x18" for number in range(16)))


class CompressionMiddleware(Component):
    """Downloader middleware that decompresses each response, and retries the request if the body is broken.

    A broken body that has no retries left raises PageError. That of a redirect or an error is passed on as it is.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            raise NotConfigured
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        self._is_retry_enabled = crawler.settings.getbool("RETRY_ENABLED")

    def process_request(self, request: Request) -> None:
        request.headers.setdefault("Accept-Encoding", "gzip, deflate, br, zstd")

    def process_response(self, request: Request, response: Response) -> Request | Response:
        encodings = get_content_encodings(response.headers)
        if request.method == "HEAD" or not encodings:
            return response
        body = response.body
        while encodings and encodings[-1] in DECODERS:
            encoding = encodings.pop()
            max_size = request.meta.get("download_maxsize", self._max_size)
            body, fault = _decompress(body, encoding, max_size, request.meta.get(TRUNCATE_AT))
            if fault and _needs_intact_body(request, response):
                return self._retry(request, f"its {encoding.decode()} body {fault}")
        headers = response.headers.copy()
        del headers["Content-Encoding"]
        if encodings:
            headers["Content-Encoding"] = encodings
        response_class = responsetypes.from_args(headers=headers, url=response.url, body=body)
        # `replace` would keep a text encoding that was guessed from the compressed bytes, so build a new response.
        attributes = {name: getattr(response, name) for name in Response.attributes}
        attributes.update(headers=headers, body=body)
        return response_class(**attributes)

    def _retry(self, request: Request, reason: str) -> Request:
        """Return a retry of the request, or raise a transient PageError if retries are off or used up."""
        assert self.crawler.spider is not None
        may_retry = self._is_retry_enabled and not request.meta.get("dont_retry")
        if may_retry and (retry := get_retry_request(request, spider=self.crawler.spider, reason=reason)):
            retry.meta["dont_cache"] = True  # With HTTPCACHE_ENABLED, the cache holds the broken body.
            return retry
        raise PageError(reason, transient=True)


def get_content_encodings(headers: Headers) -> list[bytes]:
    """Return the content encodings of a body, in the order in which they were applied."""
    names = (name.strip().lower() for value in headers.getlist("Content-Encoding") for name in value.split(b","))
    return [name for name in names if name not in (b"", b"identity")]


def _decompress(body: bytes, encoding: bytes, max_size: int, truncate_at: int | None) -> tuple[bytes, str | None]:
    """Return as much of the body as can be decompressed, and a phrase for its fault, or None if it is intact.

    Raises IgnoreRequest as soon as the output exceeds `max_size`. Stops without a fault once it reaches `truncate_at`.
    """
    if not body:
        return b"", "is empty"
    chunks, size = [], 0
    try:
        for chunk in DECODERS[encoding](body):
            size += len(chunk)
            if 0 < max_size < size:
                raise IgnoreRequest("larger than DOWNLOAD_MAXSIZE once decompressed")
            chunks.append(chunk)
            if truncate_at and size >= truncate_at:
                break
    except EOFError:
        return b"".join(chunks), "was cut short"
    except DECODER_ERRORS:
        return b"".join(chunks), "is damaged"
    return b"".join(chunks), None


def _needs_intact_body(request: Request, response: Response) -> bool:
    """Return True if a body that fails to decompress makes the response useless.

    That holds for a 2xx, unless its download is known to be partial. An empty body matters only for a crawl's 200 with
    no Refresh header.
    """
    if not 200 <= response.status < 300 or _PARTIAL_BODY_FLAGS.intersection(response.flags):
        return False
    if response.body:
        return True
    # Some servers declare an encoding for an empty robots.txt or form response, which is harmless. But an empty page
    # of a crawl would overwrite a good one.
    return LEASE in request.meta and response.status == 200 and "Refresh" not in response.headers


def _decode_gzip(data: bytes) -> Iterator[bytes]:
    """Decode every gzip member. As in browsers, the checksum is ignored: old PHP sites send a wrong one, or none."""
    position = 0
    while position == 0 or _has_magic_at(data, position, _GZIP_MAGIC):
        end = yield from _inflate(data, _skip_gzip_header(data, position))
        position = end + _GZIP_TRAILER_BYTES
        while data[position : position + 1] == b"\0":
            position += 1


def _skip_gzip_header(data: bytes, start: int) -> int:
    """Return the position after the gzip header that begins at `start`.

    Raises zlib.error if it is no gzip header, and EOFError if it is cut short.
    """
    if not _has_magic_at(data, start, _GZIP_MAGIC):
        raise zlib.error("not gzip")
    position = start + _GZIP_HEADER_BYTES
    if position > len(data):
        raise EOFError
    flags = data[start + 3]
    if flags & _GZIP_HAS_EXTRA:
        position += 2 + int.from_bytes(data[position : position + 2], "little")
    for string_flag in (_GZIP_HAS_NAME, _GZIP_HAS_COMMENT):
        if flags & string_flag:
            terminator = data.find(b"\0", position)
            if terminator < 0:
                raise EOFError
            position = terminator + 1
    return position + 2 if flags & _GZIP_HAS_CRC else position


def _decode_deflate(data: bytes) -> Iterator[bytes]:
    """Decode the zlib format, or the raw deflate stream that Microsoft's servers send in its place."""
    has_zlib_header = data[0] & 0x0F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
    if not has_zlib_header:
        yield from _inflate(data, 0)
        return
    try:
        yield from _inflate(data, 0, zlib.MAX_WBITS)
    except EOFError:
        # The body is complete if only its checksum is missing. This raises EOFError again if more is.
        for _ in _inflate(data, 2):
            pass


def _inflate(data: bytes, position: int, wbits: int = -zlib.MAX_WBITS) -> Generator[bytes, None, int]:
    """Yield the decoded chunks of the deflate stream at `position`, and return the position of its end.

    The stream is raw unless `wbits` says otherwise, and raises EOFError if it is cut short. The output needs no limit
    of its own, since deflate expands one chunk of input to at most 17 MB.
    """
    decoder = zlib.decompressobj(wbits)
    while not decoder.eof:
        chunk = data[position : position + _INPUT_CHUNK_BYTES]
        if not chunk:
            raise EOFError
        position += len(chunk)
        yield decoder.decompress(chunk)
    return position - len(decoder.unused_data)


def _decode_brotli(data: bytes) -> Iterator[bytes]:
    """Decode one Brotli stream, and ignore whatever follows it."""
    decoder, yielded_bytes = brotli.Decompressor(), 0
    for start in range(0, len(data), _INPUT_CHUNK_BYTES):
        end = start + _INPUT_CHUNK_BYTES
        try:
            for output in _feed_brotli(decoder, [data[start:end]]):
                yielded_bytes += len(output)
                yield output
        except brotli.error:
            # The library rejects input that runs past the end of the stream. So start again, feed the last chunk byte
            # by byte, and skip the output that was already yielded.
            decoder = brotli.Decompressor()
            for output in _feed_brotli(decoder, [data[:start], *(data[i : i + 1] for i in range(start, end))]):
                yield output[yielded_bytes:]
                yielded_bytes = max(yielded_bytes - len(output), 0)
            break
        if decoder.is_finished():
            break
    if not decoder.is_finished():
        raise EOFError


def _feed_brotli(decoder: brotli.Decompressor, chunks: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        while not decoder.is_finished() and (output := decoder.process(chunk, output_buffer_limit=_OUTPUT_CHUNK_BYTES)):
            yield output
            chunk = b""


def _decode_zstd(data: bytes) -> Iterator[bytes]:
    """Decode every Zstandard frame."""
    position = 0
    while position == 0 or any(_has_magic_at(data, position, magic) for magic in _ZSTD_MAGICS):
        decoder = zstd.ZstdDecompressor()
        while not decoder.eof:
            chunk = data[position : position + _INPUT_CHUNK_BYTES] if decoder.needs_input else b""
            if decoder.needs_input and not chunk:
                raise EOFError
            position += len(chunk)
            yield decoder.decompress(chunk, _OUTPUT_CHUNK_BYTES)
        position -= len(decoder.unused_data)


def _has_magic_at(data: bytes, position: int, magic: bytes) -> bool:
    """Return True if `magic` is at `position`, or if the data ends there with the first bytes of it."""
    return position < len(data) and magic.startswith(data[position : position + len(magic)])


# Maps each Content-Encoding to its decoder, which takes a non-empty body and ignores junk after the end of the stream.
DECODERS: dict[bytes, Callable[[bytes], Iterator[bytes]]] = {
    b"gzip": _decode_gzip,
    b"x-gzip": _decode_gzip,
    b"deflate": _decode_deflate,
    b"br": _decode_brotli,
    b"zstd": _decode_zstd,
}
