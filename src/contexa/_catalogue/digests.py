"""Puts sessions, notes and the rest of a workspace into the words that the catalogue keeps."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from contexa._catalogue.digest_wording import short_names, source_of, with_full_stop, worth_naming
from contexa._catalogue.entries import ChangedFile, Digest, Text, Vocabulary, joined
from contexa._catalogue.table_writer import Keys
from contexa._format import roadmap_text
from contexa._format.records import Commit, Step
from contexa._history import reads
from contexa._notes.note import Note
from contexa._sessions import session_digest
from contexa._sessions.loose_ends import LooseEnds
from contexa._sessions.session_document import Session
from contexa._text import languages, links, sentences, topics
from contexa._text.excerpts import CUT, shortened
from contexa._text.safe_text import clean, flat
from contexa._text.tokens import estimate_tokens

_BYTES_A_TOKEN = 4.5  # clients limit a hook's text in bytes too, and one budget must keep within both limits
_ASKED_LENGTHS, _ANSWERED_LENGTHS = (140, 300, 600), (160, 380, 700)
_MOST_WORDS = 250
_ROADMAP_TOKENS = 260
_TO_DO_LENGTH, _LIMITS_LENGTH = 450, 350
_SMALL_TALK = 120  # characters of a reply


def size(text: str) -> int:
    """An upper bound on a text's tokens."""
    return max(estimate_tokens(text), int(len(text.encode(errors="replace")) / _BYTES_A_TOKEN) + 1)


def with_tokens(text: str) -> Text:
    """One line of recorded text."""
    text = flat(text)
    return Text(text=text, tokens=size(text))


def digest_of(session: Session, last_remark: str = "", failures: str = "") -> Digest | None:
    """A session as ready lines.

    None for a session that did nothing worth telling.

    `last_remark` is from a turn that it has not finished, and `failures` is what its last tests printed if they failed.
    """
    task = session.task or next(iter(session.requests), "")
    if not (session.task or session.files or session.git_commits or last_remark or len(session.outcome) > _SMALL_TALK):
        return None
    source = source_of(session.ended[:10], session.git_branch, session.client)
    asker = "A teammate asked" if session.is_teammates else "Asked"
    if session.is_teammates:
        source += f", a teammate's ({session.author[:40]})" if session.author else ", a teammate's"
    # Of two files with as many edits, the one changed later comes first.
    paths = sorted(session.files, key=lambda path: session.edits.get(path, 1))[::-1]
    paths = worth_naming(map(session.project_path, paths))
    asked = [sentences.clipped(task, length) for length in _ASKED_LENGTHS]
    answered = [_excerpt(session.outcome, length) for length in _ANSWERED_LENGTHS]
    return Digest(
        ref=session.ref,
        id=session.id,
        ended=reads.moment(session.ended).timestamp(),
        is_open=session.is_open,
        git_branch=session.git_branch,
        worktree=session.worktree,
        source=with_tokens(f"{source} (ref {session.ref})"),
        gist=with_tokens(_gist(task, session)),
        asked=[with_tokens(f"{asker}: {text}") for text in dict.fromkeys(asked) if text.strip(CUT)],
        answered=[_answer(session, text) for text in dict.fromkeys(answered) if text.strip(CUT)],
        handoff=[with_tokens(line) for line in _handoff(session, failures)],
        details=[with_tokens(line) for line in _details(session, task, last_remark)],
        files=[_changed_file(session, *named) for named in short_names(paths).items()],
        file_count=len(paths),
        is_work=session_digest.is_work(session),
    )


def _answer(session: Session, text: str) -> Text:
    """A reply, after the request that it answers if that is not the session's task, and before what overrules it."""
    lines = {
        "Then asked": sentences.clipped(session.later_task, 120),
        "Reported": text,
        "Afterwards": sentences.clipped(session.afterwards, 140),
    }
    return joined([with_tokens(f"{label}: {line}") for label, line in lines.items() if line], "\n")


def _excerpt(outcome: str, length: int) -> str:
    """Cut an outcome to one of the lengths that a hook can choose from, since it cannot afford to count tokens.

    An outcome is an excerpt already, so this drops marks in a row, and list numbers with no item.
    """
    text = sentences.best_excerpt(outcome, length)
    text = re.sub(rf"(?:(?<=[{CUT};:]) \d\d?\.)(?= {CUT}|$)", "", text)
    return re.sub(rf"{CUT}(?: {CUT})+", CUT, text)


def _changed_file(session: Session, path: str, name: str) -> ChangedFile:
    folders = (each for each in session.other_worktrees if f"{each}/{path}" in session.files)
    checksum, other = session.checksums.get(path, ""), "" if path in session.files else next(folders)
    return ChangedFile(path=with_tokens(path), name=with_tokens(name), checksum=checksum, other_worktree=other)


def _gist(task: str, session: Session) -> str:
    """A short request, such as "review this", says little without what came of it."""
    gist = sentences.clipped(task, 120)
    if len(task) < 80 and session.git_commits:
        gist = f"{with_full_stop(gist)} Its first git commit: {sentences.clipped(session.git_commits[0].subject, 80)}"
    elif len(task) < 80 and session.outcome:
        later = "later: " if session.later_task or session.afterwards else ""
        gist += f" \u2192 {later}{_excerpt(session.afterwards or session.outcome, 150 - len(task))}"
    return with_full_stop(gist) + (" Its last request has no reply." if session.unanswered and session.outcome else "")


def _handoff(session: Session, failures: str) -> list[str]:
    """A session that finished hands nothing on, since its limits were for its own task."""
    ends, lines = LooseEnds(session), []
    if ends.to_do:
        lines.append(f"Still to do, by its own list: {_quoted(ends.to_do, _TO_DO_LENGTH)}")
    if session_digest.has_failing_tests(session):
        printed = failures and f". It printed: {sentences.clipped(failures, 250)}"
        lines.append(f"Last test: {session.last_test[:200]}{printed}")
    if ends.limits and (lines or session.unanswered or session.left_open):
        lines.append(f"Limits that it was set, latest first: {_quoted(ends.limits[::-1], _LIMITS_LENGTH)}")
    return lines


def _quoted(items: list[str], length: int) -> str:
    """The first items, and how many more there are."""
    kept = [item for item, end in zip(items, accumulate(map(len, items)), strict=True) if end <= length]
    return ", ".join(f'"{item}"' for item in kept) + (f" and {len(items) - len(kept)} more" if kept != items else "")


def _details(session: Session, task: str, last_remark: str) -> list[str]:
    lines = []
    later = [text for text in session.requests[1:] if len(topics.count(text)) >= 3]
    if session.unanswered:
        is_the_task = session.unanswered[:60] == task[:60]
        lines.append(
            "It has no reply."
            if is_the_task
            else f"Asked last, with no reply: {sentences.clipped(session.unanswered, 180)}"
        )
    elif later and later[-1][:60] not in (task[:60], session.later_task[:60]):
        lines.append(f"Asked along the way: {sentences.clipped(later[-1], 180)}")
    if last_remark:
        lines.append(f"Last said, in an unfinished turn: {sentences.best_excerpt(last_remark[:4000], 200)}")
    if session.left_open and session.left_open not in session.outcome[:200]:
        lines.append(f"Left open: {sentences.clipped(session.left_open, 200)}")
    if session.last_test and not session_digest.has_failing_tests(session):
        lines.append(f"Last test: {session.last_test[:200]}")
    if commits := session.git_commits:
        earlier = f", and {len(commits) - 1} before it" if len(commits) > 1 else ""
        lines.append(f"Git commit: {commits[-1].hash[:12]} {sentences.clipped(commits[-1].subject, 100)}{earlier}")
    if session.pull_requests:
        lines.append(f"Pull request: {session.pull_requests[-1][:200]}")
    return lines


def keys_of(session: Session, digest: Digest) -> Keys:
    """What a request finds a session by. Tool output is not among it: a match only there is weak."""
    if not digest.is_work and (session_digest.is_helpers(session) or not session.outcome):
        # It has nothing to tell, and would only crowd out a session that has.
        return Keys(Vocabulary({}, {}), links.of_session(session.id, session.ref, (), (), ()), {})
    prose = [session.task, *session.requests, session.outcome]
    routine = {language: languages.routine_words(language) for language in map(languages.of_text, prose) if language}
    counts = _path_words(map(session.project_path, session.files[-100:]))
    for text in *prose, session.git_branch, *(commit.subject for commit in session.git_commits):
        counts += topics.count(text)
    counts = topics.without(counts, set[str]().union(*routine.values()))
    vocabulary = Vocabulary(dict(counts.most_common(_MOST_WORDS)), _path_words(sorted(digest.paths)))
    git_branches, hashes = (session.git_branch, session.first_git_branch), (each.hash for each in session.git_commits)
    named = session.task, *session.requests, *session.pull_requests, *git_branches
    return Keys(vocabulary, links.of_session(session.id, session.ref, git_branches, hashes, named), routine)


def _path_words(paths: Iterable[str]) -> Counter[str]:
    return topics.count(" ".join(re.sub(r"\.\w+$", "", path) for path in paths))


def note_with_tokens(note: Note) -> Note:
    """The note with its words and tokens, and without what no hook reads."""
    routine = languages.routine_words(languages.of_text(note.text))
    words, tokens = tuple(topics.without(topics.count(note.text[:2000]), routine)), size(str(note))
    return note._replace(words=words, tokens=tokens, short_tokens=size(note.short_line()), unknown={}, proposed="")


def roadmap_lines(roadmap: str) -> list[Text]:
    """The goals and the latest news, in their order. What is ticked off is left out first."""
    plan, updates = roadmap_text.plan_and_updates(roadmap)
    news = updates[-2:]
    texts = [line for line in clean(plan[:20_000]).split("\n") if line.strip() and not line.lstrip().startswith("```")]
    lines = [with_tokens(sentences.clipped(roadmap_text.under_heading(text), 300)) for text in texts[:200]]
    plan_length = len(lines)
    lines += [with_tokens(f"Update: {sentences.best_excerpt(text[:4000], 200)}") for text in news if text]
    is_done = [roadmap_text.is_done(line.text) for line in lines]
    room, kept = _ROADMAP_TOKENS, []
    for at in sorted(range(len(lines)), key=lambda at: (is_done[at], at < plan_length)):
        if (room := room - lines[at].tokens - 1) >= 0:
            kept.append(at)
    is_whole = len(kept) == len(lines) and len(updates) <= 2
    return [lines[at] for at in sorted(kept)] + (
        [] if is_whole else [with_tokens(f"{CUT} `show roadmap` has all of it.")]
    )


def _whose(record: Commit | Step) -> str:
    return " (a teammate's)" if record.is_teammates else ""


def milestone_line(commit: Commit) -> Text:
    text = sentences.best_excerpt(commit.contribution[:8000], 220)
    return with_tokens(f"- {commit.time[:10]} (ref {commit.ref}){_whose(commit)}: {text}")


def step_line(step: Step) -> Text:
    if step.is_request:
        return with_tokens(f"- {step.ref}{_whose(step)} asked: {shortened(flat(step.observation[:2000]), 300)}")
    texts = (shortened(flat(text[:600]), 120) for text in (step.thought, step.action, step.observation) if text)
    return with_tokens(f"- {step.ref}{_whose(step)}: {' | '.join(texts)}")
