"""What a shell offers for a ref or a file. It runs at a key press, so it prints no error and makes no memory."""

import os
import re
from collections.abc import Callable, Iterator

import click
from click.shell_completion import CompletionItem

from contexa._home import locations
from contexa._operations import branch_moves
from contexa._operations.memory import Memory, open_memory
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa.errors import ContexaError

_LATEST = 20  # sessions, and commits of each branch
_Described = Iterator[tuple[str, str]]


def branches(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offers(_branches, typed)


def refs(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offers(_refs, typed)


def note_refs(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offers(_notes, typed)


def acceptable(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offers(_waiting, typed)


def dismissable(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return _offers(_waiting, typed) + _offers(_lessons, typed)


def files(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def _offers(listing: Callable[[Memory], _Described], typed: str) -> list[CompletionItem]:
    try:
        store_url = os.environ.get("CONTEXA_STORE")
        location = locations.locate(os.getcwd()) or locations.locate_exactly(os.getcwd())
        found = dict(listing(open_memory(location, store_url))) if location.exists or store_url else {}
    except (ContexaError, OSError):
        return []
    return [
        CompletionItem(name, help=shortened(flat(about), 60))
        for name, about in found.items()
        if name.startswith(typed) and re.fullmatch(r"[\w.@+-]+", name)  # bash would insert any other unquoted
    ]


def _branches(memory: Memory) -> _Described:
    yield from ((each.name, each.purpose) for each in branch_moves.by_age(memory))


def _notes(memory: Memory) -> _Described:
    from contexa._operations import notes

    yield from ((note.ref, note.text) for note in notes.current(memory))


def _waiting(memory: Memory) -> _Described:
    from contexa._operations import inbox

    yield from ((item.ref, item.text) for item in inbox.waiting(memory))


def _lessons(memory: Memory) -> _Described:
    from contexa._operations import lessons

    yield from ((lesson.ref, lesson.text) for lesson in lessons.current(memory))


def _refs(memory: Memory) -> _Described:
    from contexa._operations import lookups, sessions

    yield from ((session.ref, session.task) for session in sessions.overview(memory, _LATEST)[1])
    yield from _notes(memory)
    for name, purpose in _branches(memory):
        yield name, purpose
        for commit in lookups.commits(memory, name, lookups.Scroll(last=_LATEST)):
            yield commit.ref, commit.this_commit_contribution
