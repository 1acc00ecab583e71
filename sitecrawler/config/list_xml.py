"""Reads an XML task, the config format of an earlier .NET collector, into the same ListConfigs as a YAML file.

A <Task> holds what its lists share, and each <Item> in it is one list. Element names ignore case, and an empty or
absent element means the default.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote_plus, urljoin

from sitecrawler.config.dotnet import translate
from sitecrawler.config.fields import parse_type
from sitecrawler.config.list_values import has_pagination_placeholder, parse_url, suggest_placeholder
from sitecrawler.config.lists import Detail, ListConfig, Login, Paging, XmlTaskOptions, get_field_names
from sitecrawler.config.loading import ConfigSource, SkippedList
from sitecrawler.config.reader import XmlElement, read_xml
from sitecrawler.config.values import end_sentence, parse_encoding, reject_curly_quotes, suggest_name
from sitecrawler.config.variables import VariableExpander
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.selection.selectors import FieldTemplate, Selector, SelectorLanguage
from sitecrawler.extract.text import normalize_space

T = TypeVar("T")

_ALLOWED_CHILDREN = {
    "Task": "TaskName TaskHost CollectModel DefaultEncode RequestMethod HasCookie Insecure ListPage CheckLogin "
    "PageContent Types Item",
    "ListPage": "TotalPageRegex TotalPageMark ContentResultRegex ListPageUrlRegex",
    "CheckLogin": "LoginUrl LoginData LoginMark",
    "PageContent": "PageEncode CollectCountMax IsSaveAsFile IsSaveDataBase PageTitleRegex PageContentRegex "
    "PageInfoRegex",
    "Item": "Title NotCollect ResetCollect Location StartUrl PageList Parameters FormDate FormData",
}
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
# Maps the placeholders of a task to those of a ListConfig.
_PLACEHOLDERS = {
    "limit": "size",
    "currentPage": "page",
    "startNumber": "start",
    "endNumber": "end",
    "totalRecord": "total_items",
    "totalPage": "total",
}
_PLACEHOLDERS_BY_LOWER = {name.lower(): name for name in _PLACEHOLDERS}
_TASK_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
# A placeholder that is a whole query parameter, as in ?{limit}&a=1, is short for limit={limit}.
_BARE_PLACEHOLDER = re.compile(r"(?:^|(?<=[?&]))\{(\w+)\}(?=&|$)")
_WHITE_SPACE_HINT = (
    r"It runs with IgnorePatternWhitespace: a space in it matches nothing, and # starts a comment. Write \s and \#."
)


def read_xml_lists(path: Path) -> Iterator[ListConfig | SkippedList]:
    """Yield a config for each <Item> in the file, or a SkippedList if it has <NotCollect>. Raises ConfigError."""
    root = read_xml(path)
    if root.name.lower() != "task":
        raise ConfigError(f"{root.location}: the root of a list config is <Task>, not <{root.name}>.")
    task = _TaskElement("Task", root)
    items = task.find_all("Item")
    if not items:
        raise task.error("has no <Item>, so there is no list to collect")
    for item in items:
        name = normalize_space(item["Title"].text or task["TaskName"].text or path.stem)
        yield SkippedList(name) if item["NotCollect"].get_bool() else _ItemReader(task, item).build_config(name, path)


class _TaskElement:
    """Wraps an element of an XML list config, rejects unknown children, and reads its text as a typed value."""

    def __init__(self, name: str, element: XmlElement) -> None:
        self.name = name
        self.location = element.location
        self.raw_text = element.text
        self.text = element.text.strip()
        self.attributes = element.attributes
        # Names, markers and regexes hold a site's own words, which may well be in curly quotes.
        if name not in ("TaskName", "Title", "LoginMark") and not name.endswith("Regex"):
            reject_curly_quotes(self.text, self.location)
        self.children: list[_TaskElement] = [_TaskElement(self._identify(child), child) for child in element.children]
        if self.attributes and name != "Parameters":
            raise self.error("takes no attributes. Give each setting as an element")

    def __getitem__(self, name: str) -> "_TaskElement":
        """Return the only child of this name, or an empty element if there is none. Raise ConfigError for two."""
        children = self.find_all(name)
        if len(children) > 1:
            raise children[1].error("is given twice")
        return children[0] if children else _TaskElement(name, XmlElement(name, self.location))

    def find_all(self, name: str) -> "list[_TaskElement]":
        return [child for child in self.children if child.name == name]

    def error(self, problem: str) -> ConfigError:
        """Return an error whose message is this element's location and name, followed by `problem`."""
        return ConfigError(end_sentence(f"{self.location}: <{self.name}> {problem}"))

    def parse(self, parser: Callable[[str], T], text: str | None = None) -> T:
        """Apply `parser` to `text`, or else to the element's text, and turn its ValueError into a ConfigError."""
        try:
            return parser(self.text if text is None else text)
        except ValueError as error:
            raise ConfigError(f"{self.location}: Bad <{self.name}>: {error}.") from None

    def get_choice(self, choices: Mapping[str, T], default: T) -> T:
        by_lower = {name.lower(): value for name, value in choices.items()}
        if self.text and self.text.lower() not in by_lower:
            names = ["true", "false"] if choices is _BOOLEANS else list(choices)
            raise self.error(f'is "{self.text}", but should be {", ".join(names[:-1])} or {names[-1]}')
        return by_lower.get(self.text.lower(), default)

    def get_bool(self, default: bool = False) -> bool:
        return self.get_choice(_BOOLEANS, default)

    def get_encoding(self) -> str | None:
        return self.parse(parse_encoding) if self.text.lower() not in ("", "default") else None

    def _identify(self, child: XmlElement) -> str:
        """Return the standard spelling of a child's name, or raise ConfigError if it is not allowed here."""
        if self.name == "Types":  # Its children are named after the user's fields.
            return child.name
        if self.name not in _ALLOWED_CHILDREN:
            raise ConfigError(
                f"{child.location}: <{self.name}> takes text, not <{child.name}>. Put its value in <![CDATA[ … ]]>."
            )
        allowed = _ALLOWED_CHILDREN[self.name].split()
        for name in allowed:
            if name.lower() == child.name.lower():
                return name
        parents = [parent for parent, names in _ALLOWED_CHILDREN.items() if child.name.lower() in names.lower().split()]
        advice = f"It belongs in <{parents[0]}>." if parents else suggest_name(child.name, allowed, "elements")
        raise ConfigError(f"{child.location}: Unknown element <{child.name}> in <{self.name}>. {advice}")


class _TaskRegex:
    """Translates the .NET regex in an element, and makes selectors for its groups."""

    def __init__(self, element: _TaskElement, *, ignore_white_space: bool = False) -> None:
        # White space around a regex on several lines is the editor's, but on one line it may be meant.
        source = element.text if "\n" in element.raw_text else element.raw_text
        translated = element.parse(lambda text: translate(text, ignore_white_space=ignore_white_space), source)
        self.is_given = bool(element.text)
        self.group_names = translated.names
        self._selector = Selector(
            SelectorLanguage.REGEX,
            translated.pattern,
            group=translated.first_group,
            label=f"{element.location}: <{element.name}>",
            caution=_WHITE_SPACE_HINT if ignore_white_space else "",
        )

    def find_group(self, name: str) -> str | None:
        """Return the regex's own spelling of a group's name, ignoring case, or None if it has no such group."""
        return next((group for group in self.group_names if group.lower() == name.lower()), None)

    def select(self, group: str | int | None, *, first_only: bool = False) -> Selector | None:
        """Return a selector for a regex group in every match, or with `first_only` in the first match.

        Return None if `group` is None or the config gives no regex.
        """
        if not self.is_given or group is None:
            return None
        return replace(self._selector, group=group, is_first_only=first_only)

    def select_first(self) -> Selector | None:
        """Return a selector for group 1 of the first match, or all of it if there is no group. None if no regex."""
        return self.select(self._selector.group, first_only=True)


class _ItemReader:
    """Builds the ListConfig of one <Item>.

    In PAGE mode, <Location> is page 1 and <StartUrl> is the template of later pages. In LIST mode, <PageList> is the
    template of all pages.
    """

    def __init__(self, task: _TaskElement, item: _TaskElement) -> None:
        self._task = task
        self._item = item
        self._expander = VariableExpander()
        self._encoding = task["DefaultEncode"].get_encoding()
        self._is_page_mode = task["CollectModel"].get_choice({"LIST": False, "PAGE": True}, not item["PageList"].text)
        self._page_number_in_form = task["ListPage"]["TotalPageMark"].get_choice(
            {"Record": False, "Page": False, "Form": not self._is_page_mode}, False
        )
        is_post = task["RequestMethod"].get_choice({"GET": False, "POST": True}, False)
        self._is_post = is_post or self._page_number_in_form
        self._parameters = _read_parameters(item["Parameters"])

    def build_config(self, name: str, path: Path) -> ListConfig:
        list_page, content = self._task["ListPage"], self._task["PageContent"]
        first_url = self._read_url(self._item["Location"])
        start = first_url if self._is_page_mode else None
        region = _TaskRegex(list_page["ContentResultRegex"], ignore_white_space=True)
        rows = _TaskRegex(list_page["ListPageUrlRegex"])
        if rows.is_given and not rows.find_group("url"):
            raise list_page["ListPageUrlRegex"].error("needs a group (?<url>…) around the link's address")
        fields, detail = _build_row_fields(rows, list_page["ListPageUrlRegex"].location), _read_detail(content)
        # The model's validation is skipped because its errors name YAML keys. The checks here name the elements.
        return ListConfig.model_construct(
            name=name,
            start=start,
            pages=self._read_paging(start),
            unwrap=region.select(0, first_only=self._is_page_mode),
            items=rows.select(0),
            fields=fields,
            detail=detail,
            types=_read_types(self._task["Types"], get_field_names(fields, detail)),
            login=self._read_login(),
            encoding=self._encoding,
            insecure=self._task["Insecure"].get_bool(),
            max_items=content["CollectCountMax"].parse(_parse_whole_number),
            reset=self._item["ResetCollect"].get_bool(),
            task=XmlTaskOptions(
                link_base=first_url,
                post_start_url=self._is_post,
                first_page=1 if self._is_page_mode else self._parameters.get("currentPage", 1),
                cap_end_at_total=True,
                shares_encoding=False,
                save_raw_pages=content["IsSaveAsFile"].get_bool(),
                save_text=content["IsSaveDataBase"].get_bool(default=True),
            ),
            source=ConfigSource(str(path), self._expander.secrets, self._expander.unhashed),
        )

    def _read_paging(self, start: str | None) -> Paging:
        url_element = self._item["StartUrl" if self._is_page_mode else "PageList"]
        # Existing tasks spell this element FormDate, so both spellings are read.
        body_element = self._item["FormDate"] if self._item["FormDate"].text else self._item["FormData"]
        if body_element.text.startswith(('{"', "[")):
            raise body_element.error("takes a=1&amp;b=2. For a JSON body, write the config in YAML with pages.json")
        counter = "page0" if start else "page"
        template = self._translate_placeholders(url_element, counter)
        body = self._translate_placeholders(body_element, counter)
        if template and body and not self._is_post:
            template += ("&" if "?" in template else "?") + body
        url = self._read_url(url_element, template)
        if not url and not start:
            raise url_element.error("is empty, so there is no page to ask for")
        form = self._read_form(body_element, body) if self._is_post else None
        if not has_pagination_placeholder(f"{template} {body}"):
            if self._page_number_in_form and form is not None:
                form[next((name for name in form if name.lower() == "currentpage"), "currentPage")] = ["{page}"]
            elif start and url:
                raise url_element.error("needs {0} in the place of the page's number")

        totals_element = self._task["ListPage"]["TotalPageRegex"]
        totals = _TaskRegex(totals_element, ignore_white_space=True)
        pages, rows = (totals.select(totals.find_group(name)) for name in ("totalPage", "totalRecord"))
        if totals.is_given and not (pages or rows):
            raise totals_element.error("needs a group (?<totalRecord>…) or (?<totalPage>…)")
        size = self._parameters.get("limit")
        return Paging.model_construct(url=url, form=form, size=size, total=pages, total_items=rows)

    def _translate_placeholders(self, element: _TaskElement, counter: str) -> str:
        """Return the element's text with its XML placeholders renamed to YAML's, such as {limit} to {size}.

        {0} becomes the placeholder named `counter`, and a bare ?{limit} becomes ?limit={size}. Raises ConfigError for
        an unknown placeholder, or for one that needs a page size when none is given.
        """

        def add_parameter_name(match: re.Match[str]) -> str:
            name = _PLACEHOLDERS_BY_LOWER.get(match[1].lower())
            return f"{name}={match[0]}" if name else match[0]

        def rename(match: re.Match[str]) -> str:
            if match[1] == "0":
                return f"{{{counter}}}"
            if not (name := _PLACEHOLDERS_BY_LOWER.get(match[1].lower())):
                raise element.error(f"has {match[0]}. {suggest_placeholder(match[1], _PLACEHOLDERS)}")
            if name in ("limit", "startNumber", "endNumber") and "limit" not in self._parameters:
                raise element.error(f"has {match[0]}, which needs <Parameters limit='…'/>")
            return f"{{{_PLACEHOLDERS[name]}}}"

        return _TASK_PLACEHOLDER.sub(rename, _BARE_PLACEHOLDER.sub(add_parameter_name, element.text))

    def _read_url(self, element: _TaskElement, text: str | None = None) -> str | None:
        """Return `text`, or else the element's text, as an absolute URL, or None if it is empty.

        Each `${NAME}` is expanded, and a relative URL is resolved against <TaskHost>. Raises ConfigError if it is bad.
        """
        url = self._expander.expand_url(element.text if text is None else text, element.location)
        if not url:
            return None
        host = self._task["TaskHost"]
        if host.text and not url.lower().startswith(("http://", "https://")):
            url = urljoin(host.parse(parse_url, self._expander.expand_url(host.text, host.location)), url)
        return element.parse(parse_url, url)

    def _read_form(self, element: _TaskElement, text: str, *, is_login: bool = False) -> dict[str, list[str]]:
        """Parse URL-encoded form data, and expand each `${NAME}` in its values, recording it as a secret.

        With `is_login`, a password that is written out is recorded as a secret too.
        """
        form: dict[str, list[str]] = {}
        for pair in filter(None, map(str.strip, text.split("&"))):
            name, _, value = (unquote_plus(part, self._encoding or "utf-8") for part in pair.partition("="))
            value = self._expander.expand_field(value, element.location, name, is_login=is_login)
            form.setdefault(name, []).append(value)
        return form

    def _read_login(self) -> Login | None:
        login = self._task["CheckLogin"]
        if not self._task["HasCookie"].get_bool(default=True):
            return None
        if not (url := self._read_url(login["LoginUrl"])):
            if login["LoginData"].text:
                raise login["LoginUrl"].error("is empty, so <LoginData> has nowhere to go")
            return None
        form = self._read_form(login["LoginData"], login["LoginData"].text, is_login=True)
        return Login(url=url, form=form, ok=login["LoginMark"].text or None)


def _build_row_fields(rows: _TaskRegex, location: str) -> dict[str, Selector | FieldTemplate]:
    """Return a field for each named group of the regex that matches list rows. The group "text" becomes "title"."""
    standard = {"url": "url", "text": "title", "published": "published"}
    return {
        standard.get(group.lower(), group): Selector(SelectorLanguage.GROUP, group, label=f"{location}: group {group}")
        for group in rows.group_names
    }


def _read_detail(content: _TaskElement) -> Detail:
    info = _TaskRegex(content["PageInfoRegex"])
    fields = {name: info.select(name) for name in info.group_names} or {"info": info.select_first()}
    return Detail.model_construct(
        title=_TaskRegex(content["PageTitleRegex"]).select_first(),
        content=_TaskRegex(content["PageContentRegex"]).select_first(),
        fields={name: selector for name, selector in fields.items() if selector},
        encoding=content["PageEncode"].get_encoding(),
    )


def _read_types(element: _TaskElement, field_names: list[str]) -> dict[str, FactType]:
    """Return the types in <Types>, which has an element such as <price>money</price> for each typed field."""
    if element.text:
        raise element.error("takes an element for each field, such as <price>money</price>")
    by_lower = {name.lower(): name for name in field_names}
    types = {}
    for child in element.children:
        name = child.name if child.name in field_names else by_lower.get(child.name.lower(), child.name)
        if element[child.name].text:
            types[name] = child.parse(partial(parse_type, name, field_names=field_names))
    return types


def _read_parameters(element: _TaskElement) -> dict[str, int]:
    """Return the attributes of <Parameters> as numbers, under the standard spelling of their names."""
    values = {}
    for attribute, text in element.attributes.items():
        if not (name := _PLACEHOLDERS_BY_LOWER.get(attribute.lower())):
            raise element.error(f'has "{attribute}". {suggest_name(attribute, _PLACEHOLDERS, "parameters")}')
        if text.strip():
            values[name] = element.parse(_parse_whole_number, text.strip())
    if values.get("limit") == 0:
        raise element.error("has limit='0', but a page holds at least one row")
    return values


def _parse_whole_number(text: str) -> int:
    if text and not text.isdecimal():
        raise ValueError(f'"{text}" is not a whole number')
    return int(text or 0)
