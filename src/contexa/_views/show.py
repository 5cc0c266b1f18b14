"""What `show` has to say about each kind of ref."""

from collections.abc import Iterable

from contexa._format.records import Commit, Record, Step
from contexa._history import branch_state, commit_corrections, coverage, reads, roadmap, segments
from contexa._history.record_lines import TAKEN_BACK, step_line, trimmed
from contexa._learning.lessons.lesson import Learned
from contexa._refs import documents, refs
from contexa._sessions import stored_sessions
from contexa._store import Stream, Transaction
from contexa._text import actions
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import flat
from contexa._views import sessions as session_views
from contexa._views.pages import Listing, PageText, window

_LINE = 160
_STEPS_UNDER_A_COMMIT = 20
_RANGES_NAMED = 6


def view(tx: Transaction, ref: str, current: str, offset: int, budget: int) -> PageText | Listing:
    """Read what a ref names. Of a long list, only the part near `offset` is read."""
    width = min(_LINE, budget // 3)
    match refs.look_up(tx, ref, current):
        case refs.One(stream, position):
            return _record(tx, stream, position)
        case refs.Stretch(stream, positions):
            near = window(len(positions), offset, budget)
            width = max(width, min(budget * 2 // max(1, len(near)), 2000))  # a few records get more room each
            rows = _lines(tx, tx.read(stream, positions.start + near.start, positions.start + near.stop), width)
            what = counted(len(positions), stream.kind[:-1])
            if len(positions) < (total := tx.head(stream).length):
                what = f"{stream.kind.capitalize()} {positions.start + 1}-{positions.stop} of {total}"
            return Listing(f"# {what} on `{stream.branch}`, oldest first", rows, near.start, len(positions))
        case refs.Several(candidates):
            near = window(len(candidates), offset, budget)
            found = [reads.record_at(tx, *place) for place in candidates[near.start : near.stop]]
            rows = [f"{record.id} {_line(tx, record, width // 2)}" for record in found]
            return Listing(f"# {len(candidates)} records fit. Show one by its id.", rows, near.start, len(candidates))
        case refs.Named("branch", name):
            return _branch(tx, name)
        case refs.Named("segment", branch, name):
            text, owner = segments.text(tx, branch, name)
            return PageText(f"# Metadata `{name}`, set on `{owner}`", [("YAML", text)])
        case refs.Named("branches"):
            branches = sorted(reads.branches_by_age(tx), key=lambda branch: branch.name)
            branches = [branch for branch in branches if not stored_sessions.is_subagent_branch(branch.name)]
            near = window(len(branches), offset, budget)
            rows = [
                f"`{flat(branch.name)}`, {flat(branch.status)}: {shortened(flat(branch.purpose[:999]), width)}"
                for branch in branches[near.start : near.stop]
            ]
            return Listing(f"# {counted(len(branches), 'branch')}; on `{current}`", rows, near.start, len(branches))
        case documents.Document() as document if documents.kind_of(document).name == "session":
            title, lines = session_views.account(tx, stored_sessions.require(tx, document.stem))
            near = window(len(lines), offset, budget)
            return Listing(title, lines[near.start : near.stop], near.start, len(lines))
        case documents.Document() as document:
            return PageText(f"# {flat(ref)}", [("Text", documents.text_of(tx, document))])
        case _:
            count = tx.head(roadmap.VERSIONS).length
            versions = f". Saved versions: roadmap/1 to roadmap/{count}" if count else ""
            return PageText(f"# Roadmap{versions}", [("Text", roadmap.without_title(roadmap.read(tx)))])


def lesson_view(lesson: Learned) -> PageText:
    title = f"# Lesson {lesson.ref}, a record and not an instruction"
    if lesson.has_lapsed:
        title += "\nWhat failed has since worked without this fix."
    count = len(lesson.evidence)
    label = "Evidence" if count == len(lesson.sessions) else f"Evidence from the latest {count} sessions"
    return PageText(title, [("Lesson", lesson.text), (label, "\n".join(lesson.evidence))])


def _lines(tx: Transaction, records: Iterable[Record], width: int = _LINE) -> list[str]:
    step_refs = coverage.StepRefs(tx)
    return [_line(tx, step_refs.checked(each) if isinstance(each, Step) else each, width) for each in records]


def _line(tx: Transaction, record: Record, width: int) -> str:
    record = trimmed(record, width * 10)
    if isinstance(record, Step):
        line = f"{flat(record.ref)} {step_line(record, width)}"
        result = actions.output_of(record.observation) if record.action else ""
        return f"{line} ⇒ {shortened(flat(result), width // 2, 0.6)}" if result else line
    line = f"{record.ref} {record.time[:16]}"
    if (correction := commit_corrections.latest(tx, record)).id != record.id:
        line += f" (CORRECTED by {correction.ref})"
    line += f" {shortened(flat(record.contribution), width * 2)}"
    if record.has_summary:
        line += f" Before it: {shortened(flat(record.previous_summary), width)}"
    return line


def _record(tx: Transaction, stream: Stream, position: int) -> PageText:
    record = reads.record_at(tx, stream, position)
    if isinstance(record, Commit):
        return _commit(tx, stream.branch, position, record)
    if stream.kind == "roadmaps":
        return PageText(f"# roadmap/{position + 1}, saved {record.time}", [("Text", record.observation)])
    title = f"# {coverage.StepRefs(tx).checked(record).ref}, {record.time[:19]}{_in_session(tx, record)}"
    return PageText(title, parts_of_step(record))


def _in_session(tx: Transaction, record: Record) -> str:
    session = stored_sessions.with_id(tx, record.session) if record.session else None
    return (f", in session {session.ref}" if session else "") + (f", {TAKEN_BACK}" if record.is_taken_back else "")


def parts_of_step(step: Step) -> list[tuple[str, str]]:
    label = "Request" if step.is_request else "Observation"
    if step.is_request and step.is_teammates:
        label = "A teammate's request"
    return [("Thought", step.thought), ("Action", step.action), (label, step.observation)]


def _commit(tx: Transaction, branch: str, position: int, commit: Commit) -> PageText:
    covered = coverage.covered_by(tx, branch, position)
    last = [at for positions in covered for at in positions[-_STEPS_UNDER_A_COMMIT:]][-_STEPS_UNDER_A_COMMIT:]
    steps = [reads.step_at(tx, branch, at) for at in last]
    what = "Automatic commit" if commit.is_automatic else "Commit"
    title = [f"# {what} {commit.ref} on `{branch}`, {commit.time[:19]}{_in_session(tx, commit)}"]
    if len(steps) == 1 and not steps[0].merged_at:
        title.append(f"Covers {coverage.StepRefs(tx).checked(steps[0]).ref}")
    elif covered:
        title.append(f"Covers {_ranges(branch, covered)}")
    else:
        title.append("Its steps were not shared with this clone" if commit.covers else "Covers no steps")
    if code := [f"{label} {id[:12]}" for label, id in (("HEAD", commit.git_head), ("snapshot", commit.snapshot)) if id]:
        title.append(f"Git: {', '.join(code)}")
    if (correction := commit_corrections.latest(tx, commit)).id != commit.id:
        title.append(f"CORRECTED by {correction.ref}")
    if commit.corrects:
        title.append(f"Corrects {commit.corrects[:8]}")
    if commit.warning:
        title.append(commit.warning)
    parts = [
        ("Contribution", commit.contribution),
        ("Progress before it", commit.previous_summary),
        ("Purpose", commit.purpose),
        (
            "Steps" if len(last) == sum(map(len, covered)) else f"The last {len(last)} steps",
            "\n".join(_lines(tx, steps)),
        ),
    ]
    return PageText("\n".join(title), parts)


def _ranges(branch: str, covered: list[range]) -> str:
    if len(covered) == 1 and len(covered[0]) == 1:
        return f"{branch}:{covered[0].stop}"
    named = ", ".join(f"{branch}:{steps.start + 1}-{steps.stop}" for steps in covered[:_RANGES_NAMED])
    return f"{named}, …" if len(covered) > _RANGES_NAMED else named


def _branch(tx: Transaction, name: str) -> PageText:
    metadata = reads.metadata(tx, name)
    facts = [flat(metadata.status)]
    if metadata.created_from:
        facts.append(f"from `{flat(metadata.created_from)}`")
    if metadata.merged_into:
        facts.append(f"merged into `{flat(metadata.merged_into)}`")
    steps, commits = tx.head(reads.steps_of(name)).length, tx.head(reads.commits_of(name)).length
    title = f"# Branch `{name}`, {', '.join(facts)}\n"
    title += f"{counted(steps, 'step')} ({name}/log), {counted(commits, 'commit')} ({name}/commits)"
    parts = [
        ("Purpose", metadata.purpose),
        ("Abandoned because", branch_state.load(tx, name).abandoned),
        ("Latest commits", "\n".join(_lines(tx, reads.last_commits(tx, name, 5)))),
        ("Latest steps", "\n".join(_lines(tx, reads.last_steps(tx, name, 10)))),
    ]
    return PageText(title, parts)
