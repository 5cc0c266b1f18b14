"""Claude Code: one JSON line for each content block, amid bookkeeping. Subagents have files of their own."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from contexa._clients.claude_code.hook import HOOKS
from contexa._clients.claude_code.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts, placed
from contexa._text.host_text import text_for_id
from contexa._text.message_text import content_text
from contexa._transcripts.ids import request_id
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, load

_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_OWN_ORIGINS = "task-notification", "auto-continuation", "plugin", "peer", "coordinator", "observer"


def recognise(source: Source) -> bool:
    return any(
        ("sessionId" in row or "uuid" in row or "leafUuid" in row)
        and (_has_content(row.get("message")) or row.get("type") == "summary")
        for row in source.head
    )


def _has_content(message: Json) -> bool:
    """Whether a message is Claude Code's. Qwen Code's rows are much the same, but their messages have `parts`."""
    return bool(message) and not (isinstance(message, dict) and "parts" in message)


def read(source: Source) -> Run:
    talk = (row for row in source.rows() if row.get("type") in ("user", "assistant"))
    first = next(talk, None)
    is_subagents = first and all(row.get("isSidechain") for row in chain([first], talk))
    session = _Session(source, str(first.get("agentId") or first.get("uuid")) if first and is_subagents else "")
    session.recorder.run.reader = session.events()
    return session.recorder.run


class _Session:
    """Reads the rows of a session or, with an `agent`, of one of its subagents."""

    def __init__(self, source: Source, agent: str = "", folder: str = "") -> None:
        self._source, self._agent = source, agent
        session = next((str(row["sessionId"]) for row in source.rows() if row.get("sessionId")), "claude-code")
        self.recorder = Recorder(agent or session, tools=HOOKS)
        self.recorder.run.session, self.recorder.run.client = session, "claude-code"
        self.recorder.in_folder(folder)
        self.recorder.run.agent, self.recorder.knows_requests = agent, not agent
        self._prompt = self._answered = ""
        self._seen: set[int] = set()  # hashes of rows' ids, which take less room than the ids
        self._purposes: dict[str, str] = {}
        self._command: tuple[str, str] | None = None
        self._queue: list[str] = []
        self._subagent_files: dict[str, Path] = {}
        self._sidechains: dict[str, list[Json]] = {}
        self._sidechain_of: dict[str, str] = {}  # by a row's id
        if not agent and not source.alone:
            paths = sorted((source.path.parent / source.path.stem / "subagents").glob("**/agent-*.jsonl"))
            self._subagent_files = {path.stem.removeprefix("agent-"): path for path in paths}

    def events(self) -> Iterator[Event | Run]:
        yield from self._source.stream(self._source.rows(), self._row, self.recorder)
        self.recorder.finish(may_grow=True)
        for agent in [*self._subagent_files, *self._sidechains]:
            self._subagent(agent, "")
        yield from self.recorder.take_all()

    @cached_property
    def _attaches_queued(self) -> bool:
        return any("queued_command" in str(row.get("attachment", ""))[:40] for row in self._source.rows())

    def _set_aside(self, row: Json) -> None:
        """Keep a subagent's row for later.

        Older versions wrote subagents into the session's own file, each as a chain from a row with no parent.
        """
        agent = str(row.get("agentId") or self._sidechain_of.get(str(row.get("parentUuid"))) or row.get("uuid"))
        self._sidechain_of[str(row.get("uuid"))] = agent
        self._sidechains.setdefault(agent, []).append(row)

    def _row(self, row: Json) -> None:
        if row.get("isSidechain") and not self._agent:
            self._set_aside(row)
            return
        uuid, kind = str(row.get("uuid") or ""), row.get("type")
        if uuid and hash(uuid) in self._seen:
            return
        self._seen.add(hash(uuid))
        self.recorder.in_folder(row.get("cwd"))
        self.recorder.on_git_branch(row.get("gitBranch"))
        self._prompt = str(row.get("promptId") or self._prompt)
        self.recorder.is_headless = row.get("entrypoint") == "sdk-cli"
        if kind == "user":
            self._user(row, uuid)
        elif kind == "assistant":
            self._assistant(row)
        elif kind == "attachment" and row["attachment"].get("type") == "queued_command":
            self.recorder.at(row.get("timestamp"))
            text = content_text(row["attachment"].get("prompt"))
            id, speaker = request_id(self._prompt, text) or uuid, _speaker_of(row["attachment"])
            read_message(self.recorder, {"role": "user", "content": text}, id, speaker=speaker)
        elif kind == "queue-operation" and not self._attaches_queued:
            self._queued(row)
        is_message = kind in ("user", "assistant") or "queued_command" in str(row.get("attachment", ""))[:40]
        self.recorder.run.turns.note(uuid, beside=None if is_message else row.get("parentUuid"))

    def _queued(self, row: Json) -> None:
        """Record what the user typed while the agent worked. In some versions, no other row has it."""
        if row.get("operation") == "enqueue":
            self._queue.append(content_text(row.get("content")))
        elif row.get("operation") == "popAll":
            self._queue.clear()
        elif self._queue and (text := self._queue.pop(0)) and row.get("operation") == "remove":
            self.recorder.at(row.get("timestamp"))
            read_message(self.recorder, {"role": "user", "content": text})

    def _user(self, row: Json, uuid: str) -> None:
        message, recorder = {**row["message"], "role": "user"}, self.recorder
        parts = parts_of(message.get("content"))
        results = [part for part in parts if part.get("type") == "tool_result"]
        text = content_text([part for part in parts if part.get("type") != "tool_result"])
        speaker = _speaker_of(row)
        if "parentUuid" in row and not (results or row.get("isCompactSummary") or text.startswith("[Request interr")):
            recorder.run.turns.go_to(row["parentUuid"])  # after `/rewind`, a prompt hangs from an earlier row
        if row.get("isMeta") and speaker != "schedule":
            return
        if not results and not text.startswith("[Request interrupted"):
            recorder.end_turn()
        recorder.at(row.get("timestamp"))
        if row.get("isCompactSummary"):
            recorder.summary(text, str(row.get("promptId") or uuid))
        elif text.startswith("[Request interrupted"):
            read_message(recorder, {"role": "user", "content": results})
            recorder.interrupt()
        elif text.lstrip().startswith("<command-"):
            # It is a request only if the model answers it; `/exit` and its like are for the host.
            typed = " ".join(value.strip() for _, value in _COMMAND.findall(text)).strip()
            self._command = typed, request_id(str(row.get("promptId") or ""), typed) or uuid
        else:
            self._command = None
            read_message(
                recorder,
                message,
                request_id(str(row.get("promptId") or ""), text_for_id(text)) or uuid,
                speaker=speaker,
            )
        if results and isinstance(outcome := row.get("toolUseResult"), dict) and "agentId" in outcome:
            self._subagent(str(outcome["agentId"]), self._purposes.pop(results[0].get("tool_use_id"), ""))

    def _assistant(self, row: Json) -> None:
        message = {**row["message"], "role": "assistant"}
        if message.get("model") == "<synthetic>" or row.get("isApiErrorMessage"):
            return
        if self._answered not in ("", message.get("id")):
            self.recorder.end_turn()  # a hook or a notice made it go on after its reply
        self._answered = str(message.get("id")) if message.get("stop_reason") == "end_turn" else ""
        if self._command:
            self.recorder.request(*self._command)
            self._command = None
        self.recorder.at(row.get("timestamp"))
        parts, stop = parts_of(message.get("content")), message.get("stop_reason")
        last_words = [part for part in parts[-1:] if not stop and part.get("type") != "tool_use"]
        announces = content_text(last_words).rstrip().endswith(":")
        read_message(self.recorder, message, more_follows=stop == "tool_use" or announces)
        for part in parts:
            if part.get("name") in ("Agent", "Task"):
                self._purposes[part["id"]] = str(part["input"].get("description", ""))

    def _subagent(self, agent: str, purpose: str) -> None:
        if self._source.alone or self._agent or agent.startswith(("acompact", "aprompt_suggestion")):  # its own helpers
            return
        beside = self._source.path.parent / f"agent-{agent}.jsonl"
        path = self._subagent_files.pop(agent, None) or (beside if agent.isalnum() and beside.is_file() else None)
        rows = self._sidechains.pop(agent, [])

        def events() -> Iterator[Event | Run]:
            warnings = self._source.warnings
            source = load(path, warnings) if path else Source(self._source.path, rows, warnings)
            yield from _Session(source, agent, self.recorder.run.folder).events()

        if path or rows:
            self.recorder.run.events.append(Run(agent=agent, purpose=purpose, reader=events()))


def _speaker_of(row: Json) -> str:
    """Who sent a prompt, if Claude Code marked it as not the user's."""
    if row.get("turnOrigin") == "scheduled" or row.get("wakeupSource") or row.get("scheduledTaskId"):
        return "schedule"
    origin = row["origin"].get("kind") if isinstance(row.get("origin"), dict) else ""
    return "host" if row.get("promptSource") == "system" or origin in _OWN_ORIGINS else ""


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    """The user's transcripts, placed by their rows.

    A folder's name is no guide: `shop_api` and `shop-api` share one.
    """
    return placed(home().glob("projects/*/*.jsonl"), _folder_of)


def _folder_of(rows: Iterator[Json]) -> str:
    """The folder in which the session started. Empty for a subagent, or a file of only titles or snapshots."""
    has_messages = False
    for row in rows:
        if row.get("cwd"):
            return "" if row.get("isSidechain") else str(row["cwd"])
        has_messages = has_messages or "message" in row
    if has_messages:
        raise KeyError("cwd")
    return ""


def _of_subagent(path: Path, agent: str) -> Path:
    if "subagents" in path.parts or not agent.isalnum():
        return path
    return path.parent / path.stem / "subagents" / f"agent-{agent}.jsonl"


TRANSCRIPTS = Transcripts(recognise, read, _past, _of_subagent)
