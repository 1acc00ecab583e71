"""Loads the configs of stored lists by their ids, for a round of `watch`."""

from collections.abc import Mapping
from pathlib import Path

from sitecrawler.config.catalog import ListCatalog, read_cookies_argument
from sitecrawler.config.chromium import explain_missing_browser
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.list_urls import get_inferred_config_path, normalize_list_url
from sitecrawler.config.loading import BrokenConfig
from sitecrawler.config.secrets import find_url_secrets
from sitecrawler.exceptions import ConfigError
from sitecrawler.store import schedules
from sitecrawler.store.database import Database
from sitecrawler.store.schema import sources
from sitecrawler.store.sources import SourceKind

# The list spider's argument that holds the ids, separated by commas.
SOURCES_ARGUMENT = "sources"


def read_stored_lists(arguments: Mapping[str, object], folder: DataFolder) -> ListCatalog:
    """Return the lists whose ids the arguments give. A config that cannot be used fails only its own lists.

    `start` has the URLs of those that were given by URL. Other known lists in the same files are left out.
    """
    ids = set(str(arguments[SOURCES_ARGUMENT]).split(","))
    with Database(folder) as database:
        stored = database.read(schedules.find, sources.c.kind == SourceKind.LIST)
    due = [source for source in stored if str(source.id) in ids]
    catalog = ListCatalog(cookie_file=read_cookies_argument(arguments))
    for url, secrets in find_url_secrets(map(normalize_list_url, str(arguments.get("start", "")).split())).items():
        path = get_inferred_config_path(folder, secrets.mask(url)).resolve()
        catalog.url_secrets[path] = secrets
        if not path.exists():
            catalog.to_infer[url] = path
    insecure_files = {source.config for source in due if source.arguments.get("insecure")}
    for path in dict.fromkeys(Path(source.config) for source in due if source.config):
        if path not in catalog.to_infer.values():
            catalog.insecure = str(path) in insecure_files
            try:
                catalog.add(path)
            except ConfigError as error:
                catalog.broken.append(BrokenConfig(path, str(error)))
    catalog.insecure = bool(catalog.to_infer) and all(str(path) in insecure_files for path in catalog.to_infer.values())

    others = {(source.config, source.name, source.start) for source in stored if str(source.id) not in ids}
    for config in list(catalog.lists):
        if (str(config.source.file), config.name, config.address) in others:
            catalog.skipped.append((config.name, "not due"))
        elif config.needs_browser and (problem := explain_missing_browser()):
            catalog.skipped.append((config.name, "cannot be rendered"))
            catalog.broken.append(BrokenConfig(config.source.file, problem, config.name))
        else:
            continue
        catalog.lists.remove(config)
    return catalog
