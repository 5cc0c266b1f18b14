"""What models have proposed, and which requests they have read. It is the user's alone, so it is machine state."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from zlib import crc32

from contexa._format import state_files
from contexa._home.folder import LOCAL
from contexa._learning.answers import Proposal
from contexa._learning.statements import Statement
from contexa._learning.suggestion import Suggestion, ref_of
from contexa._store import Store


@dataclass
class _Stored:
    read: dict[str, int] = field(default_factory=dict)  # by a request's id, a checksum of the words that were sent
    proposals: list[Proposal] = field(default_factory=list)


class ProposedRules:
    """The stored proposals. They outlast `forget`, since they cost a model's time; `drop` takes out what must go."""

    def __init__(self, store: Store, gcc_dir: str) -> None:
        database = f"-{crc32(store.name.encode()):08x}" if store.server else ""
        self._gcc_dir, self._name = gcc_dir, f"proposed-rules{database}.json"
        self.path = f"{LOCAL}/{self._name}"
        stored = state_files.load(gcc_dir, self._name, _Stored) if os.path.isdir(gcc_dir) else _Stored()
        self.read, self.proposals = stored.read, stored.proposals

    def save(self) -> None:
        state_files.save(self._gcc_dir, self._name, _Stored(self.read, self.proposals), flush=True)

    def add(self, found: list[Proposal], read: list[Statement]) -> None:
        """Add proposals, and mark requests as read. A rule that was proposed before gains the new quotations."""
        by_text = {each.text.casefold(): each for each in self.proposals}
        for new in found:
            if old := by_text.get(new.text.casefold()):
                quotes = {each.step: each for each in (*new.quotes, *old.quotes)}
                new = new._replace(text=old.text, quotes=sorted(quotes.values()), reverses=new.reverses or old.reverses)
            by_text[new.text.casefold()] = new
        self.proposals = list(by_text.values())
        self.read |= {each.step: _checksum(each) for each in read}

    def join(self, other: "ProposedRules") -> None:
        """Take in and save those of a memory that is joined to this one."""
        if other.read:
            self.add(other.proposals, [])
            self.read |= other.read
            self.save()

    def drop(self, steps: Collection[str], is_redacted: Callable[[str], bool] | None = None) -> bool:
        """Take out each proposal that quotes one of these requests, or has a redacted text. Returns whether any did.

        Its wording may come from any of its quotations, so it goes whole, and the others count as unread.
        """

        def must_go(each: Proposal) -> bool:
            texts = [each.text, each.reverses, *each.before, *each.paths, *(quote.words for quote in each.quotes)]
            is_forgotten = any(quote.step in steps for quote in each.quotes)
            return is_forgotten or bool(is_redacted and any(map(is_redacted, texts)))

        gone = list(filter(must_go, self.proposals))
        texts = {each.text.casefold() for each in gone}
        kept = [each for each in self.proposals if each not in gone]
        self.proposals = [each._replace(reverses="") if each.reverses.casefold() in texts else each for each in kept]
        unread = {quote.step for each in gone for quote in each.quotes}
        self.read = {step: checksum for step, checksum in self.read.items() if step not in unread}
        return bool(gone)

    def drop_unsaid(self, statements: list[Statement]) -> bool:
        """Take out what another machine or clone has forgotten or redacted."""
        now = {each.step: _checksum(each) for each in statements}
        quoted = {quote.step for each in self.proposals for quote in each.quotes}
        return self.drop({step for step in quoted if step not in now or now[step] != self.read.get(step, now[step])})

    def suggestions(self) -> list[Suggestion]:
        """The proposals, the best supported first. Of a rule and its reversal, only the one that was said last."""
        last_said = {each.text.casefold(): each.quotes[-1].time for each in self.proposals}
        pairs = [(each.text.casefold(), each.reverses.casefold()) for each in self.proposals]
        outdated = {min(pair, key=last_said.__getitem__) for pair in pairs if pair[1] in last_said.keys() - {pair[0]}}
        found = [_suggestion(each) for each in self.proposals if each.text.casefold() not in outdated]
        return sorted(found, key=lambda each: -len(each.sessions))


def _checksum(statement: Statement) -> int:
    return crc32(statement.words.encode(errors="replace"))


def _suggestion(proposal: Proposal) -> Suggestion:
    return Suggestion(
        ref=ref_of(proposal.text, proposal.quotes[0]),
        text=proposal.text,
        evidence=tuple(proposal.quotes),
        before=tuple(proposal.before),
        paths=tuple(proposal.paths),
        when_done=proposal.when_done,
        proposed_by=proposal.client,
        contradicts=proposal.reverses,
    )
