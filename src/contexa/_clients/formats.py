"""Recognises a transcript's format from its content."""

import os
import shlex
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from contexa import _clients
from contexa._text.encoding import decode
from contexa._transcripts import atif, message_lists
from contexa._transcripts.run import Run
from contexa._transcripts.source import Source, load
from contexa.errors import BadInput

_OF_CLIENTS = {name: _clients.transcripts_of(name) for name in _clients.NAMES}
# The most particular come first: each of the last five is also a list of messages.
FORMATS: dict[str, tuple[Callable[[Source], bool], Callable[[Source], Run]]] = {
    "atif": (atif.recognise, atif.read),
    **{name: (client.recognise, client.read) for name, client in _OF_CLIENTS.items()},
    "swe-agent": (message_lists.is_swe_agent, message_lists.read_swe_agent),
    "mini-swe-agent": (message_lists.is_mini_swe_agent, message_lists.read_mini_swe_agent),
    "anthropic": (message_lists.is_anthropic, message_lists.read),
    "openai-responses": (message_lists.is_responses, message_lists.read),
    "openai-chat": (message_lists.is_chat, message_lists.read),
}


_KNOWN = f"Contexa reads {', '.join(sorted(FORMATS))}."


def read(path: Path, format: str | None, session: str = "") -> Run:
    if format is not None and format not in FORMATS:
        raise BadInput(f"There is no format {format!r}. {_KNOWN}")
    try:
        source = load(path, [], session)
    except MemoryError:
        raise BadInput(
            f"{path} is one JSON value, too large for the memory here. Put each message on a line."
        ) from None
    recognised = _recognised(source)
    name = format or recognised
    if not name:
        _refuse_a_bundle(source)
        raise BadInput(f"{path} is not a transcript in a format that we know: {_what_it_is(source)}. {_KNOWN}")
    try:
        run = FORMATS[name][1](source)
        events = run.stream()
        first = next(events, None)
    except (AttributeError, TypeError) as error:
        raise BadInput(f"{path} does not have the shape of a {name} transcript ({error}).") from error
    if not first and name != recognised:
        advice = f"It looks like {recognised}; leave the format out." if recognised else _KNOWN
        raise BadInput(f"{path} holds nothing in the format {name}. {advice}")
    run.reader = chain([first] if first else [], events)
    run.format, run.warnings, run.share_read = name, source.warnings, lambda: source.share_read
    return run


def _recognised(source: Source) -> str | None:
    return next((name for name, (recognise, _) in FORMATS.items() if recognise(source)), None)


def _refuse_a_bundle(source: Source) -> None:
    """Raise BadInput for a data set or an export that holds many sessions, each with its transcript under some key."""
    for key, value in source.head[0].items() if source.head else ():
        is_plain_key = key.isascii() and key.isidentifier()  # it goes into a command
        if is_plain_key and isinstance(value, list | dict) and _recognised(Source(source.path, [value], [])):
            entries = ".[]" if isinstance(source.values[0], list) else ""
            path = shlex.quote(os.path.abspath(source.path))
            raise BadInput(
                f"{source.path} is a bundle: its entries hold transcripts under the key `{key}`. "
                "Save each to a file of its own, and import those:\n"
                f"  jq -c '{entries}.{key}' {path} | split -l 1 -a 5 - transcript-\n"
                "  contexa import transcript-*"
            )


def _what_it_is(source: Source) -> str:
    """Why no format fits, as far as the file shows."""
    if source.head:
        keys = dict.fromkeys(key[:30] for row in source.head[:20] for key in row)
        return f"it is JSON with no messages in it (its keys: {', '.join(list(keys)[:8]) or 'none'})"
    if source.values:
        return "it is JSON with no messages in it"
    if not source.path.is_file():
        return "it is not JSON"
    with source.path.open("rb") as file:
        start = file.read(100)
    if not start.strip():
        return "it is empty"
    if start.startswith(b"version https://git-lfs"):
        return "it is a pointer of Git LFS, so run `git lfs pull` first"
    if "\0" in decode(start):
        return "it is not text in UTF-8, so unpack it if it is an archive, or save it as UTF-8"
    return "it is not JSON"
