"""A page's form, as a browser would send it."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

from form2request import form2request
from lxml import etree

from sitecrawler.extract.nodes import ElementNode, MarkupNode
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.selectors import Selector
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.anchors import base_of


@dataclass(frozen=True, slots=True)
class HtmlForm:
    action: str
    fields: tuple[tuple[str, str], ...] = ()

    def fill(self, values: Mapping[str, list[str]]) -> list[tuple[str, str]]:
        kept = [(name, value) for name, value in self.fields if name not in values]
        return kept + [(name, value) for name in values for value in values[name]]


def find_paging_form(page: MarkupNode, document: PageSource, selector: Selector) -> HtmlForm | None:
    """With no button pressed: ASP.NET would take one for the event."""
    for node in ElementNode(page.literal_tree).select(selector):
        if isinstance(node, ElementNode):
            for form in (node.root, *node.root.iterancestors("form"), *node.root.iter("form")):
                if form.tag == "form":
                    return _read(form, page, document, is_clicked=False)
    return None


def find_login_form(document: PageSource, names: list[str]) -> HtmlForm | None:
    """The form with the most of these fields, else the one that asks for a password."""
    page = MarkupNode(document.text)

    def likeness(form: etree._Element) -> tuple[int, bool]:
        inputs = list(form.iter("input"))
        asks = any(each.get("type", "").lower() == "password" for each in inputs)
        return len({each.get("name") for each in inputs} & set(names)), asks

    forms = [form for form in page.literal_tree.root.iter("form") if any(likeness(form))]
    return _read(max(forms, key=likeness), page, document, is_clicked=True) if forms else None


def _read(form: etree._Element, page: MarkupNode, document: PageSource, *, is_clicked: bool) -> HtmlForm:
    action = form.get("action", "").strip()
    url = (action and join_url(base_of(page, document), action, document.encoding)) or document.url
    # Only the fields are wanted of form2request: it knows no encoding but UTF-8.
    form.set("action", "")
    form.getroottree().docinfo.URL = document.url
    request = form2request(
        form, click=None if is_clicked else False, method="POST", enctype="application/x-www-form-urlencoded"
    )
    return HtmlForm(url, tuple(parse_qsl(request.body.decode(), keep_blank_values=True)))
