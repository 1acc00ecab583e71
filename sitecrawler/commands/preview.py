"""Implements `sitecrawler preview CONFIG`, which shows what a list config finds and stores nothing."""

from collections.abc import Iterator

from sitecrawler.commands.dry_run import dry_run
from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.config.browser import PUBLIC_HOSTS_ONLY, needs_public_hosts
from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.environment import validate_settings
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.extract.text import normalize_space
from sitecrawler.formatting import format_labelled, format_table, pluralize, sanitize, truncate
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Adapter, HttpRequest
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.preview import ListPreview, preview_list
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.runs.summary import describe_list_notes, format_failure

_MAX_TEXT_LINES = 6
_MAX_LINE_LENGTH = 200


def run(arguments: list[str]) -> None:
    parser = create_parser("preview")
    parser.add_argument("config", metavar="CONFIG", help="a YAML or XML list config")
    parser.add_argument("--insecure", action="store_true", help="do not check certificates")
    options = parser.parse_args(arguments)
    validate_settings(load_settings(options))

    catalog = read_catalog([options.config], insecure=options.insecure)
    previews: list[ListPreview] = []

    async def work(adapter: Adapter) -> None:
        for configs in catalog.group_by_session():
            session = ListSession(adapter, configs[0])
            previews.extend([await preview_list(adapter, session, ListResult(config)) for config in configs])

    restriction = {PUBLIC_HOSTS_ONLY: "1"} if needs_public_hosts(catalog.loaded) else {}
    dry_run(work, dict(options.set) | restriction, catalog.secrets, render=catalog.needs_rendering)

    skipped = [f"{name}: {reason}" for name, reason in catalog.skipped]
    print(sanitize("\n\n\n".join([*map(describe_preview, previews), *skipped])), flush=True)
    results = [preview.result for preview in previews]
    problems = [f"{result.config.name}: {problem}" for result in results for problem in result.problems]
    problems += [config.message for config in catalog.broken]
    if len(previews) < len(catalog.lists):
        problems.append("The preview did not finish.")
    if problems:
        raise SitecrawlerError("\n".join(problems))


def describe_preview(preview: ListPreview) -> str:
    """Return a list's preview as text: its first request, its rows, its next request and its first detail page."""
    config = preview.result.config
    blocks = [[config.name, *format_labelled([("Page 1", _describe_request(preview.first_request))])]]
    if page := preview.first_page:
        rows = [
            [
                row.published or "-",
                row.title or "-",
                "(no link)" if is_unlinked(row.url) else row.url,
                _format_fields(row.fields),
            ]
            for row in page.rows
        ]
        headings = ["Date", "Title", "URL", "Fields" if any(row.fields for row in page.rows) else ""]
        blocks.append([format_table([headings, *rows])])
        counts = _describe_row_counts(len(page.rows), page.total_rows, preview.total_pages)
        blocks.append(
            format_labelled([("Rows", [counts]), ("Next", _describe_next_page(preview)), *_describe_detail(preview)])
        )
    if notes := format_labelled([("Note", describe_list_notes(preview.result))]):
        blocks.append(notes)
    return config.redact("\n\n".join(map("\n".join, blocks)))


def _describe_request(request: HttpRequest | None) -> Iterator[str]:
    if request is None:
        return
    fragment = f"#{request.fragment}" if request.fragment else ""
    yield f"{request.method} {request.url}{fragment}"
    if request.body:
        # Each form field is cut, because an ASP.NET view state would fill the screen.
        yield "&".join(truncate(field, _MAX_LINE_LENGTH) for field in request.body.decode().split("&"))


def _describe_row_counts(rows: int, total_rows: int | None, total_pages: int | None) -> str:
    totals = []
    if total_rows:
        totals.append(pluralize(total_rows, "row"))
    if total_pages:
        totals.append(pluralize(total_pages, "page"))
    return f"{rows:,} on this page, of {' on '.join(totals)}" if totals else f"{rows:,} on this page"


def _describe_next_page(preview: ListPreview) -> list[str]:
    if preview.next_request:
        return list(_describe_request(preview.next_request))
    selector = preview.result.config.pages.next
    if selector and preview.first_page and not preview.first_page.next:
        return [f"none: {selector.describe_miss('this page')}"]
    return ["none"]


def _describe_detail(preview: ListPreview) -> Iterator[tuple[str, list[str]]]:
    """Yield (label, lines) pairs that describe the previewed detail page."""
    detail = preview.detail
    if not detail or not (detail.response or detail.page.facts):
        return
    page = detail.page
    if not detail.response:
        yield "Row", [page.title]
        yield "Facts", _describe_facts(page)
        return
    lines = page.text.splitlines()
    excerpt = [truncate(line, _MAX_LINE_LENGTH) for line in lines[:_MAX_TEXT_LINES]]
    if len(lines) > _MAX_TEXT_LINES:
        excerpt.append(f"… {len(page.text):,} characters in all")
    yield "Detail", [page.url]
    yield "Title", [page.title]
    yield "Date", [page.published or "none found"]
    yield "Fields", [_format_fields(page.fields)]
    yield "Facts", _describe_facts(page)
    if detail.response.is_file:
        yield "File", [f"{detail.file_name} ({page.content_type})"]
    yield "Text", excerpt
    yield "Files", [f"{attachment.url}  {attachment.label}" for attachment in detail.attachments]
    if page.page_images:
        yield "Images", list(page.page_images.urls)
    yield "Failed", list(map(format_failure, detail.failures))
    yield "Unread", [error for error in detail.document_errors.values() if error]


def _describe_facts(page: Page) -> list[str]:
    """Return a line for each fact, with its value as a record has it, and the words that it was read from."""
    lines = []
    for name, value in page.facts.items():
        shown = truncate(", ".join(value) if isinstance(value, list) else str(value), _MAX_LINE_LENGTH)
        quote = truncate(normalize_space(page.fact_quotes[name]), _MAX_LINE_LENGTH)
        lines.append(f"{name}: {shown}" if quote == shown else f'{name}: {shown}, from "{quote}"')
    return lines


def _format_fields(fields: dict[str, str]) -> str:
    return ", ".join(f"{name}: {truncate(value, _MAX_LINE_LENGTH)}" for name, value in fields.items())
