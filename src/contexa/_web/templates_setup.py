"""The templates, and the filters that they use. No filter returns HTML."""

import functools
import re
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import quote, urlencode

import jinja2

from contexa._format.records import Step
from contexa._sessions import changed_files, exchanges, session_digest
from contexa._sessions.session_document import Session
from contexa._text import host_text, request_text
from contexa._text.excerpts import counted, in_bytes
from contexa._text.safe_text import clean
from contexa._views.sessions import call_in_brief, local_time
from contexa._web import conversation, markup


@functools.cache
def environment(root: str) -> jinja2.Environment:
    """The templates of the project whose addresses start with `root`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "address": lambda ref: root + _address(ref),
        "asking": _asking,
        "step_address": lambda step: _asking(root + _address(step.id), on=step.branch, n=step.number),
        "clean": clean,
        "counted": counted,
        "in_bytes": in_bytes,
        "local": _local,
        "when": lambda time: f"{_local(time):%Y-%m-%d %H:%M}",
        "day_name": _day_name,
        "period": _period,
        "opening": request_text.opening,
        "excerpt": session_digest.excerpt,
        "reply_words": exchanges.words_of,
        "most_changed": changed_files.most_changed_first,
        "with_refs": lambda text: re.split(r"(?<=^Session )([0-9a-f]{8,16})\b", text),
        "with_evidence": _with_evidence,
        "call_in_brief": _call_in_brief,
        "block": markup.block,
        "emphasised": markup.emphasised,
        "marked": markup.marked,
        "parted": markup.parted,
        "glance": markup.glance,
    }
    templates.globals |= {"root": root, "parts_of": conversation.parts_of, "call_of": conversation.Call}
    return templates


def _address(ref: str) -> str:
    return "/ref/" + quote(ref, safe="/:", errors="replace")


def _asking(path: str, /, **values: object) -> str:
    return f"{path}?{urlencode(values, safe='/', errors='replace')}"


def _with_evidence(line: str) -> list[tuple[str, str]]:
    """Pieces of a lesson's line, each with its kind: `code`, the `ref` of a session or a step, or none."""
    pieces = re.split(r"(`[^`]+`)|(?:(?<=session )|(?<= at ))([0-9a-f]{8,16}|[^\s`]+:\d+)\b", line)
    return [(piece, ("", "code", "ref")[at % 3]) for at, piece in enumerate(pieces) if piece]


def _call_in_brief(step: Step) -> str:
    return "The end of a turn" if step.observation.startswith(host_text.SENT_BACK) else call_in_brief(step, 300)


def _local(time: str | float | datetime) -> datetime:
    return local_time(str(datetime.fromtimestamp(time, UTC) if isinstance(time, float) else time))


def _day_name(day: date) -> str:
    name = {0: "Today", 1: "Yesterday"}.get((date.today() - day).days, f"{day:%A}")
    return f"{name}, {day.day} {day:%B %Y}"


def _period(session: Session, day: date | None = None) -> str:
    """When a session ran. Under the heading of a day, that date is left out."""
    start, end = local_time(session.started), local_time(session.ended)
    first = f"{start:%H:%M}" if start.date() == day == end.date() else f"{start:%Y-%m-%d %H:%M}"
    last = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M}"
    if session.is_running:
        return f"since {first}"
    return first if first.endswith(last) else f"{first} to {last}"
