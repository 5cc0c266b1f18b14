"""The words by which a request is compared with sessions and notes.

Search keeps every word, since whoever searches chose them. A request is not a query: most of its words are manners
and routine, which would make "please review and push the changes" resemble half of all sessions.
"""

import re
from collections import Counter

_GRAMMAR = """about after again all also am an and any are aren as at be because been before being between both but by
can could did didn do does doesn doing don during each for from had has have having he her here him his how if in into
is isn it its just ll me might more most my no not now of on once only or other our out over own re she should so some
still such than that the their them then there these they this those through to too under until up ve very was we were
what when where which while who why will with would you your"""
_MANNERS = """ok okay yes yeah yep please thanks thank let lets go ahead look take good great nice fine get make need
want think like one sure see way maybe well use using try seem sound done next thing"""
_ROUTINE = """review change branch main master commit push pull pr prs merge rebase fix update check run test fail error
issue comment address continue resume implement following plan add new file code work http https com github hub www"""
_ENDINGS = "ing", "ed", "es", "s", "e"
_LONGEST_WORD = 40
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def _stem(word: str) -> str:
    if word.endswith(_ENDINGS) and not word.endswith("ss"):
        for ending in _ENDINGS:
            if word.endswith(ending) and len(word) - len(ending) >= 3:
                return word.removesuffix(ending)
    return word


_IGNORED = frozenset(map(_stem, f"{_GRAMMAR} {_MANNERS} {_ROUTINE}".split())) - {"not", "her", "on"}
_IGNORED_AS_WRITTEN = frozenset(_GRAMMAR.split())  # "notes" is no form of "not"


def count(text: str) -> Counter[str]:
    """How often each telling word occurs. `maxRetries` and `max_retries` count as their parts and as one whole."""
    counts: Counter[str] = Counter()
    for token, times in Counter(re.findall(r"\w+", text)).items():
        for word in _words_of(token):
            counts[word] += times
    return counts


def _words_of(token: str) -> list[str]:
    if not token.isascii() and _is_unspaced(token):
        pairs = (token[at : at + 2] for at in range(len(token) - 1))
        names = [word for name in re.findall(r"\w+", token, re.ASCII) for word in _words_of(name)]
        return [pair for pair in pairs if not min(pair).isascii()] + names
    if len(token) > _LONGEST_WORD:
        return []
    parts = (token if token.islower() else _HUMP.sub("_", token).lower()).strip("_").split("_")
    stems = [_stem(part) for part in parts if len(part) > 1 and part not in _IGNORED_AS_WRITTEN]
    words = [stem for stem in stems if stem not in _IGNORED]
    return [*words, "".join(parts)] if len(parts) > 1 else words


def _is_unspaced(token: str) -> bool:
    """Whether it is in a script, such as Thai or Chinese, that puts no space between words."""
    last = max(token)
    return "\u0e00" <= last <= "\u109f" or last >= "\u3040"
