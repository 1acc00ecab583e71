"""Saves the files of a row: its attachments, and what it links to if that is a file or is to be kept."""

from typing import NamedTuple

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DownloadedFile
from sitecrawler.lists.article_parser import Attachment
from sitecrawler.lists.details import DetailFetcher, RowDetail
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.store import files

_REMEMBERED_URLS = 20_000


class _Saved(NamedTuple):
    path: str
    content_type: str


class SavedFiles:
    def __init__(self, config: ListConfig, reader: DetailFetcher, shelf: PageBuffer) -> None:
        self._config = config
        self._reader = reader
        self._shelf = shelf
        self._folder = shelf.database.folder
        # Many articles of a list may offer one form.
        self._recent: dict[str, _Saved] = {}

    def save_the_reply(self, detail: RowDetail) -> str | None:
        """Returns its path, if it is kept."""
        if not detail.response or not (detail.response.is_file or self._config.task.save_raw_pages):
            return None
        path = files.save(self._folder, self._config.secrets.mask(detail.file_name), detail.response.body)
        if detail.response.is_file:
            detail.page.files.append({"url": detail.page.url, "path": path})
        return path

    async def save_the_attachments(self, detail: RowDetail) -> None:
        """Adds each to the page's files and searched text, or to the detail's failures."""
        page = detail.page
        if len(self._recent) > _REMEMBERED_URLS:
            self._recent.clear()
        if detail.attachments and not self._config.reset:
            for url, path in self._shelf.files_of(page.url).items():
                self._recent[url] = _Saved(path, self._recent[url].content_type if url in self._recent else "")
        for attachment in detail.attachments:
            url = attachment.url
            try:
                saved = await self._save(attachment, detail.named_by[url])
                page.files.append({"url": url, "path": saved.path})
            except PageError as error:
                detail.failures.append(self._reader.failure(url, error, page.url))
            else:
                # From the disk, in its turn: the files of many rows would not fit in memory while they wait.
                async with self._shelf.turn_for("reading"):
                    await detail.documents.attach(self._load(url, saved))

    async def _save(self, attachment: Attachment, referrer: str) -> _Saved:
        async with self._shelf.turn_for(("file", attachment.url)):
            if attachment.url not in self._recent:
                file = await self._reader.download(attachment, referrer)
                self._recent[file.url] = _Saved(files.save(self._folder, file.name, file.body), file.content_type)
            return self._recent[attachment.url]

    def _load(self, url: str, saved: _Saved) -> DownloadedFile:
        body = files.load(self._folder, saved.path)
        return DownloadedFile(
            url, saved.path.rpartition("/")[2], saved.content_type, body, self._config.detail_encoding
        )
