"""pi: a header, then a JSON line for each entry.

The entries form a tree, since the user can go back and try again. All of it is read, in the order in which it
happened, and the turns that the user left are marked.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from contexa._clients.pi.hook import HOOKS
from contexa._clients.pi.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts, placed
from contexa._text.host_text import text_for_id
from contexa._text.message_text import content_text
from contexa._transcripts.ids import request_id
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source


def _is_header(row: dict[str, Json]) -> bool:
    return row.get("type") == "session" and "id" in row and "cwd" in row


def recognise(source: Source) -> bool:
    return any(map(_is_header, source.head[:1]))


def read(source: Source) -> Run:
    header = next(filter(_is_header, source.head), {})
    recorder = Recorder(str(header.get("id") or "pi"), tools=HOOKS)
    recorder.run.client = "pi"
    recorder.in_folder(header.get("cwd"))

    def events() -> Iterator[Event | Run]:
        yield from source.stream(source.rows(), lambda entry: _read_entry(recorder, entry), recorder)
        recorder.finish(may_grow=True)
        yield from recorder.take_all()

    recorder.run.reader = events()
    return recorder.run


def _read_entry(recorder: Recorder, entry: Json) -> None:
    """Record one entry. A `custom_message` is from an extension, such as ours, and is left out."""
    recorder.at(entry.get("timestamp"))
    if "parentId" in entry:
        recorder.run.turns.go_to(entry["parentId"])
    if entry.get("type") == "message":
        _read_message(recorder, entry["message"])
    elif entry.get("type") == "compaction":
        recorder.summary(entry["summary"], entry["timestamp"])
    elif entry.get("type") == "branch_summary":
        recorder.notice(f"The user went back in the conversation. This is the part that they left:\n{entry['summary']}")
    recorder.run.turns.note(entry.get("id"))


def _read_message(recorder: Recorder, message: Json) -> None:
    """Record a message. Ids come from a message's time, which our extension sees too, and which a fork keeps."""
    role, text = message["role"], content_text(message.get("content"))
    if role == "user":
        id = request_id(str(message.get("timestamp", "")), text_for_id(text))
        read_message(recorder, {"role": "user", "content": text}, id)
    elif role == "assistant":
        _read_answer(recorder, message)
    elif role == "toolResult":
        recorder.result(message["toolCallId"], text, is_error=bool(message.get("isError")))
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        recorder.notice(f"The user ran: {message['command']}\n{message['output']}")


def _read_answer(recorder: Recorder, message: Json) -> None:
    if message.get("stopReason") in ("error", "aborted"):  # pi runs none of its calls, and never sends it again
        return
    blocks = parts_of(message.get("content"))
    calls = [block for block in blocks if block["type"] == "toolCall"]
    for block in blocks:
        recorder.think(block.get("thinking", ""))
        recorder.say(block.get("text", ""), more_follows=bool(calls))
    for call in calls:
        recorder.call(call["id"], call["name"], call["arguments"], key=f"{message.get('timestamp')}:{call['id']}")
    if not calls and any(block.get("text", "").strip() for block in blocks):
        recorder.end_turn()


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    paths = list(home().glob("sessions/*/*.jsonl"))
    if chosen := _chosen_folder():
        paths += Path(chosen).expanduser().glob("*.jsonl")
    return placed(dict.fromkeys(paths), lambda rows: str(next(rows)["cwd"]))


def _chosen_folder() -> str:
    """Where the user has told pi to keep all sessions, if they have."""
    in_settings = ""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        in_settings = str(json.loads((home() / "settings.json").read_bytes()).get("sessionDir") or "")
    return os.environ.get("PI_CODING_AGENT_SESSION_DIR") or in_settings


TRANSCRIPTS = Transcripts(recognise, read, _past)
