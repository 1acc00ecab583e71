"""Gives a row's page the text of the document that it is, or of those attached to it."""

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, DownloadedFile, ParsedDocument
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Read
from sitecrawler.lists.result import ListResult


class RowDocuments:
    def __init__(self, page: Page, read: Read, result: ListResult) -> None:
        self._page = page
        self._read = read
        self._result = result
        # By URL, why each file's text is missing or cut, or None. Fetching it again would not change that.
        self.faults: dict[str, PageError | None] = {}

    async def take_as_the_page(self, file: DownloadedFile) -> None:
        page = self._page
        if contents := await self._contents(file):
            page.text, page.content_type = contents.text, contents.content_type
            page.title, page.published = page.title or contents.title, page.published or contents.published

    async def attach(self, file: DownloadedFile) -> None:
        page = self._page
        if contents := await self._contents(file):
            joined = f"{page.other_text}\n{file.name}\n{contents.text}".lstrip()
            page.other_text = joined[: max(MAX_CHARACTERS, len(page.other_text))]
            if len(joined) > len(page.other_text):
                self.faults[file.url] = PageError(f"{TRUNCATED_MESSAGE}, with that of the files before it")

    async def _contents(self, file: DownloadedFile) -> ParsedDocument | None:
        if not self._result.config.task.save_text:
            return None
        try:
            contents = await self._read(file)
        except PageError as error:
            self.faults[file.url] = PageError(str(error))  # without its frames, which hold the file
            return None
        self.faults[file.url] = PageError(contents.loss_reason) if contents and contents.loss_reason else None
        if contents and contents.unread_pages:
            self._result.add_note(f"Some pages of {file.url} gave no text. They may be scanned.", "unread pages")
        if contents and contents.may_be_garbled:
            self._result.add_doubt_of_encoding(file.url)
        return contents
