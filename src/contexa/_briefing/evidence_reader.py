"""Reading what a briefing may use. The amount grows with the budget, and not with the log."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from contexa._briefing.evidence import Evidence, LoggedCommit, LoggedStep, OtherBranch, Work
from contexa._briefing.own_log import OwnLog
from contexa._format.records import Commit
from contexa._history import commit_corrections, reads, roadmap, segments, validation
from contexa._history.record_lines import ends_of, trimmed
from contexa._notes import notebook
from contexa._sessions import stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import Transaction
from contexa.models import BranchMetadata

_LONGEST_COMMIT = 24_000  # characters; a host's summary is seldom longer
_OTHER_SESSIONS = 3


def gather(
    tx: Transaction, branch: str, budget: int, session: Session | None, *, asker: str = "", alone: bool = False
) -> Evidence:
    """Read one session's work on a branch, or with no session, that of whoever was asked something there last.

    With `alone`, nothing that another session wrote is read, apart from what all share: rules, roadmap and branches.
    """
    validation.branch(tx, branch)
    all_metadata = tx.all_metadata()
    metadata, lineage = all_metadata.get(branch), reads.lineage(tx, branch, all_metadata)
    log = OwnLog(tx, lineage, all_metadata, session, longest=max(6000, budget * 3))
    few = max(6, budget // 300)
    work = Work(
        log.session,
        log.length,
        requests := log.requests() if log.session else _asked_of(asker, log.requests()),
        steps := log.last_steps(max(150, budget // 20)),
        log.steps_before(steps[0].position, requests[-1].position if requests else 0) if steps else [],
        _commits(tx, log, branch, few * 3, alone),
    )
    other_branches, branch_counts = _other_branches(tx, all_metadata, branch, few, log.session)
    inherited = _inherited(tx, branch) if len(lineage) > 1 else []
    return Evidence(
        branch=branch,
        metadata=metadata,
        abandon_reason=reads.abandon_reason(tx, branch, metadata.status if metadata else ""),
        step_count=tx.head(reads.steps_of(branch)).length,
        commit_count=tx.head(reads.commits_of(branch)).length,
        work=work,
        inherited=[commit for commit in inherited if _is_shown(commit, log, alone)],
        roadmap=roadmap.without_title(roadmap.read(tx)),
        is_roadmap_shared=roadmap.has_teammates_lines(tx),
        segments=list(segments.owners(tx, lineage)),
        notes=notebook.read_all(tx).current,
        other_branches=other_branches,
        branch_counts=branch_counts,
        other_sessions=_sessions_beside(tx, branch, log.session) if log.session and not alone else [],
        warning=_missing_steps_warning(tx, branch),
    )


def _asked_of(agent: str, requests: list[LoggedStep]) -> list[LoggedStep]:
    """The requests that were put to an agent. Records from before sessions were kept tell no more of whose they are."""
    if not agent or not any(request.step.agent == agent for request in requests):
        return requests
    return [request for request in requests if request.step.agent in ("", agent)]


def last_branch_of(tx: Transaction, session: Session) -> str:
    """The memory branch on which a session last wrote, or nothing if none of its branches is here."""
    return next((span.branch for span in reversed(session.spans) if reads.is_branch(tx, span.branch)), "")


def _is_shown(commit: Commit, log: OwnLog, alone: bool) -> bool:
    """A milestone concerns everyone on its branch. The reply that ended a turn concerns only its own session."""
    if commit.is_automatic:
        return log.is_own(commit)
    return not (alone and commit.session) or log.is_own(commit)


def _commits(tx: Transaction, log: OwnLog, branch: str, few: int, alone: bool) -> list[LoggedCommit]:
    """The latest commits, the last summary, and the last commit of each ever longer run before them."""
    stream = reads.commits_of(branch)
    head = tx.head(stream)
    found: list[tuple[Commit, str]] = []
    start = 0
    if head.bookmarks:
        summary = reads.commit_at(tx, branch, position := tx.bookmark(stream, head.bookmarks - 1))
        found.append((summary, ""))
        # A host's summary knows only its own session, so it stands beside earlier commits and not for them.
        if not summary.is_hosts_summary and _is_shown(summary, log, alone):
            start = position
    latest = range(max(start, head.length - few), head.length)
    for run in _runs_backwards(range(start, latest.start)):
        commit = reads.commit_at(tx, branch, run[-1])
        is_run = len(run) > 1 and not log.session
        found.insert(0, (commit, f"{branch}/commits/{run.start + 1}-{run.stop}" if is_run else ""))
    found += [(commit, "") for commit in reads.commits(tx, branch, latest)]
    if log.session:
        own = [stored_sessions.last_summary(tx, log.session), *stored_sessions.last_commits(tx, log.session, few)]
        found = [(commit, "") for commit in own if commit and log.has_branch(commit.branch)] + found
    logged: dict[str, LoggedCommit] = {}
    for commit, run_ref in found:
        if _is_shown(commit, log, alone):
            corrected = _as_corrected(tx, commit)
            logged.pop(corrected.id, None)  # a correction is shown once, at the later place
            logged[corrected.id] = LoggedCommit(log.position_of(commit), corrected, run_ref)
    return sorted(logged.values(), key=lambda each: each.position)


def _runs_backwards(positions: range) -> Iterator[range]:
    """Ever longer runs, from the end back to the start."""
    for length in 3, 9, 27, len(positions):
        if positions:
            yield positions[-length:]
            positions = positions[:-length]


def _as_corrected(tx: Transaction, commit: Commit) -> Commit:
    """A commit with its correction's text in place of its own, also where a merge commit repeats that text."""
    latest = commit_corrections.latest(tx, commit)
    text = latest.contribution
    if reads.is_branch(tx, latest.merged_branch):
        for wrong in commit_corrections.corrected_on(tx, latest.merged_branch):
            whole_item = rf"(?:(?<=Contributions: )|(?<= \| )){re.escape(wrong.contribution)}(?= \| |\Z)"
            text = re.sub(whole_item, f"[corrected by {commit_corrections.latest(tx, wrong).ref}]", text)
    if commit.has_summary:  # the summary given with it still stands
        latest = replace(latest, previous_summary=commit.previous_summary, has_summary=True)
    return trimmed(replace(latest, contribution=text), _LONGEST_COMMIT)


def _inherited(tx: Transaction, branch: str) -> list[Commit]:
    """The parent's last commits before the fork, led by its last summary."""
    parent, forked = reads.inherited_commits(tx, branch)
    if not forked:
        return []
    stream = reads.commits_of(parent)
    summaries = bisect_left(range(tx.head(stream).bookmarks), forked, key=lambda index: tx.bookmark(stream, index))
    summary = [tx.bookmark(stream, summaries - 1)] if summaries else []
    positions = sorted({*summary, *range(max([0, forked - 3, *summary]), forked)})
    return [_as_corrected(tx, reads.commit_at(tx, parent, position)) for position in positions]


def _other_branches(
    tx: Transaction, all_metadata: dict[str, BranchMetadata], branch: str, few: int, session: Session | None
) -> tuple[list[OtherBranch], dict[str, int]]:
    own_subagents = session.subagents if session else ()
    by_status: dict[str, list[str]] = {"abandoned": [], "active": [], "merged": []}
    for name, metadata in all_metadata.items():
        is_anothers = session and stored_sessions.is_subagent_branch(name) and name not in own_subagents
        if name != branch and not is_anothers:
            by_status.get(metadata.status, by_status["active"]).append(name)
    others = []
    for status, names in by_status.items():
        names.sort(key=lambda name: all_metadata[name].created_at, reverse=True)
        for name in names[: few * 2 if status == "abandoned" else few]:
            outcome = reads.abandon_reason(tx, name, status)
            last = None if outcome else reads.last_commit(tx, name)
            if last and (name in own_subagents or not (session and last.is_automatic)):
                outcome = _as_corrected(tx, last).contribution
            others.append(OtherBranch(name, status, ends_of(all_metadata[name].purpose, 2000), ends_of(outcome, 4000)))
    return others, {status: len(names) for status, names in by_status.items()}


def _sessions_beside(tx: Transaction, branch: str, session: Session) -> list[Session]:
    """The other sessions at work, as the branch's last records show them. That spares listing every session."""
    records = [*reads.last_commits(tx, branch, 10), *reads.last_steps(tx, branch, 20)]
    ids = dict.fromkeys(record.session for record in reversed(records) if record.session not in ("", session.id))
    others = (stored_sessions.with_id(tx, id) for id in list(ids)[:_OTHER_SESSIONS])
    return [other for other in others if other and other.task and other.ended >= session.started]


def _missing_steps_warning(tx: Transaction, branch: str) -> str:
    last = reads.last_commit(tx, branch)
    if not (last and last.log_end and last.log_end.length) or reads.log_is_as_at(tx, branch, last):
        return ""
    is_here = reads.find_id(tx, reads.steps_of(branch), last.log_end.last_id)
    return "" if is_here else "the steps behind some commits were not shared with this clone."
