"""Reads a transcript into scrubbed batches. That needs no store, so another process can do it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from contexa._capture.event_writer import branch_of, scrub_event
from contexa._clients import formats
from contexa._history import validation
from contexa._home import settings
from contexa._secrets.scrubber import Scrubber
from contexa._transcripts.run import Event, Run

# A batch is all that is held in memory, and other writers get their turn between two.
_BATCH_EVENTS, _BATCH_CHARACTERS = 2000, 8 << 20


class Transcript(NamedTuple):
    path: Path
    format: str | None = None  # None to go by its content
    session: str = ""  # the one to read, in a file that holds many


class Agent(NamedTuple):
    """The agent of a transcript, or one of its subagents."""

    number: int  # tells it from the others in every batch
    id: str  # empty for a session's main agent
    session: str
    branch: str  # the one that it has as a subagent
    purpose: str
    parent: "Agent | None"


@dataclass
class Reading:
    """What a transcript has said of itself so far, and its next events."""

    agent: Agent
    format: str
    client: str
    ids_match_hooks: bool
    folder: str  # as it was written, so it must not be stored
    worktree: str  # the same, scrubbed
    first_git_branch: str
    last_git_branch: str
    total: int  # of its events; of a long file, an estimate until the end
    events: list[tuple[Agent, Event]]
    warnings: list[str] = field(default_factory=list)
    taken_back: dict[str, bool] = field(default_factory=dict)


@dataclass(eq=False)
class _Track:
    run: Run
    number: int
    branch: str
    parent: "_Track | None" = None


def read(transcript: Transcript, gcc_dir: str, worktree: str) -> Iterator[Reading]:
    """A reading for each batch, between two without events. Only those two have warnings, and the last the rewinds."""
    run = formats.read(*transcript)
    scrubber = Scrubber(settings.load(gcc_dir), worktree, gcc_dir if run.session else "", run.session)
    main = _Track(run, 0, branch_of(run.agent))
    yield _reading(main, [], scrubber, warnings=list(run.warnings))
    for batch in _batches(main):
        for _, event in batch:
            for text in event.observation, event.thought, event.action:
                validation.text(text, "A message in the transcript")
            scrub_event(event, scrubber)
        yield _reading(main, batch, scrubber, warnings=[])
    last = _reading(main, [], scrubber, warnings=run.warnings)
    last.taken_back = run.turns.taken_back()
    yield last


def _reading(main: _Track, batch: list[tuple[_Track, Event]], scrubber: Scrubber, warnings: list[str]) -> Reading:
    agents: dict[_Track, Agent] = {}

    def agent_of(track: _Track) -> Agent:
        if track not in agents:
            parent, purpose = agent_of(track.parent) if track.parent else None, scrubber.text(track.run.purpose)
            agents[track] = Agent(track.number, track.run.agent, track.run.session, track.branch, purpose, parent)
        return agents[track]

    run = main.run
    return Reading(
        agent=agent_of(main),
        events=[(agent_of(track), event) for track, event in batch],
        format=run.format,
        client=run.client or run.format,
        ids_match_hooks=run.ids_match_hooks,
        folder=run.folder,
        worktree=scrubber.text(run.folder),
        first_git_branch=scrubber.text(run.first_git_branch),
        last_git_branch=scrubber.text(run.last_git_branch),
        total=round(run.count / run.share_read()),
        warnings=warnings,
    )


def _walk(track: _Track, numbers: Iterator[int]) -> Iterator[tuple[_Track, Event]]:
    for item in track.run.stream():
        if isinstance(item, Run):
            yield from _walk(_Track(item, next(numbers), branch_of(item.agent), track), numbers)
        else:
            yield track, item


def _batches(main: _Track) -> Iterator[list[tuple[_Track, Event]]]:
    batch, size = [], 0
    for track, event in _walk(main, count(1)):
        batch.append((track, event))
        size += len(event.observation) + len(event.thought) + len(event.action)
        if len(batch) == _BATCH_EVENTS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        if not main.run.agent:
            _mark_rewinds(batch, main.run.turns.taken_back())
        yield batch


def _mark_rewinds(last_batch: list[tuple[_Track, Event]], turns: dict[str, bool]) -> None:
    """Mark the turns that were taken back before they are stored, since `rewinds.mark` has to rewrite a whole log.

    Only the end of a transcript tells which they are, so earlier batches are left to that.
    """
    is_taken_back = False
    for track, event in last_batch:
        if event.kind == "request" and not track.parent:
            is_taken_back = turns.get(event.id, False)
        event.taken_back = is_taken_back
