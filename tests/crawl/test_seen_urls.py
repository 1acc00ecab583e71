"""Checks the packed cache of seen URLs against a plain dict."""

from random import Random

import pytest

from sitecrawler.crawl import seen_urls


@pytest.mark.parametrize("has_room", [True, False])
def test_a_url_counts_as_seen_only_at_its_lowest_depth_or_deeper(monkeypatch, has_room):
    monkeypatch.setattr(seen_urls, "_MAX_RECENT_URLS", 10)
    monkeypatch.setattr(seen_urls, "_BUCKETS", 8 if has_room else 1)
    chance, seen, lowest, forgotten = Random(1), seen_urls.SeenUrls(), {}, 0
    for _ in range(500):
        urls = [f"http://h.test/\udc80{chance.randrange(400)}" for _ in range(10)]
        depth = chance.choice([0, 1, 2, 300, 10**9])
        expected = [url for url in dict.fromkeys(urls) if lowest.get(url, depth + 1) > depth]
        unseen = seen.filter_unseen(urls, depth)
        assert [url for url in unseen if url in expected] == expected
        forgotten += len(unseen) - len(expected)
        for url in unseen:
            seen.add(url, depth)
            lowest[url] = min(depth, lowest.get(url, depth))
    assert bool(forgotten) != has_room
