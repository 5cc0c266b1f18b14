"""Secrets that a phrase gives away: "the password for staging is …", "API key - …", `getenv("TOKEN", "…")`.

Words or punctuation stand between name and value, so only a value that no one would take for a word counts.
"""

import re
from collections.abc import Iterator

from contexa._secrets import labels

# Those with an accent or in another script are looked for as they stand, so they lack a letter that may be a capital.
_PASSWORD_ABROAD = (
    *(
        "passwort",
        "kennwort",
        "wachtwoord",
        "senha",
        "mot de passe",
        "ontraseña",
        "ösenord",
        "asło",
        "şifre",
        "Şifre",
        "ароль",
    ),
    *("密码", "密碼", "口令", "パスワード", "비밀번호", "암호", "ật khẩu"),
)
_SECRET_ABROAD = (
    "clave",
    "chave",
    "chlüssel",
    "clé",
    "окен",
    "люч",
    "密钥",
    "秘钥",
    "金鑰",
    "令牌",
    "トークン",
    "キー",
    "토큰",
)
_CLUES = ("creds", *_PASSWORD_ABROAD, *_SECRET_ABROAD)  # besides those of `labels`
_ASCII_CLUES = tuple(filter(str.isascii, _CLUES))
_ASCII = bytes(range(128))

_ASIDE = (
    r"(?P<aside> ?[\[(][^\n\])]{1,40}[\])]"  # a prompt's default
    r"|,?(?: [^\s(){};=]{1,50}?(?<![.!?])){1,9}?|[^\x00-\x7f]{1,12}?)??"
)
_LINK = (
    r"(?:(?P<said> (?:is|was|be|are|to|ist|lautet|es|est|é|è|это)(?: now| still| just)?(?: ?:)?(?=\s)"
    r"|['’]s(?= )| (?:--?|[–—→]|->)(?= )| ?[：＝是为為は는은][:：]?)"
    r"|(?P<sign> ?(?::(?![-\d]\d*/|-)|=))"
    r"|(?P<default>[\"'`]?[\])]?(?:, ?(?:default(?:_?[vV]alue)? ?[=:] ?)?"
    r"| (?:\|\|=?|\?\?=?|\?:|or) | value=|\()(?=[\"'])|:-)"
    r"|(?(aside)(?=\s+[\w+/-]{20})|\.?(?=\s)))"
)
_BEFORE_THE_VALUE = (
    r"\s{0,8}+(?:```\w{0,10}\s{1,8}+)?(?P<user>[\w.@-]{2,40}(?: / |[:/]))??(?:\*\*)?(?P<quote>[\"'`“‘「])?"
)
_VALUE = (
    r"(?![\[({*]|//)(?=[!-~]{0,40}?\d)"
    r"""(?P<value>(?:(?!&\w{1,30}=|["'`,;<>\\])[!-~]){6,400}(?<![.:?)*\]}]))"""
)
_PHRASE = (
    r"(?P<name>mot de passe|[^\x00-\x7f]?[\w-]{0,40}?)(?![A-Za-z0-9_])(?:\*\*|`)?"
    + _ASIDE
    + _LINK
    + _BEFORE_THE_VALUE
    + _VALUE
)
_NAMED_AFTERWARDS = r" (?:is|as) (?:my|the|our|your) (?:\w+ ){0,3}?(?i:(password)|token|key|secret)(?! ?\w{4})"

_ENDS_OF_A_NAME = {a + b for a in ("", "word", "wd", "phrase", "code", "d", "s") for b in ("", "value", "string")}
_LETTER_BY_DIGIT = r"[A-Za-z][!-/@^_]?\d|\d[!-/@^_]?[A-Za-z]"
_REACH = 160  # characters from a name, within which its value has one

_OF_WHAT = r"(?i) (?:for|of|to|on|at|i|we|you|für|para|de|del|do|da|du|pour|для|от)\b| ?[\[(]"
_OF_SOMETHING_ELSE = (
    r"(?i)\b(?:ids?|hash\w*|sha\d*|commit\w*|fingerprint|digest|checksum|names?|files?|path|version|public|address"
    r"|branch|session|error|type|field|format|prefix)\b"
)
_TERM = (
    r"(?i)[\w+]+(?:-[a-z]+)+$|(?:sha|aes|utf|base|argon|pbkdf|bip|oauth|u?int|v)-?\d|[\w/-]+\.[a-z]{1,5}\b|\d+[a-z]+$"
)


def spans_in(text: str, lowered: str, names: list[str]) -> Iterator[tuple[int, int]]:
    """Where prose gives a secret. `names` are those of `labels.CLUES` that the text has.

    The pattern is slow to compile and to try, so it waits for a name that has a likely value near it.
    """
    clues = _ASCII_CLUES if text.isascii() or not _has_other_letters(text) else _CLUES
    for clue in names + [clue for clue in clues if clue in (lowered if clue.isascii() else text)]:
        searched, position = lowered if clue.isascii() else text, 0
        while (start := searched.find(clue, position)) >= 0:
            position = start + len(clue)
            rest_of_word = labels.lower_case_start(lowered[position : position + 20])
            if clue in labels.CLUES and rest_of_word not in _ENDS_OF_A_NAME:
                continue
            if not re.search(_LETTER_BY_DIGIT, text[position : position + _REACH]):
                continue
            if (match := re.compile(_PHRASE).match(text, start)) and _is_secret(match):
                yield match.span("value")
                position = match.end()
    yield from _named_afterwards(text)


def _has_other_letters(text: str) -> bool:
    """Whether a text has letters outside ASCII, and not only such signs as dashes and arrows."""
    others = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
    return any(map(str.isalpha, others))


def _is_secret(match: re.Match[str]) -> bool:
    value, aside, before = (
        match["value"],
        match["aside"] or "",
        match.string[max(0, match.start() - 60) : match.start()],
    )
    kind = _kind_of(match, before)
    if not kind or labels.is_placeholder(value) or re.search(_OF_SOMETHING_ELSE, aside.split(" for ")[0]):
        return False
    if match["user"] and kind != "login":
        return False
    is_tied = bool(match["said"] or match["sign"] or match["default"])
    is_about_it = not aside or not aside.isascii() or bool(re.match(_OF_WHAT, aside))
    if _is_jumbled(value, 8 if kind in ("password", "login") else 16):
        return is_tied or not aside or is_about_it
    if match["default"] == "(" and not re.search(r"(?i)(?:set|with)_?$", before):
        return False
    if not is_about_it or (labels.is_code(value) and not match["default"]):
        return False
    if kind == "key" and not re.search(r"(?i)\b(?:my|our) (?:\w+ )?$|[?&]$", before):
        return False
    if kind in ("secret", "key"):
        return is_tied and bool(re.fullmatch(r"[0-9a-f-]{32,}", value)) and labels.is_random(value)
    # A bare `password: …` may be code, which the rules for names tell apart.
    is_prose = match["said"] or match["default"] or match["user"] or (match["sign"] and (aside or _is_foreign(match)))
    is_offered = not aside and re.search(r"(?i)\b(?:with|using|use|try|and)(?: the)? $", before)
    return bool(is_prose or is_offered) and _could_be_a_password(value)


def _named_afterwards(text: str) -> Iterator[tuple[int, int]]:
    """The span of each value that comes before its name, as in "use … as the password"."""
    if not any(clue in text for clue in ("s my ", "s the ", "s our ", "s your ")):
        return
    for match in re.finditer(_NAMED_AFTERWARDS, text):
        word = text[max(0, match.start() - 400) : match.start()].rpartition(" ")[2].rpartition("\n")[2]
        value = word.strip("\"'`*(")
        if not re.search(_OF_SOMETHING_ELSE, match[0]) and (
            _could_be_a_password(value) if match[1] else _is_jumbled(value, 16)
        ):
            start = match.start() - len(word) + word.find(value)
            yield start, start + len(value)


def _is_foreign(match: re.Match[str]) -> bool:
    return match[0].lower().startswith(_PASSWORD_ABROAD)


def _kind_of(match: re.Match[str], before: str) -> str:
    """The kind of secret that a word in prose announces.

    As for a name, but `key` alone counts too, and so does a `login`, which is a user with a password.
    """
    if _is_foreign(match):
        return "password"
    if match[0].lower().startswith(_SECRET_ABROAD):
        return "secret"
    start = re.split(r"[^A-Za-z0-9_-]|\\[nt]", before)[-1]
    name, before = start + match["name"], before.removesuffix(start)
    if re.search(r"\d{3}$", name):
        return ""  # it is a password itself
    is_of_a_pair = name.lower().startswith("p") and re.search(r"(?i)(?:user(?:name)?|login) ?(?:/|and) ?$", before)
    if name.lower() in ("creds", "credentials") or (is_of_a_pair and labels.kind_of(name, "")):
        return "login"
    if kind := labels.kind_of(name, before):
        return kind
    is_spoken_of = re.search(r"(?:^|\n|[?&]|[A-Za-z,] )$", before) and not labels.is_harmless_owner(before)
    return "key" if name.lower() in ("key", "keys", "--key") and is_spoken_of else ""


def _is_jumbled(value: str, shortest: int) -> bool:
    """Whether it mixes both cases with digits, in pieces too short to be words."""
    value = value[:200]
    has_all = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    if len(value) < shortest or not has_all or re.search(r"://|^[~./$-]|^0x|\w[(\[]|[a-z]{4}\.[a-z]{2}|=[^=]", value):
        return False
    return len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)) * 2.9 > len(re.sub(r"[\W_]", "", value))


def _could_be_a_password(value: str) -> bool:
    has_both = len(value) >= 6 and re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return bool(has_both) and not (re.match(_TERM, value) or labels.is_code(value) or labels.is_placeholder(value))
