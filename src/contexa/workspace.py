"""The library's one entry point."""

import copy
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from contexa import _opener
from contexa._format.records import Commit
from contexa._home.locations import GCC_DIR
from contexa._operations import branch_moves, lookups, writes
from contexa._operations.memory import Handle, Memory
from contexa._store import MAIN
from contexa.errors import warn
from contexa.models import CommitRecord, ContextResult, OTARecord

# The other operations are imported on first use, since most processes need few of them.
if TYPE_CHECKING:
    from contexa._capture.importer import ImportResult
    from contexa._forgetting.erasure import Removal
    from contexa._learning.lessons.lesson import Lesson
    from contexa._learning.suggestion import Suggestion
    from contexa._notes.note import Note
    from contexa._search.hits import Hits
    from contexa._sessions.session_document import Session

__all__ = ["GCC_DIR", "MAIN_BRANCH", "GCCWorkspace"]

MAIN_BRANCH = MAIN


class GCCWorkspace(Handle):
    """The memory of the project at or around a folder, or in the PostgreSQL database at `store`, on one current branch.

    A step survives a killed process once `log_ota` returns. With `durable=True` it survives a power cut too,
    as commits always do. `count_tokens` replaces the cautious estimate that budgets are measured with.
    A `summarizer`, from prompt to text, writes the summaries that commits and merges are not given. It may be async.
    `embeddings` turns on search by meaning, with the model of that name on Hugging Face or in that folder.
    """

    def __init__(
        self,
        project_root: str | os.PathLike[str],
        *,
        store: str | None = None,
        durable: bool = False,
        summarizer: Callable[[str], str | Awaitable[str]] | None = None,
        count_tokens: Callable[[str], int] | None = None,
        embeddings: str | os.PathLike[str] | None = None,
    ) -> None:
        self.root = Path(project_root)
        memory = _opener.for_library(project_root, store)
        self.gcc_dir, self._folder = Path(memory.gcc_dir), os.path.abspath(project_root)
        self._is_found = memory.is_remote or memory.store.exists()
        self._memory = replace(memory, durable=durable, summarizer=summarizer, count_tokens=count_tokens)
        self._memory.embeddings = None if embeddings is None else os.fspath(embeddings)

    def __copy__(self) -> Self:
        """Another handle on the same workspace, with a current branch of its own."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _memory=replace(self._memory))
        return other

    def _caught_up(self, *, reads: bool = True) -> Memory:
        """The memory, with all that hooks have captured since the last call."""
        if not self._is_found:
            self._look_again()
        return _opener.caught_up(self._memory, reads=reads)

    def _look_again(self, *, to_create: bool = False) -> None:
        if not self._memory.parent:
            _opener.look_again(self._memory, self._folder, to_create=to_create)
            self.gcc_dir = Path(self._memory.gcc_dir)
        self._is_found = self._memory.is_remote or self._memory.store.exists()

    def init(self, project_roadmap: str = "", *, share_logs: bool = False) -> None:
        """Create a workspace in this very folder. Raises FileExistsError if it has one.

        Git is told to leave out its raw logs, unless you ask to share them.
        """
        self._look_again(to_create=True)
        writes.init(self._memory, project_roadmap, share_logs=share_logs)

    def load(self) -> None:
        """Open the workspace on `main`. Raises FileNotFoundError if there is none."""
        if not os.path.isdir(self._memory.gcc_dir):
            self._look_again()
        branch_moves.switch(self._caught_up(), MAIN)

    @property
    def current_branch(self) -> str:
        return self._memory.branch

    def switch_branch(self, name: str) -> None:
        branch_moves.switch(self._caught_up(), name)

    def on(self, branch: str) -> Self:
        """A second handle with its own current branch. Give each thread or agent one."""
        handle = copy.copy(self)
        handle.switch_branch(branch)
        return handle

    def list_branches(self) -> list[str]:
        return branch_moves.names(self._caught_up())

    def log_ota(self, observation: str, thought: str, action: str) -> OTARecord:
        """Record a step. Its text reads back exactly."""
        return writes.log_step(self._caught_up(reads=False), observation, thought, action)

    def log_request(self, text: str) -> OTARecord:
        """Record what the user asked. The latest request leads the briefing."""
        return writes.log_request(self._caught_up(reads=False), text)

    def commit(
        self,
        contribution: str,
        previous_summary: str | None = None,
        update_roadmap: str | None = None,
        *,
        corrects: str | None = None,
        snapshot: bool | None = None,
    ) -> CommitRecord:
        """Record a milestone that covers the steps since the last one.

        In briefings, a `previous_summary` stands for all earlier commits, and this commit for the one it `corrects`.
        A `snapshot` saves the working tree too; by default, the workspace's settings decide.
        """
        new, extras = Commit(contribution=contribution), writes.Extras(roadmap_update=update_roadmap)
        return writes.commit(
            self._caught_up(), new, previous_summary, corrects=corrects, snapshot=snapshot, extras=extras
        )

    def branch(self, name: str, purpose: str, *, snapshot: bool | None = None) -> Self:
        """Start a branch from the current one's latest commit, and switch to it."""
        branch_moves.start(self._caught_up(), name, purpose, snapshot)
        return self

    def merge(self, branch_name: str, summary: str | None = None, target: str = MAIN_BRANCH) -> CommitRecord:
        """Bring the steps that `target` lacks into it, commit them there, and switch to it."""
        return branch_moves.merge(self._caught_up(), branch_name, summary, target)

    def abandon(self, branch_name: str, reason: str) -> None:
        """Mark a dead end, which briefings then name with its reason. From on it, go back to its parent."""
        branch_moves.abandon(self._caught_up(), branch_name, reason)

    def update_roadmap(self, content: str) -> None:
        """Add to the end of the roadmap."""
        writes.update_roadmap(self._caught_up(), content)

    def set_roadmap(self, text: str) -> None:
        """Rewrite the roadmap. `show("roadmap")` lists the earlier versions."""
        writes.set_roadmap(self._caught_up(), text)

    def set_metadata(self, segment: str, value: object) -> None:
        """Keep a named value on the current branch. Branches inherit it, and a merge brings it back."""
        writes.set_metadata(self._caught_up(), segment, value)

    def get_metadata(self, segment: str) -> Any:
        """A segment's value. Raises FileNotFoundError, naming the segments that there are, if this is not one."""
        return lookups.get_metadata(self._caught_up(), segment)

    def steps(
        self,
        branch: str | None = None,
        *,
        last: int | None = None,
        first: int | None = None,
        before: str | None = None,
        after: str | None = None,
    ) -> list[OTARecord]:
        """A branch's steps, oldest first. To scroll, take the `last` few `before` a ref or the `first` `after` one."""
        return lookups.steps(self._caught_up(), branch, lookups.Scroll(last, first, before, after))

    def commits(
        self,
        branch: str | None = None,
        *,
        last: int | None = None,
        first: int | None = None,
        before: str | None = None,
        after: str | None = None,
    ) -> list[CommitRecord]:
        """A branch's commits, oldest first. They scroll as steps do."""
        return lookups.commits(self._caught_up(), branch, lookups.Scroll(last, first, before, after))

    def context(self, branch: str | None = None, k: int = 1) -> ContextResult:
        """The roadmap, the last `k` commits and the steps, as records and with no limit on size."""
        return lookups.context(self._caught_up(), branch, k)

    def brief(
        self, budget: int = 2000, *, branch: str | None = None, query: str | None = None, session: str | None = None
    ) -> str:
        """What a fresh agent needs to carry on, in at most `budget` tokens. `session` is one session's id or ref.

        Without one, a workspace that holds several sessions gives the short briefing of the whole project.
        """
        from contexa._operations import briefings

        return briefings.brief(self._caught_up(), budget, branch, query, session=session)

    def recall(self, request: str, *, budget: int = 400) -> str:
        """The earlier session that bears on a request, seldom two, and any notes, in at most `budget` tokens.

        Wrong memory does harm, so the answer is often empty.
        """
        from contexa._operations import recalls

        return recalls.recall(self._caught_up(), request, budget).text

    def show(self, ref: str, *, offset: int = 0, budget: int = 2000) -> str:
        """One page of anything that has a ref. A page that is not the last ends with the next offset."""
        return lookups.show(self._caught_up(), ref, offset, budget)

    def search(
        self,
        query: str,
        *,
        branch: str | None = None,
        limit: int = 10,
        skip: int = 0,
        kind: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        session: str | None = None,
        git_branch: str | None = None,
        by_session: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> "Hits":
        """The best matches on all branches, or on one. `limit` and `skip` choose a page, whose `total` counts all.

        `kind` is step, request, commit, note, roadmap, metadata or branch. A time without a zone is in UTC.
        `session` is a ref or an id. `by_session` gives only the best hit of each session.
        `progress` is called with the number of records indexed and of all that were new, and then likewise for vectors.
        """
        from contexa._operations import searches

        return searches.search(
            self._caught_up(),
            query,
            branch=branch,
            limit=limit,
            skip=skip,
            kind=kind,
            since=since,
            until=until,
            session=session,
            git_branch=git_branch,
            by_session=by_session,
            progress=progress,
            waits_for_vectors=True,
        )

    def sessions(
        self, *, last: int | None = None, git_branch: str | None = None, path: str | os.PathLike[str] | None = None
    ) -> "list[Session]":
        """The project's sessions, oldest first; or those on a git branch, or that changed a file or folder."""
        from contexa._operations import sessions

        return sessions.picked(self._caught_up(), last=last, git_branch=git_branch, path=path)[1]

    def remember(
        self,
        text: str,
        *,
        kind: str = "rule",
        paths: Iterable[str | os.PathLike[str]] = (),
        before: Iterable[str] = (),
        block: bool = False,
        when_done: bool = False,
        replaces: str | None = None,
    ) -> "Note":
        """Keep a `rule`, `decision`, `dead-end` or `fact` in a sentence or two, as a person's own words.

        A rule stops a coding agent once `before` a command such as `git push`, or a write to its `paths`; with
        `block`, every time. With `when_done`, it sends the agent back at the end of a turn that changed files.

        A similar note stays, with a warning, unless `replaces` gives its ref. Give a model the
        `remember` tool instead: what that keeps counts as the user's only if it quotes them.
        """
        from contexa._operations import notes

        kept, _ = notes.remember(
            self._caught_up(),
            text,
            kind=kind,
            paths=paths,
            before=before,
            block=block,
            when_done=when_done,
            replaces=replaces,
        )
        for other in notes.similar(self._memory, kept):
            warn(f"{notes.ALSO_STANDS}: {other}. If it no longer holds, call again with replaces={other.ref!r}.")
        if kept.is_users_rule and (warning := notes.crowding_warning(self._memory)):
            warn(warning)
        return kept

    def notes(self, *, path: str | os.PathLike[str] | None = None) -> "list[Note]":
        """The notes that stand, oldest first; or those about one file or folder."""
        from contexa._operations import notes

        return notes.current(self._caught_up(), path)

    def rules_for(self, command: str) -> "list[Note]":
        """The rules that a shell command, run in the project's folder, would meet. Blocks come first."""
        from contexa._operations import rules

        return [note for note, _ in rules.met_by(self._caught_up(), command)]

    def lessons(self) -> "list[Lesson]":
        """The usual test, lint and build commands, and failures that recurred with the fix that worked."""
        from contexa._operations import lessons

        return lessons.current(self._caught_up())

    def suggestions(self) -> "list[Suggestion]":
        """What the user keeps saying, as rules that wait for `accept` or `dismiss`. The best come first."""
        from contexa._operations import suggestions

        return suggestions.current(self._caught_up())

    def accept(self, ref: str, text: str | None = None) -> "Note | None":
        """Make a suggestion, an agent's rule or a teammate's note the user's own, in other words if `text` is given.

        For another clone's change, as `contexa learn` lists it, make that change here too. A removal returns None.
        """
        from contexa._operations import inbox

        return inbox.accept(self._caught_up(), ref, text)

    def dismiss(self, ref: str) -> None:
        """Turn down a lesson, or anything that `accept` takes. It does not come back."""
        from contexa._operations import inbox

        inbox.dismiss(self._caught_up(), ref)

    def import_transcript(
        self,
        path: str | os.PathLike[str],
        *,
        branch: str | None = None,
        format: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "ImportResult":
        """Add what is new in an agent's transcript. A `branch` that does not exist is created.

        `progress` is called with the number of events done, and of all.
        """
        from contexa._operations import imports

        return imports.import_transcript(self._caught_up(), Path(path), branch=branch, format=format, progress=progress)

    def forget(self, ref: str, *, dry_run: bool = False) -> "Removal":
        """Remove a record's text, wherever it was copied. A stub with its ref stays."""
        from contexa._operations import removals

        return removals.forget(self._caught_up(), ref, dry_run=dry_run)

    def redact(self, text: str, *, pattern: bool = False, dry_run: bool = False) -> "Removal":
        """Remove a string everywhere or, with `pattern`, whatever a regular expression matches."""
        from contexa._operations import removals

        return removals.redact(self._caught_up(), text, pattern=pattern, dry_run=dry_run)

    def scope(self, name: str) -> Self:
        """A workspace for one user or tenant, which shares nothing with this one or with other scopes.

        Any text can be its name. It is made on first use, and has this workspace's store and options.
        """
        from contexa._operations import scopes

        memory, handle = scopes.open_scope(self._memory, name), copy.copy(self)
        vars(handle).update(_memory=memory, root=memory.root, gcc_dir=Path(memory.gcc_dir))
        return handle

    def delete_scope(self, name: str) -> None:
        """Remove a scope, if it exists, with all that it holds."""
        from contexa._operations import scopes

        scopes.delete(self._memory, name)
