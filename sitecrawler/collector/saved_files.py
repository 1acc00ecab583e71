"""Saves the files of a row: its attachments, and what it links to if that is a file or is to be kept."""

from sitecrawler.collector.details import Detail, DetailReader
from sitecrawler.collector.shelf import Shelf
from sitecrawler.config.lists import ListConfig
from sitecrawler.documents.files import File
from sitecrawler.errors import PageError
from sitecrawler.lists.attachments import Attachment
from sitecrawler.store import files


class SavedFiles:
    def __init__(self, config: ListConfig, reader: DetailReader, shelf: Shelf) -> None:
        self._config = config
        self._reader = reader
        self._shelf = shelf
        self._folder = shelf.database.folder
        # Many articles of a list may offer one form.
        self._path_of: dict[str, str] = {}
        self._content_type_of: dict[str, str] = {}

    def save_the_reply(self, detail: Detail) -> str | None:
        """Returns its path, if it is kept."""
        if not detail.reply or not (detail.reply.is_file or self._config.task.keeps_bytes):
            return None
        path = files.save(self._folder, detail.file_name, detail.reply.body)
        if detail.reply.is_file:
            detail.page.files.append({"url": detail.page.url, "path": path})
        return path

    async def save_the_attachments(self, detail: Detail) -> None:
        """Adds each to the page's files and searched text, or to the detail's failures."""
        page = detail.page
        if detail.attachments and not self._config.reset:
            self._path_of |= self._shelf.files_of(page.url)
        for attachment in detail.attachments:
            try:
                await self._save(attachment, detail.named_by[attachment.url])
                page.files.append({"url": attachment.url, "path": self._path_of[attachment.url]})
            except PageError as error:
                detail.failures.append(self._reader.failure(attachment.url, error, page.url))
            else:
                # From the disk, in its turn: the files of many rows would not fit in memory while they wait.
                async with self._shelf.turn_for("reading"):
                    await detail.documents.attach(self._saved(attachment.url))

    async def _save(self, attachment: Attachment, referrer: str) -> None:
        async with self._shelf.turn_for(("file", attachment.url)):
            if attachment.url not in self._path_of:
                file = await self._reader.download(attachment, referrer)
                self._path_of[file.url] = files.save(self._folder, file.name, file.body)
                self._content_type_of[file.url] = file.content_type

    def _saved(self, url: str) -> File:
        path, content_type = self._path_of[url], self._content_type_of.get(url, "")
        body = files.load(self._folder, path)
        return File(url, path.rpartition("/")[2], content_type, body, self._config.detail_encoding)
