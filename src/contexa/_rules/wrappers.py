"""Finds every command that a shell script runs, through wrappers such as `sudo` and through nested shells."""

from contexa._rules.syntax import UNKNOWN_FOLDER, Simple, joined, simple_commands

LONGEST_SCRIPT = 200_000
_DEEPEST = 8
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "su", "pwsh", "powershell", "cmd")
_CONTAINER = "-e -u -w -v -p --env --user --workdir --volume --name --env-file"
_UV = "-p --python --with --from --extra --group --package --project --directory --env-file"
# For each wrapper: its options that take a value, and how many operands of its own come before the command.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "chronic", "unbuffer", "caffeinate"), ("", 0)),
    **dict.fromkeys(("then", "do", "else", "if", "while", "until", "!", "{"), ("", 0)),  # if lines ran together
    **dict.fromkeys(("bundle exec", "poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"), ("", 0)),
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"), ("-p --package", 0)),
    **dict.fromkeys(("docker exec", "docker run", "podman exec", "podman run"), (_CONTAINER, 1)),
    **dict.fromkeys(("docker compose exec", "docker compose run"), (_CONTAINER, 1)),
    **dict.fromkeys(("uv run", "uvx"), (_UV, 0)),
    **dict.fromkeys(("sudo", "doas"), ("-u -g -h -p -C -D --user --group", 0)),
    **dict.fromkeys(("timeout", "gtimeout"), ("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(("mise exec", "mise x", "rtk", "cross-env", "dotenv"), ("-e", 0)),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "time": ("-f -o", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "watch": ("-n --interval", 0),
    "flock": ("-w -E", 1),
    "xargs": ("-I -n -P -L -d -a -s -E", 0),
    "conda run": ("-n -p --name", 0),
    "direnv exec": ("", 1),
    "ssh": ("-i -p -o -l -F -J -L -R", 1),
}


def commands(script: str, folder: str) -> list[Simple]:
    """Each wrapper, and what it wraps. None if the script is too long or too deeply nested to parse."""
    try:
        waiting = [(each, 0) for each in simple_commands(script, folder)] if len(script) <= LONGEST_SCRIPT else []
        room = LONGEST_SCRIPT  # for all that is nested, so that the time stays bounded
        for command, depth in waiting:
            if depth < _DEEPEST and room > 0:
                inner = _started_by(command)
                room -= sum(len(word) + 1 for each in inner for word in each.words)
                waiting += [(each, depth + 1) for each in inner]
    except RecursionError:
        return []
    return [command for command, _ in waiting]


def _started_by(command: Simple) -> list[Simple]:
    program, words = command.program, command.words[1:]
    if program in _SHELLS or program == "eval":
        return simple_commands(script[:LONGEST_SCRIPT], command.folder) if (script := _script_of(command)) else []
    if program == "find":
        return _run_by_find(command)
    if program.startswith("python") and "-m" in words[:3]:
        return [Simple(words[words.index("-m") + 1 :], command.folder)]
    if program == "command" and words[:1] in (["-v"], ["-V"]):
        return []
    for length in 2, 1, 0:
        if wrapper := _WRAPPERS.get(" ".join([program, *words[:length]])):
            return _wrapped(command, words[length:], wrapper[0].split(), wrapper[1])
    return []


def _wrapped(outer: Simple, words: list[str], with_values: list[str], operands: int) -> list[Simple]:
    at, folder = 0, UNKNOWN_FOLDER if outer.program in ("ssh", "docker", "podman") else outer.folder
    while at < len(words):
        if words[at] in with_values:
            if words[at] in ("-C", "--chdir", "--directory"):
                folder = joined(folder, "".join(words[at + 1 : at + 2]))
            at += 1
        elif not words[at].startswith("-") and not ("=" in words[at] and words[at].partition("=")[0].isidentifier()):
            if not operands:
                break
            operands -= 1
        at += 1
    if outer.program in ("ssh", "watch"):
        return simple_commands(" ".join(words[at:])[:LONGEST_SCRIPT] or outer.input, folder)
    inner = Simple(words[at:], folder, outer.source)
    inner.input = outer.input
    if outer.program == "xargs" and inner.words and outer.source:
        inner.words += _listed_by(outer.source)
    return [inner] if inner.words else []


def _script_of(shell: Simple) -> str:
    words = shell.words[1:]
    if shell.program == "eval":
        return " ".join(words)
    for at, word in enumerate(words):
        if word.lower() in ("-command", "/c"):
            return " ".join(words[at + 1 :])
        if word.startswith("-") and word[1:].isalpha() and "c" in word:
            return next((each for each in words[at + 1 :] if not each.startswith("-")), "")
    if "-n" in words or ("-s" not in words and set(shell.operands) - {"pipefail"}):  # it only checks, or runs a file
        return ""
    if shell.source and shell.source.program in ("echo", "printf"):
        return " ".join(shell.source.operands).replace("\\n", "\n")
    return shell.input or (shell.source.input if shell.source and shell.source.program == "cat" else "")


def _run_by_find(find: Simple) -> list[Simple]:
    found = [Simple(["rm", *_listed_by(find)], find.folder)] if "-delete" in find.words else []
    starts = [at + 1 for at, word in enumerate(find.words) if word in ("-exec", "-execdir", "-ok")]
    for start in starts[:_DEEPEST]:
        words = find.words[start:]
        words = words[: next((at for at, word in enumerate(words) if word in (";", "+")), None)]
        found.append(Simple([word for word in words if word != "{}"] + _listed_by(find), find.folder))
    return found


def _listed_by(command: Simple) -> list[str]:
    """Globs for the files that a command lists, as far as its words show."""
    words = command.words
    if command.program == "find":
        folders = words[1 : next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), None)]
        name = "".join(words[words.index("-name") + 1 :][:1]) if "-name" in words else "*"
        return [f"{folder}/{name}" for folder in folders]
    if command.program in ("grep", "rg"):
        return [f"{folder}/*" for folder in command.operands[1:]]
    return command.operands if command.program in ("ls", "echo") else []
