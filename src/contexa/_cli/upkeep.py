"""Commands that look after a workspace."""

import os
import sys
from collections.abc import Iterator

import click

from contexa import _opening
from contexa._briefing.text import counted
from contexa._capture.drain import drain
from contexa._cli.shell import command, say
from contexa._errors import BrokenFile
from contexa._format.showing import clean
from contexa._light import settings, spool
from contexa._store import Finding
from contexa.workspace import GCCWorkspace


@command("doctor", shared="json")
@click.option("--fix", is_flag=True, help="Repair what can be repaired. The originals are kept.")
def doctor(fix: bool) -> None:
    """Check the workspace, and say what to do about each problem."""
    ws = _opening.workspace_at(os.getcwd())
    findings = [*ws._store.check(fix=fix), *_capture_findings(ws, fix)]
    rows = [f"{state.capitalize()}: {where}: {what}. {advice}".strip() for state, where, what, advice in findings]
    problems = sum(finding.state == "problem" for finding in findings)
    rows.append(f"{counted(problems, 'problem')} left." if problems else "The workspace is sound.")
    say(clean("\n".join(rows)), {"ok": not problems, "findings": [finding._asdict() for finding in findings]})
    sys.exit(bool(problems))


def _capture_findings(ws: GCCWorkspace, fix: bool) -> Iterator[Finding]:
    try:
        settings.load(ws._home)
    except BrokenFile as error:
        yield Finding(
            "problem", f"{error.path}, line {error.line}", error.problem, "Until it is mended, nothing is captured."
        )
    if os.path.isdir(ws._spool):
        drain(ws._store, ws._home)
    if failures := spool.failures(ws._home):
        advice = "Importing the session's transcript adds what is missing."
        advice += "" if fix else " `contexa doctor --fix` clears this notice."
        what = f"{counted(len(failures), 'failure')}, the last at {failures[-1].rstrip('.')}"
        yield Finding("fixed" if fix else "problem", "Capture", what, advice)
        if fix:
            os.unlink(f"{ws._home}/{spool.FAILURES}")
