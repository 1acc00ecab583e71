"""Lists the pagination strategies for a pager that has no URLs, but runs a script or sends a form."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.next_selectors import iter_label_selectors, iter_position_selectors
from sitecrawler.lists.infer.page import Element, HtmlPage, PageLink
from sitecrawler.lists.infer.pagers import PagerLinks
from sitecrawler.lists.infer.paging_forms import OTHER_PURPOSE, is_page_field, is_submit_button, may_turn_page
from sitecrawler.lists.infer.scripts import UNKNOWN, Script, ScriptCall, parse_script_call
from sitecrawler.lists.infer.selectors import add_suffix, select_all
from sitecrawler.lists.infer.url_templates import STATIC_PAGE_URL, derive_template, resolve_template, set_parameter

_MAX_SCRIPT_URLS = 4
_ASSET = re.compile(r"\.(?:jpe?g|png|gif|svg|webp|css|js)\b", re.IGNORECASE)
# The start of a selector for the link after the current page's number, in an ASP.NET pager.
_AFTER_CURRENT_NUMBER = r"re:>\d+</span>(?:</td>|<td>|\s|&nbsp;)*<a [^>]*"


def iter_script_strategies(page: HtmlPage, pager: PagerLinks, *, has_pager: bool) -> Iterator[PaginationStrategy]:
    """Yield the strategies for a pager that has no URLs: what its buttons send, and what scripts build or fill in.

    The function that a link such as goPage(2) calls is read first, and then all the page's scripts.
    """
    next_number, scripts = pager.current_number + 1, []
    for link in (link for link in pager.next_links[:_MAX_SCRIPT_URLS] if link.is_scripted):
        call = parse_script_call(link.target)
        if is_submit_button(link.element) and not call:
            yield from _iter_button_strategies(page, link)
        elif call and call.name in ("__doPostBack", "WebForm_PostBackOptions") and len(call.arguments) > 1:
            yield _build_postback_strategy(link, call, next_number)
        elif call:
            if call.url and (url := page.resolve(call.url)) and (pages := derive_template({next_number: url})):
                yield PaginationStrategy(pages, f"The address that {call.name}() is given.")
            for number, placeholder in ((next_number, "{page}"), (next_number - 1, "{page0}")):
                if str(number) in call.arguments:
                    scripts.append(
                        Script.from_call(page.scripts, call, {call.arguments.index(str(number)): placeholder})
                    )
                    break
    for script in scripts:
        yield from _iter_url_strategies(page, script.iter_url_templates())
        yield from _iter_field_strategies(page, dict(script.iter_filled_fields()))
    # No link shows whether these numbers start at 0 or 1.
    script = Script(page.scripts, page.scripts if has_pager else "")
    guessed = _iter_url_strategies(page, script.iter_url_templates())
    for strategy in (
        *_iter_url_strategies(page, script.iter_url_templates(only_navigated=True)),
        *_iter_field_strategies(page, dict(script.iter_filled_fields())),
        *(replace(strategy, is_speculative=True) for strategy in guessed),
        *_iter_field_strategies(page, None, is_hidden_allowed=has_pager),
    ):
        yield from try_from_zero(strategy)


def try_from_zero(strategy: PaginationStrategy) -> Iterator[PaginationStrategy]:
    """Yield a guess that a strategy's pages are numbered from 0, and then the strategy.

    If the guess is wrong, its page 2 fails or repeats page 1. The opposite mistake would skip page 2 unnoticed.
    """
    if "{page}" in (text := json.dumps(strategy.pages)):
        yield replace(strategy, pages=json.loads(text.replace("{page}", "{page0}")), is_speculative=True)
    yield strategy


def _iter_url_strategies(page: HtmlPage, templates: Iterator[str]) -> Iterator[PaginationStrategy]:
    """Yield a strategy for each of the URL `templates` that a script builds. An unknown start is this page's URL."""
    urls, own_url = [], page.source.url
    for template in templates:
        known = template.rpartition(UNKNOWN)[2]
        if OTHER_PURPOSE.search(template) or _ASSET.search(template):
            continue
        if UNKNOWN not in template and not template.startswith("&"):
            urls.append(resolve_template(page.base_url, template))
        elif parameter := re.search(r"(?:^|[?&\0])(\w+)=(\{page0?\})", template):
            urls.append(set_parameter(own_url, parameter[1], parameter[2]))
        elif "{" in known and (own := STATIC_PAGE_URL.fullmatch(own_url.partition("?")[0])):
            stem = (own[2] or "index") if known[0] in "_-" else ""
            urls.append(resolve_template(own_url, stem + known.lstrip("/")))
    for url in list(dict.fromkeys(urls))[:_MAX_SCRIPT_URLS]:
        yield PaginationStrategy({"url": url}, "The address that the pager's script goes to.")


def _iter_field_strategies(
    page: HtmlPage, filled: dict[str, str] | None, *, is_hidden_allowed: bool = True
) -> Iterator[PaginationStrategy]:
    """Yield strategies that submit a form with the placeholder that `filled` has for a field's name or id.

    If `filled` is None, each field that is named like a page number gives a strategy, which is marked speculative.
    """
    if filled == {} or page.root.find(".//form") is None:
        return
    # The literal tree is used because a browser's parser empties a <form> that is between the rows of a table.
    for form in page.markup.literal_tree.root.iter("form"):
        for control in form.iter("input", "select"):
            name = control.get("name", "")
            if filled:
                placeholder = filled.get(name) or filled.get(control.get("id", ""))
            else:
                is_allowed = is_hidden_allowed or control.get("type", "").lower() != "hidden"
                placeholder = "{page}" if is_allowed and is_page_field(control) else None
            if (
                placeholder
                and re.fullmatch(r"[\w$.:\[\]-]+", name)
                and may_turn_page(page, form, is_sent_by_pager=bool(filled))
            ):
                pages = {"submit": _select_field(page, form, name), "form": {name: placeholder}}
                yield PaginationStrategy(pages, "The pager sends a form.", is_speculative=not filled)


def _select_field(page: HtmlPage, form: Element, name: str) -> str:
    """Return a selector for the field `name` of `form`. An earlier form, such as for a search, may have one too."""
    forms = select_all(f"xpath://form[.//*[@name='{name}']]", page.markup.literal_tree.root)
    return f"[name='{name}']" if forms[0] is form else f"xpath:(//form[.//*[@name='{name}']])[{forms.index(form) + 1}]"


def _iter_button_strategies(page: HtmlPage, link: PageLink) -> Iterator[PaginationStrategy]:
    """Yield the strategy that presses a submit button on each page, until it is missing or disabled."""
    button, root = link.element, page.markup.literal_tree.root
    for selector in (*iter_label_selectors(link), *iter_position_selectors(link)):
        is_xpath, matches = selector.startswith("xpath:"), select_all(selector, root)
        forms = [next(match.iterancestors("form"), None) for match in matches[:1]]
        is_same = all(match.get("value") == button.get("value") and is_submit_button(match) for match in matches)
        if is_same and any(form is not None and may_turn_page(page, form) for form in forms):
            enabled, form = selector + ("[not(@disabled)]" if is_xpath else ":not([disabled])"), {}
            if (name := button.get("name")) and button.get("type", "").lower() == "image":
                form = {f"{name}.x": "1", f"{name}.y": "1"}
            elif name and button.get("value"):
                enabled, form = add_suffix(enabled, "@value"), {name: "{next}"}
            elif name:
                form = {name: ""}
            pages = {"submit": selector, "next": enabled} | ({"form": form} if form else {})
            yield PaginationStrategy(pages, "The pager's button sends a form.")
            return


def _build_postback_strategy(link: PageLink, call: ScriptCall, next_number: int) -> PaginationStrategy:
    """Return the strategy that repeats an ASP.NET __doPostBack() call for each page."""
    target, argument = call.arguments[:2]
    form = {"__EVENTTARGET": target, "__EVENTARGUMENT": argument}
    pages = {"submit": "input[name=__VIEWSTATE]", "form": form}
    if argument == str(next_number):
        form["__EVENTARGUMENT"] = "{page}"
    elif argument == f"Page${next_number}":
        # A template cannot build a GridView's Page$2, because "${page}" would be an environment variable.
        form["__EVENTARGUMENT"], pages["next"] = "{next}", rf"{_AFTER_CURRENT_NUMBER}(Page\$\d+)"
    elif link.text.strip("[]").isdecimal():
        # In a DataGrid, each number is a control of its own.
        form["__EVENTTARGET"], pages["next"] = "{next}", rf"{_AFTER_CURRENT_NUMBER}PostBack\((?:'|&#39;)([\w$:]+)"
    else:
        pages["next"] = rf"re:PostBack\w*\([^()]*{re.escape(argument or target)}\b"
    return PaginationStrategy(pages, "ASP.NET: the page's form is posted back.")
