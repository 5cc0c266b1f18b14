"""Makes stored text, which is exact, safe to put before a reader."""

import re

_TERMINAL_CODES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78M])"
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
_CLIENTS_TAGS = r"(?i)<(?=\s*/?\s*[\w-]*(?:reminder|context|instruction|notification|system|user[-_]|hook))"


def clean(text: str) -> str:
    """Drop colour codes and spell out other control characters, so that text cannot drive a terminal."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODES, "", text)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def flat(text: str) -> str:
    return " ".join(clean(text).split())


def with_tags_escaped(text: str) -> str:
    """Clients wrap a hook's text in tags, which the text must not be able to close."""
    return re.sub(_CLIENTS_TAGS, "&lt;", text) if "<" in text else text
