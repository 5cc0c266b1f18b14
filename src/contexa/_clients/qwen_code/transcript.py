"""Qwen Code: one JSON line for each message, with Gemini's parts in it. Subagents have files of their own."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from contexa._clients.gemini_cli.transcript import response_text
from contexa._clients.qwen_code.hook import CLOSING, HOOKS, OPENING, TYPED_MID_TURN
from contexa._clients.qwen_code.setup import home
from contexa._clients.transcripts import PastTranscript, Transcripts, placed
from contexa._text.message_text import content_text
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source, load

_AFTER_A_SUMMARY = "\n\nResume the prior task using the summary above."
_ADDED_TO_A_PROMPT = "<qwen:user-prompt-submit-context>"


def recognise(source: Source) -> bool:
    return any(
        "sessionId" in row and isinstance(row.get("message"), dict) and "parts" in row["message"] for row in source.head
    )


def read(source: Source) -> Run:
    first = next((row for row in source.head if row.get("sessionId")), {})
    session = str(first.get("sessionId") or "qwen-code")
    agent = str(first.get("agentId") or "") if first.get("isSidechain") else ""
    recorder = Recorder(agent or session, tools=HOOKS)
    recorder.run.session, recorder.run.client, recorder.run.agent = session, "qwen-code", agent
    recorder.knows_requests = not agent
    summaries: set[str] = set()

    def events() -> Iterator[Event | Run]:
        yield from source.stream(source.rows(), lambda row: _read_row(recorder, row, summaries), recorder)
        recorder.finish(may_grow=True)
        yield from recorder.take_all()
        if not agent and not source.alone:
            for path in sorted(_subagents_folder(source.path).glob("agent-*.jsonl")):
                child = read(load(path, source.warnings))
                child.agent = child.agent or path.stem.removeprefix("agent-")
                yield child

    recorder.run.reader = events()
    return recorder.run


def _read_row(recorder: Recorder, row: Json, summaries: set[str]) -> None:
    recorder.in_folder(row.get("cwd"))
    recorder.on_git_branch(row.get("gitBranch"))
    kind = row.get("type")
    if kind == "user":
        _read_user(recorder, row)
    elif kind == "assistant":
        recorder.at(row.get("timestamp"))
        _read_model(recorder, parts_of(row["message"].get("parts")))
    elif kind == "tool_result":
        _read_results(recorder, parts_of(row["message"].get("parts")))
    elif row.get("subtype") == "chat_compression":
        _read_summary(recorder, row, summaries)
    elif row.get("subtype") == "rewind":
        recorder.run.turns.go_to(row.get("parentUuid"))
    recorder.run.turns.note(row.get("uuid"))


def _read_user(recorder: Recorder, row: Json) -> None:
    texts = [content_text(part) for part in parts_of(row["message"].get("parts")) if "text" in part]
    text = "".join(text for text in texts if not text.startswith(_ADDED_TO_A_PROMPT))  # as its hook joins them
    if row.get("subtype") == "mid_turn_user_message":
        recorder.at(row.get("timestamp"))
        recorder.interject(text.strip().removeprefix(TYPED_MID_TURN).strip(), str(row.get("uuid") or ""))
        return
    recorder.end_turn()
    recorder.at(row.get("timestamp"))
    if row.get("subtype") or row.get("provenance", "real_user") != "real_user":
        recorder.notice(text)
    else:
        read_message(recorder, {"role": "user", "content": text})


def _read_model(recorder: Recorder, parts: list[Json]) -> None:
    for part in parts:
        if call := part.get("functionCall"):
            name, arguments = str(call.get("name")), call.get("args") or {}
            if name == "tool_call" and "name" in arguments:  # its way to call a tool that is not listed
                name, arguments = str(arguments["name"]), arguments.get("arguments")
            recorder.call(call.get("id"), name, arguments)
        elif "text" in part:
            (recorder.think if part.get("thought") else recorder.say)(content_text(part))


def _read_results(recorder: Recorder, parts: list[Json]) -> None:
    for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
        response = result.get("response") or {}
        text = response_text(response)
        if CLOSING in text and OPENING in text:
            text = text.rpartition(OPENING)[0].removesuffix("\n")
        recorder.result(result.get("id"), text, is_error="error" in response)


def _read_summary(recorder: Recorder, row: Json, summaries: set[str]) -> None:
    """Record a compaction's summary. A fast one only drops old outputs, and has none, or the last one again."""
    history = row["systemPayload"].get("compressedHistory") or [{}]
    summary = content_text(history[0].get("parts")).rpartition(_AFTER_A_SUMMARY)[0]
    if summary and summary not in summaries:
        summaries.add(summary)
        recorder.end_turn()
        recorder.at(row.get("timestamp"))
        recorder.summary(summary, str(row.get("uuid") or ""))


def _subagents_folder(path: Path) -> Path:
    return path.absolute().parent.parent / "subagents" / path.stem


def _of_subagent(path: Path, agent: str) -> Path:
    return _subagents_folder(path) / f"agent-{re.sub(r'[^A-Za-z0-9_-]', '_', agent)}.jsonl"


def _past(known_folders: Sequence[Path]) -> Iterator[PastTranscript]:
    return placed(Path(os.environ.get("QWEN_RUNTIME_DIR") or home()).glob("projects/*/chats/*.jsonl"), _folder_of)


def _folder_of(rows: Iterator[Json]) -> str:
    return next((str(row["cwd"]) for row in rows if "message" in row), "")


TRANSCRIPTS = Transcripts(recognise, read, _past, _of_subagent)
