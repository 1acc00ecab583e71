"""Detects the encoding of bytes that do not declare one, such as a text file or a file's name."""

_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


def detect_encoding(data: bytes, expected: str | None = None) -> str:
    """Return the name of a codec for `data`. An `expected` legacy encoding narrows the choice to that and Unicode."""
    import chardet  # It takes 80 ms to import.

    default = expected or "utf-8"
    detected = chardet.detect(
        data,
        max_bytes=max(len(data), 1),
        include_encodings=None if default.startswith("utf") else [*_UNICODE_ENCODINGS, default],
        no_match_encoding=default,
        prefer_superset=True,
        compat_names=False,
    )
    return detected["encoding"] or default
