"""`contexa search`."""

from typing import Any

import click

from contexa._cli.common import TEXT, as_data, command, current_memory, note, progress, say
from contexa._text import typed_times


@command("search", shared="json")
@click.argument("query", nargs=-1, required=True, type=TEXT)
@click.option("--branch", "-b", "only_on", metavar="NAME", help="Only this branch, and what was merged into it.")
@click.option("--kind", help="Only a step, request, commit, note, roadmap, metadata or branch.")
@click.option("--since", metavar="TIME", help="Only from this time on: 2026-12-25, monday, yesterday or 7d.")
@click.option("--until", metavar="TIME", help="Only up to this date or time.")
@click.option("--session", metavar="REF", help="Only this session, by its ref or id.")
@click.option("--git-branch", metavar="NAME", help="Only sessions that started or ended on this git branch.")
@click.option("--by-session", is_flag=True, help="Give only the best hit of each session.")
@click.option("--limit", "-n", default=10, show_default=True, type=click.IntRange(1), help="The most hits.")
@click.option("--skip", default=0, type=click.IntRange(0), help="Pass over this many hits, for a later page.")
def search(query: tuple[str, ...], only_on: str | None, skip: int, **options: Any) -> None:
    """Find steps, commits, notes, roadmaps and metadata, on all branches.

    Takes a question, part of a name, a path or an error message. An exact phrase, or a ref, comes first.
    """
    from contexa._operations import searches

    branch, text = only_on or click.get_current_context().meta.get("branch"), " ".join(query)
    for end, name in enumerate(("since", "until")):  # the library would take them to be in UTC
        options[name] = options[name] and typed_times.period(options[name])[end]
    with progress("Indexing") as report:
        hits = searches.search(
            current_memory(), text, branch=branch, skip=skip, progress=report, waits_for_vectors=True, **options
        )
    data = [{**vars(hit), "record": hit.record if isinstance(hit.record, str) else as_data(hit.record)} for hit in hits]
    nothing = f"There are only {hits.total:,} hits." if hits.total else "Nothing matches."
    say("\n".join(map(str, hits)) or nothing, data)
    if hits and (shown := skip + len(hits)) < hits.total:
        note(f"Hits {skip + 1:,} to {shown:,} of {hits.total:,}. For the next, add --skip {shown}.")
