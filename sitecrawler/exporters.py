"""Defines the feed exporter for `-o pages.csv`, whose files are as safe to open as those of `sitecrawler export`."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

from scrapy.exporters import CsvItemExporter

from sitecrawler.formatting import BYTE_ORDER_MARK, format_csv_cell


class SpreadsheetExporter(CsvItemExporter):
    """Writes CSV for Excel: formulas are escaped, and only a new file gets a header line and a byte order mark."""

    def __init__(self, file: BytesIO, **options: Any) -> None:
        is_appending = file.seekable() and file.tell() > 0
        options.setdefault("include_headers_line", not is_appending)
        super().__init__(file, **options)
        if self.encoding == "utf-8" and not is_appending:
            self.stream.write(BYTE_ORDER_MARK)

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> str:
        return format_csv_cell(value)
