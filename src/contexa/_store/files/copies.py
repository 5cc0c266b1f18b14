"""Recognises the copies that another port's merge made, which have lost their ids and often their text."""

from collections.abc import Iterable, Iterator

from contexa._format.record_text import STEPS
from contexa._format.scan import Heading, ScannedRecord, Torn, Unreadable, scan
from contexa._home.folder import Folder
from contexa._store import Stream
from contexa._store.files.paths import stream_path


def with_headings(
    folder: Folder, found: Iterable[ScannedRecord | Heading | Torn], position: int, visiting: tuple[str, ...]
) -> Iterator[tuple[ScannedRecord | Torn, int]]:
    """Gives each such copy its original's id, and pairs it with the offset of its merge heading.

    Nothing marks the end of a merge: the copies last until a step that the merged branch does not have.
    """
    heading, originals, is_ours = None, None, False
    for item in found:
        if isinstance(item, Heading):
            heading, originals, is_ours = item, None, False
            continue
        if isinstance(item, ScannedRecord):
            if heading and not item.attrs:
                if originals is None:
                    originals = _originals(folder, heading.branch, visiting)
                if original := originals.get(_key(item)):
                    item = item._replace(id=original[0], attrs={"kind": original[1]})
                elif is_ours or int(item.label) > position or item.time[:19] > heading.time[:19]:
                    heading = None
            elif "merged" not in item.attrs:
                heading = None
            elif heading and item.attrs["merged"] == heading.time:
                is_ours = True  # and so all its copies are marked
            position += 1
        is_copy = heading and isinstance(item, ScannedRecord) and "id" not in item.attrs
        yield item, heading.offset if heading and is_copy else 0


def _key(record: ScannedRecord) -> tuple[str, str, bytes]:
    # Three ports write whole seconds, where number and time alone often match by chance.
    return record.label, record.time, b"" if "." in record.time else record.opening


def _originals(
    folder: Folder, branch: str, visiting: tuple[str, ...]
) -> dict[tuple[str, str, bytes], tuple[str, str | None]]:
    if branch in visiting or branch not in folder.names("branches"):
        return {}
    try:
        with folder.open(stream_path(Stream(branch, "steps"))) as file:
            items = with_headings(folder, scan(STEPS, file), 0, (*visiting, branch))
            return {
                _key(item): (item.id, item.attrs.get("kind")) for item, _ in items if isinstance(item, ScannedRecord)
            }
    except (FileNotFoundError, Unreadable):
        return {}
