"""Commands that tell what has been going on: `sessions` and `status`."""

import os
import shutil
import sys
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from contexa._cli import completion
from contexa._cli.common import command, current_memory, say, wants_json
from contexa._history import reads
from contexa._operations import branch_moves, lookups, sessions
from contexa._operations.memory import Memory
from contexa._sessions import exchanges
from contexa._sessions import stored_sessions as stored
from contexa._sessions.session_document import Session
from contexa._text import typed_times
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa._views import graph
from contexa._views import sessions as views
from contexa.errors import BadInput

_LISTED_BY_DEFAULT, _SESSIONS_IN_STATUS = 20, 5


@command("sessions", shared="json")
@click.option(
    "--file", "path", metavar="PATH", shell_complete=completion.files, help="Who changed this file or folder, and why."
)
@click.option("--git-branch", metavar="NAME", help="Only those that started or ended on this git branch.")
@click.option("--author", metavar="NAME", help="Only those of git users whose name holds this.")
@click.option("--day", metavar="DATE", help="Only those at work on this day: 2026-12-25, monday or yesterday.")
@click.option("--since", metavar="TIME", help="Only those at work from this time on: a day, 2026-12-25T14:30 or 7d.")
@click.option("--until", metavar="TIME", help="Only those at work up to this date or time.")
@click.option("--limit", "-n", type=click.IntRange(1), help="The most to list. By default 20, and all with --json.")
@click.option("--everywhere", is_flag=True, help="Of all your projects that are on. Each ref names its project.")
def list_sessions(
    path: str | None,
    git_branch: str | None,
    author: str | None,
    day: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    everywhere: bool,
) -> None:
    """List the agents' sessions, with the task and outcome of each.

    The latest comes last, and times are local. `contexa show REF` tells one session in full.
    """
    if day and (since or until):
        raise click.UsageError("Give --day, or else --since and --until.")
    try:
        if day:  # `--day 2d` is all of the day before yesterday
            since = until = typed_times.period(day)[0].date().isoformat()
        start, end = typed_times.period(since)[0] if since else None, typed_times.period(until)[1] if until else None
    except BadInput as error:
        raise click.UsageError(str(error)) from None
    limit = limit or (None if wants_json() else _LISTED_BY_DEFAULT)
    if everywhere:
        _list_everywhere(limit, author=author, git_branch=git_branch, path=path, since=start, until=end)
        return
    memory = current_memory()
    wanted = sessions.in_project(memory, os.path.join(os.getcwd(), path)) if path else None
    total, shown = sessions.picked(
        memory, last=limit, git_branch=git_branch, author=author, path=wanted, since=start, until=end
    )
    entries = [_entry(memory, session, wanted, start, end) for session in shown]
    blocks = [text for text, _ in entries]
    if len(shown) < total:
        blocks.append(f"These are the last {len(shown)} of {total:,}. For more, add --limit {total}.")
    text = "\n\n".join(blocks) or _nothing(memory, wanted, bool(git_branch or author or start or end))
    say(text, [data for _, data in entries])


def _list_everywhere(limit: int | None, **filters: Any) -> None:
    """Print the sessions of all projects. A path is taken from each project's own folder."""
    from contexa._cli import all_projects

    results = all_projects.opened().sessions(last=limit, **filters)
    all_projects.name_those_left_out(results)
    total, blocks, entries = results.total, [], []
    for project, session in results.found:
        path = filters["path"] and sessions.in_project(project.memory, filters["path"])
        text, data = _entry(project.memory, session, path, filters["since"], filters["until"])
        blocks.append(text.replace(session.ref, project.ref(session.ref)))
        entries.append(data | all_projects.as_data(project, session.ref))
    if len(entries) < total:
        blocks.append(f"These are the last {len(entries)} of {total:,}. For more, add --limit {total}.")
    say("\n\n".join(blocks) or "No session fits, in any project that is on.", entries)


def _entry(
    memory: Memory, session: Session, path: str | None, start: datetime | None, end: datetime | None
) -> tuple[str, dict[str, object]]:
    width = _width() if sys.stdout.isatty() else 240
    since, until = start or reads.moment(session.started), end or reads.moment(session.ended)
    if path is None and (reads.moment(session.started) < since or until < reads.moment(session.ended)):
        with memory.transaction() as tx:
            part = exchanges.within(exchanges.grouped(session, stored.timeline(tx, session)), since, until)
        return "\n".join(views.in_period(session, part, width)), _as_data(session)
    if path is None:
        return "\n".join(views.digest(session, width)), _as_data(session)
    files = sessions.files_at(session, path)
    with memory.transaction() as tx:
        changes = views.changes_to(tx, session, files)
    told = [exchange.as_data(steps[-1], reply) for exchange, steps, reply in changes]
    return "\n".join(views.file_history(session, files, changes, width)), _as_data(session) | {"changes": told}


def _nothing(memory: Memory, path: str | None, is_narrowed: bool) -> str:
    if is_narrowed:
        return "No session fits. `contexa sessions` lists them all."
    if path:
        advice = "A change that a script or a person made is not recorded."
        if namesakes := sessions.with_same_name(path, sessions.listing(memory).by_file):
            advice = f"Did you mean {' or '.join(map(flat, namesakes))}?"
        return f"No recorded session changed {flat(path)}. {advice}"
    return "There are no sessions yet. `contexa install` records new ones, and offers to import earlier ones."


def _as_data(session: Session) -> dict[str, object]:
    keys = (
        "ref id client author git_branch worktree started ended is_running follows "
        "task later_task outcome afterwards left_open last_test files pull_requests"
    )
    data = {key: getattr(session, key) for key in keys.split()}
    return data | {"git_commits": [commit._asdict() for commit in session.git_commits]}


def _width() -> int:
    return max(40, min(shutil.get_terminal_size((100, 0)).columns, 160) - 1)


@command("status")
def status() -> None:
    """Show where the work stands: the latest sessions, and a graph of the branches."""
    memory = current_memory()
    state, width = lookups.status(memory), _width()
    session_count, latest = sessions.overview(memory, _SESSIONS_IN_STATUS)
    request = state.request.observation if state.request else None
    last_commit = f"{state.last_commit.ref} {state.last_commit.contribution}" if state.last_commit else None
    rows = [
        f"# On `{flat(memory.branch)}` in {memory.store.name}",
        f"{counted(state.steps, 'step')} ({state.uncommitted:,} not yet committed), {counted(state.commits, 'commit')}",
    ]
    for label, text in ("Latest request", request), ("Last commit", last_commit):
        # The last commit of several sessions is only one reply, and may be to another request.
        if text and (label != "Last commit" or session_count < 2):
            rows.append(f"{label}: {shortened(flat(text[:999]), 100)}")
    if latest:
        rows += ["", f"## {counted(session_count, 'session')}", *(views.one_line(each, width) for each in latest)]
    if session_count > len(latest):
        rows.append(f"and {session_count - len(latest):,} earlier: contexa sessions")

    branches = branch_moves.by_age(memory)
    if session_count < 2 or sum(not stored.is_subagent_branch(each.name) for each in branches) > 1:
        rows += ["", *_graph_rows(memory, width)]
    data = {"branch": memory.branch, **state._asdict(), "request": request, "last_commit": last_commit}
    say("\n".join(rows), data | {"sessions": session_count, "branches": list(map(asdict, branches))})


def _graph_rows(memory: Memory, width: int) -> list[str]:
    with memory.transaction() as tx:
        drawn = graph.graph(tx, memory.branch, most_branches=8, most_commits=5)
    rows = graph.as_text(drawn, width)
    if drawn.left_out:
        rows.append(f"and {counted(drawn.left_out, 'older branch')}: contexa branch")
    return rows
