"""Telling a person's own words from the log or terminal output that they pasted into a request."""

import re
from itertools import pairwise

from contexa._text.excerpts import CUT
from contexa._text.sentences import Sentence

_TIME = r"(?:\[(?:[\d/-]{10}[ T])?|\d{4}[/-]\d\d[/-]\d\d[ T])\d\d:\d\d:\d\d"
_TAG = r"\[\w[\w .:-]{1,30}\]:? "
_PRINTED = (
    rf"{_TIME}|{_TAG}|[$\u276f\u279c] |Traceback \(|File \".*, line \d|at \S+ \(|npm (?:ERR|error)"
    r"|(?:[\w.]*(?:Error|Exception)|error|fatal|panic|hint|warning|stderr)(?:\[\w+\])?: |(?:FAIL(?:ED)?|ERROR|WARN) "
)
_LOG_AFTER_WORDS = rf"(?<=\S) +(?={_TIME})|(?<=[:?]) +(?={_TAG})"
_FAILURE = r"(?:Error|Exception|\berror)(?:\[\w+\])?[:=]|\b(?:ERROR|FAIL|FAILED|failed|fatal|panic)\b"
_SPOKEN = r"(?i)\?$|\b(?:i|we|my|our|please|can you|could you|let's|fix|why)\b"
_A_COMMAND = r"[a-z./][\w./-]*(?: [\w./-]+)? --?\w"


def own_words_first(parts: list[Sentence]) -> list[Sentence]:
    """A request's sentences with the person's own first, then the first pasted failure, and then the other output.

    None is left out, so a wrong guess only changes their order. Each jump is marked.
    """
    pieces = [part._replace(text=text) for part in parts for text in re.split(_LOG_AFTER_WORDS, part.text, maxsplit=1)]
    pasted = _pasted(pieces)
    failure = next((pieces[index].line for index in sorted(pasted) if re.search(_FAILURE, pieces[index].text)), None)
    if failure is None:
        return parts
    own = [index for index in range(len(pieces)) if index not in pasted]
    order = own + sorted(pasted, key=lambda index: (pieces[index].line != failure, index))
    result = [pieces[order[0]]]
    for before, index in pairwise(order):
        piece = pieces[index]
        if index != before + 1:
            piece = piece._replace(text=f"{CUT} {piece.text}")
        is_run_on = index != before + 1 or piece.line == pieces[before].line
        result.append(piece._replace(line=result[-1].line if is_run_on else result[-1].line + 1))
    return result


def _pasted(pieces: list[Sentence]) -> set[int]:
    """Output starts at a line that a program printed, or at the command above it, and ends where a person speaks."""
    pasted: set[int] = set()
    for paragraph in _paragraphs(pieces):
        first = pieces[paragraph[0]]
        start = next((index for index in paragraph if _is_printed(pieces[index])), None)
        if start is not None:
            goes_on = paragraph[0] - 1 in pasted and not re.search(_SPOKEN, first.text)
            is_all_output = goes_on or first.is_code or re.match(_A_COMMAND, first.text)
            pasted.update(paragraph if is_all_output else range(start, paragraph[-1] + 1))
        elif paragraph[0] - 1 in pasted:
            is_closing_line = first.line == pieces[-1].line
            if not is_closing_line and not re.search(_SPOKEN, first.text):
                pasted.update(paragraph)
    return pasted


def _paragraphs(pieces: list[Sentence]) -> list[list[int]]:
    """The indexes of the sentences in each paragraph. A fenced block is one, whatever blank lines it has."""
    paragraphs = [[0]] if pieces else []
    for index, (before, piece) in enumerate(pairwise(pieces), 1):
        if piece.line > before.line + 1 and not (piece.is_code and before.is_code):
            paragraphs.append([])
        paragraphs[-1].append(index)
    return paragraphs


def _is_printed(piece: Sentence) -> bool:
    return not (piece.is_item or piece.is_heading) and bool(re.match(_PRINTED, piece.text))
