"""The triggers that a rule's own words show.

A rule is set off by what it forbids, or by the occasion that it names. What it asks for is no trigger: "Run
`make lint` before you commit" comes before `git commit`, and not before `make lint`.
"""

import os
import re
from collections.abc import Collection

from contexa._rules import patterns
from contexa._text import sentences

_MOST = 8
_FORBIDS = (
    r"\b(?:never|not|no|nor|don['’]?t|\w+n['’]t|cannot|avoid|stop|without|instead of|rather than|over(?= `)"
    r"|ask(?: \w+)? (?:before|first)|only)\b"
)
_OCCASION = r"\b(?:before|when|whenever|after|if|with (?:each|every)|(?:on|for|in) (?:each|every)|prior to)\b"
_ASKS = r"\b(?:use|run|prefer|always|but|instead|forget to|skip(?:ping)?|until|unless)\b"
_CHANGING = r"(?i)\b(?:edit|touch|chang|modif|writ|delet|remov|renam|mov|overwrit|updat|add|creat|put|alter|rewrit)"
_BEFORE_WHAT_CHANGES = r"(?i)\b(?:edit|touch|chang|modif|delet|alter|rewrit)\w* (?:the |any |existing )*$"
_OFF_LIMITS = r"(?i)\b(?:read-only|off[- ]limits|generated|frozen|forbidden|banned|not allowed|alone)\b"
_PROGRAMS = (
    "git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|cargo|docker|kubectl|helm|terraform|pytest|mypy|ruff|eslint"
    "|prisma|vercel|wrangler|flyctl|heroku|supabase|pulumi|docker-compose|rsync|pkill|killall|chmod|dotnet"
    "|prettier|jest|vitest|tsc|sudo|rm|curl|wget|brew|apt|apt-get|sed|grep|rg|psql|ssh|aws|gcloud|gradle|mvn|alembic"
)
_SUBCOMMANDS = (
    "push|pull|commit|add|reset|rebase|merge|stash|checkout|switch|restore|clean|tag|install|uninstall|publish|update"
    "|upgrade|apply|destroy|delete|deploy|build|test|prune|compose|up|down|pr|create|release|downgrade|system"
    "|branch|cherry-pick|revert|worktree|remove|migrate|db|issue|comment|ci|sync"
)
# Programs whose names are everyday words. Such a name counts only right after "run", as in "never run make deploy".
_ALSO_WORDS = "make|just|go|python3?|node|cd|cat|find|kill|rails|rake"
# Programs that are followed by the name of a task or a script, which no list could hold.
_WITH_TASKS = "git|gh|npx|make|just|go|python3?|node|rails|rake"
_TARGETS = "test|lint|check|build|fmt|format|vet|deploy|clean|install|release"
_WITH_RUN = "npm|pnpm|yarn|bun|uv|poetry|cargo|docker|go"
# The first word after a command that is no part of it.
_PROSE = (
    r"(?:and|or|but|if|in|on|at|to|for|with|from|while|until|unless|as|by|so|that|which|is|are|here|again|first|too|the"
    r"|over|under|via|through|then|once|now|each|every|afterwards?|alone|myself"
    r"|an?|yourself|ever|against|during|inside|outside|because|since|anywhere|commands?|scripts?|tests|\w+ly)(?![\w:-])"
)
_OPTION = r"--?[a-zA-Z][\w-]*"
_ARGUMENT = rf"(?!(?!apply){_PROSE})[a-z](?:[\w:/.-]*\w)?"
# What is allowed outright sets nothing off.
_ALLOWED = (
    r"(?i)\b(?:you (?:may|can)(?!['’]t)|feel free to|no need to|(?:don['’]?t|do not|never) ask)\b"
    r"(?:(?!\b(?:not|never|only|if|when|after|once|unless|but)\b)[^,;])*(?:[,;]|\bbut\b|$)"
)
_PULL_REQUEST = r"(?:prs?|pull requests?)"
_BRANCH = "main|master|trunk|develop|production"
_PUSH_TO_A_BRANCH = (
    rf"(?i)(?<!force.)\bpush(?:ing|es)?(?: directly| straight)? to (?:the )?((?:{_BRANCH})(?: or (?:{_BRANCH}))?)"
    r"(?: branch| directly)?\W*$"
)
# Everyday words, the more particular first, and the commands that they mean. Each use of a word counts once.
_ACTS: tuple[tuple[str, list[str]], ...] = (
    (r"force[- ]?push\w*|push\w* (?:with )?(?:--force|-f)\b(?!-)", ["git push --force"]),
    (r"--no-verify", ["git commit --no-verify", "git push --no-verify"]),
    (r"\bamend\w*(?: \w+){0,2} commits?|\bamend\w*", ["git commit --amend"]),
    (r"\bhard[- ]reset\w*", ["git reset --hard"]),
    (r"\bmerg\w+(?: \w+){0,2} (?:prs?|pull requests?)\b", ["gh pr merge"]),
    (rf"\b{_PULL_REQUEST} (?:comment|review|feedback)|\b(?:comment|review)\w*(?: \w+){{0,2}} {_PULL_REQUEST}\b", []),
    (r"\b(?:prs?|pull requests?)\b", ["gh pr create"]),
    (r"(?<!\.)(?<!db )\bpush(?:es|ing)?\b(?!\(| (?:back|notif|event|messag))", ["git push"]),
    (r"(?<![\w.-])commit(?:s|ting)?\b(?!\(| to (?:a|an|memory)\b)", ["git commit"]),
    (r"\brebas(?:e|ing)\b", ["git rebase"]),
    (r"\bstash(?:ing)?\b", ["git stash"]),
    (r"\bmerg(?:e|ing)\b(?=\W*$| (?:in)?to | without| main| master| branch)", ["git merge", "gh pr merge"]),
    (r"\btag(?:ging)?(?: \w+)? (?:releases?|versions?)\b", ["git tag"]),
    (r"\bcreat\w+(?: a)?(?: new)? branch(?:es)?\b", ["git checkout -b", "git switch -c"]),
    (
        r"(?<!\.)\bpublish(?:ing)?\b(?!\(|(?: \w+)? (?:event|messag))",
        ["npm publish", "cargo publish", "uv publish", "twine upload"],
    ),
    (r"\binstall\w*(?: \w+){0,2} globally\b", ["npm install -g", "pnpm add -g", "yarn global add", "bun add -g"]),
    (
        r"\b(?:add|install)\w*(?: \w+){0,2} (?:dependenc\w+|packages?)\b|\bnew dependenc\w+",
        ["npm install", "pnpm add", "yarn add", "bun add", "pip install", "uv add", "poetry add", "cargo add"],
    ),
)


def triggers(text: str, worktree: str, programs: Collection[str] = ()) -> tuple[list[str], list[str]]:
    """Patterns of commands, and paths. `programs` are names that are known to be run here, beside the common ones."""
    before, paths = list[str](), list[str]()
    for sentence in _sentences(text[:2000]):
        sentence = re.sub(r"(?i)(\bprefer .*?) over ", r"\1 rather than ", re.sub(_ALLOWED, "", sentence))
        is_about_changes = re.search(_CHANGING, sentence) or re.search(_OFF_LIMITS, sentence)
        asked = []
        for is_trigger, clause in _clauses(sentence):
            named = _paths(clause, worktree)
            commands, rest = _commands(clause, named, programs)
            if is_trigger:
                before += commands + _acts(rest)
                paths += named if is_about_changes else []
            else:
                asked.append(rest)
        # "Write commit messages in English" has no other occasion than its subject.
        if not (before or paths):
            before += [each for each in _acts(" ".join(asked)) if each.startswith(("git ", "gh "))]
    return list(dict.fromkeys(before))[:_MOST], list(dict.fromkeys(paths))[:_MOST]


def commands_named(text: str) -> list[str]:
    """The commands that a rule asks for."""
    asked = [clause for is_trigger, clause in _clauses(text[:2000]) if not is_trigger]
    return list(dict.fromkeys(each for clause in asked for each in _commands(clause, [])[0]))[:_MOST]


def _sentences(text: str) -> list[str]:
    """The sentences of a rule. What follows a semicolon stands by itself too."""
    return [sentence for line in re.split(r"(?<=;)\s+|\n", text) for sentence in sentences.of_line(line)]


def _clauses(sentence: str) -> list[tuple[bool, str]]:
    """A sentence's stretches, each with whether it tells what is forbidden or when the rule applies."""
    found, start, is_trigger, is_list = [], 0, bool(re.search(_OFF_LIMITS, sentence)), False
    code = rf"`[^`]*`|\b(?:{_WITH_RUN}) run\b"
    turns = rf"(?i){code}|(?P<on>{_FORBIDS}|{_OCCASION})|(?P<off>{_ASKS})|(?P<pause>[,:](?= )| [-–—] |\()"
    for turn in re.finditer(turns, sentence):
        clause = sentence[start : turn.start()]
        word = turn[0].lower()
        goes_on = word in ("use", "run") and len(clause.split()) <= 1 and is_list  # "never use", "before you run"
        if not turn.lastgroup or (is_trigger and (goes_on or (word == "," and _is_list(sentence[turn.end() :])))):
            continue
        found.append((is_trigger, clause))
        # In "never commit without running `make test`", the tests are what is asked for.
        is_trigger = turn.lastgroup == "on" and word not in ("without", "only")
        start, is_list = turn.end(), is_trigger
    return [*found, (is_trigger, sentence[start:])]


def _is_list(rest: str) -> bool:
    return bool(re.match(r" (?:or |and `|`|\S+(?:,| or ))", rest))


def _commands(clause: str, paths: list[str], programs: Collection[str] = ()) -> tuple[list[str], str]:
    """The commands that it spells out, and the clause without them."""
    found = []

    def take(match: re.Match[str]) -> str:
        code = match[1] or re.sub(r"^\S+", lambda name: name[0].lower(), match[0])
        if code.startswith("-"):
            return code
        for part in re.split(r"&&|;", code):
            pattern = " ".join(re.sub(r"<[^>]*>|\.\.\.|…", "*", part).split()).removesuffix(" *")
            if not patterns.problem_with(pattern) and pattern not in paths and _is_command(pattern, clause, programs):
                found.append(pattern)
        return " "

    others = "".join(f"|{re.escape(name)}" for name in programs)
    options, end = rf"(?: {_OPTION})*(?: \.(?!\S))?", r"(?![\w/-]|\.\w)"
    after_run = r"(?:(?<=\b[Rr]un )|(?<=\brunning ))"
    run = rf"{after_run}(?:(?:{_WITH_TASKS}{others})(?: {_ARGUMENT}){{0,3}}|{_ALSO_WORDS})"
    # Another program's name may be a word too, so it counts only where nothing else could stand: "use x", "not x".
    alone = rf"(?:(?<=\b[Uu]se )|(?<=\busing ))(?:(?!){others})(?=\W*$| -| {_PROSE})|(?<=^ )(?:(?!){others})(?=\W*$)"
    program = rf"(?<![\w./-])(?:(?i:{_PROGRAMS})|{alone})"
    named = rf"\b(?:{_WITH_RUN}) run(?: {_ARGUMENT})?|{program}(?: (?:{_SUBCOMMANDS}))*"
    target = rf"\b(?:make|go) (?:{_TARGETS})(?=\W*$| -|,| {_PROSE})"
    rest = re.sub(rf"`([^`]+)`|(?:{run}|{target}|{named}){options}{end}", take, clause)
    return [each for each in found if each not in ("git", "gh") or re.search(r"\b(?:use|run) `?g", clause)], rest


def _is_command(code: str, clause: str, programs: Collection[str]) -> bool:
    """Whether a piece of code is a command, and not a name in the source such as `any` or `import type`."""
    program = code.partition(" ")[0]
    if program in programs or re.fullmatch(rf"{_PROGRAMS}|{_ALSO_WORDS}|\./\S+", program):
        return True
    has_arguments = re.search(rf" -| (?:{_SUBCOMMANDS})(?!\S)", code)
    return bool(
        re.fullmatch(r"[a-z][\w/.-]*", program) and (has_arguments or re.search(r"(?i)\brun(?:ning)? `", clause))
    )


def _acts(clause: str) -> list[str]:
    found = []
    if push := re.search(_PUSH_TO_A_BRANCH, clause):  # a push that names another branch is not about it
        found = [f"git push * {branch}" for branch in (*push[1].lower().split(" or "), "HEAD")]
        clause = clause[: push.start()]
    for words, commands in _ACTS:
        clause, count = re.subn(words, " ", clause, flags=re.IGNORECASE)
        found += commands if count else []
    return found


def _paths(clause: str, worktree: str) -> list[str]:
    """A clause's words that are written as a folder or a glob, or are a path of the project."""
    found = []
    for match in re.finditer(r"(?<![\w:/.~*-])(?:\./)?([\w.*@-]+(?:/[\w.*@-]+)*/?)( (?:folder|directory))?", clause):
        path = match[1].rstrip(".")
        is_marked = match[2] or "/" in path or "." in path or clause[: match.start()].endswith("`")
        is_what_changes = re.search(_BEFORE_WHAT_CHANGES, clause[: match.start()]) and re.match(
            rf"\W*$| files\b| {_PROSE}", clause[match.end() :]
        )
        if (
            not (is_marked or is_what_changes)
            or ".." in path
            or not path.strip("*./")
            or re.search(r"(?i)\brun `?$", clause[: match.start()])
        ):
            continue
        full = os.path.join(worktree, path) if worktree else ""
        if os.path.isdir(full):
            found.append(path.rstrip("/") + "/")
        elif os.path.exists(full) or re.match(r"\*\.\w|.*/\*", path):
            found.append(path)
        elif path.endswith("/") or re.fullmatch(r"\.[a-z][\w.-]{2,}", path):  # it may lie deeper, or come later
            found.append(f"**/{path}")
    return found
