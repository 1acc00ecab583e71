"""The files of kept pictures, for whoever holds the lock on them.

A file is listed as loose before it is written and after it is replaced. So a kill leaves no record without its file,
and a file without a record only until the next sweep.
"""

from sqlalchemy import delete, insert, select

from sitecrawler.folder import file_errors
from sitecrawler.images.picture import Picture
from sitecrawler.store.database import Database
from sitecrawler.store.files import write_whole
from sitecrawler.store.schema import loose_files


def write(database: Database, picture: Picture, content: bytes) -> str:
    """Returns its path within the data folder."""
    folder, ending = database.folder, "jpg" if picture.format == "jpeg" else picture.format
    path = folder.images / picture.sha256[:2] / f"{picture.sha256}.{ending}"
    relative = path.relative_to(folder.path).as_posix()
    with database.writing() as connection:
        connection.execute(insert(loose_files), {"path": relative})
    write_whole(path, content, by_way_of=folder.partial_picture)
    return relative


def sweep(database: Database) -> None:
    with database.reading() as connection:
        paths = connection.scalars(select(loose_files.c.path)).all()
    for path in (database.folder.partial_picture, *(database.folder.path / each for each in paths)):
        with file_errors(path):
            path.unlink(missing_ok=True)
    if paths:
        with database.writing() as connection:
            connection.execute(delete(loose_files))
