"""Writes the table with which a search folds traditional Chinese characters to simplified ones.

pip install opencc && python scripts/chinese_variants.py

The table is kept in the package because it decides an index's tokens, which must not change with a library's version.
After changing it, increase the layout numbers of both back ends.
"""

from pathlib import Path

import opencc

TABLE = Path(__file__).parent.parent / "sitecrawler/search/chinese_variants.txt"
HEADER = "# Each pair is a traditional character and its simplified form, by OpenCC (Apache-2.0). See scripts/."
PAIRS_PER_LINE = 24


def find_pairs() -> dict[str, str]:
    converters = [opencc.OpenCC(name) for name in ("t2s", "tw2s", "hk2s")]
    pairs = {}
    for character in map(chr, range(0x3400, 0xA000)):
        forms = (converter.convert(character) for converter in converters)
        if simplified := next((form for form in forms if form != character and len(form) == 1), None):
            pairs[character] = simplified
    # A few simplified characters, such as 么, are also the traditional form of another. They stay as they are.
    targets = set(pairs.values())
    return {old: new for old, new in pairs.items() if old not in targets}


if __name__ == "__main__":
    pairs = [old + new for old, new in find_pairs().items()]
    lines = (" ".join(pairs[start : start + PAIRS_PER_LINE]) for start in range(0, len(pairs), PAIRS_PER_LINE))
    TABLE.write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8")
