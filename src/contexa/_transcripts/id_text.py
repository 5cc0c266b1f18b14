"""The form of a text that its event's id derives from.

These are the rules by which version 2.0.0 scrubbed secrets, and stored ids depend on every one of them. Never
change them: a transcript that is imported again would double its records. What is stored is scrubbed elsewhere.
"""

import re

_MARK = "[REDACTED]"

# Each pattern is compiled only if the text holds one of its lower-case clues, since compiling is most of the cost.
_TOKENS = (
    (("sk-",), r"sk-(?:ant-|proj-|svcacct-|admin-|or-)[\w-]{20,}|sk-(?=[A-Za-z]{0,200}\d)[A-Za-z0-9]{20,}"),
    (("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
    (("glpat-", "pypi-ag", "xai-"), r"glpat-[\w-]{20,}|pypi-Ag[\w-]{40,}|xai-[A-Za-z0-9]{40,}"),
    (("npm_", "hf_", "gsk_", "r8_", "dop_v1_", "shpat_"), r"(?:npm|hf|gsk|r8|dop_v1|shpat)_[A-Za-z0-9]{30,}"),
    (("akia", "asia"), r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("aiza", "ya29.", "gocspx-"), r"AIza[\w-]{30,}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{20,}"),
    (("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    (("hooks.slack.com",), r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w+"),
    (("sg.",), r"SG\.[\w-]{20,30}\.[\w-]{40,}"),
    (("eyj",), r"eyJ[\w-]{8,500}+\.eyJ[\w-]{8,}\.[\w-]{10,}"),
)
_STARTS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=[\d\[][mK]))"  # also after an escape or a colour code
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?P<value>(?:(?!-----)[\s\S]){1,20000}(?=-----END)|(?:(?:\s|\\[nr]){1,20}(?:\d{1,7}\W{1,3})?[-+]?[\w+/=]{20,})+)"
)
_IN_URL = r"://[^\s/:@]{0,100}:(?P<value>[^\s/\"'<>]{1,200})@(?=[\w\[])"
_IN_HEADER = r"(?i:authorization[\"']?\s?[:=]\s?[\"']?(?:bearer|basic|token)|bearer) (?P<value>[\w.~+/=-]{8,})"
_NAME_CLUES = ("pass", "pwd", "secret", "token", "key", "credential")
_NAME = (
    r"(?P<name>(?i:pass(?:word|wd|phrase)|(?<![a-z])pass|[_-]pwd|secret(?:[_-]?key(?:_base)?)?|token|credentials?"
    r"|(?:api|access|private|auth|signing|encryption|account|master)[_-]?key))"
)
_VALUE = r"(?P<quote>\\?[\"'])?(?P<value>(?(quote)[^\"'\n\\]{4,4000}|(?:[^\s\"'`,;&\\]|&(?!&|\w+=)){4,4000}))"
_SIGN = r"(?:\\?[\"']\]?)?(?:: ?(?i:str|string)(?= ?=))?(?P<sign>[ \t]{0,20}(?::=|=>|[=:](?![=:]))[ \t]{0,20})"
_ASSIGNMENT, _OPTION = _NAME + _SIGN + _VALUE, r"--(?:\w+-){0,3}" + _NAME + "(?P<sign> )(?!-)" + _VALUE
_IN_PLACE = (
    ("</", r"<(?i:password|passwd|secret|token|api_?key)>(?P<value>[^\s<]{4,500})</"),
    ("curl ", r"\bcurl [^\n]{0,500}?(?:-u|--user) [\"']?[^\s:]{1,100}:(?P<value>[^\s\"']{4,200})"),
    ("mysql", r"\bmysql\w* [^\n]{0,200}?(?<!\S)-p[\"']?(?P<value>[^\s\"']{4,200})"),
)
_PLACEHOLDER = (
    r"(?i)^[<{%\[(*.…),; ]|^\$[\w:]+$|\$[{(]|\{\{|xxxx|\*\*\*|\.\.\.|example|your[_ -]|[_-]here$"
    r"|changeme|placeholder|redacted|^dummy|^fake"
    r"|^(?:pass|password|passwd|pwd|secret|token|test|none|null|true|false|string|required|optional|undefined)$"
)
_CODE = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+[)\]}:]*$|[\w.]+[(\[{<]|[A-Za-z_]+[)\]}:>.]+$|[~./$]"
_CODE_IN_SHELL = r"[a-z_.]+[(\[]|[~.]*/[a-z_./-]+$|[a-z_]+(?:\.[A-Za-z_]+)+\)?$|\$"


def for_ids(text: str) -> str:
    """A text as version 2.0.0 would have stored it."""
    lowered = text.lower()
    if "private key" in lowered:
        text = re.sub(_PRIVATE_KEY, lambda match: _without_value(match, _is_key_material(match["value"])), text)
    for clues, pattern in _TOKENS:
        if any(clue in lowered for clue in clues):
            text = re.sub(f"{_STARTS_A_WORD}(?:{pattern})", _token, text)
    if "://" in text and "@" in text:
        text = re.sub(_IN_URL, lambda match: _without_value(match, not _is_placeholder(match["value"])), text)
    if "bearer " in lowered or "authorization" in lowered:
        text = re.sub(_IN_HEADER, lambda match: _without_value(match, _looks_generated(match["value"])), text)
    if any(clue in lowered for clue in _NAME_CLUES):
        text = re.sub(_ASSIGNMENT, lambda match: _without_value(match, _is_secret_assignment(match)), text)
        if "--" in text:
            text = re.sub(_OPTION, lambda match: _without_value(match, _is_secret_assignment(match)), text)
    for pattern in (pattern for clue, pattern in _IN_PLACE if clue in lowered):
        text = re.sub(pattern, lambda match: _without_value(match, not _is_placeholder(match["value"])), text)
    return text


def _token(match: re.Match[str]) -> str:
    return match[0] if re.search(r"(?i)x{8}|example|your[_-]", match[0]) else _MARK


def _without_value(match: re.Match[str], is_secret: bool) -> str:
    start, end = (at - match.start() for at in match.span("value"))
    return match[0][:start] + _MARK + match[0][end:] if is_secret else match[0]


def _is_key_material(value: str) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{20}", value))


def _is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value))


def _looks_generated(value: str) -> bool:
    """Whether a value is unlike a word or a name from code: it mixes letters with digits, or changes case too often."""
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    jumbled = len(re.findall("[a-z][A-Z]", value)) * 5 > len(value) or value.endswith("=")
    return len(value) >= 8 and " " not in value and bool(mixed or jumbled) and not _is_placeholder(value)


def _is_secret_assignment(match: re.Match[str]) -> bool:
    name, sign, value = match["name"], match["sign"], match["value"]
    before = re.split(r"[^\w-]", match.string[max(0, match.start() - 40) : match.start()])[-1]
    is_password = bool(re.search("(?i)pass|pwd", name))
    in_shell = sign == " " or (sign == "=" and (before + name).isupper())
    if _is_placeholder(value) or (not match["quote"] and re.match(_CODE_IN_SHELL if in_shell else _CODE, value)):
        return False
    if name.lower() == "pass" and not before and sign != "=" and not match["quote"]:
        return False  # a test's verdict
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) or re.search(
        "(?i)(?:page|cancel|next|eos|bos|pad|sync)[_-]?$", before
    ):
        return False  # the name of a variable, or a token that is no credential
    if is_password and (match["quote"] or in_shell):
        return not re.search(r"(?i)password|:\s*$", value) or bool(re.search(r"\d", value))
    if is_password:
        return bool(re.search(r"[\d!@#$%^]", value))
    return _looks_generated(value) or (in_shell and len(value) >= 16)
