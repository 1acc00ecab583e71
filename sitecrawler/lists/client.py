"""What reading one list takes: its config, its session, and the tally of its requests."""

from dataclasses import replace

from sitecrawler.extract.documents.files import DownloadedFile, ParsedDocument
from sitecrawler.lists.adapter import Adapter, PreparedRequest, RequestKind
from sitecrawler.lists.messages import HttpRequest, HttpResponse
from sitecrawler.lists.redirects import Browser
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.session import ListSession


class HttpClient:
    def __init__(self, services: Adapter, session: ListSession, result: ListResult) -> None:
        self._session = session
        self.config = result.config
        self.result = result
        self.run_in_sandbox = services.run_in_sandbox
        self._read = services.read_document
        self.deliver = services.process_item
        self.session_ids = session.ids
        self._send = services.send
        self.browser = Browser(replace(services, send=self._send_and_note_cookies), result.config)
        self.keyring = self.browser.keyring
        self.has_misread_the_list = False

    async def read_document(self, file: DownloadedFile) -> ParsedDocument | None:
        """Read a document, with any secret in its text masked. Raises PageError."""
        contents, mask = await self._read(file), self.config.secrets.mask
        return contents and replace(contents, title=mask(contents.title), text=mask(contents.text))

    async def fetch(self, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        self.result.requests += purpose is not RequestKind.IMAGE
        reply = await self._session.fetch(self.browser, replace(call, url=self.keyring.unmask(call.url)), purpose)
        if reply.may_be_garbled and not (
            reply.error or reply.is_file or purpose in (RequestKind.FILE, RequestKind.IMAGE)
        ):
            self.result.add_doubt_of_encoding(call.url)
        self.has_misread_the_list |= purpose is RequestKind.LIST and reply.has_wrong_encoding and not reply.error
        if reply.render_warning:
            self.result.add_note(f"{call.url} may lack text, as {reply.render_warning}", "render")
        return reply

    async def fetch_as_new_visitor(self, call: HttpRequest, purpose: RequestKind) -> HttpResponse:
        """Fetch without the cookies of this list's session."""
        self.result.requests += 1
        return await self._session.fetch_as_new_visitor(self.browser, call, purpose)

    async def _send_and_note_cookies(self, errand: PreparedRequest) -> HttpResponse:
        """Send one request. A session's cookie often comes with a redirect, which `fetch` does not return."""
        reply = await self._send(errand)
        self.session_ids.record_cookies(reply.source.headers.get("set-cookie", ""), errand.request.url)
        return reply
