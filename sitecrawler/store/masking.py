"""Replaces secrets with placeholders such as `${KEY}` in records that were stored before the secret was masked.

A record is keyed by its URL, so without this a run would not recognise it under the masked URL, and store it again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Table, Text, delete, false, insert, or_, select, type_coerce, update

from sitecrawler.config.secrets import Secret, Secrets
from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.markup.masking import mask_markup
from sitecrawler.extract.urls import get_site
from sitecrawler.store import duplicate_buckets, outbox, page_pictures, pages, schema, sources
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.outlinks import make_crawl_key
from sitecrawler.store.schema import events, failures, images, list_rows, make_key, outlinks, page_images
from sitecrawler.store.sources import Source

if TYPE_CHECKING:
    from sitecrawler.config.lists import ListConfig

Condition = ColumnElement[bool]

_PAGE_COLUMNS = ("url", "title", "text", "other_text", "fields", "facts", "fact_quotes", "files", "duplicate_of")
_ROW_COLUMNS = ("url", "link", "title", "fields")
_LINK_COLUMNS = ("clicks", "forwards")


def mask_list(connection: Connection, config: "ListConfig", source: Source) -> None:
    """Replace secrets with placeholders such as `${KEY}` in a list's rows, pages, images, failures and history.

    A record whose URL changes moves to the new URL, or is dropped if that is stored. A second call changes nothing.
    """
    in_list = list_rows.c.list_id == source.id
    secrets = Secrets([*config.secrets, *_find_old_placeholders(connection, config.secrets, in_list)])
    credentials = Secrets(secrets.credentials)
    is_listed = schema.pages.c.key.in_(select(list_rows.c.key).where(in_list))
    _mask_images(connection, credentials, is_listed)
    _mask_captions(connection, credentials, is_listed)
    for url in _find_candidate_pages(connection, credentials, is_listed):
        other_lists = select(list_rows.c.id).where(list_rows.c.key == make_key(url), ~in_list)
        _mask_page(connection, secrets, url, keep_original=connection.scalar(other_lists.limit(1)) is not None)
    is_candidate = _may_contain(list_rows.c[_ROW_COLUMNS], credentials)
    is_candidate |= _may_contain(list_rows.c["referrer", "reason"], secrets)
    for row in connection.execute(select(list_rows).where(in_list, is_candidate)).all():
        _mask_row(connection, secrets, row._mapping)
    _mask_failures(connection, secrets, failures.c.crawl == source.key)
    _mask_history(connection, secrets, source.id)


def mask_crawl(connection: Connection, config: SiteConfig) -> None:
    """Replace secrets with placeholders such as `${KEY}` in what earlier runs stored from the unmasked start URLs.

    Their runs, links and failures move to this crawl's id, and their sources become one. Their queues and suspected
    error pages are deleted.
    """
    secrets, start, runs = config.secrets, " ".join(config.start), schema.runs
    old_runs = select(runs.c.crawl, runs.c.start).distinct().where(_may_contain([runs.c.start], secrets))
    old_crawls = [crawl for crawl, old in connection.execute(old_runs) if old != start and secrets.mask(old) == start]
    if not old_crawls:
        return
    sites = {get_site(url) for url in config.start}
    is_crawled: Condition = schema.pages.c.list.is_(None)
    if not all(secret.is_distinctive for secret in secrets):  # A short value may also occur on an unrelated site.
        is_crawled &= schema.pages.c.site.in_(sites)
    _mask_images(connection, secrets, is_crawled)
    _mask_captions(connection, secrets, is_crawled)
    for url in _find_candidate_pages(connection, secrets, is_crawled):
        _mask_page(connection, secrets, url)
    for url in connection.scalars(select(schema.pages.c.url).where(is_crawled)).all():
        _move_links(connection, config, url, old_crawls)
    _mask_failures(connection, secrets, failures.c.crawl.in_(old_crawls))
    for table in (schema.tasks, schema.suspects):
        connection.execute(delete(table).where(table.c.crawl.in_(old_crawls)))
    connection.execute(update(failures).where(failures.c.crawl.in_(old_crawls)).values(crawl=config.crawl_id))
    connection.execute(update(runs).where(runs.c.crawl.in_(old_crawls)).values(crawl=config.crawl_id, start=start))
    source_id = _merge_sources(connection, config.crawl_id)
    sources.edit(connection, source_id, name=start, start=start)
    _mask_history(connection, secrets, source_id)
    # Redirects and noindex pages have links but no stored page, so the loop above did not reach them.
    is_candidate = _may_contain(outlinks.c[_LINK_COLUMNS], secrets)
    for row in connection.execute(select(outlinks).where(outlinks.c.site.in_(sites), is_candidate)).all():
        values = {name: _mask_value(getattr(row, name), secrets) for name in _LINK_COLUMNS}
        connection.execute(update(outlinks).where(outlinks.c.key == row.key).values(values))


def _merge_sources(connection: Connection, crawl: str) -> int:
    """Give the history of all sources that have run under a crawl id to the oldest of them, and return its id."""
    query = select(schema.runs.c.source_id).distinct().where(schema.runs.c.crawl == crawl)
    kept_id, *other_ids = sorted(connection.scalars(query))
    for other_id in other_ids:
        for table in (schema.runs, events):
            connection.execute(update(table).where(table.c.source_id == other_id).values(source_id=kept_id))
        sources.remove(connection, other_id)
    return int(kept_id)


def _mask_history(connection: Connection, secrets: Secrets, source_id: int) -> None:
    """Replace secrets with placeholders in a source's problems, and in the URLs and messages of its events.

    The source's name and start URLs are left to the code that identifies it.
    """
    for owner, name in (
        (schema.sources.c.id, "problem"),
        (schema.list_states.c.source_id, "detail_problem"),
        (schema.runs.c.source_id, "problem"),
        (events.c.source_id, "message"),
    ):
        _redact_column(connection, secrets, owner.table, name, owner == source_id)
    is_candidate = (events.c.source_id == source_id) & _may_contain([events.c.url], Secrets(secrets.credentials))
    for event_id, old_url in connection.execute(select(events.c.id, events.c.url).where(is_candidate)).all():
        if (url := secrets.mask(old_url)) != old_url:
            _mask_changes(connection, secrets, events.c.id == event_id)
            connection.execute(update(events).where(events.c.id == event_id).values(key=make_key(url), url=url))


def _mask_changes(connection: Connection, secrets: Secrets, scope: Condition) -> None:
    """Replace secrets with placeholders in what the events of `scope` keep of their pages."""
    names = ("changes", "diff", "last_version")
    for row in connection.execute(select(events.c.id, *events.c[names]).where(scope)).all():
        values = {name: _mask_value(getattr(row, name), secrets) for name in names}
        connection.execute(update(events).where(events.c.id == row.id).values(values))


def _redact_column(connection: Connection, secrets: Secrets, table: Table, name: str, scope: Condition) -> None:
    """Replace secrets with placeholders in one column of messages, in the rows of `scope`."""
    column = table.c[name]
    for old in set(connection.scalars(select(column).where(scope, _may_contain([column], secrets)))):
        if (message := secrets.redact(old)) != old:
            connection.execute(update(table).where(scope, column == old).values({name: message}))


def _find_old_placeholders(connection: Connection, secrets: Secrets, in_list: Condition) -> Iterator[Secret]:
    """Yield each outdated placeholder in a list's row URLs as a secret, so that it is replaced by the current one.

    A placeholder becomes outdated when its variable is renamed, or when a literal token is moved into a variable.
    """
    current = {secret.placeholder for secret in secrets}
    for secret in secrets.credentials:
        if not secret.before:
            continue
        has_placeholder = list_rows.c.url.contains(secret.before + "${", autoescape=True)
        query = select(list_rows.c.url).where(in_list, has_placeholder, ~list_rows.c.url.contains(secret.placeholder))
        pattern = re.compile(rf"(?<![\w-]){re.escape(secret.before)}(\$\{{\w+\}})")
        found = {placeholder for url in connection.scalars(query) for placeholder in pattern.findall(url)}
        yield from (replace(secret, value=outdated) for outdated in found - current)


def _find_candidate_pages(connection: Connection, secrets: Secrets, scope: Condition) -> Sequence[str]:
    """Return the URLs of the pages in `scope` that may have a secret in a column, a link, an image or rel=canonical."""
    is_candidate = _may_contain(schema.pages.c[_PAGE_COLUMNS], secrets)
    for table, name in ((schema.page_references, "urls"), (schema.page_families, "canonical")):
        matches = _may_contain([table.c[name]], secrets) & (table.c.key == schema.pages.c.key)
        is_candidate |= select(table).where(matches).exists()
    urls = dict.fromkeys(connection.scalars(select(schema.pages.c.url).where(scope, is_candidate)))
    if needles := [secret.literal_part for secret in secrets]:  # The markup is compressed, so SQL cannot search it.
        rows = stream_rows(connection, select(schema.pages.c.url, schema.pages.c.markup).where(scope), buffer_size=20)
        urls |= {url: None for url, markup in rows if markup and any(needle in markup for needle in needles)}
    return list(urls)


def _mask_page(connection: Connection, secrets: Secrets, url: str, *, keep_original: bool = False) -> None:
    """Replace secrets with placeholders in the page stored at `url`, and queue it for the index if it changes.

    If its URL changes, it moves there, unless that URL is already stored. The record at the old URL is removed, except
    with `keep_original`, which is for a page that another list's row points to.
    """
    old = pages.find(connection, url)
    assert old is not None
    masked = {name: _mask_value(getattr(old, name), secrets) for name in (*_PAGE_COLUMNS, "canonical", "references")}
    if (page := replace(old, **masked, markup=mask_markup(old.markup, secrets.mask))) == old:
        return
    old_key, key = make_key(url), make_key(page.url)
    _mask_changes(connection, secrets, events.c.key == old_key)
    if key != old_key:
        if not pages.filter_missing(connection, [page.url]):  # The masked URL is already stored.
            pages.remove_pages(connection, [] if keep_original else [old_key])
            return
        for row in connection.execute(select(page_images).where(page_images.c.page_key == old_key)).mappings().all():
            connection.execute(insert(page_images).values({**row, "page_key": key}))
    if not keep_original or key == old_key:
        # Updating the row in place keeps the id by which the index knows the page.
        values = {"key": key, "duplicate_of": page.duplicate_of}
        connection.execute(update(schema.pages).where(schema.pages.c.key == old_key).values(values))
    if not keep_original and key != old_key:
        pages.remove_pages(connection, [old_key])  # Only its dependent rows still have the old key.
    pages.save(connection, [page])
    outbox.add(connection, [page.url])


def _mask_row(connection: Connection, secrets: Secrets, row: Any) -> None:
    """Replace secrets with placeholders in one list row, or delete it if another already has the resulting URL."""
    values = {name: _mask_value(row[name], secrets) for name in _ROW_COLUMNS}
    values |= {name: secrets.redact(row[name]) for name in ("referrer", "reason") if row[name]}
    if all(row[name] == value for name, value in values.items()):
        return
    if state := row["recheck_state"]:  # Its conditions are keyed by the unmasked URLs.
        values["recheck_state"] = state | {"conditions": {}}
    key = make_key(values["url"])
    duplicate = select(list_rows.c.id).where(list_rows.c.list_id == row["list_id"], list_rows.c.key == key)
    if key != row["key"] and connection.scalar(duplicate):
        connection.execute(delete(list_rows).where(list_rows.c.id == row["id"]))
        return
    connection.execute(update(list_rows).where(list_rows.c.id == row["id"]).values(key=key, **values))
    outbox.add(connection, [values["url"]])
    duplicate_buckets.mark_for_recheck(connection, [values["url"]])


def _mask_images(connection: Connection, secrets: Secrets, scope: Condition) -> None:
    """Replace secrets with placeholders in the image URLs of the pages in `scope`, merging any that become equal."""
    shown = select(page_images.c.image_key).join(schema.pages, schema.pages.c.key == page_images.c.page_key)
    query = select(images.c.url).where(images.c.key.in_(shown.where(scope)), _may_contain([images.c.url], secrets))
    for old_url in connection.scalars(query).all():
        if (url := secrets.mask(old_url)) == old_url:
            continue
        old_key, key = make_key(old_url), make_key(url)
        if connection.scalar(select(images.c.id).where(images.c.key == key)):
            connection.execute(delete(images).where(images.c.key == old_key))
        else:
            connection.execute(update(images).where(images.c.key == old_key).values(key=key, url=url))
        update_uses = update(page_images).where(page_images.c.image_key == old_key)
        connection.execute(update_uses.where(page_images.c.picked_by == old_url).values(picked_by=url))
        connection.execute(update_uses.values(image_key=key))
        page_pictures.queue_pages_with(connection, url)


def _mask_captions(connection: Connection, secrets: Secrets, scope: Condition) -> None:
    """Replace secrets with placeholders in the alt texts and captions of the pages in `scope`."""
    for column in page_images.c["alt", "caption"]:
        query = select(schema.pages.c.url, column).join(page_images, page_images.c.page_key == schema.pages.c.key)
        for url, old in connection.execute(query.where(scope, _may_contain([column], secrets))).all():
            if (text := secrets.mask(old)) != old:
                is_use = (page_images.c.page_key == make_key(url)) & (column == old)
                connection.execute(update(page_images).where(is_use).values({column: text}))
                outbox.add(connection, [url])


def _mask_failures(connection: Connection, secrets: Secrets, scope: Condition) -> None:
    names = ("url", "reason", "referrer")
    query = select(failures).where(scope, _may_contain(failures.c[names], secrets))
    for row in connection.execute(query).mappings().all():
        old = dict(row)
        masked = old | {name: secrets.redact(old[name]) for name in names if old[name]}
        if masked != old:
            key = make_key(masked["url"])
            connection.execute(delete(failures).where(failures.c.key.in_([old["key"], key])))
            connection.execute(insert(failures).values(masked | {"key": key}))


def _move_links(connection: Connection, config: SiteConfig, url: str, old_crawls: list[str]) -> None:
    """Move the links that `old_crawls` stored for `url` to the crawl's current id, masked, and forget the page's ETag.

    A crawl removes a stale page only if it has the page's links.
    """
    urls = {url, config.secrets.unmask(url)}
    has_old_key = outlinks.c.key.in_([make_crawl_key(crawl, old_url) for crawl in old_crawls for old_url in urls])
    if old := connection.execute(select(outlinks).where(has_old_key)).first():
        key = make_crawl_key(config.crawl_id, url)
        links = {name: _mask_value(getattr(old, name), config.secrets) for name in _LINK_COLUMNS}
        connection.execute(delete(outlinks).where(has_old_key | (outlinks.c.key == key)))
        connection.execute(insert(outlinks).values(key=key, site=old.site, **links))
        connection.execute(delete(schema.versions).where(schema.versions.c.key == make_key(url)))


def _may_contain(columns: Iterable[ColumnElement[Any]], secrets: Secrets) -> Condition:
    """Return a cheap SQL filter for the rows that may have a secret in `columns`, so that most rows need no regex."""
    needles = {secret.literal_part if secret.is_distinctive else secret.before + secret.url_form for secret in secrets}
    texts = [type_coerce(column, Text) for column in columns]
    return or_(false(), *(text.contains(needle, autoescape=True) for text in texts for needle in needles))


def _mask_value(value: Any, secrets: Secrets) -> Any:
    """Return `value` with placeholders for the secrets in it. It is a string, or a dict, list or tuple of them."""
    if isinstance(value, dict):
        return {name: _mask_value(item, secrets) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_mask_value(item, secrets) for item in value)
    return secrets.mask(value) if isinstance(value, str) else value
