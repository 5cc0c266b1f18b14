"""What every source needs to know: where the work stands, and how to offer a text sentence by sentence."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from contexa._briefing.evidence import Evidence, LoggedStep, Work
from contexa._briefing.facts import Fact, Passage, Section
from contexa._calls import verdicts
from contexa._calls.verdicts import Job, Verdict
from contexa._sessions.session_digest import is_reply
from contexa._text import request_text, sentences
from contexa._text.excerpts import CountTokens
from contexa._text.sentences import Sentence

_LONGEST_SENTENCE = 400
_MOST_OFFERED = 100  # sentences of one text, since each that is tried lays the whole passage out again
_ANY_FOLDER = r"(?m)(?:\bcd |\bgit -C |^workdir: )[\"']?((?:/|~|\.\./)[^\s\"';]*)"
_WORKING_FOLDER = r"(?m)\bcd (/[\w./-]+) && |^workdir: (/[\w./-]+)$"


class Scene:
    def __init__(self, evidence: Evidence, budget: int, count: CountTokens) -> None:
        self.evidence, self.work, self.budget, self.count = evidence, evidence.work, budget, count
        self._asked_at = [request.position for request in self.work.requests]
        self.replied_at = _places_of_replies(self.work)
        commits = [logged.position - 0.5 for logged in self.work.commits if not logged.commit.has_summary]
        self.last_told_at = max([*commits, *self.replied_at], default=-1)  # the steps before this were summed up
        self.verdicts = _verdicts_of(self.work.steps)
        self.folder = _folder_of(evidence)
        self.task = _task_in_hand(self.work.requests)
        self.task_at = self.task.position if self.task else -1

    def turns_back(self, position: float) -> int:
        """How many requests have come since."""
        return len(self._asked_at) - bisect_right(self._asked_at, position)

    def nearness(self, position: float) -> float:
        """How recent a place is: 1 for the last step, and less with each step and each request since."""
        steps_back = max(0, self.work.end - 1 - position)
        return 1 / (1 + steps_back / 60) / (1 + self.turns_back(position) / 4)

    def section_at(self, position: float) -> Section:
        return Section.EARLIER if self.turns_back(position) else Section.SINCE

    def relative(self, text: str) -> str:
        """The text with its paths relative to the project."""
        folder = self.folder
        if not folder or folder not in text:
            return text
        return re.sub(rf"(?<![\w/.-]){re.escape(folder)}/(?=[\w.])", "", text.replace(f"cd {folder} && ", ""))

    def ran_elsewhere(self, logged: LoggedStep) -> bool:
        """Whether a command names a folder outside the project to run in."""
        places = re.findall(_ANY_FOLDER, logged.step.action[:2000])
        return any(not f"{place}/".startswith(f"{self.folder}/") for place in places)

    def sentences_of(self, text: str) -> list[Sentence]:
        longest = min(_LONGEST_SENTENCE, self.budget)
        return [
            each if len(each.text) <= longest else each._replace(text=_both_ends(each.text, longest))
            for each in sentences.split(self.relative(text))
        ]


def _places_of_replies(work: Work) -> set[float]:
    """Where in the log the agent replied.

    A commit lies between two steps. Version 2.0.0 stored the reasoning just before one as a reply too.
    """
    endings = {each.position - 0.5 for each in work.commits if each.commit.is_automatic and is_reply(each.commit)}
    steps = (each.position for each in (*work.older_steps, *work.steps) if each.step.kind == "reply")
    return endings | {position for position in steps if position + 0.5 not in endings}


def _verdicts_of(steps: list[LoggedStep]) -> list[tuple[LoggedStep, Verdict]]:
    """A result from the background belongs to the step that started the run, since it knows no later edit."""
    found: dict[tuple[int, str], tuple[LoggedStep, Verdict]] = {}
    jobs: list[tuple[LoggedStep, Job]] = []
    for logged in steps:
        own = verdicts.of(logged.step)
        found |= {(logged.position, each.kind): (logged, each) for each in own}
        for start, job in jobs:
            for later in verdicts.of_job(job, logged.step):
                key = start.position, later.kind
                found[key] = start, verdicts.updated(found[key][1], later)
        if own and (started := verdicts.job_of(logged.step)):
            jobs.append((logged, started))
    return list(found.values())


def _both_ends(text: str, length: int) -> str:
    """The first and last words of a very long sentence. It is often an error, which names its cause last."""
    return f"{sentences.clipped(text, length * 2 // 3)} {text[-(length // 3) :].partition(' ')[2]}".rstrip()


def _folder_of(evidence: Evidence) -> str:
    """The folder that paths are relative to. A run that has no session shows it only by where its commands ran."""
    if session := evidence.work.session:
        return (session.worktree or evidence.folder).rstrip("/")
    places = (re.search(_WORKING_FOLDER, each.step.action[:2000]) for each in evidence.work.steps)
    folder, uses = next(iter(Counter(place[1] or place[2] for place in places if place).most_common(1)), ("", 0))
    is_inside = folder.startswith(evidence.folder)
    return (folder if uses > 2 and not is_inside else evidence.folder).rstrip("/")


def _task_in_hand(asked: list[LoggedStep]) -> LoggedStep | None:
    """The last request that stands by itself."""
    standing = (each for each in reversed(asked) if not request_text.is_follow_up(each.step.observation))
    return next(standing, asked[0] if asked else None)


def offered(passage: Passage, worths: Sequence[float], reason: str, room: float) -> Iterator[Fact]:
    """A fact for each sentence. Worth halves after the best `room` characters, so that no one text takes all."""
    needed = sentences.needed_before(passage.parts)
    taken = 0
    for index in sorted(range(len(worths)), key=lambda index: -worths[index])[:_MOST_OFFERED]:
        text = passage.parts[index].text
        if not worths[index] or (
            text.endswith(":") and sentences.leads_a_list(passage.parts[index]) and index + 1 < len(worths)
        ):
            continue  # such a line comes with what stands under it
        yield Fact(passage, (*needed[index], index), worths[index] / (1 + taken / room), reason, may_repeat=True)
        taken += len(text)
