"""Gemini CLI: one JSON document, or JSON lines in which a message is written again each time it changes."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from contexa._clients.gemini_cli.hook import HOOKS
from contexa._clients.gemini_cli.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts
from contexa._text.host_text import text_for_id
from contexa._text.message_text import action_text, as_text, content_text
from contexa._transcripts.ids import call_key
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, load

_OPEN_MESSAGES = 20  # only the latest few are ever written again
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"  # put in the model's mouth after a summary


def recognise(source: Source) -> bool:
    return any("projectHash" in row or row.get("type") == "gemini" or "$set" in row for row in source.head)


def response_text(response: Json) -> str:
    if isinstance(response, dict) and len(response) == 1 and response.keys() & {"output", "error"}:
        return content_text(next(iter(response.values())))
    return as_text(response)


def read(source: Source) -> Run:
    header = next((row for row in source.head if "sessionId" in row), {})
    recorder = Recorder(str(header.get("sessionId") or "gemini-cli"), tools=HOOKS)
    recorder.run.client = "gemini-cli"
    recorder.in_folder(_marked_folder(source.path))
    is_subagent = header.get("kind") == "subagent"
    if is_subagent:
        recorder.run.agent = recorder.session
        if source.path.parent.parent.name == "chats":
            recorder.run.session = source.path.parent.name

    def events() -> Iterator[Event | Run]:
        asked: list[str] = []
        yield from source.stream(_messages(source), lambda message: _read_message(recorder, message, asked), recorder)
        recorder.finish(may_grow=True)
        yield from recorder.take_all()
        if not is_subagent and not source.alone:
            for path in _subagent_files(source.path, recorder.session):
                child = read(load(path, source.warnings))
                child.agent = child.agent or path.stem
                yield child

    recorder.run.reader = events()
    return recorder.run


def _subagent_files(path: Path, session: str) -> list[Path]:
    return sorted((path.parent / session).glob("*.json*")) if session.replace("-", "").isalnum() else []


def _messages(source: Source) -> Iterator[Json]:
    """Each message once, in its last form.

    `$patch` changes what the model will be sent next, not what happened. `$set` lists the history again, and after a
    compression it does so under new ids. A `$rewindTo` is given in its place among the messages.
    """
    latest: dict[str, Json] = {}
    ids: set[str] = set()
    said: set[int] = set()
    for row in source.rows():
        if "$rewindTo" in row:
            latest[f"rewind {len(ids)} {row['$rewindTo']}"] = row
        is_history, said_before = "$set" in row, bool(ids)
        listed = row["$set"] if isinstance(row.get("$set"), dict) else row
        for message in listed["messages"] if isinstance(listed.get("messages"), list) else [row]:
            if not isinstance(message, dict) or "type" not in message:
                continue
            id, gist = str(message.get("id") or len(ids)), _gist(message)
            is_copy = id in ids or (said_before and gist <= said)
            if (is_history and is_copy) or (id in ids and id not in latest):
                continue
            if ids or not _is_preamble(message):
                latest[id] = message
            ids.add(id)
            said |= gist
            if len(latest) > _OPEN_MESSAGES:
                yield latest.pop(next(iter(latest)))
    yield from latest.values()


def _gist(message: Json) -> set[int]:
    """Hashes of a message's words and of its calls' ids, which its copy has too."""
    parts = [part for part in parts_of(message.get("content")) if "text" in part and not part.get("thought")]
    calls = [str(call.get("id")) for call in parts_of(message.get("toolCalls"))]
    return set(map(hash, [f"{message['type']} {text_for_id(content_text(parts)).strip()}", *calls]))


def _is_preamble(first: Json) -> bool:
    """Gemini CLI opens a session with a description of the project, under a hash where a person's has a UUID."""
    id = str(first.get("id", ""))
    return first["type"] == "user" and len(id) == 32 and id.isalnum()


def _is_hooks_reason(message: Json, asked: list[str]) -> bool:
    """Whether a message is a stop hook's reason, and not the user's.

    A stop hook's reason may be shown as the request before it. A slash command also hides what it sends.
    """
    shown = text_for_id(content_text(message.get("displayContent")))
    is_sent = shown.partition("@")[0].strip() in content_text(message.get("content"))
    return shown in asked and not is_sent and not shown.startswith("/")


def _read_message(recorder: Recorder, message: Json, asked: list[str]) -> None:
    """Record one message. `asked` holds the user's latest request, once there is one."""
    if "$rewindTo" in message:  # that message goes too
        recorder.run.turns.go_to(message["$rewindTo"])
        return
    recorder.run.turns.note(message.get("id"))
    if message["type"] == "user":
        is_hooks = _is_hooks_reason(message, asked)
        parts = parts_of((None if is_hooks else message.get("displayContent")) or message.get("content"))
        if typed := [part for part in parts if "functionResponse" not in part]:
            recorder.end_turn()
            recorder.at(message.get("timestamp"))
            if "<state_snapshot>" in (text := content_text(typed)):
                recorder.summary(text, str(message.get("id", "")))
            else:
                read_message(recorder, {"role": "user", "content": typed}, speaker="hook" if is_hooks else "")
                asked[:] = asked if is_hooks else [text_for_id(text)]
    elif message["type"] == "gemini" and content_text(message.get("content")) != _ACKNOWLEDGEMENT:
        _read_model(recorder, message)


def _marked_folder(path: Path) -> str:
    """The project's folder, as a file beside `chats` names it."""
    markers = (folder / ".project_root" for folder in path.absolute().parents[:3])
    return next((os.fsdecode(marker.read_bytes().strip()) for marker in markers if marker.is_file()), "")


def _read_model(recorder: Recorder, message: Json) -> None:
    recorder.at(message.get("timestamp"))
    for thought in message.get("thoughts") or ():
        recorder.think(": ".join(filter(None, [thought.get("subject"), thought.get("description")])))
    for part in parts_of(message.get("content")):
        if "text" in part:
            (recorder.think if part.get("thought") else recorder.say)(content_text(part))
    for call in message.get("toolCalls") or ():
        if call.get("status") in ("validating", "scheduled", "awaiting_approval", "executing"):
            recorder.say_more()
            continue  # its id depends on how it ends
        recorder.at(call.get("timestamp"))
        name, failed = str(call.get("name")), call.get("status") in ("error", "cancelled")
        recorder.call(call.get("id"), name, call.get("args"), key=call_key(action_text(name, call.get("args")), failed))
        if parts := parts_of(call.get("result")):
            texts = [
                response_text(part["functionResponse"].get("response"))
                if "functionResponse" in part
                else content_text(part)
                for part in parts
            ]
            recorder.result(call.get("id"), "\n".join(texts), is_error=failed)
        if name == "complete_task" and not failed:  # a subagent's way to answer
            recorder.say("\n".join(map(as_text, call["args"].values())))


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    """The user's transcripts. Older versions name a project only by the hash of its folder."""
    by_hash = {hashlib.sha256(os.fsencode(folder)).hexdigest(): str(folder) for folder in known_folders}
    for path in home().glob("tmp/*/chats/session-*.json*"):
        if folder := _marked_folder(path) or by_hash.get(path.parents[1].name):
            yield PastTranscript(path, folder)


TRANSCRIPTS = Transcripts(recognise, read, _past, unnamed_subagents=_subagent_files)
