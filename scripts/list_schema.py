"""Prints the JSON Schema of a YAML list config, for editors.

python -m scripts.list_schema > configs/list.schema.json
"""

import json
from typing import Any

from sitecrawler.config.lists import ListConfig


def list_schema() -> dict[str, Any]:
    schema = _without_titles(ListConfig.model_json_schema())
    # Any key may be left to the entries of `lists`, or come from beside it.
    for model in (schema, *schema["$defs"].values()):
        model.pop("required", None)
    schema["$defs"]["List"] = {key: schema[key] for key in ("type", "additionalProperties", "properties")}
    entries = {"description": "Several lists of one site, each overriding the keys above.", "type": "array"}
    schema["properties"] = schema["properties"] | {"lists": entries | {"items": {"$ref": "#/$defs/List"}}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "sitecrawler list config", **schema}


def _without_titles(node: Any, is_named: bool = False) -> Any:
    """Remove pydantic's generated titles, which say nothing, and its defaults, which the descriptions give."""
    if not isinstance(node, dict):
        return [_without_titles(each) for each in node] if isinstance(node, list) else node
    kept = {key: value for key, value in node.items() if is_named or key not in ("title", "default")}
    return {key: _without_titles(value, key == "properties") for key, value in kept.items()}


if __name__ == "__main__":
    print(json.dumps(list_schema(), indent=2))
