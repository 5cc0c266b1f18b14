"""How one thing that waits for the user is laid out: its evidence, its rule, and what that would stop."""

from contexa._learning.suggestion import Suggestion
from contexa._operations.inbox import Item
from contexa._text.excerpts import counted, shortened
from contexa._text.safe_text import clean, flat

_MOST_QUOTES, _QUOTE_LENGTH = 3, 160


def text_of(item: Item, effects: list[str]) -> str:
    found = item.suggestion
    first, *rest = (
        [*_evidence(found), f"Rule: {item.text}", *effects, *_remarks(found)] if found else [item.text, *effects]
    )
    return clean("\n".join([first, *(f"  {line}" for line in rest)]))


def _evidence(found: Suggestion) -> list[str]:
    days = dict.fromkeys(each.time[:10] for each in (found.evidence[0], found.evidence[-1]))
    when = f"from {' to '.join(days)}" if len(days) > 1 else f"on {next(iter(days))}"
    latest = {flat(each.words).casefold(): each for each in found.evidence}
    shown = list(latest.values())[-_MOST_QUOTES:]
    quotes = [f'  "{shortened(flat(each.words), _QUOTE_LENGTH)}" ({each.step[:8]})' for each in shown]
    more = [f"  and {count} more"] if (count := len(found.evidence) - len(shown)) else []
    return [f"You said in {counted(len(found.sessions), 'session')}, {when}:", *quotes, *more]


def _remarks(found: Suggestion) -> list[str]:
    lines = []
    if found.repeats:
        where = found.repeats if found.repeats.endswith(".md") else f"Your rule {found.repeats}"
        lines.append(f"{where} says so already, and you had to say it again. What is new is the trigger.")
    if found.contradicts:
        lines.append(f"It may contradict {found.contradicts}, which stays until you remove it.")
    if found.other_projects:
        lines.append(f"You said so in {counted(found.other_projects, 'other project')} too: consider --everywhere.")
    return lines


def data_of(item: Item, effects: list[str]) -> dict[str, object]:
    data: dict[str, object] = {"ref": item.ref, "kind": item.kind, "text": item.text}
    if rule := item.note:
        data |= {"before": rule.before, "paths": rule.paths, "when_done": rule.when_done, "effects": effects}
    if found := item.suggestion:
        names = "quotes", "sessions", "proposed_by", "repeats", "contradicts", "other_projects"
        data |= {name: getattr(found, name) for name in names}
    return data
