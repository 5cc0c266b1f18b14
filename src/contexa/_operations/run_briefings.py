"""The briefing of one run: a session's, a memory branch's, or a conversation's at a fold."""

from dataclasses import replace

from contexa._briefing import evidence_reader, layout, selection, sources, told
from contexa._briefing.evidence import Evidence
from contexa._briefing.sources.project import notes_among
from contexa._briefing.told import Telling
from contexa._format.records import Commit
from contexa._history.reads import moment
from contexa._notes.arrivals import Arrivals
from contexa._operations import sessions
from contexa._operations.memory import Memory
from contexa._sessions import code_state, stored_sessions
from contexa._sessions.session_document import Session
from contexa._store import SHARED, Transaction
from contexa._store.retries import retried

_OWN_COMMITS = 200


@retried
def brief(
    memory: Memory,
    budget: int = 2000,
    branch: str | None = None,
    query: str | None = None,
    *,
    session: str | None = None,
    explain: bool = False,
) -> Telling:
    """The briefing of the session that is named, or else the caller's own, or else the one last asked."""
    with memory.transaction() as tx:
        name = memory.branch_or_current(branch)
        if session:
            briefed = stored_sessions.require(tx, session)
            name = branch or evidence_reader.last_branch_of(tx, briefed) or name
            evidence = evidence_reader.gather(tx, name, budget, briefed)
        else:
            own = stored_sessions.with_id(tx, memory.session) if memory.session and name == memory.branch else None
            evidence = evidence_reader.gather(tx, name, budget, own, asker=memory.session)
    if query and query.strip():
        from contexa._operations.searches import search

        evidence.matches = list(map(str, search(memory, query, limit=max(3, budget // 200))))
    return _written(memory, evidence, budget, explain=explain)


@retried
def brief_for_fold(memory: Memory, budget: int) -> str:
    """The briefing of the conversation `memory.session`, with nothing that another conversation said or did."""
    with memory.transaction() as tx:
        own = stored_sessions.with_id(tx, memory.session)
        evidence = evidence_reader.gather(tx, memory.branch, budget, own, asker=memory.session, alone=True)
        evidence.is_for_fold = True
        is_one_of_several = own and has_other_sessions(tx, own.id)
        own_commits = stored_sessions.last_commits(tx, own, _OWN_COMMITS) if own and is_one_of_several else []
    if own and is_one_of_several:
        # A commit that names no session may be another's, and a summarizer's text is of the whole branch.
        ids = {commit.id for commit in own_commits} | _made_for(memory, own, evidence.all_commits)
        commits = [each for each in evidence.work.commits if each.commit.id in ids]
        evidence.inherited = [commit for commit in evidence.inherited if commit.id in ids]
        if memory.summarizer:
            commits = [each._replace(commit=_without_summary(each.commit)) for each in commits]
            evidence.inherited = list(map(_without_summary, evidence.inherited))
        evidence.work.commits = commits
    return _written(memory, evidence, budget).text


def _made_for(memory: Memory, own: Session, commits: list[Commit]) -> set[str]:
    """The ids of the program's commits that can only concern this conversation, since no other has run beside it."""
    started = moment(own.started)
    unnamed = {each.id for each in commits if not each.session and moment(each.time) >= started}
    others = (each for each in sessions.listing(memory).entries if each.id != own.id) if unnamed else ()
    return set() if any(each.ended >= started.timestamp() for each in others) else unnamed


def has_other_sessions(tx: Transaction, session_id: str) -> bool:
    return len(tx.documents(SHARED, stored_sessions.FOLDER)) > bool(stored_sessions.with_id(tx, session_id))


def _without_summary(commit: Commit) -> Commit:
    return replace(commit, previous_summary="", has_summary=False)


def _mark_teammates(evidence: Evidence, arrivals: Arrivals) -> None:
    work = evidence.work
    evidence.notes = arrivals.notes(evidence.notes)
    evidence.other_sessions = list(map(arrivals.session, evidence.other_sessions))
    evidence.is_roadmap_shared |= bool(evidence.roadmap.strip()) and arrivals.is_roadmap_shared()
    if work.session and (session := arrivals.session(work.session)) != work.session:
        work.session = session
        work.requests = [
            each._replace(step=replace(each.step, received=session.received))
            if each.step.session == session.id
            else each
            for each in work.requests
        ]


def _written(memory: Memory, evidence: Evidence, budget: int, *, explain: bool = False) -> Telling:
    count = memory.token_counter()
    evidence.warning = memory.capture_warning() or evidence.warning
    evidence.folder = str(memory.worktree)
    evidence.changed_since = code_state.changed_since(memory.worktree, evidence.all_commits)
    _mark_teammates(evidence, memory.arrivals())
    evidence.notes = [note.marked(memory.worktree) for note in evidence.notes]
    facts = sources.candidates(evidence, budget, count)
    chosen = selection.choose(facts, budget, count)
    if explain:
        return Telling(told.OWN_WORK, selection.explain(facts, chosen, budget))
    refs = notes_among(choice.fact for choice in chosen)
    left_out = sum(note.is_users_rule and note.ref not in refs for note in evidence.notes)
    text = layout.render(choice.fact for choice in chosen)
    return Telling(told.OWN_WORK, text, refs=tuple(refs), rules_left_out=left_out)
