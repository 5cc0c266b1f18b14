"""Tells a person's own words from what they pasted into a request: logs, code, quotations and documents."""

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
_MARKED = r"[ \t]*(?:(`{3,}(?!.*`)|~{3,}|\"{3}$)|<([A-Za-z][\w:-]*)(?: [^<>]*)?>)"
_NOT_PROSE = (
    rf"\s*(?:{_PRINTED}|[>|{{}}]|[\w.-]+@\S{{1,80}}(?: \S+)? ?[%$#] |\S+:\d+[:)]|\w+=\S+ \w+="
    r"|\d\d:\d\d:\d\d|diff --git|@@ |//|/\*)"
    r"|(?: {4}|\t)(?![-*] )|.*[{};]$"
    # Long and marked up, as a model's reply is.
    r"|(?![a-z]|(?:I|We|Can|Could|Please) )(?=.{200})(?:(?:[^`]*`){6}|.*(?:\]\(/|\*\*|\.\w+:\d))"
)
_DOCUMENT = r"\s*(?:#{1,6} \S|\*\*[^*]+\*\*:?$|(?:From|Subject): |(?:High|Medium|Low) Severity$)"
_REPORTS = r"says?|said|saying|wrote|writes|reads|states|suggest(?:s|ed)|replied|told me|according to"
_SOURCES = (
    r"readme|docs?|documentation|logs?|errors?|outputs?|e-?mail|comments?|reviews?|feedback|findings?|issue|ticket"
    r"|messages?|tweet|post|page|article|plan|snippet|report|response|text|past(?:e|ed|ing)|got|found|from (?!now)\w+"
)
_LEAD_IN = rf"(?i)\b(?:(?<!\bI )(?:{_REPORTS})\b[^.:\n]{{0,30}}:(?:\s|$)|(?:{_SOURCES})\b[^.:\n]{{0,60}}[:?]$)"
_LEAD_IN += r"|\b(?:at|about|check|read|see|is) (?:this|these|the following) ?:$"
_LEAD_IN += r"|^[\w@.-]+ (?:on|in|via) (?:slack|discord|teams|github|chat|the (?:pr|issue|ticket)) ?:(?:\s|$)"
_QUOTED = rf"(?i)(\b(?:{_REPORTS}|{_SOURCES})\b[^.\"“\n]{{0,60}})[\"“](?:[^\s\"”]+ ){{2}}[^\"”]*[\"”]"
_CHARACTERS_READ, _LONGEST_CLOSING = 50_000, 300


def typed_part(request: str) -> str:
    """The lines of a request that its sender typed. In doubt a line is left out, since these may become rules."""
    lines = _without_marked_blocks(request[:_CHARACTERS_READ])
    typed: list[str] = []
    is_in_output = False
    for number, line in enumerate(lines):
        words, *log = re.split(_LOG_AFTER_WORDS, line, maxsplit=1)
        if not line.strip():
            is_in_output = False
        elif re.match(_DOCUMENT, line):
            return "\n".join([*typed, *_closing_words(lines[number:])])
        elif is_in_output or re.match(_NOT_PROSE, words) or line.startswith("[Attached: "):
            is_in_output = not line.startswith(">")  # an answer often stands right below its quotation
        elif (lead_in := re.search(_LEAD_IN, line)) and _introduces(line[lead_in.end() :], lines[number + 1 :]):
            return "\n".join([*typed, line[: lead_in.end()].strip(), *_closing_words(lines[number + 1 :])])
        else:
            typed.append(re.sub(_QUOTED, rf"\1{CUT}", words).strip())
            is_in_output = bool(log)
    return "\n".join(typed)


def _without_marked_blocks(request: str) -> list[str]:
    """The lines, with a lone `>` for each fence or tagged block. Claude Code puts what was pasted in tags."""
    lines, end = [], ""
    text = re.sub(r"(</?pasted_content\b[^<>]*>)", r"\n\1\n", request)
    for line in map(str.rstrip, text.splitlines()):
        if end:
            end = "" if (end in line if end[0] == "<" else line.lstrip().startswith(end)) else end
        elif (mark := re.match(_MARKED, line)) and (mark[1] or f"</{mark[2]}" in text):
            end = mark[1] or ("" if f"</{mark[2]}" in line else f"</{mark[2]}")
            lines.append(">")
        else:
            lines.append(line)
    return lines


def _introduces(rest_of_line: str, below: list[str]) -> bool:
    """Whether pasted prose follows a lead-in. Code and output show their own end, and prose does not."""
    first = rest_of_line.strip() or next(filter(None, below), "")
    return bool(first) and not re.match(_NOT_PROSE, first)


def _closing_words(lines: list[str]) -> list[str]:
    """The question or the like that a person typed below a pasted text."""
    *body, last = re.split(r"\n{2,}", "\n".join(lines).strip())
    is_spoken = re.search(r"(?i)\?$|^(?:\w+,? )?(?:i|can you|could you|let's)\b", last)
    is_plain = "\n" not in last and len(last) <= _LONGEST_CLOSING and last[:1].isalpha()
    return [last] if body and is_plain and is_spoken else []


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
    """The indexes of the pieces that are pasted output.

    Output starts at a line that a program printed, or at the command above it, and ends where a person speaks.
    """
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
