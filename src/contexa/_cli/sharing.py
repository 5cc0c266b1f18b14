"""Commands for memory that is shared through git."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

import click

from contexa import _opener
from contexa._cli.common import can_ask, command, note, say
from contexa._cli.progress_line import progress
from contexa._clients.setups import shell_command
from contexa._format.records import Commit, Record
from contexa._git import git, in_repo
from contexa._history import roadmap
from contexa._home import locations, repositories
from contexa._notes import note_files
from contexa._operations.memory import Memory, open_memory
from contexa._refs import documents
from contexa._sharing import git_merges
from contexa._sharing.transfer import Changes
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import clean, flat
from contexa.errors import BadInput, NotFound

_DRIVER = shell_command(sys.executable, "-P", "-m", "contexa", "merge-driver") + " %O %A %B %P"
_SHARES = {
    "nothing": "only receive",
    "notes": "rules, decisions, dead ends and facts, some of which agents kept in your own words",
    "sessions": "also your requests, the agents' replies, sessions' digests and the roadmap",
    "logs": "also every step, with its tool output",
}
_MOST_SHOWN = 10


def needs_driver(memory: Memory) -> bool:
    return (
        git.is_repository(memory.worktree)
        and bool(shutil.which("git"))
        and Path(memory.gcc_dir, "branches").exists()
        and not memory.is_private
        and not git_merges.is_registered(memory.root, _DRIVER)
    )


def register_driver(memory: Memory) -> None:
    git_merges.register(memory.root, _DRIVER)


def warnings_about_logs(memory: Memory) -> list[str]:
    """A warning if git tracks the raw logs already, since then no rule in `.gitignore` hides them."""
    if not any(path.endswith("/log.md") for path in in_repo.tracked_files(memory.worktree)):
        return []
    return [
        "Git tracks its raw logs, so your requests and tool outputs would be committed. "
        "To stop that: git rm --cached '.GCC/branches/*/log.md'"
    ]


def unregister_driver(memory: Memory) -> bool:
    return bool(shutil.which("git")) and git_merges.unregister(memory.worktree)


@command("sync", shared="json")
@click.argument("remote", required=False)
@click.option("--share", type=click.Choice(list(_SHARES)), help="What to send to this remote, now and from now on.")
@click.option("--logs", is_flag=True, help="Send everything this once, as --share logs does.")
@click.option("--dry-run", is_flag=True, help="Show what would leave this machine, and change nothing.")
def sync(remote: str | None, share: str | None, logs: bool, dry_run: bool) -> None:
    """Share private memory with other clones, through a git remote.

    It always receives. The first time, it asks what to send: nothing, notes, sessions (also your requests, the agents'
    replies and the roadmap) or logs (also every step's output). REMOTE is the one that you used last, or else origin.
    """
    from contexa._operations import inbox, privacy, projects, recalls, syncs
    from contexa._sharing.remote import choose as choose_remote

    try:
        memory = _opener.caught_up_at(os.getcwd())
    except NotFound:
        repository = repositories.repository_of(os.getcwd())
        if not repository or ((found := locations.locate(os.getcwd())) and found.kind != locations.NEW):
            raise
        if dry_run:
            raise NotFound("This clone has no memory to send. `contexa sync` makes it, with the team's.") from None
        choose_remote(repository, remote)  # before anything is made
        memory = open_memory(privacy.create_private(repository.top))
        note(f"Created {memory.store.name}")
    if problem := projects.divergence(locations.locate_exactly(str(memory.worktree))):
        raise BadInput(f"Nothing was sent or received. {problem}")
    ask = _ask_what_to_share if can_ask() else None
    result = syncs.sync(memory, remote, share=share, logs=logs, dry_run=dry_run, ask=ask, during=progress)
    _opener.caught_up(memory)  # a teammate may be on an earlier release
    waiting = inbox.from_others(memory)
    if dry_run:
        rows = [f"Would send {_summary(result.sent)} to {result.remote}.", *_contents(result.sent)]
    else:
        with progress("Catching up"):
            recalls.refresh(memory)
        rows = [f"Received {_summary(result.received)}.", *_arrivals(result.received)]
        rows.append(f"Sent {_summary(result.sent)} to {result.remote}.")
    if not result.share:
        rows.append(
            f"You have not chosen what to send, and anyone who can read {result.remote} could read it. "
            "Run `contexa sync --share nothing`, `notes`, `sessions` or `logs`."
        )
    rows += [f"{item.text}. Here it stays until you decide ({item.ref})." for item in waiting if not item.note]
    if result.is_held_back:
        rows.append("Until then only notes are sent, so that what was removed is not shared again.")
    if any(not item.note or f"notes/{item.ref}.md" in result.received.written for item in waiting):
        rows.append("To accept or dismiss what waits for you, run `contexa learn`.")
    data: dict[str, object] = {"remote": result.remote, "share": result.share, "dry_run": dry_run}
    data |= {"received": _names(result.received), "waiting": [item.ref for item in waiting]}
    data["sent"] = _names(result.sent) | ({"texts": list(_contents(result.sent))} if dry_run else {})
    say(clean("\n".join([*rows, *_clashes(result.received)])), data)


def _ask_what_to_share(remote: str, address: str) -> str:
    note(clean(f"This shares memory through {remote}, at {address}"))
    note("Anyone who can read that repository can read what you send. If it is public, everyone can.")
    for name, what in _SHARES.items():
        note(f"  {name:9} {what}")
    choice = click.Choice(list(_SHARES), case_sensitive=False)
    return str(click.prompt("What should be sent, now and from now on?", "notes", type=choice, err=True))


def _arrivals(changes: Changes) -> Iterator[str]:
    """Lines on what has come: every note, since agents will be told it, and the latest requests and commits."""
    for path, text in changes.written.items():
        if (kind := _document_kind(path)) == "roadmap" and roadmap.without_title(text).strip():
            yield "  The roadmap changed: `contexa show roadmap`"
        elif kind == "note" and (arrived := note_files.parse(text, path)).text:
            yield f"  {'' if arrived.is_teammates else 'Yours, from another machine: '}{arrived}"
    told = [each for each in changes.added if _kind(each) == "request" or isinstance(each, Commit)]
    told = [each for each in told if not (each.is_forgotten or (isinstance(each, Commit) and each.is_automatic))]
    for record in told[-_MOST_SHOWN:]:
        text = record.contribution if isinstance(record, Commit) else record.observation
        whose = "A teammate's" if record.is_teammates else "Your"
        yield f"  {whose} {_kind(record)}: {shortened(flat(text[:1000]), 120)} ({record.id[:10]})"
    if len(told) > _MOST_SHOWN:
        yield f"  And {len(told) - _MOST_SHOWN:,} earlier ones: `contexa sessions`"
    yield from (f"  Removed: {flat(path)}" for path in changes.removed)


def _summary(changes: Changes) -> str:
    kinds = Counter(map(_kind, changes.added))
    kinds.update(map(_document_kind, changes.written))
    kinds["changed record"] = len({record.id for record in changes.updated})
    kinds["removal"] = len(changes.removed)
    return ", ".join(counted(count, kind) for kind, count in sorted(kinds.items()) if count) or "nothing"


def _kind(record: Record) -> str:
    if isinstance(record, Commit):
        return "commit"
    return "request" if record.is_request else "step"


def _document_kind(path: str) -> str:
    name = documents.kind_of(documents.at_path(path)).name
    return name if name in ("note", "session", "roadmap") else "other file"


def _contents(changes: Changes) -> Iterator[str]:
    """Every text in full, since a reader is looking for what must not leave."""
    for record in (*changes.added, *changes.updated):
        texts = "\n".join(text for text in record.texts if text)
        if isinstance(record, Commit) and record.files:
            texts += f"\nFiles: {', '.join(record.files)}"
        yield f"\n{_kind(record)} {record.id[:8]} on {record.branch}\n{indent(texts, '    ')}"
    for path, text in changes.written.items():
        yield f"\n{path}\n{indent(text.rstrip(), '    ')}"
    for path in changes.removed:
        yield f"\nthe removal of {path}"


def _names(changes: Changes) -> dict[str, list[str]]:
    return {
        "records": [record.id for record in (*changes.added, *changes.updated)],
        "documents": list(changes.written),
        "removed": changes.removed,
        "set_aside": changes.set_aside,
    }


def _clashes(changes: Changes) -> list[str]:
    return [
        f"Another clone changed or deleted the same thing first. Your version is kept in {path}"
        for path in changes.set_aside
    ]


@command("untrack", shared="json")
def untrack() -> None:
    """Make memory that git tracks private, keeping every record.

    It stages the removal of .GCC/, and takes in what other git branches, or a teammate's removal, left in git.
    """
    from contexa._operations import privacy, recalls

    try:
        memory = _opener.caught_up_at(os.getcwd())
    except NotFound:
        memory = open_memory(privacy.recreate(os.getcwd()))
    with progress("Moving the memory"):
        result = privacy.untrack(memory)
    recalls.refresh(_opener.caught_up_at(os.getcwd()))
    rows = [f"Memory is private, in {result.gcc_dir}"]
    if result.recovered:
        rows.append(f"Took in {_summary(result.recovered)} that only git had.")
    if result.is_staged:
        rows.append("Commit the removal of .GCC/, which is staged. Teammates then run `contexa untrack` too.")
    rows.append("To share it, run `contexa sync`.")
    data = {"path": result.gcc_dir, "staged": result.is_staged, "recovered": _names(result.recovered)}
    say(clean("\n".join([*rows, *_clashes(result.recovered)])), data)


@command("resolve", shared="json")
def resolve() -> None:
    """Mend and stage the memory files that a git merge left in conflict."""
    # This worktree's own copy, which is the one that git merged.
    gcc_dir = next(
        (folder / ".GCC" for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".GCC").is_dir()), None
    )
    if not gcc_dir:
        raise NotFound("There is no .GCC/ here or in a folder above.")
    outcomes = dict(git_merges.mend_conflicts(gcc_dir))
    rows = [
        f"Still in conflict: {path}: {problem}." if problem else f"Mended {path}" for path, problem in outcomes.items()
    ]
    data = {
        "mended": [path for path in outcomes if not outcomes[path]],
        "conflicts": [path for path in outcomes if outcomes[path]],
    }
    say(clean("\n".join(rows)) or "No memory file is in conflict.", data)
    sys.exit(any(outcomes.values()))
