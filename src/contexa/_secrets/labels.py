"""Secrets that are known by the name beside them: `DB_PASSWORD=…`, `**API key:** …`, "the password is …".

The same names fill source code, so the value must also look like a secret and unlike code. The looser the tie
between name and value, the more it must look like one.
"""

import re

CLUES = ("pass", "pw", "secret", "token", "key", "credential", "psk")

_CLOSING = r"(?:\\?[\"'`]\]?|\*\*){0,2}+"  # of a quoted or bold name
_OTHER_FIELD = r"""\\?"(?i:type|description)\\?": ?\\?"[^"\n]{0,80}+",\s{0,40}+"""
_SIGN = (
    r"(?P<sign>(?:: ?(?i:str|string)(?= ?=))?[ \t]{0,20}+(?::=|=>|[=:](?![=:]))(?:\*\*)?"
    r"(?: [|>]-?\r?\n)?[ \t]{0,20}+"  # YAML may put the value on the next line
    rf"|[,\s]\s{{0,40}}+(?:{_OTHER_FIELD})?\\?[\"']?(?i:(?:parameter)?value)\\?[\"']?(?: ?: ?|=)"  # a name and a value
    r"|(?P<loose> {1,40}+\| {1,40}+| (?:is|was|to):? (?:now )?| {1,40}+|>))"  # a table, a sentence, a command or XML
)
_IN_QUOTES = r"(?:(?!(?P=quote))[^\n\\]){4,4000}+"
# A bare value ends where the next one begins, in a query string, a connection string or a call.
_BARE = r"(?:[^\s\"'`,;&\\<]|[,;&](?![\w ]{1,30}[=:]|[\s&\"'`\\]|$)|<(?!/)){4,4000}+"
_VALUE = rf"(?P<quote>\\?[\"'`])?(?P<value>(?(quote){_IN_QUOTES}|{_BARE}))"
NAMED_VALUE = r"(?P<name>[\w-]{1,50}+)" + _CLOSING + _SIGN + _VALUE

_QUALIFIERS = {"prod", "production", "staging", "dev", "test", "local", "live", "old", "new", "string", "value", "base"}
_ABOUT_A_SECRET = {
    *("file", "path", "dir", "url", "uri", "endpoint", "name", "id", "arn", "type", "header", "prefix", "field"),
    *("length", "min", "max", "ttl", "expiry", "regex", "pattern", "policy", "hash", "env", "var", "address", "ref"),
}
_NOT_SECRET = {
    *("page", "cancel", "next", "sync", "continuation", "eos", "bos", "pad", "unk"),
    *("public", "pub", "publishable", "cache", "storage", "idempotency", "partition", "sort", "primary", "gpg"),
}
_OWNERS_OF_A_KEY = {
    *("api", "access", "private", "secret", "auth", "signing", "encryption", "account", "master", "license", "app"),
    *("subscription", "service", "admin", "openai", "anthropic", "stripe"),
}
_OWNERS_OF_A_PASS = {"", "db", "user", "admin", "root", "smtp", "mail", "ftp", "ssh", "redis", "mysql", "auth", "proxy"}

_PLACEHOLDER = (
    r"(?i)^[<{\[(*.…),; ]|^\$[\w:]+$|^%(?:[sdv(]\W|\w+%$|\w$|\()|^\$[{(]|\$\{\w|\$\([a-z]+[ )]|\{\{|\{\w+\}|xxxx|\*\*\*"
    r"|\.\.\.|…|example|your[_ -]|[_-]here$|change[_-]?me|placeholder|redacted|^(?:dummy|fake|mock|test[_-])"
    r"|^(?:pass|password|passwd|pwd|secret|token|test|none|null|true|false|string|required|optional|undefined)\W*$"
)
_CODE = (
    r"[!&*]*[A-Za-z_]\w*(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)+[!?)\]}:,.]*$"  # an attribute
    r"|[!&*]*[\w.:?]+!?[(\[{<]"  # a call, an item or a generic type
    r"|[A-Za-z_]+[)\]}:>.]+[,;]?$|[~.$-]|/[a-z_-]+/[\w./-]+$|.*://"  # a call's end, a variable, a path or a URL
)
_CODE_IN_SHELL = r"[a-z_.]+[(\[]|[~.]*/[a-z\d_./-]+$|[a-z_]+(?:\.[A-Za-z_]+)+\)?$|\$|-|\w+://"
_SETS_BY_NAME = r"\b(?:(?i:setx(?: /m)?)|setenv|set -[gxU]+|(?:configure|config) set) [\"']?(?:[\w-]+\.)*$"
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"


def is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value[:200]))


def looks_generated(value: str) -> bool:
    """Whether it mixes letters with digits, or changes case too often for a name."""
    value = value[:200]
    is_mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    is_jumbled = len(re.findall("[a-z][A-Z]", value)) * 5 > len(value) or value.endswith("=")
    return len(value) >= 8 and " " not in value and bool(is_mixed or is_jumbled) and not is_placeholder(value)


def is_random(value: str, shortest: int = 16) -> bool:
    """Whether it is long, looks generated, and is not made of words."""
    return len(value) >= shortest and looks_generated(value) and not _is_made_of_words(value[:200])


def is_code(value: str) -> bool:
    return bool(re.match(_CODE, value))


def is_harmless_owner(before: str) -> bool:
    """Whether the word before "key" says that it is no secret, as "public" does."""
    return "".join(before.lower().split()[-1:]) in {*_NOT_SECRET, "host", "site", "object", "foreign", "const", "let"}


def is_distinctive(value: str) -> bool:
    """Whether a secret can be told wherever it stands. A password such as `postgres` is also a word."""
    is_ordinary = re.fullmatch(r"[A-Z]?[a-z_ .-]{,11}|[A-Z_]{,11}|[\d.]{,7}", value)
    return len(value) >= 6 and not is_ordinary and "REDACTED" not in value


def _is_made_of_words(value: str) -> bool:
    words = re.findall(_WORD, value)
    numbers = sum(word.isdigit() for word in words)
    return numbers <= 1 + len(re.findall("[_./-]", value)) // 2 and len(value) >= 2.7 * len(words)


def _is_mixed_up(value: str) -> bool:
    """Whether it could be a short key: one token that is no plain word or number."""
    return bool(re.fullmatch(r"[\w+/=-]{12,}", value)) and (looks_generated(value) or _has_short_pieces(value))


def _has_short_pieces(value: str) -> bool:
    return len(re.findall(_WORD, value[:200])) * 3.1 > len(value[:200]) and not re.search(r"[_/-].*[_/-]", value[:200])


def may_name_a_secret(text: str, lowered: str) -> bool:
    """Whether `NAMED_VALUE` is worth compiling. It is not if each clue is in a word such as "passed" or "keys"."""
    for clue in CLUES:
        start = -1
        while (start := lowered.find(clue, start + 1)) >= 0:
            rest = text[start + 1 : start + 50]
            word = lower_case_start(rest)
            after = rest[len(word) : len(word) + 1]
            if not after or after.isalnum() or after in "_-":
                return True
            if _kind_of_word(clue[0] + word, "admin", False):  # who may own any kind
                return True
    return False


def lower_case_start(text: str) -> str:
    return text.removesuffix(text.lstrip("abcdefghijklmnopqrstuvwxyz"))


def is_secret(match: re.Match[str]) -> bool:
    """Whether a match of `NAMED_VALUE` holds a secret."""
    value = match["value"]
    before = match.string[max(0, match.start() - 60) : match.start()]
    is_plain = match[0].islower() and value.isalpha() and not match["quote"] and "-" not in before[-12:]
    if match["sign"] == " " and is_plain:
        return False  # most matches are two words of a sentence, so they are dismissed first
    start = re.split(r"[^\w-]|\\[nt]", before)[-1]
    name, before = start + match["name"], before.removesuffix(start)
    kind = kind_of(name, before)
    return bool(kind) and _suits(match, kind, name, before) and not is_placeholder(value)


def _suits(match: re.Match[str], kind: str, name: str, before: str) -> bool:
    """Whether a value looks enough like a secret of this kind, for how closely it is tied to its name."""
    value = match["value"]
    if re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+\W*", value):
        return False
    if re.search(r"\? [\"'`]$", before):
        return False  # one side of a conditional expression
    is_option = name.startswith("--") and match["sign"] in (" ", "=")
    in_shell = is_option or (name.isupper() and (match["sign"] == "=" or before.endswith("ENV ")))
    is_literal = bool(match["quote"]) and match["quote"] != "`"
    if not is_literal and re.match(_CODE_IN_SHELL if in_shell else _CODE, value):
        return False
    if match["loose"] and re.search(_SETS_BY_NAME, before) and _is_mixed_up(value):
        return True
    if kind == "key":
        return is_random(value)
    if match["loose"] and not in_shell:
        return _is_loosely_tied_secret(match, kind, before)
    if not (is_literal or in_shell) and _is_identifier(match, kind):
        return False
    if kind == "secret":
        return looks_generated(value) or (in_shell and len(value) >= 16)
    if is_literal or in_shell:
        return not _is_wording(value) and not (is_option and value in ("flag", "option", "argument", "with", "from"))
    is_setting = name.isupper() and match["sign"] == ": " and value.islower() and value.isalpha() and len(value) > 8
    return is_setting or looks_generated(value) or bool(re.search(r"[\d!@#$%^]", value) and value.isascii())


def kind_of(name: str, before: str) -> str:
    """What a name stands for: a `password`, another `secret`, a `key` that may be either thing, or nothing."""
    words = [word.lower() for word in re.findall(_WORD, name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if len(words) == 1 and (spaced := re.search(r"([A-Za-z]+) $", before)) and words[0] in ("key", "token"):
        words.insert(0, spaced[1].lower())  # as in "API key"
    if not words:
        return ""
    if kind := _kind_of_word(words[-1], words[-2] if len(words) > 1 else "", name.isupper()):
        return kind
    # A variable may say what its secret is for, as in `API_TOKEN_GITHUB`.
    has_purpose = name.isupper() and len(words) > 1 and words[-1] not in _ABOUT_A_SECRET
    return "key" if has_purpose and _kind_of_word(words[-2], "".join(words[-3:-2]), True) else ""


def _kind_of_word(word: str, owner: str, is_variable: bool) -> str:
    if word.endswith(
        ("password", "passwd", "passphrase", "passcode", "psk", "requirepass", "storepass", "keypass", "sshpass")
    ):
        return "password"
    if word in ("pass", "pw", "pwd"):
        if is_variable:
            return "password" if owner or word == "pwd" else ""  # `PASS` alone is a test's verdict
        return "password" if word != "pass" or owner in _OWNERS_OF_A_PASS else ""
    if owner in _NOT_SECRET:
        return ""
    if word.endswith(("secret", "token", "credential", "credentials", "apikey", "secretkey", "accesskey")):
        return "secret"
    if (word == "pat" and is_variable and owner) or (word == "key" and owner in _OWNERS_OF_A_KEY):
        return "secret"
    return "key" if word == "key" and is_variable and owner else ""


def _is_loosely_tied_secret(match: re.Match[str], kind: str, before: str) -> bool:
    value, tie = match["value"].rstrip(".?)"), match["loose"]
    if tie == ">":
        is_element = before.endswith("<") and match.string.startswith("</", match.end())
        return is_element and (kind == "password" or looks_generated(value))
    if re.match(r"[a-z_]+=.", value):
        return False  # the next argument, which is judged by its own name
    if kind != "password":
        if "|" in tie and _is_mixed_up(value) and (is_random(value, 12) or _has_short_pieces(value)):
            return True
        return is_random(value) and not (tie.isspace() and re.fullmatch("[0-9a-f-]+", value))  # that may be its id
    if tie.isspace():
        is_sql = match["quote"] == "'" and (match["name"] == "PASSWORD" or before.endswith("with "))
        is_netrc = bool(re.search(r"\blogin \S+\s+$", before))
        return is_sql or is_random(value) or (is_netrc and looks_generated(value))
    is_term = re.fullmatch(r"(?i)[\w+]+(?:-[a-z]+)+|(?:sha|aes|utf|base|argon|pbkdf)-?\d+\w*", value)
    has_both = len(value) >= 6 and re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return not is_term and " " not in value and bool(has_both or looks_generated(value))


def _is_identifier(match: re.Match[str], kind: str) -> bool:
    """Whether a bare value is the name of a variable or a type, though it may have a digit in it."""
    name = match["value"].rstrip("!?)]}")
    if re.fullmatch(r"[A-Z]\w*(?:PrivateKey|SecretKey|Token|Credentials)", name):
        return True
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or not _is_made_of_words(name):
        return False
    if kind != "password" or re.search(r"(?i)(?:pass(?:word|wd)?|pwd?|secret|hash|array|string)\d?$", name):
        return True
    is_in_a_statement = " " in match["sign"] and match.string.startswith((",", ";"), match.end())
    return is_in_a_statement and not match["quote"]


def _is_wording(value: str) -> bool:
    """Whether a password's value is a label or a message, as in a form or a translation."""
    if value.count(" ") >= 2 and value[0].isupper():
        return True
    return bool(re.search(r"(?i)password|:\s*$", value)) and not re.search(r"\d", value)
