"""The files of kept pictures, for whoever holds the lock on them.

A file is listed as loose before it is written and after it is replaced. So a kill leaves no record without its file,
and a file without a record only until the next sweep.
"""

from pathlib import PurePosixPath

from sqlalchemy import Connection, delete, insert, select

from sitecrawler.folder import DataFolder, file_errors
from sitecrawler.images.picture import Picture
from sitecrawler.store.files import write_whole
from sitecrawler.store.schema import loose_files, pictures


def announce(connection: Connection, folder: DataFolder, picture: Picture) -> str:
    """Returns the path, within the data folder, that may be written once this has committed."""
    ending = "jpg" if picture.format == "jpeg" else picture.format
    path = (folder.images / picture.sha256[:2] / f"{picture.sha256}.{ending}").relative_to(folder.path).as_posix()
    connection.execute(insert(loose_files), {"path": path})
    return path


def write(folder: DataFolder, path: str, content: bytes) -> None:
    write_whole(folder.path / path, content, by_way_of=folder.new_partial_picture())


def needs_sweeping(connection: Connection, folder: DataFolder) -> bool:
    return bool(connection.scalar(select(loose_files.c.path).limit(1)) or folder.partial_pictures())


def sweep(connection: Connection, folder: DataFolder) -> None:
    # A worker with a folder of its own lists a file that it lacks, though this folder may have it on record.
    unrecorded = [
        folder.path / path
        for path in connection.scalars(select(loose_files.c.path)).all()
        if not connection.scalar(select(pictures.c.id).where(pictures.c.sha256 == PurePosixPath(path).stem))
    ]
    for path in (*folder.partial_pictures(), *unrecorded):
        with file_errors(path):
            path.unlink(missing_ok=True)
    connection.execute(delete(loose_files))
