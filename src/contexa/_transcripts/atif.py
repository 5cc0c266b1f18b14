"""The Agent Trajectory Interchange Format, which Harbor and its benchmarks write."""

from dataclasses import replace
from pathlib import Path

from contexa._text.message_text import content_text
from contexa._transcripts.run import Json, Recorder, Run
from contexa._transcripts.source import Source, load

_LAST_CALLS = ("finish", "submit", "mark_task_complete")


def recognise(source: Source) -> bool:
    return str(source.document.get("schema_version")).startswith("ATIF")


def read(source: Source, ancestors: tuple[Path, ...] = ()) -> Run:
    """The run in a trajectory, with those of the subagents that it refers to."""
    document = source.document
    # Harnesses reuse session ids and number their calls from 1, so neither identifies an event.
    session = str(document.get("session_id", ""))
    main, side = Recorder(salt=session), Recorder(salt=session)
    handed_off = False

    def read_step(step: Json) -> None:
        nonlocal handed_off
        recorder = side if (step.get("extra") or {}).get("is_sidechain") else main
        text, results = (
            content_text(step.get("message")),
            (step.get("observation") or {}).get("results") or [],
        )
        if step.get("source") == "user":
            recorder.end_turn()
        recorder.at(step.get("timestamp"))
        if step.get("source") == "user":
            (recorder.summary if handed_off else recorder.request)(text)
        elif step.get("source") == "agent":
            _read_agent(recorder, step, text, results)
        references = [ref for result in results for ref in result.get("subagent_trajectory_ref") or ()]
        # After summarising, the harness tells the agent where it was in a message from the "user".
        handed_off = step.get("source") == "system" and bool(references)
        recorder.run.events += filter(None, (_subagent(source, ref, ancestors) for ref in references))

    steps = document.get("steps") or []
    source.each(steps, read_step)
    source.each(steps[-1:], lambda step: _hand_in(main, step))
    run, sidechain = main.finish(may_grow=True), side.finish(may_grow=True)
    if sidechain.events:
        sidechain.agent = session or "sidechain"
        run.events.append(sidechain)
    for embedded in document.get("subagent_trajectories") or ():
        run.events.append(child := read(replace(source, values=[embedded]), ancestors))
        child.agent = str(embedded.get("trajectory_id") or embedded.get("session_id") or len(run.events))
    return run


def _read_agent(recorder: Recorder, step: Json, text: str, results: list[Json]) -> None:
    calls = step.get("tool_calls") or []
    recorder.think(content_text(step.get("reasoning_content")))
    if not (calls and text == f"Executed {calls[0].get('function_name')} {calls[0].get('tool_call_id')}"):
        recorder.say(text, more_follows=(step.get("extra") or {}).get("stop_reason") == "tool_use")
    for call in calls:
        recorder.call(call.get("tool_call_id"), str(call.get("function_name")), call.get("arguments"))
    if results and not calls:
        recorder.call(None, "(acted in its message)", None)
    if len(calls) > len(results) == 1 and not results[0].get("source_call_id"):
        for _ in calls[1:]:  # one screen answers a whole batch of keystrokes
            recorder.result(None, "")
    for result in results:
        recorder.result(result.get("source_call_id"), content_text(result.get("content")))


def _hand_in(recorder: Recorder, step: Json) -> None:
    for call in (step.get("tool_calls") or [])[-1:]:
        if call.get("function_name") in _LAST_CALLS:
            recorder.hand_in(content_text((call.get("arguments") or {}).get("message")))


def _subagent(source: Source, reference: Json, ancestors: tuple[Path, ...]) -> Run | None:
    if not reference.get("trajectory_path"):
        return None
    here = source.path.resolve()
    path = (here.parent / reference["trajectory_path"]).resolve()
    if not (path.is_relative_to(here.parent) and path.is_file()):
        source.warnings.append(f"{source.path}: the subagent file {path.name} is not beside it, so it is left out.")
        return None
    if path in (*ancestors, here):
        return None
    run = read(load(path, source.warnings), (*ancestors, here))
    run.agent = str(reference.get("session_id") or path.stem)
    run.purpose = str((reference.get("extra") or {}).get("summary", ""))
    return run
