"""Builds the dashboard's saved objects in the format that Kibana 8.9 exports. Later versions migrate them."""

import json
from typing import Any

from sitecrawler.search.server.mapping import INTERNAL_FIELDS

Json = dict[str, Any]

OLDEST_KIBANA = (8, 9)

# Without these versions, Kibana assumes that an object has the oldest format, and runs every migration on it.
_CORE_VERSION = "8.8.0"
_TYPE_VERSIONS = {"index-pattern": "8.0.0", "search": "8.0.0", "lens": "8.9.0", "dashboard": "8.9.0"}

_TIME_FIELD = "date"
# Kibana's default range is the last 15 minutes. No page is dated before 1971, but a notice may have a future date.
_ALL_TIME = {"from": "1970-01-01T00:00:00.000Z", "to": "now+1y"}
_UNFILTERED = {"language": "kuery", "query": ""}
_MAX_BARS = 20


def build_saved_objects(alias: str) -> list[Json]:
    """Return a data view, a saved search, three bar charts and a dashboard for the index called `alias`."""
    view = _data_view(alias)
    search = _saved_search(alias, view)
    over_time = _bar_chart(alias, view, "Pages over time", _date_histogram(), "bar")
    by_site = _bar_chart(alias, view, "Pages by site", _top_values("site", "Site"), "bar_horizontal")
    by_list = _bar_chart(alias, view, "Pages by list", _top_values("lists", "List"), "bar_horizontal")
    dashboard = _dashboard(alias, rows=[[over_time], [by_site, by_list], [search]])
    return [view, search, over_time, by_site, by_list, dashboard]


def _data_view(alias: str) -> Json:
    attributes = {
        # The title is the pattern. A wildcard would also match an index that is being rebuilt, and count pages twice.
        "title": alias,
        "timeFieldName": _TIME_FIELD,
        "allowNoIndex": True,
        # Discover would otherwise fetch each page's text several times.
        "sourceFilters": json.dumps([{"value": pattern} for pattern in INTERNAL_FIELDS]),
    }
    return _saved_object("index-pattern", alias, "view", attributes, [])


def _saved_search(alias: str, view: Json) -> Json:
    reference_name = "kibanaSavedObjectMeta.searchSourceJSON.index"
    attributes = {
        "title": f"Pages ({alias})",
        "description": "The newest pages first.",
        "columns": ["title", "site", "lists", "url"],
        "sort": [[_TIME_FIELD, "desc"]],
        "timeRestore": True,
        "timeRange": _ALL_TIME,
        "kibanaSavedObjectMeta": _search_source(indexRefName=reference_name),
    }
    return _saved_object("search", alias, "pages", attributes, [_reference(reference_name, view)])


def _bar_chart(alias: str, view: Json, title: str, buckets: Json, series_type: str) -> Json:
    count = _column("count", "___records___", "Pages") | {"dataType": "number", "scale": "ratio", "isBucketed": False}
    data = {"columns": {"buckets": buckets, "count": count}, "columnOrder": ["buckets", "count"]}
    bars = {"layerId": "pages", "layerType": "data", "seriesType": series_type}
    attributes = {
        "title": f"{title} ({alias})",
        "description": "",
        "visualizationType": "lnsXY",
        "state": {
            "query": _UNFILTERED,
            "filters": [],
            "datasourceStates": {"formBased": {"layers": {"pages": data}}},
            "visualization": {
                "preferredSeriesType": series_type,
                "layers": [bars | {"xAccessor": "buckets", "accessors": ["count"]}],
                "legend": {"isVisible": False, "position": "right"},
                "valueLabels": "hide",
            },
        },
    }
    # Lens finds a layer's data view by this name, which ends in the layer's id.
    references = [_reference("indexpattern-datasource-layer-pages", view)]
    return _saved_object("lens", alias, title.lower().replace(" ", "-"), attributes, references)


def _date_histogram() -> Json:
    return _column("date_histogram", _TIME_FIELD, "Published, or first seen") | {
        "dataType": "date",
        "scale": "interval",
        "isBucketed": True,
        "params": {"interval": "auto", "includeEmptyRows": True, "dropPartials": False},
    }


def _top_values(field: str, label: str) -> Json:
    largest_first = {"orderBy": {"type": "column", "columnId": "count"}, "orderDirection": "desc"}
    return _column("terms", field, label) | {
        "dataType": "string",
        "scale": "ordinal",
        "isBucketed": True,
        "params": largest_first | {"size": _MAX_BARS, "otherBucket": True, "parentFormat": {"id": "terms"}},
    }


def _column(operation: str, field: str, label: str) -> Json:
    return {"operationType": operation, "sourceField": field, "label": label, "customLabel": True}


def _dashboard(alias: str, rows: list[list[Json]]) -> Json:
    """Return a dashboard that shows the saved objects in `rows`, with equal widths within each row."""
    full_width, height = 48, 15
    panels, references = [], []
    for row_number, row in enumerate(rows):
        width = full_width // len(row)
        for column, saved in enumerate(row):
            panel = f"{row_number}-{column}"
            panels.append(
                {
                    "version": _TYPE_VERSIONS["dashboard"],
                    "type": saved["type"],
                    "panelIndex": panel,
                    "panelRefName": f"panel_{panel}",
                    "gridData": {"i": panel, "x": column * width, "y": row_number * height, "w": width, "h": height},
                    "embeddableConfig": {},
                }
            )
            references.append(_reference(f"{panel}:panel_{panel}", saved))
    attributes = {
        "title": f"Crawled pages ({alias})",
        "description": "Installed by sitecrawler, which overwrites it. To change it, save a copy.",
        "panelsJSON": json.dumps(panels),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "timeRestore": True,
        "timeFrom": _ALL_TIME["from"],
        "timeTo": _ALL_TIME["to"],
        "kibanaSavedObjectMeta": _search_source(),
    }
    return _saved_object("dashboard", alias, "dashboard", attributes, references)


def _search_source(**extra: str) -> Json:
    return {"searchSourceJSON": json.dumps({"query": _UNFILTERED, "filter": [], **extra})}


def _saved_object(kind: str, alias: str, name: str, attributes: Json, references: list[Json]) -> Json:
    return {
        "type": kind,
        "id": f"sitecrawler-{alias}-{name}",
        "coreMigrationVersion": _CORE_VERSION,
        "typeMigrationVersion": _TYPE_VERSIONS[kind],
        "attributes": attributes,
        "references": references,
    }


def _reference(name: str, target: Json) -> Json:
    return {"name": name, "type": target["type"], "id": target["id"]}
