"""The secrets that a session has shown so far, kept as fingerprints by which a later hook finds them in any text.

A fingerprint is a value's length, the lowest bit of its first few bytes, a salt and 32 bits of a hash. The bits let
a plain search find the few places that are worth hashing. The hash is too short to single out a strong value.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from contexa._home.folder import Folder
from contexa._text.short_keys import short_key
from contexa.errors import Damaged

FOLDER = ".local/fingerprints"
_KEPT_SECONDS = 90 * 24 * 3600
# Each value costs one search of every later text. The first limit keeps one dump from pushing out all the others.
_MOST_FROM_A_TEXT, _MOST = 100, 300
_BITS, _SALT, _LONGEST_LINE = 16, 8, 48
_LOWEST_BIT = b"01" * 128
_SHORT = 12  # a shorter value can be the start of another word by chance


class KnownSecrets:
    """The secrets that a session has shown, by which their repeats are found.

    Without a `gcc_dir`, they last only as long as this object. Callers that have no session share one list.
    """

    def __init__(self, gcc_dir: str = "", session: str = "") -> None:
        self._gcc_dir, self._name = gcc_dir, short_key(session)
        self._salt = self._name.encode()[:_SALT].ljust(_SALT, b"0")
        self._fingerprints = dict.fromkeys(self._saved(self._name) if gcc_dir else ())

    def add(self, values: Iterable[str]) -> None:
        encoded = (_one_byte_each(value) for value in islice(dict.fromkeys(values), _MOST_FROM_A_TEXT))
        self._keep([(len(data), data[:_BITS].translate(_LOWEST_BIT), _hash(self._salt, data)) for data in encoded])

    def inherit(self) -> None:
        """Begin a fork with the latest of all sessions' values, since a client does not say which is its parent."""
        if self._fingerprints:
            return
        try:
            lists = sorted(os.scandir(f"{self._gcc_dir}/{FOLDER}"), key=lambda entry: entry.stat().st_mtime)
        except OSError:
            return
        self._keep([*dict.fromkeys(each for entry in lists for each in self._saved(entry.name))][-_MOST:])

    def _keep(self, found: list[tuple[int, bytes, bytes]]) -> None:
        if new := [fingerprint for fingerprint in found if fingerprint not in self._fingerprints]:
            self._fingerprints = dict.fromkeys([*self._fingerprints, *new][-_MOST:])
            if os.path.isdir(self._gcc_dir):
                self._save(b"".join(b"%d %s %s\n" % fingerprint for fingerprint in new))

    def spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._fingerprints:
            return
        data = _one_byte_each(text)
        lowest_bits = data.translate(_LOWEST_BIT)
        for length, bits, hashed in self._fingerprints:
            start = -1
            while (start := lowest_bits.find(bits, start + 1)) >= 0:
                end = start + length
                is_whole = length >= _SHORT or not data[end : end + 1].isalnum()
                if is_whole and _hash(hashed[:_SALT], data[start:end]) == hashed:
                    yield start, end

    def _saved(self, name: str) -> list[tuple[int, bytes, bytes]]:
        try:
            with open(f"{self._gcc_dir}/{FOLDER}/{name}", "rb") as file:
                file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST * _LONGEST_LINE))
                rows = [line.split() for line in file.readlines()[-_MOST:]]
        except OSError:
            return []
        return [(int(row[0]), row[1], row[2]) for row in rows if len(row) == 3 and row[0].isdigit()]

    def _save(self, lines: bytes) -> None:
        """One append, since a session's hooks may run side by side. It also clears away the lists of old sessions."""
        folder = Folder(self._gcc_dir)
        try:
            with folder.open_local(f"{FOLDER}/{self._name}", os.O_WRONLY | os.O_APPEND) as file:
                os.chmod(folder.full(FOLDER), 0o700)  # also in a workspace that others may read
                file.write(lines)
            folder.remove_older(FOLDER, _KEPT_SECONDS)
        except (OSError, Damaged):
            pass  # the text in hand is scrubbed all the same


def _hash(salt: bytes, data: bytes) -> bytes:
    """A salted hash, with its salt in front so that another session can use it."""
    from hashlib import blake2s  # slow to import, and most hooks never get here

    return salt + blake2s(salt + data, digest_size=4).hexdigest().encode()


def _one_byte_each(text: str) -> bytes:
    """A byte for each character, so that positions in the two agree."""
    return text.encode("utf-32-le", "surrogatepass")[::4]
