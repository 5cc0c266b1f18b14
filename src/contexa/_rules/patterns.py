"""The patterns that name commands, such as `git push * main`."""

from contexa._text.shell import Command
from contexa.errors import BadInput

LONGEST = 200
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_MESSAGES = ("-m", "-am", "--message", "--body", "--title")
# Other spellings of a word, in commands that begin with the key.
_SPELLINGS = {
    "git push": {"-f": "--force", "-d": "--delete"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force"},
    "git clean": {"-f": "--force"},
    "rm": {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
    "npm": {"i": "install", "add": "install", "t": "test", "-g": "--global", "run-script": "run"},
    "pnpm": {"i": "install", "-g": "--global"},
    "yarn": {"-D": "--dev"},
    "bun": {"i": "install"},
}


def checked(pattern: object) -> str:
    """A pattern as it is stored. One that could never match what its writer meant is refused."""
    if not isinstance(pattern, str):
        raise BadInput(f"A command to stop must be text, such as 'git push', not {type(pattern).__name__}.")
    words = pattern.strip().strip("`").removeprefix("$ ").split()
    if problem := problem_with(" ".join(words)):
        raise BadInput(
            f"{pattern[:60]!r} cannot name a command: {problem}. "
            "Give one command's words, such as 'git push --force' or 'git push * main'."
        )
    return " ".join(words)


def problem_with(pattern: str) -> str:
    """Why this is no pattern, or else nothing."""
    program = pattern.partition(" ")[0]
    if not pattern or len(pattern) > LONGEST:
        return f"it must have 1 to {LONGEST} characters"
    if any(sign in pattern for sign in "^\\[]") or pattern.endswith("$") or any(map(_is_regex, pattern.split())):
        return "it looks like a regular expression"
    if any(sign in pattern for sign in "|&;<>()`$\"'") or not pattern.isprintable():
        return "it has quotes or shell syntax"
    if program.startswith("-") or any(sign in program for sign in "*?=:,") or not _name(program).strip("."):
        return "it must begin with a program's name"
    return "" if ":*" not in pattern else "write ` *` in place of `:*`"


def _is_regex(word: str) -> bool:
    return word.startswith(".+") or word == ".*" or (".*" in word and word.partition(".*")[2][:1] in ("-", "*"))


def fits(pattern: str, command: Command) -> bool:
    """Whether the command is one that the pattern names."""
    program, *wanted = _words_of(pattern)
    if _name(program) != _name(command.program) or "--help" in command.words:
        return False
    program, given = _name(program), command.words[1:]
    if program == "git" and "-h" in given:
        return False
    spellings = _SPELLINGS.get(program) or _SPELLINGS.get(" ".join([program, *wanted[:1]]), {})
    if program == "git":
        given = _without_gits_options(given)
    given = [word for before, word in zip(["", *given], given, strict=False) if not _is_message(program, before)]
    wanted, given = ([spellings.get(word, word) for word in words] for words in (wanted, given))
    if program in ("npm", "pnpm", "yarn", "bun") and wanted != ["run"]:
        wanted, given = (_without_run(program, words) for words in (wanted, given))
    elif program == "make" and wanted:  # targets and variables come in any order
        given.sort(key=lambda word: wanted.index(word) if word in wanted else len(wanted))
    elif program == "git" and given[:1] == ["push"]:
        if {"--all", "--mirror", "--branches"}.intersection(given):
            given += [word for word in wanted[2:] if not word.startswith("-")]
        elif _pushes_the_current_branch(given):
            given.append("HEAD")
    first_option = next((at for at, word in enumerate(wanted) if word.startswith("-")), len(wanted))
    if not _begins_with(wanted[:first_option], given):
        return False
    present = {spellings.get(part, part) for word in given for part in (word, *_parts(word))}
    if program == "git" and given[:1] == ["push"] and any(word.startswith("+") for word in given):
        present.add("--force")
    return all(
        word == "*"
        or any(_is_word(word, each) for each in present)
        or present >= {spellings.get(part, part) for part in (len(word) <= 5 or "=" in word) * _parts(word) or [word]}
        for word in wanted[first_option:]
    )


def plain_words(pattern: str) -> list[str]:
    """The words that every command which fits the pattern holds."""
    program, *rest = _words_of(pattern)
    has_one_spelling = rest and _name(program) not in _SPELLINGS and rest[0].isalpha()
    return [_name(program), *(rest[:1] if has_one_spelling else [])]


def _words_of(pattern: str) -> list[str]:
    """A pattern's words. `python manage.py migrate` names the script, however that is started."""
    words = pattern.split()
    is_interpreter = _name(words[0]) in ("python", "bash", "sh", "node", "ruby")
    is_script = is_interpreter and words[1:] and words[1].endswith((".py", ".sh", ".js", ".mjs", ".rb"))
    return words[1:] if is_script and "*" not in words[1] else words


def _without_run(program: str, words: list[str]) -> list[str]:
    """The words without an optional `run`: `pnpm run build` is `pnpm build`, and `npm run test` is `npm test`."""
    script = "".join(words[words.index("run") + 1 :][:1]) if "run" in words else ""
    is_optional = script in ("test", "start") if program == "npm" else script not in ("", "*", "install", "publish")
    return [word for word in words if word != "run"] if is_optional else words


def _name(program: str) -> str:
    name = program.rpartition("/")[2].lower().removesuffix(".exe").removesuffix(".cmd").partition("@")[0]
    return bare if (bare := name.rstrip("0123456789.")) in ("pip", "python") else name


def _is_message(program: str, option: str) -> bool:
    return program in ("git", "gh") and option in _MESSAGES


def _without_gits_options(words: list[str]) -> list[str]:
    """Git's words with the subcommand first, and the options that stood before it last."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_VALUES else 1
    return words[at:] + words[:at] if at < len(words) else words


def _pushes_the_current_branch(words: list[str]) -> bool:
    """Whether a push names no branch after the remote, or one that only the shell knows."""
    branches = [word for word in words[1:] if not word.startswith("-")][1:]
    return any("$" in word for word in branches) or not (branches or "--tags" in words)


def _parts(option: str) -> list[str]:
    """Split an option: `-rf` gives `-r` and `-f`, and `--env=prod` gives `--env` and `prod`."""
    if option.startswith("--"):
        return option.split("=", 1) if "=" in option else []
    return [f"-{letter}" for letter in option[1:]] if option.startswith("-") and option[1:].isalpha() else []


def _begins_with(wanted: list[str], given: list[str]) -> bool:
    """Whether the operands begin so. A word that follows an option may be its value, and so may be passed over."""
    reached, may_be_value = {0}, False
    for word in given:
        reached |= {at + 1 for at in sorted(reached) if wanted[at : at + 1] == ["*"]}
        if len(wanted) in reached:
            return True
        if not word.startswith("-"):
            stay = {at for at in reached if may_be_value or wanted[at] == "*"}
            reached = stay | {at + 1 for at in reached if _is_word(wanted[at], word)}
        may_be_value = word.startswith("-") and "=" not in word
    return any(set(wanted[at:]) <= {"*"} for at in reached)


def _is_word(wanted: str, word: str) -> bool:
    """Whether a word is the one wanted. A branch is also named by a refspec that ends in it."""
    if "*" in wanted:
        from fnmatch import fnmatchcase

        return fnmatchcase(word, wanted)
    is_refspec = word.startswith(("+", "HEAD:", "refs/")) or word.endswith((f":{wanted}", f":refs/heads/{wanted}"))
    branch = word.rpartition(":")[2].removeprefix("+").removeprefix("refs/heads/") if is_refspec else word
    return wanted.removeprefix("./") in (word.removeprefix("./"), branch) or wanted == word
