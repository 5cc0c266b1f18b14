"""Files that hold a plain list of messages: from a provider's API, SWE-agent or mini-swe-agent."""

import re
from collections.abc import Iterable, Iterator

from contexa._text.message_text import content_text
from contexa._transcripts.messages import parts_of, read_message
from contexa._transcripts.run import Event, Json, Recorder, Run
from contexa._transcripts.source import Source

_ROLES = "user", "assistant", "tool", "function", "system", "developer"
_SHELL_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)(?:\n```|\Z)", re.DOTALL)


def messages_in(source: Source) -> list[Json]:
    """A bare list, one message a line, or the body of a request or response. Of a long file, only the first."""
    document = source.document
    if len(source.values) == 1 and isinstance(source.values[0], list):
        found = source.values[0]
    elif keys := [key for key in ("messages", "input", "output") if isinstance(document.get(key), list)]:
        asked = [{"role": "user", "content": document["input"]}] if isinstance(document.get("input"), str) else []
        found = asked + [message for key in keys for message in document[key]]
    else:
        found = source.values
    return [_with_plain_role(message) for message in found if isinstance(message, dict)]


def _all_messages(source: Source) -> Iterable[Json]:
    return messages_in(source) if source.is_whole else map(_with_plain_role, source.rows())


def _with_plain_role(message: dict[str, Json]) -> Json:
    role = message.get("role")
    return {**message, "role": role.strip().lower()} if isinstance(role, str) else message


def is_responses(source: Source) -> bool:
    kinds = ("function_call", "function_call_output", "reasoning", "message", "custom_tool_call")
    return any(message.get("type") in kinds and "stop_reason" not in message for message in messages_in(source))


def is_anthropic(source: Source) -> bool:
    parts = (part for message in messages_in(source) for part in parts_of(message.get("content")))
    return any(part.get("type") in ("tool_use", "tool_result", "thinking") for part in parts)


def is_chat(source: Source) -> bool:
    return any(message.get("role") in ("user", "assistant") for message in messages_in(source))


def read(source: Source) -> Run:
    recorder = Recorder()
    recorder.at(source.document.get("created_at"))
    roles = {None, *_ROLES}

    def read_one(message: Json) -> None:
        if (role := message.get("role")) not in roles:
            roles.add(role)
            source.warnings.append(
                f"{source.path}: the role {str(role)[:40]!r} is none of {', '.join(_ROLES)}. "
                "Its messages were kept as plain steps, and not as requests or replies."
            )
        read_message(recorder, message)

    def events() -> Iterator[Event | Run]:
        yield from source.stream(_all_messages(source), read_one, recorder)
        last = recorder.run.events[-1] if recorder.run.events else None
        if isinstance(last, Event) and last.action.partition(" ")[0] in ("submit", "finish"):
            recorder.hand_in()
        recorder.finish()
        yield from recorder.take_all()

    recorder.run.reader = events()
    return recorder.run


def is_swe_agent(source: Source) -> bool:
    return "trajectory" in source.document and isinstance(source.document.get("history"), list)


def read_swe_agent(source: Source) -> Run:
    """Read a run of SWE-agent.

    `history` has the results as the model received them; `trajectory` has them without their wrapping.
    """
    recorder, document = Recorder(), source.document

    def read_one(message: Json) -> None:
        if message.get("is_demo"):
            return
        if message.get("role") == "assistant" and not message.get("tool_calls") and message.get("action"):
            recorder.say(content_text(message.get("thought")))
            recorder.call(None, "bash", {"command": message["action"]}, written=True)
        else:
            _read_in_harness(recorder, message)

    def read_ending(info: Json) -> None:
        last = recorder.run.events[-1]
        if isinstance(last, Event) and last.pending and info.get("exit_status") and document["trajectory"]:
            recorder.result(None, content_text(document["trajectory"][-1].get("observation")))
        if str(info.get("exit_status")).startswith("submitted"):
            recorder.hand_in(f"The run ended as: {info['exit_status']}.")

    source.each(document.get("history") or (), read_one)
    source.each([document.get("info") or {}] if recorder.run.events else [], read_ending)
    return recorder.finish()


def is_mini_swe_agent(source: Source) -> bool:
    return str(source.document.get("trajectory_format")).startswith("mini-swe-agent") or any(
        message.get("role") == "user" and content_text(message.get("content")).startswith("<returncode>")
        for message in messages_in(source)[:6]
    )


def read_mini_swe_agent(source: Source) -> Run:
    recorder = Recorder()

    def read_one(message: Json) -> None:
        extra, text = message.get("extra") or {}, content_text(message.get("content"))
        recorder.at(extra.get("timestamp") or message.get("timestamp"))
        is_written = message.get("role") == "assistant" and not message.get("tool_calls")
        if message.get("role") == "exit":
            recorder.result(None, text)
            if extra.get("exit_status") == "Submitted":
                recorder.hand_in("The run ended as: submitted.")
        elif is_written and len(commands := _SHELL_BLOCK.findall(text)) == 1:
            recorder.say(_SHELL_BLOCK.sub("", text).strip())
            recorder.call(None, "bash", {"command": commands[0]}, written=True)
        else:
            _read_in_harness(recorder, message, from_person=str(extra.get("interrupt_type")).startswith("User"))

    source.each(_all_messages(source), read_one)
    last = recorder.run.events[-1] if recorder.run.events else None
    if isinstance(last, Event) and "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" in last.action and not last.pending:
        recorder.hand_in("The run ended as: submitted.")
    return recorder.finish()


def _read_in_harness(recorder: Recorder, message: Json, *, from_person: bool = False) -> None:
    """Record a message of a harness's run.

    Once the task is set, a "user" message is the harness speaking: a result, or a complaint about form.
    """
    if message.get("role") == "user" and recorder.run.events and not from_person:
        if recorder.expects_written_result:
            recorder.result(None, content_text(message.get("content")))
        else:
            recorder.interrupt()
            recorder.notice(content_text(message.get("content")))
    else:
        read_message(recorder, message)
