"""Who spoke in a request, and which of its words the user typed. Rules and learning ask here, and nowhere else.

A client's own mark is stored with the request. The rest is read from its text, so it holds for old records too.
"""

from contexa._format.record_text import derived_id
from contexa._format.records import Step
from contexa._text import host_text, pasted

NAMES = {
    "user": "the user",
    "host": "the client",
    "schedule": "a schedule",
    "hook": "a hook",
    "agent": "an agent",
    "teammate": "a teammate",
}


def speaker_of(request: Step) -> str:
    """One of the keys of `NAMES`."""
    if request.is_teammates:
        return "teammate"
    if request.speaker or request.kind == "task":
        return request.speaker if request.speaker in NAMES else "agent"
    return host_text.speaker_in(request.observation)


def typed_words(step: Step) -> str:
    """What the user typed in a request, or when refusing a call. It is empty for anyone else's words."""
    if step.kind == "request" and speaker_of(step) == "user":
        return pasted.typed_part(host_text.request_in(step.observation))
    if step.call and step.call.failed and not step.is_teammates:
        return pasted.typed_part(host_text.words_at_refusal(step.call.tool, step.observation))
    return ""


def refusal_id(call: str) -> str:
    """The id of the request that repeats what the user typed when refusing a call."""
    return derived_id(call, "refusal")
