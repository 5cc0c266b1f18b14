"""Cursor: one JSON line for each message. It has no ids and no results, and only a request has a time."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from itertools import count
from pathlib import Path

from contexa._clients.cursor.hook import HOOKS, mcp_name, name_for
from contexa._clients.cursor.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts
from contexa._text.message_text import content_text
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, load

_TIME = re.compile(r"<timestamp>\w+, (.{1,40}?) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


def recognise(source: Source) -> bool:
    return any(
        row.get("role") in ("user", "assistant") and isinstance(row.get("message"), dict) and "content" not in row
        for row in source.head
    )


def read(source: Source) -> Run:
    path = source.path.absolute()
    is_subagent = path.parent.name == "subagents"
    recorder = Recorder(path.stem, tools=HOOKS)
    recorder.run.client, recorder.run.ids_match_hooks = "cursor", False
    if is_subagent:
        recorder.run.agent, recorder.run.session = path.stem, path.parent.parent.name
    recorder.in_folder(_folder_of(path))
    recorder.at(path.stat().st_mtime)  # until a request gives a better time
    numbers = count(1)

    def events() -> Iterator[Event | Run]:
        yield from source.stream(source.rows(), lambda row: _read_row(recorder, row, numbers), recorder)
        recorder.finish(may_grow=True)
        yield from recorder.take_all()
        if path.parent.name == path.stem and not source.alone:
            for child in sorted(path.parent.glob("subagents/*.jsonl")):
                yield read(load(child, source.warnings))

    recorder.run.reader = events()
    return recorder.run


def _read_row(recorder: Recorder, row: Json, numbers: Iterator[int]) -> None:
    if row.get("role") == "user":
        before, opening, rest = content_text(row["message"].get("content")).partition("<user_query>")
        recorder.end_turn()
        recorder.at(_time_in(before))
        if opening:  # all else in a user's message is Cursor's own
            read_message(recorder, {"role": "user", "content": (rest.rpartition("</user_query>")[0] or rest).strip()})
    elif row.get("role") == "assistant":
        for part in parts_of(row["message"].get("content")):
            if part.get("type") == "tool_use":
                _read_call(recorder, str(next(numbers)), str(part.get("name")), part.get("input"))
            else:
                read_message(recorder, {"role": "assistant", "content": [part]})


def _read_call(recorder: Recorder, number: str, tool: str, arguments: Json) -> None:
    if tool in ("CallMcpTool", "CallDynamicTool"):
        server = str(arguments.get("server") or arguments.get("namespace"))
        tool, arguments = mcp_name(server, str(arguments.get("toolName"))), arguments.get("arguments")
    recorder.call(number, tool, arguments)


def _time_in(text: str) -> str:
    """The time before a request, which reads like `Sunday, Jul 26, 2026, 1:06 PM (UTC+3)`."""
    if stated := _TIME.search(text):
        offset = timedelta(hours=int(stated[3] or 0), minutes=int(stated[4] or 0))
        with contextlib.suppress(ValueError):
            zone = timezone(-offset if stated[2] == "-" else offset)
            return datetime.strptime(stated[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).isoformat()
    return ""


def _folder_of(path: Path, known_folders: Sequence[Path] = ()) -> str:
    """Where a transcript's session ran. Only Cursor's command-line agent records that, in files of its own."""
    project = next((folder.parent for folder in path.parents if folder.name == "agent-transcripts"), None)
    if not project:
        return ""
    chats = (chat / path.stem / "meta.json" for chat in project.parent.parent.glob("chats/*"))
    for record in *chats, project / ".workspace-trusted":
        with contextlib.suppress(OSError, ValueError, AttributeError):
            facts = json.loads(record.read_bytes())
            if folder := facts.get("cwd") or facts.get("workspacePath"):
                return str(folder)
    known = {str(folder) for folder in known_folders if name_for(str(folder)) == project.name}
    fitting = known | set(_folders_named(project.name, path.anchor))
    return fitting.pop() if len(fitting) == 1 else ""  # `shop_api` and `shop-api` share one name


def _folders_named(name: str, start: str) -> Iterator[str]:
    """The folders below `start` to which Cursor would give this name."""
    wanted = os.path.normcase(name) + "-"
    with contextlib.suppress(OSError):
        for child in os.listdir(start):
            folder = os.path.join(start, child)
            own = os.path.normcase(name_for(folder)) + "-"
            if name_for(child) and wanted.startswith(own) and os.path.isdir(folder):
                yield from [folder] if own == wanted else _folders_named(name, folder)


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    for pattern in "*.jsonl", "*/*.jsonl":
        for path in home().glob(f"projects/*/agent-transcripts/{pattern}"):
            if folder := _folder_of(path, known_folders):
                yield PastTranscript(path, folder)


TRANSCRIPTS = Transcripts(recognise, read, _past)
