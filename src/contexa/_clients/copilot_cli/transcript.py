"""Copilot CLI: one JSON line for each event. Subagents' events are in the same file, and so are the hooks' payloads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from contexa._calls.tool_use import arguments_of
from contexa._clients.copilot_cli.hook import HOOKS, call_id_of, moment_of, result_of, tool_named
from contexa._clients.copilot_cli.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts, placed
from contexa._text.host_text import is_placeholder, text_for_id
from contexa._text.message_text import content_text
from contexa._transcripts.ids import request_id
from contexa._transcripts.messages import read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source

_TYPES = "session.start", "user.message", "assistant.message"
_ADDED_BY_HOOKS = re.compile(r'\n\nTool "[^"\n]*" \w+\. Additional guidance from postToolUse\w* hooks:\n')


def recognise(source: Source) -> bool:
    return any(row.get("type") in _TYPES and isinstance(row.get("data"), dict) for row in source.head)


def read(source: Source) -> Run:
    header: Json = next((row["data"] for row in source.head if row.get("type") == "session.start"), {})
    session = str(header.get("sessionId") or "copilot-cli")
    main = _Agent(session)
    subagents: dict[str, _Agent] = {}

    def read_row(row: Json) -> None:
        agent = str(row.get("agentId") or row["data"].get("parentToolCallId") or "")
        if agent and agent not in subagents:
            subagents[agent] = _Agent(session, agent)
            subagents[agent].recorder.in_folder(main.recorder.run.folder)
        (subagents[agent] if agent else main).read(row)

    def events() -> Iterator[Event | Run]:
        yield from source.stream((row for row in source.rows() if "data" in row), read_row, main.recorder)
        main.recorder.finish(may_grow=True)
        yield from main.recorder.take_all()
        for subagent in subagents.values():
            yield subagent.recorder.finish(may_grow=True)

    main.recorder.run.reader = events()
    return main.recorder.run


@dataclass
class _Call:
    """A call that has not ended. It is recorded only then, because a hook knows it by the time of its end."""

    tool: str
    arguments: Json
    is_recorded: bool = False
    awaited_as: str = ""  # the id under which it was recorded, if that was without its output


class _Agent:
    """Reads the rows of a session or, with an `agent`, of one of its subagents."""

    def __init__(self, session: str, agent: str = "") -> None:
        self.recorder = Recorder(agent or session, tools=HOOKS)
        self.recorder.run.session, self.recorder.run.client, self.recorder.run.agent = session, "copilot-cli", agent
        self.recorder.knows_requests = not agent
        self._calls: dict[str, _Call] = {}
        self._submitted: list[tuple[str, str]] = []  # the text and request of each hook's row that awaits its message
        self._sent_back_with = ""  # the reason that a stop hook gave, which comes next as if the user had typed it

    def read(self, row: Json) -> None:
        kind, data, recorder = row.get("type"), row["data"], self.recorder
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = data.get("context") or data
            recorder.in_folder(context.get("cwd"))
            recorder.on_git_branch(context.get("branch"))
        elif kind == "hook.start":
            self._hook(data.get("hookType"), data.get("input") or {}, row.get("timestamp"))
        elif kind == "hook.end" and data.get("hookType") in ("agentStop", "subagentStop"):
            self._sent_back_with = content_text((data.get("output") or {}).get("reason")).strip()
        elif kind in ("user.message", "system.notification"):
            self._message(row)
        elif kind == "assistant.message":
            self._assistant(row)
        elif kind == "tool.execution_complete":
            self._result(row)
        elif kind == "session.task_complete":  # how the model answers in autopilot mode
            recorder.say(content_text(data.get("summary")))
        elif kind == "session.compaction_complete" and data.get("success"):
            if not self._calls:
                recorder.end_turn()
            recorder.at(row.get("timestamp"))
            recorder.summary(content_text(data.get("summaryContent")), str(row.get("id") or ""))
        elif kind == "subagent.started":
            recorder.run.purpose = content_text(data.get("agentDescription"))
        elif kind == "abort":
            self._record_unanswered()
            recorder.interrupt()

    def _hook(self, name: Json, payload: Json, time: Json) -> None:
        """What a hook saw is recorded as it saw it: under the same id, and without the text that hooks then added."""
        recorder = self.recorder
        if name == "userPromptSubmitted" and not recorder.run.agent:
            prompt = content_text(payload.get("prompt"))
            recorder.end_turn()
            recorder.at(time)
            before = recorder.run.turns.latest
            self._prompt(prompt, request_id(moment_of(payload), text_for_id(prompt)))
            self._submitted.append((prompt, "" if (latest := recorder.run.turns.latest) == before else latest))
        elif name == "sessionEnd":
            self._drop_submitted(len(self._submitted))
        elif name in ("postToolUse", "postToolUseFailure"):
            tool, arguments, id = tool_named(payload["toolName"]), payload.get("toolArgs"), call_id_of(payload)
            waiting = [call for call in self._calls.values() if call.tool == tool and not call.is_recorded]
            equal = [call for call in waiting if arguments_of(call.arguments) == arguments_of(arguments)]
            is_elided = is_placeholder(result_of(payload))  # as all but the shortest outputs are
            for call in (equal or waiting)[:1]:  # another hook may have changed its arguments
                call.is_recorded, call.awaited_as = True, id if is_elided else ""
            recorder.at(time)
            recorder.call(id, tool, arguments)
            if not is_elided:
                recorder.result(id, result_of(payload), is_error=name == "postToolUseFailure")
        elif name == "agentStop":
            recorder.end_turn()

    def _message(self, row: Json) -> None:
        data, recorder = row["data"], self.recorder
        text, source = content_text(data.get("content")), str(data.get("source") or "user")
        is_typed = (source == "user" or source.startswith("command-")) and not data.get("isAutopilotContinuation")
        is_message = row["type"] == "user.message"
        if source.startswith("skill"):
            return
        if is_message and self._submitted:
            self._drop_submitted(max((at for at, (sent, _) in enumerate(self._submitted) if sent == text), default=0))
            del self._submitted[0]
            return
        if is_message:
            self._record_unanswered()
        if not self._calls:
            recorder.end_turn()
        recorder.at(row.get("timestamp"))
        if is_message and (is_typed or (recorder.run.agent and source.startswith("agent-"))):
            self._prompt(text)
        else:
            recorder.notice(text)

    def _drop_submitted(self, count: int) -> None:
        """Take back the first few submitted requests.

        A rewind erases a message and all after it, but leaves the row of its hook, which came before.
        """
        for _, request in self._submitted[:count]:
            if request:
                self.recorder.run.turns.drop(request)
        del self._submitted[:count]

    def _prompt(self, text: str, id: str = "") -> None:
        speaker = "hook" if text.strip() == self._sent_back_with else ""
        read_message(self.recorder, {"role": "user", "content": text}, id, speaker=speaker)

    def _assistant(self, row: Json) -> None:
        data, recorder = row["data"], self.recorder
        requests = data.get("toolRequests") or ()
        recorder.at(row.get("timestamp"))
        recorder.think(content_text(data.get("reasoningText")))
        recorder.say(content_text(data.get("content")))
        for request in requests:
            self._calls[str(request["toolCallId"])] = _Call(tool_named(request["name"]), request.get("arguments"))
        if requests:
            recorder.say_more()

    def _result(self, row: Json) -> None:
        data, id = row["data"], str(row["data"]["toolCallId"])
        call = self._calls.pop(id, None)
        if not call or (call.is_recorded and not call.awaited_as):
            return
        if not call.is_recorded:
            self.recorder.at(row.get("timestamp"))
            self.recorder.call(id, call.tool, call.arguments)
        if outcome := data.get("result") or data.get("error"):  # VS Code saves neither
            text = _ADDED_BY_HOOKS.split(content_text(outcome.get("content") or outcome.get("message")))[0]
            self.recorder.result(call.awaited_as or id, text, is_error=not data.get("success"))

    def _record_unanswered(self) -> None:
        for id, call in self._calls.items():
            if not call.is_recorded:
                self.recorder.call(id, call.tool, call.arguments)
        self._calls.clear()


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    return placed(home().glob("session-state/*/events.jsonl"), _folder_of)


def _folder_of(rows: Iterator[Json]) -> str:
    return str(next(rows)["data"]["context"]["cwd"])


TRANSCRIPTS = Transcripts(recognise, read, _past)
