"""The command that reviews what waits for the user's decision."""

import click

from contexa._cli.common import command, current_memory, say
from contexa._cli.users_only import require_user
from contexa._operations import inbox
from contexa._text.safe_text import clean


@command("learn", shared="json")
@click.option("--accept", "accepted", metavar="REF", help="Make a rule your own, or make a change here too.")
@click.option("--dismiss", "dismissed", metavar="REF", help="Turn it down. It does not come back.")
def learn(accepted: str | None, dismissed: str | None) -> None:
    """Review teammates' rules, and other clones' changes to what is yours."""
    if accepted is not None and dismissed is not None:
        raise click.UsageError("Give --accept or --dismiss, not both.")
    if accepted or dismissed:
        require_user("decide this")
    memory = current_memory()
    if accepted is not None:
        kept = inbox.accept(memory, accepted)
        say(
            clean(f"Kept: {kept}") if kept else "Removed it here too.",
            {"accepted": accepted, "note": kept and kept.ref},
        )
    elif dismissed is not None:
        inbox.dismiss(memory, dismissed)
        say("Dismissed.", {"dismissed": dismissed})
    else:
        items = inbox.waiting(memory)
        rows = [f"{item.ref}  {item.text}" for item in items]
        how = "Answer with `contexa learn --accept REF` or `--dismiss REF`." if rows else "Nothing waits for you."
        say(clean("\n".join([*rows, how])), [{"ref": each.ref, "kind": each.kind, "text": each.text} for each in items])
