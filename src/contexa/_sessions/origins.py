"""Links a git commit, or a line of a file, to the sessions and requests that it came from.

A hash is proof, but rebases, amends and squashes change it. The subject and the lines themselves last longer.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from contexa._calls import git_events
from contexa._format.records import Record, Step
from contexa._git import blame
from contexa._git.blame import Revision
from contexa._history import reads
from contexa._sessions import edits, exchanges, stored_sessions
from contexa._sessions.edits import Edit
from contexa._sessions.exchanges import Exchange
from contexa._sessions.session_document import GitCommit, Session
from contexa._store import Store
from contexa._text.excerpts import CUT, counted

Sureness = Literal["certain", "likely", "possible"]
_SUREST_FIRST = "certain", "likely", "possible"
_SLACK = timedelta(seconds=5)  # git counts whole seconds, and a call is recorded when it has ended
_CLOCKS_DIFFER = timedelta(minutes=5)
_A_CALL_LASTS, _A_QUICK_CALL_LASTS = timedelta(minutes=1), timedelta(seconds=10)
_MOST_LINKS, _MOST_REQUESTS = 5, 3
_LIKELY_SHARE, _LEAST_SHARE, _ENOUGH_LINES = 0.5, 0.1, 10  # of a commit's lines, that one session wrote
_WORDS_OF_A_RARE_SUBJECT = 4


class Cause(NamedTuple):
    """A request, the step taken for it, and what the agent said after that step."""

    exchange: Exchange
    step: Step
    reply: Record | None


class Link(NamedTuple):
    session: Session
    sureness: Sureness
    reason: str
    causes: list[Cause]  # none if this clone was not given the session's steps


class Origin(NamedTuple):
    """The answer to "why is this here?"."""

    place: str  # FILE:LINE from the project's folder, or empty if a commit was asked about
    hash: str  # empty for a line that is not committed
    revision: Revision | None  # None too if git no longer has the commit
    links: list[Link]  # the best first


class Tracer:
    """Finds links in one memory. It reads each session once, and never runs git under the store's lock."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        with store.transaction() as tx:
            self._sessions = stored_sessions.listing(tx)
        self._read: dict[str, tuple[list[Exchange], list[Edit]]] = {}

    def of_hash(self, hash: str) -> list[Link]:
        """The sessions in which git printed this hash for a new commit."""
        return [
            Link(session, "certain", "it made this git commit", self._committing(session, made))
            for session in self._sessions
            for made in session.git_commits
            if made.hash and (hash.startswith(made.hash) or made.hash.startswith(hash))
        ]

    def of_revision(self, revision: Revision) -> list[Link]:
        """The session that made a commit, and then others that wrote its lines."""
        writers, total = self._writers(revision)
        written = Counter(edit.session.id for edit in writers)
        links = {link.session.id: link for link in reversed(self._makers(revision, written))}
        links = dict(reversed(links.items()))
        sessions = {edit.session.id: edit.session for edit in writers}
        for id, count in written.most_common():
            share = f"its edits match {count:,} of the commit's {counted(total, 'line')}"
            causes = _main_causes([edit for edit in writers if edit.session.id == id])
            if made := links.get(id):
                links[id] = made._replace(reason=f"{made.reason}, and {share}", causes=causes)
            elif count >= min(_LEAST_SHARE * total, _ENOUGH_LINES):
                is_likely = count >= _ENOUGH_LINES or (count > 1 and count >= _LIKELY_SHARE * total)
                links[id] = Link(sessions[id], "likely" if is_likely else "possible", share, causes)
        return sorted(links.values(), key=lambda link: _SUREST_FIRST.index(link.sureness))[:_MOST_LINKS]

    def of_line(self, paths: set[str], lines: list[str], at: int, revision: Revision | None) -> list[Link]:
        """The session that wrote `lines[at]` or, if no recorded edit did, the one that committed it."""
        makers = self._makers(revision, Counter()) if revision else []
        line = edits.plain(lines[at])
        before = next(filter(None, map(edits.plain, reversed(lines[:at]))), "")
        after = next(filter(None, map(edits.plain, lines[at + 1 :])), "")
        is_alone = sum(edits.plain(each) == line for each in lines) == 1
        is_unique = is_alone and edits.is_telling(line)
        found = self._edits_to(paths, revision.committed if revision else None)
        writers = [edit for edit in found if f"+{line}" in edit.changes]
        in_place = [edit for edit in writers if edits.is_in_place(edit, before, line, after)]
        if writers := writers if is_unique else in_place:
            # A rebase makes a commit's second time later, so an edit between the two may have come after the line.
            in_time = [edit for edit in writers if not revision or edit.time <= revision.authored + _SLACK]
            edit = edits.first_to_write(in_time or writers, found, line)
            is_own_commit = any(link.session.id == edit.session.id for link in makers)
            if is_unique and not is_own_commit and edits.was_taken_out(edit, found, line):
                return [_link(edit, "possible", "its edit wrote such a line, though a later edit took that out")]
            is_sure = is_unique and (is_own_commit or (in_time and not edit.is_whole_file))
            return [_link(edit, "certain" if is_sure else "likely", "its edit wrote this line")]
        if swapped := self._swap_in(line, found, revision):
            return [_link(swapped, "likely", "its edit changed this line")]
        if wrapped := [edit for edit in found if edits.is_rewrapped(edit, before, line, after)]:
            edit = edits.first_to_write(wrapped, found, line)
            sureness: Sureness = "likely" if is_alone else "possible"
            return [_link(edit, sureness, "its edit wrote this code, with other line breaks")]
        parts = [(new, edit) for edit in found for _, new in edit.fragments if new in line and edits.is_telling(new)]
        if parts and is_unique:
            edit = max(reversed(parts), key=lambda each: len(each[0]))[1]
            return [_link(edit, "possible", "its edit wrote a part of this line")]
        unwritten = "but no recorded edit wrote this line"
        return [
            link._replace(sureness="possible", reason=f"{link.reason}, {unwritten}") for link in makers[:_MOST_LINKS]
        ]

    def _swap_in(self, line: str, found: list[Edit], revision: Revision | None) -> Edit | None:
        """The last edit of a few words that, if undone, gives a line which git saw go when this one came."""
        swaps = [(edit, old, new) for edit in found for old, new in edit.fragments if old and new and new in line]
        if not (swaps and edits.is_telling(line)):
            return None
        changes = revision.changes if revision else blame.uncommitted(self._folder, swaps[-1][0].path)
        gone = {edits.plain(each[1:]) for lines in changes.values() for each in lines if each[0] == "-"}
        fitting = (edit for edit, old, new in reversed(swaps) if any(each.replace(old, new) == line for each in gone))
        return None if line in gone else next(fitting, None)

    def _makers(self, revision: Revision, written: Counter[str]) -> list[Link]:
        """The sessions that made a commit, or one that it was made from. The best comes first."""
        if by_hash := self.of_hash(revision.hash):
            return by_hash

        def order(link: Link) -> tuple[int, int, timedelta]:
            times = [reads.moment(cause.step.time) for cause in link.causes] or [reads.moment(link.session.ended)]
            return _SUREST_FIRST.index(link.sureness), -written[link.session.id], abs(times[0] - revision.authored)

        ways = self._by_message(revision), self._by_forerunner(revision), self._by_time(revision, written)
        return next(filter(None, (sorted(links, key=order) for links in ways)), [])

    def _by_message(self, revision: Revision) -> Iterator[Link]:
        """A squash lists its commits' subjects, and a forge adds the number of the pull request."""
        number = re.search(r"\(#(\d+)\)$|^Merge pull request #(\d+)", revision.subject)
        subjects = {revision.subject, re.sub(r" \(#\d+\)$", "", revision.subject)}
        subjects |= {" ".join(line.split()).removeprefix("* ") for line in revision.message.split("\n")}
        for session in self._sessions:
            started, ended = reads.moment(session.started), reads.moment(session.ended)
            if started - _CLOCKS_DIFFER > revision.committed:
                continue
            for made in session.git_commits:
                if not _is_among(made.subject, subjects):
                    continue
                if made.hash and blame.is_before(self._folder, made.hash, revision.hash):
                    continue  # that commit is still there, and this is another with its subject
                was_at_work = started - _CLOCKS_DIFFER <= revision.authored <= ended + _CLOCKS_DIFFER
                has_its_files = any(_changed(session, [path]) for path in revision.changes)
                is_rare = len(made.subject.split()) >= _WORDS_OF_A_RARE_SUBJECT
                if signs := was_at_work + has_its_files + is_rare:
                    sureness: Sureness = "likely" if was_at_work or signs > 1 else "possible"
                    reason = f"it made a git commit with this subject{f', then {made.hash}' if made.hash else ''}"
                    yield Link(session, sureness, reason, self._committing(session, made))
            if number and any(url.endswith(f"/pull/{number[1] or number[2]}") for url in session.pull_requests):
                yield Link(session, "possible", f"it opened pull request #{number[1] or number[2]}", [])

    def _by_forerunner(self, revision: Revision) -> Iterator[Link]:
        """The clone in which a commit was rewritten keeps the old one for some weeks."""
        earlier = [each for each in self._sessions if reads.moment(each.started) - _CLOCKS_DIFFER <= revision.committed]
        hashes = [made.hash for session in earlier for made in session.git_commits]
        for hash in blame.forerunners(self._folder, revision, hashes):
            reason = f"it made git commit {hash[:7]}, which was rewritten into this one"
            yield from (link._replace(sureness="likely", reason=reason) for link in self.of_hash(hash))

    def _by_time(self, revision: Revision, written: Counter[str]) -> Iterator[Link]:
        """The sessions that committed at a revision's time.

        A reworded commit keeps its time. Others commit at the same time, so this says little without lines in it.
        """
        for session in self._sessions:
            started, ended = reads.moment(session.started), reads.moment(session.ended)
            if not started - _A_CALL_LASTS <= revision.authored <= ended + _A_CALL_LASTS:
                continue
            sureness: Sureness = "likely" if written[session.id] else "possible"
            most = _A_CALL_LASTS if written[session.id] else _A_QUICK_CALL_LASTS
            for made in (each for each in session.git_commits if revision.is_rewritten or not each.subject):
                causes = self._committing(session, made)
                is_then = any(abs(reads.moment(each.step.time) - revision.authored) <= most for each in causes)
                if is_then and not (made.hash and blame.is_before(self._folder, made.hash, revision.hash)):
                    yield Link(session, sureness, "it made a git commit at this one's time", causes)

    def _writers(self, revision: Revision) -> tuple[list[Edit], int]:
        """The edit behind each of a commit's telling lines that has one, and how many such lines there are."""
        found, total = [], 0
        for path, lines in revision.changes.items():
            signed = {line[0] + edits.plain(line[1:]) for line in lines if edits.is_telling(line)}
            signed -= {
                sign + line[1:] for line in signed for sign in "+-" if {f"+{line[1:]}", f"-{line[1:]}"} <= signed
            }
            total += len(signed)
            of_file = self._edits_to({path}, revision.committed)
            by_line: dict[str, list[Edit]] = {}
            for edit in of_file:
                for line in signed & edit.changes:
                    by_line.setdefault(line, []).append(edit)
            found += [edits.first_to_write(each, of_file, line[1:]) for line, each in sorted(by_line.items())]
        return found, total

    def _edits_to(self, paths: set[str], until: datetime | None) -> list[Edit]:
        """The edits to a file under any of its names, oldest first."""
        sessions = (each for each in self._sessions if not until or reads.moment(each.started) <= until + _SLACK)
        found = (edit for session in sessions if _changed(session, paths) for edit in self._work_of(session)[1])
        to_file = (edit for edit in found if any(edits.is_file(edit.path, path) for path in paths))
        return sorted(
            (edit for edit in to_file if not until or edit.time <= until + _SLACK), key=lambda edit: edit.time
        )

    def _work_of(self, session: Session) -> tuple[list[Exchange], list[Edit]]:
        if session.id not in self._read:
            with self._store.transaction() as tx:
                grouped = exchanges.grouped(session, stored_sessions.timeline(tx, session))
            self._read[session.id] = grouped, list(edits.of(session, grouped))
        return self._read[session.id]

    def _committing(self, session: Session, made: GitCommit) -> list[Cause]:
        """The step that made a git commit. Once outputs are pruned, only its command tells."""
        subject = made.subject.rstrip(CUT)
        calls = [
            (exchange, step)
            for exchange in self._work_of(session)[0]
            for step in exchange.records
            if isinstance(step, Step) and (subject in step.action or (made.hash and made.hash in step.observation))
        ]
        confirmed = [
            (exchange, step)
            for exchange, step in calls
            if any(event.kind == "commit" and event.name == made.hash for event in git_events.git_events_of(step))
        ]
        chosen = confirmed[:1] or [call for call in calls if "commit" in call[1].action][-1:]
        return [Cause(exchange, step, exchange.reply_after(step)) for exchange, step in chosen]


def _changed(session: Session, paths: Iterable[str]) -> bool:
    return any(
        file.endswith(path) and edits.is_file(session.project_path(file), path)
        for path in paths
        for file in session.files
    )


def _is_among(subject: str, subjects: set[str]) -> bool:
    if subject.endswith(CUT):
        return any(each.startswith(subject.removesuffix(CUT)) for each in subjects)
    return bool(subject) and subject in subjects


def _cause(edit: Edit) -> Cause:
    return Cause(edit.exchange, edit.step, edit.exchange.reply_after(edit.step))


def _link(edit: Edit, sureness: Sureness, reason: str) -> Link:
    return Link(edit.session, sureness, reason, [_cause(edit)])


def _main_causes(writers: list[Edit]) -> list[Cause]:
    """The few requests for which the most lines were written, in their order."""
    lines = Counter(id(edit.exchange) for edit in writers)
    last = {id(edit.exchange): edit for edit in sorted(writers, key=lambda edit: edit.time)}
    chosen = [last[key] for key, _ in lines.most_common(_MOST_REQUESTS)]
    return list(map(_cause, sorted(chosen, key=lambda edit: edit.time)))
