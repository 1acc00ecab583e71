"""Tells the rows of data in a page's tables from those that only lay it out, and joins each of them into one line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from selectolax.lexbor import LexborNode

from sitecrawler.extract.main_text.layout import TextBlock, TextLayout

CELL_TAGS = ("td", "th")
ROW_GROUP_TAGS = ("thead", "tbody", "tfoot")

# In a table without header cells, a row that has a cell of more lines than this lays out the page.
_MAX_CELL_LINES = 12
# The same limit for a row with text in only one cell, or for a table's only row with text in several.
_MAX_LONE_CELL_LINES = 3
# Spans are ignored in a table to which they would add more than this many blank cells for each real one.
_MAX_BLANKS_PER_CELL = 20


@dataclass(slots=True)
class TableRow:
    """Holds a <tr> element, its cells, and the block of text of each cell that has any."""

    node: LexborNode
    cells: list[LexborNode]
    blocks: list[TextBlock | None]
    # The blocks of the cells that have text.
    filled: list[TextBlock]
    is_data: bool = False


@dataclass(slots=True)
class Table:
    """Holds a table that has at least one row of data, with all its rows."""

    block: TextBlock
    rows: list[TableRow]

    @property
    def is_grid(self) -> bool:
        """Return True if several rows of data have text in several cells, unlike a bar of buttons or a byline."""
        return sum(row.is_data and len(row.filled) > 1 for row in self.rows) > 1


def find_tables(layout: TextLayout, around: Sequence[int] = ()) -> list[Table]:
    """Return the tables that hold data, inner ones first. Old sites lay out whole pages with others.

    If the sorted indexes of some lines are given as `around`, tables that have no bearing on these are left out.
    """
    tables: list[Table] = []
    blocks = layout.find_blocks("table")
    if around:
        # A table that holds one of the lines needs all the tables inside it.
        outer = [block for block in blocks if block.start <= around[-1] and around[0] < block.end]
        start, end = min((block.start for block in outer), default=0), max((block.end for block in outer), default=0)
        blocks = [block for block in blocks if start <= block.start < end]
    if not blocks:
        return tables
    by_cell = {block.node.mem_id: block for block in layout.find_blocks(*CELL_TAGS)}
    is_in_row = bytearray(len(layout.lines))
    for block in blocks:
        rows = []
        for node in _iter_rows(block.node):
            cells = [cell for cell in node.iter() if cell.tag in CELL_TAGS]
            cell_blocks = [by_cell.get(cell.mem_id) for cell in cells]
            rows.append(TableRow(node, cells, cell_blocks, list(filter(None, cell_blocks))))
        _mark_data_rows(rows, is_in_row)
        if any(row.is_data for row in rows):
            tables.append(Table(block, rows))
    return tables


def join_rows(layout: TextLayout, tables: Sequence[Table], indexes: Sequence[int]) -> list[str]:
    """Return the lines at these sorted indexes, with each row of data as one line that has a tab between its cells."""
    if not tables:
        return [layout.lines[index] for index in indexes]
    lines = {index: layout.lines[index] for index in indexes}
    for table in tables:
        if not indexes or table.block.end <= indexes[0] or indexes[-1] < table.block.start:
            continue
        spans = [[read_spans(cell.attributes) for cell in row.cells] for row in table.rows]
        for row, columns in zip(table.rows, place_cells(spans), strict=True):
            if not (row.is_data and row.filled and columns[-1]):
                continue
            kept = [index for index in range(row.filled[0].start, row.filled[-1].end) if index in lines]
            if not kept:
                continue
            texts = [""] * (columns[-1] + 1)
            for column, block in zip(columns, row.blocks, strict=True):
                if block:
                    text = " ".join([lines[index] for index in range(block.start, block.end) if index in lines])
                    texts[column] = " ".join(text.split()) if "\n" in text or "\t" in text else text
            lines[kept[0]] = "\t".join(texts)
            for index in kept[1:]:
                del lines[index]
    return list(lines.values())


def read_spans(attributes: Mapping[str, object]) -> tuple[int, int]:
    """Return the numbers of columns and of rows that a cell with these attributes spans."""
    if "colspan" not in attributes and "rowspan" not in attributes:
        return 1, 1
    columns, rows = (str(attributes.get(name)).strip()[:6] for name in ("colspan", "rowspan"))
    return max(int(columns), 1) if columns.isdecimal() else 1, max(int(rows), 1) if rows.isdecimal() else 1


def place_cells(spans: Sequence[Sequence[tuple[int, int]]]) -> Sequence[Sequence[int]]:
    """Return the column of each cell of a table, given the `(colspan, rowspan)` of each cell of each row.

    Columns in which no cell starts are not counted, so a huge span costs nothing.
    """
    unspanned = [range(len(row)) for row in spans]
    if all(span == (1, 1) for row in spans for span in row):
        return unspanned
    budget = _MAX_BLANKS_PER_CELL * sum(map(len, spans))
    starts: list[list[int]] = []
    # Maps the column in which a tall cell starts to the column after it, and the row below it.
    tall_cells: dict[int, tuple[int, int]] = {}
    for number, row in enumerate(spans):
        if (budget := budget - len(tall_cells)) < 0:
            return unspanned
        tall_cells = {start: ends for start, ends in tall_cells.items() if ends[1] > number}
        starts.append([])
        position = 0
        for colspan, rowspan in row:
            while position in tall_cells:
                position = tall_cells[position][0]
            starts[-1].append(position)
            if rowspan > 1:
                tall_cells[position] = (position + colspan, number + rowspan)
            position += colspan
    columns = {start: column for column, start in enumerate(sorted({start for row in starts for start in row}))}
    placed = [[columns[start] for start in row] for row in starts]
    return placed if sum(row[-1] for row in placed if row) <= budget else unspanned


def count_table_lines(layout: TextLayout, tables: Iterable[Table]) -> list[int]:
    """Return for each index how many of the lines before it are in a grid's rows of data, and lastly the total."""
    is_in_grid = bytearray(len(layout.lines))
    for table in tables:
        if table.is_grid:
            for row in table.rows:
                if row.is_data:
                    _mark_lines(is_in_grid, row)
    return [0, *accumulate(is_in_grid)]


def _iter_rows(table: LexborNode) -> Iterator[LexborNode]:
    for group in table.iter():
        if group.tag in ROW_GROUP_TAGS:
            yield from (row for row in group.iter() if row.tag == "tr")


def _mark_data_rows(rows: list[TableRow], is_in_row: bytearray) -> None:
    """Set `is_data` on the rows of one table. `is_in_row` marks the lines of inner tables' rows, and gains these."""
    has_header = any(block.tag == "th" for row in rows[:2] for block in row.filled)
    wide_count = sum(len(row.filled) > 1 for row in rows)
    for row in rows:
        if not row.filled:
            continue
        limit = _MAX_CELL_LINES if wide_count > 1 and len(row.filled) > 1 else _MAX_LONE_CELL_LINES
        is_short = has_header or all(block.end - block.start <= limit for block in row.filled)
        row.is_data = is_short and is_in_row.find(1, row.filled[0].start, row.filled[-1].end) < 0
    wide_rows = [row for row in rows if row.is_data and len(row.filled) > 1]
    for row in wide_rows:
        _mark_lines(is_in_row, row)
    if not (wide_rows or has_header):
        for row in rows:
            row.is_data = False


def _mark_lines(marks: bytearray, row: TableRow) -> None:
    start, end = row.filled[0].start, row.filled[-1].end
    marks[start:end] = b"\1" * (end - start)
