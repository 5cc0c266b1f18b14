"""The workspace for an async program. Each call is that of `GCCWorkspace`, run in a thread."""

import copy
import functools
import os
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle, memory_of
from contexa.workspace import GCCWorkspace

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(
    method: Callable[Concatenate[GCCWorkspace, P], T],
) -> Callable[Concatenate["AsyncWorkspace", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: "AsyncWorkspace", /, *arguments: P.args, **options: P.kwargs) -> T:
        return await off_loop(method, self._blocking, *arguments, **options)

    return call


class AsyncWorkspace(Handle):
    """Takes the arguments of `GCCWorkspace` and has its calls, each to be awaited. None blocks the event loop.

    A call that is cancelled either never starts or runs to its end, so what has returned is never lost.
    """

    def __init__(self, project_root: str | os.PathLike[str], **options: Any) -> None:
        self._wrap(GCCWorkspace(project_root, **options))

    def _wrap(self, blocking: GCCWorkspace) -> Self:
        self._blocking, self._memory = blocking, memory_of(blocking)
        return self

    def _around(self, blocking: GCCWorkspace) -> Self:
        return object.__new__(type(self))._wrap(blocking)

    def __copy__(self) -> Self:
        """Another handle on the same workspace, with a current branch of its own."""
        return self._around(copy.copy(self._blocking))

    @property
    def root(self) -> Path:
        return self._blocking.root

    @property
    def gcc_dir(self) -> Path:
        return self._blocking.gcc_dir

    @property
    def current_branch(self) -> str:
        return self._blocking.current_branch

    async def on(self, branch: str) -> Self:
        """A second handle with its own current branch. Give each task one."""
        return self._around(await off_loop(self._blocking.on, branch))

    async def scope(self, name: str) -> Self:
        """A workspace for one user or tenant, which shares nothing with this one or with other scopes."""
        return self._around(await off_loop(self._blocking.scope, name))

    async def branch(self, name: str, purpose: str, *, snapshot: bool | None = None) -> Self:
        """Start a branch from the current one's latest commit, and switch to it."""
        await off_loop(self._blocking.branch, name, purpose, snapshot=snapshot)
        return self

    init = _awaitable(GCCWorkspace.init)
    load = _awaitable(GCCWorkspace.load)
    switch_branch = _awaitable(GCCWorkspace.switch_branch)
    list_branches = _awaitable(GCCWorkspace.list_branches)
    log_ota = _awaitable(GCCWorkspace.log_ota)
    log_request = _awaitable(GCCWorkspace.log_request)
    commit = _awaitable(GCCWorkspace.commit)
    merge = _awaitable(GCCWorkspace.merge)
    abandon = _awaitable(GCCWorkspace.abandon)
    update_roadmap = _awaitable(GCCWorkspace.update_roadmap)
    set_roadmap = _awaitable(GCCWorkspace.set_roadmap)
    set_metadata = _awaitable(GCCWorkspace.set_metadata)
    get_metadata = _awaitable(GCCWorkspace.get_metadata)
    steps = _awaitable(GCCWorkspace.steps)
    commits = _awaitable(GCCWorkspace.commits)
    context = _awaitable(GCCWorkspace.context)
    brief = _awaitable(GCCWorkspace.brief)
    recall = _awaitable(GCCWorkspace.recall)
    show = _awaitable(GCCWorkspace.show)
    search = _awaitable(GCCWorkspace.search)
    sessions = _awaitable(GCCWorkspace.sessions)
    remember = _awaitable(GCCWorkspace.remember)
    notes = _awaitable(GCCWorkspace.notes)
    rules_for = _awaitable(GCCWorkspace.rules_for)
    lessons = _awaitable(GCCWorkspace.lessons)
    suggestions = _awaitable(GCCWorkspace.suggestions)
    accept = _awaitable(GCCWorkspace.accept)
    dismiss = _awaitable(GCCWorkspace.dismiss)
    import_transcript = _awaitable(GCCWorkspace.import_transcript)
    forget = _awaitable(GCCWorkspace.forget)
    redact = _awaitable(GCCWorkspace.redact)
    delete_scope = _awaitable(GCCWorkspace.delete_scope)
