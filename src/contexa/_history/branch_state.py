"""What we know of a branch beyond `metadata.yaml`, from which other ports drop keys that they do not know."""

from dataclasses import dataclass, field
from typing import Any

from contexa._format.document_text import dump_yaml, load_yaml
from contexa._store import Transaction
from contexa.errors import BrokenFile

NAME = "branch.yaml"


@dataclass
class BranchState:
    forked_after: str | None = None  # the id of the parent's last commit then: empty if it had none, None if unknown
    snapshot: str = ""  # a git commit of the working tree at the fork
    abandoned: str = ""  # the reason
    merges: dict[str, str] = field(default_factory=dict)  # for each target, the id of the last merge commit there
    segments: dict[str, str] = field(default_factory=dict)  # a digest of each value last shared with the parent
    unknown: dict[str, Any] = field(default_factory=dict)  # what a later version stored


def load(tx: Transaction, branch: str) -> BranchState:
    return parse(tx.get(branch, NAME) or "", f".GCC/branches/{branch}/{NAME}")


def save(tx: Transaction, branch: str, state: BranchState) -> None:
    tx.put(branch, NAME, dump(state))


def parse(text: str, path: str) -> BranchState:
    """The state in a file's text. Keys that this version does not know are kept."""
    found = (text and load_yaml(text, path)) or {}
    if not isinstance(found, dict):
        raise BrokenFile(path, 1, "expected lines of `key: value`")

    def pop_mapping(key: str) -> dict[str, str]:
        value = found.pop(key, None) or {}
        if not isinstance(value, dict):
            line = text.count("\n", 0, max(0, text.find(f"{key}:"))) + 1
            raise BrokenFile(path, line, f"expected lines of `name: value` under `{key}`")
        return {str(name): str(item) for name, item in value.items()}

    return BranchState(
        forked_after=str(found.pop("forked_after") or "") if "forked_after" in found else None,
        snapshot=str(found.pop("snapshot", None) or ""),
        abandoned=str(found.pop("abandoned", None) or ""),
        merges=pop_mapping("merges"),
        segments=pop_mapping("segments"),
        unknown=found,
    )


def dump(state: BranchState) -> str:
    values: dict[str, Any] = {} if state.forked_after is None else {"forked_after": state.forked_after or None}
    values |= {
        key: getattr(state, key) for key in ("snapshot", "abandoned", "segments", "merges") if getattr(state, key)
    }
    return dump_yaml(values | state.unknown)
