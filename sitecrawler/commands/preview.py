"""`sitecrawler preview CONFIG`"""

from collections.abc import Iterator

from sitecrawler.commands.dry_run import dry_run
from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.environment import validate_settings
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.formatting import format_labelled, format_table, pluralize, sanitize
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.messages import HttpRequest
from sitecrawler.lists.preview import ListPreview, preview_list
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.session import ListSession
from sitecrawler.runs.summary import describe_list_notes, format_failure


def run(arguments: list[str]) -> None:
    parser = create_parser("preview")
    parser.add_argument("config", metavar="CONFIG", help="a YAML or XML list config")
    parser.add_argument("--insecure", action="store_true", help="do not check certificates")
    options = parser.parse_args(arguments)
    validate_settings(load_settings(options))

    catalog, previews = read_catalog([options.config], insecure=options.insecure), list[ListPreview]()

    async def work(services: Adapter) -> None:
        for configs in catalog.group_by_session():
            session = ListSession(services, configs[0])
            previews.extend([await preview_list(services, session, ListResult(config)) for config in configs])

    dry_run(work, dict(options.set), catalog.secrets, render=catalog.needs_rendering)

    skipped = [f"{name}: {why}" for name, why in catalog.skipped]
    print(sanitize("\n\n\n".join([*map(describe_preview, previews), *skipped])), flush=True)
    problems = [f"{seen.result.config.name}: {problem}" for seen in previews for problem in seen.result.problems]
    problems += [message for _, message in catalog.broken]
    if len(previews) < len(catalog.lists):
        problems.append("The preview did not finish.")
    if problems:
        raise SitecrawlerError("\n".join(problems))


# MERGED output.preview: A preview, for a person who is writing a config.


_LINES_OF_TEXT = 6
_LONGEST_LINE = 200


def describe_preview(seen: ListPreview) -> str:
    config, listing = seen.result.config, seen.first_page
    parts = ["\n".join([config.name, *format_labelled([("Page 1", _request(seen.first_request))])])]
    if listing:
        rows = [[row.published or "-", row.title or "-", row.url, _pairs(row.fields)] for row in listing.rows]
        parts.append(format_table([["Date", "Title", "URL", "Fields" * any(row[3] for row in rows)], *rows]))
        lines = [("Rows", [_counts(seen)]), ("Next", _request(seen.next_request) or [_no_next(seen)])]
        parts.append("\n".join(format_labelled([*lines, *_detail(seen)])))
    if remarks := format_labelled([("Note", describe_list_notes(seen.result))]):
        parts.append("\n".join(remarks))
    return config.redact("\n\n".join(parts))


def _request(call: HttpRequest | None) -> list[str]:
    if call is None:
        return []
    # A view state would fill the screen.
    body = "&".join(_cut(part) for part in call.body.decode().split("&"))
    route = f"#{call.fragment}" * bool(call.fragment)
    return [f"{call.method} {call.url}{route}", *filter(None, [body])]


def _counts(seen: ListPreview) -> str:
    assert seen.first_page is not None
    totals = [
        pluralize(count, noun)
        for count, noun in ((seen.first_page.total_rows, "row"), (seen.total_pages, "page"))
        if count
    ]
    return f"{len(seen.first_page.rows):,} on this page" + f", of {' on '.join(totals)}" * bool(totals)


def _no_next(seen: ListPreview) -> str:
    selector = seen.result.config.pages.next
    return (
        f"none: {selector.describe_miss('this page')}"
        if selector and seen.first_page and not seen.first_page.next
        else "none"
    )


def _detail(seen: ListPreview) -> Iterator[tuple[str, list[str]]]:
    if not seen.detail or not seen.detail.response:
        return
    page, lines = seen.detail.page, seen.detail.page.text.splitlines()
    more = [f"… {len(page.text):,} characters in all"] * (len(lines) > _LINES_OF_TEXT)
    yield "Detail", [page.url]
    yield "Title", [page.title]
    yield "Date", [page.published or "none found"]
    yield "Fields", [_pairs(page.fields)]
    yield "File", [f"{seen.detail.file_name} ({page.content_type})"] * seen.detail.response.is_file
    yield "Text", [*map(_cut, lines[:_LINES_OF_TEXT]), *more]
    yield "Files", [f"{each.url}  {each.label}" for each in seen.detail.attachments]
    yield "Images", list(page.page_images.urls) if page.page_images else []
    yield "Failed", list(map(format_failure, seen.detail.failures))
    yield "Unread", [str(fault) for fault in seen.detail.documents.faults.values() if fault]


def _pairs(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}: {_cut(value)}" for name, value in fields.items())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
