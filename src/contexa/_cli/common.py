"""What the commands share: options, finding the workspace, and printing."""

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NoReturn

import click

from contexa import _opener
from contexa._cli import completion, users_only
from contexa._cli.progress_line import progress
from contexa._home import locations
from contexa._operations import branch_moves
from contexa._operations.memory import Memory
from contexa._text.encoding import decode
from contexa.errors import NotFound
from contexa.models import CommitRecord, OTARecord

_LITERAL = "\0"


def _keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
    """Keep the value of an option that may stand before or after the command's name."""
    if value:
        ctx.meta[str(option.name)] = value


SHARED_OPTIONS = {
    "branch": click.Option(
        ["--branch", "-b"],
        metavar="NAME",
        expose_value=False,
        callback=_keep,
        shell_complete=completion.branches,
        help="Work on this branch without switching to it. CONTEXA_BRANCH does the same.",
    ),
    "json": click.Option(["--json"], is_flag=True, expose_value=False, callback=_keep, help="Print JSON."),
}


class CliCommand(click.Command):
    """A command whose errors of usage name the next step."""

    def invoke(self, ctx: click.Context) -> object:
        users_only.check(ctx)
        return super().invoke(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Text may start with a hyphen, as a list item does. No option holds a space, so hide it from the parser.
        hidden = [_LITERAL + word if re.match(r"-[^=]*\s", word) else word for word in args]
        try:
            return super().parse_args(ctx, hidden if ctx.allow_interspersed_args else list(args))
        except click.NoSuchOption as error:
            # Of a word with one hyphen, the parser reports a single letter.
            words = [word.partition("=")[0] for word in args if word.startswith("-")]
            unknown = error.option_name
            typed = unknown if unknown in words else next((word for word in words if self._lacks(ctx, word)), unknown)
            ctx.fail(f"There is no option {typed!r}. {self._advice(ctx, typed)}")

    def _options(self, ctx: click.Context) -> list[str]:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option) and not each.hidden)
        return [name for option in options for name in option.opts + option.secondary_opts]

    def _lacks(self, ctx: click.Context, word: str) -> bool:
        return word != "-" and word not in self._options(ctx)

    def _advice(self, ctx: click.Context, typed: str) -> str:
        if not re.fullmatch(r"--?[A-Za-z][\w-]*", typed) and any(each.type is TEXT for each in self.params):
            return "Put -- before text that starts with a hyphen."
        long = [name for name in self._options(ctx) if name.startswith("--")]
        if meant := nearest(typed.lstrip("-"), [name.lstrip("-") for name in long]):
            return f"Did you mean --{meant}?"
        return f"`{ctx.command_path}` takes {', '.join(long)}."


def nearest(typed: str, names: list[str]) -> str | None:
    """The name that was probably meant: the only one that starts so, or else the most alike."""
    from difflib import get_close_matches

    begun = [name for name in names if name.startswith(typed.lower())]
    return begun[0] if len(begun) == 1 else next(iter(get_close_matches(typed.lower(), names, n=1)), None)


def command(
    name: str, *, shared: str = "branch json", **settings: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """A decorator that makes a command, with the options that `shared` names. A shell completes each REF."""

    def build(function: Callable[..., None]) -> click.Command:
        built: click.Command = click.command(name, cls=CliCommand, **settings)(function)
        for parameter in built.params:
            if "REF" in (parameter.metavar, parameter.human_readable_name):
                parameter.type = _Ref()
        built.params += [SHARED_OPTIONS[option] for option in shared.split()]
        return built

    return build


class _Ref(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        return completion.refs(ctx, param, incomplete)


class _Text(click.ParamType):  # type: ignore[type-arg]
    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if value != "-" or ctx is None:
            return value.removeprefix(_LITERAL)
        if ctx.meta.get("read stdin"):
            self.fail("only one text can come from standard input.", param, ctx)
        ctx.meta["read stdin"] = True
        return decode(sys.stdin.buffer.read(), "surrogateescape")


TEXT = _Text()
SNAPSHOT = click.option(
    "--snapshot/--no-snapshot", default=None, help="Also save the working tree, for diff and restore."
)


def pinned_branch() -> str | None:
    return click.get_current_context().meta.get("branch") or os.environ.get("CONTEXA_BRANCH") or None


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def can_ask() -> bool:
    """Whether a person is there to answer a question."""
    return sys.stdin.isatty() and not wants_json()


def current_memory(*, pinned: bool = True) -> Memory:
    """The memory of the current folder, on the pinned branch or else on the terminal's."""
    memory = _opener.memory_at(os.getcwd())
    branch = pinned and pinned_branch()
    with progress("Catching up"):  # which takes long after an upgrade, or with many captured steps
        if branch:
            branch_moves.switch(_opener.caught_up(memory), branch)
        notice = "" if branch else _opener.resume(memory)
    if notice:
        note(notice)
    return memory


def memory_if_any() -> Memory | None:
    """The current memory, or None outside a project and in one that has no memory yet."""
    try:
        return current_memory()
    except NotFound:
        return None


def make_memory_if_missing() -> None:
    """Give a git repository the private memory that its first session would make."""
    project = locations.locate(os.getcwd())
    if project and project.kind == locations.NEW and not project.is_off and not os.environ.get("CONTEXA_STORE"):
        from contexa._operations import privacy

        note(f"Created a private memory, in {privacy.create_private(project.worktree).gcc_dir}")


def memory_with_summarizer() -> Memory:
    """The current memory, with the model that `CONTEXA_SUMMARY_MODEL` names, if any."""
    memory = current_memory()
    if model := os.environ.get("CONTEXA_SUMMARY_MODEL"):

        def summarise(prompt: str) -> str:
            from contexa.adapters.openai import summarizer

            return summarizer(model)(prompt)

        memory.summarizer = summarise
    return memory


def stay_on_branch(memory: Memory, *, even_if_pinned: bool = False) -> str:
    """Remember the workspace's branch for the next command. Returns a sentence that says where that will be."""
    if not pinned_branch() or even_if_pinned:
        _opener.save_branch(memory)
    if pinned_branch() in (None, memory.branch):
        return f"Now on {memory.branch}."
    return f"Commands stay on {pinned_branch()} while it is pinned."


def say(text: str, data: object) -> None:
    """Print a command's result: the text or, with `--json`, the data."""
    if wants_json():
        click.echo(json.dumps(data, ensure_ascii=False, indent=2, default=str, skipkeys=True))
    elif text:
        click.echo(
            _highlighted(text) if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text,
            nl=not text.endswith("\n"),
        )


def tell(text: str) -> None:
    """Print a line that is for people only, and no part of a result in JSON."""
    if not wants_json():
        click.echo(text)


def note(text: str) -> None:
    click.echo(text, err=True)


def fail(message: str) -> NoReturn:
    note(json.dumps({"error": message}) if wants_json() else f"Error: {message}")
    sys.exit(1)


def _highlighted(text: str) -> str:
    lines, fence = [], ""
    for line in text.split("\n"):
        if fence or line.startswith("```"):
            lines.append(click.style(line, dim=True))
            fence = "" if line == fence else fence or line
        elif line.startswith("#"):
            lines.append(click.style(line, bold=True))
        else:
            line = re.sub(r"^(- )?(\S+:\d+(?:-\d+)?|[0-9a-f]{8})\b", _coloured_ref, line)
            lines.append(re.sub(r"\b(?:ABANDONED|abandoned)\b", lambda word: click.style(word[0], fg="red"), line))
    return "\n".join(lines)


def _coloured_ref(match: re.Match[str]) -> str:
    return (match[1] or "") + click.style(match[2], fg="yellow")


def as_data(record: OTARecord | CommitRecord) -> dict[str, object]:
    if isinstance(record, OTARecord):
        return {"ref": record.ref, "origin": record.origin, "kind": record.kind, **asdict(record)}
    return {"ref": record.ref, "automatic": record.automatic, "warning": record.warning, **asdict(record)}
