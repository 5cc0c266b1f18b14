"""What the hooks need of the store to enforce rules: those in force, and those that a turn has yet to meet."""

from itertools import islice

from contexa._format.records import ToolCall
from contexa._home.cache import Cache
from contexa._home.lock import on_caches
from contexa._notes import notebook
from contexa._operations.memory import Memory
from contexa._rules import in_force, matches, triggers
from contexa._rules.rule import Rule
from contexa._sessions import stored_sessions
from contexa._text.note_paths import is_about

_STEPS_OF_A_TURN = 2000


def refresh(memory: Memory) -> list[str]:
    """Bring the local file of the rules in force up to date, and return its lines."""
    server = memory.store.server
    files = Cache(memory.gcc_dir, server.name if server else "")
    if not server and (lines := in_force.current_lines(files)) is not None:
        return lines
    with on_caches(memory.gcc_dir):
        made_from, database = in_force.stamp(memory.gcc_dir), server.stamp() if server else ""
        with memory.store.transaction() as tx:
            notes = notebook.read_all(tx).current
        notes = memory.arrivals().notes(notes)
        return in_force.save(files, made_from, triggers.rules_of(notes, str(memory.worktree)), database)


def due(memory: Memory, session_id: str, rules: list[Rule]) -> tuple[str, list[Rule]]:
    """The id of a session's latest request, and those of these when-done rules that the work since has set off."""
    request, calls = "", []
    with memory.transaction() as tx:
        session = stored_sessions.with_id(tx, session_id)
        for step in islice(stored_sessions.steps_backwards(tx, session), _STEPS_OF_A_TURN) if session else ():
            if step.kind == "request":
                request = step.id
                break
            calls += [step.call] if step.call else []
    return request, [rule for rule in rules if _is_due(rule, calls)]


def _is_due(rule: Rule, latest_first: list[ToolCall]) -> bool:
    """Whether a file has changed, and not all the commands that the rule names have passed since."""
    passed: dict[str, bool] = {}
    for call in latest_first:
        for check in matches.runs_a_check(rule, call.command):
            passed.setdefault(check, not call.failed)
        if rule.checks and all(passed.get(check) for check in rule.checks):
            return False
        if any(_is_awaited(rule, path) for path in call.changed):
            return True
    return False


def _is_awaited(rule: Rule, path: str) -> bool:
    is_in_project = not path.startswith(("/", "~", "..")) and path[1:2] != ":"
    return is_in_project and (not rule.paths or is_about(rule.paths, path))
