"""An agent's own to-do list, as its calls of its client's to-do or plan tool leave it."""

import json
import re

from contexa._format.records import Step
from contexa._text import actions, sentences
from contexa._text.safe_text import flat

ToDos = dict[str, list[str]]  # each item's text and status, by its id

_TOOL = re.compile(r"(?i)[\w.:-]*(?:todo|update_plan|task_tracker)|task(?:create|update) ")
_WHOLE_LIST = r"(?m)(?:\A\S+ |^)(?:todos|plan|task_list): (\[.*)"
_CHECKLIST = r"(?m)(?:^|todos: )[ \t]*[-*] \[([ xX])\] (.+)"
_TEXT_KEYS = "content", "step", "description", "title"
_OPEN = {"pending": "", "todo": "", "in_progress": " (in progress)"}
_MOST_ITEMS, _ITEM_LENGTH = 100, 160


def after(step: Step, before: ToDos) -> ToDos | None:
    """The list after a step. None if the step did not write to it."""
    if not _TOOL.match(step.action) or (step.call and step.call.failed):
        return None
    call = actions.parse(step.action)
    if call.tool == "TaskCreate":
        number = re.search(r"#(\d+)", step.observation)
        return _with(before, [(number[1], call.arguments.get("subject", ""), "pending")]) if number else None
    if call.tool == "TaskUpdate":
        id, text, status = (call.arguments.get(key, "").partition("\n")[0] for key in ("taskId", "subject", "status"))
        return _with(before, [(id, text, status)]) if id in before else None
    if ticks := re.findall(_CHECKLIST, step.action):
        return _with({}, [(str(at), text, tick.strip() or "pending") for at, (tick, text) in enumerate(ticks)])
    if not (listed := re.search(_WHOLE_LIST, step.action)):
        return None
    try:
        items = [
            (item.get("id", at), next(filter(None, map(item.get, _TEXT_KEYS)), ""), item.get("status", ""))
            for at, item in enumerate(json.loads(listed[1]))
        ]
    except (ValueError, AttributeError, RecursionError):
        return None
    only_changes = re.search(r"(?m)(?:\A\S+ |^)merge: true$", step.action)
    return _with(before if only_changes else {}, [(str(id), str(text), str(status)) for id, text, status in items])


def _with(before: ToDos, changes: list[tuple[str, str, str]]) -> ToDos:
    """The to-dos after some changes, each of which may leave out the text or the status."""
    items = dict(before)
    for id, text, status in changes:
        old_text, old_status = items.get(id, ("", "pending"))
        text, status = sentences.clipped(flat(text), _ITEM_LENGTH), status.lower().removeprefix("todo_status_")
        items[id] = [text or old_text, status or old_status]
    return dict(list(items.items())[-_MOST_ITEMS:])


def still_open(items: ToDos) -> list[str]:
    return [text + _OPEN[status] for text, status in items.values() if text and status in _OPEN]
