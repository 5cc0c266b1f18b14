"""Sessions as people and agents read them: in a list, as the history of a file, and one in full."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from contexa._calls import tool_calls, tool_use
from contexa._format.records import Record, Step
from contexa._history import coverage, reads, speakers
from contexa._history.record_lines import TAKEN_BACK
from contexa._sessions import changed_files, exchanges, session_digest, stored_sessions
from contexa._sessions.exchanges import Exchange
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa._text import host_text, request_text, sentences
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat

_FILES_IN_A_ROW, _FILES_IN_AN_ACCOUNT, _GIT_COMMITS_NAMED = 3, 25, 10
_TEXT_LENGTH, _REQUESTS_IN_AN_ENTRY = 300, 3


def local_time(time: str) -> datetime:
    """A record's time in this machine's zone."""
    moment = reads.moment(time)
    return moment.astimezone() if 1970 < moment.year < 9999 else moment


def _when(time: str) -> str:
    return f"{local_time(time):%Y-%m-%d %H:%M}"


def _first_few(names: list[str], most: int) -> str:
    return flat(", ".join(names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _most_changed(session: Session, most: int) -> str:
    return _files(changed_files.most_changed_first(session), session, most)


def _files(paths: list[str], session: Session, most: int) -> str:
    names = (session.project_path(path) for path in paths)
    marked = [name if name == path else f"{name} (other worktree)" for name, path in zip(names, paths, strict=True)]
    return _first_few(marked, most)


def heading(session: Session, time: str) -> str:
    facts = [_when(time), session.git_branch and f"on {session.git_branch}", session.client, session.author]
    return flat(f"{session.ref} {', '.join(filter(None, facts))}{' (running now)' if session.is_running else ''}")


def _labelled(width: int, *rows: tuple[str, str]) -> list[str]:
    return [shortened(f"  {label}: {flat(text)}", width) for label, text in rows if text]


def one_line(session: Session, width: int) -> str:
    state = "running now     " if session.is_running else _when(session.ended)
    git_branch = f"[{shortened(session.git_branch, 24)}] " if session.git_branch else ""
    return shortened(f"{session.ref} {state} {flat(git_branch + (session.task or '(no task was stated)'))}", width)


def digest(session: Session, width: int) -> list[str]:
    """A session's entry in a list."""
    changed = _most_changed(session, _FILES_IN_A_ROW)
    told = ("Task", session.task), ("Later", session.later_task), ("Outcome", session.outcome)
    since = ("Afterwards", session.afterwards), ("Changed", changed), ("No reply to", session.unanswered)
    return [heading(session, session.started), *_labelled(width, *told, *since)]


def in_period(session: Session, found: list[Exchange], width: int) -> list[str]:
    """The entry of a session that also ran outside a period, with only what was asked and done in it."""
    if not found:  # this clone was not given its steps
        return digest(session, width)
    rows = [heading(session, session.started)]
    if len(found) > _REQUESTS_IN_AN_ENTRY:
        rows.append(f"  {counted(len(found) - _REQUESTS_IN_AN_ENTRY, 'earlier request')}: contexa show {session.ref}")
    for each in found[-_REQUESTS_IN_AN_ENTRY:]:
        changed = _files(_changed_by(each.records, session), session, _FILES_IN_A_ROW)
        rows += exchange_rows(each, changed, each.replies[-1] if each.replies else None, width)
    return rows


def exchange_rows(exchange: Exchange, changed: str, reply: Record | None, width: int) -> list[str]:
    return _labelled(
        width,
        (
            f"Asked{_mark(exchange.request)}",
            request_text.opening(exchange.request.observation, width) if exchange.request else "",
        ),
        ("  Following up", request_text.opening(exchange.follows.observation, width) if exchange.follows else ""),
        ("  Changed", changed),
        (f"  Replied{_mark(reply)}", session_digest.excerpt(exchanges.words_of(reply), width - 13) if reply else ""),
    )


class FileChanges(NamedTuple):
    """The steps that changed a file for one request, and the reply to that request which came after them."""

    exchange: Exchange
    steps: list[Step]
    reply: Record | None


def changes_to(tx: Transaction, session: Session, files: list[str]) -> list[FileChanges]:
    """The changes to these files, by request."""
    found, wanted, step_refs = [], set(files), coverage.StepRefs(tx)
    for exchange in exchanges.grouped(session, stored_sessions.timeline(tx, session)):
        steps = [
            step for step in exchange.records if isinstance(step, Step) and wanted & {*_changed_by([step], session)}
        ]
        if steps:
            found.append(FileChanges(exchange, list(map(step_refs.checked, steps)), exchange.reply_after(steps[-1])))
    return found


def _changed_by(records: Iterable[Record], session: Session) -> list[str]:
    steps = (record for record in records if isinstance(record, Step))
    return list(dict.fromkeys(path for step in steps for path in changed_files.of_step(step, session)))


def file_history(session: Session, files: list[str], changes: list[FileChanges], width: int) -> list[str]:
    """A session's entry in the history of a file or folder."""
    if not changes:  # this clone was not given its steps
        return digest(session, width)
    rows = [heading(session, changes[-1].steps[-1].time)]
    if earlier := changes[:-_REQUESTS_IN_AN_ENTRY]:
        rows.append(f"  {counted(len(earlier), 'earlier request')} changed it too: contexa show {session.ref}")
    for exchange, steps, reply in changes[-_REQUESTS_IN_AN_ENTRY:]:
        changed = _files([path for path in _changed_by(steps[-1:], session) if path in files], session, _FILES_IN_A_ROW)
        rows += exchange_rows(exchange, f"{changed} (step {steps[-1].ref})", reply, width)
    return rows


def account(tx: Transaction, session: Session) -> tuple[str, list[str]]:
    """A title, and lines that tell what a session did. Each line of its course starts with a ref."""
    who = ", ".join(filter(None, [session.client, session.author]))
    title = flat(f"# Session {session.ref}{f' ({who})' if who else ''}, {_period(session)}")
    git_branches = " and then ".join(filter(None, dict.fromkeys([session.first_git_branch, session.git_branch])))
    earlier = stored_sessions.with_id(tx, session.follows) if session.follows else None
    git_commits = [f"{commit.hash} {commit.subject}".strip() for commit in reversed(session.git_commits)]
    facts = [
        ("Git branch", git_branches),
        ("Folder", session.worktree),
        ("Other worktrees", ", ".join(session.other_worktrees)),
        ("Follows", f"session {earlier.ref}" if earlier else ""),
        ("Task", sentences.clipped(session.task, 2 * _TEXT_LENGTH)),
        ("Later", session.later_task),
        ("Outcome", session.outcome),
        ("Afterwards", session.afterwards),
        ("No reply to", session.unanswered),
        ("Left open", session.left_open),
        ("Changed", _most_changed(session, _FILES_IN_AN_ACCOUNT)),
        ("Last test run", session.last_test),
        ("Git commits, latest first", _first_few(git_commits, _GIT_COMMITS_NAMED)),
        ("Pull requests", _first_few(list(session.pull_requests), _GIT_COMMITS_NAMED)),
    ]
    lines = [f"{label}: {flat(text)}" for label, text in facts if text]
    if course := list(_course(tx, session)):
        size = f"{counted(session.request_count, 'request')} and {counted(session.step_count, 'step')}"
        return title, [*lines, "", f"## Its {size}", *course]
    return title, [*lines, "Its steps were not shared with this clone."]


def _period(session: Session) -> str:
    if session.is_running:
        return f"running since {_when(session.started)}"
    start, end = _when(session.started), _when(session.ended)
    return f"{start} to {end.removeprefix(start[:11])} {local_time(session.ended):%Z}"


def _course(tx: Transaction, session: Session) -> Iterator[str]:
    """Requests and replies, with one line for the work between them, each stop by a rule and each subagent."""
    step_refs, subagents_named = coverage.StepRefs(tx), set()
    work: list[Step] = []
    follows_a_stop = False
    for record in stored_sessions.timeline(tx, session):
        if record.branch in session.subagents:
            if record.branch not in subagents_named:
                subagents_named.add(record.branch)
                yield _subagent_line(tx, record.branch)
            continue
        is_work = isinstance(record, Step) and record.kind == "step" and not tool_calls.is_stop(record)
        if work and (not is_work or record.branch != work[0].branch):
            yield _work_line(work, session)
            work = []
        if isinstance(record, Step) and is_work:
            if follows_a_stop and record.action:
                follows_a_stop = False
                yield f"    Next: {call_in_brief(record)}"
            work.append(record)
        else:
            line = _spoken_line(step_refs.checked(record) if isinstance(record, Step) else record)
            yield line + _mark(record)
            follows_a_stop = isinstance(record, Step) and tool_calls.is_stop(record)
    if work:
        yield _work_line(work, session)


def call_in_brief(step: Step, length: int = 120) -> str:
    call = tool_calls.of(step)
    return shortened(flat(call.command or " ".join([call.tool, *call.paths])), length)


def _subagent_line(tx: Transaction, branch: str) -> str:
    purpose = shortened(flat(reads.metadata(tx, branch).purpose), 120)
    return f"  {branch}/ Subagent, {counted(tx.head(reads.steps_of(branch)).length, 'step')}: {purpose}"


def _work_line(steps: list[Step], session: Session) -> str:
    first, last = steps[0], steps[-1]
    ref = f"{first.branch}:{first.number}" + (f"-{last.number}" if last is not first else "")
    changed = _changed_by(steps, session)
    line = f"  {flat(ref)} {counted(len(steps), 'step')}"
    return f"{line}, which changed {_files(changed, session, 2 * _FILES_IN_A_ROW)}" if changed else line


def _mark(record: Record | None) -> str:
    return f" ({TAKEN_BACK})" if record and record.is_taken_back else ""


def _spoken_line(record: Record) -> str:
    if record.is_forgotten:
        return f"  {flat(record.ref)} (forgotten)"
    if isinstance(record, Step):
        if record.is_request:
            asked = request_text.opening(record.observation, _TEXT_LENGTH)
            by = "" if (speaker := speakers.speaker_of(record)) == "user" else f" by {speakers.NAMES[speaker]}"
            return f"{flat(record.ref)} Asked{by} at {local_time(record.time):%m-%d %H:%M}: {asked}"
        if tool_calls.is_stop(record):
            reason = record.observation.split(tool_use.STOPPED, 1)[-1].removeprefix(host_text.SENT_BACK)
            rules = shortened(flat(reason.strip().rsplit("\n", 1)[0]), _TEXT_LENGTH)
            return f"  {flat(record.ref)} Stopped at `{call_in_brief(record)}`. {rules}"
        label, text = "Said", record.thought
    elif record.is_hosts_summary:
        return f"  {record.ref} The client compacted its context, and wrote a summary."
    elif record.merged_branch:
        label, text = f"Result of {flat(record.merged_branch)}", record.contribution
    else:
        label, text = "Replied" if record.is_automatic else "Committed", record.contribution
    return f"  {flat(record.ref)} {label}: {session_digest.excerpt(text, _TEXT_LENGTH)}"
