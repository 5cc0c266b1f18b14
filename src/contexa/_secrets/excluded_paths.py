"""Files whose content is never stored: `.env` files, private keys, and whatever the settings add."""

import re
from collections.abc import Iterable, Iterator

from contexa._home.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._text.shell import Command

_CLUES = (".env", "id_", ".key", ".pem", ".p12", ".pfx", ".p8", ".ppk", ".jks", "_key", "pgpass")
_SECRET_NAME = (
    r"(?i)\.env(?:rc)?|\.pgpass|\.env[._-].+|.+\.env(?:\.(?:local|dev|development|staging|prod|production))?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]+|\.(?:bak|old))?|ssh_host_\w+_key|.+\.(?:key|pem|p12|pfx|p8|ppk|jks|keystore)"
)
_HARMLESS_NAME = (
    r"(?i)(?<![a-z])(?:examples?|samples?|template|tmpl|tpl|dist|defaults?|schema|pub|public|pubkey)(?![a-z])"
    r"|\.(?:md|py|[cm]?[jt]s)$|(?:cert|chain|bundle|\bca)s?\.pem$"
)
_PATH_ARGUMENT = r"(?im)^(?:\S+ )?((?:absolute_|notebook_|target_)?(?:file_?path|file_?name|file|paths?)): (.{1,1000})$"
_PATCH_HEADER = r"(?m)\*\*\* (?:Add File|Update File|Move to): (.{1,1000}?)(?:\\n|$)"
_COMMAND_ARGUMENT = r"(?m)^\$ |^(?:\S+ )?(?:command|cmd): "
_COMMAND_IN_CODE = r"""\b(?:command|cmd)"?: ?"((?:[^"\\\n]|\\.){1,2000}+)\""""
_OPENED_BY_SCRIPT = r"""(?:open|readFile(?:Sync)?|Path|dotenv_values)\(["']([^"'\n]{1,500})["']"""
_A_SEARCH = r"(?i)grep|search|\b(?:rg|ag|ack|findstr)\b"
_LINE_OF_A_SEARCH = r"(?m)^(?P<path>(?:[A-Z]:)?[^\s:][^\n:]{0,500}?)(?::\d+:|-\d+-|:(?![\s\\]))(?P<text>[^\r\n]+)"
_DIFF_OF_A_FILE = (
    r"(?m)^(?:\+\+\+ b|--- a)/(?P<path>[^\r\n\t]+)\s++(?:\+\+\+ /dev/null\s++)?(?P<text>@@.*+(?:\n[-+ @\\].*+)*+)"
)
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "gawk"}  # whose first operand is no file
_PRINTERS = {
    *("cat", "bat", "tac", "nl", "head", "tail", "less", "more", "type", "Get-Content", "sort", "uniq", "cut"),
    *("strings", "xxd", "od", "hexdump", "base64", "diff", "tee", "openssl", "show", "blame"),
}
_WITH_SUBCOMMANDS = {"git", "docker", "podman", "kubectl", "ssh", "xargs"}


class ExcludedPaths:
    """The files of one project that stay out of memory and snapshots."""

    def __init__(self, settings: Settings, worktree: str = "") -> None:
        self._patterns = None
        if settings.exclude_paths:
            from contexa._secrets.path_patterns import PathPatterns

            self._patterns = PathPatterns(settings.exclude_paths, worktree)

    def __contains__(self, path: str) -> bool:
        """Whether a path, relative or absolute, is excluded."""
        if self._patterns and (verdict := self._patterns.excludes(path)) is not None:
            return verdict
        name = path.replace("\\", "/").rpartition("/")[2]
        return bool(re.fullmatch(_SECRET_NAME, name)) and not re.search(_HARMLESS_NAME, name)

    def touched_by(self, action: str, files: Iterable[str] = ()) -> str | None:
        """The excluded path that a tool call touches, if any. `files` are those that it is known to read or write.

        A path from the settings counts wherever the call names it. One that is excluded by default counts only where
        it is read or written, since code, prose and commands such as `source .env && make` name those all the time.
        """
        if self._patterns:
            for path in dict.fromkeys([*_possible_paths(action), *files]):
                if self._patterns.excludes(path) or ("*" in path and self._patterns.are_reached_by(path)):
                    return path
        lowered = action.lower()
        if any(clue in lowered for clue in _CLUES):
            return next((path for path in read_or_written(action) if path.rstrip("*") in self), None)
        return None

    def spans_in(self, output: str, action: str) -> Iterator[tuple[int, int]]:
        """What a search or a diff printed of excluded files, though the call named none of them."""
        if not (self._patterns or any(clue in output for clue in _CLUES)):
            return
        patterns = [_DIFF_OF_A_FILE] * ("diff --git " in output)
        patterns += [_LINE_OF_A_SEARCH] * bool(re.search(_A_SEARCH, action))
        is_excluded: dict[str, bool] = {}
        for match in (match for pattern in patterns for match in re.finditer(pattern, output)):
            if match["path"] not in is_excluded:
                is_excluded[match["path"]] = match["path"] in self
            if is_excluded[match["path"]]:
                yield match.span("text")


def _possible_paths(action: str) -> Iterator[str]:
    """Each word, and each stretch that may be a name with spaces or brackets in it."""
    yield from re.findall(r"[^\s\"'`=:;,|&<>()]{1,500}", action)
    yield from (quoted for _, quoted in re.findall(r"""(["'])([^"'\n]{1,500})\1""", action))
    yield from read_or_written(action)


def is_command(action: str) -> bool:
    """Whether a call may be a command for a shell, and not one that is given a file."""
    return not re.search(_PATCH_HEADER, action) and bool(
        re.match(_COMMAND_ARGUMENT, action) or not re.search(_PATH_ARGUMENT, action)
    )


def read_or_written(action: str) -> Iterator[str]:
    """The paths whose content a call shows or sets."""
    arguments: list[tuple[str, str]] = re.findall(_PATH_ARGUMENT, action)
    # The text that a call writes may have a line `path: …` of its own.
    for _, value in [argument for argument in arguments if "_" in argument[0]][:1] or arguments[:1]:
        yield from re.findall(r'"([^"]+)"', value) if value.startswith("[") else [value.strip()]
    yield from re.findall(_PATCH_HEADER, action)
    if is_command(action):
        for line in command_lines(action):
            for command in _commands(line):
                yield from _shown_or_set_by(command)


def command_lines(action: str) -> list[str]:
    line = re.split(_COMMAND_ARGUMENT, action, maxsplit=1)[-1]
    if line.startswith('["'):  # a list of words, the last of which may be a whole line for a shell
        words: list[str] = re.findall(r'"((?:[^"\\]++|\\.)*+)"', line.partition("\n")[0])
        return [" ".join(words), *(word.replace("\\n", "\n").replace('\\"', '"') for word in words[-1:])]
    return [line, *re.findall(_COMMAND_IN_CODE, line)]


def _commands(line: str) -> "list[Command]":
    from contexa._text import shell

    return shell.commands(line)


def _shown_or_set_by(command: "Command") -> list[str]:
    program, operands = command.program, command.operands
    if program.startswith("python") or program in ("node", "ruby"):
        return [*command.outputs, *re.findall(_OPENED_BY_SCRIPT, command.input or " ".join(operands))]
    if program in _WITH_SUBCOMMANDS:
        words = operands if program == "git" else " ".join(operands).split()
        at = next((at for at, word in enumerate(words) if word in _PRINTERS or word in _SEARCHERS), None)
        if at is not None:
            program, operands = words[at], [word for word in words[at + 1 :] if not word.startswith("-")]
    files = [word.rpartition(":")[2] for word in operands if not word.isdigit()]  # as in `git show HEAD:.env`
    if program in _SEARCHERS:
        return command.outputs + files[1:]
    return command.outputs + files if program in _PRINTERS else command.outputs
