"""Asks the agent to keep a correction when the user makes it. Whether it should last, the agent judges best."""

import json
import os

from contexa._capture import spool
from contexa._hooks.visit import Visit

_KEEP = "should hold in later sessions too, keep it with Contexa's `remember` tool, in the user's exact words."
_MOST_HINTS = 3  # while the agent keeps its context
_TAIL, _SPOOLED_READ = 1 << 15, 20
_REFUSAL_START = b'"The user '


def at_request(visit: Visit) -> str:
    """The hint to keep a correction, if this request is one. The request must be its session's last in the spool."""
    from contexa._learning import cues

    words = visit.event.users_words
    reason = cues.lasting(words)
    if not reason and _is_in_a_turn(visit) and cues.objects(words):
        reason = "the user interrupted the agent to object"
    return _hint(visit, f"If something in this request {_KEEP}", reason) if reason else ""


def after_call(visit: Visit) -> str:
    """The hint to keep what the user typed when refusing a call. No hook reports that, so the transcript is read."""
    if not (place := _last_refusal(visit.event.transcript)):
        return ""
    text = f"If what the user said when refusing a call {_KEEP}"
    return _hint(visit, text, "the user refused a call, and said why", place)


def _is_in_a_turn(visit: Visit) -> bool:
    """Whether the session's last turn never ended. Its end would have emptied the spool."""
    kinds = []
    try:
        for name in spool.events(visit.gcc_dir)[-_SPOOLED_READ:]:
            with open(f"{spool.folder(visit.gcc_dir)}/{name}", "rb") as file:
                event = json.load(file)
            if event["session"] == visit.event.session:
                kinds.append(event["kind"])
    except (OSError, ValueError, KeyError):
        return False
    return len(kinds) > 1 and kinds[-2] in ("request", "call")


def _last_refusal(transcript: str) -> str:
    """Where the user's words at a refusal lie, if near the transcript's end."""
    try:
        if not os.path.isfile(transcript):
            return ""
        with open(transcript, "rb") as file:
            start = file.seek(max(0, os.path.getsize(transcript) - _TAIL))
            tail = file.read(_TAIL)
        if (at := tail.rfind(_REFUSAL_START)) > 0 and tail[at - 1 : at] != b"\\":
            from contexa._text import host_text

            error, _ = json.JSONDecoder().raw_decode(tail[at:].decode(errors="replace"))
            return f"byte {start + at}" if host_text.words_at_refusal("", error) else ""
    except (OSError, ValueError):
        pass
    return ""


def _hint(visit: Visit, text: str, reason: str, *places: str) -> str:
    from contexa._briefing import told

    earlier = [entry for entry in visit.told.in_context() if entry.kind == told.HINT]
    if visit.event.agent or len(earlier) >= _MOST_HINTS or any(set(places) & set(entry.listed) for entry in earlier):
        return ""
    return visit.tell(told.Telling(told.HINT, text, tokens=len(text) // 4, listed=places, reason=reason))
