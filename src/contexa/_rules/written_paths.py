"""The paths that a shell command writes, as far as its words show."""

import re

from contexa._calls.tool_use import patched_files
from contexa._rules.syntax import Simple, joined
from contexa._text import shell

_CHANGE_EACH = ("mkdir", "rmdir", "unlink", "shred", "truncate", "chmod", "chown", "black", "isort", "rustfmt")
_CHANGE_THE_LAST = ("ln", "install", "rsync", "scp")
_FIXING = {"--write", "--fix", "--in-place", "--autocorrect"}
_ONLY_LOOKING = {"--check", "--diff", "--dry-run", "--cached"}
_OUTPUT_OPTIONS = {"curl": "-o", "wget": "-O", "sort": "-o", "unzip": "-d"}
_ONLY_READING = ("git", "grep", "rg", "echo")  # to which `--fix` is a text
_WRITING_WITH_W = ("gofmt", "goimports", "prettier", "shfmt")


def written(command: Simple) -> list[str]:
    """Whole paths, which may hold globs."""
    folder, program, words = command.folder, command.program, command.words
    while program == "git" and words[1:2] in (["-C"], ["-c"]) and len(words) > 2:
        folder, words = joined(folder, words[2]) if words[1] == "-C" else folder, [program, *words[3:]]
    given = command.input or (command.source.input if command.source else "")
    named = command.outputs + ([] if _ONLY_LOOKING.intersection(words) else _changed_by(words, given))
    return [joined(folder, path) for name in named if name for path in _without_braces(name) if path]


def is_removal(command: Simple) -> bool:
    """Whether what it does to a folder, it does to all that lies in it."""
    return command.program in ("rm", "mv") or (command.program == "git" and command.words[1:2] in (["rm"], ["mv"]))


def _changed_by(words: list[str], standard_input: str) -> list[str]:
    command = shell.Command()
    command.words, command.input = words, standard_input
    program, operands = command.program, command.operands
    if program in ("apply_patch", "applypatch"):
        return patched_files("\n".join([*operands, standard_input]))
    if program == "patch" or words[:2] in (["git", "apply"], ["git", "am"]):
        headers = re.findall(r"(?m)^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", standard_input)
        return headers + (operands[:1] if program == "patch" else [])
    if program == "git" and operands[:1] in (["checkout"], ["restore"], ["clean"]):
        is_staging = "--staged" in words and "--worktree" not in words
        return [] if is_staging or "-b" in words or "-n" in words else operands[1:]
    if program == "tar" and "-C" in words and re.fullmatch(r"-?[a-z]*x[a-z]*|--extract", words[1]):
        return words[words.index("-C") + 1 :][:1]
    if program in ("awk", "gawk") and operands[:1] == ["inplace"]:
        return operands[2:]
    if program in ("cp", "mv") and "-t" in words[:-1]:
        return operands if program == "mv" else [words[words.index("-t") + 1]]
    is_fixing = program not in _ONLY_READING and _FIXING.intersection(words)
    is_formatting = words[:2] == ["ruff", "format"] or (program in _WRITING_WITH_W and "-w" in words)
    if program in _CHANGE_EACH or is_fixing or is_formatting:
        return operands
    if program in _CHANGE_THE_LAST:
        return operands[1:][-1:]
    if program == "dd":
        return [word[3:] for word in operands if word.startswith("of=")]
    if (option := _OUTPUT_OPTIONS.get(program, "")) and option in words:
        return words[words.index(option) + 1 :][:1]
    return shell.names_written(command)


def _without_braces(name: str) -> list[str]:
    braces = re.search(r"\{([^{}]*,[^{}]*)\}", name) if "{" in name and len(name) < 4000 else None
    if not braces:
        return [name]
    return [name[: braces.start()] + each + name[braces.end() :] for each in braces[1].split(",")[:50] if each]
