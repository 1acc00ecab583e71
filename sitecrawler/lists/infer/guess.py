"""What a reply suggests for a config, be it a page, a feed or JSON. It runs in the sandbox."""

from collections.abc import Iterator
from dataclasses import replace

from sitecrawler.config.list_values import NAMED_UNWRAPS
from sitecrawler.exceptions import NoListError
from sitecrawler.extract.nodes import MarkupNode
from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.infer.api_ways import api_ways
from sitecrawler.lists.infer.draft import ConfigGuess, names_a_variable
from sitecrawler.lists.infer.feeds import guess_feed
from sitecrawler.lists.infer.page import HtmlPage
from sitecrawler.lists.infer.reading import NO_ADDRESSES
from sitecrawler.lists.infer.records import find_records, members
from sitecrawler.lists.infer.survey import ListFinder


def guess_config(document: PageSource, example: str | None = None) -> ConfigGuess:
    """`example` is a title on the list that is meant. Raises NoListError."""
    whole = MarkupNode(document.text, document.headers)
    found = (guess_feed(whole) if whole.is_xml else _guess_json(document, whole, example)) or _guess_page(
        document, whole, example
    )
    if names_a_variable(found.rows.keys):
        raise NoListError("Its rows can be named only with ${…}, which a config takes for a variable.")
    return replace(found, ways=[way for way in found.ways if way.is_safe_from(document.url)])


def _guess_page(document: PageSource, whole: MarkupNode, example: str | None) -> ConfigGuess:
    surveys = [(unwrap, ListFinder(HtmlPage(document, markup), example)) for unwrap, markup in _views(whole)]
    unwrap, survey = next(((unwrap, each) for unwrap, each in surveys if not each.objection), surveys[-1])
    found = survey.guess()
    return replace(found, rows=replace(found.rows, unwrap=unwrap))


def _views(whole: MarkupNode) -> Iterator[tuple[str | None, MarkupNode]]:
    """Hanweb has its rows in CDATA, within a script or as XML."""
    if "<record>" in whole.source or (whole.is_xml and "<![CDATA[" in whole.source):
        yield "cdata", _unwrapped(whole, "cdata")
    yield None, whole


def _guess_json(document: PageSource, whole: MarkupNode, example: str | None) -> ConfigGuess | None:
    """None if it is not JSON."""
    if whole.source.lstrip()[:1] == "<":
        return None
    unwrap = "jsonp" if whole.data is None else None
    if not isinstance(data := (_unwrapped(whole, unwrap) if unwrap else whole).data, dict | list):
        return None
    if records := find_records(data, document.url, example):
        rows, count = records
        ways, least = api_ways(document, data, count)
        return ConfigGuess(replace(rows, unwrap=unwrap), ways, least, [NO_ADDRESSES] * (not rows.has_details))

    # jpaas has a page's HTML as a value.
    for path, value in members(data):
        if not unwrap and isinstance(value, str) and "</a>" in value:
            found = ListFinder(HtmlPage(document, MarkupNode(value)), example).guess()
            ways, _ = api_ways(document, data, 1)
            ways = [way for way in ways if "size" not in way.pages] + found.ways
            return replace(found, rows=replace(found.rows, unwrap=f"json:{path}"), ways=ways)
    wanted = f'"{example}"' if example else "a title, and a link or an id and a date"
    raise NoListError(f"It is JSON, with no array of objects that have {wanted}.")


def _unwrapped(whole: MarkupNode, name: str) -> MarkupNode:
    return MarkupNode("\n".join(node.source for node in whole.select(NAMED_UNWRAPS[name])))
