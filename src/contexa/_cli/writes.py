"""Commands that write to memory."""

import os
from dataclasses import asdict
from pathlib import Path

import click

from contexa import _clients, _opener
from contexa._cli.common import (
    SNAPSHOT,
    TEXT,
    as_data,
    command,
    current_memory,
    make_memory_if_missing,
    memory_with_summarizer,
    note,
    pinned_branch,
    say,
    wants_json,
)
from contexa._cli.progress_line import progress
from contexa._format.document_text import dump_yaml, typed_yaml
from contexa._format.records import Commit
from contexa._home import locations, registry, repositories
from contexa._operations import lookups, writes
from contexa._text.excerpts import counted
from contexa._text.safe_text import clean
from contexa.errors import ContexaError


@command("init", shared="json")
@click.argument("roadmap", type=TEXT, default="")
@click.option("--share-logs", is_flag=True, help="Let git track the raw logs too, with every tool's output.")
def init(roadmap: str, share_logs: bool) -> None:
    """Create a workspace in .GCC/ in this folder, with an optional ROADMAP."""
    memory = _opener.new_memory_at(os.getcwd())
    writes.init(memory, roadmap, share_logs=share_logs)
    if not memory.is_remote:
        registry.choose(locations.locate_exactly(os.getcwd()))
    advice = "Record work with `contexa import`, `log` or `run`, then read it back with `contexa context`."
    if not memory.is_remote and repositories.repository_of(os.getcwd()):
        advice = f"Git can track it, {'with' if share_logs else 'all but'} the raw logs.\n{advice}"
    say(f"Created {memory.store.name}\n{advice}", {"path": memory.store.name, "branch": memory.branch})


@command("log")
@click.argument("text", type=TEXT, default="")
@click.option("--observation", "-o", type=TEXT, default="", help="What was seen. TEXT is the same.")
@click.option("--thought", "-t", type=TEXT, default="", help="Why.")
@click.option("--action", "-a", type=TEXT, default="", help="What was done.")
@click.option("--request", "-r", is_flag=True, help="TEXT is what the user asked.")
def log(text: str, observation: str, thought: str, action: str, request: bool) -> None:
    """Record a step, a note or a request."""
    if text and observation:
        raise click.UsageError("Give the observation once: as TEXT or with --observation.")
    if not (text or observation or thought or action):
        raise click.UsageError("Give the text to record. To read the log, use `contexa show BRANCH/log`.")
    if request and (thought or action):
        raise click.UsageError("A request has no thought or action. Record those as a step of their own.")
    memory = current_memory()
    step = (
        writes.log_request(memory, text or observation, by_agent=_clients.is_run_by_an_agent())
        if request
        else writes.log_step(memory, text or observation, thought, action)
    )
    say(f"Logged {step.origin}:{step.step}", as_data(step))


@command("commit")
@click.argument("message", type=TEXT)
@click.option(
    "--summary", type=TEXT, help="All progress before this commit, rolled up. It stands for the earlier commits."
)
@click.option("--roadmap", type=TEXT, help="Add this update to the roadmap.")
@click.option("--corrects", metavar="REF", help="An earlier commit that this one replaces in briefings.")
@SNAPSHOT
def commit(message: str, summary: str | None, roadmap: str | None, corrects: str | None, snapshot: bool | None) -> None:
    """Record a milestone that covers the steps since the last one.

    If CONTEXA_SUMMARY_MODEL names a model, it writes the summary of earlier progress.
    """
    new, extras = Commit(contribution=message), writes.Extras(roadmap_update=roadmap)
    made = writes.commit(memory_with_summarizer(), new, summary, corrects=corrects, snapshot=snapshot, extras=extras)
    say(f"Committed {made.commit_id} on {made.branch_name}. {made.warning}".strip(), as_data(made))


@command("roadmap")
@click.argument("text", type=TEXT, required=False)
@click.option("--append", is_flag=True, help="Add TEXT to the end instead.")
def roadmap(text: str | None, append: bool) -> None:
    """Print the roadmap, or rewrite it as TEXT.

    Earlier versions are kept: `contexa show roadmap` lists them.
    """
    if text is None and append:
        raise click.UsageError("Give the TEXT to append.")
    memory = current_memory()
    if text is not None:
        (writes.update_roadmap if append else writes.set_roadmap)(memory, text)
    current = lookups.context(memory).main_roadmap
    say(clean(current) if text is None else "Updated the roadmap", {"roadmap": current})


@command("metadata")
@click.argument("segment", required=False)
@click.argument("value", type=TEXT, required=False)
@click.option("--refresh", is_flag=True, help="Fill file_structure and env_config from the project.")
def metadata(segment: str | None, value: str | None, refresh: bool) -> None:
    """List the metadata segments, print SEGMENT, or set it to a YAML VALUE."""
    if refresh and segment:
        raise click.UsageError("--refresh takes no segment.")
    memory = current_memory()
    if refresh:
        from contexa._git.project_outline import describe

        for name, described in (found := describe(memory.worktree)).items():
            writes.set_metadata(memory, name, described)
        say(f"Set {' and '.join(found)} on {memory.branch}", found)
    elif segment is None:
        names = lookups.segment_names(memory)
        say(clean("\n".join(names)) or "There are no segments yet. Try `contexa metadata --refresh`.", names)
    elif value is None:
        say(clean(dump_yaml(stored := lookups.get_metadata(memory, segment))), stored)
    else:
        parsed = typed_yaml(value, "VALUE")
        writes.set_metadata(memory, segment, parsed)
        say(f"Set {segment} on {memory.branch}", {segment: parsed})


@command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--format", help="Skip recognising the format from the content.")
def import_files(files: tuple[Path, ...], format: str | None) -> None:
    """Add what is new in agents' transcripts, oldest first.

    Reads the transcripts of every client that `setup` knows, SWE-agent, mini-swe-agent, ATIF, and message lists of
    OpenAI Chat, OpenAI Responses and Anthropic. With --branch, a branch that does not exist is created.
    """
    make_memory_if_missing()
    memory, results, lines, failures = current_memory(pinned=False), [], [], 0
    from contexa._capture.readings import Transcript
    from contexa._operations.imports import Import
    from contexa._transcripts.source import import_order

    paths = sorted(files, key=import_order)
    transcripts = [Transcript(Path("/dev/stdin") if str(path) == "-" else path, format) for path in paths]
    with Import(memory, transcripts, branch=pinned_branch()) as history:
        for number, path in enumerate(paths, 1):
            place = f" (file {number:,} of {len(paths):,})" if len(paths) > 1 else ""
            try:
                with progress(f"Importing {path.name}{place}") as report:
                    result = history.add_next(report)
            except ContexaError as error:
                if len(paths) == 1:
                    raise
                note(f"Error: {error}")
                failures += 1
                continue
            for warning in result.warnings:
                note(f"Warning: {warning}")
            results.append({"file": str(path), **asdict(result)})
            made = f"; created {', '.join(result.branches)}" if result.branches else ""
            news = _added(result.steps, result.commits)
            lines.append(f"{path.name} ({result.format}): {news} on {result.branch}{made}")
        with progress("Learning from the sessions"):
            history.learn()
        if len(paths) > 1:
            with progress("Indexing"):
                history.index()
    say("\n".join(lines), results)
    if len(paths) > 1 and not wants_json():
        news = _added(*(sum(each[key] for each in results) for key in ("steps", "commits")))
        failed = f" {counted(failures, 'file')} could not be imported." if failures else ""
        note(f"In all: {news} from {counted(len(results), 'transcript')}.{failed}")
    if failures:
        raise SystemExit(1)


def _added(steps: int, commits: int) -> str:
    return f"{counted(steps, 'step')} and {counted(commits, 'commit')}" if steps or commits else "nothing new"
