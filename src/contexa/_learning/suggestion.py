"""Something that the user keeps saying, put as a rule that they may accept."""

from dataclasses import dataclass, field

from contexa._format.record_text import derived_id
from contexa._learning.statements import Statement, sessions_of


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A rule that nobody has accepted yet, so no agent is told of it. `accept` and `dismiss` take its `ref`."""

    ref: str
    text: str
    evidence: tuple[Statement, ...] = field(repr=False)  # oldest first
    before: tuple[str, ...] = ()  # the triggers that it would get, as `remember` takes them
    paths: tuple[str, ...] = ()
    when_done: bool = False
    proposed_by: str = ""  # the client whose model worded it. One that was found by counting is a quotation
    repeats: str = ""  # a note's ref, or an instruction file, that said so already; then the trigger is what is new
    contradicts: str = ""  # a line that names the rule or instruction which seems to say otherwise
    other_projects: int = 0  # in how many others the user has said so too

    @property
    def quotes(self) -> tuple[str, ...]:
        """The user's exact words, oldest first."""
        return tuple(each.words for each in self.evidence)

    @property
    def sessions(self) -> tuple[str, ...]:
        """The refs of the sessions in which they were typed."""
        return sessions_of(self.evidence)


def ref_of(subject: str, first: Statement) -> str:
    """A suggestion's ref. It stays the same as evidence grows, and differs between two people who share a memory."""
    return derived_id("suggestion", first.step, subject)[:8]
