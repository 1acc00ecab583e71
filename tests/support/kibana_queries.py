"""Turns what is typed in Kibana's search bar into the query that Kibana sends, following its kbn-es-query package.

Of KQL it knows `and`, `not`, fields, ranges, quotes and wildcards.
"""

import re

_CLAUSE = re.compile(r'(?P<not>not )?(?:(?P<field>[^\s:"]+)(?P<operator>:| [<>]=? ))?(?P<value>.+)')
_BOUNDS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}


def from_lucene(text):
    return {"query_string": {"query": text, "analyze_wildcard": True}}


def from_kql(text):
    clauses = [_CLAUSE.fullmatch(clause) for clause in text.split(" and ")]
    return {
        "bool": {
            "filter": [_convert(clause) for clause in clauses if not clause["not"]],
            "must_not": [_convert(clause) for clause in clauses if clause["not"]],
        }
    }


def _convert(clause):
    field, value, is_quoted = clause["field"], clause["value"].strip('"'), clause["value"].startswith('"')
    if bound := _BOUNDS.get((clause["operator"] or "").strip()):
        return {"range": {field: {bound: value}}}
    if value == "*":
        return {"exists": {"field": field}}
    if "*" in value and not is_quoted:
        escaped = re.sub(r'[-+=&|><!(){}[\]^"~?:\\/]', r"\\\g<0>", value)
        return {"query_string": {"query": escaped} | ({"fields": [field]} if field else {})}
    if field:
        return {"match_phrase" if is_quoted else "match": {field: value}}
    return {"multi_match": {"type": "phrase" if is_quoted else "best_fields", "query": value, "lenient": True}}
