"""Reads and validates the `rules` of a crawl, which say what fields and facts to read from which pages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from sitecrawler.config.fields import FieldsValue, check_field_templates, parse_types
from sitecrawler.config.reader import LocatedDict, LocatedText, XmlElement
from sitecrawler.config.values import (
    end_sentence,
    parse_url_pattern,
    reject_curly_quotes,
    reject_quoting_brackets,
    suggest_name,
    to_clause,
)
from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.selection.selectors import FieldRule, FieldTemplate, Selector, SelectorLanguage


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    match: Annotated[str, AfterValidator(parse_url_pattern)] = ""
    fields: FieldsValue = Field(min_length=1)
    types: dict[str, FactType] = {}

    @field_validator("fields")
    @classmethod
    def _check_templates(cls, fields: FieldsValue) -> FieldsValue:
        check_field_templates(fields, ())
        return fields

    @field_validator("types", mode="before")
    @classmethod
    def _parse_types(cls, types: object, info: ValidationInfo) -> dict[str, FactType]:
        return parse_types(types, info.data.get("fields", {}))


def parse_rules(written: object) -> tuple[FieldRule, ...]:
    """Return the rules that a config file or a spider's `arguments` gives as a list of dicts. Raises ConfigError."""
    rules: list[FieldRule] = []
    types: dict[str, FactType] = {}
    for entry in written if isinstance(written, list | tuple) else [written]:
        if not entry:
            continue
        if not isinstance(entry, Mapping):
            raise ConfigError(f'{_locate(entry)}"rules" takes entries that each have "match" and "fields".')
        rules.append(rule := _parse_rule(entry))
        for name, fact_type in rule.types.items():
            if not (earlier := types.setdefault(name, fact_type)).agrees_with(fact_type):
                problem = f'"{name}" is {earlier} in an earlier rule. A fact has one type, so give it another name.'
                raise ConfigError(_locate(entry["types"][name]) + problem)
    return tuple(rules)


def read_xml_rules(element: XmlElement) -> list[object]:
    """Return the rule in a <rule> element, or those in <rules>, in the form that YAML gives."""
    is_group = element.children and all(child.name.lower() == "rule" for child in element.children)
    return [_convert_element(rule, ("rules",)) for rule in (element.children if is_group else [element])]


def describe_rules(rules: Iterable[FieldRule]) -> list[object]:
    """Return all that decides what the rules read, as JSON values for a hash. Their lines are left out."""

    def describe(field: Selector | FieldTemplate) -> object:
        return field.text if isinstance(field, FieldTemplate) else [field.language, field.expression, field.attribute]

    return [
        [rule.match.expression, [[name, describe(field), rule.types.get(name)] for name, field in rule.fields.items()]]
        for rule in rules
    ]


def _parse_rule(entry: Mapping[str, Any]) -> FieldRule:
    values = _clean(entry)
    for key, value in values.items():
        if key not in _Rule.model_fields:
            advice = suggest_name(key, _Rule.model_fields, "keys")
            raise ConfigError(f'{_locate(value) or _locate(entry)}Unknown key "rules.{key}". {advice}')
    try:
        rule = _Rule.model_validate(values)
    except ValidationError as error:
        raise ConfigError(_describe_error(error.errors()[0], entry)) from None
    reject_quoting_brackets(rule.match, getattr(entry.get("match"), "location", 'Bad "rules.match"'))
    label = f'{_locate(entry.get("match"))}"rules.match: {rule.match}"'
    return FieldRule(Selector(SelectorLanguage.REGEX, rule.match, group=0, label=label), rule.fields, rule.types)


def _clean(value: Any) -> Any:
    """Return a value with its texts stripped and without the empty ones. Raises ConfigError for curly quotes."""
    if isinstance(value, Mapping):
        return {key: cleaned for key, child in value.items() if (cleaned := _clean(child)) != ""}
    if isinstance(value, LocatedText):
        reject_curly_quotes(value, value.location)
        return LocatedText(value.strip(), value.key, value.location)
    return value


def _convert_element(element: XmlElement, keys: Sequence[str]) -> object:
    if element.attributes:
        raise ConfigError(f"{element.location}: give settings as elements, not as attributes.")
    if not element.children:
        return LocatedText(element.text.strip(), ".".join(keys), element.location)
    values = {}
    for child in element.children:
        is_field_name = len(keys) == 2
        key = child.name if is_field_name else child.name.lower()
        if key in values:
            raise ConfigError(f"{child.location}: <{child.name}> is given twice.")
        values[key] = _convert_element(child, (*keys, key))
    return LocatedDict(values, element.location)


def _describe_error(error: ErrorDetails, entry: Mapping[str, Any]) -> str:
    """Return a message for a pydantic error in a rule, with the line, the key and the bad value."""
    value: Any = entry
    place = _locate(entry)
    for key in error["loc"]:
        value = value.get(key) if isinstance(value, Mapping) else None
        place = _locate(value) or place
    name = ".".join(map(str, ("rules", *error["loc"])))
    if error["type"] in ("missing", "too_short"):
        return f'{place}Missing "{name}", the names and selectors of what to read.'
    reasons = {"dict_type": 'expected lines of "key: value", indented under it', "string_type": "expected one regex"}
    subject = f'{name} "{value}"' if isinstance(value, str) else f'"{name}"'
    return end_sentence(f"{place}Bad {subject}: {reasons.get(error['type']) or to_clause(error['msg'])}")


def _locate(value: object) -> str:
    """Return the file and line that a message about this value starts with, or "" if it is from no file."""
    location = getattr(value, "location", "")
    return f"{location}: " if location else ""
