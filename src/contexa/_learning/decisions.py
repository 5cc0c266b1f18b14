"""What the user has accepted or dismissed. It is all of learning that is stored for good, and it holds no text."""

from collections.abc import Iterable

from contexa._format.record_text import derived_id
from contexa._learning.statements import Statement
from contexa._learning.suggestion import Suggestion
from contexa._store import SHARED, Transaction

FOLDER = "decided"  # a document for each ref, so that clones never conflict


def add(tx: Transaction, ref: str, evidence: Iterable[Statement] = ()) -> None:
    """Store a decision, with where its quotations lie, since a suggestion may come again in other words."""
    rows = (f"{each.step} {each.start} {each.start + len(each.words)}\n" for each in evidence)
    tx.put(SHARED, f"{FOLDER}/{ref}", f"{ref}\n{''.join(rows)}")


def ref_of_rule(text: str) -> str:
    """What stands for an agent's rule, which would have a new ref each time that it was written."""
    return derived_id("rule", *text.casefold().split())


def has(tx: Transaction, ref: str) -> bool:
    return tx.get(SHARED, f"{FOLDER}/{ref}") is not None


def refs(tx: Transaction) -> set[str]:
    return set(tx.documents(SHARED, FOLDER))


def undecided(tx: Transaction, suggestions: list[Suggestion]) -> list[Suggestion]:
    """The suggestions not yet decided. A counted one goes too if a model's, earlier in the list, has its evidence."""
    decided = refs(tx)
    known = [_places(text) for text in tx.get_many(SHARED, [f"{FOLDER}/{ref}" for ref in decided]).values()]
    by_models, kept = list[dict[str, range]](), []
    for each in suggestions:
        places = {quote.step: range(quote.start, quote.start + len(quote.words)) for quote in each.evidence}
        others = known if each.proposed_by else known + by_models
        if each.ref not in decided and not any(_are_same(places, other) for other in others):
            kept.append(each)
        if each.proposed_by:
            by_models.append(places)
    return kept


def _places(text: str) -> dict[str, range]:
    rows = (row for row in map(str.split, text.splitlines()) if len(row) == 3 and "".join(row[1:]).isdecimal())
    return {step: range(int(start), int(end)) for step, start, end in rows}


def _are_same(one: dict[str, range], other: dict[str, range]) -> bool:
    """Whether most quotations of the smaller overlap the other's. A single one may hold two preferences."""
    shared = [step for step in one.keys() & other.keys() if set(one[step]) & set(other[step])]
    return len(shared) * 2 > min(len(one), len(other)) and (len(shared) > 1 or one == other)
