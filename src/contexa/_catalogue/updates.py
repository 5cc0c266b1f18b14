"""Brings the catalogue up to date with the store. It reads only the sessions and notes that have changed."""

import math
import time
from itertools import islice
from zlib import crc32

from contexa._calls import verdicts
from contexa._catalogue import digests, lesson_rows, session_list, tables
from contexa._catalogue.entries import Text
from contexa._catalogue.project_entry import Progress, Project
from contexa._catalogue.table_writer import WritableCatalogue
from contexa._history import commit_corrections, reads, roadmap
from contexa._history.record_lines import branch_line
from contexa._home import data_folder
from contexa._home.cache import Cache
from contexa._notes import note_files, notebook, triggered_notes
from contexa._notes.arrivals import Arrivals
from contexa._notes.note import Note
from contexa._sessions import session_digest, stored_sessions
from contexa._store import MAIN, SHARED, Transaction

_SESSIONS_A_READ, _STEPS_SEARCHED, _STEPS_AFTER_TESTS = 25, 20, 100
_MOST_MILESTONES, _COMMITS_SEARCHED, _MOST_BRANCHES, _LOOSE_STEPS = 3, 300, 3, 3
_BRANCH_LENGTH = 200


def update(
    target: WritableCatalogue,
    arrivals: Arrivals,
    files: Cache | None,
    until: float | None = None,
    git_branch: str = "",
    rough_stamp: str = "",
) -> None:
    """Follow the store. After the time `until`, on the monotonic clock, older sessions are left for the next call.

    The latest sessions are always read, and so are the latest of `git_branch`. None is looked at if the last call
    read them all, and gave the same `rough_stamp`.
    """
    file_stamp = tables.file_stamp(files.gcc_dir) if files else ""
    kept_notes = _notes(arrivals, target)
    with arrivals.store.transaction() as tx:
        project, progress = _project(tx, target, *kept_notes)
    is_current = rough_stamp and not target.is_new() and target.progress().rough_stamp == rough_stamp
    if unread := 0 if is_current else _sessions(target, arrivals, until, git_branch):
        file_stamp = rough_stamp = ""  # a git branch's last session may be among them
    lessons = lesson_rows.update(target, arrivals, until)
    count = target.size() + unread
    target.set_state(project, progress._replace(file_stamp=file_stamp, session_count=count, rough_stamp=rough_stamp))
    if files:
        triggered_notes.save(files, project.notes)
        lesson_rows.save_for_errors(files, lessons)


def _sessions(target: WritableCatalogue, arrivals: Arrivals, until: float | None, git_branch: str) -> int:
    """Compare every session's stamp, and read those that have changed. Returns how many there was no time for."""
    with arrivals.store.transaction() as tx:
        stamps, known = stored_sessions.stamps(tx), target.stamps()
    if stamps != known:
        for ref in known.keys() - stamps.keys():
            target.unlist(ref)
        target.set_listed(session_list.changed_rows(arrivals.store, stamps, known))
    return _digest(target, arrivals, stamps, until, git_branch)


def _digest(
    target: WritableCatalogue, arrivals: Arrivals, stamps: dict[str, int], until: float | None, git_branch: str
) -> int:
    """Make the digests that are outdated, the most needed first. Returns how many there was no time for."""
    outdated = target.outdated()
    for ref, entry in outdated.items():  # what a digest says may have been redacted since, so none stays for now
        target.remove(ref)
        if not entry:
            target.set_digest_stamp(ref, stamps[ref])
    entries = session_list.SessionList(session_list.entries_in(outdated.values())).entries
    on_branch = session_list.on_git_branches(entries, [git_branch])[:3] if git_branch else []
    entries = on_branch + [entry for entry in entries if entry not in on_branch]
    if until == math.inf:  # a tie goes to the last one added, which must not depend on an import's rounds
        entries.reverse()
    for start in range(0, len(entries), _SESSIONS_A_READ):
        if start and until is not None and time.monotonic() > until:
            return len(entries) - start
        with arrivals.store.transaction() as tx:
            sessions = session_list.loaded(tx, entries[start : start + _SESSIONS_A_READ])
            from_steps = [_from_steps(tx, session) for session in sessions]
        for session, (last_remark, failures) in zip(sessions, from_steps, strict=True):
            target.set_digest_stamp(session.ref, stamps[session.ref])
            if digest := digests.digest_of(arrivals.session(session), last_remark, failures):
                target.add(digest, digests.keys_of(session, digest))
    return 0


def _from_steps(tx: Transaction, session: stored_sessions.Session) -> tuple[str, str]:
    last_remark = _last_remark(tx, session) if session.is_open or not session.outcome else ""
    return last_remark, _failures(tx, session) if session_digest.has_failing_tests(session) else ""


def _failures(tx: Transaction, session: stored_sessions.Session) -> str:
    """The lines in which its last tests failed. They are tool output, which a session's document never has."""
    for step in islice(stored_sessions.steps_backwards(tx, session), _STEPS_AFTER_TESTS):
        for verdict in () if step.is_taken_back else verdicts.of(step):
            if verdict.kind == "test":
                return verdict.summary if verdict.passed is False else ""
    return ""


def _last_remark(tx: Transaction, session: stored_sessions.Session) -> str:
    """What the agent last said between its calls, if no reply has come since."""
    last_commit = stored_sessions.last_commits(tx, session, 1)
    for step in islice(stored_sessions.steps_backwards(tx, session), _STEPS_SEARCHED):
        if step.kind == "reply" or (last_commit and reads.moment(last_commit[0].time) >= reads.moment(step.time)):
            break
        if step.thought and not step.is_forgotten:
            return step.thought
    return ""


def _notes(arrivals: Arrivals, target: WritableCatalogue) -> tuple[list[Note], list[Text], bool, int]:
    """The notes, what is wrong with any, whether the roadmap has teammates' lines, and a stamp of all that."""
    everywhere = data_folder.rules_stamp(arrivals.gcc_dir)
    with arrivals.store.transaction() as tx:
        plan = tx.get(SHARED, roadmap.NAME) or ""
        stamp = crc32(ascii((plan, everywhere)).encode(), session_list.stamp_of_all(tx, f"{note_files.FOLDER}/*"))
        if not target.is_new() and target.progress().notes_stamp == stamp:
            return (last := target.project()).notes, last.problems, last.is_roadmap_shared, stamp
        found, is_shared = notebook.read_all(tx), roadmap.has_teammates_lines(tx)
    kept = [digests.note_with_tokens(note) for note in reversed(arrivals.notes(found.current))]
    more = f" So were {len(found.broken) - 1} more, which `contexa doctor` names." if found.broken[1:] else ""
    problems = [
        digests.with_tokens(f"Warning: a note was left out. {str(each)[:200]}{more}") for each in found.broken[:1]
    ]
    return kept, problems, is_shared or arrivals.is_roadmap_shared(), stamp


def _project(
    tx: Transaction,
    target: WritableCatalogue,
    kept: list[Note],
    problems: list[Text],
    is_shared: bool,
    notes_stamp: int,
) -> tuple[Project, Progress]:
    """What the catalogue keeps of the project as a whole, and how far it has now read."""
    before = None if target.is_new() else target.progress()
    head = tx.head(reads.commits_of(MAIN))
    start, positions = max(0, head.length - _COMMITS_SEARCHED), []
    if before and before.commits_epoch == head.epoch and before.commits_read <= head.length:
        start, positions = max(start, before.commits_read), before.milestone_positions
    commits = enumerate(reads.commits(tx, MAIN, range(start, head.length)), start)
    positions += [at for at, commit in commits if not (commit.is_automatic or commit.is_fold or commit.is_forgotten)]
    positions = positions[-_MOST_MILESTONES:]
    milestones = (commit_corrections.latest(tx, reads.commit_at(tx, MAIN, at)) for at in reversed(positions))

    branches, has_open_branches = _branches(tx)
    project = Project(
        notes=kept,
        problems=problems,
        roadmap=digests.roadmap_lines(roadmap.without_title(tx.get(SHARED, roadmap.NAME) or "")),
        is_roadmap_shared=is_shared,
        branches=branches,
        has_open_branches=has_open_branches,
        milestones=[digests.milestone_line(each) for each in {each.id: each for each in milestones}.values()],
        loose_work=_loose_work(tx),
    )
    progress = Progress(
        file_stamp="",
        notes_stamp=notes_stamp,
        commits_epoch=head.epoch,
        commits_read=head.length,
        milestone_positions=positions,
        session_count=0,
    )
    return project, progress


def _branches(tx: Transaction) -> tuple[list[Text], bool]:
    """Lines for the latest abandoned and open branches, and whether any is open. Subagents' do not count."""
    names = [name for name in tx.branches() if name != MAIN and not stored_sessions.is_subagent_branch(name)]
    metadata = tx.all_metadata() if names else {}
    newest = sorted(metadata.keys() & names, key=lambda name: metadata[name].created_at, reverse=True)
    abandoned = [name for name in newest if metadata[name].status == "abandoned"][:_MOST_BRANCHES]
    still_open = [name for name in newest if metadata[name].status not in ("abandoned", "merged")][:_MOST_BRANCHES]
    lines = []
    for name in abandoned + still_open:
        status = "abandoned" if name in abandoned else "active"
        reason = reads.abandon_reason(tx, name, status)[:4000] if name in abandoned else ""
        lines.append(
            digests.with_tokens(branch_line(name, status, metadata[name].purpose[:2000], reason, _BRANCH_LENGTH))
        )
    return lines, bool(still_open)


def _loose_work(tx: Transaction) -> list[Text]:
    last = reads.last_steps(tx, MAIN, _LOOSE_STEPS)
    if not last or last[-1].session:
        return []
    steps = {step.id: step for step in (reads.latest_request(tx, MAIN), *last) if step}
    return [digests.step_line(step) for step in steps.values() if not (step.session or step.is_forgotten)]
