"""Turns Scrapy's requests into tasks for the crawl's stored queue, and leased tasks back into requests.

A task from our own code is only a URL and how it was reached. One from a user's code also has the request's arguments
as JSON. Credentials never enter the queue, so a request that has any, or that JSON cannot hold, stays in memory.
"""

import json
import secrets
from collections import Counter
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from typing import Any, cast

from scrapy import FormRequest, Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import JsonRequest

from sitecrawler.compat import is_rule_request
from sitecrawler.config.origins import may_receive_credentials
from sitecrawler.crawl.scope import CrawlScope
from sitecrawler.crawl.task import CrawlTask, CustomRequest, Lease, RequestKind
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.urls import get_site, resolve_url
from sitecrawler.http import (
    CALLBACK,
    CALLBACK_LEASE,
    CREDENTIAL_URLS,
    ERRBACK,
    IS_LINK,
    IS_START,
    LEASE,
    OBEYS_ROBOTS,
    PARENT,
    SOURCE_URL,
    build_headers,
    build_meta,
    get_user_meta,
    has_credentials,
)
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.store.schema import make_key

# These classes differ from Request only in how they build the body and the headers.
_PLAIN_CLASSES = (Request, FormRequest, JsonRequest)
_JSON_ATTRIBUTES = ("method", "encoding", "priority", "dont_filter", "flags", "meta", "cb_kwargs")


class TaskConverter:
    """Converts between the requests and the tasks of one run, and holds the requests that cannot be queued."""

    def __init__(self, crawler: Crawler, job: CrawlJob, lease_middleware: object) -> None:
        self._lease_middleware = lease_middleware
        self._fingerprinter = crawler.request_fingerprinter
        self._spider = cast(Spider, crawler.spider)
        self._job = job
        self._is_generic = job.config.spider is None or job.config.spider.is_generic
        self._in_memory: dict[str, Request] = {}
        self._start_urls: dict[str, str] = {}  # This has one start URL for each site.
        self._start_request_counts = Counter[str]()
        # Until the crawl's scope is fixed, a start page's links are checked against the scope of that page alone.
        self._get_start_scope = lru_cache(maxsize=16)(lambda url: CrawlScope(job.config, [url]))

    def to_task(self, request: Request) -> CrawlTask | None:
        """Return the task for a new request, or None for a link that is out of scope or has been seen.

        Raises StorageError if workers share the crawl and the request cannot be queued, and SlowPatternError.
        """
        parent: CrawlTask | None = request.meta.get(PARENT)
        follower = self._job.follower
        if parent and IS_LINK in request.meta and not follower.is_customized:
            return parent.follow_link(request.url)  # The spider has checked the link.
        if ERRBACK in request.meta:
            request = self._restore_user_callbacks(request)
        kind, url = self._classify(request)
        if IS_START in request.meta and self._is_generic and url.startswith("http"):
            self._start_urls.setdefault(get_site(url), url)
        if kind is RequestKind.LINK and not (url and parent):
            return None
        if kind is RequestKind.LINK and parent and follower.scope and not follower.filter_links(parent, [url]):
            return None
        depth = 1
        if self._is_generic and (parent or IS_START in request.meta):
            depth = parent.depth + 1 if parent else 0
        key = self._build_key(request, kind)
        if kind is RequestKind.LINK and parent and not follower.scope and self._may_be_skipped(url, parent):
            key = make_key(f"link {url}")  # It must not stand in for a request that is fetched wherever it leads.
        custom = CustomRequest(kind, key, None)
        task = CrawlTask(url, depth, parent.url if parent else None, custom=custom)
        return replace(task, custom=self._keep_arguments(request, custom, task.key))

    def to_request(self, lease: Lease) -> Request:
        """Return the request for a leased task. The caller sets its errback, and the callback of a page or an image.

        The user's own errback is in `meta[ERRBACK]`.
        """
        task = lease.task
        # The sites of a spider's own start requests count as named by the user, as those of the start URLs do.
        named = {CREDENTIAL_URLS: (*self._job.config.start, *self._start_urls.values())} if self._start_urls else {}
        if task.custom is None:
            return Request(task.url, headers=build_headers(task), meta=build_meta(lease) | named)
        original = self._restore(task, task.custom)
        meta = original.meta | named | {CALLBACK: original.callback, ERRBACK: original.errback}
        if not task.has_callback:
            request = original.replace(url=task.url, meta=meta | build_meta(lease))
            if task.via and not may_receive_credentials(task.url, task.via[:1]):
                request = request.replace(headers=None, cookies={})
        else:
            meta |= {
                CALLBACK_LEASE: lease,
                SOURCE_URL: task.referrer,
                OBEYS_ROBOTS: not meta.get("dont_obey_robotstxt"),
            }
            request = original.replace(meta=meta | ({"depth": task.depth} if self._is_generic else {}))
        if self._is_generic:
            for name, value in build_headers(task).items():
                request.headers.setdefault(name, value)
        return request

    def _restore_user_callbacks(self, request: Request) -> Request:
        """Return a request with the user's callback and errback, if it is a copy of one that the scheduler has made.

        A callback makes such a copy to retry its response, as with `get_retry_request`.
        """
        if getattr(request.errback, "__self__", None) is not self._lease_middleware:
            return request
        is_page = LEASE in request.meta
        callback = request.meta.get(CALLBACK) if is_page else request.callback
        return request.replace(callback=callback, errback=request.meta[ERRBACK])

    def _may_be_skipped(self, url: str, start_page: CrawlTask) -> bool:
        """Return True if a start page's link is outside the scope as far as that is known yet."""
        return self._get_start_scope(start_page.url).get_skip_reason(url) is not None

    def _classify(self, request: Request) -> tuple[RequestKind, str]:
        """Return how a request is handled, and its URL for the queue, which is "" for a link to no web page."""
        spider, callback = self._spider, request.callback
        is_of_rule = is_rule_request(request)
        mask = self._job.url_masker.mask
        if self._is_generic and request.method == "GET" and (is_of_rule or callback in (None, spider.parse)):
            url = request.url if request.url in self._job.config.start else resolve_url(request.url, request.url)
            if is_of_rule or IS_LINK in request.meta:
                return RequestKind.LINK, mask(url or "")
            if url:
                return RequestKind.PAGE, mask(url)
        return RequestKind.CALLBACK, mask(request.url)

    def _build_key(self, request: Request, kind: RequestKind) -> str | None:
        """Return the key by which the queue drops a repeated request, or None if that is the key of its URL."""
        is_start = IS_START in request.meta
        if request.dont_filter and not is_start:
            return make_key(secrets.token_hex())
        if kind is not RequestKind.CALLBACK:
            return None
        fingerprint = self._fingerprinter.fingerprint(request).hex()
        if not request.dont_filter:
            return make_key(fingerprint)
        # Every worker, and every run that resumes the crawl, makes the start requests again.
        self._start_request_counts[fingerprint] += 1
        return make_key(f"{fingerprint} {self._start_request_counts[fingerprint]}")

    def _keep_arguments(self, request: Request, custom: CustomRequest, key: str) -> CustomRequest:
        """Return `custom` with the request's arguments, or else with the key under which the request is in memory."""
        meta = get_user_meta(request)
        if self._is_generic:
            meta.pop("depth", None)
        if custom.kind is RequestKind.PAGE:
            meta.pop("rule", None)  # It was copied from the `meta` of a response.
        request = request.replace(meta=meta)
        try:
            return custom._replace(arguments=self._serialize(request))
        except ValueError as error:
            if self._job.is_shared:
                raise StorageError(
                    f"Workers cannot share the request for {request.url}, because {error}.\n"
                    "Use the spider's methods as callbacks and plain JSON values in meta and cb_kwargs, and add "
                    "credentials in a downloader middleware. Then start the crawl afresh."
                ) from None
            self._in_memory.setdefault(key, request)
            return custom._replace(memory_key=key)

    def _serialize(self, request: Request) -> dict[str, Any]:
        """Return a request's arguments as JSON values. Raises ValueError with the reason if that is unsafe or lossy."""
        if type(request) not in _PLAIN_CLASSES:
            raise ValueError(f"it is a {type(request).__name__}")
        if has_credentials(request):
            raise ValueError("it has cookies, a password or a token")
        values = {name: getattr(request, name) for name in _JSON_ATTRIBUTES}
        for name, value in (*request.meta.items(), *request.cb_kwargs.items()):
            if not _is_json({name: value}):
                raise ValueError(f'JSON cannot hold its "{name}", of type {type(value).__name__}')
        for name in ("callback", "errback"):
            function = getattr(request, name)
            values[name] = getattr(function, "__name__", None)
            if function and getattr(self._spider, values[name] or "", None) != function:
                raise ValueError(f"its {name} is no method of the spider")
        headers = {_to_text(name): list(map(_to_text, parts)) for name, parts in request.headers.items()}
        # The round trip makes a copy, since the user's code may go on to change what it has put in `meta`.
        return dict(json.loads(json.dumps(values | {"headers": headers, "body": _to_text(request.body)})))

    def _restore(self, task: CrawlTask, custom: CustomRequest) -> Request:
        """Return the request that `_keep_arguments` was given. Raises LookupError if its callback is gone."""
        if custom.memory_key:
            # A page may be fetched again, as after a redirect or a review.
            return (self._in_memory.pop if task.has_callback else self._in_memory.__getitem__)(custom.memory_key)
        values = dict(custom.arguments or {})
        for name in ("callback", "errback"):
            if values[name] and not hasattr(self._spider, values[name]):
                raise LookupError(f'the spider no longer has the method "{values[name]}"')
            values[name] = values[name] and getattr(self._spider, values[name])
        values["headers"] = {
            name: [part.encode("latin-1") for part in parts] for name, parts in values["headers"].items()
        }
        values["body"] = values["body"].encode("latin-1")
        return Request(task.url, **values)


def _to_text(value: bytes) -> str:
    return value.decode("latin-1")


def _is_json(value: object) -> bool:
    """Return True if a value comes back from JSON as it was. A tuple or an Item, for example, does not."""
    if type(value) is dict:
        return all(type(key) is str and _is_json(part) for key, part in value.items())
    if type(value) is list:
        return all(map(_is_json, value))
    # lxml returns text in a subclass of str.
    return value is None or (isinstance(value, str | int | float) and not isinstance(value, Enum))
