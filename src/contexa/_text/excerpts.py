"""Preparing recorded text for a reader: cutting and fencing it."""

import re
from collections.abc import Callable

CountTokens = Callable[[str], int]
CUT = "…"


def quoted(text: str) -> str:
    return "> " + text.replace("\n", "\n> ")


def fenced(text: str) -> str:
    """The text in a code fence that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def in_bytes(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1e3:,.0f} kB" if size < 999_500 else f"{size / 1e6:,.1f} MB"


def shortened(text: str, length: int, tail: float = 0) -> str:
    """One line of about `length` characters, with the share `tail` of them taken from the end."""
    if len(text) <= length:
        return text
    head, end = _ends(text, length, tail, " ")
    return f"{head} {CUT} {end}" if end else head + CUT


def excerpt(text: str, length: int, tail: float, ref: str) -> str:
    """Like `shortened`, for text that keeps its lines."""
    if len(text) <= length:
        return text
    head, end = _ends(text, length, tail, "\n")
    lines = text.count("\n", len(head), len(text) - len(end)) - 1
    what = counted(lines, "line") if lines > 0 else counted(len(text) - len(head) - len(end), "character")
    return "\n".join(part for part in (head, f"[{what} cut: show {ref}]", end) if part)


def _ends(text: str, length: int, tail: float, boundary: str) -> tuple[str, str]:
    from_end = int(length * tail)
    head, end = text[: length - from_end], text[len(text) - from_end :]
    for mark in boundary, " ":
        if (at := head.rfind(mark)) > len(head) * 0.7:
            head = head[:at]
            break
    for mark in boundary, " ":
        if 0 <= (at := end.find(mark)) < len(end) * 0.5:
            end = end[at + 1 :]
            break
    return head.rstrip(), end.strip("\n")


def fit(render: Callable[[int], str], tokens: int, count: CountTokens, shortest: int = 24) -> str | None:
    """What `render` makes of the most characters that fit, give or take; None if `shortest` do not."""
    length = max(shortest, tokens * 5)
    while (used := count(text := render(length))) > tokens:
        if length <= shortest:
            return None
        length = max(shortest, int(min(length, len(text)) * min(0.97 * tokens / used, 0.95)))
    return text
