"""Prints the JSON Schema of a YAML list config, for editors.

python -m scripts.list_schema > configs/list.schema.json
"""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

from sitecrawler.config import lists


def list_schema() -> dict[str, Any]:
    schema = _without_titles(lists.ListConfig.model_json_schema())
    for name, model in {"ListConfig": schema, **schema["$defs"]}.items():
        _describe_keys(model, name)
    # Any key may be left to the entries of `lists`, or come from beside it.
    for model in (schema, *schema["$defs"].values()):
        model.pop("required", None)
    schema["$defs"]["List"] = {key: schema[key] for key in ("type", "additionalProperties", "properties")}
    entries = {"description": "Several lists of one site, each overriding the keys above.", "type": "array"}
    schema["properties"] = schema["properties"] | {"lists": entries | {"items": {"$ref": "#/$defs/List"}}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "sitecrawler list config", **schema}


def _describe_keys(schema: dict[str, Any], model_name: str) -> None:
    """Give each key the docstring below its field. Pydantic could, but would then parse the source in every run."""
    model = getattr(lists, model_name)
    for statement, following in pairwise(ast.parse(inspect.getsource(model)).body[0].body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                key = model.model_fields[name].alias or name
                described = schema["properties"][key] | {"description": inspect.cleandoc(docstring)}
                schema["properties"][key] = dict(sorted(described.items()))


def _without_titles(node: Any, is_named: bool = False) -> Any:
    """Remove pydantic's generated titles, which say nothing, and its defaults, which the descriptions give."""
    if not isinstance(node, dict):
        return [_without_titles(each) for each in node] if isinstance(node, list) else node
    kept = {key: value for key, value in node.items() if is_named or key not in ("title", "default")}
    return {key: _without_titles(value, key == "properties") for key, value in kept.items()}


if __name__ == "__main__":
    print(json.dumps(list_schema(), indent=2))
