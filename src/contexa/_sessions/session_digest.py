"""What a session's records say of it: its task, its outcome, what it changed and what it left open.

A digest is brought up to date from the new records alone, so the end of a turn costs the same however long the
session has run.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC

from contexa._calls import git_events, tool_calls, verdicts
from contexa._calls.verdicts import Job, Verdict
from contexa._format.records import PRUNED, Commit, Record, Step
from contexa._history import reads, speakers
from contexa._sessions import STEPS_OF_A_START, changed_files
from contexa._sessions.loose_ends import LooseEnds
from contexa._sessions.session_document import GitCommit, Session
from contexa._text import request_text, sentences
from contexa._text.excerpts import CUT
from contexa._text.request_text import Substance
from contexa._text.short_keys import short_key

_TASK_LENGTH, _OUTCOME_LENGTH, _REQUEST_LENGTH, _LEFT_OPEN_LENGTH = 2000, 1000, 300, 300
_FIRST_REQUESTS, _LAST_REQUESTS = 4, 20
_MOST_FILES, _MOST_GIT_COMMITS = 1000, 200
_REPLY_READ = 8000  # characters
_NEARLY_AS_TELLING = 0.9  # then the later reply wins, since it knows more
_AFTERWARDS_LENGTH, _FILES_COMPARED = 300, 50
_WRAP_UP_WORDS = (
    "done all both everything complete completed finished successfully summary changes change changed made "
    "implemented implementation test tests lint typecheck checks pass passes passed passing clean green now "
    "committed pushed updated fixed succeeded succeeds task tasks"
)
_ASKS_FOR_A_REVIEW = r"(?i)(?:(?:please|can you|could you|do an?|code)[ ,]+)*(?:[/$][\w:-]*)?(?:review|audit)\b"
_CHANGED_SINCE = "; files changed since"
_TALLY = r"\b(\d+) (passed|failed|passing|failing|pass|fail|errors?)\b"
_STILL_TO_DO = (
    r"(?i)\b(?:not yet|(?:have|has|did|could|was|were)(?: not|n't) (?:\w+ )?(?:run|test|verif|commit|push|finish|able)"
    r"|still (?:fail|need|open|missing|broken|pending|running|to do)|remains? (?:open|to be)|left to do|uncommitted"
    r"|not (?:committed|pushed|tested|verified)\b|you(?:'ll| will)? (?:still )?need to|blocked (?:on|by))"
    r"|^(?:next steps?|remaining|todo|to do)\b.*: \S"
)


def utc(time: str) -> str:
    """A time in the one spelling that sessions have, in which text sorts as time does. Empty if it is no time."""
    moment = reads.moment(time)
    return moment.astimezone(UTC).isoformat(timespec="microseconds") if 1 < moment.year < 9999 else ""


def excerpt(reply: str, length: int) -> str:
    """The sentences of a reply that tell the most, on one line, without an opening such as "Done. All tests pass."."""
    return sentences.best_of(_past_wrap_up(sentences.split(reply[:_REPLY_READ])), length)


def _past_wrap_up(parts: list[sentences.Sentence]) -> list[sentences.Sentence]:
    wrap_up = set(_WRAP_UP_WORDS.split())
    for start, part in enumerate(parts):
        if any(not word.isdigit() for word in request_text.content_words(part.text) - wrap_up):
            return parts[start:]
    return parts


def is_reply(commit: Commit) -> bool:
    """Whether a commit has the agent's own words about its work, and not a summary or a subagent's answer."""
    return not (commit.is_hosts_summary or commit.is_fold or (commit.merged_branch and commit.is_automatic))


def blank(session: Session) -> Session:
    """A session with only what its records cannot tell."""
    return Session(
        id=session.id,
        ref=session.ref,
        client=session.client,
        author=session.author,
        worktree=session.worktree,
        other_worktrees=session.other_worktrees,
        git_branch=session.git_branch,
        first_git_branch=session.first_git_branch,
        started=session.started,
        ended=session.ended,
        follows=session.follows,
        is_open=session.is_open,
        subagents=session.subagents,
        spans=session.spans,
        state={key: value for key, value in session.state.items() if key != "digest"},
    )


def latest_time(session: Session) -> str:
    """The time of the latest of the main agent's records that the digest has taken in."""
    return str(session.state.get("digest", {}).get("through", ""))


def knows_speakers(session: Session) -> bool:
    """False for a digest from a release before 3.0."""
    return "no person" in session.state.get("digest", {})


def is_helpers(session: Session) -> bool:
    """Whether a program or a schedule asked for all of it, and no person."""
    return bool(session.state.get("digest", {}).get("no person"))


def is_reviewers(session: Session) -> bool:
    """Whether it ran with no screen to review something, as when one agent asks another."""
    return bool(session.state.get("digest", {}).get("headless") and re.match(_ASKS_FOR_A_REVIEW, session.task))


def has_failing_tests(session: Session) -> bool:
    """Whether its last run of tests failed."""
    return session.last_test.rpartition("`")[2].startswith(" failed")


def is_work(session: Session) -> bool:
    """Whether there is something to carry on from. An empty, cancelled, helper or reviewer session has nothing."""
    if session.files or session.git_commits:
        return True
    is_one_question = session.request_count <= 1
    is_headless = session.state.get("digest", {}).get("headless")
    if is_helpers(session) or (is_one_question and (is_headless or re.match(_ASKS_FOR_A_REVIEW, session.task))):
        return False
    if session.outcome or session.last_test or LooseEnds(session).to_do:
        return True
    return session.step_count - session.request_count > STEPS_OF_A_START


def with_records(session: Session, records: Iterable[Record], before: Session | None = None) -> Session:
    """The session after more records, which come in the order of their times.

    `before` is an earlier digest of the same records. It still knows what their pruned outputs said.
    """
    digest = _Digest(session, before or session)
    for record in records:
        digest.take(record)
    return digest.result()


class _Digest:
    """Takes a session's new records one by one, and gives the session as it then stands."""

    def __init__(self, session: Session, before: Session) -> None:
        self._session, self._before = session, before
        state = session.state.get("digest", {})
        self._task_substance = int(state.get("task", -1))
        self._outcome_score, self._afterwards_score = float(state.get("outcome", 0)), float(state.get("afterwards", 0))
        self._through = latest_time(session)
        self._task, self._outcome = session.task, session.outcome
        self._later_task, self._afterwards = session.later_task, session.afterwards
        # Keys of the files that the outcome's turn and this one changed. Paths would tell of this machine.
        self._outcome_files, self._turn_files = list(state.get("outcome files", ())), list(state.get("turn files", ()))
        self._latest_task = str(state.get("latest task", ""))
        self._turn_has_task = bool(state.get("has task"))
        self._awaits_reply = bool(state.get("awaits reply"))
        self._has_no_person, self._is_headless = is_helpers(session), bool(state.get("headless"))
        self._test_job = Job(*state["job"]) if state.get("job") else None  # if the last tests ran in the background
        self._last_test, self._left_open = session.last_test, session.left_open
        self._loose_ends = LooseEnds(session)
        self._started, self._ended = session.started, session.ended
        self._requests = list(session.requests)
        self._edits = {path: session.edits.get(path, 1) for path in session.files}
        self._checksums = dict(session.checksums)
        self._git_commits, self._pull_requests = list(session.git_commits), list(session.pull_requests)
        self._request_count, self._step_count = session.request_count, session.step_count

    def take(self, record: Record) -> None:
        is_subagents = record.branch in self._session.subagents
        if time := utc(record.time):
            self._started, self._ended = min(self._started or time, time), max(self._ended, time)
            if not is_subagents:
                self._through = max(self._through, time)
        if isinstance(record, Step) and not is_subagents:
            self._step_count += 1
        if record.is_taken_back and isinstance(record, Step) and record.action:
            self._take_git_events(record)  # going back undoes none of these
        if record.is_forgotten or record.is_taken_back:
            return
        if isinstance(record, Commit):
            self._take_commit(record, is_subagents)
            return
        self._take_job_result(record)
        if not is_subagents:
            self._loose_ends.take(record)
        if record.action:
            self._take_call(record)
        elif not is_subagents:
            if record.is_request:
                self._take_request(record)
            elif record.kind == "reply":
                self._take_reply(record.thought, ends_work=False)

    def _take_commit(self, commit: Commit, is_subagents: bool) -> None:
        self._checksums |= commit.files
        if not is_subagents and is_reply(commit):
            self._take_reply(commit.contribution, ends_work=True)
            if self._turn_files:
                self._loose_ends.take_finished_work()

    def _take_request(self, request: Step) -> None:
        text, speaker = request.observation, speakers.speaker_of(request)
        if speaker in ("host", "hook"):  # older versions stored some of these as requests
            return
        is_persons = speaker in ("user", "teammate")
        self._has_no_person = not is_persons and (self._has_no_person or not self._request_count)
        self._is_headless = request.is_headless
        self._request_count += 1
        self._turn_files, self._awaits_reply = [], True
        if not self._outcome_files and request_text.asks_again(text, f"{self._later_task} {self._task}"):
            self._outcome_score = 0  # a second look replaces the first
        substance = request_text.substance_of(text)
        self._turn_has_task = substance == Substance.TASK and speaker != "schedule"
        # Either is the task only if the user gives no other.
        if speaker == "schedule" or (self._task_substance == Substance.SLIGHT and request_text.answers_the_agent(text)):
            substance = min(substance, Substance.SLIGHT)
        if substance > self._task_substance:
            self._task_substance, self._latest_task, self._later_task = substance, "", ""
            self._task = "" if substance == Substance.NONE else request_text.opening(text, _TASK_LENGTH)
        elif self._turn_has_task or (substance and not request_text.is_follow_up(text)):
            # It starts other work, and the reply to it must not pass for one to an earlier request.
            self._latest_task = request_text.opening(text, _REQUEST_LENGTH)
        if short := request_text.opening(text, _REQUEST_LENGTH):
            self._requests.append(short)
            del self._requests[_FIRST_REQUESTS:-_LAST_REQUESTS]

    def _take_reply(self, text: str, *, ends_work: bool) -> None:
        text, self._awaits_reply = text[:_REPLY_READ], False
        parts = [part for part in sentences.split(text) if not part.is_code]
        score = self._how_telling(parts, ends_work)
        if score and score >= self._outcome_score * _NEARLY_AS_TELLING:
            self._outcome = excerpt(text, _OUTCOME_LENGTH)
            self._later_task, self._afterwards = self._latest_task, ""
            self._outcome_score, self._outcome_files = max(score, self._outcome_score), list(self._turn_files)
            self._afterwards_score = 0
        elif self._reworks_outcome() and score >= self._afterwards_score * _NEARLY_AS_TELLING:
            news = _past_wrap_up(parts)[:4]  # what a correction changed comes first
            self._afterwards = sentences.clipped(sentences.joined(news, range(len(news))), _AFTERWARDS_LENGTH)
            self._afterwards_score = max(score, self._afterwards_score)
        still_to_do = [part.text for part in parts if not part.is_heading and re.search(_STILL_TO_DO, part.text)]
        self._left_open = sentences.best_excerpt("\n".join(still_to_do), _LEFT_OPEN_LENGTH)

    def _reworks_outcome(self) -> bool:
        """Whether this turn may have made the outcome untrue: it changed the same files, or the first ones."""
        if self._outcome_files:
            return not set(self._outcome_files).isdisjoint(self._turn_files)
        return bool(self._outcome and self._turn_files)

    def _how_telling(self, parts: list[sentences.Sentence], ends_work: bool) -> float:
        """A reply's score.

        It is higher if its best sentences tell more, if it is about the task, and if it reports work.
        """
        best = sorted(map(sentences.weight, parts), reverse=True)[:4]
        score = sum(weight / (1 + rank / 2) for rank, weight in enumerate(best))
        score *= 1 + self._share_of_task(parts)
        if self._turn_files and ends_work:
            return score * 1.5
        return score if ends_work and self._turn_has_task else score * 0.6

    def _share_of_task(self, parts: list[sentences.Sentence]) -> float:
        """How many of the task's words the start of a reply has, from 0 to 1."""
        task_words = request_text.content_words(self._task[:400])
        shared = task_words & request_text.content_words(" ".join(part.text for part in parts[:12]))
        return len(shared) / max(len(task_words), 4)

    def _take_call(self, step: Step) -> None:
        call = tool_calls.of(step)
        self._find_worktrees(call.changed)
        for path in filter(None, (changed_files.in_project(each, self._session) for each in call.changed)):
            self._edits[path] = self._edits.pop(path, 0) + 1
            self._checksums.pop(path, None)
            self._turn_files = list(dict.fromkeys([*self._turn_files, short_key(path)[:6]]))[:_FILES_COMPARED]
            if self._last_test and not self._last_test.endswith(_CHANGED_SINCE):
                self._last_test += _CHANGED_SINCE
        step = step if step.call else replace(step, call=call)
        for verdict in verdicts.of(step):
            if verdict.kind == "test":
                self._last_test, self._test_job = _without_output(verdict), verdicts.job_of(step)
        if step.observation == PRUNED:
            self._take_pruned(step)
        self._take_git_events(step)

    def _take_git_events(self, step: Step) -> None:
        for event in git_events.git_events_of(step):
            if event.kind == "commit":
                self._git_commits.append(GitCommit(event.name, sentences.clipped(event.subject, 120)))
            elif event.kind == "pull request":
                self._pull_requests.append(event.name)

    def _find_worktrees(self, paths: Iterable[str]) -> None:
        for path in paths:
            known = self._session.other_worktrees
            if (folder := changed_files.worktree_holding(path, self._session.worktree)) and folder not in known:
                self._session = replace(self._session, other_worktrees=(*known, folder))

    def _take_job_result(self, step: Step) -> None:
        for verdict in verdicts.of_job(self._test_job, step) if self._test_job else ():
            if verdict.kind == "test":
                since = _CHANGED_SINCE if self._last_test.endswith(_CHANGED_SINCE) else ""
                self._last_test = _without_output(verdict) + since
                if not verdict.passed:  # a later piece of its output cannot undo that
                    self._test_job = None

    def _take_pruned(self, step: Step) -> None:
        before = self._before
        tests = (_quoted_command(each) for each in verdicts.of(step) if each.kind == "test")
        if before.last_test.startswith(tuple(tests)):
            self._last_test = before.last_test.removesuffix(_CHANGED_SINCE)
        if "commit" in step.action:
            self._git_commits += [each for each in before.git_commits if each.subject.rstrip(CUT) in step.action]
        if "pr create" in step.action:
            self._pull_requests += before.pull_requests

    def result(self) -> Session:
        files = tuple(self._edits)[-_MOST_FILES:]
        state = {
            "task": int(self._task_substance),
            "outcome": round(self._outcome_score, 3),
            "afterwards": round(self._afterwards_score, 3),
            "outcome files": self._outcome_files,
            "turn files": self._turn_files,
            "latest task": self._latest_task,
            "has task": self._turn_has_task,
            "through": self._through,
            "no person": self._has_no_person,
            "headless": self._is_headless,
            "awaits reply": self._awaits_reply,
            "job": list(self._test_job or ()),
            **self._loose_ends.state(),
        }
        return replace(
            self._session,
            started=self._started,
            ended=self._ended,
            task=self._task,
            outcome=self._outcome,
            later_task=self._later_task,
            afterwards=self._afterwards,
            last_test=self._last_test,
            left_open=self._left_open,
            requests=tuple(self._requests),
            files=files,
            edits={path: self._edits[path] for path in files},
            checksums={path: self._checksums[path] for path in files if path in self._checksums},
            git_commits=tuple(dict.fromkeys(self._git_commits))[-_MOST_GIT_COMMITS:],
            pull_requests=tuple(dict.fromkeys(self._pull_requests))[-_MOST_GIT_COMMITS:],
            request_count=self._request_count,
            step_count=self._step_count,
            state={**self._session.state, "digest": state},
        )


def _quoted_command(verdict: Verdict) -> str:
    return f"`{sentences.clipped(' '.join(verdict.command.split()), 100)}`"


def _without_output(verdict: Verdict) -> str:
    """A verdict with only its counts, since a session is shared sooner than its tool output."""
    unsaid = "ran, and its output was pruned" if verdict.summary == PRUNED else "gave no verdict"
    result = {True: "passed", False: "failed", None: unsaid}[verdict.passed]
    counts = {word: number for number, word in re.findall(_TALLY, verdict.summary)}  # tests are counted after suites
    if verdict.passed is False and not any(int(number) for word, number in counts.items() if "pass" not in word):
        counts = {}  # it failed for another reason, which these would hide
    told = ", ".join(f"{number} {word}" for word, number in counts.items())
    return f"{_quoted_command(verdict)} {result}" + (f" ({told})" if told else "")
