"""Downloads and saves the files of a list's rows: linked documents and attachments."""

from http import HTTPStatus
from typing import NamedTuple

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DownloadedFile
from sitecrawler.extract.documents.titles import is_generic_link_text, shorten_title
from sitecrawler.items import RowState
from sitecrawler.lists.details.fetcher import DetailFetcher, RowDetail
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.parsing.attachments import Attachment
from sitecrawler.lists.result import make_failure
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.rows.recheck_state import Conditions
from sitecrawler.lists.rows.row_queue import PendingRow
from sitecrawler.store import files

# The cache of attachment URLs is emptied when it grows past this size.
_REMEMBERED_URLS = 20_000


class _SavedFile(NamedTuple):
    path: str
    content_type: str
    conditions: Conditions


class RowFileSaver:
    """Saves the files of one list's rows in the data folder.

    Many articles of a list share a form, so results are cached by URL.
    """

    def __init__(self, client: HttpClient, details: DetailFetcher, buffer: PageBuffer) -> None:
        self._client = client
        self._config = client.config
        self._details = details
        self._buffer = buffer
        self._folder = buffer.database.folder
        self._saved_attachments: dict[str, _SavedFile] = {}

    def save_response(self, detail: RowDetail) -> None:
        """Save the body behind a row's link in the data folder, if it is a file or the config asks for raw pages.

        The path goes to `detail.saved_path`, and for a file also to the page's `files`.
        """
        response = detail.response
        if response and (response.is_file or self._config.task.save_raw_pages):
            detail.saved_path = files.save(self._folder, self._config.secrets.mask(detail.file_name), response.body)
            if response.is_file:
                detail.page.files.append(_describe_file(detail.page.url, detail.saved_path, detail.page.title))

    async def save_attachments(self, pending: PendingRow, detail: RowDetail) -> None:
        """Download and save each attachment, and add its path and text to the page. Errors go to `detail.failures`.

        The files that an earlier run saved are requested again, as the site may have replaced them, except when the
        row is only being completed.
        """
        page = detail.page
        if len(self._saved_attachments) > _REMEMBERED_URLS:
            self._saved_attachments.clear()
        stored = self._find_stored_attachments(pending) if detail.attachments and not self._config.reset else {}
        is_recheck = pending.state is RowState.STORED or (pending.state is RowState.INCOMPLETE and not pending.attempts)
        for attachment in detail.attachments:
            url = attachment.url
            try:
                saved = stored.get(url)
                if not saved or is_recheck:
                    saved = await self._save_attachment(attachment, detail.referrers[url], saved)
            except PageError as error:
                detail.failures.append(make_failure(self._config, url, error, page.url))
                continue
            detail.conditions[url] = saved.conditions
            page.files.append(_describe_file(url, saved.path, attachment.label))
            # Files are read back from disk one at a time, because those of many waiting rows would not fit in memory.
            async with self._buffer.lock("document reader"):
                await self._details.add_attachment_text(detail, self._load_attachment(url, saved))

    def _find_stored_attachments(self, pending: PendingRow) -> dict[str, _SavedFile]:
        """Return by URL the attachments that an earlier run saved for a page, if their files still exist.

        They serve only that page, because the site may have replaced a file since.
        """
        stored_page = self._buffer.stored_pages.get(pending.row.url)
        existing = (
            file for file in (stored_page.files if stored_page else ()) if (self._folder.path / file["path"]).exists()
        )
        conditions = pending.recheck_state.conditions
        return {file["url"]: _SavedFile(file["path"], "", conditions.get(file["url"], {})) for file in existing}

    async def _save_attachment(self, attachment: Attachment, referrer: str, stored: _SavedFile | None) -> _SavedFile:
        """Download and save an attachment. Return the `stored` copy if it is still current, or cannot be replaced."""
        async with self._buffer.lock(("file", attachment.url)):
            if attachment.url not in self._saved_attachments:
                try:
                    file, conditions = await self._details.download_attachment(
                        attachment, referrer, stored.conditions if stored else {}
                    )
                except PageError as error:
                    if not stored:
                        raise
                    if error.status != HTTPStatus.NOT_MODIFIED:
                        note = f"{attachment.url} could not be checked for changes, and its saved copy stays: {error}"
                        self._client.result.add_note(note, "unchecked file")
                    return stored
                path = files.save(self._folder, file.name, file.body)
                self._saved_attachments[file.url] = _SavedFile(path, file.content_type, conditions)
            return self._saved_attachments[attachment.url]

    def _load_attachment(self, url: str, saved: _SavedFile) -> DownloadedFile:
        name, body = saved.path.rpartition("/")[2], files.load(self._folder, saved.path)
        return DownloadedFile(url, name, saved.content_type, body, self._config.detail_encoding)


def _describe_file(url: str, path: str, link_text: str) -> dict[str, str]:
    """Return the entry of a page's `files`. Its title is the link's text, or the file's name if that says nothing."""
    title = path.rpartition("/")[2] if is_generic_link_text(link_text) else shorten_title(link_text)
    return {"url": url, "path": path, "title": title}
