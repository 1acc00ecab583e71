"""Masks the secrets in records that were stored with them, so that they are known again under their masked URLs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Text, delete, false, insert, or_, select, type_coerce, update

from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.urls import get_site
from sitecrawler.store import duplicate_buckets, outbox, pages, schema
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.pages import remove_pages
from sitecrawler.store.schema import (
    announcements,
    failures,
    images,
    list_rows,
    lists,
    make_key,
    outlinks,
    page_families,
    page_images,
    page_references,
    runs,
    suspects,
    tasks,
    versions,
)

if TYPE_CHECKING:
    from sitecrawler.config.lists import ListConfig

_PAGE_TEXTS = ("url", "title", "text", "other_text", "fields", "files", "duplicate_of")
_ROW_TEXTS = ("url", "title", "fields")


def rename_list(connection: Connection, config: "ListConfig") -> None:
    """Give a list that is stored under a name with a secret the masked name that it has now."""
    old_name, old_id = config.source.unmasked_name, config.unmasked_list_id
    if not old_name or connection.scalar(select(lists.c.id).where(lists.c.crawl == config.list_id)):
        return
    connection.execute(update(lists).where(lists.c.crawl == old_id).values(crawl=config.list_id, name=config.name))
    connection.execute(update(failures).where(failures.c.crawl == old_id).values(crawl=config.list_id))
    is_its = schema.pages.c.list == old_name
    outbox.add(connection, list(connection.scalars(select(schema.pages.c.url).where(is_its))))
    connection.execute(update(schema.pages).where(is_its).values(list=config.name))


def mask_list(connection: Connection, config: "ListConfig", list_id: int) -> None:
    """Mask a list's rows, with their pages, images and failures. It changes nothing the second time."""
    is_ours = list_rows.c.list_id == list_id
    secrets = Secrets([*config.secrets, *_former_placeholders(connection, config.secrets, is_ours)])
    is_listed = schema.pages.c.key.in_(select(list_rows.c.key).where(is_ours))
    credentials = Secrets(secrets.credentials)
    _mask_images(connection, credentials, is_listed)
    for url in _pages_that_may_hold(connection, credentials, is_listed):
        elsewhere = select(list_rows.c.id).where(list_rows.c.key == make_key(url), ~is_ours)
        _mask_page(connection, secrets, url, keep_the_old=connection.scalar(elsewhere.limit(1)) is not None)
    may_hold = _may_hold(list_rows.c[_ROW_TEXTS], credentials) | _may_hold(list_rows.c["referrer", "reason"], secrets)
    for row in connection.execute(select(list_rows).where(is_ours, may_hold)).all():
        _mask_row(connection, secrets, row._mapping)
    _mask_failures(connection, secrets, failures.c.crawl == config.list_id)


def mask_crawl(connection: Connection, config: SiteConfig) -> None:
    """Mask what was stored by the crawls that began at these URLs with their secrets in them."""
    secrets, start = config.secrets, " ".join(config.start)
    old_runs = select(runs.c.crawl, runs.c.start).distinct().where(_may_hold([runs.c.start], secrets))
    old_crawls = [crawl for crawl, old in connection.execute(old_runs) if old != start == secrets.mask(old)]
    if not old_crawls:
        return
    sites = {get_site(url) for url in config.start}
    is_crawled: ColumnElement[bool] = schema.pages.c.list.is_(None)
    if not all(each.is_distinctive for each in secrets):  # another site may have the same short value
        is_crawled &= schema.pages.c.site.in_(sites)
    _mask_images(connection, secrets, is_crawled)
    for url in _pages_that_may_hold(connection, secrets, is_crawled):
        _mask_page(connection, secrets, url)
    for url in connection.scalars(select(schema.pages.c.url).where(is_crawled)).all():
        _move_links(connection, config, url, old_crawls)
    _mask_failures(connection, secrets, failures.c.crawl.in_(old_crawls))
    for table in (tasks, suspects):
        connection.execute(delete(table).where(table.c.crawl.in_(old_crawls)))
    connection.execute(update(failures).where(failures.c.crawl.in_(old_crawls)).values(crawl=config.crawl_id))
    connection.execute(update(runs).where(runs.c.crawl.in_(old_crawls)).values(crawl=config.crawl_id, start=start))
    # The links of redirects and of noindex pages, which have no page to be found by.
    may_hold = _may_hold(outlinks.c["clicks", "forwards"], secrets)
    for row in connection.execute(select(outlinks).where(outlinks.c.site.in_(sites), may_hold)).all():
        values = {name: _masked(getattr(row, name), secrets) for name in ("clicks", "forwards")}
        connection.execute(update(outlinks).where(outlinks.c.key == row.key).values(values))


def _former_placeholders(connection: Connection, secrets: Secrets, is_ours: ColumnElement[bool]) -> Iterator[Secret]:
    """Find what the rows have in a secret's place since its variable was renamed, or a token was moved into one."""
    present = {each.placeholder for each in secrets}
    for secret in (each for each in secrets.credentials if each.before):
        is_stale = list_rows.c.url.contains(secret.before + "${", autoescape=True)
        query = select(list_rows.c.url).where(is_ours, is_stale, ~list_rows.c.url.contains(secret.placeholder))
        in_its_place = re.compile(rf"(?<![\w-]){re.escape(secret.before)}(\$\{{\w+\}})")
        found = {each for url in connection.scalars(query) for each in in_its_place.findall(url)}
        yield from (replace(secret, value=former) for former in found - present)


def _pages_that_may_hold(connection: Connection, secrets: Secrets, scope: ColumnElement[bool]) -> Sequence[str]:
    is_referring = _may_hold([page_references.c.urls], secrets) & (page_references.c.key == schema.pages.c.key)
    is_a_copy = _may_hold([page_families.c.canonical], secrets) & (page_families.c.key == schema.pages.c.key)
    may_hold = _may_hold(schema.pages.c[_PAGE_TEXTS], secrets)
    may_hold |= select(page_references).where(is_referring).exists() | select(page_families).where(is_a_copy).exists()
    return connection.scalars(select(schema.pages.c.url).where(scope, may_hold)).all()


def _mask_page(connection: Connection, secrets: Secrets, url: str, *, keep_the_old: bool = False) -> None:
    """Mask one page. With `keep_the_old`, the record at its old URL stays, for another list whose row has that."""
    old = pages.find(connection, url)
    assert old is not None
    masked = {name: _masked(getattr(old, name), secrets) for name in (*_PAGE_TEXTS, "canonical", "references")}
    if (page := replace(old, **masked)) == old:
        return
    old_key, key = make_key(url), make_key(page.url)
    if key != old_key and not pages.filter_missing(connection, [page.url]):
        remove_pages(connection, [] if keep_the_old else [old_key])
        return
    if key != old_key:
        shown = connection.execute(select(page_images).where(page_images.c.page_key == old_key)).mappings().all()
        for each in shown:
            connection.execute(insert(page_images).values({**each, "page_key": key}))
    if not keep_the_old or key == old_key:
        # It keeps its id, by which the index knows it.
        values = {"key": key, "duplicate_of": page.duplicate_of}
        connection.execute(update(schema.pages).where(schema.pages.c.key == old_key).values(values))
    if not keep_the_old and key != old_key:
        remove_pages(connection, [old_key])  # only what was filed under its old key is left
    pages.save(connection, [page])
    outbox.add(connection, [page.url])


def _mask_row(connection: Connection, secrets: Secrets, row: Any) -> None:
    values = {name: _masked(row[name], secrets) for name in _ROW_TEXTS}
    values |= {name: row[name] and secrets.redact(row[name]) for name in ("referrer", "reason")}
    if all(row[name] == value for name, value in values.items()):
        return
    key, its_entry = make_key(values["url"]), announcements.c.row_id == row["id"]
    twin = select(list_rows.c.id).where(list_rows.c.list_id == row["list_id"], list_rows.c.key == key)
    if key != row["key"] and connection.scalar(twin):
        connection.execute(delete(announcements).where(its_entry))
        connection.execute(delete(list_rows).where(list_rows.c.id == row["id"]))
        return
    connection.execute(update(list_rows).where(list_rows.c.id == row["id"]).values(key=key, **values))
    connection.execute(update(announcements).where(its_entry).values(key=key))
    outbox.add(connection, [values["url"]])
    duplicate_buckets.mark_for_recheck(connection, [values["url"]])


def _mask_images(connection: Connection, secrets: Secrets, scope: ColumnElement[bool]) -> None:
    shown = select(page_images.c.image_key).join(schema.pages, schema.pages.c.key == page_images.c.page_key)
    query = select(images.c.url).where(images.c.key.in_(shown.where(scope)), _may_hold([images.c.url], secrets))
    for old in connection.scalars(query).all():
        if (url := secrets.mask(old)) == old:
            continue
        is_old, key = images.c.key == make_key(old), make_key(url)
        if connection.scalar(select(images.c.id).where(images.c.key == key)):
            connection.execute(delete(images).where(is_old))
        else:
            connection.execute(update(images).where(is_old).values(key=key, url=url))
        its_uses = update(page_images).where(page_images.c.image_key == make_key(old))
        connection.execute(its_uses.where(page_images.c.picked_by == old).values(picked_by=url))
        connection.execute(its_uses.values(image_key=key))


def _mask_failures(connection: Connection, secrets: Secrets, scope: ColumnElement[bool]) -> None:
    names = ("url", "reason", "referrer")
    for row in connection.execute(select(failures).where(scope, _may_hold(failures.c[names], secrets))).all():
        values = {name: text and secrets.redact(text) for name in names for text in [getattr(row, name)]}
        if any(getattr(row, name) != value for name, value in values.items()):
            key = make_key(values["url"])
            connection.execute(delete(failures).where(failures.c.key.in_([row.key, key])))
            connection.execute(insert(failures).values({**row._mapping, **values, "key": key}))


def _move_links(connection: Connection, config: SiteConfig, url: str, old_crawls: list[str]) -> None:
    """File a page's links under the crawl's present id, which is how a crawl knows the pages that it may remove."""
    spellings = {url, config.secrets.unmask(url)}
    is_old = outlinks.c.key.in_([make_crawl_key(crawl, each) for crawl in old_crawls for each in spellings])
    if old := connection.execute(select(outlinks).where(is_old)).first():
        key = make_crawl_key(config.crawl_id, url)
        links = {name: _masked(getattr(old, name), config.secrets) for name in ("clicks", "forwards")}
        connection.execute(delete(outlinks).where(is_old | (outlinks.c.key == key)))
        connection.execute(insert(outlinks).values(key=key, site=old.site, **links))
        connection.execute(delete(versions).where(versions.c.key == make_key(url)))


def _may_hold(columns: Iterable[ColumnElement[Any]], secrets: Secrets) -> ColumnElement[bool]:
    """Return a quick condition that spares most records the patterns."""
    needles = {each.literal_part if each.is_distinctive else each.before + each.url_form for each in secrets}
    texts = [type_coerce(column, Text) for column in columns]
    return or_(false(), *(text.contains(needle, autoescape=True) for text in texts for needle in needles))


def _masked(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {name: _masked(each, secrets) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_masked(each, secrets) for each in value)
    return value and secrets.mask(value)
