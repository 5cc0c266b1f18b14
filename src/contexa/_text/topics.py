"""The words by which a request is compared with sessions and notes.

Search keeps every word, since whoever searches chose them. A request is not a query: most of its words are manners
and routine, which would make "please review and push the changes" resemble half of all sessions.
"""

import re
from collections import Counter

from contexa._text import words

_GRAMMAR = """about after again all also am an and any are aren as at be because been before being between both but by
can could did didn do does doesn doing don during each for from had has have having he her here him his how if in into
is isn it its just ll me might more most my no not now of on once only or other our out over own re she should so some
still such than that the their them then there these they this those through to too under until up ve very was we were
what when where which while who why will with would you your"""
_MANNERS = """ok okay yes yeah yep please thanks thank let lets go ahead look take good great nice fine get make need
want think like one sure see way maybe well use using try seem sound done next thing"""
_ROUTINE = """review change branch main master commit push pull pr prs merge rebase fix update check run test fail error
issue comment address continue resume implement following plan add new file code work http https com github hub www"""
_IGNORED_WORDS = frozenset(_GRAMMAR.split())
_IGNORED_STEMS = frozenset(map(words.stem, f"{_MANNERS} {_ROUTINE}".split()))
_BLOB = r"[A-Za-z0-9_]{41,}"  # such as a key or an image, which would fall into many meaningless words


def count(text: str) -> Counter[str]:
    """How often each telling word occurs. `maxRetries` and `max_retries` count as their parts and as one whole."""
    text = re.sub(_BLOB, " ", text)
    found = (word for word in words.in_pieces(words.split(text), 2) if len(word) > 1 and word not in _IGNORED_WORDS)
    counts = Counter(stem for stem in map(words.stem, found) if stem not in _IGNORED_STEMS)
    for name, times in Counter(re.findall(r"\w+", text, re.ASCII)).items():
        if len(parts := words.split(name)) > 1:
            counts["".join(parts)] += times
    return counts


def is_grammar(word: str) -> bool:
    return word in _IGNORED_WORDS


def is_routine(stem: str) -> bool:
    """Whether any session might use it, as it might "please" or "commit"."""
    return stem in _IGNORED_STEMS
