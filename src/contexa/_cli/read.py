"""Commands that read memory."""

import re
from typing import Any

import click

from contexa._cli.common import TEXT, as_data, command, current_memory, note, pinned_branch, progress, say, wants_json
from contexa._format.records import Step
from contexa._operations import lookups
from contexa._operations.memory import Memory
from contexa._store import Stream
from contexa._text.excerpts import shortened
from contexa._text.safe_text import flat
from contexa._text.tokens import estimate_tokens
from contexa.models import public_commit, public_step

_BUDGET = click.option("--budget", default=2000, show_default=True, help="The most tokens to print.")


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


@command("search", shared="json")
@click.argument("query", nargs=-1, required=True, type=TEXT)
@click.option("--branch", "-b", "only_on", metavar="NAME", help="Only this branch, and what was merged into it.")
@click.option("--kind", help="Only a step, request, commit, note, roadmap, metadata or branch.")
@click.option("--since", metavar="TIME", help="Only from this ISO date or time; in UTC unless it has a zone.")
@click.option("--until", metavar="TIME", help="Only up to this date or time.")
@click.option("--session", metavar="REF", help="Only this session, by its ref or id.")
@click.option("--git-branch", metavar="NAME", help="Only sessions that started or ended on this git branch.")
@click.option("--by-session", is_flag=True, help="Give only the best hit of each session.")
@click.option("--limit", "-n", default=10, show_default=True, type=click.IntRange(1), help="The most hits.")
@click.option("--skip", default=0, type=click.IntRange(0), help="Pass over this many hits, for a later page.")
def search(query: tuple[str, ...], only_on: str | None, skip: int, **options: Any) -> None:
    """Find steps, commits, notes, roadmaps and metadata, on all branches.

    Takes a question, part of a name, a path or an error message. A "quoted phrase" ranks higher.
    """
    from contexa._operations import searches

    branch, text = only_on or click.get_current_context().meta.get("branch"), " ".join(query)
    with progress("Indexing") as report:
        hits = searches.search(
            current_memory(), text, branch=branch, skip=skip, progress=report, waits_for_vectors=True, **options
        )
    data = [{**vars(hit), "record": hit.record if isinstance(hit.record, str) else as_data(hit.record)} for hit in hits]
    nothing = f"There are only {hits.total:,} hits." if hits.total else "Nothing matches."
    say("\n".join(map(str, hits)) or nothing, data)
    if hits and (shown := skip + len(hits)) < hits.total:
        note(f"Hits {skip + 1:,} to {shown:,} of {hits.total:,}. For the next, add --skip {shown}.")


@command("ui", shared="branch")
@click.option(
    "--port", default=8740, show_default=True, type=click.IntRange(0, 65535), help="0 takes any that is free."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def ui(port: int, no_browser: bool) -> None:
    """Look through memory in a browser. Only you can: its address holds a new token at each start."""
    import contextlib
    import secrets

    from contexa import _http_guard
    from contexa._web.access import opened_in_browser
    from contexa._web.app import build

    token = secrets.token_urlsafe(16)
    app = build(current_memory(), token, is_pinned=bool(pinned_branch()))
    listener = _http_guard.listen("127.0.0.1", port)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
    note(f"Open {address} (Ctrl-C stops it)")
    with contextlib.nullcontext() if no_browser else opened_in_browser(address):
        _http_guard.serve(app, listener)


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
    4660b9f9       a session or a note

    With --json, a step or commit also comes whole and exact.
    """
    _page(current_memory(), ref, offset, budget)


def _page(memory: Memory, ref: str, offset: int, budget: int) -> None:
    text = lookups.show(memory, ref, offset=offset, budget=budget)
    data: dict[str, object] = {"ref": ref, "text": text}
    if wants_json():
        more = re.search(r" offset=(\d+)\]\n\Z", text)
        data |= {"next_offset": int(more[1]) if more else None, "record": None}
        if record := lookups.record(memory, ref):
            data["record"] = as_data(public_step(record) if isinstance(record, Step) else public_commit(record))
    say(re.sub(r" offset=(-?\d+)\]\n\Z", r" --offset=\1]\n", text), data)
