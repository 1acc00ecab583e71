"""Reads the paging form or the login form of a page, with the fields that a browser would submit."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl

from form2request import form2request
from lxml import etree

from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import ElementNode, MarkupNode
from sitecrawler.extract.selection.selectors import Selector
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.parsing.anchors import get_base_url


@dataclass(frozen=True, slots=True)
class HtmlForm:
    """Holds the absolute URL that a form is submitted to, and the values that its fields have on the page."""

    action: str
    fields: tuple[tuple[str, str], ...] = ()
    # True if a browser would send the fields in the URL's query.
    is_get: bool = False

    def fill(self, values: Mapping[str, list[str]]) -> list[tuple[str, str]]:
        """Return the form's fields as (name, value) pairs, with `values` replacing the fields of the same names."""
        pending, pairs = dict(values), []
        for name, value in self.fields:
            pairs += [(name, new) for new in pending.pop(name, [])] if name in values else [(name, value)]
        return pairs + [(name, value) for name in pending for value in pending[name]]


def find_paging_form(page: MarkupNode, source: PageSource, selector: Selector) -> HtmlForm | None:
    """Return the action and fields of the form at, around or inside a match of `selector`, or None if there is none.

    Its submit buttons are left out, because ASP.NET would take a button for the event that was posted.
    """
    for node in ElementNode(page.literal_tree).select(selector):
        if isinstance(node, ElementNode):
            for form in (node.root, *node.root.iterancestors("form"), *node.root.iter("form")):
                if form.tag == "form":
                    return _parse_form(form, page, source, click_submit=False)
    return None


def find_login_form(source: PageSource, names: list[str]) -> HtmlForm | None:
    """Return the form that has the most of the fields in `names`, or else one with a password field, or else None."""
    page = MarkupNode(source.text)

    def score(form: etree._Element) -> tuple[int, bool]:
        inputs = list(form.iter("input"))
        has_password_field = any(field.get("type", "").lower() == "password" for field in inputs)
        return len({field.get("name") for field in inputs} & set(names)), has_password_field

    forms = [form for form in page.literal_tree.root.iter("form") if any(score(form))]
    return _parse_form(max(forms, key=score), page, source, click_submit=True) if forms else None


def _parse_form(form: etree._Element, page: MarkupNode, source: PageSource, *, click_submit: bool) -> HtmlForm:
    action = form.get("action", "").strip()
    url = join_url(get_base_url(page, source), action, source.encoding) if action else None
    # form2request supports only UTF-8, so it is used to collect the fields and not to build the request.
    form.set("action", "")
    form.getroottree().docinfo.URL = source.url
    request = form2request(
        form, click=None if click_submit else False, method="POST", enctype="application/x-www-form-urlencoded"
    )
    fields = tuple(parse_qsl(request.body.decode(), keep_blank_values=True))
    return HtmlForm(url or source.url, fields, is_get=form.get("method", "").strip().lower() != "post")
