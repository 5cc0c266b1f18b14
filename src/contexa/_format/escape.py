"""Makes any text safe between two labels, for our reader and for those of the seven other ports."""

import re

# Patterns that most processes never need are left for `re` to compile on first use.
_INVISIBLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]"
_ODD_LINE = re.compile(r"\n(?:##|\*\*|<|={7}|>{7}|\|{7})")
_VISIBLE_ASCII = b"\t\n" + bytes(range(0x20, 0x7F))
_LABEL = (
    r"\*\*(?:Observation|Thought|Action|Timestamp|Branch Purpose|Previous Progress Summary"
    r"|This Commit's Contribution)(?=:\*\*)"
)
# A backslash goes after each match. The literal is a quick test that spares most text the pattern.
_BREAKS = (
    (":**", _LABEL),
    ("## ", r"#(?=# (?:Step|Commit))"),
    ("\n", r"\n(?=##|\*\*|<(?i:[!?]|script|pre|style|textarea)|(?:<{7}|={7}|>{7}|\|{7})(?!\S))"),
    ("\n\n---", r"\n\n(?=---)"),
)
_RULE_AT_LINE_END = r"(?m)---(?=[^\S\n]*$)"
_FENCE = r"(\n {0,3})(`{3,}|~{3,})(.*)"
_ESCAPED = r"\\u\{(|[0-9a-f]{1,4})\}|\\([^\w\s])"

NOTHING = r"\u{}"


def is_plain(text: str) -> bool:
    """A quick test that no part of a text needs escaping. A search for one character is the quickest, so it leads."""
    rare = text.encode("utf-8", "surrogatepass").translate(None, _VISIBLE_ASCII)
    return not (
        (rare and not rare.decode("utf-8", "surrogatepass").isprintable())
        or _ODD_LINE.search(text)
        or "---" in text
        or ("*" in text and ":**" in text)
        or ("#" in text and "## " in text)
        or ("`" in text and "```" in text)
        or ("~" in text and "~~~" in text)
    )


def escape(text: str) -> str | None:
    """The escaped form of the text, or None if it is safe as it stands."""
    protected = _protect(text)
    if protected == text:
        return None
    return _protect(text.replace("\\", "\\\\")) if "\\" in text else protected


def unescape(text: str) -> str:
    return re.sub(_ESCAPED, lambda match: match[2] or (match[1] and chr(int(match[1], 16))), text)


def _protect(text: str) -> str:
    rare = text.encode(errors="surrogatepass").translate(None, _VISIBLE_ASCII)
    if rare and re.search(_INVISIBLE, rare.decode(errors="surrogatepass")):
        text = re.sub(_INVISIBLE, lambda match: f"\\u{{{ord(match[0]):x}}}", text)
    if "---" in text:
        text = re.sub(_RULE_AT_LINE_END, r"\\---", text)
    for literal, pattern in _BREAKS:
        if literal in text:
            text = re.sub(pattern, _add_backslash, text)
    if ("```" in text or "~~~" in text) and open_fence(text):
        text = re.sub(_FENCE, r"\1\\\2\3", text)
    return text


def _add_backslash(match: re.Match[str]) -> str:
    return match[0] + "\\"


def open_fence(text: str) -> str:
    """The code fence that the lines after the first leave open, or an empty string."""
    opened = ""
    for _, fence, rest in re.findall(_FENCE, text):
        if not opened:
            opened = "" if fence[0] == "`" and "`" in rest else fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return opened
