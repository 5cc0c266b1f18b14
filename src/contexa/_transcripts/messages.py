"""The one reading of OpenAI Chat, OpenAI Responses and Anthropic messages.

Their shapes do not clash, so one reader serves all three, and the hosts whose transcripts wrap them.
"""

import re

from contexa._text.host_text import has_id_of_notice, text_for_id, users_words
from contexa._text.message_text import as_text, content_text
from contexa._transcripts.run import Json, Recorder

# Models without tool calling write a call in the text. Only these marks are taken for one.
_WRITTEN_CALL = re.compile(
    r"^[ \t]*<function=(?P<function>[\w.-]+)>(?P<parameters>.*?)(?:</function>|\Z)"
    r"|```mswea_bash_command[ \t\r]*\n(?P<command>.*?)(?:\n```|\Z)",
    re.DOTALL | re.MULTILINE,
)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>(.*?)(?:</parameter>|\Z)", re.DOTALL)
_THINKING = re.compile(r"\s*<think>(.*?)</think>", re.DOTALL)


def parts_of(content: Json) -> list[Json]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [part if isinstance(part, dict) else {"type": "text", "text": as_text(part)} for part in parts]


def read_message(
    recorder: Recorder, message: Json, host_id: str = "", *, more_follows: bool = False, speaker: str = ""
) -> None:
    """Tell the recorder what one message holds: a request, thoughts, calls or results."""
    role, kind = message.get("role"), str(message.get("type") or "")
    if not role and isinstance(message.get("output"), list) and not kind.endswith(("_output", "_call")):
        for item in message["output"]:  # a whole response of the Responses API
            read_message(recorder, item)
    elif role == "user":
        _read_user(recorder, message, host_id, speaker)
    elif role == "assistant":
        _read_assistant(recorder, message, more_follows)
    elif role in ("tool", "function"):
        call_id = message.get("tool_call_id") or next(iter(message.get("tool_call_ids") or ()), None)
        recorder.result(call_id, content_text(message.get("content")), is_error=_is_error(message))
    elif kind == "reasoning":
        recorder.think(content_text(message.get("content") or message.get("summary")))
    elif kind.endswith("_output"):
        call_id = message.get("call_id") or message.get("id")
        recorder.result(call_id, content_text(message.get("output")), is_error=_is_error(message))
    elif kind.endswith("_call"):
        _read_call_item(recorder, message, kind)
    elif role not in (None, "system", "developer"):
        recorder.notice(content_text(message.get("content")))


def _is_error(result: Json) -> bool:
    return bool(result.get("is_error")) or result.get("status") in ("error", "failed")


def _read_call_item(recorder: Recorder, item: Json, kind: str) -> None:
    name = "__".join(filter(None, [item.get("namespace"), item.get("name")])) or kind.removesuffix("_call")
    keys = "arguments", "input", "action", "operation", "code", "queries"
    arguments = next((item[key] for key in keys if item.get(key) is not None), None)
    call_id = item.get("call_id") or item.get("id")
    recorder.call(call_id, name, arguments)
    if "call_id" not in item:  # the provider ran it, and what it found is in the same item or nowhere
        found = item.get("output") or item.get("outputs") or item.get("results") or item.get("error")
        recorder.result(call_id, content_text(found))


def _read_user(recorder: Recorder, message: Json, host_id: str, speaker: str) -> None:
    texts = []
    for part in parts_of(message.get("content")):
        if part.get("type") == "tool_result":
            is_error = bool(part.get("is_error"))
            recorder.result(part.get("tool_use_id"), content_text(part.get("content")), is_error=is_error)
        else:
            texts.append(content_text(part))
    if texts and recorder.expects_written_result:
        recorder.result(None, "\n".join(texts))
        return
    typed = []
    for text in filter(None, map(text_for_id, texts)):
        if has_id_of_notice(text):
            recorder.notice(text)
        else:
            typed.append(text)
    words = "\n".join(filter(None, map(users_words, typed)))
    recorder.request("\n".join(typed), host_id, words, speaker)


def _read_assistant(recorder: Recorder, message: Json, more_follows: bool) -> None:
    recorder.think(content_text(message.get("reasoning_content") or message.get("reasoning")))
    parts = parts_of(message.get("content"))
    calls = [*(message.get("tool_calls") or ()), *filter(None, [message.get("function_call")])]
    for part in parts:
        kind = str(part.get("type"))
        if kind in ("thinking", "reasoning"):
            recorder.think(content_text(part.get(kind) or part.get("summary")))
        elif kind.endswith("tool_use"):
            recorder.call(part.get("id"), str(part.get("name")), part.get("input"))
        elif kind.endswith("tool_result"):
            recorder.result(part.get("tool_use_id"), content_text(part.get("content")))
        elif kind != "redacted_thinking":
            _read_words(recorder, content_text(part), more_follows, may_call=not (calls or recorder.session))
    recorder.say(content_text(message.get("refusal")))
    for call in calls:
        inner = call.get("function") or call.get("custom") or call
        recorder.call(call.get("id"), str(inner.get("name")), inner.get("arguments", inner.get("input")))


def _read_words(recorder: Recorder, text: str, more_follows: bool, *, may_call: bool) -> None:
    if thinking := _THINKING.match(text):
        recorder.think(thinking[1].strip())
        text = text[thinking.end() :].strip()
    written = list(_WRITTEN_CALL.finditer(text)) if may_call else []
    recorder.say(_WRITTEN_CALL.sub("", text).strip() if written else text, more_follows=more_follows)
    for call in written:
        if call["function"]:
            arguments = dict(_PARAMETER.findall(call["parameters"])) or call["parameters"].strip()
            recorder.call(None, call["function"], arguments, written=True)
        else:
            recorder.call(None, "bash", {"command": call["command"]}, written=True)
