"""Makes the gallery's thumbnails, and caches a bounded number of them in the data folder's thumbnails/."""

import io
import threading
from contextlib import suppress
from pathlib import Path

from PIL import Image

from sitecrawler.config.folder import DataFolder, write_atomically
from sitecrawler.exceptions import StorageError
from sitecrawler.images.decoding import normalize_frame, open_image

MAX_SIDE = 480
# The cache has 256 folders, so it holds at most 25,600 files.
MAX_FILES_PER_FOLDER = 100

# A large picture takes hundreds of megabytes to decode, so the server's threads take turns.
_DECODING = threading.Lock()


def load_thumbnail(folder: DataFolder, image: Path) -> bytes:
    """Return a stored image's thumbnail as WebP. Raises PageError if the file has been damaged since it was stored."""
    cached = folder.get_thumbnail_path(image.name)
    with suppress(OSError):
        return cached.read_bytes()
    with _DECODING:
        content = _make_thumbnail(image.read_bytes())
    with suppress(OSError, StorageError):  # A server may be given a folder that it cannot write to.
        write_atomically(cached, content)
        if not image.exists():  # `forget` has removed it meanwhile.
            cached.unlink()
        for old in sorted(cached.parent.iterdir(), key=lambda path: path.stat().st_mtime_ns)[:-MAX_FILES_PER_FOLDER]:
            old.unlink()
    return content


def _make_thumbnail(content: bytes) -> bytes:
    output = io.BytesIO()
    with open_image(content) as file:
        file.draft("RGB", (MAX_SIDE, MAX_SIDE))
        frame = normalize_frame(file.point(lambda value: value / 256).convert("L") if file.mode == "I;16" else file)
        frame.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
        frame.save(output, "WEBP", quality=80, method=2)
    return output.getvalue()
