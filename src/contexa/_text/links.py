"""The names by which a text points at earlier work: a transcript, a git commit, a git branch, a pull request, an issue.

Each gives a key. A session is filed under its keys, and a request looks up its own.
"""

import re
from collections.abc import Iterable

_HASH_LENGTH = 7
_OPENING = 300  # characters; further on, a number without an address is seldom what a text is about
_TRUNKS = "", "HEAD", "main", "master"
_ADDRESS = r"/([\w.-]+)/(?:-/)?(?:pull|issues|merge_requests)/(\d+)"
# "Issue 3" and "#3" are mostly items of a list, and "#333" is a colour.
_NUMBER = (
    r"(?a)\b(?:pr|mr|pull request|gh(?=-))[ -]?#?(\d+)\b"
    r"|(?:\bissue[ -]#?|(?<![\w&])#(?!(\d)\2\2\b))([1-9]\d{1,4})\b"
)


def of_session(id: str, ref: str, git_branches: Iterable[str], hashes: Iterable[str], texts: Iterable[str]) -> set[str]:
    """A session's keys. `texts` are what it was asked, and the addresses of its pull requests."""
    keys = {f"session {id.lower()}", *(f"hash {each[:_HASH_LENGTH]}" for each in (ref, *hashes) if each)}
    keys |= {f"branch {name}" for name in git_branches if name not in _TRUNKS}
    for repository, number in (each for text in texts for each in _numbers(text)):
        keys |= {f"number {number}", f"number {repository}#{number}"}
    return keys


def in_request(text: str) -> dict[str, str]:
    """The keys that a request may mean, each with its own words for it."""
    keys = {}
    tokens = [token.strip("./-") for token in re.findall(r"[\w./-]+", text, re.ASCII)]
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if _HASH_LENGTH <= len(token) <= 64 and not token.strip("0123456789abcdef"):
            keys[f"hash {token[:_HASH_LENGTH]}"] = token
        # A git branch may be called "changes", and so may much else.
        if not token.isalnum() or "branch" in (before.lower(), after.lower()):
            keys[f"branch {token.removeprefix('origin/')}"] = token
        if not token.isalpha() and len(name := token.rpartition("/")[2].partition(".")[0].lower()) > _HASH_LENGTH:
            keys[f"session {name}"] = keys[f"session {name[-36:]}"] = name  # a file's name may end with a UUID
    for repository, number in _numbers(text):
        # Another repository's address is no link, but a bare number may be any repository's.
        for key in (f"{repository}#{number}", f"#{number}") if repository else (number,):
            keys[f"number {key}"] = f"#{number}"
    return keys


def _numbers(text: str) -> list[tuple[str, str]]:
    """The pull requests and issues that a text names, each as its repository, if that is said, and its number."""
    text, found = text.lower(), []
    # The conditions save a hook from compiling the patterns.
    if any(sign in text for sign in ("/pull/", "/issues/", "/merge_requests/")):
        found += re.findall(_ADDRESS, text)
    if any(map((opening := text[:_OPENING]).__contains__, "123456789")):
        found += [("", first or last) for first, _, last in re.findall(_NUMBER, opening)]
    return found
