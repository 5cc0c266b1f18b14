"""Converts between typed records and the format's entries. `docs/contributing/format.md` lists the attributes."""

from dataclasses import fields
from itertools import compress
from operator import attrgetter
from typing import Any

from contexa._format.record_text import Entry
from contexa._format.records import Commit, LogEnd, Record, Step, StepRun, ToolCall
from contexa._store import Stream

# Attributes that are stored as they are, and left out when empty. Each has the name of its field.
_SHARED = {
    "session": "session",
    "live": "is_live",
    "sum": "digest",
    "revision": "revision",
    "forgotten": "is_forgotten",
    "undone": "is_taken_back",
    "received": "received",
}
_OF_STEPS = _SHARED | {
    "agent": "agent",
    "speaker": "speaker",
    "headless": "is_headless",
    "pending": "is_pending",
    "merged": "merged_at",
}
_OF_COMMITS = _SHARED | {
    "auto": "is_automatic",
    "fold": "is_fold",
    "progress": "has_summary",
    "corrects": "corrects",
    "warning": "warning",
    "merge": "merged_branch",
    "through": "merged_through",
    "git": "git_head",
    "snapshot": "snapshot",
    "files": "files",
    "unshared": "unshared_steps",
}
_TO_STORE = {kind: (names, attrgetter(*names.values())) for kind, names in ((Step, _OF_STEPS), (Commit, _OF_COMMITS))}
_CALL_KEYS = [field.name for field in fields(ToolCall)]


def to_record(stream: Stream, entry: Entry) -> Record:
    """The typed record in an entry. Attributes that this version does not know are kept in `unknown`."""
    is_commit = stream.kind == "commits"
    attrs, names = dict(entry.attrs), _OF_COMMITS if is_commit else _OF_STEPS
    values: dict[str, Any] = {"id": attrs.pop("id"), "time": entry.time, "branch": attrs.pop("on", stream.branch)}
    if "prev" in attrs:
        values["previous"] = attrs.pop("prev") or ""
    for key in attrs.keys() & names.keys():
        if value := attrs.pop(key):
            values[names[key]] = value
    return _commit(entry, values, attrs) if is_commit else _step(entry, values, attrs)


def _step(entry: Entry, values: dict[str, Any], attrs: dict[str, Any]) -> Step:
    values["observation"], values["thought"], values["action"] = entry.fields
    if call := attrs.pop("call", None):
        known: dict[str, Any] = {key: call[key] for key in _CALL_KEYS if key in call}
        known["paths"], known["changed"] = tuple(call.get("paths", ())), tuple(call.get("changed", ()))
        values["call"] = ToolCall(**known)
    return Step(number=int(entry.label), kind=attrs.pop("kind", "step"), unknown=attrs, **values)


def _commit(entry: Entry, values: dict[str, Any], attrs: dict[str, Any]) -> Commit:
    values["purpose"], values["previous_summary"], values["contribution"] = entry.fields
    if "covers" in attrs:
        values["covers"] = tuple(StepRun(*run) for run in attrs.pop("covers"))
    if "log" in attrs:
        values["log_end"] = LogEnd(*attrs.pop("log"))
    return Commit(short_id=entry.label, commits_before=attrs.pop("nth", None), unknown=attrs, **values)


def to_entry(record: Record) -> Entry:
    """The entry that stores a record."""
    attrs: dict[str, Any] = {"id": record.id}
    if record.branch:
        attrs["on"] = record.branch
    if record.previous is not None:
        attrs["prev"] = record.previous or None
    keys, values_of = _TO_STORE[type(record)]
    if any(values := values_of(record)):
        attrs.update(compress(zip(keys, values, strict=True), values))
    if isinstance(record, Step):
        label = str(record.number)
        if record.kind != "step":
            attrs["kind"] = record.kind
        if record.call:
            given = {key: value for key in _CALL_KEYS if (value := getattr(record.call, key))}
            attrs["call"] = {"tool": record.call.tool} | given
    else:
        label = record.short_id
        places = {"log": record.log_end, "nth": record.commits_before, "covers": record.covers}
        attrs |= {key: value for key, value in places.items() if value is not None}
    attrs.update(record.unknown)
    return Entry(label, record.time, record.texts, attrs)
