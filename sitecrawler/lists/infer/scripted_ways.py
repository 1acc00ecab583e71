"""The ways to turn the page where a link calls a script: goPage(2), __doPostBack('pager', '2')."""

import re
from collections.abc import Iterator
from urllib.parse import urlencode

from sitecrawler.lists.infer.addresses import PAGE_PARAMETER, joined, template_of, with_parameter
from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.names import quotable
from sitecrawler.lists.infer.page import Box, HtmlPage
from sitecrawler.lists.infer.pagers import PagerLinks
from sitecrawler.lists.infer.scripts import ScriptCall, ScriptFunction

# A GridView's argument is Page$2. In a template, "${page}" would be a variable of the environment.
_AFTER_THE_CURRENT = r"re:>\d+</span>(?:</td>|<td>|\s|&nbsp;)*<a [^>]*(Page\$\d+)"


def scripted_ways(page: HtmlPage, pager: PagerLinks) -> Iterator[PaginationStrategy]:
    calls = [call for link in pager.onward if link.is_scripted and (call := ScriptCall.in_code(link.target))]
    for call in dict.fromkeys(calls):
        if call.name == "__doPostBack" and len(call.arguments) == 2:
            yield _post_back(page, call, pager.current + 1)
            continue
        if call.address and (url := page.address(call.address)) and (pages := template_of({pager.current + 1: url})):
            yield PaginationStrategy(pages, f"The address that {call.name}() is given.")
        function = ScriptFunction(page.scripts, call)
        for number, placeholder in ((pager.current + 1, "{page}"), (pager.current, "{page0}")):
            if str(number) in call.arguments:
                position = call.arguments.index(str(number))
                for address in function.addresses({position: placeholder}):
                    yield PaginationStrategy(
                        {"url": joined(page.base, address)}, f"The address that {call.name}() goes to."
                    )
                yield from _by_form(page, function.field_set_to(position), placeholder)
                break
    if pager.onward:
        yield from _by_form(page, None, "{page}")


def _post_back(page: HtmlPage, call: ScriptCall, following: int) -> PaginationStrategy:
    target, argument = call.arguments
    token = {"next": _AFTER_THE_CURRENT} if argument == f"Page${following}" else {}
    value = "{next}" if token else "{page}" if argument == str(following) else argument
    form = {"__EVENTTARGET": target, "__EVENTARGUMENT": value}
    return PaginationStrategy(
        {"submit": "input[name=__VIEWSTATE]", "form": form} | token, "ASP.NET: the page's form is posted back."
    )


def _by_form(page: HtmlPage, field: str | None, placeholder: str) -> Iterator[PaginationStrategy]:
    """With no `field` named, any that is called like a page number is worth a try."""
    # A browser's tree has no fields in a <form> that stands between the rows of a table.
    for form in page.markup.literal_tree.root.iter("form") if page.root.find(".//form") is not None else ():
        for box in form.iter("input", "select"):
            name = box.get("name", "")
            if field in (name, box.get("id", "")) if field else PAGE_PARAMETER.fullmatch(re.split(r"[.$]", name)[-1]):
                yield from [_submitting(page, form, name, placeholder, is_a_guess=not field)] * quotable(name)


def _submitting(page: HtmlPage, form: Box, name: str, placeholder: str, *, is_a_guess: bool) -> PaginationStrategy:
    if form.get("method", "").lower() == "post":
        pages = {"submit": f"[name='{name}']", "form": {name: placeholder}}
        return PaginationStrategy(pages, "The pager posts a form.", is_a_guess)
    hidden = [(box.get("name", ""), box.get("value", "")) for box in form.iterfind(".//input[@type='hidden'][@name]")]
    action = page.address(form.get("action", "")).partition("?")[0]
    url = f"{action}?{urlencode(hidden, encoding=page.document.form_encoding, errors='xmlcharrefreplace')}"
    return PaginationStrategy({"url": with_parameter(url, name, placeholder)}, "The pager sends a form.", is_a_guess)
