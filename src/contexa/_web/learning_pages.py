"""Pages about what Contexa has learned and enforces: the inbox, rules, their stops, and lessons."""

import os
from collections import Counter
from typing import Any, NamedTuple

from contexa._format.records import Step
from contexa._notes import user_wide
from contexa._notes.note import Note
from contexa._operations import inbox, lessons, news, notes, projects, rules
from contexa._rules import triggers
from contexa._rules.rule import Rule
from contexa._web import mishaps
from contexa._web.mishaps import Stop
from contexa._web.page_visit import Page, PageVisit

_STOPS_BESIDE_RULES = 5
_SESSIONS_READ_QUICKLY, _PROJECTS_READ_QUICKLY = 100, 5


class RuleRow(NamedTuple):
    note: Note
    rule: Rule | None  # None if it stops nothing
    stops: int
    is_off: bool  # it is for every project, and switched off in this one


def waiting(visit: PageVisit) -> Page:
    """The inbox. If there is much to read for it, a browser first gets a page that says so, and that asks again."""
    if visit.request.headers.get("sec-fetch-mode") == "navigate" and (
        len(visit.project.listing().entries) > _SESSIONS_READ_QUICKLY
        or len(projects.listing()) > _PROJECTS_READ_QUICKLY
    ):
        return "wait", {"title": "Inbox", "unfinished": (0, 0)}
    items = inbox.waiting(visit.memory)
    news.mark_seen(visit.memory, items)
    return "inbox", {"items": items, "effects": inbox.effects(visit.memory, items)}


def rule_list(visit: PageVisit) -> Page:
    memory, command, values = visit.memory, visit.text("command"), plot(visit)
    stops, worktree = visit.project.mishaps.stops, os.path.realpath(memory.worktree)
    counts, off = Counter(ref for stop in stops for ref in stop.rules), user_wide.switched_off(memory.gcc_dir)
    standing = [note for note in notes.current(memory) if note.kind == "rule"]
    rows = [
        RuleRow(note, triggers.rule_of(note, worktree), counts[note.ref], note.is_everywhere and note.ref in off)
        for note in [*reversed(standing), *(note for note in user_wide.read_all()[0] if note.ref in off)]
    ]
    return "rules", values | {
        "rows": sorted(rows, key=lambda row: (row.is_off, not row.rule, not row.note.block, -row.stops)),
        "met": rules.met_by(memory, command) if command.strip() else None,
        "unbriefed": {rule.ref for rule in notes.unbriefed_rules(memory)},
        "broken": notes.unreadable(memory),
        "stops": _with_steps(visit, stops[:_STOPS_BESIDE_RULES]),
        "stop_count": len(stops),
        "texts": {note.ref: note.text for note in standing},
    }


def stop_list(visit: PageVisit) -> Page:
    values, ref = plot(visit), visit.text("rule")
    stops = [stop for stop in visit.project.mishaps.stops if not ref or ref in stop.rules]
    pager, texts = visit.pager(len(stops)), {note.ref: note.text for note in notes.current(visit.memory)}
    return "stops", values | {"stops": _with_steps(visit, stops[pager.shown]), "pager": pager, "texts": texts}


def plot(visit: PageVisit) -> dict[str, Any]:
    """The values of the plot of stops and repeated failures."""
    return {"unfinished": visit.project.counting.unfinished(visit.memory), "weeks": visit.project.mishaps.weeks}


def _with_steps(visit: PageVisit, stops: list[Stop]) -> list[tuple[Stop, Step]]:
    with visit.memory.transaction() as tx:
        return [(stop, step) for stop in stops if (step := mishaps.step_of(tx, stop))]


def lesson_list(visit: PageVisit) -> Page:
    if unfinished := visit.project.learning.unfinished(visit.memory):
        return "wait", {"title": "Lessons", "unfinished": unfinished}
    return "lessons", plot(visit) | {"lessons": lessons.learned(visit.memory)}
