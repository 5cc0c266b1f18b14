"""Pages of whatever has a ref. None reads more than a page's worth, however long the log."""

from itertools import takewhile
from typing import Any

from contexa._format.records import Record, Step
from contexa._history import commit_corrections, coverage, reads, roadmap, segments
from contexa._history.record_lines import trimmed
from contexa._notes import notebook, user_wide
from contexa._operations import lessons
from contexa._refs import documents, refs
from contexa._sessions import code_state, stored_sessions
from contexa._store import Stream, Transaction
from contexa._text.actions import PATCHED
from contexa._text.safe_text import clean
from contexa._views import graph
from contexa._views.show import parts_of_step
from contexa._web import diffs, markup, session_pages
from contexa._web.learning_pages import plot
from contexa._web.page_visit import ROWS, Page, PageVisit
from contexa.errors import NotFound

_CHARACTERS, _BEFORE_A_MATCH = 200_000, 2000


def by_ref(visit: PageVisit) -> Page:
    memory, ref = visit.memory, visit.request.path_params["ref"]
    if rule := user_wide.named(ref):
        name, values = _text(visit, f"Note {rule.ref}", str(rule))
        return name, values | {"note": rule, "ref": ref}
    try:
        with memory.transaction() as tx:
            name, values = _page(visit, tx, ref)
    except NotFound:
        if not (lesson := lessons.with_ref(memory, ref)):
            raise
        return "lessons", plot(visit) | {"lessons": [lesson]}
    if commit := values.get("commit"):
        values["changed_since"] = code_state.changed_since(memory.worktree, [commit])[commit.id]
    return name, values | {"ref": ref}


def _page(visit: PageVisit, tx: Transaction, ref: str) -> Page:
    match _as_hinted(visit, tx, ref) or refs.look_up(tx, ref, visit.memory.branch):
        case refs.One(stream, position) if stream.kind == "commits":
            return _commit(visit, tx, stream.branch, position)
        case refs.One(stream, position) if stream.kind == "roadmaps":
            return _text(visit, f"Roadmap, version {position + 1}", roadmap.version_at(tx, position).observation)
        case refs.One(stream, position):
            return _step(visit, tx, stream, position)
        case refs.Stretch(stream, positions):
            return _listing(visit, tx, stream, positions)
        case refs.Several(candidates):
            return "several", {"found": [reads.record_at(tx, *place) for place in candidates[:ROWS]]}
        case refs.Named("branch", branch):
            log = reads.steps_of(branch)
            return _listing(visit, tx, log, range(tx.head(log).length))
        case refs.Named("branches"):
            return _branches(visit, tx)
        case refs.Named("segment", branch, segment):
            return _text(visit, f"Metadata: {segment}", segments.text(tx, branch, segment)[0])
        case documents.Document() as document:
            return _document(visit, tx, document)
        case _:
            name, values = _text(visit, "Roadmap", roadmap.without_title(roadmap.read(tx)))
            return name, values | {"versions": range(tx.head(roadmap.VERSIONS).length, 0, -1)[:ROWS]}


def _as_hinted(visit: PageVisit, tx: Transaction, id: str) -> refs.One | None:
    """The step where a link says that it is. Looking for an id costs more the longer the log is."""
    if not (visit.text("n") and reads.is_branch(tx, visit.text("on"))):
        return None
    log, position = reads.steps_of(visit.text("on")), visit.number("n", 0) - 1
    is_there = 0 <= position < tx.head(log).length and reads.record_at(tx, log, position).id == id
    return refs.One(log, position) if is_there else None


def _entries(tx: Transaction, stream: Stream, positions: range) -> list[Record]:
    step_refs, records = coverage.StepRefs(tx), tx.read(stream, positions.start, positions.stop)
    return [trimmed(step_refs.checked(each) if isinstance(each, Step) else each, 8000) for each in records]


def _branches(visit: PageVisit, tx: Transaction) -> Page:
    current = visit.memory.branch
    known = graph.own_branches(tx, current)
    newest = sorted(known.items(), key=lambda item: item[1].created_at, reverse=True)
    pager = visit.pager(len(newest))
    return "branches", {
        "branches": newest[pager.shown],
        "pager": pager,
        "graph": graph.graph(tx, current, most_branches=12, most_commits=15),
        "segments": list(segments.owners(tx, reads.lineage(tx, current, known))),
    }


def _listing(visit: PageVisit, tx: Transaction, stream: Stream, positions: range) -> Page:
    branch, about = stream.branch, reads.metadata(tx, stream.branch)
    is_whole = len(positions) == tx.head(stream).length
    pager = visit.end_pager(len(positions)) if is_whole else visit.pager(len(positions))
    return "list", {
        "branch": branch,
        "about": about,
        "reason": reads.abandon_reason(tx, branch, about.status),
        "kind": stream.kind,
        "counts": {each.kind: tx.head(each).length for each in (reads.steps_of(branch), reads.commits_of(branch))},
        "entries": _entries(tx, stream, positions[pager.shown]),
        "pager": pager,
    }


def _texts(visit: PageVisit, parts: list[tuple[str, str]], pages_by: str = "offset") -> dict[str, Any]:
    """A page of some labelled texts, each with the span that matches the query, if the address has one."""
    texts = {label: clean(text) for label, text in parts if text}
    field, (opens, closes) = markup.match_in(texts, visit.text("q"))
    found_at = opens + sum(len(texts[label]) for label in takewhile(field.__ne__, texts)) if closes else 0
    total = sum(map(len, texts.values()))
    first = max(0, found_at - _BEFORE_A_MATCH) if found_at > _CHARACTERS - _BEFORE_A_MATCH else 0
    pager = visit.pager(total, _CHARACTERS, start=first, name=pages_by) if total > _CHARACTERS else None
    start, shown = pager.start if pager else 0, []
    for label, text in texts.items():
        cut = max(0, start)
        if page := text[cut : max(0, start + _CHARACTERS)]:
            shown.append((label, page, (max(0, opens - cut), max(0, closes - cut)) if label == field else (0, 0)))
        start -= len(text)
    return {"parts": shown, "text_pager": pager, "is_open": bool(visit.text(pages_by))}


def _text(visit: PageVisit, title: str, text: str) -> Page:
    return "text", {"title": title, "versions": (), "note": None, **_texts(visit, [("", text)])}


def _document(visit: PageVisit, tx: Transaction, document: documents.Document) -> Page:
    if documents.kind_of(document).name == "session":
        return session_pages.one_session(visit, tx, stored_sessions.require(tx, document.stem))
    title, note = f"Note {document.stem}", notebook.load(tx, document.stem)
    if note and note.is_forgotten:
        return "gone", {"title": title}
    name, values = _text(visit, title, documents.text_of(tx, document))
    return name, values | {"note": note}


def _place(tx: Transaction, record: Record) -> dict[str, Any]:
    """The session that a record belongs to, and whether its branch was given up."""
    status = reads.metadata(tx, record.branch).status if reads.is_branch(tx, record.branch) else ""
    return {
        "session": stored_sessions.with_id(tx, record.session) if record.session else None,
        "is_abandoned": status == "abandoned",
        "reason": reads.abandon_reason(tx, record.branch, status),
    }


def _step(visit: PageVisit, tx: Transaction, stream: Stream, position: int) -> Page:
    step = coverage.StepRefs(tx).checked(reads.step_at(tx, stream.branch, position))
    before, after = (_neighbour(tx, stream, position, step, way) for way in (-1, 1))
    # A patch is a diff as it stands.
    lines = [] if PATCHED.search(step.action) or len(step.action) > _CHARACTERS else diffs.of_edit(step.action)
    values = {"step": step, "branch": stream.branch, "position": position, "before": before, "after": after}
    values["diff"] = markup.block_of_lines(lines) if lines else None
    return "step", values | _place(tx, step) | _texts(visit, parts_of_step(step))


def _neighbour(tx: Transaction, stream: Stream, position: int, step: Step, way: int) -> Step | None:
    """The next step of the same session in one direction. Other sessions' steps may lie between."""
    session = stored_sessions.with_id(tx, step.session) if step.session else None
    spans = [span for span in session.spans if stored_sessions.stream_of(span) == stream] if session else []
    own = {at for span in spans for at in stored_sessions.positions_of(tx, span)} | {position + way}
    for at in sorted((at for at in own if (at - position) * way > 0), reverse=way < 0):
        if 0 <= at < tx.head(stream).length and (found := reads.step_at(tx, stream.branch, at)).session == step.session:
            return found
    return None


def _commit(visit: PageVisit, tx: Transaction, branch: str, position: int) -> Page:
    commit, covered = reads.commit_at(tx, branch, position), coverage.covered_by(tx, branch, position)
    total = sum(map(len, covered))
    pager = visit.pager(total)
    if pager.start % ROWS and pager.start != total - ROWS:  # no pager's link: older ones held a hit's character
        pager = pager._replace(start=0, stop=min(total, ROWS))
    steps, passed = [], 0
    for stretch in covered:
        shown = stretch[max(0, pager.start - passed) : max(0, pager.stop - passed)]
        steps += _entries(tx, reads.steps_of(branch), shown)
        passed += len(stretch)
    fixed = commit_corrections.latest(tx, commit)
    texts = [("", commit.contribution), ("Progress before it", commit.previous_summary if commit.has_summary else "")]
    values = {"commit": commit, "branch": branch, "steps": steps, "pager": pager}
    values["corrected_by"] = fixed.id if fixed is not commit else None
    return "commit", values | _place(tx, commit) | _texts(visit, texts, pages_by="character")
