"""What arguments must be. Everything here runs before anything is written."""

import re
import unicodedata

from contexa._store import Transaction
from contexa.errors import AlreadyExists, BadInput, NotFound, NotText

LONGEST_FIELD = 128 << 20
LONGEST_YAML_TEXT = 1 << 20  # purposes and reasons are YAML, which is slow to read
LONGEST_NAME = 255  # in bytes, as on most file systems

_NOT_PORTABLE = (
    r'(?i)[<>:"|?*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|[. ]\Z|## '
    r"|\A(?:(?:con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]) *(?:\.|\Z)|\.git\Z)"
)


def text(value: str, what: str, longest: int = LONGEST_FIELD) -> None:
    """Refuse a value that is not a string, or is too long. `what` names it in the message."""
    if not isinstance(value, str):
        raise NotText(f"{what} must be a string, not {type(value).__name__}. Convert it first.")
    if len(value) > longest:
        raise BadInput(
            f"{what} has {len(value):,} characters, and the limit is {longest:,}. "
            "Split it, or keep it in a file and give the path."
        )


def filled(value: str, what: str, longest: int = LONGEST_FIELD) -> None:
    """Like `text`, and refuse a blank one too."""
    text(value or "", what, longest)
    if not value or value.isspace():
        raise BadInput(f"{what} must not be empty.")


def step(observation: str, thought: str, action: str) -> None:
    """Refuse a step whose three texts are all blank, or one of which is not a text."""
    if not (str(action or "").strip() or str(thought or "").strip() or str(observation or "").strip()):
        raise BadInput("At least one of observation, thought, or action must be non-empty.")
    text(observation, "The observation")
    text(thought, "The thought")
    text(action, "The action")


def at_least(value: int, least: int, what: str) -> None:
    if value < least:
        raise BadInput(f"{what} must be >= {least}, got {value}.")


def name(value: str, what: str = "Branch name") -> None:
    """Refuse a name that could lead outside the folder. Other ports have made branches with any other name."""
    filled(value, what)
    if "/" in value or "\\" in value:
        raise BadInput(f"{what} must not contain path separators: {value[:80]!r}. Use a hyphen instead.")
    if value in (".", "..") or "\0" in value:
        raise BadInput(f"{what} must not be '.' or '..', or hold a NUL: {value[:80]!r}. Choose another.")
    if len(value.encode(errors="replace")) > LONGEST_NAME:
        raise BadInput(f"{what} must not be longer than {LONGEST_NAME} bytes. Choose a shorter one.")


def new_name(value: str, taken: list[str], what: str = "Branch") -> None:
    """Refuse a new name that is taken, or that could not exist on Windows or macOS, where teammates may work."""
    name(value, f"{what} name")
    if value in taken:
        raise AlreadyExists(f"{what} '{value}' already exists. Switch to it, or choose another name.")
    if found := re.search(_NOT_PORTABLE, value):
        raise BadInput(
            f"{what} name {value!r} would not work on every system, because of {found[0]!r}. "
            "Choose another; letters, digits and hyphens are safe."
        )
    folded = _folded(value)
    for other in taken:
        if _folded(other) == folded:
            raise AlreadyExists(f"{what} {other!r} already exists, and macOS takes {value!r} for the same name.")


def _folded(value: str) -> str:
    return unicodedata.normalize("NFD", value).casefold()


def branch(tx: Transaction, value: str) -> None:
    """Refuse the name of a branch that does not exist."""
    if not tx.has_branch(value):
        raise NotFound(f"Branch {value!r} does not exist. {suggestion(value, tx.branches())}")


def suggestion(value: str, choices: list[str]) -> str:
    """A sentence that names the choice nearest to a mistyped value, or else lists the first few."""
    from difflib import get_close_matches

    if close := get_close_matches(value, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(choices) - 8} more" if len(choices) > 8 else ""
    return f"Choose from {', '.join(map(repr, choices[:8]))}{more}." if choices else "There are none yet."
