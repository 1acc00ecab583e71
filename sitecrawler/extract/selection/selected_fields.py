"""Reads the fields that a config names, from a list's row or from a page. This runs in the sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode, Node
from sitecrawler.extract.selection.selectors import FieldRule, FieldTemplate, Selector, SelectorLanguage, fill_template


@dataclass(slots=True)
class RuleResults:
    """Holds the fields that a crawl's rules have read from one page, with the types of those that have one."""

    fields: dict[str, str] = field(default_factory=dict)
    types: dict[str, FactType] = field(default_factory=dict)
    # Maps the position of each rule that matches the page to the names of its fields that gave a value.
    found: dict[int, list[str]] = field(default_factory=dict)


def extract_text(node: Node, selector: Selector) -> str:
    """Return the text of a selector's first non-empty match. For JSON, join all matches with commas."""
    if selector.language is SelectorLanguage.JSON:
        return ", ".join(match.text for match in node.select(selector) if match.text)
    match = node.select_first(selector)
    return match.text if match else ""


def extract_fields(
    node: Node, fields: Mapping[str, Selector | FieldTemplate], context: Mapping[str, str]
) -> dict[str, str]:
    """Return the non-empty values of a config's `fields` in `node`. Templates may also use the values in `context`."""
    values = {name: extract_text(node, rule) for name, rule in fields.items() if isinstance(rule, Selector)}
    for name, rule in fields.items():
        known = {**context, **{name: value for name, value in values.items() if value}}
        if isinstance(rule, FieldTemplate) and rule.can_fill(known):
            values[name] = fill_template(rule.text, known)
    return {name: values[name] for name in fields if values.get(name)}


def apply_rules(rules: Sequence[FieldRule], title: str, source: PageSource) -> RuleResults:
    """Read a page's fields by every rule that matches its URL. Of two values for one name, the earlier rule's stays."""
    url, page, results = source.url, MarkupNode(source.text, source.headers), RuleResults()
    # People write 新闻 in a pattern, where the URL has %E6%96%B0%E9%97%BB.
    url_forms = [Node(form) for form in {url, unquote(url)}]
    for position, rule in enumerate(rules):
        if not any(form.select(rule.match) for form in url_forms):
            continue
        values = extract_fields(page, rule.fields, {"url": url, "title": title})
        results.found[position] = list(values)
        added = {name: text for name, text in values.items() if name not in results.fields}
        results.fields |= added
        results.types |= {name: rule.types[name] for name in added if name in rule.types}
    return results
