"""Takes credentials out of captured text, by their known forms and the names that they are given.

Patterns are tried only where a plain search has found their clue, and none reads far ahead unless it then skips
what it read. So the cost is linear, and a hook compiles only the few patterns that its text calls for.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from contexa._home.settings import Settings
from contexa._secrets import known_forms, labels, phrases
from contexa._secrets.excluded_paths import ExcludedPaths
from contexa._secrets.known_values import KnownSecrets

MARK = "[REDACTED]"
EXCLUDED = "[REDACTED: the path is excluded]"
_REREAD = 120  # characters at the end of a harmless match, in which another may begin
_CLUES_OF_A_PRINTOUT = (*labels.CLUES, "vault", "op read", "op item", "decrypt", "ssl rand", "pwgen", "bw get", "_pat")
_LONGEST_CALL = 2000  # characters in which a command may ask for a secret
_COLOUR = r"(?:\x1b|\\u001b|\\x1b|\\033)\[[\d;]{0,30}[mK]"

Span = tuple[int, int]


class Scrubber:
    """Scrubs the texts of one session. A value that it has recognised once goes wherever it comes again."""

    def __init__(self, settings: Settings, worktree: str = "", gcc_dir: str = "", session: str = "") -> None:
        self.settings, self._worktree, self._known = settings, worktree, KnownSecrets(gcc_dir, session)

    def text(self, text: str) -> str:
        """The text with a mark in the place of each secret."""
        return self.repeats(text, self._recognise(text))

    def call(self, observation: str, action: str, files: Iterable[str] = ()) -> tuple[str, str]:
        """Scrub a tool call. One that names an excluded path keeps neither its output nor the text that it wrote."""
        in_action, in_output = self._recognise(action), self._recognise(observation, action)
        excluded = ExcludedPaths(self.settings, self._worktree)
        if not (path := excluded.touched_by(action, files)):
            in_output += excluded.spans_in(observation, action)
            return self.repeats(observation, in_output), self.repeats(action, in_action)
        only_reads = "\n" not in action and not re.search(r"[>=]|\btee\b|\bsed\b", action)
        return EXCLUDED, self.text(action if only_reads else f"{action.split()[0]} {path} {EXCLUDED}")

    def value(self, name: str, value: object) -> object:
        """Scrub a value from YAML or JSON, and keep its shape. Each item is judged together with its name."""
        if isinstance(value, dict):
            return {self.value("", key): self.value(str(key), item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(name, item) for item in value]
        if self.text(f'{name}: "{value}"').endswith(f': "{MARK}"'):
            return MARK
        scrubbed = self.text(str(value))
        return value if scrubbed == str(value) else scrubbed

    def repeats(self, text: str, also: Iterable[Span] = ()) -> str:
        """The text with a mark in the place of each value that is known already, and of each of these spans."""
        known = self._known.spans_in(text) if self.settings.scrub else ()
        pieces, done = [], 0
        for start, end in sorted([*also, *known]):
            if start >= done:
                pieces += [text[done:start], MARK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _recognise(self, text: str, action: str = "") -> list[Span]:
        """Find the secrets that a text gives away, by itself or as the output of an action, and remember them."""
        if not (text and self.settings.scrub):
            return []
        plain = re.sub(_COLOUR, "", text) if "\x1b[" in text or "1b[" in text or "33[" in text else text
        spans = [*_secrets_in(plain), *_printed_by(action[:_LONGEST_CALL], plain)]
        for pattern in self.settings.secret_patterns:
            spans += [match.span() for match in re.finditer(pattern, plain) if match[0]]
        values = (plain[start:end].strip("=.,?)") for start, end in spans)
        self._known.add(filter(labels.is_distinctive, values))
        return spans if len(plain) == len(text) else _with_colours(spans, text)


def scrub(text: str) -> str:
    """Scrub a message of our own, such as an error, which belongs to no session."""
    return Scrubber(Settings()).text(text)


def _printed_by(action: str, output: str) -> list[Span]:
    if not (action and any(map(action.lower().__contains__, _CLUES_OF_A_PRINTOUT))):
        return []
    from contexa._secrets import printouts

    return printouts.spans_in(output, action)


def _with_colours(spans: list[Span], text: str) -> list[Span]:
    """Spans that were found in a text without its colour codes, as they lie in the text itself."""
    from bisect import bisect_left, bisect_right

    places, removed = [], [0]
    for code in re.finditer(_COLOUR, text):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    return [
        (start + removed[bisect_right(places, start)], end + removed[bisect_left(places, end)]) for start, end in spans
    ]


def _secrets_in(text: str) -> Iterator[Span]:
    lowered = text.encode("ascii", "replace").lower().decode()  # `str.lower` can change the length
    for clues, pattern in known_forms.TOKENS:
        for clue in clues:
            if clue in text:
                whole = f"{known_forms.STARTS_A_WORD}(?P<value>{pattern})"
                yield from _values(text, text, clue, whole, known_forms.is_real_token)
    for clue, pattern, is_secret in known_forms.PLACES:
        if clue in lowered:
            yield from _values(text, lowered, clue, pattern, is_secret)
    names = [clue for clue in labels.CLUES if clue in lowered]
    for clue in names if names and labels.may_name_a_secret(text, lowered) else ():
        yield from _values(text, lowered, clue, labels.NAMED_VALUE, labels.is_secret)
    yield from phrases.spans_in(text, lowered, names)
    yield from known_forms.go_dsn_passwords(text)
    yield from known_forms.kubernetes_data(text)


def _values(
    text: str, searched: str, clue: str, pattern: str, is_secret: Callable[[re.Match[str]], bool]
) -> Iterator[Span]:
    """Try a pattern at each place where `searched` has the clue, and give the span of each `value` that is secret."""
    position = searched.find(clue)
    if position < 0:
        return
    match_at = re.compile(pattern).match
    while position >= 0:
        match, position = match_at(text, position), position + len(clue)
        if match and is_secret(match):
            yield match.span("value")
            position = match.end()
        elif match:
            position = max(position, match.end() - _REREAD)
        position = searched.find(clue, position)
