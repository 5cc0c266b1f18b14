"""What search needs from an index. `in_sqlite.py` keeps one for files, and `in_postgres.py` one in the database.

An index holds terms and vectors, but no text. Each text has a number there, which stays when its record is merged
into another branch or its log is rewritten, so no text is indexed twice. An entry says where a text lies now.
The ranking is done outside the index, and is therefore the same on both stores.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Vector = NDArray[numpy.float32]  # of length 1


class IndexSource(NamedTuple):
    """A stream, or one document."""

    branch: str
    kind: str  # the stream's or the document's
    name: str = ""  # empty for a stream


class Cursor(NamedTuple):
    """How much of a source is indexed."""

    epoch: int
    length: int
    stamp: int  # the store's, when all of it was; otherwise 0


class IndexedText(NamedTuple):
    """A record or a document, ready to be indexed."""

    digest: int  # of its id and all its text
    said: str  # by the agent or the user
    seen: str  # in a tool's output
    id: str
    kind: str
    time: float | None
    session: str
    is_remark: bool  # short, and no tool call
    shape: int  # the same for texts that differ only in their numbers


class IndexChange(NamedTuple):
    """Texts that follow `before` in a source. In a new epoch, they replace all that it had."""

    source: IndexSource
    before: Cursor | None
    after: Cursor | None  # None if the source is gone
    texts: Sequence[IndexedText] = ()


class IndexEntry(NamedTuple):
    number: int
    source: IndexSource
    position: int
    id: str
    kind: str
    session: str
    is_remark: bool
    shape: int


class Filter(NamedTuple):
    branch: str | None = None
    kind: str | None = None
    since: float | None = None
    until: float | None = None
    sessions: Sequence[str] | None = None


class Totals(NamedTuple):
    end: int  # every text's number is below this
    texts: int
    terms: int  # in all texts, with repeats


class DamagedIndex(Exception):
    """The index must be deleted and built again."""


class Index(Protocol):
    """A search index. Several processes may use one at once. Each method is a transaction of its own."""

    def cursors(self) -> dict[IndexSource, Cursor]: ...

    def apply(self, changes: Sequence[IndexChange]) -> None:
        """Passes over a change whose source is not at `before`: another process has been quicker."""

    def totals(self) -> Totals: ...

    def postings(self, terms: Collection[str], blocks: range) -> list[tuple[str, int, bytes]]:
        """Each term, block and list of postings; see `postings.py`."""

    def terms_starting(self, prefix: str, blocks: range) -> list[str]: ...

    def dead(self) -> list[int]:
        """The texts that no longer lie anywhere."""

    def is_mostly_dead(self) -> bool: ...

    def drop_dead(self) -> None:
        """Take out the terms and vectors of those texts. In files, not a byte of them stays."""

    def has_vectors(self) -> bool: ...

    def sessions(self, only: Filter) -> dict[int, str]:
        """The session of each text that passes a filter."""

    def entries(self, numbers: Collection[int]) -> list[IndexEntry]: ...

    def use_model(self, model: str, dimensions: int) -> None:
        """Call it before the methods below. It drops the vectors of any other model."""

    def without_vectors(self) -> list[int]: ...

    def add_vectors(self, by_digest: Mapping[int, "Vector"]) -> None: ...

    def nearest(self, question: "Vector", count: int) -> list[int]:
        """Roughly, the texts nearest to a question."""

    def cosines(self, question: "Vector", numbers: Collection[int]) -> dict[int, float]:
        """The cosine to a question of each of these texts that has a vector."""
