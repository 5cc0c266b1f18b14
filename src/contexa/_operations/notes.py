"""Keeping and listing notes."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from contexa._briefing import note_lines, project_briefing
from contexa._capture import agent_state
from contexa._catalogue import digests
from contexa._format.records import Step
from contexa._git import git
from contexa._history import reads, validation
from contexa._home import cache, data_folder, settings
from contexa._learning import decisions
from contexa._notes import notebook, quotations, user_wide
from contexa._notes.note import Note, bare_ref
from contexa._operations import everywhere_rules, new_notes, past_calls, recalls, told_texts
from contexa._operations.memory import Memory
from contexa._rules import triggers
from contexa._secrets.scrubber import Scrubber
from contexa._sessions import stored_sessions
from contexa._store import SHARED
from contexa._store.retries import retried
from contexa._text.note_paths import is_about
from contexa.errors import BadInput, BrokenFile, warn

_MOST_NAMED = 3
ALSO_STANDS = "A similar note still stands"


def remember(
    memory: Memory | None,
    text: str,
    *,
    kind: str = "rule",
    paths: new_notes.Paths = (),
    before: Iterable[str] | str = (),
    block: bool = False,
    when_done: bool = False,
    told_only: bool = False,
    everywhere: bool = False,
    replaces: str | None = None,
    by_agent: bool = False,
) -> tuple[Note, list[Note]]:
    """Keep a note. Returns the one that now stands, and those that it replaced.

    A rule that replaces one for every project is one too. Only those need no `memory`.
    """
    validation.text(replaces or "", "The ref to replace")
    everywhere = everywhere or bool(replaces and memory and not memory.parent and user_wide.named(replaces))
    if by_agent and (block or when_done or everywhere):
        raise BadInput(
            "Only the user can keep or replace a rule that blocks, waits for a turn's end or holds in every project. "
            "Ask them to run `contexa remember` in a terminal of their own."
        )
    worktree = memory.worktree if memory and not everywhere else None
    scrubber = memory.scrubber() if memory else Scrubber(settings.load(data_folder.path()))
    note = new_notes.make(
        worktree, scrubber, text, kind=kind, paths=paths, before=before, block=block, when_done=when_done
    )._replace(told_only=told_only)
    if not (memory and worktree):
        return everywhere_rules.keep(memory, note, replaces)
    author = (memory.client or "an agent") if by_agent else git.user_name(worktree)
    return _keep(memory, note._replace(author=author, is_persons=not by_agent), replaces)


def _keep(memory: Memory, note: Note, replaces: str | None) -> tuple[Note, list[Note]]:
    everyones = _read(memory).current
    own = {each.ref for each in memory.arrivals().notes(everyones) if not each.is_teammates}
    teammates = {each.ref for each in everyones} - own
    if not any(each.is_same_as(note) for each in everyones if each.ref in own):  # which keeps the triggers that it has
        note = past_calls.with_programs_run(memory, note)
    if (named := bare_ref(replaces or "")) in teammates:
        if not note.is_persons:
            raise BadInput(f"Note {named} is a teammate's, and only the user can dismiss it. Keep yours beside it.")
        added = _add(memory, note, None, teammates)
        dismiss(memory, named)
    else:
        added = _add(memory, note, replaces, teammates)
    recalls.refresh(memory)
    return added


def dismiss(memory: Memory, ref: str) -> None:
    """Leave a teammate's note out of every briefing, recall and list."""
    memory.arrivals().dismiss(ref)
    with told_texts.kept(memory.gcc_dir, without=()):
        cache.delete_all(memory.gcc_dir)
    recalls.refresh(memory)


@retried
def _read(memory: Memory) -> notebook.Notes:
    with memory.transaction() as tx:
        return notebook.read_all(tx)


def similar(memory: Memory, kept: Note) -> list[Note]:
    """The few notes that still stand and may repeat or contradict this one. Only its writer can tell."""
    return notebook.similar(memory.arrivals().notes(_read(memory).current), kept)[:_MOST_NAMED]


def unbriefed_rules(memory: Memory) -> list[Note]:
    """The user's rules for which a new session's briefing has no room."""
    rules = [note for note in memory.arrivals().notes(_read(memory).current) if note.is_users_rule]
    briefed = project_briefing.briefed_rules([*map(digests.note_with_tokens, reversed(rules))], str(memory.worktree))
    return [rule for rule in rules if rule.ref not in briefed]


def crowding_warning(memory: Memory) -> str:
    """What to tell the user if their rules do not all fit in a briefing, or else nothing."""
    left_out = unbriefed_rules(memory)
    return note_lines.crowding_warning(len(left_out)) if left_out else ""


def _typed_in_mid_turn(memory: Memory) -> list[Step]:
    """What the user has typed at a refusal or during this turn. No hook reports it, so it may not be stored yet."""
    from contexa._capture.transcript_tail import RecentEvents

    state = agent_state.load(memory.gcc_dir, memory.author_session)
    if not state.transcript:
        return []
    events = RecentEvents(state.client, Path(state.transcript), "", memory.scrubber()).of_kind("request")
    return [
        Step(kind="request", id=each.id, time=each.time, observation=each.observation)
        for each in events
        if each.mid_turn
    ]


def unreadable(memory: Memory) -> list[BrokenFile]:
    return _read(memory).broken + ([] if memory.parent else user_wide.read_all()[1])


@retried
def _add(memory: Memory, note: Note, replaces: str | None, teammates: set[str]) -> tuple[Note, list[Note]]:
    person = git.user_name(memory.worktree) if not note.is_users else note.author
    by_agent, asked_at = not note.is_users, ""
    just_typed = _typed_in_mid_turn(memory) if by_agent else []
    request = next((each for each in reversed(just_typed) if quotations.is_quoted_from(each, note.text)), None)
    with memory.transaction(durable=True) as tx:
        if not note.is_users and (
            request := request or quotations.quoted_request(tx, memory.branch, note.text, person)
        ):
            note = note._replace(is_persons=True, author=person, source=request.id)
            asked_at = request.time
        elif not note.is_users and (session := stored_sessions.with_id(tx, memory.author_session)):
            note = note._replace(source=session.ref)
        if not note.is_users and note.kind == "rule" and decisions.has(tx, decisions.ref_of_rule(note.text)):
            raise BadInput("The user has dismissed this rule, so it is not kept again.")
        if by_agent:
            tx.lock(SHARED)
            rules = [old for old in notebook.read_all(tx).current if old.is_users_rule and old.ref not in teammates]
            for old in rules:
                if old.ref == bare_ref(replaces or ""):
                    _check_replacement(old, note, asked_at, str(memory.worktree))
            if same := next((old for old in rules if old.is_same_as(note)), None):
                if not replaces:
                    return same, []
                teammates = teammates | {same.ref}  # which are left alone
        return notebook.add(tx, note, replaces, teammates, partial(new_notes.repeated, worktree=memory.worktree))


def _check_replacement(old: Note, quoted: Note, asked_at: str, worktree: str) -> None:
    """Raise BadInput unless an agent's quotation may replace the user's rule.

    An agent may quote any request, so a quotation displaces only a rule that it is about and that stops nothing.
    """
    has_triggers = triggers.rule_of(old, worktree)
    if not (quoted.is_users or has_triggers):
        return  # the notebook refuses it, and asks for the user's words
    is_later = quoted.is_users and (not old.time or reads.moment(asked_at) >= reads.moment(old.time))
    is_about_it = quoted.kind == "rule" and quoted.paths == old.paths and notebook.is_related(old, quoted)
    if has_triggers or not (is_later and is_about_it):
        raise BadInput(
            f"Note {old.ref} is the user's rule, and only they can lift it. Keep this beside it, without `replaces`, "
            f"and ask them to run `contexa forget {old.ref}` in a terminal of their own."
        )


def user_wide_rules() -> list[Note]:
    """The rules for every project, wherever they are switched off."""
    found, broken = user_wide.read_all()
    for error in broken:
        warn(f"A rule for every project was left out. {error}")
    return found


def current(memory: Memory, path: str | os.PathLike[str] | None = None) -> list[Note]:
    """The notes that stand, oldest first; or those about one file or folder."""
    found = _read(memory)
    for error in found.broken + ([] if memory.parent else user_wide.read_all()[1]):
        warn(f"A note was left out. {error}")
    chosen = memory.arrivals().notes(found.current)
    if path is not None:
        wanted = new_notes.relative(memory.worktree, path)
        chosen = [
            note
            for note in chosen
            if is_about(note.paths, wanted) or any(is_about([wanted], each) for each in note.paths)
        ]
    return [note.marked(memory.worktree) for note in chosen]
