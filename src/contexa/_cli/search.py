"""`contexa search`."""

from typing import TYPE_CHECKING, Any

import click

from contexa._cli.common import TEXT, as_data, command, current_memory, note, say
from contexa._cli.progress_line import progress
from contexa._text import typed_times

if TYPE_CHECKING:
    from contexa._search.hits import Hit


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
@click.option("--everywhere", is_flag=True, help="In all your projects that are on. Each ref names its project.")
def search(query: tuple[str, ...], only_on: str | None, skip: int, everywhere: bool, **options: Any) -> None:
    """Find steps, commits, notes, roadmaps and metadata, on all branches.

    Takes a question, part of a name, a path or an error message. An exact phrase, or a ref, comes first.
    """
    from contexa._operations import searches

    branch, text = only_on or click.get_current_context().meta.get("branch"), " ".join(query)
    for end, name in enumerate(("since", "until")):  # the library would take them to be in UTC
        options[name] = options[name] and typed_times.period(options[name])[end]
    if everywhere and (branch or options["session"]):
        raise click.UsageError("A branch or a session belongs to one project. Leave it out, or else --everywhere.")
    with progress("Indexing") as report:
        options |= {"skip": skip, "progress": report}
        if everywhere:
            from contexa._cli import all_projects

            del options["session"]
            results = all_projects.opened().search(text, **options)
            all_projects.name_those_left_out(results)
            rows = [each.ref(hit.name) + str(hit).removeprefix(hit.name) for each, hit in results.found]
            data = [_as_data(hit) | all_projects.as_data(each, hit.ref) for each, hit in results.found]
            total = results.total
        else:
            hits = searches.search(current_memory(), text, branch=branch, waits_for_vectors=True, **options)
            rows, data, total = list(map(str, hits)), list(map(_as_data, hits)), hits.total
    say("\n".join(rows) or (f"There are only {total:,} hits." if total else "Nothing matches."), data)
    if rows and (shown := skip + len(rows)) < total:
        note(f"Hits {skip + 1:,} to {shown:,} of {total:,}. For the next, add --skip {shown}.")


def _as_data(hit: "Hit") -> dict[str, object]:
    return {**vars(hit), "record": hit.record if isinstance(hit.record, str) else as_data(hit.record)}
