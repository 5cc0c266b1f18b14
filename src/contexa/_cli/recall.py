"""`contexa recall`."""

import click

from contexa._cli.common import TEXT, command, current_memory, note, say, wants_json
from contexa._operations import recalls


@command("recall", shared="json")
@click.argument("request", type=TEXT)
@click.option("--budget", default=400, show_default=True, help="The most tokens to recall.")
def recall(request: str, budget: int) -> None:
    """Show what an agent would be told at a request, and why.

    That is the earlier session that bears on it, seldom two, and any notes. Often it is nothing.
    """
    found = recalls.recall(current_memory(), request, budget)
    data = {"text": found.text, "refs": list(found.refs), "reasons": found.reason.split("\n")}
    say(found.text or "Nothing would be recalled.", data)
    if not wants_json():
        note(f"\n{found.reason}")
