"""The sources of candidate facts. Each is a pure function of the evidence."""

from collections import Counter

from contexa._briefing.evidence import Evidence
from contexa._briefing.facts import Fact, Section, words_of
from contexa._briefing.sources import calls, commits, last_edits, names, project, requests, state, thoughts
from contexa._briefing.sources.scene import Scene
from contexa._text.excerpts import CountTokens
from contexa._text.request_text import content_words

_REQUEST_READ = 300  # characters; a long request shares some word with everything
_MOST_RAISED = 2.5


def candidates(evidence: Evidence, budget: int, count: CountTokens) -> list[Fact]:
    """Every fact that could be told, each with its worth. `selection` picks among them."""
    scene = Scene(evidence, budget, count)
    facts = [
        fact
        for source in (project, requests, commits, thoughts, calls, last_edits, state, names)
        for fact in source.facts(scene)
    ]
    return _raised_by_bearing(facts, scene)


def _raised_by_bearing(facts: list[Fact], scene: Scene) -> list[Fact]:
    """What was said earlier is worth more if it has a word of the request in hand that few other sentences have."""
    asked: set[str] = set()
    for request in filter(None, [scene.task, *scene.work.requests[-1:]]):
        asked |= words_of(" ".join(content_words(request.step.observation[:_REQUEST_READ])))
    shared = {
        index: asked & words_of(fact.text)
        for index, fact in enumerate(facts)
        if fact.may_repeat and fact.passage.section == Section.EARLIER
    }
    uses = Counter(word for words in shared.values() for word in words)
    for index, words in shared.items():
        if words:
            factor = min(_MOST_RAISED, 1 + sum(3 / (2 + uses[word]) for word in sorted(words)))
            fact = facts[index]
            facts[index] = fact._replace(worth=fact.worth * factor, reason=f"{fact.reason}, with words of the request")
    return facts
