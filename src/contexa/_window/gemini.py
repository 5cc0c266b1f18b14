"""Gemini's `contents`: the objects of `google-genai`, or dicts with their keys in either spelling."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from contexa._text.message_text import as_text
from contexa._window import message_parts
from contexa._window.histories import History, numbered, rewritten_parts
from contexa._window.message_parts import Message
from contexa.errors import BadInput


def is_gemini(messages: Sequence[Any]) -> bool:
    first = messages[0] if messages else None
    return "parts" in first if isinstance(first, Mapping) else hasattr(first, "parts")


class GeminiHistory(History):
    """Gemini's contents.

    A part keeps its thought signature whatever happens to it: Gemini refuses a call that has lost its own.
    """

    def read(self, index: int) -> Message:
        blocks = [self._block(index, at, part) for at, part in enumerate(self._parts(index))]
        return {"role": "assistant" if self._is_models(index) else "user", "content": numbered(blocks)}

    def rewritten(self, index: int, changed: Message) -> Message:
        content = message_parts.plain(self.messages[index])
        parts = rewritten_parts(content["parts"], self.read(index), changed, _rewritten, lambda text: {"text": text})
        return {**content, "parts": parts}

    def user_message(self, text: str) -> Message:
        return {"role": "user", "parts": [{"text": text}]}

    def _parts(self, index: int) -> list[Message]:
        content = message_parts.plain(self.messages[index])
        is_content = isinstance(content, dict) and ("parts" in content or content.get("role") == "model")
        if not (is_content and all(isinstance(part, dict) for part in content.get("parts") or ())):
            raise BadInput(
                f"Item {index} of the contents is not a Content with a list of Parts. "
                "Write it as types.Content(role=..., parts=[types.Part(...)])."
            )
        return list(content.get("parts") or ())

    def _is_models(self, index: int) -> bool:
        content = self.messages[index]
        return (content.get("role") if isinstance(content, Mapping) else getattr(content, "role", None)) == "model"

    def _block(self, index: int, at: int, part: Message) -> Message:
        block: Message
        if call := _get(part, "function_call"):
            block = {"type": "tool_use", "id": f"{index}.{at}", "name": call.get("name"), "input": call.get("args", {})}
        elif response := _get(part, "function_response"):
            media = [{"type": "file"} for _ in response.get("parts") or ()]
            content = [{"type": "text", "text": _response_text(response)}, *media]
            block = {"type": "tool_result", "tool_use_id": self._call_answered(index, at), "content": content}
            if (response.get("response") or {}).get("error"):
                block["is_error"] = True
        elif _get(part, "inline_data") or _get(part, "file_data"):
            block = {"type": "file"}
        elif part.get("thought"):
            block = {"type": "reasoning", "reasoning": part.get("text") or ""}
        elif code := _get(part, "executable_code"):
            block = {"type": "text", "text": code.get("code") or ""}
        elif ran := _get(part, "code_execution_result"):
            block = {"type": "text", "text": ran.get("output") or ""}
        elif part.get("text") is not None:
            block = {"type": "text", "text": part["text"]}
        else:
            block = {"type": "other", "text": "", "fields": part}
        if signature := _get(part, "thought_signature"):
            block["thought_signature"] = " " * len(signature)  # only its size matters here
        return block

    def _call_answered(self, index: int, at: int) -> str:
        """The call that a response answers.

        Ids are optional. A response without one answers the first open call of its name.
        """
        first_response = index
        while first_response and not self._is_models(first_response - 1):
            first_response -= 1
        first_call = first_response
        while first_call and self._is_models(first_call - 1):
            first_call -= 1
        calls = dict(self._found("function_call", range(first_call, first_response)))
        for position, response in self._found("function_response", range(first_response, index + 1)):
            named = [id for id, call in calls.items() if call.get("name") == response.get("name")]
            exact = [id for id in named if calls[id].get("id") == response.get("id")]
            answered = next(iter(exact or named), "")
            if position == f"{index}.{at}":
                return answered or position
            calls.pop(answered, None)
        raise AssertionError("the part is a response")

    def _found(self, key: str, indexes: range) -> Iterator[tuple[str, Message]]:
        for index in indexes:
            for at, part in enumerate(self._parts(index)):
                if value := _get(part, key):
                    yield f"{index}.{at}", value


def _spelling(part: Message, key: str) -> str:
    """The SDK's name for a field if the part has that, and otherwise the REST API's."""
    first, *others = key.split("_")
    return key if key in part else first + "".join(word.title() for word in others)


def _get(part: Message, key: str) -> Any:
    return part.get(_spelling(part, key))


def _response_text(response: Message) -> str:
    values = response.get("response") or {}
    is_plain = len(values) == 1 and "error" not in values
    return as_text(next(iter(values.values())) if is_plain else values)


def _rewritten(part: Message, block: Message) -> Message:
    def with_field(key: str, **changes: Any) -> Message:
        return {**part, _spelling(part, key): _get(part, key) | changes}

    if block["type"] == "tool_use":
        return with_field("function_call", args=block["input"])
    if block["type"] == "tool_result":
        keys = list(_get(part, "function_response")["response"])
        key = keys[0] if len(keys) == 1 else "output"
        return with_field("function_response", response={key: block["content"][0]["text"]})
    if _get(part, "executable_code"):
        return with_field("executable_code", code=block["text"])
    if _get(part, "code_execution_result"):
        return with_field("code_execution_result", output=block["text"])
    return {**part, "text": block["text"]}
