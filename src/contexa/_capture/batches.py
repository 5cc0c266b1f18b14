"""Spooled events, turned into changes to the store and saved in one move.

Making a batch counts events, and so cannot be repeated. Applying a saved batch goes by id, and can.
So a `HookEvent` becomes a `Change`, which has its id and its branch, and is saved with the counts that gave the id.
"""

import json
import os
from dataclasses import dataclass, field

from contexa._capture import event_writer, spool
from contexa._capture.agent_state import AgentState
from contexa._capture.hook_events import Change, EventMapper
from contexa._clients.hooks import HookEvent
from contexa._format import state_files
from contexa._format.typed_json import typed
from contexa._home.folder import LOCAL, Folder
from contexa._secrets.scrubber import scrub

CURRENT = "batch"
# A batch is small, so that a drain which is short of time has saved most of what it did.
_MOST_EVENTS, _MOST_BYTES = 200, 2 << 20


@dataclass
class Batch:
    names: list[str]  # of the spooled events that it stands for
    changes: list[Change]
    sessions: dict[str, AgentState] = field(default_factory=dict)  # as they are once the changes are made


def from_spool(gcc_dir: str, names: list[str]) -> Batch:
    """Make and save a batch from the first of these spooled events."""
    folder, mapper = Folder(gcc_dir), EventMapper(gcc_dir)
    batch, size = Batch([], [], mapper.sessions), 0
    for name in names[:_MOST_EVENTS]:
        data = folder.read(f"{spool.SPOOL}/{name}") or b""
        try:
            batch.changes += _changes(mapper, HookEvent.from_json(json.loads(data)))
        except Exception as error:  # whatever is wrong with one event must not hold up the rest
            set_aside(gcc_dir, name, data, error)
        batch.names.append(name)
        size += len(data)
        if size >= _MOST_BYTES:
            break
    save(gcc_dir, CURRENT, batch)
    return batch


def _changes(mapper: EventMapper, spooled: HookEvent) -> list[Change]:
    scrubber = mapper.scrubber(spooled)  # first, since mapping may move the event to another session
    changes = list(mapper.changes(spooled))
    for event in (change.event for change in changes):
        is_scrubbed = event.observation == spooled.text  # by the hook; the rest may be from the transcript
        event.observation = "" if is_scrubbed else spool.within_limit(event.observation)
        event.thought, event.action = spool.within_limit(event.thought), spool.within_limit(event.action)
        event_writer.scrub_event(event, scrubber)
        if is_scrubbed and not event.observation:
            event.observation = scrubber.repeats(spooled.text)
    return changes


def save(gcc_dir: str, name: str, batch: Batch) -> None:
    path = f"{spool.SPOOL}/{name}".removeprefix(f"{LOCAL}/")
    state_files.save(gcc_dir, path, batch)


def load(gcc_dir: str, name: str) -> Batch | None:
    """A saved batch. One that cannot be read is set aside."""
    data = Folder(gcc_dir).read(f"{spool.SPOOL}/{name}")
    if data is None:
        return None
    try:
        return typed(Batch, json.loads(data))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        if name != CURRENT:  # that one was cut short by a power cut, and its events are still in the spool
            set_aside(gcc_dir, name, data, error)
        remove(gcc_dir, name)
        return None


def remove(gcc_dir: str, name: str) -> None:
    path = Folder(gcc_dir).full(f"{spool.SPOOL}/{os.path.basename(name)}")
    if os.path.isfile(path):
        os.unlink(path)


def set_aside(gcc_dir: str, name: str, data: bytes, error: Exception) -> None:
    """Keep what cannot be stored where a person can read it, and report it."""
    kept = Folder(gcc_dir).set_aside(name, [data])
    spool.note_failure(gcc_dir, scrub(f"A captured event could not be stored, and is in {kept}: {error!r}"))
