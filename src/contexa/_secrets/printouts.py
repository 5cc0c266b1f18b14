"""Secrets that a call was made to print, as `echo $API_KEY` is. They come bare, so only the call gives them away."""

import re
from collections.abc import Iterator
from itertools import pairwise

from contexa._secrets import excluded_paths, labels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._text.shell import Command

_ECHOES = ("echo", "printf", "Write-Output", "Write-Host")
_RUN_ELSEWHERE = ("docker", "podman", "kubectl", "ssh", "heroku", "fly")
_ASKS_FOR_A_SECRET = (
    r"(?:kubectl|oc) .*\b(?:get secrets?\b.*(?:jsonpath|template|json\b)|create token|view-secret)"
    r"|(?:gh|glab|fly|flyctl|heroku) auth[ :]token|gcloud .*(?:print-\w+-token|secrets versions access)"
    r"|aws .*(?:get-login-password|get-secret-value|get-authorization-token|--with-decryption)"
    r"|az .*(?:secret show|get-access-token|keys list)|vault (?:kv get|read|print token)|op (?:read|item get)"
    r"|(?:pass|gopass) (?:show|\S+/)|bw get|doppler secrets get|secret-tool lookup|keyring get"
    r"|security find-\w+-password|openssl rand|pwgen|wg genkey|python.*secrets\.token_"
)
_ASKS_BY_NAME = r"(?:printenv|jq|yq|git config) |.*\b(?:get|config:get|output)\b"
_VARIABLE = r"(?:\$(?:env:|\{)?|%)(\w{2,80}+)(?!:?\+)"
_VARIABLE_IN_CODE = r"""(?:print|log|puts|-p )[^\n]{0,60}?(?:env\.|(?i:environ|getenv|env)(?:\.get)?[(\[]["'])(\w+)"""
_LINE_START = r'(?:^|(?<=\\n)|"(?i:output|stdout|value)": ?|Output: )[ \t]*+(?:\d{1,6}[\t→])?["\']?'
_WORD = r"[^\s\"'\\]{6,4000}+"
_LINE_END = r"(?=[\"']|[ \t\r]*+$|\\n)"
_SHORT_OUTPUT = 600


def spans_in(output: str, action: str) -> list[tuple[int, int]]:
    """The span of each bare secret in a call's output. Reading the command costs most, so it waits for a likely one."""
    spans = _bare_values(output, action)
    first = next(spans, None)
    return [first, *spans] if first and _prints_a_secret(action) else []


def _bare_values(output: str, action: str) -> Iterator[tuple[int, int]]:
    is_all = len(output.split(maxsplit=1)) == 1
    for match in re.finditer(f"(?m){_LINE_START}({_WORD}){_LINE_END}", output):
        if (is_all or _is_no_word(match[1])) and _may_be_it(match[1], action):
            yield match.span(1)
    if len(output) <= _SHORT_OUTPUT:  # a longer one has other commands' hashes and ids too
        for match in re.finditer(r"[\w+/.~-]{16,}+=*+", output):
            if _may_be_it(match[0], action) and labels.is_random(match[0]):
                yield match.span()


def _may_be_it(word: str, action: str) -> bool:
    is_other = re.match(
        r"[~.]*/[\w.-]+/|\w+://|[\w/-]+\.[a-z]{1,4}$|[\w-]+=(?:[^=]|$)(?<!\w{20}=)|\W+$|.*:$", word[:200]
    )
    return not (is_other or word in action or labels.is_placeholder(word))


def _is_no_word(word: str) -> bool:
    return labels.looks_generated(word) or bool(re.fullmatch(r"[A-Za-z]+[\d!@#$%]+", word))


def _prints_a_secret(action: str) -> bool:
    from contexa._text import shell

    if any(map(_holds_a_secret, excluded_paths.read_or_written(action))):
        return True
    lines = excluded_paths.command_lines(action) if excluded_paths.is_command(action) else []
    commands = [command for line in lines for command in shell.commands(line)]
    for outer in [command for command in commands if command.program in _RUN_ELSEWHERE]:
        at = next((at for at, word in enumerate(outer.words) if word.partition(" ")[0] in (*_ECHOES, "printenv")), 0)
        commands += shell.commands(" ".join(outer.words[at:])) if at else []
    return any(map(_shows_a_secret, commands)) or any(map(_is_cut_out, pairwise(commands)))


def _is_cut_out(pair: "tuple[Command, Command]") -> bool:
    """Whether a pipeline prints a secret without its name, as `grep API_KEY config | cut -d= -f2` does."""
    search, cut = pair
    is_pipeline = search.program in ("grep", "rg") and cut.program in ("cut", "awk", "sed") and cut.is_piped_into
    return is_pipeline and any(labels.kind_of(word.strip("^=: "), "") for word in search.operands[:1])


def _holds_a_secret(path: str) -> bool:
    """Whether it is a file such as `/run/secrets/db` or `api_key.txt`, and not code about secrets."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    name = name.lstrip(".").removesuffix(".txt")
    is_named_so = labels.kind_of(name, "") or name.endswith((".secret", ".token", ".password"))
    return not re.search(r"\.(?!secret|token|password)", name) and bool(is_named_so or folder.endswith("secrets"))


def _shows_a_secret(command: "Command") -> bool:
    line = " ".join([command.program, *command.words[1:]])
    if re.match(_ASKS_FOR_A_SECRET, line):
        return True
    if command.program in _ECHOES or line.startswith("$env:"):
        if any(map(_holds_a_secret, re.findall(r"\$\((?:cat |< ?)([^\s)]+)", line))):
            return True
        names = re.findall(_VARIABLE, line)
    elif re.match(_ASKS_BY_NAME, line):
        names = [re.split(r"[./:]", word)[-1] for word in command.operands if " " not in word]
    else:
        names = re.findall(_VARIABLE_IN_CODE, line + command.input)
    return any(labels.kind_of(name, "") for name in names)
