"""Makes up and serves a site of any size, with linked pages, a list and albums, at a small part of a crawl's cost."""

import asyncio
import io
import struct
import threading
from datetime import date, timedelta
from functools import cache
from hashlib import shake_128
from itertools import accumulate
from random import Random

from tests.support.site import linking, showing

WORDS_A_PAGE, ROWS_A_PAGE, PICTURES_A_PAGE = 400, 20, 25
_VOCABULARY, _WORDS_A_PHRASE, _PHRASES = 50_000, 25, 2**16
_HTML = "text/html; charset=utf-8"


def get_word(rank: int) -> str:
    """Return the word with this rank by frequency, from 0. Each word has one "w", and no title has any."""
    return f"w{rank:x}"


@cache
def make_phrases() -> list[str]:
    """Return runs of random words, with frequencies as uneven as those of a language."""
    words, chance = list(map(get_word, range(_VOCABULARY))), Random(1)
    weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    return [" ".join(chance.choices(words, cum_weights=weights, k=_WORDS_A_PHRASE)) for _ in range(_PHRASES)]


def draw_numbers(seed: str, count: int) -> tuple[int, ...]:
    """Return random numbers that depend only on `seed`. To seed a `Random` for each page would cost more."""
    return struct.unpack(f"<{count}I", shake_128(seed.encode()).digest(4 * count))


def article(number: int) -> str:
    phrases = make_phrases()
    chosen = [phrases[each % _PHRASES] for each in draw_numbers(f"text {number}", WORDS_A_PAGE // _WORDS_A_PHRASE)]
    paragraphs = "".join(f"<p>{first} {second}.</p>" for first, second in zip(chosen[::2], chosen[1::2], strict=True))
    return f"<title>Notice {number}</title><article><h1>Notice {number}</h1>{paragraphs}</article>"


def links(number: int, size: int) -> str:
    """Return a page's links: to a menu, to its ten child pages and to twenty random pages."""
    far = (each % size for each in draw_numbers(f"links {number}", 20))
    targets = [*range(20), *range(10 * number + 1, 10 * number + 11), *far]
    return f"<nav>{linking(*(f'/page/{each}' for each in targets if each < size))}</nav>"


def listing(number: int, size: int) -> str:
    rows = range(number * ROWS_A_PAGE, min((number + 1) * ROWS_A_PAGE, size))
    day = date(2025, 1, 1) - timedelta(days=number)
    items = "".join(f'<li><a href="/row/{row}">Notice {row}</a> <span>{day}</span></li>' for row in rows)
    pager = f'<a class="next" href="/list/{number + 1}">Next</a>' if rows.stop < size else ""
    return f"<ul>{items}</ul>{pager}"


def picture(number: int) -> bytes:
    from PIL import Image

    blots, file = Image.frombytes("RGB", (6, 6), Random(number).randbytes(108)), io.BytesIO()
    blots.resize((128, 96), Image.Resampling.BICUBIC).save(file, "JPEG")
    return file.getvalue()


def album(number: int, size: int) -> str:
    shown = range(number * PICTURES_A_PAGE, min((number + 1) * PICTURES_A_PAGE, size))
    below = (each for each in range(10 * number + 1, 10 * number + 11) if each * PICTURES_A_PAGE < size)
    return showing(*(f"/picture/{each}" for each in shown)) + linking(*(f"/album/{each}" for each in below))


def answer(path: str, size: int) -> tuple[str, str, bytes]:
    """Return the status, the content type and the body for a path of the site with `size` pages, rows or pictures."""
    match path.split("/")[1:]:
        case "page", number:
            html = article(int(number)) + links(int(number), size)
        case "list", number:
            html = listing(int(number), size)
        case "row", number:
            html = article(int(number))
        case "album", number:
            html = album(int(number), size)
        case "picture", number:
            return "200 OK", "image/jpeg", picture(int(number))
        case _:
            return "404 Not Found", _HTML, b""
    return "200 OK", _HTML, html.encode()


class _Connection(asyncio.Protocol):
    """Answers the GET requests of one connection. `http.server` would take several times the CPU."""

    def __init__(self, size: int) -> None:
        self._size, self._received = size, b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self._received = (self._received + data).split(b"\r\n\r\n")
        for request in requests:
            status, kind, body = answer(request.split(b" ", 2)[1].decode(), self._size)
            head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
            self._transport.write(head.encode() + body)


def serve(size: int) -> str:
    """Serve the site on a loopback port for as long as this process lives, and return its origin."""
    make_phrases()
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(lambda: _Connection(size), "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
