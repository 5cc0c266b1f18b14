"""The part of an event's id that comes from its text.

An import derives it from the transcript, which is not scrubbed. So a hook that scrubs a text spools this with it.
"""

from contexa._text.host_text import text_for_id
from contexa._transcripts.run import call_key, text_key


def key_of(kind: str, text: str, action: str, failed: bool) -> str:
    if kind == "call":
        return call_key(action, failed)
    return text_key(text_for_id(text) if kind == "request" else text)
