"""Which sessions and notes bear on a request. Wrong memory is worse than none, so the usual answer is none.

A session that the request names, as by its git commit or pull request, needs no score. Any other's is the cosine
between its words and the request's, weighted by TF-IDF. It gains if the request speaks of the files that the session
changed, and a little if the session is recent, or changed the same files as others that resemble the request. It loses
if the session did little.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice

from contexa._catalogue.entries import Digest, Vocabulary
from contexa._catalogue.tables import Catalogue
from contexa._text import links, topics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._notes.note import Note

FLOOR = 0.245
FEWEST_SHARED_WORDS = 3
_LOW_FLOOR, _CLEAR_LEAD, _SHARE_OF_TITLE = 0.17, 2, 0.5  # less is needed if no other session comes near
_SECOND_FLOOR, _NEARLY_AS_GOOD = 0.4, 0.9  # a second session needs this score, this share of the best one's,
_SAME_FILES = 0.5  # and less than this overlap with its files
_RARITY_POWER = 0.6  # in a project of few sessions, a rare word is often just an unusual way to say something
_LONG_REQUEST, _TITLE_WEIGHT, _CODE_WEIGHT = 300, 0.2, 0.2  # characters; what its title and its names from code add
_WITHOUT_PATHS = 0.8  # what the likeness of words is worth where paths cannot bear it out
_NAMED_FILES_WEIGHT, _SUPPORT_WEIGHT, _RECENCY_WEIGHT = 0.35, 0.1, 0.2
_CAME_TO_NOTHING, _LEAST_SUBSTANCE, _MOST_SUBSTANCE = 0.5, 0.75, 1.1
_PLAINLY_ENGLISH = 0.9  # the share of a request's words that are in ASCII, and routine in no other language
_CANDIDATES, _RECENT = 10, 30
_MOST_LINKS = 3  # a request that names more sessions has pasted a list, such as git's log
_MOST_USES_READ = 4000  # bounds the time, however many sessions there are
_UNSEEN_SESSIONS = 5  # in a young project every word would seem common, so pretend that there are a few more
_REQUEST_START, _REQUEST_END = 6000, 1000  # characters
_NOTE_FLOOR, _MOST_OF_A_NOTE = 0.25, 0.6


class Candidate:
    """A session that resembles a request."""

    def __init__(self, digest: Digest, score: float, shared_words: list[str], *, is_specific: bool) -> None:
        self.digest, self.score, self.paths = digest, score, digest.paths
        self.shared_words = shared_words  # those that count most first
        self.is_specific = is_specific  # the request shares enough words with it, or names a file that it changed

    def overlap(self, other: "Candidate") -> float:
        """How far two sessions changed the same files, from 0 to 1."""
        shared = len(self.paths & other.paths)
        return shared / math.sqrt(len(self.digest.files) * len(other.digest.files)) if shared else 0


class Request:
    """A request's words, weighted by how rare they are in this project."""

    def __init__(self, text: str, catalogue: Catalogue) -> None:
        if len(text) > _REQUEST_START + _REQUEST_END:
            text = f"{text[:_REQUEST_START]} {text[-_REQUEST_END:]}"
        self.text, self._catalogue = text, catalogue
        self._size = catalogue.size() + _UNSEEN_SESSIONS
        counts = self._without_routine(every_word := topics.count(text))
        self._is_english = sum(map(str.isascii, counts)) >= len(every_word) * _PLAINLY_ENGLISH
        self._sessions_using = catalogue.sessions_using(counts)
        self.weights = self._weighted(counts)
        tokens = {token.strip(".") for token in re.findall(r"[\w.-]+", text, re.ASCII)}
        self._file_names = {token for token in tokens if "." in token and token.rpartition(".")[2][:1].islower()}
        self._title = counts
        if len(text) > _LONG_REQUEST:
            self._title = self._without_routine(topics.count(topics.title_of(text)))
            self._stress(self._title, _TITLE_WEIGHT)
            self._stress(topics.count(" ".join(self._file_names | {*filter(topics.is_compound, tokens)})), _CODE_WEIGHT)

    def _without_routine(self, counts: Counter[str]) -> Counter[str]:
        """The words without the routine ones of the request's language.

        One word does not tell a request's language: "font" is routine in French.
        """
        characters = {each for word in counts if not word.isascii() for each in word}
        routine = max(self._catalogue.routine_among(counts.keys() | characters), key=len, default=set[str]())
        return topics.without(counts, routine) if len(routine) > 1 else counts

    def _stress(self, part: Mapping[str, int], share: float) -> None:
        """Give more weight to the words of one part of the request."""
        extra = self._weighted({word: count for word, count in part.items() if word in self.weights})
        self.weights = _of_unit_length({word: old + share * extra.get(word, 0) for word, old in self.weights.items()})

    def _weighted(self, counts: Mapping[str, int]) -> dict[str, float]:
        uses, size = self._sessions_using.get, self._size
        return _of_unit_length({word: _weight(count, uses(word, 0), size) for word, count in counts.items()})

    def _shares(self, counts: Mapping[str, int]) -> dict[str, float]:
        """What each word adds to the cosine between the request and these counts."""
        return {
            word: self.weights[word] * each for word, each in self._weighted(counts).items() if word in self.weights
        }

    def _look_up(self, others: Collection[Collection[str]]) -> None:
        self._sessions_using |= self._catalogue.sessions_using(set[str]().union(*others) - self.weights.keys())

    def _rarest_words(self) -> dict[str, float]:
        chosen, uses = {}, 0
        for word in sorted(self.weights.keys() & self._sessions_using.keys(), key=self._sessions_using.__getitem__):
            if uses > _MOST_USES_READ:
                break
            chosen[word] = self.weights[word] * _weight(1, self._sessions_using[word], self._size)
            uses += self._sessions_using[word]
        return chosen

    def linked(self, own_session: str) -> list[tuple[Digest, str]]:
        """The sessions that it names, each with the name. Of several with one name, it means the last that did work."""
        names, found = links.in_request(self.text), dict[str, tuple[Digest, str]]()
        known = self._catalogue.links_among(names)
        for key in filter(known.__contains__, names):
            others = [each for each in islice(self._catalogue.linked(key), _CANDIDATES) if each.id != own_session]
            if best := max(others, key=lambda each: (bool(each.files), each.is_work), default=None):
                found.setdefault(best.ref, (best, names[key]))
            if len(found) > _MOST_LINKS:
                return []
        return list(found.values())

    def candidates(self, own_session: str) -> list[Candidate]:
        """The few sessions that resemble it most, best first, however little that is."""
        rarest = self._rarest_words()
        found = self._catalogue.best_for(rarest, _CANDIDATES) if rarest else []
        found = [(digest, vocabulary) for digest, vocabulary in found if digest.id != own_session]
        self._look_up([counts for _, vocabulary in found for counts in vocabulary])
        recency = {ref: 1 / (1 + later / 3) for later, ref in enumerate(self._catalogue.latest_refs(_RECENT))}
        alike = [self._candidate(digest, vocabulary, recency.get(digest.ref, 0)) for digest, vocabulary in found]
        support = [sum(other.score * each.overlap(other) for other in alike if other is not each) for each in alike]
        for each, total in zip(alike, support, strict=True):
            each.score += total * _SUPPORT_WEIGHT
        return sorted(alike, key=lambda each: (each.score, each.digest.ended), reverse=True)

    def _candidate(self, digest: Digest, vocabulary: Vocabulary, recency: float) -> Candidate:
        shares = self._shares(vocabulary.words)
        by_words, by_paths = sum(shares.values()), sum(self._shares(vocabulary.path_words).values())
        likeness = (by_words + by_paths) / 2
        if not (digest.files and self._is_english):  # as paths mostly are
            likeness = max(likeness, by_words * _WITHOUT_PATHS)
        names = {path.rpartition("/")[2] for path in digest.paths}
        named = len(names & self._file_names) / math.sqrt(len(names) * len(self._file_names) or 1)
        score = likeness + min(likeness, _NAMED_FILES_WEIGHT * named)  # every project has a README.md
        return Candidate(
            digest=digest,
            score=score * _substance(digest) * (1 + _RECENCY_WEIGHT * recency),
            shared_words=sorted(shares, key=shares.__getitem__, reverse=True),
            is_specific=len(shares) >= FEWEST_SHARED_WORDS or len(shares) == len(self.weights) > 1 or named > 0,
        )

    def chosen(self, candidates: list[Candidate]) -> list[Candidate]:
        """The best, if it is good enough; and a second, if that is nearly as good and was about other files."""
        floor = _LOW_FLOOR if self._has_clear_lead(candidates) else FLOOR
        good = [each for each in candidates if each.score >= floor and each.is_specific]
        good = [each for each in good if each.digest.is_work] or good
        if len(good) > 1 and good[1].score >= max(_SECOND_FLOOR, _NEARLY_AS_GOOD * good[0].score):
            return good[:2] if good[0].overlap(good[1]) < _SAME_FILES else good[:1]
        return good[:1]

    def _has_clear_lead(self, candidates: list[Candidate]) -> bool:
        """Whether the best has much of the request, or of a long one's title, and no other comes near it."""
        if not candidates or any(each.score * _CLEAR_LEAD > candidates[0].score for each in candidates[1:]):
            return False
        shared = len(self._title.keys() & candidates[0].shared_words)
        return shared >= max(FEWEST_SHARED_WORDS, len(self._title) * _SHARE_OF_TITLE)

    def notes(self) -> "list[Note]":
        """The notes that bear on it, best first: it names one of their paths, or shares much of their wording."""
        notes = self._catalogue.notes_with(lambda words, paths: self._shares_words(words) or self._has_path_of(paths))
        close = [note for note in notes if self._shares_words(note.words)]
        self._look_up([note.words for note in close])
        scores = {}
        for note in close:
            theirs = self._weighted(dict.fromkeys(note.words, 1))
            shared = self.weights.keys() & theirs.keys()
            likeness = sum(self.weights[word] * theirs[word] for word in shared)
            # A long request resembles no single sentence, even one that it contains.
            if likeness >= _NOTE_FLOOR or sum(theirs[word] ** 2 for word in shared) >= _MOST_OF_A_NOTE:
                scores[note.ref] = likeness
        scores |= {note.ref: 1 for note in notes if self._has_path_of(note.paths)}
        return sorted((note for note in notes if note.ref in scores), key=lambda note: -scores[note.ref])

    def _shares_words(self, words: Collection[str]) -> bool:
        return len(self.weights.keys() & words) > 1

    def _has_path_of(self, paths: Collection[str]) -> bool:
        return any(path in self.text and ("/" in path or "." in path) for path in paths)


@functools.lru_cache(1024)
def _weight(count: int, uses: int, sessions: int) -> float:
    """The weight of a word that a text has `count` times, and `uses` of all sessions have."""
    return (1 + math.log(count)) * math.pow(math.log(sessions / (uses + 0.5)), _RARITY_POWER)


def _of_unit_length(weights: dict[str, float]) -> dict[str, float]:
    length = math.hypot(*weights.values())
    return {word: weight / length for word, weight in weights.items()}


def _substance(digest: Digest) -> float:
    """The weight of a session for how much it did.

    A slight session has few words, so it resembles a request easily, and has the least to tell.
    """
    if not (digest.answered or digest.files):
        return _CAME_TO_NOTHING
    return min(_MOST_SUBSTANCE, _LEAST_SUBSTANCE + math.log1p(digest.file_count) / 6)
