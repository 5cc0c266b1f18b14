"""Three-way merges of the roadmap and of a branch's YAML. They keep both sides, and never conflict."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import Any

from contexa._format import roadmap_text
from contexa._format.document_text import dump_metadata, dump_yaml, load_metadata, load_yaml

_STATUSES = ["active", "abandoned", "merged"]
_INITIALIZED = re.compile(r"(?m)^\*\*Initialized:\*\* .*")


def merge_roadmap(path: str, *versions: str) -> str:
    """Merge two versions of the roadmap.

    The plan and the updates after it are merged apart, so that updates stay in the order of their times.
    """
    if starts := [found[0] for text in versions if (found := _INITIALIZED.search(text))]:
        # Clones that began apart have one beginning: the earliest.
        versions = tuple(_INITIALIZED.sub(lambda _: min(starts), text, count=1) for text in versions)
    parts = [roadmap_text.split(text) for text in versions]
    return _merge_text(*(part[0] for part in parts)) + _merge_text(*(part[1] for part in parts))


def _merge_text(base: str, *sides: str) -> str:
    """A line that either side took out goes, and what either put in stays, in one piece."""
    old, removed, added = _lines(base), set(), defaultdict(list)
    for side in sides:
        new = _lines(side)
        if new[: len(old)] == old:
            changes = [("insert", len(old), len(old), len(old), len(new))]
        else:
            changes = list(SequenceMatcher(None, old, new).get_opcodes())
        for kind, start, stop, first, last in changes:
            if kind != "equal":
                removed |= set(range(start, stop))
                if stop - start == last - first:  # edited line by line, as when boxes are ticked
                    for offset in range(stop - start):
                        added[start + offset].append(new[first + offset])
                else:
                    added[start].append("".join(new[first:last]))
    output = []
    for index, line in enumerate([*old, ""]):
        one, other = [*sorted(added[index]), "", ""][:2]
        known = [paragraph.strip() for paragraph in _paragraphs(one)]
        output += [one, *(paragraph for paragraph in _paragraphs(other) if paragraph.strip() not in known)]
        if index not in removed:
            output.append(line)
    return "".join(output)


def _lines(text: str) -> list[str]:
    return [line + "\n" for line in text.removesuffix("\n").split("\n")] if text else []


def _paragraphs(text: str) -> list[str]:
    return re.split(r"(?<=\n)(?=\n\S)", text)


def merge_metadata(path: str, *versions: str) -> str:
    base, ours, theirs = (load_metadata(text, path) if text else None for text in versions)
    return dump_metadata(merge_values(base, ours, theirs))


def merge_yaml(path: str, *versions: str) -> str:
    base, ours, theirs = (load_yaml(text, path) for text in versions)
    return dump_yaml(merge_values(base, ours, theirs))


def merge_values(base: Any, ours: Any, theirs: Any, key: str = "") -> Any:
    """Merge two sides' changes to a YAML value. `key` decides how two different texts are settled."""
    if base == ours or ours is None:
        return theirs
    if theirs in (base, ours, None):
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        old = base if isinstance(base, dict) else {}
        return {name: merge_values(old.get(name), ours.get(name), theirs.get(name), name) for name in ours | theirs}
    first, second = sorted((str(ours), str(theirs)))
    if key in ("purpose", "abandoned"):
        return "\n\n".join(dict.fromkeys([*first.split("\n\n"), *second.split("\n\n")]))
    if key == "status" and {first, second} <= set(_STATUSES):
        return max(first, second, key=_STATUSES.index)
    return first if key == "created_at" else second
