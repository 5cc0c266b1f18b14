"""What `doctor` checks. To check something more, write a function and add it to `CHECKS`."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from contexa._capture import spool
from contexa._capture.drain import drain
from contexa._git import git
from contexa._history import reads
from contexa._home import data_folder, locations, repositories, settings
from contexa._home.folder import LOCAL, Folder
from contexa._operations import notes, projects
from contexa._operations.memory import Memory
from contexa._refs import documents
from contexa._refs.documents import Document
from contexa._rules import stops
from contexa._store import METADATA, Finding, Transaction, finding_of
from contexa._text.excerpts import counted
from contexa.errors import BrokenFile, ContexaError, Damaged, NotFound

Check = Callable[[Memory, bool], Iterable[Finding]]  # the flag says whether to repair
ACCEPTED_LOSSES = "accepted-losses"
_RISKS_IN_GIT = (
    "Each turn of an agent changes tracked files, which can block `git checkout` and `git pull --rebase`. "
    "`git restore`, `reset --hard`, `stash` and `clean` take memory back with the code, and `git push` publishes it. "
    "`contexa untrack` makes it private."
)


def examine(memory: Memory, *, fix: bool = False, more: Iterable[Check] = ()) -> list[Finding]:
    """Run every check, and `more` from the layers above. One that cannot finish is a problem too."""
    findings: list[Finding] = []
    for check in (*CHECKS, *more):
        try:
            findings.extend(check(memory, fix))
        except NotFound:
            raise  # there is no workspace to examine
        except BrokenFile as error:
            if not any(finding.where.startswith(error.path) for finding in findings):
                findings.append(finding_of(error))
        except (ContexaError, OSError) as error:
            findings.append(Finding("problem", memory.store.name, "could not be checked in full", str(error)))
    return list(dict.fromkeys(findings))


def _store(memory: Memory, fix: bool) -> Iterable[Finding]:
    return memory.store.check(fix=fix)


def _place_in_git(memory: Memory, fix: bool) -> Iterator[Finding]:
    """Report a memory that git could overwrite, and anything in the project's `.GCC/` that is not being read."""
    if memory.parent:
        return
    location = locations.locate_exactly(str(memory.worktree))
    if location.kind == locations.OLD:
        advice = f"Make room in {data_folder.path()}, or set CONTEXA_HOME to a folder that can be written."
        yield Finding("problem", "Memory", "it could not be moved out of the project", advice)
    elif problem := location.problem() or projects.divergence(location):
        yield Finding("problem", "This project", problem.removesuffix("."), "")
    elif memory.is_private and (memory.worktree / locations.GCC_DIR / "branches").is_dir():
        what = "it has a .GCC/ of its own, whose records, notes and settings your private memory does not read"
        yield Finding("note", "This project", what, "`contexa untrack` takes in its records, and removes it.")
    elif not (memory.is_private or memory.is_remote) and repositories.repository_of(str(memory.worktree)):
        yield Finding("note", "Git", "this memory is in the repository", _RISKS_IN_GIT)


def _documents(memory: Memory, fix: bool) -> Iterator[Finding]:
    """Check that each document is readable as its kind."""
    with memory.store.transaction() as tx:
        for document in documents.all_documents(tx):
            if document.name != METADATA or memory.is_remote:  # in files, the store checks and repairs that one
                path = f".GCC/{document.path}" if memory.is_remote else str(Path(memory.gcc_dir, document.path))
                yield from _document(tx, document, path)


def _document(tx: Transaction, document: Document, path: str) -> Iterator[Finding]:
    try:
        documents.check(document, tx.get(*document) or "", path)
    except BrokenFile as error:
        yield finding_of(error)
    except OSError as error:
        yield Finding("problem", path, f"cannot be read ({error.strerror})", "Make it a file that you may read.")


def _settings(memory: Memory, fix: bool) -> Iterator[Finding]:
    try:
        _, mistakes = settings.load_with_warnings(memory.gcc_dir)
    except BrokenFile as error:
        yield finding_of(error)._replace(advice="Until it is mended, nothing is captured.")
        return
    for mistake in mistakes:
        yield finding_of(mistake)._replace(state="note", advice="That line is ignored.")


def _waiting_steps(memory: Memory, fix: bool) -> Iterator[Finding]:
    if os.path.isdir(spool.folder(memory.gcc_dir)) and (reason := drain(memory.store, memory.gcc_dir)):
        advice = f"They are stored by the first call after this is mended: {reason}"
        yield Finding("problem", "Capture", "steps are waiting in the spool", advice)


def _room_for_rules(memory: Memory, fix: bool) -> Iterator[Finding]:
    if warning := notes.crowding_warning(memory):
        yield Finding("note", "Rules", "they do not all reach agents", warning)


def _capture_failures(memory: Memory, fix: bool) -> Iterator[Finding]:
    if failures := spool.failures(memory.gcc_dir):
        what = f"{counted(len(failures), 'failure')}, the last at {failures[-1].rstrip('.')}"
        advice = "Importing the session's transcript adds whatever is missing."
        if fix:
            spool.clear_failures(memory.gcc_dir)
            yield Finding("fixed", "Capture", what, advice)
        else:
            yield Finding("problem", "Capture", what, f"{advice} `contexa doctor --fix` clears this notice.")


def _guard_failure(memory: Memory, fix: bool) -> Iterator[Finding]:
    if failure := stops.last_failure(memory.gcc_dir):
        what = f"they could not be checked before a call, last at {failure.rstrip('.')}"
        if fix:
            stops.clear_failure(memory.gcc_dir)
            yield Finding("fixed", "Rules", what, "This notice returns if it happens again.")
        else:
            yield Finding("problem", "Rules", what, "Mend the cause. `contexa doctor --fix` clears this notice.")


def _room_to_write(memory: Memory, fix: bool) -> Iterator[Finding]:
    """A disk that is full or read-only cannot even hold word that capture has failed."""
    folder = Folder(memory.gcc_dir)
    try:
        folder.write_local("probe", b"probe")
        os.unlink(folder.full(f"{LOCAL}/probe"))
    except FileNotFoundError:
        pass  # another doctor has removed it
    except (OSError, Damaged) as error:
        yield Finding("problem", memory.gcc_dir, "cannot be written, so nothing is captured", str(error))


def _versions(memory: Memory, fix: bool) -> Iterator[Finding]:
    from contexa._search import in_sqlite

    for problem in filter(None, () if memory.is_remote else (git.too_old(), in_sqlite.too_old())):
        yield Finding("problem", "This machine", problem, "Install a newer one.")


def _steps_behind_commits(memory: Memory, fix: bool) -> Iterator[Finding]:
    """Check that the steps which commits name are there.

    `git clean -x` takes the logs with the machine state that knew of them, but tracked commits still name them. A clone
    that never had those logs looks the same, so the reflog must show that the commits were made here.
    """
    if memory.is_remote or memory.is_private or not git.is_repository(memory.root):
        return
    with memory.store.transaction() as tx:
        absent = {branch: ids for branch in tx.branches() if (ids := _absent_log_ends(tx, branch))}
    folder = Folder(memory.gcc_dir)
    accepted = set((folder.read(f"{LOCAL}/{ACCEPTED_LOSSES}") or b"").split())
    committed_here = _committed_here(memory.root) if absent else b""
    for branch, ids in absent.items():
        if lost := {id for id in ids - accepted if id in committed_here}:
            what = f"the steps behind {counted(len(lost), 'commit')} have vanished, as after `git clean -x`"
            advice = "Import the sessions' transcripts again."
            if fix:
                accepted |= lost
                folder.write_local(ACCEPTED_LOSSES, b"\n".join(sorted(accepted)))
                yield Finding("note", f"Branch {branch}", what, f"{advice} This will not be reported again.")
            else:
                yield Finding("problem", f"Branch {branch}", what, f"{advice} `contexa doctor --fix` accepts the loss.")


def _absent_log_ends(tx: Transaction, branch: str) -> set[bytes]:
    commits = reads.all_commits(tx, branch)
    ends = {commit.log_end.last_id for commit in commits if commit.log_end and commit.log_end.last_id}
    return {id.encode() for id in ends - tx.locate(reads.steps_of(branch), ends).keys()}


def _committed_here(root: Path) -> bytes:
    """What this clone's own git commits added to the memory's commit files."""
    arguments = "--walk-reflogs", "--grep-reflog=^commit\\( (initial)\\)\\?:", "--patch", "--unified=0", "--no-ext-diff"
    return git.ask(root, "log", "--basic-regexp", *arguments, "--", ".GCC/branches/*/commit.md")


# The store comes first, since what it repairs may let waiting steps in.
CHECKS: tuple[Check, ...] = (
    _store,
    _documents,
    _settings,
    _waiting_steps,
    _room_for_rules,
    _guard_failure,
    _capture_failures,
    _room_to_write,
    _versions,
    _steps_behind_commits,
    _place_in_git,
)
