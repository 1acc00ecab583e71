"""Remembers at which depth a crawl has seen each URL, for millions of URLs in little memory.

The queue is what deduplicates URLs, so forgetting one loses nothing. But each link that gets past this cache costs a
request object and a write, which on a large site would come to as much as the rest of a page's work.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

_MAX_RECENT_URLS = 20_000
# An older URL is packed into one record: a hash, too long for two URLs ever to share, and the depth.
_HASH_BYTES, _RECORD_BYTES = 12, 16
# Together the buckets hold two million records, in 32 MB. A full one drops its oldest.
_BUCKETS, _MAX_BUCKET_BYTES = 8192, 256 * _RECORD_BYTES


class SeenUrls:
    """Maps URLs to their lowest depths: the recent ones in a dict, which is quick, and the others in packed records."""

    def __init__(self) -> None:
        self._recent: dict[str, int] = {}
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def filter_unseen(self, urls: Iterable[str], depth: int) -> list[str]:
        """Return each of `urls` once, unless it has been added at this depth or a lower one."""
        if len(self._recent) > _MAX_RECENT_URLS:
            self._pack_recent()
        get_depth, deeper = self._recent.get, depth + 1
        unseen = dict.fromkeys([url for url in urls if get_depth(url, deeper) > depth])
        return [url for url in unseen if not (self._buckets and self._unpack_if_seen(url, depth))]

    def add(self, url: str, depth: int) -> None:
        self._recent[url] = depth

    def undo_add(self, url: str) -> None:
        """Forget a URL that was added since the last call of `filter_unseen`."""
        del self._recent[url]

    def _unpack_if_seen(self, url: str, depth: int) -> bool:
        """Return whether `url` is packed with at most this depth. If so it becomes recent, as it may be in a menu."""
        bucket, digest = self._locate(url)
        if (start := bucket.find(digest)) < 0:
            return False
        if (lowest := int.from_bytes(bucket[start + _HASH_BYTES : start + _RECORD_BYTES])) <= depth:
            self._recent[url] = lowest
        return lowest <= depth

    def _pack_recent(self) -> None:
        for url, depth in self._recent.items():
            bucket, digest = self._locate(url)
            record = digest + depth.to_bytes(_RECORD_BYTES - _HASH_BYTES)
            if (start := bucket.find(digest)) >= 0:
                bucket[start : start + _RECORD_BYTES] = record
            else:
                bucket += record
                del bucket[:-_MAX_BUCKET_BYTES]
        self._recent.clear()

    def _locate(self, url: str) -> tuple[bytearray, bytes]:
        """Return the bucket for a URL's record, and the hash with which that starts."""
        digest = blake2b(url.encode(errors="surrogatepass"), digest_size=_HASH_BYTES).digest()
        return self._buckets[hash(url) % _BUCKETS], digest
