"""Codex: a rollout of Responses items. Its `event_msg` rows repeat them for the screen."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from contexa._clients.codex.hook import HOOKS
from contexa._clients.codex.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts, placed
from contexa._text.host_text import text_for_id
from contexa._text.message_text import content_text
from contexa._transcripts.ids import request_id
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, load
from contexa.errors import ContexaError

_SPAWNED = re.compile(r'\{"agent_id": ?"([\w-]+)"')
_THREAD_ID = re.compile(r"[\w-]+")
_ENCRYPTED = "gAAAA"  # how a Fernet token begins. OpenAI's models write what agents send each other in that form
_INSTRUCTIONS = ("# AGENTS.md instructions", "Warning: apply_patch was requested")


def recognise(source: Source) -> bool:
    return any(row.get("type") in ("session_meta", "response_item") and "payload" in row for row in source.head)


def read(source: Source) -> Run:
    rollout = _Rollout(source, set(), ())
    rollout.recorder.run.reader = rollout.events()
    return rollout.recorder.run


class _Rollout:
    """Reads one rollout. `inherited` has the ids of its ancestors' events, with which a subagent's rollout begins."""

    def __init__(self, source: Source, inherited: set[str], ancestors: tuple[Path, ...]) -> None:
        self._source, self._inherited, self._lineage = source, inherited, (*ancestors, source.path)
        self._turn, self._in_turn = "", False
        meta = next((row.get("payload") for row in source.head if row.get("type") == "session_meta"), None)
        meta = meta if isinstance(meta, dict) else {}
        self.recorder = Recorder(str(meta.get("id") or "codex"), tools=HOOKS)
        self.recorder.run.client = "codex"
        self.recorder.is_headless = meta.get("source") == "exec"
        self._name = meta.get("agent_path")  # only a subagent of the newer kind has one
        self._own_rows_from = (self._name and meta.get("subagent_history_start_ordinal")) or 0
        self._spawned: set[str] = set()
        if isinstance(meta.get("source"), dict) and "subagent" in meta["source"]:
            self.recorder.run.agent = self.recorder.session
            self.recorder.run.session = _parent_of(meta) or self.recorder.session
        self._id = self.recorder.session

    def events(self) -> Iterator[Event | Run]:
        known = set(self._inherited)
        for event in self._recorded():
            if isinstance(event, Run):
                yield from self._subagent(event.agent, known)
            elif event.id not in self._inherited:
                known.add(event.id)
                made_this_subagent = self._inherited and event.pending and "spawn_agent" in event.action[:40]
                if not made_this_subagent:
                    yield event

    def _subagent(self, agent: str, known: set[str]) -> Iterator[Run]:
        source, path = self._source, _rollout_of(agent, self._source.path)
        if not path:
            source.warnings.append(f"{source.path}: the rollout of its subagent {agent} was not found.")
        elif path not in self._lineage:
            try:
                its_source = load(path, source.warnings)
            except (ContexaError, OSError) as error:
                source.warnings.append(f"A subagent was left out: {error}")
                return
            child = _Rollout(its_source, known, self._lineage)
            if not recognise(its_source):
                source.warnings.append(f"A subagent was left out: {path} is not a rollout.")
            # The history that a subagent began with may tell of its siblings.
            elif not self._inherited or child.recorder.run.session in ("", self._id):
                yield Run(agent=agent, reader=child.events())

    def _recorded(self) -> Iterator[Event | Run]:
        yield from self._source.stream(self._source.rows(), self._row, self.recorder)
        if not self._in_turn:
            self.recorder.finish(may_grow=True)
        yield from self.recorder.take_all()

    def _row(self, row: Json) -> None:
        recorder, kind, item = self.recorder, row.get("type"), row.get("payload") or {}
        if item.get("type") == "agent_message" and item.get("recipient") == self._name:
            self._own_rows_from = 0
        if 0 < row.get("ordinal", 0) < self._own_rows_from:  # a copy of its parent's history
            return
        if kind == "session_meta":
            recorder.session = str(item.get("id"))  # a fork starts with a copy of its parent's rollout
            recorder.in_folder(item.get("cwd"))
            recorder.on_git_branch((item.get("git") or {}).get("branch"))
        elif kind == "turn_context":
            recorder.in_folder(item.get("cwd"))
        elif kind == "event_msg" and item.get("type") in ("task_started", "task_complete"):
            recorder.end_turn()
            self._turn, self._in_turn = str(item.get("turn_id") or ""), item["type"] == "task_started"
        elif kind == "event_msg" and item.get("type") == "turn_aborted":
            recorder.interrupt()
        elif kind == "event_msg" and item.get("type") == "thread_rolled_back":
            recorder.run.turns.go_back(int(item["num_turns"]), str(row.get("timestamp")))
        elif kind == "compacted":
            recorder.at(row.get("timestamp"))
            recorder.summary(content_text(item.get("message")), self._turn)
        elif kind == "response_item":
            recorder.at(row.get("timestamp"))
            self._item(item)
        for agent in () if self._source.alone else _spawned_by(item):
            if agent not in self._spawned and _THREAD_ID.fullmatch(agent):
                self._spawned.add(agent)
                recorder.run.events.append(Run(agent=agent))  # it holds the place of that subagent's work

    def _from_another_agent(self, item: Json) -> None:
        """Record a message from another agent. No hook reports one, not even one with a subagent's task."""
        text = "".join(map(_readable, parts_of(item.get("content"))))
        envelope, _, payload = text.partition("Payload:\n")
        if envelope.startswith("Message Type: NEW_TASK") and self.recorder.run.agent:
            self.recorder.knows_requests = False
            task = text if payload.startswith("[encrypted]") else payload
            self.recorder.request(task or text, request_id(self._turn, text))
        else:
            self.recorder.notice(text, mid_turn=True)

    def _item(self, item: Json) -> None:
        if item.get("type") == "agent_message":
            self._from_another_agent(item)
            return
        host_id = ""
        if item.get("role") == "user":
            item = {**item, "content": _typed_parts(item)}
            host_id = request_id(self._turn, text_for_id(content_text(item["content"])))
        read_message(self.recorder, item, host_id, more_follows=item.get("phase") == "commentary")
        if item.get("phase") == "final_answer":
            self.recorder.end_turn()


def _spawned_by(item: Json) -> list[str]:
    """The ids of the subagents whose start a row tells of. The newer `spawn_agent` returns only a name."""
    told = item["item"] if item.get("type") == "item_completed" else item
    if told.get("kind") == "started" and told.get("agent_thread_id"):
        return [told["agent_thread_id"]]
    if told.get("tool") == "spawn_agent":
        return list(told.get("receiver_thread_ids") or ())
    is_output = told.get("type") == "function_call_output"
    return [spawned[1]] if is_output and (spawned := _SPAWNED.match(content_text(told.get("output")))) else []


def _readable(part: Json) -> str:
    text = content_text(part.get("encrypted_content") or part)
    return "[encrypted]" if text.startswith(_ENCRYPTED) else text


def _parent_of(meta: Json) -> str:
    subagent = meta["source"]["subagent"]
    spawn = subagent.get("thread_spawn") if isinstance(subagent, dict) else None
    return str(spawn.get("parent_thread_id") or "") if isinstance(spawn, dict) else ""


def _typed_parts(item: Json) -> list[Json]:
    parts = parts_of(item.get("content"))
    kinds = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds") or ()
    if len(kinds) == len(parts):
        parts = [part for part, kind in zip(parts, kinds, strict=True) if kind.startswith(("user.", "unknown"))]
    return [part for part in parts if not content_text(part).startswith(_INSTRUCTIONS)]


def _rollout_of(agent: str, parent: Path) -> Path | None:
    """Find a subagent's file. It may start on a later day than its parent, and either may have been archived alone."""
    folders = parent.absolute().parents
    is_filed = len(folders) > 4 and all(folders[level].name.isdigit() for level in range(3))
    name = f"rollout-*{agent}.jsonl*"
    by_day = folders[3].glob(f"*/*/*/{name}") if is_filed else ()
    top = folders[4] if is_filed else folders[0].parent
    return next(chain(folders[0].glob(name), by_day, _rollouts(top, name)), None)


def _rollouts(top: Path, name: str) -> Iterator[Path]:
    return chain(top.glob(f"sessions/*/*/*/{name}"), top.glob(f"archived_sessions/{name}"))


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    return placed(_rollouts(home(), "rollout-*.jsonl*"), _folder_of)


def _folder_of(rows: Iterator[Json]) -> str:
    meta = next(rows)["payload"]
    return "" if "subagent" in str(meta.get("source")) else str(meta["cwd"])


TRANSCRIPTS = Transcripts(recognise, read, _past)
