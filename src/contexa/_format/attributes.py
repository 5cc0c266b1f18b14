"""What shape each attribute of a record must have. One that is not listed is a later version's, and is kept."""

import re
from collections.abc import Callable
from typing import Any

_ID = re.compile(r"[0-9a-f]{16}")
_LARGEST_COUNT = 1 << 62
_DEEPEST = 50


# Every record that is read passes these, so the commonest are built-in functions.
_is_text, _is_flag = str.__instancecheck__, int.__instancecheck__


def _is_id(value: object) -> bool:
    return isinstance(value, str) and _ID.fullmatch(value) is not None


def _is_id_or_empty(value: object) -> bool:
    return value is None or value == "" or _is_id(value)


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < _LARGEST_COUNT


def _is_list_of(value: object, is_item: Callable[[object], bool]) -> bool:
    return isinstance(value, list) and all(map(is_item, value))


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_step_run(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and _is_id(value[0]) and _is_count(value[1])


def _is_log_end(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and _is_count(value[0]) and _is_id_or_empty(value[1])


def _is_call(value: object) -> bool:
    if not isinstance(value, dict) or "tool" not in value:
        return False
    for key, item in value.items():  # noqa: SIM110 (twice as quick)
        if key in _OF_A_CALL and not _OF_A_CALL[key](item):
            return False
    return True


def _is_shallow(value: object, room: int = _DEEPEST) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list) or (room > 0 and all(_is_shallow(item, room - 1) for item in value))


_OF_A_CALL = {
    **dict.fromkeys(("tool", "kind", "command"), _is_text),
    **dict.fromkeys(("paths", "changed"), _is_texts),
    **dict.fromkeys(("failed", "refused"), _is_flag),
}
_SHAPES: dict[str, Callable[[Any], bool]] = {
    "id": _is_id,
    **dict.fromkeys(("prev", "corrects", "through"), _is_id_or_empty),
    **dict.fromkeys(("on", "kind", "session", "agent", "speaker", "sum", "merged", "merge"), _is_text),
    **dict.fromkeys(("warning", "git", "snapshot", "received"), _is_text),
    **dict.fromkeys(("live", "forgotten", "undone", "headless", "pending", "auto", "fold", "progress"), _is_flag),
    **dict.fromkeys(("revision", "nth", "unshared"), _is_count),
    "escaped": lambda value: _is_list_of(value, _is_count),
    "covers": lambda value: _is_list_of(value, _is_step_run),
    "files": lambda value: isinstance(value, dict) and all(map(_is_text, value.values())),
    "log": _is_log_end,
    "call": _is_call,
}


def checked(attributes: object) -> dict[str, Any]:
    """A record's attributes. Raises ValueError, with what is wrong, if they cannot be used."""
    if not isinstance(attributes, dict) or "id" not in attributes:
        raise ValueError("it has no `id`")
    for key, value in attributes.items():
        if not _SHAPES.get(key, _is_shallow)(value):
            raise ValueError(f"the value of `{key[:40]}` has the wrong shape")
    return attributes
