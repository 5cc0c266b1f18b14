"""Bringing a session's document up to date. Hooks, imports and windows all do it through `keep`."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from contexa._format.records import Record, Step, ToolCall
from contexa._history import reads
from contexa._sessions import session_digest, stored_sessions
from contexa._sessions.session_document import Session, Span
from contexa._store import SHARED, Stream, Transaction

_MOST_LOOKED_FOR_AT_THE_END = 50


def keep(
    tx: Transaction,
    facts: Session,
    ids: Mapping[str, Collection[str]],
    *,
    is_open: bool | None = None,
    calls: Mapping[str, ToolCall] | None = None,
) -> Session:
    """Add what the caller knows of a session to its document, with the records that have these ids, by branch.

    A transaction does not see its own writes, so call this in one after that which wrote the records.
    Calling it again changes nothing. `calls` is as for `rebuilt`.
    """
    tx.lock(SHARED)
    positions: dict[Stream, list[int]] = {}
    for branch in filter(tx.has_branch, ids):
        positions |= _located(tx, branch, set(ids[branch]))
    return keep_positions(tx, facts, positions, is_open=is_open, calls=calls)


def _located(tx: Transaction, branch: str, ids: set[str]) -> dict[Stream, list[int]]:
    """Records that were just written are the last ones, and looking there spares a pass over every id."""
    streams = reads.steps_of(branch), reads.commits_of(branch)
    if len(ids) <= _MOST_LOOKED_FOR_AT_THE_END:
        found, missing = {}, len(ids)
        for stream in streams:
            last = reads.last_positions(tx, stream, missing)
            records = enumerate(tx.read(stream, last.start, last.stop), last.start)
            found[stream] = [position for position, record in records if record.id in ids]
            missing -= len(found[stream])
        if not missing:
            return found
    return {stream: sorted(tx.locate(stream, ids).values()) for stream in streams}


def keep_positions(
    tx: Transaction,
    facts: Session,
    positions: Mapping[Stream, list[int]],
    *,
    is_open: bool | None = None,
    calls: Mapping[str, ToolCall] | None = None,
) -> Session:
    """Do as `keep` does, for a caller that knows the ascending positions of the records."""
    tx.lock(SHARED)
    stored = stored_sessions.with_id(tx, facts.id)
    session = _with_positions(tx, _with_facts(stored or Session(id=facts.id), facts), positions, calls)
    if is_open is not None:
        session = replace(session, is_open=is_open)
    if session == stored or not session.spans:  # one that has said nothing of its own is not worth listing
        return session
    return stored_sessions.save(tx, session)


def _with_facts(session: Session, facts: Session) -> Session:
    """The session with what the caller knows of it.

    `facts.ended` says when the facts held, so that an old transcript does not undo a newer git branch.
    """
    is_news = not facts.ended or session_digest.utc(facts.ended) >= session.ended
    newer, older = (facts, session) if is_news else (session, facts)
    return replace(
        session,
        client=session.client or facts.client,
        author=session.author or facts.author,
        worktree=newer.worktree or older.worktree,
        follows=session.follows or facts.follows,
        first_git_branch=session.first_git_branch or facts.first_git_branch or facts.git_branch,
        git_branch=newer.git_branch or older.git_branch,
        subagents=tuple(dict.fromkeys((*session.subagents, *facts.subagents))),
    )


def _with_positions(
    tx: Transaction,
    session: Session,
    positions: Mapping[Stream, list[int]],
    calls: Mapping[str, ToolCall] | None,
) -> Session:
    """The session with those of the records at these positions that it lacks, and that are no other session's."""
    new: list[list[Record]] = []
    for stream, wanted in positions.items():
        spans = _Spans(tx, session, stream)
        new.append(spans.add(wanted))
        session = replace(session, spans=tuple(spans.all), follows=session.follows or spans.copied_from)
    latest = session_digest.latest_time(session)
    has_late_records = latest and any(_is_late(record, session, latest) for records in new for record in records)
    if has_late_records or (calls and any(span.is_unstamped for span in session.spans)):
        return rebuilt(tx, session, calls)
    return session_digest.with_records(session, stored_sessions.by_time(new)) if any(new) else session


def _is_late(record: Record, session: Session, latest: str) -> bool:
    """Whether a record belongs before some that the digest has, as one does that the hooks missed."""
    is_in_order = (record.is_live and record.session) or record.branch in session.subagents
    return not is_in_order and session_digest.utc(record.time) < latest


class _Spans:
    """A session's spans, while records of one stream are added to them."""

    def __init__(self, tx: Transaction, session: Session, stream: Stream) -> None:
        self._tx, self._session, self._stream = tx, session, stream
        self.all = list(session.spans)
        self.copied_from = ""  # the session that its first records turned out to belong to

    def add(self, positions: list[int]) -> list[Record]:
        """Take in the records at these ascending positions. Returns those that are new and the session's own."""
        if not positions:
            return []
        known = [stored_sessions.positions_of(self._tx, span) for span in self._candidates(positions[0])]
        wanted = [position for position in positions if not any(position in stretch for stretch in known)]
        added, follows_a_repeat = [], False
        for stretch in reads.as_ranges(wanted):
            records = list(self._tx.read(self._stream, stretch.start, stretch.stop))
            repeats = self._held_on_other_branches(records)
            for position, record in enumerate(records, stretch.start):
                if isinstance(record, Step) and record.merged_at:
                    continue
                if record.id in repeats:
                    follows_a_repeat = True
                elif record.session in ("", self._session.id):
                    self._extend(position, record, may_join=not follows_a_repeat)
                    added.append(record)
                    follows_a_repeat = False
                elif not self.all:
                    self.copied_from = record.session
        return added

    def _held_on_other_branches(self, records: list[Record]) -> set[str]:
        """The ids that the session has already, since its transcript was imported onto another branch too."""
        ids, held = [record.id for record in records if not record.is_live], set[str]()
        others = [span for span in self.all if span.kind == self._stream.kind and span.branch != self._stream.branch]
        others = [span for span in others if span.branch not in self._session.subagents] if ids else []
        for stream in {stored_sessions.stream_of(span) for span in others if reads.is_branch(self._tx, span.branch)}:
            known = [stored_sessions.positions_of(self._tx, span) for span in others if span.branch == stream.branch]
            held |= {id for id, at in self._tx.locate(stream, ids).items() if any(at in each for each in known)}
        return held

    def _candidates(self, position: int) -> list[Span]:
        """The spans that may reach a position. Records that follow a span which has not moved lie in no earlier one."""
        spans = [span for span in self.all if stored_sessions.stream_of(span) == self._stream]
        last = max(spans, key=lambda span: span.last_position, default=None)
        if last and stored_sessions.positions_of(self._tx, last).stop == last.last_position + 1 <= position:
            return [last]
        return spans

    def _open_span(self) -> int | None:
        """The index of the span that may grow: this stream's last, unless the agent has been on another branch."""
        is_subagents = self._stream.branch in self._session.subagents
        for index in reversed(range(len(self.all))):
            span = self.all[index]
            if stored_sessions.stream_of(span) == self._stream:
                return index
            if span.kind == self._stream.kind and not is_subagents and span.branch not in self._session.subagents:
                return None
        return None

    def _extend(self, position: int, record: Record, *, may_join: bool) -> None:
        is_unstamped, index = not record.session, self._open_span()
        if index is not None and may_join:
            span = self.all[index]
            gap = position - span.last_position - 1
            if span.is_unstamped == is_unstamped and 0 <= gap <= (0 if is_unstamped else stored_sessions.LONGEST_GAP):
                self.all[index] = span._replace(last_position=position, last_id=record.id)
                return
        self.all.append(Span(*self._stream, position, record.id, position, record.id, is_unstamped))


def rebuilt(tx: Transaction, session: Session, calls: Mapping[str, ToolCall] | None = None) -> Session:
    """A session digested afresh from its stored records, as it must be once some of them are forgotten.

    `calls` has, by step id, what a transcript tells of steps that were stored without their call.
    A session whose steps are not here, as in a clone that was given no logs, stays as it is.
    """
    stretches = {span: positions for span in session.spans if (positions := stored_sessions.positions_of(tx, span))}
    if not any(span.kind == "steps" for span in stretches):
        return session

    def last_time(span: Span) -> str:
        return session_digest.utc(reads.record_at(tx, stored_sessions.stream_of(span), stretches[span][-1]).time)

    def with_call(record: Record) -> Record:
        if calls and isinstance(record, Step) and not record.call and not record.revision:
            return replace(record, call=calls.get(record.id))
        return record

    emptied = replace(session_digest.blank(session), spans=tuple(sorted(stretches, key=last_time)))
    return session_digest.with_records(emptied, map(with_call, stored_sessions.timeline(tx, emptied)), before=session)
