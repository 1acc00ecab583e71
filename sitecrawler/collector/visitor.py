"""What reading one list takes: its config, its session, and the tally of its requests."""

from sitecrawler.collector.browser import Browser
from sitecrawler.collector.result import ListResult
from sitecrawler.collector.services import Purpose, Services
from sitecrawler.collector.session import Session
from sitecrawler.lists.messages import Call, Reply


class Visitor:
    def __init__(self, services: Services, session: Session, result: ListResult) -> None:
        self._session = session
        self.config = result.config
        self.result = result
        self.parse = services.parse
        self.read = services.read
        self.deliver = services.deliver
        self.browser = Browser(services, result.config)

    async def fetch(self, call: Call, purpose: Purpose) -> Reply:
        self.result.requests += purpose is not Purpose.IMAGE
        reply = await self._session.fetch(self.browser, call, purpose)
        if reply.may_be_garbled and not (reply.error or reply.is_file or purpose in (Purpose.FILE, Purpose.IMAGE)):
            self.result.add_doubt_of_encoding(call.url)
        if reply.render_doubt:
            self.result.add_note(self.config.hide(f"{call.url} may lack text, as {reply.render_doubt}"), "render")
        return reply
