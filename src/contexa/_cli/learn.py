"""The command that finds what the user keeps saying, and reviews all that waits for their decision."""

import sys

import click

from contexa import _clients
from contexa._cli import completion, inbox_cards
from contexa._cli.common import can_ask, command, current_memory, note, say, wants_json
from contexa._cli.users_only import require_user
from contexa._clients import one_shots
from contexa._notes.note import Note
from contexa._operations import inbox, lessons, news, notes, suggestions
from contexa._operations.inbox import Item
from contexa._operations.memory import Memory
from contexa._text.excerpts import counted, in_bytes
from contexa._text.safe_text import clean, flat
from contexa.errors import BadInput

_KEYS = {"k": "[k]eep", "e": "keep [e]verywhere", "r": "[r]eword", "d": "[d]ismiss", "l": "[l]ater", "q": "[q]uit"}
_KEYS_FOR_A_CHANGE = {"a": "[a]ccept it here too", "d": "[d]ismiss", "l": "[l]ater", "q": "[q]uit"}


@command("learn", shared="json")
@click.option(
    "--with",
    "client",
    type=click.Choice(one_shots.NAMES),
    help="First have this client's model read what you typed, and propose rules. It asks before it sends.",
)
@click.option("--yes", "-y", is_flag=True, help="With --with, send without asking.")
@click.option("--dry-run", is_flag=True, help="With --with, print what would be sent, and send nothing.")
@click.option(
    "--accept",
    "accepted",
    metavar="REF",
    shell_complete=completion.acceptable,
    help="Make a rule your own, or make a change here too.",
)
@click.option("--text", metavar="WORDS", help="With --accept, keep it in these words.")
@click.option("--everywhere", is_flag=True, help="With --accept, keep it for every project.")
@click.option(
    "--dismiss",
    "dismissed",
    metavar="REF",
    shell_complete=completion.dismissable,
    help="Turn it down, or end a lesson. It does not come back.",
)
def learn(
    *,
    client: str | None,
    yes: bool,
    dry_run: bool,
    accepted: str | None,
    text: str | None,
    everywhere: bool,
    dismissed: str | None,
) -> None:
    """Turn what you keep saying into rules, and review agents' and teammates' rules and other clones' changes."""
    if len(actions := [each for each in (client, accepted, dismissed) if each is not None]) > 1:
        raise click.UsageError("Give only one of --with, --accept and --dismiss.")
    if accepted is None and (text is not None or everywhere):
        raise click.UsageError("--text and --everywhere go with --accept REF.")
    if not client and (yes or dry_run):
        raise click.UsageError("--yes and --dry-run go with --with CLIENT.")
    if actions:
        require_user("send their requests to a model" if client else "decide this")
    memory = current_memory()
    if accepted is not None:
        kept = inbox.accept(memory, accepted, text, everywhere=everywhere)
        say(_kept(memory, kept), {"accepted": accepted, "note": kept and kept.ref})
    elif dismissed is not None:
        inbox.dismiss(memory, dismissed)
        say("Dismissed.", {"dismissed": dismissed})
    elif dry_run:
        texts = [suggestions.text_to_send(memory, batch) for batch in suggestions.unread(memory).batches]
        say("\n".join(texts) or "A model has read all that you typed.", texts)
    else:
        if client:
            _read_with(memory, client, yes)
        _show(memory, offers_a_model=not client)


def _is_at_a_terminal() -> bool:
    return can_ask() and sys.stdout.isatty() and not _clients.is_run_by_an_agent()


def _read_with(memory: Memory, client: str, yes: bool) -> None:
    one_shots.program_of(client)  # so that nobody agrees to what cannot be done
    if not (reading := suggestions.unread(memory)).batches:
        note("You have typed nothing that a model has not read, so nothing was sent.")
        return
    title = _clients.setup_of(client).title
    old, rules = len(reading.old), len(suggestions.own_rules(memory))
    also = " and ".join([f"{old:,} earlier"] * bool(old) + [f"your {counted(rules, 'rule')}"] * bool(rules))
    again = f", with {also} for comparison" if also else ""
    note(
        f"This sends {counted(len(reading.new), 'request')} that you typed{again}, to {title}'s model, on your login: "
        f"{in_bytes(reading.size)} in {counted(len(reading.batches), 'call')}.\n"
        "Secrets are scrubbed, and replies, tool output and pasted text are left out. --dry-run prints it."
    )
    if not yes and not _is_at_a_terminal():
        raise BadInput("Nothing was sent, since there is no terminal in which to ask. Add --yes to send it.")
    if not yes and not click.confirm("Send it?", err=True):
        return
    kept, dropped = suggestions.read_with(
        memory,
        client,
        reading,
        lambda call, calls: note(f"{title} is reading, which may take minutes: {call} of {calls}"),
    )
    unfounded = f" Dropped {dropped} more, for quoting nothing that you typed." if dropped else ""
    note(f"It proposed {counted(kept, 'rule')}.{unfounded}")


def _show(memory: Memory, *, offers_a_model: bool) -> None:
    items = inbox.waiting(memory)
    effects = inbox.effects(memory, items)
    if not _clients.is_run_by_an_agent():
        news.mark_seen(memory, items)
    if not wants_json() and (told := lessons.current(memory)):
        rows = [f"{each.ref}  {flat(each.text).replace(f', lesson {each.ref})', ')')}" for each in told]
        click.echo("\n".join(["Lessons that agents are told already. `--dismiss REF` ends one:", *rows, ""]))
    if items and _is_at_a_terminal():
        for number, item in enumerate(items, 1):
            gap = "\n" * (number > 1)
            click.echo(f"{gap}{number} of {len(items)}. {inbox_cards.text_of(item, effects.get(item.ref, []))}")
            if not _decide(memory, item):
                break
    else:
        cards = [f"{item.ref}  {inbox_cards.text_of(item, effects.get(item.ref, []))}" for item in items]
        how = "Answer with `contexa learn --accept REF` or `--dismiss REF`." if items else "Nothing waits for you."
        say("\n\n".join([*cards, how]), [inbox_cards.data_of(item, effects.get(item.ref, [])) for item in items])
    if (
        offers_a_model
        and not wants_json()
        and (clients := one_shots.installed())
        and suggestions.is_much_unread(memory)
    ):
        click.echo(f"\nA model finds more than counting does: contexa learn --with {clients[0]}")


def _decide(memory: Memory, item: Item) -> bool:
    """Ask until the user has decided or left it. Returns whether to go on to the next."""
    keys, text = _KEYS if item.note else _KEYS_FOR_A_CHANGE, None
    while True:
        click.echo(f"{', '.join(keys.values())}? ", nl=False)
        while (typed := click.getchar()).isspace():  # such as an Enter after the last answer
            pass
        key = typed.strip().lower()
        click.echo(key if key in keys else "")
        try:
            if key not in keys:
                continue
            if key == "r":
                text = click.prompt("In your words", text or (item.note and item.note.text), show_default=False)
                click.echo(clean(f"  Rule: {text}"))
                continue
            if key == "d":
                inbox.dismiss(memory, item)
            elif key in ("k", "e", "a"):
                click.echo(_kept(memory, inbox.accept(memory, item, text, everywhere=key == "e")))
            return key != "q"
        except BadInput as error:
            note(clean(str(error)))


def _kept(memory: Memory, kept: Note | None) -> str:
    if not kept:
        return "Removed it here too."
    similar = [f"{notes.ALSO_STANDS}: {each}" for each in notes.similar(memory, kept)]
    return clean("\n".join(filter(None, [f"Kept: {kept}", *similar, notes.crowding_warning(memory)])))
