"""Commits: milestones that someone made, the replies that ended turns, and summaries of all that came before."""

import re
from collections.abc import Iterator

from contexa._briefing import folds
from contexa._briefing.evidence import LoggedCommit
from contexa._briefing.facts import Fact, Passage, Section
from contexa._briefing.sources import thoughts
from contexa._briefing.sources.scene import Scene, offered
from contexa._format.records import Commit
from contexa._sessions import stored_sessions
from contexa._text import sentences
from contexa._text.safe_text import flat

_BEFORE_ALL_STEPS = -1e9
_WHAT_WAS_NEXT = r"(?i)\b(?:pending|next steps?|current work|in.progress|remaining|not yet|not been|still needs?)\b"


def facts(scene: Scene) -> Iterator[Fact]:
    commits, milestones_back = scene.work.commits, 0
    for back, logged in enumerate(reversed(commits)):
        commit = logged.commit
        order = logged.position - 0.5 - back / 1000  # after the last step before it, and after earlier commits
        if commit.is_hosts_summary:
            if not any(later.commit.is_hosts_summary for later in commits[len(commits) - back :]):
                yield from _hosts_summary(scene, logged, order)
        elif commit.is_fold:
            yield from _fold(scene, logged, order)
        elif commit.is_automatic:
            yield from _reply(scene, commit, order)
        else:
            lead = f"{flat(logged.stands_for)}, ending in " if logged.stands_for else ""
            worth = 0.7 if logged.stands_for else 2.5 / (1 + milestones_back / 1.5)
            yield from _milestone(scene, commit, scene.section_at(order), order, f"{lead}commit", worth)
            milestones_back += 1
    shown = {logged.commit.id for logged in commits}
    for back, commit in enumerate(reversed(scene.evidence.inherited)):
        if commit.id not in shown:
            lead = f"On `{flat(commit.branch)}`, before the fork: commit"
            worth = 2 / (1 + back + milestones_back)
            yield from _milestone(scene, commit, Section.EARLIER, _BEFORE_ALL_STEPS - back, lead, worth)


def _reply(scene: Scene, commit: Commit, order: float) -> Iterator[Fact]:
    who = f"Subagent `{flat(commit.merged_branch)}` answered" if commit.merged_branch else "replied"
    facts = list(thoughts.reply(scene, order, f"{_label(scene, commit)} {who}:", commit.contribution))
    if facts and commit.merged_branch:  # that it has answered matters, even if its words were repeated
        yield Fact(facts[0].passage, (0,), 0.3 * scene.nearness(order), "a subagent's answer")
    yield from facts


def _label(scene: Scene, commit: Commit) -> str:
    """A commit's ref, and all that should make a reader careful with it."""
    label, session = commit.ref, scene.work.session
    if session and commit.session not in ("", session.id):
        label += f" (by another session, {stored_sessions.ref_of(commit.session)})"
    if commit.is_teammates:
        label += " (a teammate's)"
    if commit.corrects:
        label += " (a correction)"
    if stale := scene.evidence.changed_since.get(commit.id):
        more = f" and {len(stale) - 1} more" if len(stale) > 1 else ""
        label += f" [{flat(stale[0])}{more} changed since]"
    return label


def _milestone(scene: Scene, commit: Commit, section: Section, order: float, lead: str, worth: float) -> Iterator[Fact]:
    if not commit.is_hosts_summary:
        text = re.sub(r"\AMerged branch (`.+?`) \(\d+ commits\)\. Contributions:", r"Merged \1:", commit.contribution)
        passage = Passage(section, order, f"{lead} {_label(scene, commit)}", scene.sentences_of(text))
        yield from _written_to_be_kept(passage, worth, "a commit")
    if commit.has_summary and not commit.is_hosts_summary:
        yield from _rolled_up(scene, commit, section, order)


def _rolled_up(scene: Scene, commit: Commit, section: Section, order: float) -> Iterator[Fact]:
    passage = Passage(section, order - 0.0005, f"Before {commit.ref}:", scene.sentences_of(commit.previous_summary))
    yield from _written_to_be_kept(passage, 2, "the summary that stands for all earlier commits")


def _written_to_be_kept(passage: Passage, worth: float, reason: str) -> Iterator[Fact]:
    if passage.parts:
        yield Fact(passage, (0,), worth, reason)
    yield from offered(
        passage, [worth * (0.5 + sentences.weight(part) / 2) for part in passage.parts], reason, room=500
    )


def _fold(scene: Scene, logged: LoggedCommit, order: float) -> Iterator[Fact]:
    """A fold's commit repeats its steps, so it matters only once they are too old to be read."""
    commit, section = logged.commit, scene.section_at(order)
    if commit.has_summary:
        yield from _rolled_up(scene, commit, section, order)
    text, _, summary = commit.contribution.partition(folds.SUMMARY_LEAD)
    every_fold = (each for each in scene.work.commits if each.commit.is_fold)
    summed_up = [each for each in every_fold if folds.SUMMARY_LEAD in each.commit.contribution]
    if summary and logged is summed_up[-1]:
        passage = Passage(section, order, f"Up to {commit.ref}:", scene.sentences_of(summary))
        yield from _written_to_be_kept(passage, 2, "the summary of this conversation")
    if not scene.work.steps or logged.position <= scene.work.steps[0].position:
        passage = Passage(section, order, f"commit {commit.ref}", scene.sentences_of(text))
        worth = 0.2 + scene.nearness(order)
        yield from offered(passage, [worth * sentences.weight(part) for part in passage.parts], "a fold's commit", 500)


def _hosts_summary(scene: Scene, logged: LoggedCommit, order: float) -> Iterator[Fact]:
    """The parts of a host's summary that still hold. What it says is still to do does not, once work has gone on."""
    # It opens with a preamble and the model's own notes, and closes with orders to that model.
    text = re.split(r"(?m)^Summary:$", logged.commit.previous_summary)[-1]
    text = re.split(r"\n(?:If you need specific details|Please continue the conversation)", text)[0]
    parts = scene.sentences_of(text)
    has_gone_on = any(
        each.position >= logged.position and each.call.kind in ("edit", "run") for each in scene.work.steps
    )
    worths, is_under_next = [], False
    for part in parts:
        is_next = bool(re.search(_WHAT_WAS_NEXT, part.text))
        if part.is_heading or (part.text[0].isdigit() and part.text.endswith(":")):
            is_under_next = is_next
        weight = 0.1 + sentences.weight(part) + (0.4 if re.search(r'(?i)\buser\b|^"', part.text) else 0)
        if is_next or is_under_next:
            weight = 0 if has_gone_on else weight * 2
        worths.append(weight * 0.7 * scene.nearness(order))
    passage = Passage(scene.section_at(order), order, f"{logged.commit.ref} summary at compaction:", parts)
    yield from offered(passage, worths, "the host's summary", room=1000)
