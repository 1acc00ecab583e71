"""Defines the routes of the gallery, and of the page about one image."""

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from sitecrawler.images import queries
from sitecrawler.search.pictures import PictureQuery
from sitecrawler.web.collection import get_database, has_no_pages
from sitecrawler.web.parameters import read_filters, read_paging

routes = Blueprint("gallery", __name__)

_IMAGES_PER_PAGE = 48
_LINKS_PER_CARD = 5
_SIMILAR_FILES_PER_CARD = 5
_MAX_QUERY_LENGTH = 1000
_LINKS_PER_PAGE = 200


@routes.app_template_global()
def has_images() -> bool:
    """Return True if the gallery has anything to show, and so needs a tab."""
    return get_database().read(queries.has_images)


@routes.get("/images")
def gallery() -> str:
    """Render one page of the stored images that match the request's words, site and list, newest first."""
    paging, filters = read_paging(_IMAGES_PER_PAGE), read_filters()
    words = request.args.get("q", "").strip()[:_MAX_QUERY_LENGTH]
    with get_database().reading() as connection:
        ids = PictureQuery.parse(words).find_best_ids(connection) if words else None
        total, hashes = queries.find_newest(connection, filters.site, filters.on_list, ids, paging.size, paging.offset)
        images = filter(None, (queries.get_image_detail(connection, sha256, _LINKS_PER_CARD) for sha256 in hashes))
        groups = [(image, queries.get_similar_files(connection, image, _SIMILAR_FILES_PER_CARD)[1]) for image in images]
    is_empty = not total and has_no_pages()
    return render_template(
        "gallery.html", groups=groups, words=words, total=total, paging=paging, filters=filters, is_empty=is_empty
    )


@routes.get("/images/<sha256>")
def image_page(sha256: str) -> ResponseReturnValue:
    """Render one image with its URLs, the pages that show it and the files that are similar to it.

    The hash of a duplicate leads to its best copy, which a later crawl may change.
    """
    paging = read_paging(_LINKS_PER_PAGE)
    with get_database().reading() as connection:
        if not (image := queries.get_image_detail(connection, sha256, paging.size, paging.offset)):
            return redirect(queries.find_best_sha256(connection, sha256) or abort(404))
        total, similar = queries.get_similar_files(connection, image, paging.size, paging.offset)
    return render_template("image.html", image=image, similar=similar, similar_total=total, paging=paging)
