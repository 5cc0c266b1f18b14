"""Enforces rules: it stops a call that meets one, and sends an agent back from a turn that is not done."""

import contextlib
import os

from contexa._calls.tool_use import STOPPED
from contexa._home import repositories
from contexa._hooks.visit import Visit
from contexa._rules import in_force, stops
from contexa._rules.rule import WHEN_DONE, Rule
from contexa._text.host_text import SENT_BACK
from contexa._text.safe_text import flat
from contexa.errors import Damaged

_MOST_SHOWN, _LONGEST_TEXT, _LONGEST_PATH = 8, 1000, 4096
_NO_WAY_AROUND = "Do not work around the rule."
_AFTER_A_STOP = (
    f"If the call keeps to that rule, run it again as it is. If not, change it or ask the user. {_NO_WAY_AROUND}"
)
_AFTER_A_BLOCK = (
    f"It is refused every time, and only the user can lift that. Tell them if you need it. {_NO_WAY_AROUND}"
)
_AFTER_A_TURN = "If that is done or does not apply, say so in a line. If not, do it now. You will not be asked again."


def refusal(visit: Visit) -> str:
    """Why the call that is about to run must not, or else nothing."""
    stamp = in_force.database_stamp(visit.cache) if visit.store_url else ""
    met = _rules_met(visit)
    if met and visit.store_url and not (visit.probe and visit.probe.is_unedited(stamp, {})):
        met = _rules_met(visit, anew=True)  # another machine may have lifted or forgotten the rule
    if not met:
        return ""
    log, (target, call) = visit.stops, visit.keys_of_call()
    if stopping := [rule for rule in met if rule.block]:
        with contextlib.suppress(OSError, Damaged):
            log.add(stops.STOPPED, [rule.ref for rule in stopping], target, call)
        return f"{STOPPED} {_quoted(stopping)}\n{_AFTER_A_BLOCK}"
    entries = log.recent()
    stopping = [rule for rule in met if not stops.has_read(entries, rule.ref, target, visit.event.use.kind)]
    if not stopping:
        if any(entry.kind == stops.STOPPED and entry.target == target for entry in entries):
            log.follow(stops.RETRIED, target, call)
        return ""
    # If this fails the call goes through, since its retry could not be told from it.
    log.add(stops.STOPPED, [rule.ref for rule in stopping], target, call)
    return f"{STOPPED} {_quoted(stopping)}\n{_AFTER_A_STOP}"


def may_ask_for_more(visit: Visit) -> bool:
    """Whether `more_work` could have anything to say, as far as is known without opening the store."""
    lines = in_force.current_lines(visit.cache)
    return lines is None or any(line.startswith(WHEN_DONE) for line in lines)


def more_work(visit: Visit) -> str:
    """Why the agent may not end its turn yet, or else nothing. It is asked once for each of the user's requests."""
    rules = in_force.parsed(_lines(visit), WHEN_DONE)
    if not rules:
        return ""
    from contexa._hooks import stored_memory

    request, due = stored_memory.rules_due(visit, rules)
    log = visit.stops
    if not due or any(entry.kind == stops.SENT_BACK and entry.target == request for entry in log.recent()):
        return ""
    log.add(stops.SENT_BACK, [rule.ref for rule in due], request)
    return f"{SENT_BACK} {_quoted(due)}\n{_AFTER_A_TURN}"


def _lines(visit: Visit, *, anew: bool = False) -> list[str]:
    lines = in_force.current_lines(visit.cache)
    if lines is None or anew:
        from contexa._hooks import stored_memory

        return stored_memory.rule_lines(visit)
    return lines


def _rules_met(visit: Visit, *, anew: bool = False) -> list[Rule]:
    use = visit.event.use
    edited = use.paths if use.kind == "edit" else []
    if not (use.command or edited):
        return []
    folder = _real(os.path.join(visit.event.cwd or visit.worktree, use.folder))
    edited = [*edited, *(_real(os.path.join(folder, path)) for path in edited)]
    lines = in_force.worth_trying(_lines(visit, anew=anew), "\n".join([use.command, folder, *edited]))
    if not lines:
        return []
    visit.connect()
    from contexa._rules.matches import matches

    rules = in_force.parsed(lines)
    worktrees = repositories.in_every_worktree(visit.worktree) if any(rule.paths for rule in rules) else []
    found = matches(rules, visit.worktree, command=use.command, folder=folder, edited=edited, worktrees=worktrees)
    return [match.rule for match in found]


def _real(path: str) -> str:
    """The path without symbolic links, as the project's own is. One that no file could have stays as it is."""
    with contextlib.suppress(ValueError):
        return os.path.realpath(path) if len(path) <= _LONGEST_PATH else path
    return path


def _quoted(rules: list[Rule]) -> str:
    lines = []
    for rule in sorted(rules, key=lambda rule: not rule.is_users)[:_MOST_SHOWN]:
        whose = "The user's rule" if rule.is_users else "An agent's own rule, not the user's"
        lines.append(f'{whose}: "{flat(rule.text[:_LONGEST_TEXT])}" (note {flat(rule.ref)})')
    if len(rules) > _MOST_SHOWN:
        lines.append(f"{len(rules) - _MOST_SHOWN} more rules apply too; `contexa notes` lists them.")
    return "\n".join(lines)
