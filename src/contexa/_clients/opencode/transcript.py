"""OpenCode: messages made of parts, in its database or in the export of a session.

A subagent is a session of its own, which names its parent. An export holds one session, without its subagents.
"""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from contexa._clients.opencode import database
from contexa._clients.opencode.hook import HOOKS, as_typed, never_ran, result_of
from contexa._clients.transcripts import PastTranscript, Transcripts
from contexa._text.host_text import text_for_id
from contexa._transcripts.ids import request_id
from contexa._transcripts.messages import read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, is_database
from contexa.errors import BadInput


def recognise(source: Source) -> bool:
    info = source.document.get("info")
    is_export = isinstance(info, dict) and str(info.get("id")).startswith("ses_") and "messages" in source.document
    return is_export or is_database(source.path)


def read(source: Source) -> Run:
    if not is_database(source.path):
        info = source.document.get("info") or {}
        return _Session(source, info, source.document.get("messages") or []).run
    found = database.sessions(source.path, id=source.session)
    if len(found) != 1:
        raise BadInput(
            f"{source.path} holds {len(found)} sessions of OpenCode. Run `contexa setup opencode --import` to take "
            "this project's, or export one from OpenCode and import that."
        )
    return _from_database(source, found[0])


def _from_database(source: Source, info: Json) -> Run:
    subagents = database.sessions(source.path, parent=info["id"])
    info = info | {"revert": database.revert(source.path, info["id"])}
    return _Session(source, info, database.messages(source.path, info["id"]), subagents).run


class _Session:
    """Reads one session. Ids come from a message's time, which our plugin sees too, and which a fork keeps."""

    def __init__(self, source: Source, info: Json, messages: Json, subagents: Sequence[Json] = ()) -> None:
        self._source, self._subagents = source, {subagent["id"]: subagent for subagent in subagents}
        self._recorder = Recorder(str(info.get("id") or "opencode"), tools=HOOKS)
        self._recorder.in_folder((info.get("location") or info).get("directory"))
        self.run = self._recorder.run
        self.run.client, self.run.reader = "opencode", self._events(messages, info.get("revert") or {})
        if info.get("parentID"):
            self.run.agent, self.run.session = self.run.session, str(info["parentID"])
            self.run.purpose = str(info.get("title", ""))

    def _events(self, messages: Json, revert: Json) -> Iterator[Event | Run]:
        yield from self._source.stream(messages, self._message, self._recorder)
        self._recorder.finish(may_grow=True)
        if revert.get("messageID"):  # `/undo` hides that message and all later ones
            self.run.turns.go_to(revert["messageID"])
        for agent in list(self._subagents):
            self._subagent(agent)
        yield from self._recorder.take_all()

    def _message(self, message: Json) -> None:
        self.run.turns.note(message.get("id") or message.get("info", {}).get("id"))
        message = _as_version_1(message)
        info, parts, recorder = message["info"], message["parts"], self._recorder
        created = info["time"]["created"]
        texts = [part for part in parts if part["type"] == "text"]
        recorder.at(created)
        if info["role"] == "user":  # what OpenCode or a plugin adds to a request is marked, ours included
            typed = as_typed("\n".join(part["text"] for part in texts if not _is_added(part)))
            read_message(recorder, {"role": "user", "content": typed}, request_id(str(created), text_for_id(typed)))
        elif info["role"] == "assistant" and not info.get("summary"):
            self._answer(info, parts)
        elif info.get("summary") and _is_finished(info):
            recorder.summary("\n\n".join(part["text"] for part in texts), f"compacted:{created}")

    def _answer(self, info: Json, parts: list[Json]) -> None:
        recorder, calls = self._recorder, [part for part in parts if part["type"] == "tool"]
        if not (calls or _is_finished(info)):
            return
        for part in parts:
            if part["type"] == "reasoning":
                recorder.think(part["text"])
            elif part["type"] == "text":
                recorder.say(part["text"], more_follows=bool(calls))
        for call in calls:
            self._call(call, f"{info['time']['created']}:{call['callID']}")
        if not calls and any(part["type"] == "text" and part["text"].strip() for part in parts):
            recorder.at(info["time"]["completed"])
            recorder.end_turn()

    def _call(self, call: Json, key: str) -> None:
        state, recorder = call["state"], self._recorder
        if state["status"] in ("pending", "streaming"):  # its arguments are still being written
            return
        recorder.at(state.get("time", {}).get("start"))
        recorder.call(call["callID"], call["tool"], state.get("input"), key=key)
        if state["status"] != "running":
            output, failed = result_of(call["tool"], state)
            recorder.result(call["callID"], output, is_error=failed, refused=never_ran(state))
        metadata = state.get("metadata") or {}
        self._subagent(metadata.get("sessionId") or metadata.get("sessionID"))

    def _subagent(self, agent: Json) -> None:
        if info := self._subagents.pop(agent, None):
            self.run.events.append(_from_database(self._source, info))


def _is_added(part: Json) -> bool:
    return bool(part.get("synthetic") or part.get("ignored"))


def _is_finished(info: Json) -> bool:
    return bool(info["time"].get("completed")) and not info.get("error")


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    for path in database.paths():
        try:
            for info in database.sessions(path):
                yield PastTranscript(path, info["directory"], info["id"])
        except BadInput as error:
            yield PastTranscript(path, "", problem=str(error))


def _standing_turns(session: str) -> set[str] | None:
    for path in database.paths():
        with contextlib.suppress(BadInput, KeyError, TypeError):  # an import names what cannot be read
            if database.sessions(path, id=session):
                return database.standing_requests(path, session)
    return None


def _as_version_1(message: Json) -> Json:
    """A message of OpenCode 2 in the older shape, so that a session has the same ids in both.

    One that is no part of the conversation has no role.
    """
    if "info" in message:
        return message
    kind, info = message["type"], {"time": message["time"], "error": message.get("error")}
    if kind == "user":
        return {"info": info | {"role": "user"}, "parts": [{"type": "text", "text": message["text"]}]}
    if kind == "assistant":
        return {
            "info": info | {"role": "assistant"},
            "parts": [_older_part(part) for part in message["content"]],
        }
    if kind == "compaction" and message["status"] == "completed":
        created = message["time"]["created"]
        info = {"role": "assistant", "summary": True, "time": {"created": created, "completed": created}}
        return {"info": info, "parts": [{"type": "text", "text": message["summary"]}]}
    return {"info": info | {"role": ""}, "parts": []}


def _older_part(part: Json) -> Json:
    if part["type"] != "tool":
        return part
    state = part["state"] | {"time": {"start": part.get("time", {}).get("created")}}
    return {"type": "tool", "tool": part["name"], "callID": part["id"], "state": state}


TRANSCRIPTS = Transcripts(recognise, read, _past, standing_turns=_standing_turns)
