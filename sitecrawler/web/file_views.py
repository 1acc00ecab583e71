"""Defines the routes that send stored files: images, their thumbnails and attachments."""

import io
from pathlib import Path

from flask import Blueprint, Response, abort, send_file

from sitecrawler.exceptions import PageError
from sitecrawler.images.storage import get_similar_folder
from sitecrawler.web.collection import get_collection

routes = Blueprint("files", __name__)

# An image's file name is the hash of its content, so it can be cached for a year.
_IMAGE_MAX_AGE = 365 * 24 * 3600
# Stored files come from other sites. Under this policy an SVG gets its own origin, no scripts and no network access.
_FILE_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@routes.get("/images/<folder>/<name>")
def image_file(folder: str, name: str) -> Response:
    """Send a stored image from the data folder's `images/`, or answer 404."""
    return _send_image(_resolve_file(get_collection().folder.images, f"{folder}/{name}"))


@routes.get("/similar/<folder>/<name>")
def similar_image_file(folder: str, name: str) -> Response:
    """Send an image from the data folder's `similar/`, which keeps the near-duplicates of images, or answer 404."""
    return _send_image(_resolve_file(get_similar_folder(get_collection().folder), f"{folder}/{name}"))


@routes.get("/thumbnails/<any(images, similar):kind>/<folder>/<name>")
def thumbnail(kind: str, folder: str, name: str) -> Response:
    """Send the thumbnail of a stored image, or answer 404."""
    from sitecrawler.images.thumbnails import load_thumbnail  # Pillow would slow the server's start.

    data = get_collection().folder
    try:
        content = load_thumbnail(data, _resolve_file(data.path / kind, f"{folder}/{name}"))
    except (OSError, PageError):
        abort(404)
    response = send_file(io.BytesIO(content), "image/webp", max_age=_IMAGE_MAX_AGE)
    response.cache_control.public = False
    return response


@routes.get("/files/<path:name>")
def attachment(name: str) -> Response:
    """Send a saved attachment as a download, so that a browser never runs it as a part of this site."""
    path = _resolve_file(get_collection().folder.files, name)
    response = send_file(path, "application/octet-stream", as_attachment=True)
    response.headers["Content-Security-Policy"] = _FILE_POLICY
    return response


def _send_image(path: Path) -> Response:
    subtype = {".svg": "svg+xml", ".jpg": "jpeg"}.get(path.suffix, path.suffix[1:])
    response = send_file(path, f"image/{subtype}", as_attachment=path.suffix == ".svg", max_age=_IMAGE_MAX_AGE)
    response.cache_control.public = False  # A shared cache must not keep what was fetched with a password.
    response.headers["Content-Security-Policy"] = _FILE_POLICY
    return response


def _resolve_file(folder: Path, name: str) -> Path:
    """Return the path of the file `name` in `folder`. Aborts with 404 if it is missing or leads outside `folder`."""
    try:
        path = (folder / name).resolve()  # This resolves symbolic links too, so that none can lead outside.
        is_valid = path.is_relative_to(folder.resolve()) and path.is_file()
    except (OSError, ValueError):  # The name is too long, or contains a NUL.
        abort(404)
    return path if is_valid else abort(404)
