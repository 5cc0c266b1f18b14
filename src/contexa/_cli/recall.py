"""Commands that read memory."""

import re

import click

from contexa._briefing.text import counted, flat, shortened
from contexa._cli import overview
from contexa._cli.shell import as_data, command, say, wants_json, workspace

_BUDGET = click.option("--budget", default=2000, show_default=True, help="The most tokens to print.")
_BRANCHES_IN_STATUS = 20


@command("status")
def status() -> None:
    """Show where the work stands."""
    ws = workspace()
    state = overview.status(ws)
    rows = [f"# On `{flat(ws.current_branch)}` in {ws.gcc_dir}"]
    steps, commits = counted(state["steps"], "step"), counted(state["commits"], "commit")
    rows.append(f"{steps} ({state['uncommitted']:,} not yet committed), {commits}")
    for label, key in ("Latest request", "request"), ("Last commit", "last_commit"):
        if state[key]:
            rows.append(f"{label}: {shortened(flat(state[key][:999]), 100)}")
    if len(branches := state["branches"]) > 1:
        rows += ["", "## Branches"]
        listed = sorted(branches, key=lambda about: (about["name"] != ws.current_branch, about["status"] != "active"))
        for about in listed[:_BRANCHES_IN_STATUS]:
            mark = "*" if about["name"] == ws.current_branch else " "
            rows.append(f"{mark} {flat(about['name'])}, {about['status']}: {shortened(flat(about['purpose']), 70)}")
        if len(branches) > _BRANCHES_IN_STATUS:
            rows.append(f"  and {len(branches) - _BRANCHES_IN_STATUS:,} more: contexa branch")
    say("\n".join(rows), state)


@command("context")
@_BUDGET
def context(budget: int) -> None:
    """Print the briefing that lets a fresh agent carry on."""
    ws = workspace()
    text = ws.brief(budget)
    say(text, {"branch": ws.current_branch, "text": text})


@command("show")
@click.argument("ref")
@click.option("--offset", default=0, help="Where the page starts, as the page before it says.")
@_BUDGET
def show(ref: str, offset: int, budget: int) -> None:
    """Print a page of anything that has a ref.

    \b
    main:8         a step; its id works too    roadmap     the roadmap
    main:8-20      a line for each step        roadmap/2   an earlier version
    main/log       a line for every step       branches    a line for each branch
    main/commits   a line for every commit     main        a branch
    220b5923       a commit, with its steps

    With --json, a step or commit also comes whole and exact.
    """
    ws = workspace()
    text = ws.show(ref, offset=offset, budget=budget)
    data: dict[str, object] = {"ref": ref, "text": text}
    if wants_json():
        more = re.search(r" offset=(\d+)\]\n\Z", text)
        record = overview.record(ws, ref)
        data |= {"next_offset": int(more[1]) if more else None, "record": as_data(record) if record else None}
    say(re.sub(r" offset=(-?\d+)\]\n\Z", r" --offset=\1]\n", text), data)
