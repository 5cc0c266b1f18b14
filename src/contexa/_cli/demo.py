"""`contexa demo`: the user and the agent are scripted, and all else that it shows is what real programs did."""

import json
import re
import textwrap

import click

from contexa._cli.common import command, say, tell
from contexa._cli.demo_project import DemoProject, ScriptedCall, ScriptedSession, temporary_project

_WIDTH = 100
_TEST, _FIX = "python -m unittest", "python migrate.py"
_FILES = {
    ".gitignore": "shop.db\n__pycache__/\n",
    "CHANGELOG.md": "# Changes\n",
    "migrate.py": """\
import sqlite3

sqlite3.connect("shop.db").executescript("CREATE TABLE prices (cents); INSERT INTO prices VALUES (250), (400);")
""",
    "shop.py": """\
import sqlite3


def total():
    return sqlite3.connect("shop.db").execute("SELECT sum(cents) FROM prices").fetchone()[0]
""",
    "test_shop.py": """\
import unittest

import shop


class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.total(), 650)
""",
}
_REQUESTS = {
    "tax": "Add the tax. Update the changelog before you commit.",
    "tip": "Now a tip. And update the changelog, then commit.",
    "discount": "We need a discount. Please update the changelog too, and commit.",
}
_EXPERIMENT = (
    'commit "SQL sums the prices."',
    'branch cents "Try whole cents"',
    'commit "Whole cents add up."',
    "merge",
)


@command("demo", shared="json")
def demo() -> None:
    """Watch Contexa learn a fix and a rule, in a temporary project. It needs no agent, and leaves nothing behind."""
    with temporary_project() as project:
        _set_up(project)
        _repeat_and_fail(project)
        learned = _learn(project)
        briefing, stop = _work_with_memory(project)
        _branch_and_merge(project)
    say("", {"learned": learned, "text": briefing, "stop": stop})


def _set_up(project: DemoProject) -> None:
    for name, text in _FILES.items():
        project.append(name, text)
    for words in (
        "init -b main",
        "config user.name you",
        "config user.email you@example.com",
        "add .",
        "commit -m Start",
    ):
        project.output_of(f"git {words}")


def _repeat_and_fail(project: DemoProject) -> None:
    _heading("1. In three sessions, you repeat yourself and the tests fail. (You and the agent are scripted.)")
    for feature, request in _REQUESTS.items():
        session = _start(project, feature, request)
        _show_calls(session.run(_TEST), session.run(_FIX), session.run(_TEST))
        session.append("CHANGELOG.md", f"- Add the {feature}.\n")
        session.run(f"git commit -am 'Add the {feature}'")
        session.end(f"Added the {feature}. The tests pass.")


def _learn(project: DemoProject) -> str:
    """Show what was learned, and keep the rule. Returns the listing."""
    _heading("\n2. Contexa has learned both, with no model. A rule waits until you keep it.")
    listing = _show_command(project, "learn")
    for suggestion in json.loads(project.output_of("contexa learn --json")):
        _show_command(project, f"learn --accept {suggestion['ref']}")
    return listing


def _work_with_memory(project: DemoProject) -> tuple[str, str]:
    """Show a later session at work. Returns its briefing, and what it reads when it is stopped."""
    _heading("\n3. A later session is told the fix in its briefing, and is stopped before it breaks the rule.")
    session = _start(project, "fee", "Add a delivery fee, and commit.")
    for lessons in re.findall(r"(?ms)^(## Learned here.*?)\n```\n(.*?)\n```", session.briefing):
        _show("\n".join(lessons), "  | ")
    commit = "git commit -am 'Add the fee'"
    _show_calls(session.run(_FIX), session.run(_TEST), stop := session.run(commit))
    _show(stop.told, "  | ")
    session.append("CHANGELOG.md", "- Add the fee.\n")
    _show_calls(ScriptedCall("edit CHANGELOG.md", "ok"), session.run(commit))
    session.end("Added the fee. The tests pass.")
    return session.briefing, stop.told


def _branch_and_merge(project: DemoProject) -> None:
    _heading("\n4. The memory has commits, branches and merges of its own, for an agent that tries things out.")
    for words in _EXPERIMENT:
        _show(f"{f'$ contexa {words}':44}{project.output_of(f'contexa {words}')}")


def _start(project: DemoProject, feature: str, request: str) -> ScriptedSession:
    """Start a session that adds a feature. As in a fresh checkout, it finds no database."""
    (project.folder / "shop.db").unlink(missing_ok=True)
    session = ScriptedSession(project, feature)
    session.ask(request)
    _show(f'You: "{request}"')
    session.append("shop.py", f"\n\ndef {feature}():\n    return total() // 10\n")
    return session


def _heading(text: str) -> None:
    tell(click.style(text, bold=True))


def _show(text: str, margin: str = "  ") -> None:
    for line in filter(None, text.splitlines()):
        tell(textwrap.fill(line, _WIDTH, initial_indent=margin, subsequent_indent=f"{margin}  "))


def _show_calls(*calls: ScriptedCall) -> None:
    _show("Agent: " + " > ".join(f"{call.command} ({call.outcome})" for call in calls))


def _show_command(project: DemoProject, words: str) -> str:
    output = project.output_of(f"contexa {words}")
    _show(f"$ contexa {words}")
    _show(output, "  | ")
    return output
