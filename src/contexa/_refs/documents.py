"""The kinds of document that a workspace holds beside its records.

Copying, forgetting, searching, merging clones and refs all go by this table, so a new kind is one more row.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from contexa._format import merge_documents
from contexa._format.document_text import dump_yaml, load_metadata, load_yaml
from contexa._history import branch_state, reads, roadmap
from contexa._learning import decisions
from contexa._notes import note_files, note_lists, notebook
from contexa._sessions import fingerprints, session_document
from contexa._store import METADATA, SHARED, Transaction
from contexa.errors import BrokenFile
from contexa.models import BranchMetadata

CLEANED = "cleaned"  # a folder of lists of ids, by which copies that arrive later are found
Clean = Callable[[str], str]


class Document(NamedTuple):
    branch: str  # SHARED, if it belongs to the whole workspace
    name: str

    @property
    def path(self) -> str:
        """Where it lies under `.GCC/`."""
        return f"branches/{self.branch}/{self.name}" if self.branch else self.name

    @property
    def stem(self) -> str:
        """Its name without the first folder or the ending."""
        return re.sub(r"^[^/]*/|\.(?:md|yaml)$", "", self.name)


@dataclass(frozen=True)
class Kind:
    """One row of the table: how documents of a kind are named, cleaned, merged, searched and shared."""

    name: str  # what search calls its hits
    pattern: str  # of its documents' names, with at most one `*`
    on_branch: bool
    clean: Callable[[str, str, Clean], str]  # from its text and path, and a function that cleans any string
    merge: Callable[[str, str, str, str], str] | None = None  # from its path and the base, our and their text
    ref: str = ""  # what `show` takes, as a template of `branch` and `stem`
    searched: Callable[[Transaction, Document], str] | None = None  # the text that search and `show` give
    parse: Callable[[str, str], object] | None = None  # from its text and path; needed if `clean` takes a broken one
    travels: bool = True  # whether `sync` shares it
    as_shared: Callable[[str, str], str] = lambda text, path: text  # from its text and path, what `sync` sends

    @property
    def is_removable(self) -> bool:
        """Whether one that was deleted in a clone goes from the others too, as a note or a session does."""
        return not self.on_branch and "*" in self.pattern and not self.pattern.startswith(CLEANED)

    def ref_of(self, document: Document) -> str:
        return self.ref.format(branch=document.branch, stem=document.stem)


def cleaned_value(value: Any, clean: Clean) -> Any:
    """A value from YAML or JSON, with every key and item cleaned."""
    if isinstance(value, dict):
        return {cleaned_value(key, clean): cleaned_value(item, clean) for key, item in value.items()}
    if isinstance(value, list | set):
        return type(value)(cleaned_value(item, clean) for item in value)
    return value if value is None or clean(str(value)) == str(value) else clean(str(value))


def _clean_text(text: str, path: str, clean: Clean) -> str:
    return clean(text)


def _clean_nothing(text: str, path: str, clean: Clean) -> str:
    """Leave a document as it is, since it holds ids or branch names, which records depend on."""
    return text


def _clean_yaml(text: str, path: str, clean: Clean) -> str:
    value = load_yaml(text, path)
    cleaned = cleaned_value(value, clean)
    return text if cleaned == value else dump_yaml(cleaned)


def _clean_purpose(text: str, path: str, clean: Clean) -> str:
    metadata = BranchMetadata(**load_metadata(text, path))
    purpose = clean(metadata.purpose)
    return text if purpose == metadata.purpose else replace(metadata, purpose=purpose).to_yaml()


def _clean_reason(text: str, path: str, clean: Clean) -> str:
    state = branch_state.parse(text, path)
    cleaned = replace(state, abandoned=clean(state.abandoned), unknown=cleaned_value(state.unknown, clean))
    return text if cleaned == state else branch_state.dump(cleaned)


def _whole_text(tx: Transaction, document: Document) -> str:
    return tx.get(*document) or ""


def _roadmap_text(tx: Transaction, document: Document) -> str:
    return roadmap.without_title(roadmap.read(tx))


def _purpose_and_reason(tx: Transaction, document: Document) -> str:
    metadata = reads.metadata(tx, document.branch)
    if not metadata.created_from:  # main's purpose is always the same
        return ""
    return f"{metadata.purpose}\n{reads.abandon_reason(tx, document.branch, metadata.status)}"


def _note_text(tx: Transaction, document: Document) -> str:
    text = tx.get(*document) or ""
    try:
        note = note_files.parse(text, document.path)
    except BrokenFile:  # `doctor` names it, and its words can still be found
        return text
    if note.replaced_by:  # it may have been revived
        note = notebook.load(tx, note.ref) or note
    return "" if note.is_forgotten or not note.text else str(note)


KINDS = (
    Kind(
        "note",
        f"{note_files.FOLDER}/*.md",
        False,
        note_files.clean,
        note_files.merge,
        "{stem}",
        _note_text,
        parse=note_files.parse,
        as_shared=note_files.as_shared,
    ),
    Kind("roadmap", roadmap.NAME, False, _clean_text, merge_documents.merge_roadmap, "roadmap", _roadmap_text),
    Kind("branch", METADATA, True, _clean_purpose, merge_documents.merge_metadata, "{branch}/", _purpose_and_reason),
    Kind("branch state", branch_state.NAME, True, _clean_reason, merge_documents.merge_yaml),
    Kind("metadata", "segments/*.yaml", True, _clean_yaml, None, "{branch}/metadata/{stem}", _whole_text),
    Kind("correction", "corrections/*", True, _clean_nothing),
    Kind("cleaned ids", f"{CLEANED}/*", False, _clean_nothing),
    Kind("decision", f"{decisions.FOLDER}/*", False, _clean_nothing, travels=False),
    Kind("fingerprints", f"{fingerprints.FOLDER}/*", False, _clean_nothing, travels=False),
    Kind(
        "session",
        "sessions/*.yaml",
        False,
        session_document.cleaned,
        session_document.merge,
        "{stem}",
        parse=session_document.parse,
        as_shared=session_document.as_shared,
    ),
    # Of a client of `serve`.
    Kind("current branch", "sessions/" + "[0-9a-f]" * 16, False, _clean_nothing, travels=False),
)
# A later version's document is still copied and cleaned.
_UNKNOWN_YAML = Kind("unknown", "*.yaml", False, _clean_yaml, travels=False)
_UNKNOWN = Kind("unknown", "*", False, _clean_text, travels=False)


def kind_of(document: Document) -> Kind:
    for kind in KINDS:
        if kind.on_branch == bool(document.branch) and fnmatchcase(document.name, kind.pattern):
            return kind
    return _UNKNOWN_YAML if document.name.endswith(".yaml") else _UNKNOWN


def check(document: Document, text: str, path: str) -> None:
    """Raise BrokenFile if the text cannot be read as a document of its kind."""
    kind = kind_of(document)
    if not document.branch and document.name.startswith(f"{note_files.FOLDER}/"):
        note_files.check_name(path)
    if kind.parse:
        kind.parse(text, path)
    else:
        kind.clean(text, path, str)


def as_shared(path: str, text: str) -> str:
    """A document without what stays on this machine."""
    return kind_of(at_path(path)).as_shared(text, f".GCC/{path}")


def text_of(tx: Transaction, document: Document) -> str:
    """A document as search and `show` give it. Empty for a kind that neither does."""
    searched = kind_of(document).searched
    return searched(tx, document) if searched else ""


def with_ref(tx: Transaction, ref: str) -> Document | None:
    """The document of the whole workspace that has this ref."""
    for kind in KINDS:
        if kind.ref and not kind.on_branch:
            for document in of_kind(tx, kind):
                if kind.ref_of(document) == ref:
                    return document
    return with_ref(tx, holder) if (holder := note_lists.holder_of(ref)) else None


def at_path(path: str) -> Document:
    """The document at a path that lies in, or is relative to, a `.GCC/` folder."""
    path = path.rpartition(".GCC/")[2]
    on_branch = re.fullmatch("branches/([^/]+)/(.+)", path)
    return Document(on_branch[1], on_branch[2]) if on_branch else Document(SHARED, path)


def all_documents(tx: Transaction) -> Iterator[Document]:
    for branch in (SHARED, *tx.branches()):
        yield from (Document(branch, name) for name in tx.all_documents(branch))


def of_kind(tx: Transaction, kind: Kind) -> Iterator[Document]:
    """The documents of one kind. One with a fixed name is listed without checking that it exists."""
    folder = kind.pattern.rpartition("/")[0]
    for branch in tx.branches() if kind.on_branch else [SHARED]:
        names = [f"{folder}/{name}" for name in tx.documents(branch, folder)] if folder else [kind.pattern]
        yield from (Document(branch, name) for name in names if fnmatchcase(name, kind.pattern))
