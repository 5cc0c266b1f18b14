"""Finds what the user keeps asking for, by counting and with no model.

A preference is a short order that comes back in other sessions. A subject of work comes back too, but inside longer
sentences that otherwise differ. So a pair of words counts for more the more of its clause it is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contexa._learning import foreign_words, gists
from contexa._learning.statements import Statement, sessions_of
from contexa._learning.suggestion import Suggestion, ref_of
from contexa._text import topics, words
from contexa._text.safe_text import flat

_FEWEST_SESSIONS = 3  # two may be one task that was carried on
_LEAST_WEIGHT = 2.0  # as much as two clauses that say nothing else
_MOST, _LONGEST_CLAUSE, _FARTHEST = 10, 200, 2
# Not `sentences.of_line`: a quotation needs its exact place, and people also end a typed order with "...".
_SENTENCE = r"(?:[^.!?\n。！？]|[.!?](?=\S))+[.!?。！？]*"
_BETWEEN_CLAUSES = rf"(?i)[,;:](?=\s+(?!\s|not ))|[，；]|\s[-–—]\s|\s(?:and|but|then|so|because)\s|{foreign_words.AND}"
_MANNERS = (
    r"(?i)(?:\W*\b(?:ok(?:ay)?|ye(?:s|ah|p)|and|but|also|then|now|so|please|pls|maybe|just|again|let['’]?s"
    r"|(?:can|could|would|will) (?:you|we)|i(?: want|['’]d like| need) you to|remember to|make sure to)\b,?\s+)*"
)
# A clause that starts so asks for an answer or reports something, and gives no order.
_NO_ORDER = (
    r"(?i)(?:why|what|how|where|wh(?:o|ich)|is|are|was|were|does|did|do (?:you|we|i)|ha(?:s|ve)|should|if|it|th(?:is|at"
    r"|ere|ese)|i(?! (?:want|prefer|like|do not|don['’]?t (?:want|like))))\b|[/$]"
    rf"|{foreign_words.WHY}"
)
_REPORT = r"(?i)^(?!.*\b(?:should|must|sure|ensure|always|never|when|if)\b).*\b(?:is|are|was|were|there['’]?s|still)\b"
_STANDING_CHOICE = r"(?i)(?:always|never|only|do not|don['’]?t) use\b"  # which one word completes, as a tool's name
_FOR_NOW = r"(?i)\b(?:yet|for now|this time)\b"
# Steering git or the agent is the work itself, and the user chooses its moment.
_STEERING = frozenset(
    gists.terms("open create back latest current switch checkout origin start put resolve conflict deploy staging")
    + gists.terms("restart dev server explain phase step same nothing happens")
)
_OCCASIONS = {"git commit": r"\bcommit", "git push": r"\bpush", "gh pr create": r"\b(?:open|create|make)\b.*\bpr\b"}


class _Clause(NamedTuple):
    quote: Statement
    order: str  # without the manners before it
    terms: tuple[str, ...]
    request: Statement


def suggestions(statements: list[Statement], elsewhere: Sequence[Statement] = ()) -> list[Suggestion]:
    """What recurs, the best first. What was typed in other projects adds weight, and is never quoted."""
    own = set(statements)
    groups: dict[tuple[str, ...], list[_Clause]] = defaultdict(list)
    for clause in (clause for each in _without_resent([*statements, *elsewhere]) for clause in _clauses(each)):
        for key in _keys(clause):
            groups[key].append(clause)
    recurring = (key for key, group in groups.items() if len(group) >= _FEWEST_SESSIONS)
    weights = {key: _weight(groups[key]) for key in recurring if not _is_reversed(key, groups)}
    found, taken = list[Suggestion](), set[_Clause]()
    for key in sorted(weights, key=lambda key: (-weights[key], key)):
        group = [clause for clause in groups[key] if clause not in taken]
        here = [clause for clause in group if clause.request in own]
        if here and len(found) < _MOST and len(group) * 2 > len(groups[key]) and _weight(group) >= _LEAST_WEIGHT:
            found.append(_suggestion(key, here))
            taken.update(group)
    return found


def _without_resent(statements: list[Statement]) -> list[Statement]:
    """The statements, oldest first. A long request that comes again word for word is a retry, and counts once."""
    first: dict[object, Statement] = {}
    for each in sorted(statements):
        first.setdefault(each.words if len(each.words) > _LONGEST_CLAUSE else each, each)
    return list(first.values())


def orders_in(statements: list[Statement]) -> set[str]:
    """The clauses that may tell an agent to do something."""
    return {clause.order for each in statements for clause in _clauses(each)}


def _clauses(statement: Statement) -> Iterator[_Clause]:
    for sentence in re.finditer(_SENTENCE, statement.words):
        start = sentence.start()
        if re.match(_NO_ORDER, _without_manners(sentence[0])) and sentence[0].endswith("?"):
            continue
        for piece in re.split(_BETWEEN_CLAUSES, sentence[0]):
            start = statement.words.index(piece := piece.strip(), start)
            order = _without_manners(piece)
            if len(piece) <= _LONGEST_CLAUSE and _may_be_a_preference(order):
                yield _Clause(statement.part(start, start + len(piece)), order, _terms(order), statement)
            start += len(piece)


def _may_be_a_preference(order: str) -> bool:
    return not (re.match(_NO_ORDER, order) or re.match(_REPORT, order) or re.search(_FOR_NOW, order))


def _without_manners(text: str) -> str:
    return re.sub(_MANNERS, "", text.strip().lstrip("-* "), count=1)


def _terms(order: str) -> tuple[str, ...]:
    """An order's terms. A name such as `git-sync` is one, or it would pass for a pair that recurs."""
    names = (gists.terms(word) for word in order.split())
    return tuple(dict.fromkeys(term for name in names for term in (["".join(name)] if _is_name(name) else name)))


def _is_name(parts: tuple[str, ...]) -> bool:
    return bool(parts) and all(map(str.isascii, parts))


def _is_routine(term: str) -> bool:
    return topics.is_routine(term) or term in _STEERING


def _keys(clause: _Clause) -> set[tuple[str, ...]]:
    """Pairs of words that stand close. "Commit and push" recurs too, so one of the two must be more than routine."""
    terms, sign = clause.terms, "not" * gists.forbids(clause.order)
    pairs = [(word, other) for at, word in enumerate(terms) for other in terms[at + 1 : at + 1 + _FARTHEST]]
    if len(terms) == 1 and re.match(_STANDING_CHOICE, clause.order) and not _is_routine(terms[0]):
        return {(sign, *terms)}
    return {(sign, *sorted(pair)) for pair in pairs if sign or not all(map(_is_routine, pair))}


def _is_reversed(key: tuple[str, ...], groups: dict[tuple[str, ...], list[_Clause]]) -> bool:
    """Whether the opposite was said later."""
    opposite = groups.get(("" if key[0] else "not", *key[1:]))
    return bool(opposite and opposite[-1].quote > groups[key][-1].quote)


def _weight(group: list[_Clause]) -> float:
    shares: dict[str, float] = {}
    for clause in group:
        length = sum(0.5 if words.is_unspaced(term) else 1 for term in clause.terms)  # such pieces overlap
        shares[clause.quote.session] = max(shares.get(clause.quote.session, 0), 2 / max(length, 2))
    return sum(shares.values()) if len(shares) >= _FEWEST_SESSIONS else 0


def _suggestion(key: tuple[str, ...], group: list[_Clause]) -> Suggestion:
    """A group as a suggestion, worded as the clause that is most like the others."""
    uses = Counter(term for clause in group for term in clause.terms)
    typical = max(reversed(group), key=lambda clause: sum(uses[term] - len(group) / 2 for term in clause.terms))
    text = re.sub(r"(?: (?:then|too|please|as well|again))?[.?!。！？ ]*$", "", flat(typical.order), count=1)
    text = text[:1].upper() + text[1:] + "." * (not words.is_unspaced(text[-1:]))
    evidence = tuple({clause.quote.step: clause.quote for clause in group}.values())
    # What is mostly asked for along with a commit belongs before one.
    before = [
        command
        for command, occasion in _OCCASIONS.items()
        if len(sessions_of(each.quote for each in group if re.search(occasion, each.request.words.lower()))) * 2
        > len(sessions_of(evidence))
    ]
    return Suggestion(ref_of(" ".join(key), evidence[0]), text, evidence, tuple(before[:1]))
