"""CSV cells that Excel shows as the text they are."""

import json

# Without it, Excel reads a CSV file in the system's legacy encoding.
BYTE_ORDER_MARK = "\ufeff"
# Excel spills a cell of over 32,767 UTF-16 units into the rows below, where it is no longer guarded.
LONGEST_CELL = 32_700
CUT_MARK = " [cut here; JSON Lines has the whole text]"


def cell(value: object) -> str:
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    if text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")):
        text = f"'{text}"
    units = text[: LONGEST_CELL + 1].encode("utf-16-le")
    if len(units) > 2 * LONGEST_CELL:
        return units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore") + CUT_MARK
    return text
