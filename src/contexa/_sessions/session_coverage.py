"""Which steps a session's commit covers, when other sessions write to the same branch."""

from contexa._history import coverage, reads
from contexa._sessions import stored_sessions
from contexa._store import Transaction

_STEPS_EXAMINED = 2000


def uncovered(tx: Transaction, branch: str, session_id: str) -> list[range]:
    """The positions of a session's steps that no commit covers, and of uncovered steps that are no session's."""
    if not session_id:
        return coverage.uncovered(tx, branch)
    own = set(_passed_over(tx, branch, session_id))
    for stretch in coverage.uncovered(tx, branch):
        examined = stretch[-_STEPS_EXAMINED:]
        own.update(stretch[:-_STEPS_EXAMINED])
        steps = zip(examined, reads.steps(tx, branch, examined), strict=True)
        own.update(position for position, step in steps if step.session in ("", session_id))
    return reads.as_ranges(sorted(own))


def _passed_over(tx: Transaction, branch: str, session_id: str) -> list[int]:
    """The session's steps since its own last commit, if another session has committed after them."""
    last = reads.last_commit(tx, branch)
    if not last or last.session in ("", session_id) or not (session := stored_sessions.with_id(tx, session_id)):
        return []
    spans = [span for span in session.spans if span.branch == branch]
    start, stop = 0, reads.log_length_at(tx, branch, last)
    if commit_spans := [span for span in spans if span.kind == "commits"]:
        own_last = reads.commit_with_id(tx, branch, commit_spans[-1].last_id)
        start = reads.log_length_at(tx, branch, own_last) if own_last else stop
    found = []
    for span in reversed([span for span in spans if span.kind == "steps"]):
        positions = stored_sessions.positions_of(tx, span)
        if positions.stop <= start:
            break
        positions = range(max(start, positions.start), min(stop, positions.stop))
        steps = zip(positions, reads.steps(tx, branch, positions) if positions else (), strict=True)
        found += [position for position, step in steps if step.session == session_id]
    return found
