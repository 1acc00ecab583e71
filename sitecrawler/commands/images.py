"""Implements `sitecrawler images`, whose actions are `dedupe FOLDER`, `export FOLDER`, `find FILE` and `prune`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from sitecrawler.commands import image_export
from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.config.environment import DuplicateLevel, get_duplicate_level
from sitecrawler.exceptions import ConfigError, PageError
from sitecrawler.formatting import ProgressLine, format_json_line, format_size, pluralize, print_message, sanitize_line
from sitecrawler.images import queries
from sitecrawler.images.dedupe import DuplicateFinder, DuplicateGroup, read_image_file
from sitecrawler.images.gallery import Gallery
from sitecrawler.store.database import Database

_BAR_WIDTH = 30


def run(arguments: list[str]) -> None:
    parser = create_parser("images")
    usages = (
        "export FOLDER [--site HOST] [--list NAME] [--query QUERY]",
        "dedupe FOLDER [--json]",
        "find FILE",
        "prune",
    )
    parser.usage = "\n       ".join(f"%(prog)s {usage}" for usage in usages)
    parser.add_argument(
        "action",
        choices=["export", "dedupe", "find", "prune"],
        help="write each stored picture once, with a metadata.jsonl; "
        "group the duplicates in a folder, deleting nothing; print the pages that show a picture; "
        "or delete the stored files that are only similar to a best copy",
    )
    parser.add_argument("path", type=Path, nargs="?", metavar="FOLDER|FILE")
    parser.add_argument("--json", action="store_true", help="for dedupe: an object a line, for every picture kept")
    image_export.add_options(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.action == "prune" and options.path:
        parser.error("prune takes no path. It works on the data folder, which SITECRAWLER_DATA names")
    if options.action != "prune" and not options.path:
        parser.error(f"{options.action} needs a {'FILE' if options.action == 'find' else 'FOLDER'}")
    if options.json and options.action != "dedupe":
        parser.error("--json is for dedupe")
    if options.action == "export":
        image_export.run(parser, options)
        return
    if image_export.has_filters(options):
        parser.error("--site, --list and --query are for export")

    folder, level = load_data_folder(options), get_duplicate_level(load_settings(options))
    if options.action == "dedupe":
        _dedupe(options.path, level, as_json=options.json)
        return
    with Database(folder) as database:
        if options.action == "find":
            _find(options.path, database, level)
        else:
            _prune(Gallery(database, level))


def _prune(gallery: Gallery) -> None:
    """Delete the stored images that are near-duplicates of a better copy, and print how much space that freed."""
    sizes, retained = asyncio.run(gallery.prune())
    print(f"Deleted {pluralize(len(sizes), 'similar file')}, which freed {format_size(sum(sizes))}.")
    if retained:
        print(
            f"Kept {pluralize(retained, 'file')} whose best copy is missing from images/. A crawl fetches that again."
        )


def _dedupe(path: Path, level: DuplicateLevel, *, as_json: bool) -> None:
    """Print the groups of duplicate images in a folder. No file is changed."""
    if not path.is_dir():
        raise ConfigError(f"{path} is not a folder." if path.exists() else f"There is no folder {path}.")
    progress = ProgressLine()
    finder = DuplicateFinder(path, level, lambda *state: progress.show_if_due(_format_progress_bar(*state)))
    try:
        groups = asyncio.run(finder.find_groups())
    finally:
        progress.erase()
    for group in groups:
        if as_json:
            print(format_json_line({"keep": str(group.best), "duplicates": sorted(map(str, group.duplicates))}))
        elif group.duplicates:
            print(_describe_group(group))
    print_message("\n".join(_summarize_groups(finder, groups)))


def _find(path: Path, database: Database, level: DuplicateLevel) -> None:
    """Print the URLs of the stored pages that show the image in this file, or a duplicate of it."""
    try:
        ids = asyncio.run(_find_matching_ids(read_image_file(path), Gallery(database, level)))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    except PageError as error:
        raise ConfigError(f"Cannot use {path}: {error}.") from error
    with database.reading() as connection:
        images = list(queries.stream_by_best_ids(connection, ids))
    pages = sorted({page for image in images for page in image.pages})
    for page in pages:
        print(page)
    if images:
        files = ", ".join(sorted({str(database.folder.path / image.path) for image in images}))
        usage = f"Shown on {pluralize(len(pages), 'page')}, from {pluralize(len(images), 'URL')}"
        print_message(f"{usage}. It is kept as {files}")
    else:
        print_message(f"No page shows {path}.")


async def _find_matching_ids(content: bytes, gallery: Gallery) -> list[int]:
    try:
        return await gallery.find(content)
    finally:
        await gallery.stop_decoding()


def _format_progress_bar(step: str, done: int, total: int) -> str:
    bar = "#" * (_BAR_WIDTH * done // total)
    return f"{step} [{bar:{_BAR_WIDTH}}] {done:,} of {total:,} files"


def _describe_group(group: DuplicateGroup) -> str:
    lines = [f"keep  {sanitize_line(group.best)}", *(f"copy  {sanitize_line(path)}" for path in group.duplicates)]
    return "\n".join(lines) + "\n"


def _summarize_groups(finder: DuplicateFinder, groups: list[DuplicateGroup]) -> Iterator[str]:
    yield from (f"Left out {sanitize_line(path)}: {reason}" for path, reason in finder.failures)
    if finder.uncompared:
        yield f"{pluralize(finder.uncompared, 'pair')} could not be compared, and stayed apart."
    duplicates = sum(len(group.duplicates) for group in groups)
    total_size = sum(group.total_size for group in groups)
    duplicate_size = total_size - sum(group.best_size for group in groups)
    others = f" Passed over: {pluralize(finder.other_files, 'other file')}." if finder.other_files else ""
    yield (
        f"{pluralize(len(groups), 'picture')} in {pluralize(len(groups) + duplicates, 'file')}. "
        f"{pluralize(duplicates, 'duplicate')}, taking {format_size(duplicate_size)} of {format_size(total_size)}. "
        f"Nothing was deleted.{others}"
    )
