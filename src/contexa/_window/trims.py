"""Making a message smaller, or fit to follow a fold, in ways that its provider accepts."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from contexa._text.excerpts import excerpt
from contexa._window import message_parts
from contexa._window.message_parts import Message

# Only what is under these keys is cut. Any other long string may be a signature, which one changed byte spoils.
_HOLDING_TEXT = (
    *("content", "text", "refusal", "summary", "reasoning_content", "source", "value"),
    *("tool_calls", "function", "custom", "operation", "diff", "action", "command", "commands", "code"),
    *("output", "outputs", "results", "stdout", "stderr", "logs", "error", "lines"),
)
_HOLDING_THINKING = ("content", "thinking_blocks", "reasoning_details")
_CALL_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "id")
_TAIL = 0.4  # the share of an excerpt that comes from the end


@dataclass(frozen=True)
class Clipper:
    """Copies messages so that no text, and no call's arguments, is much longer than `longest` characters."""

    longest: int
    refs: Mapping[str, str]  # of the stored steps, by the ids of their calls
    cuts_signed: bool = False  # whether to cut the parts that Gemini signed, which it wants back as they were

    def clip(self, value: Any, ref: str) -> Any:
        if isinstance(value, str):
            return excerpt(value, self.longest, _TAIL, ref)
        if isinstance(value, list):
            # What comes before a thinking block is part of what the block is bound to.
            start = max((at for at, item in enumerate(value) if message_parts.is_bound_thinking(item)), default=0)
            return [*value[:start], *(self.clip(item, ref) for item in value[start:])]
        if not isinstance(value, dict) or self._must_stay_whole(value):
            return value
        ids = (value[key] for key in _CALL_ID_KEYS if isinstance(value.get(key), str))
        ref = next((self.refs[id] for id in ids if id in self.refs), ref)
        copy = dict(value)
        for key, item in value.items():
            is_document = key == "data" and value.get("type") == "text"
            is_free_text_call = key == "input" and isinstance(item, str)
            if key in _HOLDING_TEXT or is_document or is_free_text_call:
                copy[key] = self.clip(item, ref)
            elif key in ("arguments", "input"):
                copy[key] = self._clip_arguments(item, ref)
        return copy

    def _must_stay_whole(self, value: Message) -> bool:
        if message_parts.is_media(value) or message_parts.is_bound_thinking(value):
            return True
        if value.get("type") == "compaction" or value.get("is_fixed"):
            return True
        return not self.cuts_signed and bool(value.get("thought_signature") or value.get("extra_content"))

    def _clip_arguments(self, arguments: Any, ref: str) -> Any:
        """Shorten a call's long arguments, and keep them a JSON object."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
        if len(text) <= self.longest:
            return arguments
        try:
            short = {key: self.clip(it, ref) if isinstance(it, str) else it for key, it in json.loads(text).items()}
        except (ValueError, AttributeError):
            short = {}
        if not short or len(json.dumps(short, ensure_ascii=False)) > self.longest * 3:
            short = {"arguments": self.clip(text, ref)}
        return json.dumps(short, ensure_ascii=False) if isinstance(arguments, str) else short


def without_thinking(message: Message | None) -> Message | None:
    """The message without Claude's thinking, or None if that is all that it was."""
    if message is None or message_parts.is_bound_thinking(message):
        return None
    shorter = _without(message, _HOLDING_THINKING, message_parts.is_bound_thinking)
    if shorter and message.get("thinking_blocks") and not shorter["thinking_blocks"]:
        shorter.pop("reasoning_content", None)  # their text again
    if shorter and isinstance(copies := shorter.get("provider_specific_fields"), dict):  # LiteLLM's
        return {
            **shorter,
            "provider_specific_fields": _without(copies, _HOLDING_THINKING, message_parts.is_bound_thinking),
        }
    return shorter


def without_server_calls(message: Message | None, ids: Collection[str]) -> Message | None:
    """The message without these calls of the provider's own and their results, or None if nothing else is left."""
    if message is None or not ids:
        return message

    def is_one(part: Any) -> bool:
        return (
            isinstance(part, dict)
            and (message_parts.server_call_id(part) or message_parts.server_result_id(part)) in ids
        )

    shorter = _without(message, ["content"], is_one)
    if shorter and shorter is not message:  # a citation points into a result
        shorter["content"] = [
            {key: item for key, item in part.items() if key != "citations"} if isinstance(part, dict) else part
            for part in shorter["content"]
        ]
    return shorter


def _without(message: Message, keys: Collection[str], is_unwanted: Callable[[Any], bool]) -> Message | None:
    holders = [key for key in keys if isinstance(message.get(key), list) and any(map(is_unwanted, message[key]))]
    if not holders:
        return message
    shorter = message | {key: [item for item in message[key] if not is_unwanted(item)] for key in holders}
    is_empty = "role" in shorter and not shorter.get("content") and not shorter.get("tool_calls")
    return None if is_empty else shorter


def led_by(text: str, message: Message) -> Message:
    """A user's message with `text` put first. Some servers refuse two user messages in a row."""
    content = message.get("content") or []
    if isinstance(content, str):
        return {**message, "content": f"{text}\n\n{content}"}
    if content and isinstance(content[0], dict) and isinstance(content[0].get("text"), str):
        return {**message, "content": [{**content[0], "text": f"{text}\n\n{content[0]['text']}"}, *content[1:]]}
    is_responses = any(str(part.get("type")).startswith("input_") for part in message_parts.parts(message))
    return {**message, "content": [{"type": "input_text" if is_responses else "text", "text": text}, *content]}
