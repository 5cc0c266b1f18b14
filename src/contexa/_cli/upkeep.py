"""Commands that look after a workspace."""

import sys

import click

from contexa._briefing.text import counted
from contexa._cli.shell import command, say, unopened_workspace
from contexa._format.showing import clean


@command("doctor", shared="json")
@click.option("--fix", is_flag=True, help="Repair what can be repaired. The originals are kept.")
def doctor(fix: bool) -> None:
    """Check the workspace, and say what to do about each problem."""
    ws = unopened_workspace()
    findings = ws._store.check(fix=fix)
    rows = [f"{state.capitalize()}: {where}: {what}. {advice}".strip() for state, where, what, advice in findings]
    problems = sum(finding.state == "problem" for finding in findings)
    rows.append(f"{counted(problems, 'problem')} left." if problems else "The workspace is sound.")
    say(clean("\n".join(rows)), {"ok": not problems, "findings": [finding._asdict() for finding in findings]})
    sys.exit(bool(problems))
