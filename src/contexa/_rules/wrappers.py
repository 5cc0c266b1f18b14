"""Finds every command that a shell script runs, through wrappers such as `sudo` and through nested shells."""

from contexa._rules.syntax import UNKNOWN_FOLDER, Simple, joined, simple_commands

LONGEST_SCRIPT = 200_000
_DEEPEST = 8
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "su", "pwsh", "powershell", "cmd")
_CONTAINER = "-e -u -w -v -p --env --user --workdir --volume --name --env-file"
_INTERPRETERS = ("source", ".", "node", "ruby", "perl", "php", "tsx", "ts-node")
# Options with a value, which may stand before the subcommand that makes a wrapper of a program.
_EARLY_OPTIONS = (
    *("-f", "-p", "-n", "-w", "-C", "-F", "--file", "--filter", "--prefix", "--cwd", "--dir", "--directory"),
    *("--project", "--profile", "--context", "--namespace", "--env-file"),
)
# These run any installed program by its name, unless it is a subcommand of their own.
_PACKAGE_RUNNERS = ("pnpm", "yarn", "bun")
_OWN_SUBCOMMANDS = ("install", "rm", "unlink", "patch", "env", "ln")
# For each wrapper whose own words are many and free: the words after which the command comes.
_AFTER_A_MARK = {
    **dict.fromkeys(("kubectl exec", "op run", "doppler run", "aws-vault exec", "mise exec", "mise x"), ("--",)),
    **dict.fromkeys(("nix develop", "nix shell"), ("-c", "--command")),
    "nix-shell": ("--run",),
}
_UV = "-p --python --with --from --extra --group --package --project --directory --env-file"
# For each wrapper: its options that take a value, and how many operands of its own come before the command.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "chronic", "unbuffer", "caffeinate"), ("", 0)),
    **dict.fromkeys(("then", "do", "else", "if", "while", "until", "!", "{"), ("", 0)),  # if lines ran together
    **dict.fromkeys(("bundle exec", "poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"), ("", 0)),
    **dict.fromkeys(("npx", "bunx", "bun x", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx"), ("-p --package", 0)),
    **dict.fromkeys(("docker exec", "docker run", "podman exec", "podman run"), (_CONTAINER, 1)),
    **dict.fromkeys(("docker compose exec", "docker compose run"), (_CONTAINER, 1)),
    **dict.fromkeys(("docker-compose exec", "docker-compose run"), (_CONTAINER, 1)),
    **dict.fromkeys(("yarn exec", "yarn run", "bun run", "git submodule foreach", "git bisect run"), ("", 0)),
    **dict.fromkeys(("uv run", "uvx"), (_UV, 0)),
    **dict.fromkeys(("sudo", "doas"), ("-u -iu -Eu -Hu -g -h -p -C -D --user --group", 0)),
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
    "parallel": ("-j -n", 0),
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
    if command.words and " " in command.words[0] and command.words[0].partition(" ")[0].isalpha():
        return simple_commands(" ".join(command.words)[:LONGEST_SCRIPT], command.folder)  # a command given as one word
    if program in _SHELLS or program == "eval":
        if script := _script_of(command):
            return simple_commands(script[:LONGEST_SCRIPT], command.folder)
        return [] if "-n" in words else _script_file(command)
    if program == "find":
        return _run_by_find(command)
    if program.startswith("python") and "-m" in words[:3]:
        return [Simple(words[words.index("-m") + 1 :], command.folder)]
    if program.startswith("python") or program in _INTERPRETERS:
        return _script_file(command)
    if program == "git" and (meant := _without_alias(words)):
        return [Simple(["git", *meant], command.folder)]
    if program == "command" and words[:1] in (["-v"], ["-V"]):
        return []
    return _through_a_wrapper(command)


def _through_a_wrapper(command: Simple) -> list[Simple]:
    name, words, folder = command.program, command.words[1:], command.folder
    for depth in range(3):
        if mark := next((word for word in words if word in _AFTER_A_MARK.get(name, ())), None):
            return [Simple(words[words.index(mark) + 1 :], UNKNOWN_FOLDER if name == "kubectl exec" else folder)]
        if wrapper := _WRAPPERS.get(name):
            return _wrapped(command, folder, words, wrapper[0].split(), wrapper[1])
        at = 0
        while at < len(words) and words[at].startswith("-"):
            if words[at] in ("-C", "--directory", "--dir", "--cwd"):
                folder = joined(folder, "".join(words[at + 1 : at + 2]))
            at += 2 if words[at] in _EARLY_OPTIONS else 1
        if at >= len(words):
            break
        name = f"{name} {words[at]}"
        if not depth and command.program in _PACKAGE_RUNNERS and name not in _WRAPPERS:
            return [] if words[at] in _OWN_SUBCOMMANDS else [Simple(words[at:], folder)]
        words = words[at + 1 :]
    return []


def _script_file(interpreter: Simple) -> list[Simple]:
    """The script that an interpreter runs, as a command: `bash deploy.sh prod` runs what `./deploy.sh prod` does."""
    words, script = interpreter.words, "".join(interpreter.operands[:1])
    is_a_file = "." in script and " " not in script and not {"-c", "-e", "--check"}.intersection(words[1:2])
    return [Simple(words[words.index(script, 1) :], interpreter.folder)] if is_a_file else []


def _without_alias(words: list[str]) -> list[str]:
    """Git's words, if they use an alias that they define: `-c alias.p=push p`."""
    if len(words) > 2 and words[0] == "-c" and words[1].startswith(f"alias.{words[2]}="):
        return [*words[1].partition("=")[2].split(), *words[3:]]
    return []


def _wrapped(outer: Simple, folder: str, words: list[str], with_values: list[str], operands: int) -> list[Simple]:
    at, folder = 0, UNKNOWN_FOLDER if outer.program in ("ssh", "docker", "docker-compose", "podman") else folder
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
    if command.program in ("grep", "rg") or words[:2] == ["git", "ls-files"]:
        return [f"{folder}/*" for folder in command.operands[1:]]
    return command.operands if command.program in ("ls", "echo") else []
