"""Defines the feed exporter for `-o pages.csv`, whose files are as safe to open as those of `sitecrawler export`."""

import logging
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from itemadapter import ItemAdapter
from scrapy.exporters import CsvItemExporter

from sitecrawler.formatting import BYTE_ORDER_MARK, format_csv_cell

logger = logging.getLogger(__name__)


class SpreadsheetExporter(CsvItemExporter):
    """Writes CSV for Excel: formulas are escaped, and only a new file gets a header line and a byte order mark."""

    def __init__(self, file: BytesIO, **options: Any) -> None:
        is_appending = file.seekable() and file.tell() > 0
        options.setdefault("include_headers_line", not is_appending)
        super().__init__(file, **options)
        # If the first item has set the columns, these are the other keys that later items have had.
        self._unknown_names: set[str] | None = None
        if self.encoding == "utf-8" and not is_appending:
            self.stream.write(BYTE_ORDER_MARK)

    def export_item(self, item: Any) -> None:
        """Write a row. If it has a value with no column, log an error, which fails the run. Scrapy only warns."""
        values = ItemAdapter(item)
        if not self.fields_to_export:
            self.fields_to_export, self._unknown_names = list(values.field_names()), set()
        if self._unknown_names is not None:
            lost = {name for name in values if name not in self.fields_to_export} - self._unknown_names
            if lost:
                self._unknown_names |= lost
                logger.error("The CSV has no column for %s. Name all columns in FEED_EXPORT_FIELDS.", sorted(lost))
        super().export_item(item)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> str:
        return format_csv_cell(value)
