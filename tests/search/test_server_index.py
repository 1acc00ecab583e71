"""Checks what is particular to an index on a server: its bulk requests, and its handling of other indices."""

from collections import Counter
from itertools import groupby

import pytest

from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters, Term
from sitecrawler.search.query_parser import MAX_TERMS, parse_query
from sitecrawler.search.server import bulk
from tests.support.indexing import fill, found, page, write
from tests.support.search_server import is_bulk
from tests.support.site import Reply


@pytest.fixture(params=["elasticsearch", "opensearch"])
def index(request, server, relay, monkeypatch):
    monkeypatch.setattr(bulk, "_RETRY_DELAYS", (0, 0, 0))
    if request.param == "opensearch":
        relay.pose_as_opensearch()
    return open_index({"SITECRAWLER_ELASTICSEARCH": relay.url(), "SITECRAWLER_INDEX": server.alias})


def test_each_kind_of_server_gets_its_official_client(index, relay, request):
    fill(index, "heron")
    assert relay.log[-1].headers["User-Agent"].startswith(f"{request.node.callspec.params['index']}-py")


def test_a_login_with_no_cluster_privilege_gets_the_same_client(index, relay, request):
    relay.pages["/"] = relay.error(403, "security_exception")
    fill(index, "heron")
    assert relay.log[-1].headers["User-Agent"].startswith(f"{request.node.callspec.params['index']}-py")


def test_a_login_with_no_privilege_at_all_is_told_the_servers_reason(index, relay):
    relay.pages["/"] = relay.otherwise = relay.error(403, "security_exception")
    with pytest.raises(StorageError, match="answered 403 security_exception: on purpose"):
        index.get_stamp()


def test_bulk_requests_are_bounded_in_bytes_and_not_in_characters(index, relay, server, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_BULK_BYTES", 100_000)
    fill(index, *["鸟" * 10_000] * 10, "鹭" * 50_000)
    sent = [(len(seen.body) <= 100_000, seen.body.count(b"\n") // 2) for seen in relay.log if is_bulk(seen)]
    assert (sent, server.count()) == ([(True, 3), (True, 3), (True, 3), (True, 1), (False, 1)], 11)


def test_a_request_too_large_for_a_proxy_is_split(index, relay):
    fill(index)
    relay.meddle = lambda seen: len(seen.body) > 3000 and Reply("<h1>Too Large</h1>", 413)
    rejections = write(index, {n: page(n, "heron " * (1000 if n == 4 else 100)) for n in range(9)})
    assert (list(rejections), len(found(index, "heron"))) == ([4], 8)


def test_an_item_is_retried_on_a_transient_error_and_otherwise_reported(index, relay):
    fill(index)
    tries = Counter()

    def get_status(document):
        tries[word := document["text"]] += 1
        statuses = {"ok": [], "busy": [429, 429], "moving": [503], "bad": [400] * 9, "stuck": [429] * 9}[word]
        return statuses[tries[word] - 1] if tries[word] <= len(statuses) else None

    relay.reject_items(get_status)
    rejections = write(index, {n: page(n, word) for n, word in enumerate(["ok", "busy", "moving", "bad", "stuck"])})
    assert rejections == {3: "400 some_exception: on purpose", 4: "429 some_exception: on purpose"}
    assert tries == {"ok": 1, "busy": 3, "moving": 2, "bad": 1, "stuck": 4}
    assert [found(index, word) for word in ("ok", "busy", "moving")] == [[0], [1], [2]]


@pytest.mark.parametrize("status", [400, 429])
def test_a_rebuild_that_the_server_refuses_changes_nothing(index, relay, server, status):
    fill(index, "heron")
    before = server.indices()
    relay.reject_items(lambda _: status)
    with pytest.raises(StorageError, match="on purpose"):
        fill(index, "egret", "stork")
    assert (server.indices(), found(index, "heron")) == (before, [0])


def test_a_rebuild_deletes_its_own_leftovers_and_no_other_index(index, relay, server):
    fill(index, "heron")
    (first,) = server.indices()
    mappings = server.ask("GET", f"/{first}/_mapping")[first]["mappings"]
    server.ask("PUT", f"/{first}-backup", {"mappings": {"_meta": mappings["_meta"]}})
    server.ask("PUT", f"/{server.alias}-20200101000000-abcdef")
    fill(open_index({"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": f"{server.alias}-2"}), "stork")
    others = server.indices() - {first}

    relay.meddle = lambda seen: (seen.method == "DELETE" or "_aliases" in seen.path) and Reply(status=502)
    with pytest.raises(StorageError):
        fill(index, "left over")
    relay.meddle = lambda seen: None
    assert len(server.indices()) == 5
    fill(index, "egret")
    assert (len(server.indices() - others), server.indices() >= others, found(index, "egret")) == (1, True, [0])


@pytest.mark.parametrize("is_an_alias", [False, True])
def test_a_name_that_is_taken_is_refused(index, server, is_an_alias):
    name = f"{server.alias}-theirs" if is_an_alias else server.alias
    server.ask("PUT", f"/{name}", {"aliases": {server.alias: {}} if is_an_alias else {}})
    with pytest.raises(MisconfiguredIndexError, match="did not make"):
        fill(index, "heron")
    assert (server.indices(), server.count()) == ({name}, 0)


@pytest.mark.parametrize("texts", [["heron"], [None, None], [None, "heron"]], ids=["page", "deletes", "both"])
def test_a_write_to_a_deleted_index_makes_no_new_one(index, relay, server, texts):
    fill(index)
    relay.meddle = lambda seen: is_bulk(seen) and server.close()
    with pytest.raises(StorageError, match="accepts no pages: 404"):
        write(index, {n: text and page(n, text) for n, text in enumerate(texts)})
    assert server.indices() == set()


def test_a_bulk_of_deletes_adds_no_document_and_undoes_nothing_if_it_lands_late(index, relay, server):
    fill(index, "heron", "egret")
    assert (write(index, {0: None, 7: None}), server.count()) == ({}, 1)
    late = relay.log[-1]
    write(index, {0: page(0, "stork")})
    relay.forward(late)
    assert found(index, "stork") == [0]


def test_a_write_is_refused_if_another_store_has_replaced_the_index(index):
    fill(index, "heron")
    with pytest.raises(StorageError, match="replaced"):
        index.write({0: page(0, "egret")}, "mine", {"my last"})
    assert (index.get_stamp(), found(index, "heron")) == ("first", [0])


def test_a_fault_of_the_whole_server_is_not_blamed_on_a_page(index, relay, server):
    fill(index)
    relay.reject_items(lambda _: 500)
    assert write(index, {0: page(0, "heron")}).keys() == {0}
    relay.reject_items(lambda _: 503)
    with pytest.raises(StorageError, match="accepts no pages: 503"):
        write(index, {0: page(0, "heron")})

    relay.log.clear()
    relay.meddle = lambda seen: is_bulk(seen) and Reply(status=502)
    with pytest.raises(StorageError, match="answered 502"):
        write(index, {0: page(0, "heron")})
    assert sum(map(is_bulk, relay.log)) == 4

    relay.meddle = lambda seen: None
    server.ask("PUT", f"/{server.alias}/_settings", {"index.blocks.write": True})
    with pytest.raises(StorageError, match="accepts no pages: 403"):
        write(index, {0: page(0, "heron"), 1: None})


def test_a_request_that_lands_late_undoes_nothing(index, relay):
    fill(index)
    write(index, {0: page(0, "old"), 1: page(1, "old")})
    late = relay.log[-1]
    write(index, {0: page(0, "new"), 1: None})
    relay.forward(late)
    assert (found(index, "old"), found(index, "new")) == ([], [0])
    fill(index, "newer")
    relay.forward(late)
    assert found(index, "newer") == [0]


def test_an_index_of_the_last_release_is_searched_until_its_rebuild_is_done(index, relay, server):
    name = f"{server.alias}-20260101000000-abcdef"
    meta = {
        "made_by": "sitecrawler",
        "index": name,
        "alias": server.alias,
        "layout": 1,
        "stamp": "old",
        "last_write": 4,
    }
    properties = {"page_id": {"type": "long"}, **{field: {"type": "keyword"} for field in ("site", "lists")}}
    server.ask(
        "PUT", f"/{name}", {"aliases": {server.alias: {}}, "mappings": {"_meta": meta, "properties": properties}}
    )
    shared = {"site": "h.test", "title": "", "published": None, "first_seen": "2026-01-01", "lists": []}
    for number, other_text in enumerate(["", "egret"]):
        document = shared | {"page_id": number, "url": str(number), "text": "heron", "other_text": other_text}
        server.ask("PUT", f"/{name}/_doc/{number}?refresh=true", document)
    reader = open_index({"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias})
    assert (index.get_stamp(), found(reader, "egret"), reader.count_pages([Term("heron")])) == (None, [1], (2, [2]))
    assert reader.find_similar_words("herron") == []

    answers = []
    relay.meddle = lambda seen: answers.append(sorted(found(reader, "heron")))
    fill(index, "heron", "heron", "heron")
    assert [answer for answer, _ in groupby(answers)] == [[0, 1], [0, 1, 2]]
    assert (name in server.indices(), reader.find_similar_words("herron")) == (False, ["heron"])


def test_the_longest_query_stays_within_a_servers_limit_on_clauses_when_it_is_relaxed(index):
    characters = "".join(map(chr, range(0x5200, 0x5250)))
    fill(index, f"w0 {characters}")
    query = parse_query("|".join(f"w{n}" for n in range(MAX_TERMS - 21)) + f" {characters[:40]}鹭", SearchFilters())
    results = searcher.search(index, query, 1, relax=True)
    assert (results.total, sum(map(len, results.query.required)) > 160) == (1, True)
