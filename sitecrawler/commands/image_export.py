"""Implements `sitecrawler images export FOLDER`, which writes the stored pictures as a data set."""

import argparse

from sitecrawler.commands.options import add_filter_options, check_list_name, describe_unknown_site, load_data_folder
from sitecrawler.exceptions import ConfigError, StorageError
from sitecrawler.export.image_folder import METADATA, export_image_folder
from sitecrawler.formatting import ProgressLine, pluralize, sanitize_line
from sitecrawler.images import queries
from sitecrawler.search.pictures import PictureQuery
from sitecrawler.store.database import Database


def add_options(parser: argparse.ArgumentParser) -> None:
    add_filter_options(parser)
    parser.add_argument("--query", help="for export: only pictures whose alt text or caption has these words")


def has_filters(options: argparse.Namespace) -> bool:
    return bool(options.site or options.list or options.query is not None)


def run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    query = None if options.query is None else PictureQuery.parse(options.query)
    if query and not query.required:
        parser.error("--query needs at least one word that is not excluded")

    folder, progress = load_data_folder(options), ProgressLine()
    if options.list:
        check_list_name(folder, options.list)
    with Database(folder) as database:
        on_site = set(database.read(queries.find_best_ids, options.site, options.list))
        best_ids = on_site & database.read(query.find_best_ids) if query else on_site
        if not best_ids:  # A mistyped word or host would otherwise empty an earlier export.
            cause = "No picture matches" if has_filters(options) else f"There are no pictures in {folder.path}"
            outcome = f"{options.path} was left as it is" if options.path.exists() else "nothing was exported"
            note = None if on_site else describe_unknown_site(folder, options.site)
            raise ConfigError(f"{cause}, so {outcome}. {note or ''}".rstrip())
        try:
            result = export_image_folder(database, list(best_ids), options.path, progress.show_if_due)
        finally:
            progress.erase()
    print(f"Exported {pluralize(result.pictures, 'picture')} to {sanitize_line(options.path)}, with {METADATA}.")
    if result.deleted:
        print(f"Deleted {pluralize(result.deleted, 'file')} of an earlier export.")
    if result.svg_files:
        print(f"Left out {pluralize(result.svg_files, 'SVG file')}, which image loaders cannot read.")
    if result.unreadable:
        raise StorageError(
            f"Left out {pluralize(len(result.unreadable), 'picture')} whose file cannot be read, such as "
            f"{folder.path / result.unreadable[0]}. A crawl fetches a missing file again."
        )
