"""Writing to memory: steps, commits, the roadmap and metadata."""

from dataclasses import replace
from typing import NamedTuple

from contexa._format.records import Commit, Record, Step
from contexa._git import in_repo
from contexa._history import branches, reads, roadmap, segments, summaries, validation
from contexa._history.draft import Draft, new_id
from contexa._operations.memory import Memory
from contexa._store import MAIN, SHARED
from contexa._store.files.store import FileStore
from contexa._store.retries import retried
from contexa.errors import NotFound
from contexa.models import CommitRecord, OTARecord, public_commit, public_step


class Extras(NamedTuple):
    """What is written in one transaction with a commit."""

    roadmap_update: str | None = None  # added to the roadmap
    roadmap: str | None = None  # the whole new roadmap
    segment: tuple[str, object] | None = None  # a name and its value


_NO_EXTRAS = Extras()


@retried
def init(memory: Memory, project_roadmap: str = "", *, share_logs: bool = False) -> None:
    validation.text(f"{project_roadmap}", "The roadmap")
    if memory.is_private and not memory.is_remote and not memory.store.exists():
        raise NotFound(f"This project's memory is missing from {memory.gcc_dir}. `contexa on` starts an empty one.")
    for_git = {} if memory.is_remote else in_repo.first_files(memory.gcc_dir, share_logs=share_logs)
    branches.create_workspace(memory.store, project_roadmap, for_git)
    memory.branch = MAIN


def log_step(memory: Memory, observation: str, thought: str, action: str) -> OTARecord:
    validation.step(observation, thought, action)
    store, branch, session = memory.store, memory.branch, memory.author_session
    if not session and isinstance(store, FileStore) and (end := store.known_ends.get(branch)):
        step = Step(
            number=end.length + 1,
            previous=end.last_id,
            id=new_id(),
            time=reads.now(),
            branch=branch,
            observation=observation,
            thought=thought,
            action=action,
        )
        if end.append(step, memory.durable):
            return public_step(step)
    return _log(memory, Step(observation=observation, thought=thought, action=action, session=session))


def log_request(memory: Memory, text: str, *, by_agent: bool = False) -> OTARecord:
    validation.filled(text, "A request")
    agent, session, speaker = memory.session, memory.author_session, "agent" if by_agent else ""
    return _log(memory, Step(observation=text, kind="request", agent=agent, session=session, speaker=speaker))


def _log(memory: Memory, step: Step) -> OTARecord:
    step = _write_step(memory, step)
    tell_session(memory, step)
    return public_step(step)


def tell_session(memory: Memory, record: Record) -> None:
    """Add a record that was just written to its session's document, if it has a session."""
    if record.session:
        from contexa._operations import sessions

        sessions.add_record(memory, record)


@retried
def _write_step(memory: Memory, step: Step) -> Step:
    with memory.transaction(durable=memory.durable) as tx:
        draft = Draft(tx, memory.branch)
        step = draft.add_step(step)
        draft.save()
    return step


def commit(
    memory: Memory,
    new: Commit,
    summary: str | None = None,
    *,
    corrects: str | None = None,
    snapshot: bool | None = None,
    extras: Extras = _NO_EXTRAS,
) -> CommitRecord:
    """Record a milestone and its extras, all or none. Without a `summary`, the summarizer is asked for one."""
    new = replace(new, session=new.session or memory.author_session)
    made = _write_commit(memory, new, summary, corrects, snapshot, extras)
    tell_session(memory, made)
    return public_commit(made)


@retried
def _write_commit(
    memory: Memory, new: Commit, summary: str | None, corrects: str | None, snapshot: bool | None, extras: Extras
) -> Commit:
    """Read, then ask git and the summarizer with no lock held, then write all in one transaction."""
    from contexa._refs import refs
    from contexa._sessions import code_state, session_coverage

    _check_commit(new, summary, extras)
    segment = (extras.segment[0], _encoded_segment(*extras.segment)) if extras.segment else None
    branch, prompt = memory.branch, None
    with memory.transaction() as tx:
        validation.branch(tx, branch)
        touched = code_state.touched(tx, branch, new.session)
        seen_commits = tx.head(reads.commits_of(branch)).length
        if memory.summarizer and summary is None and not corrects:
            prompt = summaries.rolling_prompt(tx, branch)
    new = code_state.tied_to_code(new, memory.gcc_dir, memory.worktree, touched, snapshot)
    if memory.summarizer and prompt:
        summary, warning = summaries.ask(memory.summarizer, prompt)
        new = replace(new, warning=warning or new.warning)

    with memory.transaction(durable=True) as tx:
        tx.lock(branch, *([SHARED] if extras.roadmap else []))
        if prompt and summary:  # others may have committed while the model wrote
            late = reads.commits(tx, branch, range(seen_commits, tx.head(reads.commits_of(branch)).length))
            summary = "\n".join([summary, *(other.contribution for other in late)])
        wrong = refs.commit_to_correct(tx, corrects, branch) if corrects else None
        made = branches.add_commit(tx, branch, new, session_coverage.uncovered, summary, wrong)
        if segment:
            segments.put(tx, branch, *segment)
        if extras.roadmap:
            roadmap.rewrite(tx, extras.roadmap)
        elif extras.roadmap_update:
            roadmap.add(tx, extras.roadmap_update, made.time)
    return made


def _check_commit(new: Commit, summary: str | None, extras: Extras) -> None:
    validation.filled(new.contribution, "Contribution")
    validation.text(summary or "", "The previous summary")
    validation.text(f"{extras.roadmap_update}", "The roadmap update")
    validation.text(extras.roadmap or "", "The roadmap")


@retried
def update_roadmap(memory: Memory, content: object) -> None:
    text = f"{content}"  # 1.1.2 takes any value here
    validation.text(text, "The roadmap update")
    with memory.transaction(durable=True) as tx:
        roadmap.add(tx, text)


@retried
def set_roadmap(memory: Memory, text: str) -> None:
    validation.text(text, "The roadmap")
    with memory.transaction(durable=True) as tx:
        roadmap.rewrite(tx, text)


@retried
def set_metadata(memory: Memory, segment: str, value: object) -> None:
    text = _encoded_segment(segment, value)
    with memory.transaction(durable=True) as tx:
        validation.branch(tx, memory.branch)
        segments.put(tx, memory.branch, segment, text)


def _encoded_segment(name: str, value: object) -> str:
    validation.name(name, "Segment name")
    return segments.encoded(value)
