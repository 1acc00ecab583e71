"""A page's form, as a browser would send it."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

from form2request import form2request
from lxml import etree

from sitecrawler.extract.nodes import Element, Markup
from sitecrawler.extract.selectors import Selector
from sitecrawler.extract.urls import absolute
from sitecrawler.lists.anchors import base_of
from sitecrawler.lists.messages import Document


@dataclass(frozen=True, slots=True)
class Form:
    action: str
    fields: tuple[tuple[str, str], ...] = ()

    def filled(self, values: Mapping[str, list[str]]) -> list[tuple[str, str]]:
        kept = [(name, value) for name, value in self.fields if name not in values]
        return kept + [(name, value) for name in values for value in values[name]]


def find_paging_form(page: Markup, document: Document, selector: Selector) -> Form | None:
    """With no button pressed: ASP.NET would take one for the event."""
    for node in Element(page.literal_tree).select(selector):
        if isinstance(node, Element):
            for form in (node.root, *node.root.iterancestors("form"), *node.root.iter("form")):
                if form.tag == "form":
                    return _read(form, page, document, is_clicked=False)
    return None


def find_login_form(document: Document, names: list[str]) -> Form | None:
    """The form with the most of these fields, else the one that asks for a password."""
    page = Markup(document.text)

    def likeness(form: etree._Element) -> tuple[int, bool]:
        inputs = list(form.iter("input"))
        asks = any(each.get("type", "").lower() == "password" for each in inputs)
        return len({each.get("name") for each in inputs} & set(names)), asks

    forms = [form for form in page.literal_tree.root.iter("form") if any(likeness(form))]
    return _read(max(forms, key=likeness), page, document, is_clicked=True) if forms else None


def _read(form: etree._Element, page: Markup, document: Document, *, is_clicked: bool) -> Form:
    action = form.get("action", "").strip()
    url = (action and absolute(base_of(page, document), action, document.encoding)) or document.url
    # Only the fields are wanted of form2request: it knows no encoding but UTF-8.
    form.set("action", "")
    form.getroottree().docinfo.URL = document.url
    request = form2request(
        form, click=None if is_clicked else False, method="POST", enctype="application/x-www-form-urlencoded"
    )
    return Form(url, tuple(parse_qsl(request.body.decode(), keep_blank_values=True)))
