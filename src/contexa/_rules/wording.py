"""The triggers that a rule's own words show.

A rule is set off by what it forbids, or by the occasion that it names. What it asks for is no trigger: "Run
`make lint` before you commit" comes before `git commit`, and not before `make lint`.
"""

import os
import re

from contexa._rules import patterns

_MOST = 8
_FORBIDS = (
    r"\b(?:never|not|no|nor|don['’]?t|\w+n['’]t|cannot|avoid|stop|without|instead of|rather than|over(?= `)"
    r"|ask(?: \w+)? (?:before|first)|only)\b"
)
_OCCASION = r"\b(?:before|when|whenever|after|if|with (?:each|every)|(?:on|for|in) (?:each|every)|prior to)\b"
_ASKS = r"\b(?:use|run|prefer|always|but|instead|forget to|skip(?:ping)?|until|unless)\b"
_CHANGING = r"(?i)\b(?:edit|touch|chang|modif|writ|delet|remov|renam|mov|overwrit|updat|add|creat|put|alter|rewrit)"
_OFF_LIMITS = r"(?i)\b(?:read-only|off[- ]limits|generated|frozen|forbidden|banned|not allowed|alone)\b"
_PROGRAMS = (
    "git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|conda|cargo|docker|kubectl|helm|terraform|pytest|mypy|ruff|eslint"
    "|prettier|jest|vitest|tsc|sudo|rm|curl|wget|brew|apt|apt-get|sed|grep|rg|psql|ssh|aws|gcloud|gradle|mvn|alembic"
)
_SUBCOMMANDS = (
    "push|pull|commit|add|reset|rebase|merge|stash|checkout|switch|restore|clean|tag|install|uninstall|publish|update"
    "|upgrade|apply|destroy|delete|deploy|build|test|prune|compose|up|down|pr|create|release|downgrade|system"
)
_BRANCH = "main|master|trunk|develop|production"
_PUSH_TO_A_BRANCH = (
    rf"(?i)(?<!force.)\bpush(?:ing)?(?: directly| straight)? to (?:the )?((?:{_BRANCH})(?: or (?:{_BRANCH}))?)"
    r"(?: branch| directly)?\W*$"
)
# Everyday words, the more particular first, and the commands that they mean. Each use of a word counts once.
_ACTS = (
    (r"force[- ]?push\w*|push\w* (?:with )?(?:--force|-f)\b(?!-)", ["git push --force"]),
    (r"--no-verify", ["git commit --no-verify", "git push --no-verify"]),
    (r"\bamend\w*(?: \w+){0,2} commits?|\bamend\w*", ["git commit --amend"]),
    (r"\bhard[- ]reset\w*", ["git reset --hard"]),
    (r"\bmerg\w+(?: \w+){0,2} (?:prs?|pull requests?)\b", ["gh pr merge"]),
    (r"\b(?:prs?|pull requests?)\b", ["gh pr create"]),
    (r"\bpush(?:es|ing)?\b(?! (?:back|notif|event|messag))", ["git push"]),
    (r"(?<![\w-])commit(?:s|ting)?\b(?! to (?:a|an|memory)\b)", ["git commit"]),
    (r"\brebas(?:e|ing)\b", ["git rebase"]),
    (r"\bstash(?:ing)?\b", ["git stash"]),
    (r"\bmerg(?:e|ing)\b(?=\W*$| (?:in)?to | without| main| master| branch)", ["git merge", "gh pr merge"]),
    (r"\bpublish(?:ing)?\b", ["npm publish", "cargo publish", "uv publish", "twine upload"]),
    (
        r"\b(?:add|install)\w*(?: \w+){0,2} (?:dependenc\w+|packages?)\b|\bnew dependenc\w+",
        ["npm install", "pnpm add", "yarn add", "bun add", "pip install", "uv add", "poetry add", "cargo add"],
    ),
)


def triggers(text: str, worktree: str) -> tuple[list[str], list[str]]:
    """Patterns of commands, and paths."""
    before, paths = list[str](), list[str]()
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", text[:2000]):
        is_about_changes = re.search(_CHANGING, sentence) or re.search(_OFF_LIMITS, sentence)
        asked = []
        for is_trigger, clause in _clauses(sentence):
            named = _paths(clause, worktree)
            commands, rest = _commands(clause, named)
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


def _clauses(sentence: str) -> list[tuple[bool, str]]:
    """Its stretches, each with whether it tells what is forbidden or when the rule applies."""
    found, start, is_trigger, is_list = [], 0, bool(re.search(_OFF_LIMITS, sentence)), False
    turns = rf"(?i)`[^`]*`|(?P<on>{_FORBIDS}|{_OCCASION})|(?P<off>{_ASKS})|(?P<pause>[,:](?= )| [-–—] |\()"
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


def _commands(clause: str, paths: list[str]) -> tuple[list[str], str]:
    """The commands that it spells out, and the clause without them."""
    found = []

    def take(match: re.Match[str]) -> str:
        code = match[1] or match[0]
        if code.startswith("-"):
            return code
        for part in re.split(r"&&|;", code):
            pattern = " ".join(re.sub(r"<[^>]*>|\.\.\.|…", "*", part).split()).removesuffix(" *")
            if not patterns.problem_with(pattern) and pattern not in paths and _is_command(pattern, clause):
                found.append(pattern)
        return " "

    plain = rf"(?<![\w./-])(?:{_PROGRAMS})(?: (?:{_SUBCOMMANDS}))*(?: --?[a-zA-Z][\w-]*)*(?![\w/-]|\.\w)"
    rest = re.sub(rf"`([^`]+)`|{plain}", take, clause)
    return [each for each in found if each not in ("git", "gh") or re.search(r"\b(?:use|run) `?g", clause)], rest


def _is_command(code: str, clause: str) -> bool:
    """As opposed to a name in the source, such as `any` or `import type`."""
    program = code.partition(" ")[0]
    if re.fullmatch(rf"{_PROGRAMS}|make|just|go|python3?|node|cd|cat|find|kill|pkill|chmod|\./\S+", program):
        return True
    return bool(
        re.fullmatch(r"[a-z][\w/.-]*", program) and (" -" in code or re.search(r"(?i)\brun(?:ning)? `", clause))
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
    """Its words that are written as a folder or a glob, or are a path of the project."""
    found = []
    for match in re.finditer(r"(?<![\w:/.~*-])(?:\./)?([\w.*@-]+(?:/[\w.*@-]+)*/?)( (?:folder|directory))?", clause):
        path = match[1].rstrip(".")
        is_marked = match[2] or "/" in path or "." in path or clause[: match.start()].endswith("`")
        if (
            not is_marked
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
