"""Reading and measuring one message, in OpenAI Chat, OpenAI Responses or Anthropic form.

Every other form is first put into one of these by its `History`.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from contexa._text.excerpts import CountTokens
from contexa._text.message_text import is_attachment
from contexa.errors import BadInput

Message = dict[str, Any]
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")
# Besides the marks: names of things, and keys that repeat what is elsewhere in the message.
_NOT_COUNTED = (*_CACHE_MARKS, "role", "type", "provider_specific_fields", "provider_data")
_ENCRYPTED = ("signature", "thought_signature", "encrypted_content", "encrypted_index", "encrypted_stdout", "data")
_FOR_STRUCTURE = 4  # tokens that a provider adds around each message, part and call


def plain(value: Any) -> Any:
    """A copy made of dicts and lists, also of an SDK's objects. Strings are shared, so it is cheap."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(value.model_dump(exclude_none=True)) if hasattr(value, "model_dump") else value


def as_message(value: Any) -> Message:
    """A caller's message as a plain dict. Raises BadInput if it has no form that the window reads."""
    message = plain(value)
    if not isinstance(message, dict) or not (message.get("role") or message.get("type")):
        raise BadInput(f"A message needs a `role` or a `type`; got {str(value)[:60]!r}. Pass the provider's own form.")
    if any("toolUse" in part or "toolResult" in part for part in parts(message)):
        raise BadInput("The window does not read Bedrock's Converse messages. Use the Anthropic SDK, or an adapter.")
    return message


def parts(message: Message) -> list[Message]:
    content = message.get("content")
    return [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []


def is_system(message: Message) -> bool:
    return message.get("role") in ("system", "developer")


def is_models(message: Message) -> bool:
    return message.get("role") == "assistant" or ("role" not in message and not results_in(message))


def calls_in(message: Message) -> set[str]:
    """The ids of the calls that the program must answer."""
    ids = [call.get("id") for call in message.get("tool_calls") or ()]
    ids += [part.get("id") for part in parts(message) if part.get("type") == "tool_use"]
    if str(message.get("type")).endswith("_call") and "call_id" in message:
        ids.append(message["call_id"])
    return set(map(str, ids))


def results_in(message: Message) -> set[str]:
    ids = [part.get("tool_use_id") for part in parts(message) if part.get("type") == "tool_result"]
    if message.get("role") in ("tool", "function") or str(message.get("type")).endswith("_output"):
        ids.append(message.get("tool_call_id") or message.get("call_id"))
    return set(map(str, ids))


def server_call_id(part: Message) -> str | None:
    """The id of a call that the provider runs itself, such as a web search."""
    return part.get("id") if str(part.get("type")).endswith("_tool_use") else None


def server_result_id(part: Message) -> str | None:
    """The id of the provider's own call that this answers. That call may be in an earlier message."""
    return part.get("tool_use_id") if str(part.get("type")).endswith("_tool_result") else None


def server_calls_in(message: Message) -> set[str]:
    return set(filter(None, map(server_call_id, parts(message))))


def server_results_in(message: Message) -> set[str]:
    return set(filter(None, map(server_result_id, parts(message))))


def callers_in(message: Message) -> set[str]:
    """The provider's own calls, which run the model's code, on whose behalf this message calls tools."""
    callers = [call.get("caller") for call in (*parts(message), *(message.get("tool_calls") or ()))]
    return {caller["tool_id"] for caller in callers if isinstance(caller, dict) and "tool_id" in caller}


def is_bound_thinking(value: Any) -> bool:
    """Whether this is Claude's thinking, which is valid only while all that came before it is unchanged.

    Other models' reasoning is the opposite: it must stay for as long as the call that it led to does.
    """
    if not isinstance(value, dict):
        return False
    if value.get("type") in ("thinking", "redacted_thinking"):
        return True
    if str(value.get("format")).startswith("anthropic"):  # one of OpenRouter's `reasoning_details`
        return True
    made_by = value.get("provider_data")  # the OpenAI Agents SDK's note on an item
    return value.get("type") == "reasoning" and isinstance(made_by, dict) and is_claude(made_by.get("model"))


def is_claude(*names: object) -> bool:
    """Whether the names of a model and its provider are Claude's."""
    return any(word in str(name).lower() for name in names for word in ("claude", "anthropic"))


def is_media(value: Message) -> bool:
    return is_attachment(value) or value.get("type") == "image_generation_call"


def has_media(value: Any) -> bool:
    if isinstance(value, dict):
        return is_media(value) or has_media(value.get("content")) or has_media(value.get("output"))
    return isinstance(value, list) and any(map(has_media, value))


def size(value: Any, count: CountTokens, for_media: int) -> int:
    """A message's size in tokens.

    It is the same wherever the cache marks are, so moving one never changes how a text is cut.
    """
    if isinstance(value, list):
        return sum(size(item, count, for_media) for item in value)
    if not isinstance(value, dict):
        return count(value) if isinstance(value, str) else 0
    if is_media(value):
        return for_media
    total = _FOR_STRUCTURE
    for key, item in value.items():
        if key in _NOT_COUNTED or (key == "reasoning_content" and value.get("thinking_blocks")):
            continue
        if key in _ENCRYPTED and value.get("type") != "text":
            total += len(str(item)) // 8
        elif key in ("input", "action", "operation") and not isinstance(item, str):
            total += count(json.dumps(item, ensure_ascii=False, default=str))
        else:
            total += size(_lone_text(item), count, for_media)
    return total


def _lone_text(content: Any) -> Any:
    """The text of a content that is only one text part, or else the content.

    A string cannot carry a cache mark, so programs turn it into a list of one text part, and back.
    """
    if isinstance(content, list) and len(content) == 1 and isinstance(part := content[0], dict):
        is_bare = part.keys() <= {"type", "text", *_CACHE_MARKS}
        return part.get("text", content) if is_bare else content
    return content


def said_in(value: Any) -> Iterator[str]:
    """The texts of a message, which are the same wherever the cache marks are."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from said_in(item)
    elif isinstance(value, dict) and not is_media(value):
        for key, item in value.items():
            if key != "type" and key not in _CACHE_MARKS:
                yield from said_in(item)
