"""Which rules a call meets. These functions read no file and change nothing."""

import os
from collections.abc import Iterable

from contexa._calls.tool_use import joined
from contexa._rules import patterns
from contexa._rules.rule import Rule
from contexa._text.note_paths import covers

_LONGEST_SHOWN = 120


class RuleMatch:
    """A rule that a call meets: by which `trigger`, and by which `part` of the call, a command or a path."""

    def __init__(self, rule: Rule, trigger: str, part: str, is_path: bool = False) -> None:
        self.rule, self.trigger, self.is_path = rule, trigger, is_path
        part = " ".join(part[: 2 * _LONGEST_SHOWN].split())
        self.part = part if len(part) <= _LONGEST_SHOWN else part[:_LONGEST_SHOWN] + "…"

    def __str__(self) -> str:
        if self.is_path:
            return f"it writes {self.part}, and the rule covers {self.trigger}"
        return f"it runs `{self.part}`, and the rule comes before `{self.trigger}`"


def matches(
    rules: Iterable[Rule],
    project: str,
    *,
    command: str = "",
    folder: str = "",
    edited: Iterable[str] = (),
    worktrees: Iterable[str] = (),
) -> list[RuleMatch]:
    """One match for each rule that a call meets, blocks first.

    The call runs a shell `command` or writes the `edited` paths, in `folder`. That is absolute, or starts from
    `project`, the root of the worktree. A rule's paths hold in the project's other `worktrees` too. The parser is
    loaded only if the command has some rule's words.
    """
    rules, project = list(rules), joined("", project)
    folder = joined(project, folder)
    roots = sorted((joined("", each).rstrip("/").lower() + "/" for each in (project, *worktrees)), key=len)
    found = [match for path in edited for match in _on_path(rules, roots, joined(folder, path))]
    text = f"{command}\n{folder}".lower()
    if command and (named := [rule for rule in rules if any(all(w in text for w in g) for g in rule.words())]):
        from contexa._rules import wrappers

        with_paths = [rule for rule in named if rule.guarded_paths]
        for each in wrappers.commands(command.replace("$(git rev-parse --show-toplevel)", project), folder):
            for rule in named:
                fitting = (pattern for pattern in rule.before if patterns.fits(pattern, each))
                found += [RuleMatch(rule, pattern, " ".join(each.words)) for pattern in fitting]
            if with_paths:
                from contexa._rules import written_paths

                for path in written_paths.written(each):
                    found += _on_path(with_paths, roots, path, written_paths.is_removal(each))
    first = {match.rule.ref: match for match in reversed(found)}
    return sorted((first[rule.ref] for rule in rules if rule.ref in first), key=lambda match: not match.rule.block)


def runs_a_check(rule: Rule, command: str) -> list[str]:
    """Those of a when-done rule's `checks` that a shell command runs."""
    if not any(patterns.plain_words(pattern)[0] in command.lower() for pattern in rule.checks):
        return []
    from contexa._rules import wrappers

    commands = wrappers.commands(command, "")
    return [pattern for pattern in rule.checks if any(patterns.fits(pattern, each) for each in commands)]


def _on_path(rules: list[Rule], roots: list[str], path: str, is_removed: bool = False) -> list[RuleMatch]:
    path = joined("", os.path.expanduser("~")) + path[1:] if path.startswith("~/") else path
    root = next((each for each in reversed(roots) if path.lower().startswith(each)), "")  # one may lie in another
    if not root:
        return []
    path = path[len(root) :]
    above = path.lower().removesuffix("/*") + "/"
    return [
        RuleMatch(rule, trigger, path, is_path=True)
        for rule in rules
        for trigger in rule.guarded_paths
        if covers(trigger, path) or (is_removed and trigger.lower().startswith(above))
    ]
