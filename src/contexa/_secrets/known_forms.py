"""Secrets that are known by their own form, as a provider's token is, or by their place, as in a URL."""

import re
from collections.abc import Iterator

from contexa._secrets.labels import is_placeholder, is_random, kind_of, looks_generated

STARTS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=[\d\[][mK]))"  # also after an escape or a colour code
# Each pattern matches from one of its clues on.
TOKENS = (
    (("sk-",), r"sk-(?:ant-|proj-|svcacct-|admin-|or-|lf-)[\w-]{20,}|sk-(?=[A-Za-z]{0,200}\d)[A-Za-z0-9]{20,}"),
    (("sk_", "rk_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"),
    (("glpat-", "glrt-", "pypi-Ag", "xai-"), r"gl(?:pat|rt)-[\w-]{20,}|pypi-Ag[\w-]{40,}|xai-[A-Za-z0-9]{40,}"),
    (
        ("npm_", "hf_", "gsk_", "r8_", "dop_v1_", "shpat_", "sbp_", "lin_api_", "ntn_", "pplx-", "tvly-", "dapi"),
        r"(?:[a-z0-9_]{1,8}[_-]|dapi)(?=[A-Za-z]{0,200}\d)[A-Za-z0-9]{30,}",
    ),
    (("hvs.", "hvb.", "dckr_pat_", "sb_secret_", "ATATT3"), r"(?:hv[sb]\.|[a-z]+_[a-z]+_|ATATT3)[\w=-]{24,}"),
    (("AGE-SECRET-KEY-1",), r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    (("AKIA", "ASIA"), r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    (("AIza", "ya29.", "GOCSPX-"), r"AIza[\w-]{30,}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{20,}"),
    (("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    (("SG.",), r"SG\.[\w-]{20,30}\.[\w-]{40,}"),
    (("eyJ",), r"eyJ[\w-]{8,500}+\.eyJ[\w-]{8,20000}+\.[\w-]{10,}"),
)


def is_real_token(match: re.Match[str]) -> bool:
    return not re.search(r"(?i)x{8}|example|your[_-]", match["value"])


def _is_given(match: re.Match[str]) -> bool:
    return not is_placeholder(match["value"])


def _is_generated(match: re.Match[str]) -> bool:
    return looks_generated(match["value"])


def _is_random(match: re.Match[str]) -> bool:
    return is_random(match["value"])


def _is_random_in_both_cases(match: re.Match[str]) -> bool:
    """Whether a value is random and of mixed case. A hash or a UUID has one case, and is more often an id."""
    return _is_random(match) and match["value"] not in (match["value"].lower(), match["value"].upper())


def _is_named_afterwards(match: re.Match[str]) -> bool:
    kind = kind_of(match["name"], "")
    return _is_random(match) if kind == "key" else bool(kind) and _is_generated(match)


def _is_key_material(match: re.Match[str]) -> bool:
    return bool(re.search(r"[A-Za-z0-9+/]{20}", match["value"]))


def _is_encoded_private_key(match: re.Match[str]) -> bool:
    from binascii import a2b_base64

    return b"PRIVATE KEY" in a2b_base64(match["value"][:56])


def _is_encoded_login(match: re.Match[str]) -> bool:
    from binascii import a2b_base64

    value = match["value"].rstrip("=")
    return bool(re.fullmatch(rb"[!-~]+:[!-~]+", a2b_base64(value[: len(value) // 4 * 4][:200])))


def _is_cookie(match: re.Match[str]) -> bool:
    return any(is_random(value) for value in re.findall(r"=([^;\s]+)", match["value"]))


_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?P<value>(?:(?!-----)[\s\S]){1,20000}+(?=-----END)|(?:(?:\s|\\[nr]){1,20}+(?:\d{1,7}\W{1,3})?[-+]?[\w+/=]{20,})+)"
)
_IN_URL = r"://[^\s/:@]{0,100}+:(?P<value>[^\s/\"'<>]{1,200}|(?!\d{1,5}/)[\w+/=]{8,200}+)@(?=[\w\[])"
_ARGUMENT = r"[\"']?(?P<value>[^\s\"'`]{4,200})"
_LATER = r"[^\n|;&]{0,200}? "  # in the same command
_TAKES_A_SECRET = (
    r"sudo (?:-\w+ )*-[a-z]?S|--[\w-]*(?:password|passphrase|token|key)-(?:stdin|fd)|--with-(?:token|api-key)"
    r"|\b(?:ch)?passwd\b|\bsecrets? (?:set|put|create|versions add)|\benv add|\bkinit\b"
)
_FED = (
    r"[\"']?(?P<value>(?<=[\"'])[^\"'\n]{4,200}+|[^\s\"'|]{4,200}+)[\"']?"
    rf" ?\| ?[^\n|;&]{{0,200}}?(?:{_TAKES_A_SECRET})"
)
_SECOND_STRING = r"""["'][^"'\n]{1,100}["'], ?["'](?P<value>[^"'\n]{4,200})["']\)"""  # after a user's name
_AS_A_USER = (
    r"(?i)\w+(?: in)? (?:as|with|using) `?[\w.@-]{2,60}+`?(?: ?/ ?|:| with | and )[`\"']?"
    r"(?P<value>[\w!@#$%^&*+=-]{8,200}+)(?![/.:]\w)"
)
_AFTER_PAT = r"(?<![A-Za-z])(?i:pat)[*\"]{0,2} ?(?:[:=]|is:?)[* \"'`]{0,5}(?P<value>[\w-]{16,})"
_UNDER_KEY = r"""(?<=["'])(?i:key)\\?["']: ?\\?["'](?P<value>[\w+/=-]{20,200}+)\\?["']"""
_BEFORE_ITS_NAME = (
    r'\w{5}": ?"(?P<value>[^"\s]{8,4000}+)",\s{0,40}+"(?i:name|key|parameterkey)": ?"(?P<name>[\w-]{1,80})"'
)
_PASSWORD_OPTIONS = (
    *(("sqlcmd", "-P"), ("zip", "-P"), ("7z", "-p"), ("mongo", "-p "), ("mongosh", "-p "), ("mongodump", "-p ")),
    *(("mariadb", "-p(?! )"), ("ldapsearch", "-w "), ("mosquitto_pub", "-P "), ("smbclient", r"-U \S{1,60}?%")),
)


def _is_fed_to_a_login(match: re.Match[str]) -> bool:
    command = match.string[max(0, match.start() - 200) : match.start()].rpartition("\n")[2]
    return bool(re.search(_TAKES_A_SECRET, command)) and _is_given(match)


def _is_no_name(match: re.Match[str]) -> bool:
    return _is_generated(match) and not re.match(r"(?i)oauth|web3|[a-z\d]+-[a-z]", match["value"])


def _follows_an_option(match: re.Match[str]) -> bool:
    return "-pass" in match.string[max(0, match.start() - 9) : match.start()] and _is_given(match)


# A clue in lower case, a pattern that matches from the clue on, and what tells whether its `value` is a secret.
PLACES = (
    ("-----begin ", _PRIVATE_KEY, _is_key_material),
    ("ls0tls1crudjti", r"(?P<value>LS0tLS1CRUdJTi[A-Za-z0-9+/]{42,}=*)", _is_encoded_private_key),
    ("://", _IN_URL, _is_given),
    ("hooks.slack.com/", r"hooks\.slack\.com/services/(?P<value>T\w+/B\w+/\w+)", is_real_token),
    ("/api/webhooks/", r"/api/webhooks/\d{10,25}/(?P<value>[\w-]{40,})", is_real_token),
    (":aa", r"(?<=\d{8}):(?P<value>AA[\w-]{30,})", is_real_token),  # a Telegram bot's
    ("sig=", r"(?<=[?&;])sig=(?P<value>[\w%+/=]{30,})", _is_random),
    ("-signature=", r"-Signature=(?P<value>[0-9a-f]{64,})", _is_random),
    ("bearer ", r"\w+ (?P<value>[\w.~+/=-]{8,})", _is_generated),
    ("authorization", r"(?i)\w{13}[\\\"']{0,2} ?[:=] ?[\\\"']{0,2}(?:\w{3,8} )?(?P<value>[\w.~+/=-]{16,})", _is_random),
    ("basic ", r"Basic (?P<value>[A-Za-z0-9+/]{8,}=*)", _is_encoded_login),
    ('auth"', r'auth": ?"(?P<value>[A-Za-z0-9+/]{8,}=*)"', _is_encoded_login),
    ("_auth", r'_auth ?= ?"?(?P<value>[A-Za-z0-9+/]{8,}=*)', _is_encoded_login),
    ("cookie", r"""\w{6}"?: ?["']?[\w.-]{1,80}(?P<value>=[^\r\n"'`\\]{16,4000})""", _is_cookie),
    ('"keyname"', r'"keyName": ?"\w+",[^{}]{0,100}?"value": ?"(?P<value>[\w+/=]{20,})', _is_random),
    ("identified ", r"(?i)identified (?:with \w+ )?by '(?P<value>[^'\n]{4,200})'", _is_given),
    (
        "curl ",
        r"\bcurl [^\n]{0,500}?(?<= )(?:-u ?|--user[ =])[\"']?[^\s:]{1,100}:(?P<value>[^\s\"']{4,200})",
        _is_given,
    ),
    ("mysql", rf"\bmysql[a-z]{{0,8}}(?= ){_LATER}-p{_ARGUMENT}", _is_given),
    (" login ", rf" login{_LATER}-p {_ARGUMENT}", _is_generated),
    ("sshpass ", rf"sshpass -p ?{_ARGUMENT}", _is_given),
    ("redis-cli ", rf"redis-cli{_LATER}-a {_ARGUMENT}", _is_given),
    ("://", r"://(?P<value>[\w-]{20,200}+)(?::(?:x-oauth-basic)?)?@(?=\w)", _is_random),
    ("auth=", r"(?<=[?&])auth=(?P<value>[\w%.+/-]{16,})", _is_random),
    ("appid=", r"(?<=[?&])appid=(?P<value>\w{20,})", _is_random),
    *((f"pat{sign}", _AFTER_PAT, _is_random) for sign in (":", "=", " =", " is", '"', "*")),
    *((f"key{quote}", _UNDER_KEY, _is_random_in_both_cases) for quote in ('"', "'", '\\"')),
    ('value"', _BEFORE_ITS_NAME, _is_named_afterwards),
    ("redis-cli ", rf"redis-cli{_LATER}(?:AUTH|auth) (?:\w+ (?![|>&]))?{_ARGUMENT}", _is_given),
    *((clue, _AS_A_USER, _is_no_name) for clue in ("login ", "log in ", "sign in ")),
    ("echo ", rf"echo (?:-[ne] )?{_FED}", _is_given),
    ("printf ", rf"printf (?:[\"']?%s\S{{0,4}} )?{_FED}", _is_given),
    ("<<<", rf"<<< ?{_ARGUMENT}", _is_fed_to_a_login),
    ("secret set ", rf"secret set{_LATER}(?:-b|--body|--value)[ =]{_ARGUMENT}", _is_given),
    ("--secret-string", rf"--secret-string[ =](?![\"']?file:){_ARGUMENT}", _is_given),
    ("vault login ", rf"vault login {_ARGUMENT}", _is_random),
    ("htpasswd ", rf"htpasswd -[a-zA-Z]*b[a-zA-Z]* (?:\S+ ){{1,2}}(?![|>&]){_ARGUMENT}", _is_given),
    (" pass:", rf"(?<=in|ut|ss|rd) pass:{_ARGUMENT}", _follows_an_option),
    ("securestring ", rf"SecureString (?:-String )?(?=[\"']){_ARGUMENT}", _is_given),
    *((f"{name} ", rf"{name}{_LATER}{option} ?{_ARGUMENT}", _is_given) for name, option in _PASSWORD_OPTIONS),
    *((clue, rf"\w+=?\({_SECOND_STRING}", _is_generated) for clue in ("auth=(", "auth(", "login(", "credential(")),
)


def go_dsn_passwords(text: str) -> Iterator[tuple[int, int]]:
    """The span of the password in each `user:password@tcp(host)`."""
    if "@tcp" in text or "@unix(" in text:
        matches = re.finditer(r"(?<=\w):(?P<value>[^\s:\"'`]{1,200}?)@(?:tcp[46]?|unix)\(", text)
        yield from (match.span("value") for match in matches if _is_given(match))


def kubernetes_data(text: str) -> Iterator[tuple[int, int]]:
    """The span of each value under `data` in a Kubernetes Secret, whatever its name."""
    if "kind: Secret" not in text:
        return
    for document in re.finditer(r"(?m)(?:^(?!---).*+\n?)+", text):
        if re.search(r"(?m)^ *kind: Secret\r?$", document[0]):
            for block in re.finditer(r"(?m)^( *+)(?:data|stringData):\r?\n((?:\1 .*+\n?)+)", document[0]):
                start = document.start() + block.start(2)
                for entry in re.finditer(r"(?m)^ ++[\w.-]++: [\"']?([^\s\"']{4,})", block[2]):
                    if not is_placeholder(entry[1]):
                        yield start + entry.start(1), start + entry.end(1)
