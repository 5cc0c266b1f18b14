"""One page of a long text or a long list, and where the next begins."""

from bisect import bisect_right
from typing import NamedTuple

from contexa._text.excerpts import CountTokens, fenced, fit, shortened
from contexa._text.safe_text import clean
from contexa.errors import BadInput

SMALLEST_PAGE = 100


class PageText(NamedTuple):
    """Paged by character. The offset runs through all the parts."""

    title: str
    parts: list[tuple[str, str]]  # each a label and its text


class Listing(NamedTuple):
    """Paged by line. It holds only the lines near the offset."""

    title: str
    lines: list[str]
    first: int  # the index of `lines[0]`
    total: int


def page(view: PageText | Listing, ref: str, offset: int, budget: int, count: CountTokens) -> str:
    """The page of a view that starts at `offset`. Raises BadInput if none fits the budget."""
    if isinstance(view, PageText):
        shown = _text_page(view, ref, offset, budget, count)
    else:
        shown = _listing_page(view, ref, offset, budget, count)
    if shown is None:
        raise BadInput(f"A page of {ref[:80]!r} does not fit in {budget} tokens. Give a larger budget.")
    return shown


def start_of(offset: int, total: int, unit: str) -> int:
    if offset >= max(total, 1):
        raise BadInput(f"Offset {offset} is past the end: there are {total:,} {unit}. Give a smaller one.")
    return max(0, total + offset) if offset < 0 else offset


def _text_page(view: PageText, ref: str, offset: int, budget: int, count: CountTokens) -> str | None:
    total = sum(len(text) for _, text in view.parts)
    start = start_of(offset, total, "characters")

    def render(length: int) -> str:
        blocks, base, stop = [clean(view.title)], 0, start
        for label, text in view.parts:
            begin, end = max(0, start - base), min(len(text), start + length - base)
            if begin < end:
                line_end = text.rfind("\n", begin, end) + 1
                if end < len(text) and line_end > begin + (end - begin) * 0.6:
                    end = line_end
                body = fenced(clean(text[begin:end]).removesuffix("\n"))
                blocks.append(f"{label}{' (continued)' if begin else ''}:\n{body}")
                stop = base + end
            base += len(text)
        if stop < total:
            blocks.append(f"[{total - stop:,} more characters: show {clean(ref)} offset={stop}]")
        return "\n".join(blocks) + "\n"

    return fit(render, budget, count, shortest=1)


def _listing_page(view: Listing, ref: str, offset: int, budget: int, count: CountTokens) -> str | None:
    """A negative offset asks for the page that ends that many lines from the end: -1 is the last page."""

    def render(number: int, width: int = 1 << 30) -> str:
        begin = len(view.lines) - number if offset < 0 else 0
        start, stop = view.first + begin, view.first + begin + number
        earlier = [f"[{start:,} earlier: show {clean(ref)} offset={start - view.total - 1}]"] if start > 0 else []
        later = [f"[{view.total - stop:,} more: show {clean(ref)} offset={stop}]"] if stop < view.total else []
        lines = [shortened(line, width) for line in view.lines[begin : begin + number]]
        return "\n".join([clean(view.title), *earlier, *lines, *later]) + "\n"

    if count(whole := render(len(view.lines))) <= budget:
        return whole
    number = bisect_right(range(1, len(view.lines)), budget, key=lambda number: count(render(number)))
    if number and count(part := render(number)) <= budget:
        return part
    return fit(lambda width: render(min(1, len(view.lines)), width), budget, count, shortest=12)


def window(total: int, offset: int, budget: int) -> range:
    """The indexes of all the lines that a page could hold."""
    most = budget // 8
    if offset < 0:
        stop = max(total + offset + 1, min(total, 1))
        return range(max(0, stop - most), stop)
    return range(start_of(offset, total, "lines"), min(total, offset + most))
