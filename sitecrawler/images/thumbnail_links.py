"""Finds the stored images that a page shows inside a link to another image, as galleries show their thumbnails."""

from sqlalchemy import BindParameter, Connection, bindparam, select, update

from sitecrawler.images import storage
from sitecrawler.images.info import StoredImage
from sitecrawler.store.schema import images, make_key, page_images

# A link is the key of the shown image's URL, and the key of the URL that it links to.
ThumbnailLink = tuple[str, str]

_SHOWN, _TARGET = images.alias("shown"), images.alias("target")
_SELECT_UNGROUPED = (
    select(page_images.c.image_key, page_images.c.link_key)
    .join(_SHOWN, _SHOWN.c.key == page_images.c.image_key)
    .join(_TARGET, _TARGET.c.key == page_images.c.link_key)
    .where(page_images.c.link_key > "", _SHOWN.c.picture_id != _TARGET.c.picture_id)
)
_KEYS: BindParameter[str] = bindparam("keys", expanding=True)
_SELECT_UNGROUPED_FOR_KEYS = _SELECT_UNGROUPED.where(page_images.c.image_key.in_(_KEYS)).union(
    _SELECT_UNGROUPED.where(page_images.c.link_key.in_(_KEYS))
)


def find_ungrouped(connection: Connection, *urls: str) -> list[ThumbnailLink]:
    """Return the links between two stored images that are in different groups: all, or those from or to `urls`."""
    query, values = (
        (_SELECT_UNGROUPED_FOR_KEYS, {"keys": list(map(make_key, urls))}) if urls else (_SELECT_UNGROUPED, {})
    )
    return sorted({(shown, target) for shown, target in connection.execute(query, values)})


def load_best_copies(connection: Connection, link: ThumbnailLink) -> list[StoredImage]:
    """Return the best copy of the shown image and that of the link's target, leaving out any that is gone."""
    ids = [connection.scalar(select(images.c.picture_id).where(images.c.key == key)) for key in link]
    return [best for id_ in ids if id_ for best in storage.load_best(connection, [id_])]


def remove(connection: Connection, link: ThumbnailLink) -> None:
    """Forget a link between different images, so that they are not compared again until its page is read again."""
    is_link = (page_images.c.image_key == link[0]) & (page_images.c.link_key == link[1])
    connection.execute(update(page_images).where(is_link).values(link_key=None))
