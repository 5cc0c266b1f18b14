"""What GCC's rules need from storage: ordered streams of records, and documents.

A store knows nothing of merging or budgets. `tests/store/test_store.py` is the contract.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from contexa._format.damage import MergeConflict
from contexa._format.record_text import COMMITS, STEPS, Layout
from contexa._format.records import Record
from contexa.errors import BrokenFile
from contexa.models import BranchMetadata

if TYPE_CHECKING:
    from contexa._store.postgres.connections import Server

MAIN = "main"
SHARED = ""  # stands for the branch of what belongs to the whole workspace
METADATA = "metadata.yaml"


class Stream(NamedTuple):
    branch: str
    kind: Literal["steps", "commits", "roadmaps"]


def layout_of(stream: Stream) -> Layout:
    return COMMITS if stream.kind == "commits" else STEPS


class Head(NamedTuple):
    """Where a stream ends. Within an epoch a stream only grows, so `(epoch, position)` is a cursor."""

    epoch: int
    length: int
    bookmarks: int  # how many requests, or commits with a summary
    size: int  # in bytes
    last_id: str | None


class Finding(NamedTuple):
    """What a check found. A `note` needs no repair."""

    state: Literal["problem", "fixed", "note"]
    where: str
    what: str
    advice: str


def finding_of(error: BrokenFile) -> Finding:
    """The finding for damage that `doctor` cannot repair."""
    advice = error.advice if isinstance(error, MergeConflict) else "Mend the file in an editor."
    return Finding("problem", f"{error.path}, line {error.line}", error.problem, advice)


class Transaction(Protocol):
    """A view of a store, and changes to it.

    Reads see the workspace as it was at the start, until `lock`. Writes happen at the end, all or none.

    Positions count from 0.
    """

    def lock(self, *branches: str) -> None:
        """Call it before reading what a write will depend on. These branches are then seen as they are, and stay so.

        A store may let other branches' writers carry on, and later reads may see what they write.
        """

    def branches(self) -> list[str]: ...

    def has_branch(self, name: str) -> bool: ...

    def all_metadata(self) -> dict[str, BranchMetadata]:
        """The metadata of every branch that has any, at far less cost than reading each."""

    def stream_stamps(self) -> dict[Stream, int]:
        """For each stream, a number that changes when it does. This costs far less than each one's head."""

    def document_stamps(self, pattern: str, *, on_branch: bool) -> dict[tuple[str, str], int]:
        """By branch and name, a number that changes when a document does. Only a name's last part may be a glob."""

    def folder_stamp(self, folder: str) -> int:
        """A number that changes when a shared folder's documents are written, at far less cost than their stamps.

        It misses a file that an editor changes in place.
        """

    def head(self, stream: Stream) -> Head: ...

    def total(self, kind: Literal["steps", "commits"]) -> tuple[int, int]:
        """How many records all branches' streams of a kind hold, and how many bytes."""

    def read(self, stream: Stream, start: int, stop: int) -> Iterator[Record]:
        """Commits from a stream of commits, and steps from any other."""

    def ids(self, stream: Stream) -> list[str]: ...

    def locate(self, stream: Stream, ids: Collection[str]) -> dict[str, int]:
        """The first position of each of these ids that the stream holds."""

    def find(self, stream: Stream, key: int | str) -> list[int]:
        """The positions of steps written here under a number, or of records whose id has a prefix."""

    def bookmark(self, stream: Stream, index: int) -> int:
        """The position of a request, or of a commit with a summary, by its index among them.

        These records are bookmarked because a briefing must find them however far back they lie.
        """

    def breaks(self, stream: Stream) -> list[int]:
        """The positions of records whose `prev` is not the record before them."""

    def get(self, branch: str, name: str) -> str | None: ...

    def get_many(self, branch: str, names: Collection[str]) -> dict[str, str]:
        """The text of each of these documents that exists."""

    def documents(self, branch: str, folder: str) -> list[str]:
        """The names in one folder, without the folder's."""

    def all_documents(self, branch: str) -> list[str]:
        """The whole name of each document, whether or not this version knows its kind."""

    def add_branch(self, name: str, documents: Mapping[str, str]) -> None: ...

    def append(self, stream: Stream, records: Iterable[Record], merge: tuple[str, str] | None = None) -> None:
        """Add records to the end of a stream.

        `records` may read from this transaction as it goes. `merge` is the copies' branch and time.
        """

    def replace(self, stream: Stream, records: Iterable[Record]) -> None:
        """Put records in the place of those with the same ids. This starts a new epoch."""

    def put(self, branch: str, name: str, text: str) -> None: ...

    def extend(self, branch: str, name: str, text: str) -> None: ...


class Store(Protocol):
    name: str  # for messages, so without a password

    @property
    def server(self) -> "Server | None":
        """The database that holds the workspace. None if files do."""

    def exists(self) -> bool: ...

    def create(self, documents: Mapping[tuple[str, str], str]) -> None:
        """Make the workspace and its main branch, with documents by branch and name: all or nothing."""

    def check(self, *, fix: bool) -> list[Finding]:
        """Read everything. With `fix`, repair what can be repaired, and keep the originals."""

    def transaction(self, *, durable: bool = False) -> AbstractContextManager[Transaction]:
        """Begin a transaction.

        A durable one ends with its writes, and the streams that it looked at, safe from a power cut.
        """
