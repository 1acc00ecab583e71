"""What `images dedupe` prints."""

from collections.abc import Iterator

from sitecrawler.gallery.folder import FolderOfPictures, Group
from sitecrawler.output.layout import size_of
from sitecrawler.output.terminal import one_line, plural


def describe_group(group: Group) -> str:
    return "".join([f"keep  {one_line(group.keep)}\n", *(f"copy  {one_line(each)}\n" for each in group.duplicates)])


def summary_lines(folder: FolderOfPictures, groups: list[Group]) -> Iterator[str]:
    yield from (f"Left out {one_line(path)}: {reason}" for path, reason in folder.failures)
    if folder.uncompared:
        yield f"{plural(folder.uncompared, 'pair')} could not be compared, and stayed apart."
    copies = sum(len(group.duplicates) for group in groups)
    total, kept = sum(group.size for group in groups), sum(group.kept_size for group in groups)
    others = f" Passed over: {plural(folder.other_files, 'other file')}." * bool(folder.other_files)
    yield (
        f"{plural(len(groups), 'picture')} in {plural(len(groups) + copies, 'file')}. "
        f"{plural(copies, 'duplicate')}, taking {size_of(total - kept)} of {size_of(total)}. "
        f"Nothing was deleted.{others}"
    )
