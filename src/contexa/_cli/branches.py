"""Commands for branches."""

from dataclasses import asdict

import click

from contexa._cli import completion
from contexa._cli.common import (
    SNAPSHOT,
    TEXT,
    as_data,
    command,
    current_memory,
    memory_with_summarizer,
    say,
    stay_on_branch,
)
from contexa._cli.progress_line import progress
from contexa._history.reads import now
from contexa._operations import branch_moves
from contexa._operations.memory import Memory
from contexa._sessions.stored_sessions import is_subagent_branch
from contexa._store import MAIN
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa.errors import BadInput


@command("branch")
@click.argument("name", required=False)
@click.argument("purpose", type=TEXT, required=False)
@SNAPSHOT
@click.option("--all", "with_subagents", is_flag=True, help="List the branches of subagents too.")
def branch(name: str | None, purpose: str | None, snapshot: bool | None, with_subagents: bool) -> None:
    """List the branches, or start NAME for a PURPOSE and switch to it."""
    if name is not None and purpose is None:
        raise click.UsageError(f'Say what the branch is for: contexa branch {name} "PURPOSE"')
    memory = current_memory()
    if name is None or purpose is None:
        _list_branches(memory, with_subagents)
        return
    parent = memory.branch
    branch_moves.start(memory, name, purpose, snapshot=snapshot)
    say(f"Created {name} from {parent}. {stay_on_branch(memory)}", {"branch": name, "created_from": parent})


def _list_branches(memory: Memory, with_subagents: bool) -> None:
    found = branch_moves.by_age(memory)
    shown = [
        each for each in found if with_subagents or each.name == memory.branch or not is_subagent_branch(each.name)
    ]
    width = max(len(flat(each.name)) for each in shown)
    rows = []
    for each in shown:
        mark = "*" if each.name == memory.branch else " "
        rows.append(f"{mark} {flat(each.name):{width}}  {each.status:9}  {shortened(flat(each.purpose), 80)}")
    if len(shown) < len(found):
        rows.append(f"and {counted(len(found) - len(shown), 'branch')} of subagents: contexa branch --all")
    say("\n".join(rows), [{**asdict(each), "current": each.name == memory.branch} for each in found])


@command("switch", shared="json")
@click.argument("name", shell_complete=completion.branches)
def switch(name: str) -> None:
    """Make NAME the current branch."""
    memory = current_memory(pinned=False)
    branch_moves.switch(memory, name)
    say(stay_on_branch(memory, even_if_pinned=True), {"branch": name})


@command("merge")
@click.argument("name", required=False, shell_complete=completion.branches)
@click.option("--into", metavar="TARGET", help="By default, the branch that NAME was started from.")
@click.option("--summary", "-m", type=TEXT, help="By default, the texts of its commits.")
def merge(name: str | None, into: str | None, summary: str | None) -> None:
    """Merge the current branch, or NAME, into its parent, and switch there."""
    memory = memory_with_summarizer()
    source = name or memory.branch
    if source == MAIN and not into:
        raise BadInput("main has no parent to merge into. Name the branch to merge: contexa merge NAME")
    target = into or branch_moves.parent(memory, source)
    with progress("Merging"):
        started, made = now(), branch_moves.merge(memory, source, summary, target)
    is_new = made.timestamp >= started
    outcome = f"Merged {source} into {target} as" if is_new else f"{source} has nothing new since"
    say(f"{outcome} {made.commit_id}. {stay_on_branch(memory)} {made.warning}".strip(), as_data(made))


@command("abandon")
@click.argument("reason", type=TEXT)
def abandon(reason: str) -> None:
    """Mark the current branch as a dead end, for a REASON, and go back."""
    memory = current_memory()
    name = memory.branch
    branch_moves.abandon(memory, name, reason)
    say(
        f"Abandoned {name}. {stay_on_branch(memory)}",
        {"abandoned": name, "reason": reason, "branch": memory.branch},
    )
