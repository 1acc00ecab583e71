"""Gives a list that is named by its address a config, which later runs use as it stands."""

from dataclasses import replace
from pathlib import Path

from sitecrawler.config.catalog import ListCatalog, save_inferred_config
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.infer.inference import format_config, infer_config
from sitecrawler.lists.result import ListResult


async def infer_and_keep(services: Adapter, catalog: ListCatalog, url: str, path: Path) -> ListResult:
    """Raises ListError, StorageError, or ConfigError if the catalog has that list already."""
    secrets = catalog.url_secrets[path]
    inferred = await infer_config(services, url, secrets=secrets, insecure=catalog.insecure)
    # --insecure is for one run. In a file that the user never opens, it would turn the checks off for good.
    inferred = replace(inferred, draft=replace(inferred.draft, insecure=False))
    text = format_config(inferred, "Later runs use this file. Edit it, or delete it to have it written anew.")
    save_inferred_config(path, secrets.mask(text))
    catalog.add(path)
    result = ListResult(catalog.lists[-1])
    for note in (f"Its config was inferred, and is kept in {path}", *inferred.warnings):
        result.add_note(note)
    return result
