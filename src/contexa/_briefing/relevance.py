"""Which sessions and notes bear on a request. Wrong memory is worse than none, so the usual answer is none.

A session's score is the cosine between its words and the request's, weighted by TF-IDF. It gains if the session
changed the files that the request names, and a little if it changed the same files as others that resemble the request.
It loses if the session did little.
"""

import math
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from contexa._catalogue.entries import Digest
from contexa._catalogue.tables import Index
from contexa._notes.note import Note
from contexa._text import topics

FLOOR = 0.2
FEWEST_SHARED_WORDS = 3
_SECOND_FLOOR, _NEARLY_AS_GOOD = 0.35, 0.9  # a second session needs this score, this share of the best one's,
_SAME_FILES = 0.5  # and less than this overlap with its files
_NAMED_FILES_WEIGHT = 0.35
_CAME_TO_NOTHING, _LEAST_SUBSTANCE, _MOST_SUBSTANCE = 0.5, 0.75, 1.1
_CANDIDATES = 10
_MOST_USES_READ = 4000  # bounds the time, however many sessions there are
_UNSEEN_SESSIONS = 5  # in a young project every word would seem common, so pretend that there are a few more
_REQUEST_START, _REQUEST_END = 6000, 1000  # characters
_NOTE_FLOOR, _MOST_OF_A_NOTE = 0.25, 0.6


class Candidate(NamedTuple):
    digest: Digest
    score: float
    shared_words: list[str]  # those that count most first
    is_specific: bool  # the request shares enough words with it, or names a file that it changed


class Request:
    """A request's words, weighted by how rare they are in this project."""

    def __init__(self, text: str, index: Index) -> None:
        if len(text) > _REQUEST_START + _REQUEST_END:
            text = f"{text[:_REQUEST_START]} {text[-_REQUEST_END:]}"
        self.text, self._index = text, index
        self._size = index.size() + _UNSEEN_SESSIONS
        counts = topics.count(text)
        self._sessions_using = index.sessions_using(counts)
        self.weights = self._weighted(counts)
        tokens = (token.strip(".") for token in re.findall(r"[\w.-]+", text))
        self._file_names = {token for token in tokens if "." in token and token.rpartition(".")[2][:1].islower()}

    def _rarity(self, word: str) -> float:
        return math.log(self._size / (self._sessions_using.get(word, 0) + 0.5))

    def _weighted(self, counts: Mapping[str, int]) -> dict[str, float]:
        """Weights of unit length."""
        weights = {word: (1 + math.log(count)) * self._rarity(word) for word, count in counts.items()}
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}

    def _look_up(self, others: Collection[Collection[str]]) -> None:
        self._sessions_using |= self._index.sessions_using(set[str]().union(*others) - self.weights.keys())

    def _rarest_words(self) -> dict[str, float]:
        chosen, uses = {}, 0
        for word in sorted(self.weights.keys() & self._sessions_using.keys(), key=self._sessions_using.__getitem__):
            if uses > _MOST_USES_READ:
                break
            chosen[word] = self.weights[word] * self._rarity(word)
            uses += self._sessions_using[word]
        return chosen

    def candidates(self, own_session: str) -> list[Candidate]:
        """The few sessions that resemble it most, best first, however little that is."""
        rarest = self._rarest_words()
        found = self._index.best_for(rarest, _CANDIDATES) if rarest else []
        found = [(digest, counts) for digest, counts in found if digest.id != own_session]
        self._look_up([counts for _, counts in found])
        alike = [self._candidate(digest, counts) for digest, counts in found]
        support = [
            sum(other.score * overlap(each.digest, other.digest) for other in alike if other is not each)
            for each in alike
        ]
        alike = [
            each._replace(score=each.score + total / (_CANDIDATES - 1))
            for each, total in zip(alike, support, strict=True)
        ]
        return sorted(alike, key=lambda each: (each.score, each.digest.ended), reverse=True)

    def _candidate(self, digest: Digest, counts: Mapping[str, int]) -> Candidate:
        theirs = self._weighted(counts)
        shares = {word: weight * theirs[word] for word, weight in self.weights.items() if word in theirs}
        likeness, names = sum(shares.values()), {path.rpartition("/")[2] for path in digest.paths}
        named = len(names & self._file_names) / math.sqrt(len(names) * len(self._file_names) or 1)
        score = likeness + min(likeness, _NAMED_FILES_WEIGHT * named)  # every project has a README.md
        return Candidate(
            digest=digest,
            score=score * _substance(digest),
            shared_words=sorted(shares, key=shares.__getitem__, reverse=True),
            is_specific=len(shares) >= FEWEST_SHARED_WORDS or len(shares) == len(self.weights) > 1 or named > 0,
        )

    def notes(self, notes: list[Note]) -> list[Note]:
        """Those that bear on it, best first: it names one of their paths, or shares much of their wording."""
        close = [note for note in notes if len(self.weights.keys() & note.words) > 1]
        self._look_up([note.words for note in close])
        scores = {}
        for note in close:
            theirs = self._weighted(dict.fromkeys(note.words, 1))
            shared = self.weights.keys() & theirs.keys()
            likeness = sum(self.weights[word] * theirs[word] for word in shared)
            # A long request resembles no single sentence, even one that it contains.
            if likeness >= _NOTE_FLOOR or sum(theirs[word] ** 2 for word in shared) >= _MOST_OF_A_NOTE:
                scores[note.ref] = likeness
        scores |= {note.ref: 1 for note in notes if any(map(self._has_path, note.paths))}
        return sorted((note for note in notes if note.ref in scores), key=lambda note: -scores[note.ref])

    def _has_path(self, path: str) -> bool:
        return path in self.text and ("/" in path or "." in path)


def _substance(digest: Digest) -> float:
    """A slight session has few words, so it resembles a request easily, and has the least to tell."""
    if not (digest.answered or digest.files):
        return _CAME_TO_NOTHING
    return min(_MOST_SUBSTANCE, _LEAST_SUBSTANCE + math.log1p(digest.file_count) / 6)


def overlap(one: Digest, other: Digest) -> float:
    """How far two sessions changed the same files, from 0 to 1."""
    shared = len(one.paths & other.paths)
    return shared / math.sqrt(len(one.files) * len(other.files)) if shared else 0


def chosen(candidates: list[Candidate]) -> list[Candidate]:
    """The best, if it is good enough; and a second, if that is nearly as good and was about other files."""
    good = [each for each in candidates if each.score >= FLOOR and each.is_specific]
    good = [each for each in good if each.digest.is_work] or good
    if len(good) > 1 and good[1].score >= max(_SECOND_FLOOR, _NEARLY_AS_GOOD * good[0].score):
        return good[:2] if overlap(good[0].digest, good[1].digest) < _SAME_FILES else good[:1]
    return good[:1]
