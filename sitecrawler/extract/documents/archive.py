"""Reads the documents in a zip archive as one document."""

import posixpath
from collections.abc import Callable, Iterator

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import (
    BINARY_EXTENSIONS,
    MAX_CHARACTERS,
    TEXT_EXTENSIONS,
    TRUNCATED_MESSAGE,
    DownloadedFile,
    ParsedDocument,
    get_name_extension,
)
from sitecrawler.extract.documents.titles import choose_title
from sitecrawler.extract.documents.zip_package import TooManyFilesError, ZipPackage
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import normalize_space

_MORE_LOSSES = ", and other files were not read in full either"
# These are macOS's resource forks and Office's lock files, which have the extension of the file that they belong to.
_SYSTEM_FILE = lazy_regex(r"(?:^|/)(?:__MACOSX/|\._|~\$)")


def parse_archive(
    package: ZipPackage, file: DownloadedFile, parse_member: Callable[[DownloadedFile], ParsedDocument | None]
) -> ParsedDocument | None:
    """Join the path and text of each document in a zip, or return None if it holds none, as with a zip of software.

    A document that cannot be read is named in the result's `loss_reason`. Raises PageError if none can be read.
    """
    paths = _select_documents(package.paths)
    package.check_size(paths or package.paths)
    documents: dict[str, ParsedDocument] = {}
    losses: list[tuple[str, str]] = []
    for path, outcome in _read_members(package, paths, file, parse_member):
        if isinstance(outcome, ParsedDocument):
            documents[path] = outcome
        if reason := outcome if isinstance(outcome, str) else outcome.loss_reason:
            losses.append((path, reason))
    loss_reason = _summarize(losses)
    if not documents:
        if loss_reason:
            raise PageError(loss_reason)
        return None

    text = "\n".join(f"{path}\n{document.text}" for path, document in documents.items())
    first = next(iter(documents.values()))
    title, has_own_title = choose_title("", [first.title], file.name)
    # The first of several documents may be a mere annex, so the link's text describes the zip better.
    is_borrowed = title == first.title and not (len(documents) == 1 and first.has_own_title)
    dates = {document.published for document in documents.values()} - {None}
    return ParsedDocument(
        content_type="application/zip",
        title=title,
        text=text[:MAX_CHARACTERS],
        published=dates.pop() if len(dates) == 1 else None,
        loss_reason=TRUNCATED_MESSAGE if len(text) > MAX_CHARACTERS else loss_reason,
        unread_pages=sum(document.unread_pages for document in documents.values()),
        has_own_title=has_own_title and not is_borrowed,
    )


def _select_documents(paths: list[str]) -> list[str]:
    """Return the paths of the documents and inner zips. Text files count only beside a document, or as the majority.

    Otherwise the README and the licence would make a document of every zip of software.
    """
    extensions = {path: get_name_extension(path) for path in paths if not _SYSTEM_FILE.search(path)}
    text_count = sum(extension in TEXT_EXTENSIONS for extension in extensions.values())
    wanted = BINARY_EXTENSIONS | {"zip"}
    if text_count > len(extensions) / 2 or not BINARY_EXTENSIONS.isdisjoint(extensions.values()):
        wanted |= TEXT_EXTENSIONS
    return [path for path, extension in extensions.items() if extension in wanted]


def _read_members(
    package: ZipPackage,
    paths: list[str],
    file: DownloadedFile,
    parse_member: Callable[[DownloadedFile], ParsedDocument | None],
) -> Iterator[tuple[str, ParsedDocument | str]]:
    """Yield each path with its document, or with the reason why it cannot be read, until there is enough text."""
    characters = 0
    for path in paths:
        label = normalize_space(path)
        try:
            member = DownloadedFile(file.url, posixpath.basename(label), "", package.read(path), file.encoding)
            document = parse_member(member)
        except PageError as error:
            yield label, str(error)
            if isinstance(error, TooManyFilesError):
                return
            continue
        if document:
            yield label, document
            characters += len(document.text)
            if characters > MAX_CHARACTERS:
                return


def _summarize(losses: list[tuple[str, str]]) -> str | None:
    """Return the first of these (path, reason) pairs as a message that says whether there are more, or else None."""
    if not losses:
        return None
    path, reason = losses[0]
    has_more = len(losses) > 1 or reason.endswith(_MORE_LOSSES)  # The reason may be that of an inner zip.
    return f"{reason.removesuffix(_MORE_LOSSES)} (in {path}){_MORE_LOSSES if has_more else ''}"
