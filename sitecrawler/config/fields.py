"""Validates the `fields` and `types` that a list's config and the rules of a crawl share.

A validator raises ValueError with a reason, to which the config's reader adds the file, the line and the key.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from pydantic import PlainValidator, ValidationError
from pydantic_core import InitErrorDetails

from sitecrawler.config.clock import DATE_PLACEHOLDER
from sitecrawler.config.reader import LocatedText
from sitecrawler.config.values import check_selector_quotes, suggest_name
from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType, check_fact_name
from sitecrawler.extract.selection.selectors import (
    PLACEHOLDER,
    FieldTemplate,
    Selector,
    SelectorLanguage,
    parse_selector,
)


def check_field_templates(fields: dict[str, Selector | FieldTemplate], inherited: Iterable[str]) -> None:
    """Raise ValueError if a template uses a field that will have no value when the template is filled.

    A template may use `url`, `title`, the `inherited` names, any selected field and any earlier template.
    """
    known = {"url", "title", *inherited} | {name for name, field in fields.items() if isinstance(field, Selector)}
    for name, field in fields.items():
        if isinstance(field, FieldTemplate):
            for used in PLACEHOLDER.findall(DATE_PLACEHOLDER.sub(r"{\1}", field.text)):
                if used not in known:
                    raise ValueError(f'the template of "{name}" has {{{used}}}, but there is no such field')
        known.add(name)


def build_label(text: object) -> str:
    """Return a selector in quotes for error messages, with its file, line and config key if it carries them."""
    return f'{text.location}: "{text.key}: {text}"' if isinstance(text, LocatedText) else f'"{text}"'


def parse_config_selector(text: object) -> Selector:
    if not isinstance(text, str):
        raise ValueError("expected a selector")
    selector = parse_selector(str(text), build_label(text))
    if selector.language is SelectorLanguage.CSS:
        check_selector_quotes(text)
    return selector


def _parse_field(value: object) -> Selector | FieldTemplate:
    if not isinstance(value, dict):
        return parse_config_selector(value)
    if value.keys() != {"template"} or not isinstance(value["template"], str):
        raise ValueError("expected a selector, or {template: '/view/{id}'}")
    return FieldTemplate(str(value["template"]))


def parse_type(name: str, text: object, field_names: Collection[str]) -> FactType:
    """Return the type that `text` gives to the field `name`. Raise ValueError if that field cannot have it."""
    if name not in field_names:
        if name in ("url", "title", "published"):
            raise ValueError(f'"{name}" is a part of every record, and takes no type')
        advice = suggest_name(name, field_names, "fields") if field_names else "Give it a selector first."
        raise ValueError(f'there is no field "{name}". {advice}')
    check_fact_name(name)
    if not isinstance(text, str) or text.strip().lower() not in list(FactType):
        raise ValueError("a type is number, money, date or text")
    fact_type = FactType(text.strip().lower())
    if not (fixed := PROCUREMENT_TYPES.get(name, fact_type)).agrees_with(fact_type):
        raise ValueError(f'"{name}" is {fixed} on every procurement notice. Give it that type, or another name')
    return fact_type


def parse_types(types: object, field_names: Collection[str]) -> dict[str, FactType]:
    """Return a config's `types`. An error is raised under the name at fault, so that the message has its line."""
    if not isinstance(types, Mapping):
        raise ValueError('expected lines of "field: type", indented under it')
    parsed = {}
    for name, text in types.items():
        try:
            parsed[name] = parse_type(name, text, field_names)
        except ValueError as error:
            details = InitErrorDetails(type="value_error", loc=(name,), input=text, ctx={"error": error})
            raise ValidationError.from_exception_data("types", [details]) from None
    return parsed


SelectorValue = Annotated[Selector, PlainValidator(parse_config_selector, json_schema_input_type=str)]
FieldsValue = dict[
    str, Annotated[Selector | FieldTemplate, PlainValidator(_parse_field, json_schema_input_type=str | dict[str, str])]
]
