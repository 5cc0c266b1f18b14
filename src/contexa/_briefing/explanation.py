"""Saying why each line of a briefing is there, and what only just missed it."""

from collections.abc import Sequence

from contexa._briefing import layout
from contexa._briefing.facts import Fact, Passage
from contexa._briefing.selection import Choice
from contexa._text.excerpts import counted
from contexa._text.safe_text import flat
from contexa._text.sentences import clipped

_RUNNERS_UP = 10


def explain(facts: Sequence[Fact], chosen: Sequence[Choice], budget: int) -> str:
    """The briefing, with a row under each passage for each of its facts: rank, worth, tokens and reason."""
    ranked: dict[Passage, list[tuple[int, Choice]]] = {}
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
