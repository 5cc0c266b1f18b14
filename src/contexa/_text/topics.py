"""The words by which a request is compared with sessions and notes.

Search keeps every word, since whoever searches chose them. A request is not a query: most of its words are manners
and routine, which would make "please review and push the changes" resemble half of all sessions.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping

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
_LONGEST_NAME = 40  # a longer one is a key or an image, which would fall into many meaningless words
_HIRAGANA = "".join(map(chr, range(0x3041, 0x30A0)))  # in which Japanese writes its grammar
_PARTICLES = f"{_HIRAGANA}的了吗呢吧啊我你您他她它们这那把又也都很还是个一不을를"  # which next to no term has
# Stop lists leave these out: please, help, trouble, thanks, problem, fix, change and check.
_POLITE = "请帮 帮忙 麻烦 谢谢 问题 修复 修改 检查 해주세요 감사합니다 부탁드립니다 했습니다 문제 수정해 확인해"
_POLITE_PIECES = frozenset(word[at : at + 2] for word in _POLITE.split() for at in range(len(word) - 1))
_TITLE_LENGTH = 200


def count(text: str) -> Counter[str]:
    """How often each telling word occurs. `maxRetries` and `max_retries` count as their parts and as one whole."""
    names = Counter(re.findall(r"\w+", text, re.ASCII))
    if any(len(name) > _LONGEST_NAME for name in names):
        return count(re.sub(rf"(?a)\w{{{_LONGEST_NAME + 1},}}", " ", text))
    counts = Counter[str]()
    for word, times in Counter(words.in_pieces(words.split(text), 2)).items():
        stem = words.stem(word) if len(word) > 1 and word not in _IGNORED_WORDS else ""
        if stem not in _IGNORED_STEMS and stem.strip(_HIRAGANA):
            counts[stem] = counts.get(stem, 0) + times
    for name, times in names.items():
        if is_compound(name) and len(parts := words.split(name)) > 1:
            counts["".join(parts)] += times
    return counts


def is_compound(name: str) -> bool:
    """Whether a name may be made of several words, as those in code are."""
    return "_" in name or name[1:] != name[1:].lower()


def title_of(request: str) -> str:
    """A request's first line, or the heading that this introduces, as "Implement this plan:" does."""
    first, second, *_ = *filter(None, map(str.strip, request.split("\n", 8))), "", ""
    return (second if first.endswith(":") and second.startswith("#") else first)[:_TITLE_LENGTH]


def without(counts: Mapping[str, int], routine: Collection[str]) -> Counter[str]:
    """The counts less a language's routine words and, in a script without spaces, the pieces that hold a particle."""
    return Counter({word: times for word, times in counts.items() if not _is_among(word, routine)})


def _is_among(word: str, routine: Collection[str]) -> bool:
    """Whether a word is routine.

    Not every routine character counts, since most also make terms: 上传 is "upload", and 로그 is "log".
    """
    if word in routine or word.isascii():
        return word in routine
    return word in _POLITE_PIECES or any(each in _PARTICLES and each in routine for each in word)


def is_grammar(word: str) -> bool:
    return word in _IGNORED_WORDS


def is_routine(stem: str) -> bool:
    """Whether any session might use it, as it might "please" or "commit"."""
    return stem in _IGNORED_STEMS
