"""Lists the pagination strategies that might fit an HTML page, from its pager's links, scripts and forms.

It also recognizes TRS, UCAP, Hanweb and jpaas: Chinese content management systems whose pagers are written by scripts.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, quote, urlencode

from sitecrawler.extract.keywords import is_next_label
from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.anchors import iter_links
from sitecrawler.lists.infer.draft import PaginationStrategy, escape_braces
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    PageLink,
    get_selector_tag,
    get_self_and_ancestors,
    get_stable_classes,
    is_quotable,
    is_stable_name,
)
from sitecrawler.lists.infer.pagers import PagerLinks, get_label_attributes, get_next_classes, is_marked_current
from sitecrawler.lists.infer.selectors import get_name_selectors, select_all
from sitecrawler.lists.infer.url_templates import (
    PAGE_PARAMETER,
    STATIC_PAGE_URL,
    ScriptCall,
    ScriptFunction,
    derive_template,
    iter_common_templates,
    parse_script_call,
    resolve_template,
    set_parameter,
)

_PAGE_COUNT_PATTERNS = (
    r"共\s*(\d+)\s*页",
    r"\d+\s*/\s*(\d+)\s*页",
    r"页[次码]\W*\d+\s*/\s*(\d+)",
    r"[Pp]age \d+ (?:of|/) (\d+)",
)
_PAGING_SCRIPT = re.compile(r"createPage|laypage|\.pagination\(|\.jpage\(|pageCount|totalPage|countPage", re.IGNORECASE)
_SEVERAL_PAGES = re.compile(r"""(?:[pP]age_?[cC]ount|[tT]otal_?[pP]ages?)["']?\s*[:=]\s*["']?(?:[2-9]|[1-9]\d)""")
_FIRST_PAGE_NUMBERS = re.compile(r"\D{0,20}1 2\b")
_MIN_ROWS_ON_FULL_PAGE = 5
_NEXT_ICON_WORDS = ("next", "right", "forward")
# An ASP.NET GridView takes an argument such as Page$2. A template cannot build that, because "${page}" would be an
# environment variable. So this selector reads it from the link after the current page's number.
_GRID_VIEW_NEXT = r"re:>\d+</span>(?:</td>|<td>|\s|&nbsp;)*<a [^>]*(Page\$\d+)"

_TRS = re.compile(r"""createPageHTML\(\s*['"]?\d+['"]?\s*,\s*['"]?\d+['"]?\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")
_TRS_INLINE = re.compile(r"countPage\s*=\s*\d")
_UCAP = re.compile(r"""createPageHTML\(\s*['"][\w-]+['"]\s*,\s*\d+\s*,\s*\d+\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")

_HANWEB_PROXY = re.compile(r"""([\w/.]*/dataproxy\.jsp)(?:\?([^"'<>\s]*))?""")
_HANWEB_OPTIONS = re.compile(r"\{[^{}]*\bcolumnid\s*:[^{}]*\}")
_HANWEB_OPTION = re.compile(r"""(\w+)\s*:\s*(?:'([^']*)'|"([^"]*)"|(\w+))""")

_JPAAS_UNIT = re.compile(r'\burl="([\w/-]{0,200}/build/unit)"[^<>]{0,200}?querydata="([^"]{1,2000})"', re.IGNORECASE)
_JPAAS_OPTION = re.compile(r"'(\w{1,40})'\s*:\s*'([^']*)'")
_JPAAS_PAGING = quote('{"pageNo":') + "{page}" + quote(',"pageSize":15}')
_MAX_JPAAS_UNITS = 5


def find_strategies(page: HtmlPage, pager: PagerLinks, row_count: int) -> tuple[list[PaginationStrategy], int]:
    """Return a page's pagination strategies, likeliest first, and the minimum number of pages from this one on."""
    total_selector, total = _find_page_count(page)
    highest = max(pager.by_number, default=pager.current_number + 1 if pager.next_links else pager.current_number)
    min_pages = max(total, highest, pager.current_number) - pager.current_number + 1
    if not total and not pager.next_links and _has_script_driven_pager(page):
        min_pages = max(min_pages, 2)

    from_links = list(_iter_link_strategies(page, pager))
    strategies = [*from_links, *_iter_cms_strategies(page)]
    if not from_links:
        strategies += _iter_script_strategies(page, pager)
    has_pager = min_pages > 1 or bool(_PAGING_SCRIPT.search(page.scripts))
    if has_pager or (not strategies and not total and row_count >= _MIN_ROWS_ON_FULL_PAGE):
        comment = "The page does not show this address, but it works."
        templates = iter_common_templates(page.source.url, has_pager=has_pager and not strategies)
        strategies += [PaginationStrategy({"url": url}, comment, is_speculative=True) for url in templates]
    if total >= highest:
        strategies = [_add_total(strategy, total_selector) for strategy in strategies]
    return strategies, min_pages


def find_jpaas_strategies(source: PageSource) -> list[PaginationStrategy]:
    """Return a pagination strategy for each block that a page of the jpaas CMS loads, or [] for any other page.

    Such a page has no rows itself. A script loads each block ("unit") from a JSON API, and one may be the list.
    """
    strategies = []
    for path, options in _JPAAS_UNIT.findall(source.text)[:_MAX_JPAAS_UNITS]:
        query = urlencode(_JPAAS_OPTION.findall(html.unescape(options)))
        url = resolve_template(source.url, f"{path}?{query}&paramJson={_JPAAS_PAGING}")
        strategies.append(PaginationStrategy({"url": url}, "jpaas: the rows come as JSON.", builds_page_1=True))
    return [strategy for strategy in strategies if strategy.is_safe_for(source.url)]


def _find_page_count(page: HtmlPage) -> tuple[str, int]:
    """Return a selector for the number of pages that the text states, and that number, or ("", 0)."""
    text = page.get_text(page.root)
    for pattern in _PAGE_COUNT_PATTERNS:
        if len(counts := set(re.findall(pattern, text))) == 1:
            return f"re:{pattern}", int(counts.pop()[:9])
    return "", 0


def _has_script_driven_pager(page: HtmlPage) -> bool:
    """Return whether there are signs of more pages that only a script can reach.

    The signs are a "next" button that has a handler but no URL, page numbers that are not links, or a page count in a
    script. On a last page the button is there too, but it is disabled and has no handler.
    """
    for button in page.root.iter("a", "button"):
        has_handler = button.get("onclick") or button.get("data-page")
        has_url = not button.get("href", "#").startswith(("#", "javascript"))
        if has_handler and not has_url and is_next_label(page.get_text(button)):
            return True
    texts = map(page.get_text, select_all("xpath://*[contains(@class, 'pag')]", page.root))
    return any(map(_FIRST_PAGE_NUMBERS.match, texts)) or bool(_SEVERAL_PAGES.search(page.scripts))


def _add_total(strategy: PaginationStrategy, selector: str) -> PaginationStrategy:
    """Return `strategy` with `selector` as its `total` page count, if it builds its own requests and has no total.

    It needs one because a site may return anything past its last page.
    """
    keys = strategy.pages.keys()
    needs_total = keys & {"url", "submit"} and not keys & {"total", "total_items"}
    return replace(strategy, pages=strategy.pages | {"total": selector}) if needs_total else strategy


def _iter_link_strategies(page: HtmlPage, pager: PagerLinks) -> Iterator[PaginationStrategy]:
    """Yield the strategies that a pager's ordinary links allow.

    Following the "next" link comes first, because that still works where page numbers count down or shift.
    """
    next_links = [link for link in pager.next_links if not link.is_scripted]
    numbered_link = pager.by_number.get(pager.current_number + 1)
    # `pages.next` cannot follow a link to a script's route.
    followable = [link for link in next_links if "#" not in page.resolve(link.target)]
    by_label = (
        selector for link in followable if link is not numbered_link for selector in _iter_label_selectors(link)
    )
    if next_links and (selector := _choose_next_selector(page, by_label, next_links[0])):
        yield PaginationStrategy({"next": selector}, "The link to the next page.")

    urls = {
        number: page.resolve(link.target)
        for number, link in pager.by_number.items()
        if number > 1 and not link.is_scripted
    }
    if not urls and next_links:
        urls = {2: page.resolve(next_links[0].target)}
    template = derive_template(urls) if urls and all(urls.values()) else None
    # If the only example is a page 2 whose URL has a 1, the numbers may count down and not up from 0.
    is_reliable = template and (len(urls) > 1 or "{page}" in template["url"])
    if template and is_reliable:
        yield PaginationStrategy(template, "The pages are numbered.")
    if numbered_link and numbered_link in followable:
        selector = _choose_next_selector(page, _iter_position_selectors(numbered_link), numbered_link)
        if selector:
            yield PaginationStrategy({"next": selector}, "The link after the current page's number.")
    if template and not is_reliable:
        yield PaginationStrategy(template, "The pages are numbered.")

    for head_link in page.root.iterfind("head/link[@rel='next']"):
        if not next_links and "page" in head_link.get("href", ""):
            yield PaginationStrategy({"next": "link[rel=next]"}, "The page's head names the next one.")


def _choose_next_selector(page: HtmlPage, selectors: Iterator[str], link: PageLink) -> str | None:
    """Return the first of `selectors` whose matches all lead to the same URL as `link`, or None if none does.

    If the link's URL is in an attribute other than href, "@attribute" is appended to the selector.
    """
    for selector in selectors:
        elements = select_all(selector, page.root)
        if link.attribute:
            hrefs = [element.get(link.attribute, "") for element in elements]
        else:
            hrefs = [href for element in elements for _, href in iter_links(element)]
        if set(map(page.resolve, hrefs)) == {page.resolve(link.target)}:
            return f"{selector}@{link.attribute}" if link.attribute else selector
    return None


def _iter_label_selectors(link: PageLink) -> Iterator[str]:
    """Yield selectors that identify a "next" link by its meaning: its rel, "next" class, label, icon or text.

    Its other classes and its position are not used, because on page 2 they may belong to the "previous" link.
    """
    element, tag = link.element, get_selector_tag(link.element)
    ancestors = get_self_and_ancestors(element)[1:4]
    selectors = [f"{tag}[rel=next]"] if element.get("rel") == "next" else []
    selectors += [f"{tag}.{name}" for name in get_next_classes(element) if is_stable_name(name)]
    for parent in ancestors[:1]:
        parent_tag = get_selector_tag(parent)
        selectors += [f"{parent_tag}.{name} {tag}" for name in get_next_classes(parent) if is_stable_name(name)]
    selectors += [
        f"{tag}[{name}='{text}']" for name, text in get_label_attributes(link).items() if _is_fixed_label(text)
    ]
    for part in element.iterdescendants("*"):
        icons = [name for name in get_stable_classes(part) if any(word in name.lower() for word in _NEXT_ICON_WORDS)]
        selectors += [f"{tag}:has({get_selector_tag(part)}.{name})" for name in icons]
        if part.tag == "img" and is_quotable(file_name := part.get("src", "").rpartition("/")[2]):
            selectors.append(f"{tag}:has(img[src*='{file_name}'])")
    scopes = [name for outer in ancestors if outer.tag not in ("li", "body") for name in get_name_selectors(outer)[:1]]
    yield from selectors
    yield from (f"{scope} {selector}" for scope in scopes for selector in selectors)

    label = max((str(text).strip() for text in element.itertext()), key=len, default="").replace("\xa0", " ")
    label = label.strip("<>«»‹›→←[] ") or label
    if _is_fixed_label(label):
        # Without a scope, :contains('Next') would some day match a row's title. "下一页" is specific enough.
        yield from (f"{scope} {tag}:contains('{label}')" for scope in scopes)
        if "页" in label:
            yield f"{tag}:contains('{label}')"
    if _is_fixed_label(text := " ".join("".join(map(str, element.itertext())).split())):
        yield f"xpath://{tag}[normalize-space()='{text}']"


def _is_fixed_label(label: str) -> bool:
    """Return whether a label can be quoted in a selector, and has no number that would change from page to page."""
    return is_quotable(label) and not any(char.isdigit() for char in label)


def _iter_position_selectors(link: PageLink) -> Iterator[str]:
    """Yield selectors that identify a numbered link as the one directly after the current page's number."""
    if link.element.tag == "option":
        yield "option[selected] + option"
    for step in get_self_and_ancestors(link.element)[:2]:
        current, parent = next(step.itersiblings("*", preceding=True), None), step.getparent()
        if current is None or parent is None:
            continue
        tag, scopes = get_selector_tag(current), get_name_selectors(parent)
        following = get_selector_tag(step) if step is link.element else f"{get_selector_tag(step)} a"
        classes = current.get("class", "").split() if is_marked_current(current) else []
        classes = [name for name in classes if name.isidentifier() and name not in step.get("class", "").split()]
        for name in classes:
            yield from (f"{scope} {tag}.{name} + {following}" for scope in scopes)
            yield f"{tag}.{name} + {following}"
        if not classes and current.tag != step.tag:
            yield from (f"{scope} {tag} + {following}" for scope in scopes)


def _iter_script_strategies(page: HtmlPage, pager: PagerLinks) -> Iterator[PaginationStrategy]:
    """Yield the strategies for a pager whose links call scripts, such as goPage(2) or __doPostBack('pager', '2')."""
    next_number = pager.current_number + 1
    calls = (parse_script_call(link.target) for link in pager.next_links if link.is_scripted)
    for call in dict.fromkeys(filter(None, calls)):
        if call.name == "__doPostBack" and len(call.arguments) == 2:
            yield _build_postback_strategy(call, next_number)
            continue
        if call.url and (url := page.resolve(call.url)) and (pages := derive_template({next_number: url})):
            yield PaginationStrategy(pages, f"The address that {call.name}() is given.")
        function = ScriptFunction(page.scripts, call)
        for number, placeholder in ((next_number, "{page}"), (next_number - 1, "{page0}")):
            if str(number) in call.arguments:
                position = call.arguments.index(str(number))
                for template in function.iter_url_templates({position: placeholder}):
                    pages = {"url": resolve_template(page.base_url, template)}
                    yield PaginationStrategy(pages, f"The address that {call.name}() goes to.")
                yield from _iter_form_strategies(page, function.find_assigned_field(position), placeholder)
                break
    if pager.next_links:
        yield from _iter_form_strategies(page, None, "{page}")


def _build_postback_strategy(call: ScriptCall, next_number: int) -> PaginationStrategy:
    """Return the strategy that repeats an ASP.NET __doPostBack() call for each page."""
    target, argument = call.arguments
    form = {"__EVENTTARGET": target, "__EVENTARGUMENT": argument}
    pages = {"submit": "input[name=__VIEWSTATE]", "form": form}
    if argument == f"Page${next_number}":
        form["__EVENTARGUMENT"], pages["next"] = "{next}", _GRID_VIEW_NEXT
    elif argument == str(next_number):
        form["__EVENTARGUMENT"] = "{page}"
    return PaginationStrategy(pages, "ASP.NET: the page's form is posted back.")


def _iter_form_strategies(page: HtmlPage, field: str | None, placeholder: str) -> Iterator[PaginationStrategy]:
    """Yield strategies that submit a form with `placeholder` in the input whose name or id is `field`.

    If `field` is None, each input that is named like a page number gives a strategy, which is marked speculative.
    """
    if page.root.find(".//form") is None:
        return
    # The literal tree is used because a browser's parser empties a <form> that is between the rows of a table.
    for form in page.markup.literal_tree.root.iter("form"):
        for control in form.iter("input", "select"):
            name = control.get("name", "")
            if field:
                is_page_field = field in (name, control.get("id", ""))
            else:
                is_page_field = bool(PAGE_PARAMETER.fullmatch(re.split(r"[.$]", name)[-1]))
            if is_page_field and is_quotable(name):
                yield replace(_build_form_strategy(page, form, name, placeholder), is_speculative=not field)


def _build_form_strategy(page: HtmlPage, form: Element, name: str, placeholder: str) -> PaginationStrategy:
    if form.get("method", "").lower() == "post":
        return PaginationStrategy(
            {"submit": f"[name='{name}']", "form": {name: placeholder}}, "The pager posts a form."
        )
    hidden = [
        (field.get("name", ""), field.get("value", "")) for field in form.iterfind(".//input[@type='hidden'][@name]")
    ]
    action = page.resolve(form.get("action", "")).partition("?")[0]
    url = f"{action}?{urlencode(hidden, encoding=page.source.form_encoding, errors='xmlcharrefreplace')}"
    return PaginationStrategy({"url": set_parameter(url, name, placeholder)}, "The pager sends a form.")


def _iter_cms_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield pagination strategies for a page that has the pager script of the TRS, UCAP or Hanweb CMS."""
    url, markup = page.source.url, page.source.text
    if match := _TRS.search(markup):
        template = resolve_template(url, f"{match[1]}_{{page0}}.{match[2]}")
        pages = {"url": template, "total": r"re:createPageHTML\(\D*(\d+)"}
        yield PaginationStrategy(pages, "TRS: a script writes the pager.")
    elif match := _UCAP.search(markup):
        template = resolve_template(url, f"{match[1]}_{{page}}.{match[2]}")
        pages = {"url": template, "total": r"re:createPageHTML\([^,]*,\s*(\d+)"}
        yield PaginationStrategy(pages, "A script writes the pager.")
    elif _TRS_INLINE.search(markup) and (match := STATIC_PAGE_URL.fullmatch(url)):
        extension_in_script = re.search(r"""\+\s*["']\.?(s?html?)\b""", markup)
        extension = match[4] or (extension_in_script[1] if extension_in_script else "html")
        template = f"{escape_braces(match[1])}{match[2] or 'index'}_{{page0}}.{extension}"
        pages = {"url": template, "total": r"re:countPage\s*=\s*(\d+)"}
        yield PaginationStrategy(pages, "TRS: a script writes the pager.")
    if "dataproxy.jsp" in markup:
        yield from _iter_hanweb_strategies(page)


def _iter_hanweb_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield the strategies that request rows from the Hanweb CMS's dataproxy.jsp, by row range or page number."""
    markup = page.source.text
    proxies = list(_HANWEB_PROXY.finditer(markup))
    if options := _HANWEB_OPTIONS.search(markup):
        form = {name: "".join(values) for name, *values in _HANWEB_OPTION.findall(options[0])}
    else:
        query = next((proxy[2] for proxy in proxies if proxy[2]), "").replace("&amp;", "&")
        form = {name: value for name, value in parse_qsl(query) if name not in ("page", "startrecord", "endrecord")}
    if proxies and form:
        size = int(match[1]) if (match := re.search(r"perPage\s*:\s*([1-9]\d{0,2})", markup)) else 15
        url = resolve_template(page.base_url, f"{proxies[0][1]}?startrecord={{start}}&endrecord={{end}}&perpage={size}")
        pages = {"url": url, "form": form, "size": 3 * size, "total_items": "totalrecord"}
        yield PaginationStrategy(
            pages, "Hanweb: the rows come from a proxy, three pages at a time.", builds_page_1=True
        )
    for proxy in proxies:
        if "page=1&" in (proxy[2] or ""):
            url = set_parameter(page.resolve(proxy[0].replace("&amp;", "&")), "page", "{page}")
            pages, comment = {"url": url, "total": "totalpage"}, "Hanweb: the rows come from a proxy."
            yield PaginationStrategy(pages, comment, is_speculative=True, builds_page_1=True)
