"""Named YAML values about the project. A branch sees its parent's until it sets its own."""

from typing import Any
from zlib import crc32

from contexa._format.document_text import dump_yaml, load_yaml
from contexa._history import branch_state, reads, validation
from contexa._store import Transaction
from contexa.errors import BadInput, NotFound

_FOLDER, _SUFFIX = "segments", ".yaml"


def own_names(tx: Transaction, branch: str) -> list[str]:
    return [name.removesuffix(_SUFFIX) for name in tx.documents(branch, _FOLDER) if name.endswith(_SUFFIX)]


def own_text(tx: Transaction, branch: str, name: str) -> str | None:
    return tx.get(branch, f"{_FOLDER}/{name}{_SUFFIX}")


def owners(tx: Transaction, lineage: list[str]) -> dict[str, str]:
    """Each segment that the first branch of a lineage sees, and the branch that it comes from."""
    return dict(sorted({name: branch for branch in reversed(lineage) for name in own_names(tx, branch)}.items()))


def text(tx: Transaction, branch: str, name: str) -> tuple[str, str]:
    """A segment as YAML, and the branch that it comes from."""
    found = owners(tx, reads.lineage(tx, branch))
    if name not in found:  # another port's merge marks a branch as merged, but brings nothing back
        merged = [other for other, metadata in tx.all_metadata().items() if metadata.merged_into == branch]
        found = owners(tx, merged) | found
    if name not in found:
        raise NotFound(f"There is no metadata segment {name[:80]!r}. {validation.suggestion(name, list(found))}")
    return own_text(tx, found[name], name) or "", found[name]


def get(tx: Transaction, branch: str, name: str) -> Any:
    yaml, owner = text(tx, branch, name)
    return load_yaml(yaml, f".GCC/branches/{owner}/{_FOLDER}/{name}{_SUFFIX}")


def encoded(value: object) -> str:
    validation.text(str(value), "A metadata value", validation.LONGEST_YAML_TEXT)
    return dump_yaml(value)


def put(tx: Transaction, branch: str, name: str, yaml: str) -> None:
    """Set a value on a branch. If it hides an inherited one, that one's digest is kept for the merge."""
    tx.lock(branch)
    seen = owners(tx, reads.lineage(tx, branch))
    if name not in seen:
        validation.new_name(name, list(seen), "Segment")
        if len(name.encode()) > 100:
            raise BadInput("A segment's name must not be longer than 100 bytes. Choose a shorter one.")
    elif seen[name] != branch:
        state = branch_state.load(tx, branch)
        state.segments[name] = _digest(own_text(tx, seen[name], name))
        branch_state.save(tx, branch, state)
    tx.put(branch, f"{_FOLDER}/{name}{_SUFFIX}", yaml)


def bring_back(tx: Transaction, source: str, target: str, shared: dict[str, str]) -> bool:
    """Give the target what the source changed. `shared` has digests of what both last had, and is updated.

    Where both changed a segment the source wins, and the target's value stays under another name.
    """
    changed, theirs = False, owners(tx, reads.lineage(tx, target))
    for name in own_names(tx, source):
        new = own_text(tx, source, name) or ""
        old = own_text(tx, theirs[name], name) if name in theirs else None
        if new != old and (old is None or _digest(new) != shared.get(name)):
            if old is not None and _digest(old) != shared.get(name):
                tx.put(target, f"{_FOLDER}/{name}.replaced-{_digest(old)}{_SUFFIX}", old)
            tx.put(target, f"{_FOLDER}/{name}{_SUFFIX}", new)
            changed = True
        shared[name] = _digest(new)
    return changed


def _digest(yaml: str | None) -> str:
    return f"{crc32((yaml or '').encode()):08x}"
