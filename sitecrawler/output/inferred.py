"""An inferred config, and how far it was checked."""

from sitecrawler.collector.inferring import Inferred
from sitecrawler.output.layout import labelled
from sitecrawler.output.preview import describe_preview
from sitecrawler.output.terminal import plural


def config_text(inferred: Inferred, *remarks: str) -> str:
    listing = inferred.preview.listing
    assert listing is not None
    heading = [f"Written by sitecrawler infer, and checked on {_checked(inferred)}.", *remarks]
    heading += (f"Doubt: {doubt}" for doubt in inferred.doubts)
    return inferred.draft.as_yaml(
        heading, f"{plural(len(listing.rows), 'row')} on page 1, such as: {listing.rows[0].title}"
    )


def describe_inferred(inferred: Inferred) -> str:
    verdict = labelled([("Checked", [_checked(inferred)]), ("Doubt", inferred.doubts)])
    return "\n\n".join([describe_preview(inferred.preview), "\n".join(verdict)])


def _checked(inferred: Inferred) -> str:
    detail = inferred.preview.detail
    return plural(inferred.pages_checked, "list page") + " and a detail page" * bool(detail and detail.reply)
