"""A preview, for a person who is writing a config."""

from collections.abc import Iterator

from sitecrawler.collector.preview import Preview
from sitecrawler.lists.messages import Call
from sitecrawler.output.layout import failure_line, labelled, table
from sitecrawler.output.list_summary import notes_of
from sitecrawler.output.terminal import plural

_LINES_OF_TEXT = 6
_LONGEST_LINE = 200


def describe_preview(seen: Preview) -> str:
    config, listing = seen.result.config, seen.listing
    parts = ["\n".join([config.name, *labelled([("Page 1", _request(seen.first))])])]
    if listing:
        rows = [[row.published or "-", row.title or "-", row.url, _pairs(row.fields)] for row in listing.rows]
        parts.append(table([["Date", "Title", "URL", "Fields" * any(row[3] for row in rows)], *rows]))
        lines = [("Rows", [_counts(seen)]), ("Next", _request(seen.following) or [_no_next(seen)])]
        parts.append("\n".join(labelled([*lines, *_detail(seen)])))
    if remarks := labelled([("Note", notes_of(seen.result))]):
        parts.append("\n".join(remarks))
    return config.hide("\n\n".join(parts))


def _request(call: Call | None) -> list[str]:
    if call is None:
        return []
    # A view state would fill the screen.
    body = "&".join(_cut(part) for part in call.body.decode().split("&"))
    route = f"#{call.fragment}" * bool(call.fragment)
    return [f"{call.method} {call.url}{route}", *filter(None, [body])]


def _counts(seen: Preview) -> str:
    assert seen.listing is not None
    totals = [
        plural(count, noun) for count, noun in ((seen.listing.total_rows, "row"), (seen.total_pages, "page")) if count
    ]
    return f"{len(seen.listing.rows):,} on this page" + f", of {' on '.join(totals)}" * bool(totals)


def _no_next(seen: Preview) -> str:
    selector = seen.result.config.pages.next
    return f"none: {selector.missed('this page')}" if selector and seen.listing and not seen.listing.next else "none"


def _detail(seen: Preview) -> Iterator[tuple[str, list[str]]]:
    if not seen.detail or not seen.detail.reply:
        return
    page, lines = seen.detail.page, seen.detail.page.text.splitlines()
    more = [f"… {len(page.text):,} characters in all"] * (len(lines) > _LINES_OF_TEXT)
    yield "Detail", [page.url]
    yield "Title", [page.title]
    yield "Date", [page.published or "none found"]
    yield "Fields", [_pairs(page.fields)]
    yield "File", [f"{seen.detail.file_name} ({page.content_type})"] * seen.detail.reply.is_file
    yield "Text", [*map(_cut, lines[:_LINES_OF_TEXT]), *more]
    yield "Files", [f"{each.url}  {each.label}" for each in seen.detail.attachments]
    yield "Images", list(page.shows.urls) if page.shows else []
    yield "Failed", list(map(failure_line, seen.detail.failures))
    yield "Unread", [str(fault) for fault in seen.detail.documents.faults.values() if fault]


def _pairs(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}: {_cut(value)}" for name, value in fields.items())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
