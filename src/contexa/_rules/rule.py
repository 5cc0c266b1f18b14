"""A rule as it is enforced: what sets it off, and how strongly it holds."""

from contexa._rules import patterns

STRENGTHS = ONCE, BLOCK, WHEN_DONE, TOLD_ONLY = "once", "block", "when-done", "told-only"


class Rule:
    """A note as it is enforced, which `triggers.rule_of` makes. `vars(rule)` can be kept as JSON."""

    def __init__(
        self,
        ref: str,
        text: str,
        before: list[str],
        paths: list[str],
        *,
        block: bool = False,
        when_done: bool = False,
        checks: list[str] | None = None,
        is_users: bool = True,
    ) -> None:
        self.ref, self.text, self.is_users = ref, text, is_users
        self.before = before  # patterns of commands
        self.paths = paths  # files, folders and globs; for a when-done rule, those whose change it waits for
        self.block, self.when_done = block, when_done
        self.checks = checks or []  # patterns of the commands that a when-done rule asks for

    @property
    def strength(self) -> str:
        return BLOCK if self.block else WHEN_DONE if self.when_done else ONCE

    @property
    def guarded_paths(self) -> list[str]:
        """The paths that stop a call."""
        return [] if self.when_done else self.paths

    def __str__(self) -> str:
        """A sentence or two on what sets it off."""
        calls = [f"`{pattern}`" for pattern in self.before] + [f"writing to {path}" for path in self.guarded_paths]
        sentences = [f"{'Blocks' if self.block else 'Stops once before'}: {', '.join(calls)}."] if calls else []
        if self.when_done:
            unless = f", unless `{'` and `'.join(self.checks)}` passed since" if self.checks else ""
            sentences.append(f"Sends the agent back once after changing {', '.join(self.paths) or 'files'}{unless}.")
        return " ".join(sentences)

    def words(self) -> list[list[str]]:
        """Groups of words. Only a payload that, in lower case, holds every word of some group can meet the rule.

        They are ASCII letters, digits and the like, which JSON never escapes. The payload must name the call's folder.
        """
        groups = [patterns.plain_words(pattern) for pattern in self.before]
        for path in self.guarded_paths:
            parts = path.removeprefix("~").strip("/").split("/")
            groups.append(parts[-2:] if path.startswith(("~", "/")) else parts)
            if len(parts) > 1 and "*" not in parts[0]:  # a folder above it may be removed
                groups += [[parts[0], "rm "], [parts[0], "mv "]]
        return [[piece for word in group for piece in _plain_pieces(word)] for group in groups]


def _plain_pieces(word: str) -> list[str]:
    if "*" in word:
        word = word.partition("[")[0]
    kept = (each if each.isascii() and (each.isalnum() or each in "._- ") else "\n" for each in word.lower())
    return [piece for piece in "".join(kept).split("\n") if piece]
