"""What the user keeps saying, as rules that they may accept: found by counting, or by their own agent."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from contexa._catalogue import session_list
from contexa._clients import one_shots
from contexa._learning import answers, decisions, gists, instructions, prompt, repeats, statements
from contexa._learning.prompt import Portion
from contexa._learning.proposed_rules import ProposedRules
from contexa._learning.statements import Statement
from contexa._learning.suggestion import Suggestion
from contexa._notes.note import Note
from contexa._operations import notes, projects, rules
from contexa._operations.memory import Memory
from contexa._rules.rule import WHEN_DONE
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store.files.store import FileStore
from contexa._store.retries import retried
from contexa.errors import ContexaError, Unreachable

_SESSIONS_A_READ = 100  # so that hooks never wait long for the store
_SESSIONS_ELSEWHERE, _SESSIONS_WORTH_READING = 100, 5


@retried
def current(memory: Memory) -> list[Suggestion]:
    """The suggestions, the best first: a model's, those counted here, and those that recur with other projects'."""
    said, elsewhere = _all_said(memory), list(_said_elsewhere(memory))
    found = _found_in(memory, said)
    pooled = repeats.suggestions(said, [each for project in elsewhere for each in project]) if elsewhere else []
    found += [each for each in pooled if not any(gists.are_alike(each.text, other.text) for other in found)]
    found = still_open(memory, found)
    orders = [repeats.orders_in(project) for project in elsewhere] if found else []
    return [replace(each, other_projects=sum(_is_among(each, typed) for typed in orders)) for each in found]


@retried
def count_here(memory: Memory) -> int:
    """How many there are without a look at other projects."""
    return len(still_open(memory, _found_in(memory, _all_said(memory))))


def _found_in(memory: Memory, said: list[Statement]) -> list[Suggestion]:
    return [*_proposed(memory, said).suggestions(), *repeats.suggestions(said)]


def still_open(memory: Memory, found: list[Suggestion]) -> list[Suggestion]:
    """The suggestions without what the user has decided, and what agents are told already."""
    if not found:
        return []
    with memory.transaction() as tx:
        found = decisions.undecided(tx, found)
    told = instructions.given(notes.current(memory), None if memory.parent else memory.worktree)
    return [left for each in found if (left := instructions.compared(each, told, memory.worktree))]


def _all_said(memory: Memory) -> list[Statement]:
    with memory.transaction() as tx:
        sessions = stored_sessions.listing(tx)
    return said_in(memory, sessions)


def said_in(memory: Memory, sessions: list[Session], most_of_each: int | None = None) -> list[Statement]:
    """What the user typed in those of these sessions that are theirs, oldest first."""
    arrivals, said = memory.arrivals(), []
    own = [each for each in sessions if not arrivals.session(each).is_teammates]
    for start in range(0, len(own), _SESSIONS_A_READ):
        with memory.store.transaction() as tx:
            said += statements.in_sessions(tx, own[start : start + _SESSIONS_A_READ], most_of_each)
    return statements.distinct(said)


def _proposed(memory: Memory, said: list[Statement]) -> ProposedRules:
    proposed = ProposedRules(memory.store, memory.gcc_dir)
    if proposed.drop_unsaid(said):
        proposed.save()
    return proposed


def _said_elsewhere(memory: Memory) -> Iterator[list[Statement]]:
    """What the user has lately typed in each of their other projects."""
    for project in () if memory.parent else projects.listing():
        if project.is_off or os.path.realpath(project.gcc_dir) == os.path.realpath(memory.gcc_dir):
            continue
        with contextlib.suppress(ContexaError, OSError):
            entries = session_list.read(store := FileStore(project.gcc_dir), project.gcc_dir).entries
            with store.transaction() as tx:
                latest = session_list.loaded(tx, session_list.by_start(entries)[-_SESSIONS_ELSEWHERE:])
                said = statements.in_sessions(tx, [each for each in latest if not each.is_teammates])
            yield statements.distinct(said)


def _is_among(suggestion: Suggestion, orders: set[str]) -> bool:
    alike = (order for order in orders if gists.are_alike(suggestion.text, order))
    return any(gists.forbids(order) == gists.forbids(suggestion.text) for order in alike)


def as_note(suggestion: Suggestion) -> Note:
    """The rule that accepting it would make, to show what that would stop. It is not stored."""
    before, paths = suggestion.before, suggestion.paths
    return Note(suggestion.ref, suggestion.text, before=before, paths=paths, when_done=suggestion.when_done)


def accept(memory: Memory, suggestion: Suggestion, text: str | None = None, everywhere: bool = False) -> Note:
    """Make it the user's rule. If it repeats one, that rule gains the trigger."""
    old = next((note for note in notes.current(memory) if note.ref == suggestion.repeats), None)
    before, paths, when_done = suggestion.before, suggestion.paths, suggestion.when_done
    if old and text is None and not everywhere:
        kept = rules.change(memory, old.ref, before=before, paths=paths, strength=WHEN_DONE * when_done, clear=False)
    else:
        kept, _ = notes.remember(
            memory,
            suggestion.text if text is None else text,
            before=before,
            paths=paths,
            when_done=when_done,
            everywhere=everywhere,
            replaces=old.ref if old and (old.is_everywhere or not everywhere) else None,
        )
    dismiss(memory, suggestion)
    return kept


@retried
def dismiss(memory: Memory, suggestion: Suggestion) -> None:
    with memory.transaction(durable=True) as tx:
        decisions.add(tx, suggestion.ref, suggestion.evidence)


class Unread(NamedTuple):
    """What a model has yet to read."""

    batches: list[Portion]  # one for each call

    @property
    def new(self) -> list[Statement]:
        return [each for batch in self.batches for each in batch.new]

    @property
    def old(self) -> list[Statement]:
        return [each for batch in self.batches for each in batch.old]

    @property
    def size(self) -> int:
        """The bytes of all its prompts."""
        return sum(len(batch.text().encode(errors="replace")) for batch in self.batches)


@retried
def unread(memory: Memory) -> Unread:
    """What a model has yet to read. Nothing is sent."""
    said = _all_said(memory)
    return Unread(list(prompt.batches(said, _proposed(memory, said).read)))


def is_much_unread(memory: Memory) -> bool:
    """Whether a model's reading may be worth its cost."""
    return len(statements.sessions_of(unread(memory).new)) >= _SESSIONS_WORTH_READING


def own_rules(memory: Memory) -> list[str]:
    """The user's rules. A model is told these, since only it can see that a request says one in other words."""
    return [note.text for note in notes.current(memory) if note.is_users_rule]


def text_to_send(memory: Memory, batch: Portion) -> str:
    """The prompt for one call. It is scrubbed again, whatever the settings were when it was captured."""
    proposed = [each.text for each in ProposedRules(memory.store, memory.gcc_dir).proposals]
    earlier = list(dict.fromkeys([*proposed, *own_rules(memory)]))
    return memory.scrubber(even_if_off=True).text(batch.text(earlier))


def read_with(memory: Memory, client: str, reading: Unread, progress: Callable[[int, int], None]) -> tuple[int, int]:
    """Have a client's model propose rules. Returns how many stood, and how many were dropped as unfounded.

    Each call's result is saved before the next, so a failure loses nothing.
    """
    kept = dropped = 0
    for done, batch in enumerate(reading.batches):
        progress(done + 1, len(reading.batches))
        try:
            answer = one_shots.ask(client, prompt.SYSTEM, prompt.SCHEMA, text_to_send(memory, batch))
            found, unfounded = answers.checked(answer, batch.numbered, client)
        except (Unreachable, answers.Malformed) as error:
            problem = str(error) or "The model's answer was not the list of rules that it was asked for."
            raise Unreachable(f"{problem} Nothing is lost, and the same command goes on from here.") from None
        proposed = ProposedRules(memory.store, memory.gcc_dir)
        proposed.add(found, batch.new)
        proposed.drop_unsaid(_all_said(memory))  # the user may have forgotten something while the model read
        proposed.save()
        kept, dropped = kept + len(found), dropped + unfounded
    return kept, dropped
