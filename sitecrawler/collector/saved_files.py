"""Saves the files of a row: its attachments, and what it links to if that is a file or is to be kept."""

from sitecrawler.collector.details import Detail, DetailReader
from sitecrawler.collector.shelf import Shelf
from sitecrawler.config.lists import ListConfig
from sitecrawler.errors import PageError
from sitecrawler.store import files


class SavedFiles:
    def __init__(self, config: ListConfig, reader: DetailReader, shelf: Shelf) -> None:
        self._config = config
        self._reader = reader
        self._shelf = shelf
        self._folder = shelf.database.folder
        # Many articles of a list may offer one form.
        self._path_of: dict[str, str] = {}

    def save_the_reply(self, detail: Detail) -> str | None:
        """Returns its path, if it is kept."""
        if not detail.reply or not (detail.reply.is_file or self._config.task.keeps_bytes):
            return None
        path = files.save(self._folder, detail.file_name, detail.reply.body)
        if detail.reply.is_file:
            detail.page.files.append({"url": detail.page.url, "path": path})
        return path

    async def save_the_attachments(self, detail: Detail) -> None:
        """Adds each to the page's files, or to the detail's failures."""
        page = detail.page
        if detail.attachments and not self._config.reset:
            self._path_of |= self._shelf.files_of(page.url)
        for attachment in detail.attachments:
            try:
                async with self._shelf.turn_for(("file", attachment.url)):
                    if attachment.url not in self._path_of:
                        name, content = await self._reader.download(attachment, detail.named_by[attachment.url])
                        self._path_of[attachment.url] = files.save(self._folder, name, content)
                page.files.append({"url": attachment.url, "path": self._path_of[attachment.url]})
            except PageError as error:
                detail.failures.append(self._reader.failure(attachment.url, error, page.url))
