"""`contexa context` and `contexa show`: the briefing, and closer views."""

import re
from pathlib import Path

import click

from contexa._briefing import CALLERS_BUDGET
from contexa._cli.common import TEXT, as_data, command, current_memory, say, wants_json
from contexa._cli.progress_line import progress
from contexa._format.records import Step
from contexa._operations import lookups
from contexa._operations.memory import Memory
from contexa._store import Stream
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa._text.tokens import estimate_tokens
from contexa.errors import NotFound
from contexa.models import public_commit, public_step

_BUDGET = click.option("--budget", default=CALLERS_BUDGET, show_default=True, help="The most tokens to print.")


@command("context")
@_BUDGET
@click.option("--query", type=TEXT, help="Spend part of the briefing on what matches.")
@click.option("--session", metavar="REF", help="Brief on one session, such as to hand it to another client.")
@click.option("--explain", is_flag=True, help="Say why each line of the briefing is there.")
@click.option("-k", "commits", type=click.IntRange(1), metavar="K", help="Instead, the branch's last K commits.")
@click.option("--commit", metavar="REF", help="Instead, one commit with its steps.")
@click.option(
    "--log",
    "steps",
    type=click.IntRange(1),
    is_flag=False,
    flag_value=20,
    metavar="[N]",
    help="Instead, the last N steps (20).",
)
@click.option("--metadata", metavar="SEGMENT", help="Instead, one metadata segment.")
@click.option("--before", metavar="REF", help="Scroll -k or --log back, to just before this record.")
@click.option("--after", metavar="REF", help="Scroll -k or --log on, to just after this record.")
def context(
    budget: int,
    query: str | None,
    session: str | None,
    explain: bool,
    commits: int | None,
    commit: str | None,
    steps: int | None,
    metadata: str | None,
    before: str | None,
    after: str | None,
) -> None:
    """Print the briefing that lets a fresh agent carry on, or a closer view."""
    if sum(view is not None for view in (query, commits, commit, steps, metadata)) > 1:
        raise click.UsageError("Choose one of --query, -k, --commit, --log and --metadata.")
    if (session or explain) and (commits or commit or steps or metadata):
        raise click.UsageError("--session and --explain are for the briefing. Leave out the other view.")
    if (before or after) and not (commits or steps):
        raise click.UsageError("--before and --after scroll -k or --log. Add one of those.")
    memory = current_memory()
    if commit or metadata:
        _page(memory, commit or f"metadata/{metadata}", 0, budget)
    elif count := commits or steps:
        _scroll(memory, Stream(memory.branch, "commits" if commits else "steps"), count, before, after, budget)
    else:
        from contexa._operations import briefings

        if query:
            from contexa._operations import searches

            with progress("Indexing") as report:
                searches.search(memory, query, limit=1, progress=report)
        text = briefings.brief(memory, budget, query=query, session=session, explain=explain)
        say(text, {"branch": memory.branch, "text": text})


def _scroll(memory: Memory, stream: Stream, count: int, before: str | None, after: str | None, budget: int) -> None:
    scroll = (
        lookups.Scroll(first=count, before=before, after=after) if after else lookups.Scroll(last=count, before=before)
    )
    positions, total = lookups.positions(memory, stream, scroll)
    read, name = (lookups.commits, "commits") if stream.kind == "commits" else (lookups.steps, "log")
    records = read(memory, stream.branch, scroll)
    metadata = lookups.context(memory).metadata
    rows = [f"Purpose: {shortened(flat(metadata.purpose[:999]), 200)}"] if metadata and name == "commits" else []
    option = f"-k {count}" if name == "commits" else f"--log {count}"
    hints = [f"Earlier: contexa context {option} --before {record.ref}" for record in records[:1] if positions.start]
    hints += [
        f"Later: contexa context {option} --after {record.ref}" for record in records[-1:] if positions.stop < total
    ]
    if positions:
        ref, room = (
            f"{stream.branch}/{name}/{positions.start + 1}-{positions.stop}",
            budget - estimate_tokens("\n".join(rows + hints)),
        )
        rows.append(lookups.show(memory, ref, offset=0 if after else -1, budget=room - 4).rstrip("\n"))
    else:
        rows.append(f"No {stream.kind} here.")
    text = "\n".join(rows + hints)
    say(text, {"branch": stream.branch, "text": text, stream.kind: [as_data(record) for record in records]})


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
    220b5923       a commit, with its steps    metadata/x  a metadata segment
    4660b9f9       a session or a note         a.py:12     why that line is there
    main:8@shop    a ref of another project

    With --json, a step or commit also comes whole and exact.
    """
    try:
        _page(current_memory(), ref, offset, budget)
    except NotFound as error:
        from contexa._cli import all_projects

        if not _card(ref):
            project, own = all_projects.holder(ref, error)
            _page(project.memory, own, offset, budget, project.name)


def _card(ref: str) -> bool:
    """Print what waits in the inbox under a ref, if anything does."""
    from contexa._cli import inbox_cards
    from contexa._operations import inbox

    if not re.fullmatch("[0-9a-f]+", ref.strip()):
        return False
    try:
        item = inbox.find(memory := current_memory(), ref)
    except NotFound:
        return False
    effects = inbox.effects(memory, [item]).get(item.ref, [])
    text = f"{inbox_cards.text_of(item, effects)}\nIt waits for `contexa learn --accept {item.ref}`, or --dismiss."
    say(text, inbox_cards.data_of(item, effects))
    return True


def _page(memory: Memory, ref: str, offset: int, budget: int, project: str = "") -> None:
    text = lookups.show(memory, ref, offset=offset, budget=budget, start=None if project else Path.cwd())
    data: dict[str, object] = {"ref": ref, "text": text}
    if project:
        text = text.replace(f": show {ref} offset=", f": show {ref}@{project} offset=")
        text = f"In project {project}. To open a ref below, add @{project} to it.\n{text}"
        data = {"ref": f"{ref}@{project}", "project": project, "text": text}
    if wants_json():
        more = re.search(r" offset=(\d+)\]\n\Z", text)
        data |= {"next_offset": int(more[1]) if more else None, "record": None}
        if record := lookups.record(memory, ref):
            data["record"] = as_data(public_step(record) if isinstance(record, Step) else public_commit(record))
    say(re.sub(r" offset=(-?\d+)\]\n\Z", r" --offset=\1]\n", text), data)
