"""One step or commit, to and from its bytes."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from contexa._format.attributes import checked
from contexa._format.escape import NOTHING, escape, is_plain, unescape
from contexa._format.records import Step
from contexa._text.short_keys import derived_id as derived_id


class Entry(NamedTuple):
    """A step or a commit. `docs/contributing/format.md` lists the attributes."""

    label: str  # a step's number, or a commit's short id
    time: str
    fields: tuple[str, ...]  # in the order of the layout's labels
    attrs: dict[str, Any]

    @property
    def id(self) -> str:
        return str(self.attrs["id"])


class Layout(NamedTuple):
    """What tells steps from commits on the page."""

    title: str
    opening: str  # the fixed start of a header
    header: str  # a template, up to the first label
    header_pattern: re.Pattern[bytes]
    labels: tuple[str, str, str]


# Headers hold no "#", so a header cut short never swallows the one written straight after it.
_COMMENT = rb"(?:\s*<!-- gcc (?P<attrs>[^\n#]*) -->[ \t]*\r?\n)?\s*"
STEPS = Layout(
    "# OTA Log — branch `{}`\n\n",
    "### Step ",
    "### Step {0} — {1}\n{2}",
    re.compile(rb"### Step (?P<label>\d{1,18}) ?(?:\xe2\x80\x94|-)(?P<time>[^\n#]{0,99})\n" + _COMMENT),
    ("**Observation:**", "**Thought:**", "**Action:**"),
)
COMMITS = Layout(
    "# Commit History — branch `{}`\n\n",
    "## Commit ",
    "## Commit `{0}`\n{2}**Timestamp:** {1}\n\n",
    re.compile(
        rb"## Commit `(?P<label>[^\n#`]{1,99})`[ \t]*\r?\n"
        + _COMMENT
        + rb"\*\*Timestamp:\*\*(?P<time>[^\n#]{0,99})\n\s*"
    ),
    ("**Branch Purpose:**", "**Previous Progress Summary:**", "**This Commit's Contribution:**"),
)
LAYOUT_BY_FILE = {"log.md": STEPS, "roadmap-versions.md": STEPS, "commit.md": COMMITS}
MERGE_HEADING = re.compile(rb"^## Merged from `(.+)` \(([^()\n]*)\)[ \t]*\r?$", re.MULTILINE)

_UNSAFE_IN_COMMENT = re.compile(r"[<>*#`-](?<![^-]-)")
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def markdown(layout: Layout, label: object, time: str, fields: Sequence[str], comment: str = "") -> str:
    first, second, third = layout.labels
    header = layout.header.format(label, time, comment)
    return f"{header}{first} {fields[0]}\n\n{second} {fields[1]}\n\n{third} {fields[2]}\n\n---\n"


def merge_heading(branch: str, time: str) -> bytes:
    return f"\n## Merged from `{branch}` ({time})\n\n".encode(errors="replace")


def encode(layout: Layout, entry: Entry) -> bytes:
    """A record's bytes: its escaped fields in Markdown, with its attributes in a comment."""
    label, time, fields, attrs = entry
    is_hidden = layout is STEPS and not (fields[0].strip() or fields[1].strip())
    if is_hidden or not is_plain(" ".join(fields)):
        escapes = list(map(escape, fields))
        if is_hidden:  # three ports do not see a step that has only an action
            escapes[0] = NOTHING + (escapes[0] or fields[0])
        if any(escapes):
            fields = tuple(safe or text for safe, text in zip(escapes, fields, strict=True))
            attrs = {**attrs, "escaped": [index for index, safe in enumerate(escapes) if safe]}
    return markdown(layout, label, time, fields, f"<!-- gcc {_in_a_comment(attrs)} -->\n").encode()


def encode_plain(step: Step) -> bytes | None:
    """What `encode` gives for a step that has only its texts and its place, in a third of the time.

    None if a text needs a closer look.
    """
    seen, thought, action = step.observation, step.thought, step.action
    if not (is_plain(f"{seen} {thought} {action}") and (thought.strip() or seen.strip())):
        return None
    header = (
        f"### Step {step.number} — {step.time}\n"
        f'<!-- gcc {{"id":"{step.id}","on":{_name_in_a_comment(step.branch)},"prev":"{step.previous}"}} -->\n'
    )
    body = f"**Observation:** {seen}\n\n**Thought:** {thought}\n\n**Action:** {action}\n\n---\n"
    return header.encode() + body.encode()


def _in_a_comment(value: object) -> str:
    return _UNSAFE_IN_COMMENT.sub(_as_json_escape, _to_json(value))


_name_in_a_comment = lru_cache(maxsize=256)(_in_a_comment)


def _as_json_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def decode(layout: Layout, data: bytes) -> Entry:
    """Read one whole record. Another port's has no attributes. Raises ValueError if it is no record."""
    header = layout.header_pattern.match(data)
    if not header:
        raise ValueError("no header")
    attrs = attributes(header)
    body = "\n" + data[header.end() :].decode(errors="replace")
    # We escape a carriage return in a field; other ports do not, so there only the header can tell.
    if "\r" in body and (attrs or b"\r" in header[0]):
        body = body.replace("\r\n", "\n")
    fields = _fields_in(body, layout.labels)
    if attrs:
        escaped = attrs.pop("escaped", ())
        fields = [unescape(text) if index in escaped else text for index, text in enumerate(fields)]
    else:
        fields = [text.replace("\n\\---\n", "\n---\n") for text in fields]
    return Entry(header["label"].decode(errors="replace"), header_time(header), tuple(fields), attrs)


def _fields_in(body: str, labels: tuple[str, str, str]) -> list[str]:
    """Cut a record's body at its labels. It goes by positions, since a field may be too large to copy often."""
    fields, end = ["", "", ""], body.rfind("\n", 0, len(body.rstrip()) or 1)  # the last line is the rule
    # From the right: other ports leave labels in a field as they are, most often in the observation.
    for index in 2, 1, 0:
        label = "\n" + labels[index]
        if (at := body.rfind(label, 0, end) if index else body.find(label, 0, end)) >= 0:
            start = at + len(label)
            start += body[start] == " "
            fields[index], end = body[start : end - (body[end - 1] == "\n")], at
    if above := body[:end].strip():  # an edit above the first label, or a label that is misspelt
        fields[0] = f"{above}\n{fields[0]}".removesuffix("\n")
    return fields


def attributes(header: re.Match[bytes]) -> dict[str, Any]:
    """The attributes in a record's comment, if it has one. Raises ValueError if they are broken."""
    if header["attrs"] is None:
        return {}
    try:
        found = json.loads(header["attrs"].decode(errors="replace"))
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None
    return checked(found)


def header_time(header: re.Match[bytes]) -> str:
    # The Elixir port's merge leaves stray bytes before a timestamp.
    return header["time"].decode("ascii", "ignore").strip()


def moment(time: str) -> datetime:
    """A record's time, in any port's spelling. One that cannot be read comes before all others."""
    try:
        parsed = datetime.fromisoformat(time)
    except ValueError:
        return datetime.min.replace(tzinfo=UTC)
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def is_bookmarked(attrs: dict[str, Any]) -> bool:
    """Requests and progress summaries, which a briefing must find however far back they lie."""
    kind = attrs.get("kind")
    return kind == "request" or (kind == "task" and "merged" not in attrs) or "progress" in attrs
