"""`contexa doctor`."""

import os
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click

from contexa import _clients, _opener, _upgrade
from contexa._capture import spool
from contexa._cli import sharing
from contexa._cli.common import command, say
from contexa._cli.progress_line import progress
from contexa._home import locations, repositories
from contexa._home.locations import Location
from contexa._operations import checkup
from contexa._operations.memory import Memory
from contexa._setup import wiring
from contexa._setup.wiring import Wiring
from contexa._store import Finding
from contexa._text.excerpts import counted
from contexa._text.safe_text import clean
from contexa.errors import NotFound

_UNCHOSEN = Finding(
    "note",
    "This project",
    "its .GCC/ is not private, so the hooks from `contexa install` neither record nor brief here",
    "`contexa on` uses that memory. If git tracks it, `contexa on --private` keeps one of your own beside it.",
)


@command("doctor", shared="json")
@click.option("--fix", is_flag=True, help="Repair what can be repaired in the workspace. The originals are kept.")
def doctor(fix: bool) -> None:
    """Check the workspace and each client, and say what to mend.

    A client is checked for a session that would start in the current folder.
    """
    here = Path(os.path.realpath(os.getcwd()))
    project = locations.locate(str(here))
    wirings = wiring.of_every_client(here, Path(project.worktree) if project else None)
    findings = [finding for each in wirings for finding in each.findings] + list(_switches(project))
    is_installed = any({wiring.FOR_ALL, wiring.BY_PLUGIN} & {*each.connected} for each in wirings)
    is_unchosen = bool(is_installed and project and not project.is_off and project.awaits_choice(all_projects=True))
    if is_unchosen:  # then `contexa on` registers the merge driver, and a repair must not pass for that choice
        findings.append(_UNCHOSEN)
    try:
        memory = _opener.memory_at(str(here))
        _upgrade.run(memory)  # the checks do the rest of catching up, and report what stops it
        with progress("Checking"):
            findings += checkup.examine(memory, fix=fix, more=() if is_unchosen else _CHECKS)
        verdict = "The workspace is sound."
    except NotFound as error:
        if project and project.kind != locations.NEW and not os.environ.get("CONTEXA_STORE"):
            findings.append(Finding("problem", "This project", str(error).removesuffix("."), ""))
        if not (is_installed or any(finding.state == "problem" for finding in findings)):
            raise
        is_waiting = project and not project.is_off
        verdict = "There is no memory here" + (" yet. The next session makes it." if is_waiting else ".")
    project = locations.locate(str(here))  # it may have moved just now
    times = {each.client: _last_time(project, each.client) for each in wirings}
    rows = [_client_row(each, times[each.client], project) for each in wirings]
    rows += [f"{state.capitalize()}: {where}: {what}. {advice}".strip() for state, where, what, advice in findings]
    problems = sum(finding.state == "problem" for finding in findings)
    rows.append(f"{counted(problems, 'problem')} left." if problems else verdict)
    clients = {each.client: {"connected": each.connected, "last_recorded": times[each.client]} for each in wirings}
    data = {"ok": not problems, "findings": [finding._asdict() for finding in findings], "clients": clients}
    say(clean("\n".join(rows)), data)
    sys.exit(bool(problems))


def _last_time(project: Location | None, client: str) -> str | None:
    seconds = project and spool.last_recorded(project.gcc_dir, client)
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds") if seconds else None


def _client_row(found: Wiring, last_time: str | None, project: Location | None) -> str:
    setup = _clients.setup_of(found.client)
    state = f"connected {' and '.join(found.connected)}" if found.connected else "not connected here"
    sentences = [f"{setup.title} is {state}."]
    if last_time:
        sentences.append(f"It last recorded here on {last_time[:10]} at {last_time[11:16]}.")
    elif found.connected and project:
        approvals = setup.approvals if found.connected == [wiring.FOR_PROJECT] else setup.approvals_everywhere
        sentences += ["It has recorded nothing here yet.", approvals]
    if not (found.connected or found.findings):
        sentences.append(f"To connect it: contexa install {found.client}")
    return " ".join(sentences).strip()


def _switches(project: Location | None) -> Iterator[Finding]:
    if not project:
        is_in_dotfiles = repositories.repository_of(os.path.realpath(os.getcwd()))
        place = "no git repository" + (" but one that holds your home folder" if is_in_dotfiles else "")
        yield Finding("note", "This folder", f"it is in {place}, so sessions here are not recorded", "")
    elif project.is_off:
        yield Finding("note", "This project", "memory is off", "`contexa on` switches it on.")
    if locations.is_off_for_session():
        yield Finding("note", "This shell", "CONTEXA_OFF is set", "A client that starts from it has no memory.")


def _merge_driver(memory: Memory, fix: bool) -> Iterator[Finding]:
    if not sharing.needs_driver(memory):
        return
    what = "the merge driver was not registered, or not for every kind of file"
    if fix:
        sharing.register_driver(memory)
        yield Finding("fixed", "Git", what, "")
    else:
        yield Finding("note", "Git", what, "If you share .GCC/ through git, run `contexa doctor --fix`.")


_CHECKS: tuple[checkup.Check, ...] = (_merge_driver,)  # those that need a layer above the operations
