"""Reads an XML task of the .NET collector into the same model as a YAML config."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote_plus, urljoin

from lxml import etree

from sitecrawler.config.dotnet import translate
from sitecrawler.config.list_values import (
    PAGINATION_PLACEHOLDERS,
    PLACEHOLDER,
    FieldTemplate,
    address,
    nearest_placeholder,
)
from sitecrawler.config.lists import ConfigSource, Detail, ListConfig, Login, Paging, SkippedList, XmlTaskOptions
from sitecrawler.config.reader import ConfigElement, parse_xml
from sitecrawler.config.values import encoding_named, suggest_name
from sitecrawler.config.variables import Variables
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.selectors import Selector, SelectorLanguage
from sitecrawler.extract.text import normalize_space

# Each of the task's placeholders, and the model's for it.
_PLACEHOLDERS = {
    "limit": "size",
    "currentPage": "page",
    "startNumber": "start",
    "endNumber": "end",
    "totalRecord": "total_items",
    "totalPage": "total",
}
_SPELT = {name.lower(): name for name in _PLACEHOLDERS}
_TASK_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_WHOLE_PART = re.compile(r"(?:^|(?<=[?&]))\{(\w+)\}(?=&|$)")
_WHITE_SPACE_CAUTION = (
    r"It runs with IgnorePatternWhitespace: a space in it matches nothing, and # starts a comment. Write \s and \#."
)


def read_xml_lists(path: Path) -> Iterator[ListConfig | SkippedList]:
    root = parse_xml(path)
    if (name := etree.QName(root).localname).lower() != "task":
        raise ConfigError(f"{path}:{root.sourceline}: the root of a list config is <Task>, not <{name}>.")
    task = ConfigElement("Task", root, path)
    if not task.all("Item"):
        raise task.error("has no <Item>, so there is no list to collect")
    for item in task.all("Item"):
        name = normalize_space(item["Title"].text or task["TaskName"].text or path.stem)
        yield SkippedList(name) if item["NotCollect"].switch() else _ItemReader(task, item).config(name, path)


class _Regex:
    def __init__(self, element: ConfigElement, *, ignore_white_space: bool = False) -> None:
        # A line break is the editor's, but a space at either end may be meant.
        source = element.text if "\n" in element.exact_text else element.exact_text
        found = element.read(lambda text: translate(text, ignore_white_space=ignore_white_space), source)
        label, caution = f"{element.place}: <{element.name}>", _WHITE_SPACE_CAUTION * ignore_white_space
        self._selector = Selector(
            SelectorLanguage.REGEX, found.pattern, group=found.first_group, label=label, caution=caution
        )
        self.is_given = bool(element.text)
        self.names = found.names

    def name_like(self, wanted: str) -> str | None:
        return next((name for name in self.names if name.lower() == wanted.lower()), None)

    def giving(self, group: str | int | None, *, is_first_only: bool = False) -> Selector | None:
        is_there = self.is_given and group is not None
        return replace(self._selector, group=group, is_first_only=is_first_only) if is_there else None

    def first_group(self) -> Selector | None:
        return self.giving(self._selector.group, is_first_only=True)


class _ItemReader:
    def __init__(self, task: ConfigElement, item: ConfigElement) -> None:
        self._task = task
        self._item = item
        self._variables = Variables()
        self._encoding = _encoding(task["DefaultEncode"])
        self._is_by_page = task["CollectModel"].choice({"LIST": False, "PAGE": True}, not item["PageList"].text)
        self._is_in_form = task["ListPage"]["TotalPageMark"].choice(
            {"Record": False, "Page": False, "Form": not self._is_by_page}, False
        )
        self._is_post = task["RequestMethod"].choice({"GET": False, "POST": True}, False) or self._is_in_form
        self._parameters = _parameters(item["Parameters"])

    def config(self, name: str, path: Path) -> ListConfig:
        listing, content = self._task["ListPage"], self._task["PageContent"]
        location = self._address(self._item["Location"])
        start = location if self._is_by_page else None
        region = _Regex(listing["ContentResultRegex"], ignore_white_space=True)
        rows = _Regex(listing["ListPageUrlRegex"])
        if rows.is_given and not rows.name_like("url"):
            raise listing["ListPageUrlRegex"].error("needs a group (?<url>…) around the link's address")
        # The checks above and below name the task's elements, where the model's would name YAML keys.
        return ListConfig.model_construct(
            name=name,
            start=start,
            pages=self._paging(start),
            unwrap=region.giving(0, is_first_only=self._is_by_page),
            items=rows.giving(0),
            fields=_row_fields(rows, listing["ListPageUrlRegex"]),
            detail=_detail(content),
            login=self._login(),
            encoding=self._encoding,
            insecure=self._task["Insecure"].switch(),
            max_items=content["CollectCountMax"].read(_whole_number),
            reset=self._item["ResetCollect"].switch(),
            task=XmlTaskOptions(
                link_base=location,
                post_start_url=self._is_post,
                first_page=1 if self._is_by_page else self._parameters.get("currentPage", 1),
                cap_end_at_total=True,
                shares_encoding=False,
                save_raw_pages=content["IsSaveAsFile"].switch(),
                save_text=content["IsSaveDataBase"].switch(default=True),
            ),
            source=ConfigSource(str(path), self._variables.secrets, self._variables.unhashed),
        )

    def _paging(self, start: str | None) -> Paging:
        source = self._item["StartUrl" if self._is_by_page else "PageList"]
        body = self._item["FormDate"] if self._item["FormDate"].text else self._item["FormData"]
        if body.text.startswith(('{"', "[")):
            raise body.error("takes a=1&amp;b=2. For a JSON body, write the config in YAML with pages.json")
        counter = "page0" if start else "page"
        text, parts = self._respell(source, counter), self._respell(body, counter)
        if text and parts and not self._is_post:
            text += ("&" if "?" in text else "?") + parts
        url = self._address(source, text)
        if not url and not start:
            raise source.error("is empty, so there is no page to ask for")
        form = self._form(body, parts) if self._is_post else None
        is_turning = bool(PAGINATION_PLACEHOLDERS.intersection(PLACEHOLDER.findall(f"{text} {parts}")))
        if self._is_in_form and form is not None and not is_turning:
            form[next((name for name in form if name.lower() == "currentpage"), "currentPage")] = ["{page}"]
        elif start and url and not is_turning:
            raise source.error("needs {0} in the place of the page's number")

        element = self._task["ListPage"]["TotalPageRegex"]
        totals = _Regex(element, ignore_white_space=True)
        pages, rows = (totals.giving(totals.name_like(name)) for name in ("totalPage", "totalRecord"))
        if totals.is_given and not (pages or rows):
            raise element.error("needs a group (?<totalRecord>…) or (?<totalPage>…)")
        size = self._parameters.get("limit")
        return Paging.model_construct(url=url, form=form, size=size, total=pages, total_items=rows)

    def _respell(self, element: ConfigElement, counter: str) -> str:
        """The element's text with the model's placeholders."""

        def named(found: re.Match[str]) -> str:
            return f"{_SPELT[found[1].lower()]}={found[0]}" if found[1].lower() in _SPELT else found[0]

        def respelt(found: re.Match[str]) -> str:
            if found[1] == "0":
                return f"{{{counter}}}"
            if not (name := _SPELT.get(found[1].lower())):
                raise element.error(f"has {found[0]}. {nearest_placeholder(found[1], _PLACEHOLDERS)}")
            if name in ("limit", "startNumber", "endNumber") and "limit" not in self._parameters:
                raise element.error(f"has {found[0]}, which needs <Parameters limit='…'/>")
            return f"{{{_PLACEHOLDERS[name]}}}"

        return _TASK_PLACEHOLDER.sub(respelt, _WHOLE_PART.sub(named, element.text))

    def _address(self, element: ConfigElement, text: str | None = None) -> str | None:
        if not (text := self._variables.expand_address(element.text if text is None else text, element.place)):
            return None
        host = self._task["TaskHost"]
        if not text.lower().startswith(("http://", "https://")) and host.text:
            text = urljoin(host.read(address, self._variables.expand_address(host.text, host.place)), text)
        return element.read(address, text)

    def _form(self, element: ConfigElement, text: str, *, is_login: bool = False) -> dict[str, list[str]]:
        form: dict[str, list[str]] = {}
        for part in filter(None, map(str.strip, text.split("&"))):
            name, _, value = (unquote_plus(each, self._encoding or "utf-8") for each in part.partition("="))
            form.setdefault(name, []).append(self._variables.expand_sent(value, element.place, name, is_login=is_login))
        return form

    def _login(self) -> Login | None:
        check = self._task["CheckLogin"]
        if not self._task["HasCookie"].switch(default=True):
            return None
        if not (url := self._address(check["LoginUrl"])):
            if check["LoginData"].text:
                raise check["LoginUrl"].error("is empty, so <LoginData> has nowhere to go")
            return None
        form = self._form(check["LoginData"], check["LoginData"].text, is_login=True)
        return Login(url=url, form=form, ok=check["LoginMark"].text or None)


def _row_fields(rows: _Regex, element: ConfigElement) -> dict[str, Selector | FieldTemplate]:
    names = {"url": "url", "text": "title", "published": "published"}
    return {
        names.get(name.lower(), name): Selector(SelectorLanguage.GROUP, name, label=f"{element.place}: group {name}")
        for name in rows.names
    }


def _detail(content: ConfigElement) -> Detail:
    info = _Regex(content["PageInfoRegex"])
    fields = {name: info.giving(name) for name in info.names} or {"info": info.first_group()}
    return Detail.model_construct(
        title=_Regex(content["PageTitleRegex"]).first_group(),
        content=_Regex(content["PageContentRegex"]).first_group(),
        fields={name: selector for name, selector in fields.items() if selector},
        encoding=_encoding(content["PageEncode"]),
    )


def _parameters(element: ConfigElement) -> dict[str, int]:
    values = {}
    for given, text in element.attributes.items():
        if not (name := _SPELT.get(given.lower())):
            raise element.error(f'has "{given}". {suggest_name(given, _PLACEHOLDERS, "parameters")}')
        if text.strip():
            values[name] = element.read(_whole_number, text.strip())
    if values.get("limit") == 0:
        raise element.error("has limit='0', but a page holds at least one row")
    return values


def _encoding(element: ConfigElement) -> str | None:
    return element.read(encoding_named) if element.text and element.text.lower() != "default" else None


def _whole_number(text: str) -> int:
    if text and not text.isdecimal():
        raise ValueError(f'"{text}" is not a whole number')
    return int(text or 0)
