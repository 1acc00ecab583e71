"""Adds, changes and removes sources for the console's screens. A refused action raises SourceError."""

import re
import secrets
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection

from sitecrawler.config.browser import get_browser_folder
from sitecrawler.config.folder import translate_file_errors
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.site import SiteConfig, load_site_config
from sitecrawler.crawl.identity import identify_crawl
from sitecrawler.exceptions import SitecrawlerError, StorageError
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import get_site, parse_typed_url
from sitecrawler.formatting import print_message
from sitecrawler.items import utc_timestamp
from sitecrawler.store import schedules, schema, sources
from sitecrawler.store.schedules import Hold, ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.config_texts import check_text, get_suffix, read_text, set_keys, write_text
from sitecrawler.watch.console import Console, Refusal, SourceError
from sitecrawler.watch.hidden_secrets import hide_secrets, restore_secrets
from sitecrawler.watch.rounds import NOT_REPEATABLE_MESSAGE, is_locked, is_repeatable
from sitecrawler.watch.scheduler import STOP_TIMEOUT_SECONDS

MAX_NAME_LENGTH = 200
MAX_INTERVAL = 366 * 86_400


def get_source(console: Console, source_id: int) -> ScheduledSource:
    found = console.database.read(schedules.find, schema.sources.c.id == source_id) if 0 < source_id < 2**31 else []
    if not found or found[0].hold == Hold.REMOVED:
        raise SourceError(Refusal.NOT_FOUND, "There is no such source.")
    return found[0]


def add_list(console: Console, text: str, *, name: str | None = None, every: int | None = None) -> int:
    """Save a list's config, start its first run, and return the id of its source. `every` is in seconds."""
    text = restore_secrets(text, "")
    if name and name.strip():
        text = set_keys(text, {"name": _check_name(name)})
    config = check_text(text, SourceKind.LIST, is_public_only=console.is_public_only)
    assert isinstance(config, ListConfig)
    return _add(console, SourceKind.LIST, text, config.site, None, every)


def add_site(
    console: Console, url: str, *, name: str | None = None, every: int | None = None, insecure: bool = False
) -> int:
    """Save the config of a crawl from `url`, start its first run, and return the id of its source."""
    if not (start := parse_typed_url(url.strip())):
        raise SourceError(Refusal.BAD_VALUE, "This is not an http or https address.")
    # Any `scope` tells `collect FOLDER` that the file is no list.
    text = set_keys("", {"start": start, "scope": "host", "insecure": insecure or None})
    check_text(text, SourceKind.CRAWL, is_public_only=console.is_public_only)
    return _add(console, SourceKind.CRAWL, text, get_site(start), _check_name(name) if name else None, every)


def rename(console: Console, source_id: int, name: str) -> None:
    """Show a source under a new name. A list from the browser gets it in its config, and its pages at the next run."""
    source, name = get_source(console, source_id), _check_name(name)
    if source.kind == SourceKind.LIST and _is_own_yaml(console, source):
        _save(console, source, set_keys(read_text(source), {"name": name}))
    else:
        console.database.write(sources.edit, source_id, label=name)


def set_schedule(console: Console, source_id: int, every: int) -> None:
    """Run a source every so many seconds. One that had no schedule runs at once, and a paused one stays paused."""
    source = _get_repeatable(console, source_id)
    latest = utc_timestamp(timedelta(seconds=_check_interval(every)))
    due_at = source.due_at if source.hold else min(source.due_at or utc_timestamp(), latest)
    _edit(console, source_id, schedule=every, due_at=due_at)


def pause(console: Console, source_id: int) -> None:
    """Stop running a source, and interrupt a run that `watch` has started. That run resumes later."""
    console.accepting_ids.discard(source_id)
    _edit(console, get_source(console, source_id).id, hold=Hold.PAUSED, due_at=None)


def resume(console: Console, source_id: int) -> None:
    """Run a source now and then on its schedule, which is the default if it has none."""
    source = _get_repeatable(console, source_id)
    every = source.schedule or console.get_default_interval(source.kind)
    _edit(console, source_id, hold=None, schedule=every, due_at=utc_timestamp())


def run_now(console: Console, source_id: int) -> None:
    """Run a source once, even a paused one, as soon as any run that is going has ended."""
    _edit(console, _get_repeatable(console, source_id).id, due_at=utc_timestamp())


def accept_changes(console: Console, source_id: int) -> None:
    """Run a source, and let that one run store or remove the pages that the guard has held back."""
    console.accepting_ids.add(_get_repeatable(console, source_id).id)
    run_now(console, source_id)


def trust_certificate(console: Console, source_id: int) -> None:
    """Turn the certificate checks off for one source, and run it. A file from the command line is left as it is."""
    source = _get_repeatable(console, source_id)
    if _is_own_yaml(console, source):
        _save(console, source, set_keys(read_text(source), {"insecure": True}))
    else:
        arguments = source.arguments
        if source.kind == SourceKind.CRAWL:
            arguments = arguments or {"config": source.config}
        _edit(console, source_id, options={"arguments": arguments | {"insecure": True}, "settings": source.settings})
    run_now(console, source_id)


def read_config(console: Console, source_id: int) -> str:
    """Return a source's config for the editor, with placeholders for its secrets."""
    return hide_secrets(read_whole_config(console, source_id))


def read_whole_config(console: Console, source_id: int) -> str:
    """Return the text of a source's config, unless it is from the command line and may hold a secret."""
    source = get_source(console, source_id)
    text = read_text(source)
    if source.kind == SourceKind.LIST and get_suffix(text) == ".yaml" and not _is_own_yaml(console, source):
        return set_keys(text, {"name": source.name})  # It may have come from the file's name, which a copy loses.
    return text


def save_config(console: Console, source_id: int, text: str) -> None:
    """Replace a source's config, or apply its repair, and run it unless it is paused. It keeps its history.

    A file outside the data folder is never written. The source gets a copy instead, with the powers of the browser.
    """
    source = get_source(console, source_id)
    # `read_text` refuses a config that the editor may not show, so that it is not replaced either.
    _save(console, source, restore_secrets(text, read_text(source)))
    if not source.hold:
        run_now(console, source_id)


def remove(console: Console, source_id: int, *, with_data: bool = False) -> Counter[str]:
    """Take a source out of the console, and delete its config if that is from the browser.

    `with_data` does what `forget` does for the list or for a crawl's whole site, and returns its counts by noun.
    Otherwise the pages stay, and so does the history, for when the source is added again.
    """
    source, removed = get_source(console, source_id), Counter[str]()
    if with_data:
        removed = _purge(console, source)
    _edit(console, source_id, hold=Hold.REMOVED, schedule=None, due_at=None, label=None, problem=None, warnings={})
    if source.config and (path := Path(source.config)).parent == get_browser_folder(console.database.folder):
        with translate_file_errors(path):
            path.unlink(missing_ok=True)
    return removed


def _purge(console: Console, source: ScheduledSource) -> Counter[str]:
    # These take 5 MB, and most runs of `watch` never need them.
    from sitecrawler.runs.purge import purge
    from sitecrawler.runs.purge.target import PurgeTarget
    from sitecrawler.search.backends import open_index
    from sitecrawler.store.redis_connection import RedisConnection, uses_redis

    database, is_list = console.database, source.kind == SourceKind.LIST
    target = PurgeTarget(list_name=source.name, list_site=source.site) if is_list else PurgeTarget(site=source.site)
    if not (is_list or source.site):
        return Counter()
    crawl_ids = database.read(target.find_crawl_sources)
    is_affected = target.list_filter | schema.sources.c.id.in_(crawl_ids)
    for other in database.read(schedules.find, is_affected, schema.sources.c.id != source.id):
        if other.hold != Hold.REMOVED:
            message = f'That would also remove "{other.title}", which is on the same site. Remove that one first.'
            raise SourceError(Refusal.SHARED_SITE, message, source_id=other.id)
    pause(console, source.id)
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS + 2
    while source.id in console.active_ids and time.monotonic() < deadline:
        time.sleep(0.1)
    try:
        if source.id in console.active_ids or is_locked(database, source):
            raise SitecrawlerError("A run is at work on this source, so nothing was removed. Try again later.")
        redis = RedisConnection(console.settings) if uses_redis(console.settings) else None
        return purge(database, open_index(console.settings), redis, target, print_message)
    except StorageError:
        raise
    except SitecrawlerError as error:
        _edit(console, source.id, hold=source.hold, due_at=source.due_at)
        raise SourceError(Refusal.BUSY, str(error)) from error


def _add(console: Console, kind: SourceKind, text: str, site: str, label: str | None, every: int | None) -> int:
    every = _check_interval(console.get_default_interval(kind) if every is None else every)
    path = _choose_path(console, site, get_suffix(text))
    write_text(path, text, is_public_only=console.is_exposed)

    def add(connection: Connection) -> int:
        listed = {source.id: source for source in schedules.find(connection) if source.hold != Hold.REMOVED}
        if kind == SourceKind.CRAWL:
            source_id = identify_crawl(connection, load_site_config({"config": str(path)})).id
        else:
            config = check_text(text, kind, stem=path.stem)
            assert isinstance(config, ListConfig)
            source_id = _find_or_add_list(connection, config)
        if source_id in listed:
            raise SourceError(Refusal.DUPLICATE, f'"{listed[source_id].title}" is there already.', source_id=source_id)
        values = {"schedule": every, "hold": None, "due_at": utc_timestamp(), "options": None, "label": label}
        sources.edit(connection, source_id, config=str(path), **values)
        return source_id

    try:
        source_id = console.database.write(add)
    except SitecrawlerError:
        path.unlink()
        raise
    console.scheduler.wake()
    return source_id


def _find_or_add_list(connection: Connection, config: ListConfig) -> int:
    """Return the id of the site's list that has the config's name, or else its address and rows, or of a new one."""
    on_site = sources.get_all(connection, SourceKind.LIST)
    on_site = [source for source in on_site if source.site == config.site and source.start]
    same = [source for source in on_site if source.name == config.name] or [
        source for source in on_site if (source.start, source.config_hash) == (config.address, config.config_hash)
    ]
    return (
        same[0] if same else sources.add(connection, SourceKind.LIST, config.name, config.site, start=config.address)
    ).id


def _save(console: Console, source: ScheduledSource, text: str) -> None:
    """Check a source's new config, and write it in place if the old one is in the data folder, or else as a copy."""
    folder, old = console.database.folder, Path(source.config or "")
    is_inside = old.parent == get_browser_folder(folder) or folder.has_inferred(old)
    suffix = get_suffix(text)
    path = old if is_inside and old.suffix == suffix else _choose_path(console, source.site, suffix)
    config = check_text(text, source.kind, stem=path.stem, is_public_only=console.is_public_only)
    # The settings that the command line gave for one site are not for another that the browser names.
    site = config.site if isinstance(config, ListConfig) else get_site(config.start[0])
    options = {"arguments": {}, "settings": source.settings if site == source.site else {}}

    def save(connection: Connection) -> None:
        if not source.site:
            sources.edit(connection, source.id, site=site)
        sources.edit(connection, source.id, config=str(path), options=options)
        if isinstance(config, SiteConfig):
            _check_is_same_crawl(connection, source, config, path)
        else:
            for other in schedules.find(connection, schema.sources.c.site == config.site):
                if other.id != source.id and other.kind == source.kind and config.name in (other.name, other.label):
                    raise SourceError(Refusal.DUPLICATE, "The site has another list of this name.", source_id=other.id)
            if config.name != source.name or _is_own_yaml(console, source):
                sources.edit(connection, source.id, label=config.name if config.name != source.name else None)
        write_text(path, text, is_public_only=console.is_exposed)

    console.database.write(save)
    if old != path and old.parent == get_browser_folder(folder):
        old.unlink(missing_ok=True)


def _check_is_same_crawl(connection: Connection, source: ScheduledSource, config: SiteConfig, path: Path) -> None:
    config._file = str(path)  # It was read from a temporary file.
    if (other_id := identify_crawl(connection, config).id) != source.id:
        is_new = not connection.scalar(schema.runs.select().where(schema.runs.c.source_id == other_id).limit(1))
        if is_new:
            raise SourceError(Refusal.BAD_CONFIG, "This config is of another site. Add that as a new source.")
        raise SourceError(Refusal.DUPLICATE, "Another source is this very crawl.", source_id=other_id)


def _choose_path(console: Console, site: str, suffix: str) -> Path:
    """Return a new path for a config. No typed text gets into it but the letters and digits of the site."""
    stem = "-".join([*re.findall("[A-Za-z0-9]+", site[:60]), secrets.token_hex(4)])
    return get_browser_folder(console.database.folder) / f"{stem}{suffix}"


def _is_own_yaml(console: Console, source: ScheduledSource) -> bool:
    path = Path(source.config or "")
    return path.parent == get_browser_folder(console.database.folder) and path.suffix == ".yaml"


def _get_repeatable(console: Console, source_id: int) -> ScheduledSource:
    if not is_repeatable(source := get_source(console, source_id)):
        raise SourceError(Refusal.NOT_REPEATABLE, NOT_REPEATABLE_MESSAGE)
    return source


def _edit(console: Console, source_id: int, **values: object) -> None:
    console.database.write(sources.edit, source_id, **values)
    console.scheduler.wake()


def _check_name(name: str) -> str:
    name = normalize_space(name)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise SourceError(Refusal.BAD_VALUE, f"A name has 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def _check_interval(seconds: int) -> int:
    if not 0 < seconds <= MAX_INTERVAL:
        raise SourceError(Refusal.BAD_VALUE, "An interval is from one second to one year.")
    return seconds
