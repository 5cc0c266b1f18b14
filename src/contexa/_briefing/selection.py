"""Choosing the facts that a budget allows, and saying why. The same facts and budget always give the same choice."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from contexa._briefing import layout
from contexa._briefing.facts import LEAST_WORTH, Fact, Passage, Section, words_of
from contexa._text.excerpts import CountTokens, counted
from contexa._text.safe_text import flat
from contexa._text.sentences import clipped

_TYPICAL_LENGTH, _RUNNERS_UP = 120, 10
_MISSES = 30  # facts that do not fit, before the briefing is taken to be full


class ChosenFact(NamedTuple):
    fact: Fact
    tokens: int  # what it added, with its passage's lead and its section's heading if it was their first


def choose(facts: Sequence[Fact], budget: int, count: CountTokens) -> list[ChosenFact]:
    """The facts that are worth most for their length, best first, for as long as the rendered text fits."""
    queue = [(-_priority(fact), index) for index, fact in enumerate(facts) if fact.worth >= LEAST_WORTH]
    heapq.heapify(queue)
    chosen: list[ChosenFact] = []
    shown: dict[Passage, tuple[set[int], int]] = {}  # the parts of each passage, and their tokens
    sections: set[Section] = set()
    said: set[str] = set()
    room, misses = budget, 0
    while queue and misses < _MISSES:
        _, index = heapq.heappop(queue)
        fact = facts[index]
        parts, before = shown.get(fact.passage, (set(), 0))
        words = words_of(" ".join(fact.passage.parts[at].text for at in fact.parts if at not in parts) or fact.text)
        priority = _priority(fact) * (_novelty(words, said) if fact.may_repeat else 1)
        if priority < LEAST_WORTH:
            continue
        if queue and priority < -queue[0][0]:  # what was chosen meanwhile has said some of it
            heapq.heappush(queue, (-priority, index))
            continue
        if fact.parts and parts.issuperset(fact.parts):
            continue  # it came with another fact
        parts = parts.union(fact.parts)
        after = count(layout.passage_text(fact.passage, parts))
        tokens = after - before
        if fact.passage.section not in sections:
            tokens += count(layout.heading_text(fact.passage.section))
        if tokens > room:
            misses += 1
            continue
        chosen.append(ChosenFact(fact, tokens))
        shown[fact.passage] = parts, after
        sections.add(fact.passage.section)
        said |= words
        room -= tokens
    # The counts of the passages need not add up to that of the whole, and the budget is on the whole.
    while chosen and count(layout.render(choice.fact for choice in chosen)) > budget:
        chosen.pop()
    return chosen


def _priority(fact: Fact) -> float:
    """A fact's worth for its size. A long sentence usually says more than a short one, though not in proportion."""
    if not fact.may_repeat:
        return fact.worth
    return float(fact.worth * min(1, _TYPICAL_LENGTH / max(1, len(fact.text))) ** 0.3)


def _novelty(words: set[str], said: set[str]) -> float:
    return len(words - said) / len(words) if words else 0.5


def explain(facts: Sequence[Fact], chosen: Sequence[ChosenFact], budget: int) -> str:
    """The briefing, with a row under each passage for each of its facts: rank, worth, tokens and reason."""
    ranked: dict[Passage, list[tuple[int, ChosenFact]]] = {}
    for rank, choice in enumerate(chosen, 1):
        ranked.setdefault(choice.fact.passage, []).append((rank, choice))
    text, section = "", None
    for passage in layout.in_order(ranked):
        if passage.section != section:
            text += layout.heading_text(section := passage.section)
        text += layout.passage_text(passage, {part for _, choice in ranked[passage] for part in choice.fact.parts})
        for rank, (fact, tokens) in ranked[passage]:
            which = f": {clipped(flat(fact.text), 40)}" if len(ranked[passage]) > 1 and fact.parts else ""
            text += f"    why: #{rank}, worth {fact.worth:.2f}, {counted(tokens, 'token')}, {fact.reason}{which}\n"
    taken = {(fact.passage, part) for fact, _ in chosen for part in (None, *fact.parts)}
    left_out = [fact for fact in facts if (fact.passage, fact.parts[-1] if fact.parts else None) not in taken]
    left_out.sort(key=lambda fact: -fact.worth)
    text += f"\nChose {len(chosen):,} of {len(facts):,} facts for a budget of {budget:,} tokens.\n"
    if left_out:
        text += "The worthiest of the rest, which did not fit or said little that was new:\n"
    for fact in left_out[:_RUNNERS_UP]:
        text += f"    worth {fact.worth:.2f}, {fact.reason}: {clipped(flat(fact.text), 80)}\n"
    return text.removeprefix("\n")
