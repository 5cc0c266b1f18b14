"""`contexa config`."""

import json
import os

import click

from contexa import _opener
from contexa._cli import users_only
from contexa._cli.common import command, make_memory_if_missing, note, say
from contexa._home import registry, settings
from contexa._home.folder import Folder
from contexa._secrets.path_patterns import PathPatterns
from contexa.errors import BadInput, NotFound

_DEFAULTS = vars(settings.Settings())


def _keys(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [key for key in _DEFAULTS if key.startswith(typed)]


@command("config", shared="json")
@click.argument("key", required=False, shell_complete=_keys)
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@click.option("--everywhere", is_flag=True, help="The setting for every project. A project's own overrules it.")
@click.option("--unset", is_flag=True, help="Take the setting out or, of a list, only these values.")
def config(key: str | None, values: tuple[str, ...], everywhere: bool, unset: bool) -> None:
    """Read or change a setting.

    With no KEY, it lists them all. Values are added to a list, and a project's list adds to the one for every project.
    """
    key = key and _known(key)
    if unset and not key:
        raise click.UsageError("Name the setting to take out.")
    if key == "agents_see_all_projects":
        everywhere = True  # no project has its own
        if values:
            users_only.require_user("let agents see other projects")
    if key and (values or unset) and not everywhere:
        make_memory_if_missing()
    try:
        gcc_dir = None if everywhere else _opener.memory_at(os.getcwd()).gcc_dir
    except NotFound as error:
        raise NotFound(f"{error} For the settings of every project, add --everywhere.") from None
    path = os.path.join(gcc_dir, settings.FILE) if gcc_dir else settings.everywhere()
    if key and (values or unset):
        _change(path, key, values, unset)
    chosen = settings.Settings()
    chosen, mistakes = settings.load_with_warnings(gcc_dir) if gcc_dir else (chosen, settings.apply(path, chosen))
    for mistake in mistakes:
        note(f"Warning: {mistake.path}, line {mistake.line}, is ignored: {mistake.problem}.")
    shown = {name: value for name, value in vars(chosen).items() if key in (None, name)}
    rows = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in shown.items()]
    if key and not (values or unset):
        say(rows[0].partition(" = ")[2], shown)
    else:
        say("\n".join(rows if key else [*rows, f"The file is {path}"]), shown)


def _known(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    if name not in _DEFAULTS:
        raise BadInput(f"{key!r} is not a setting. There are {', '.join(_DEFAULTS)}.")
    return name


def _change(path: str, key: str, words: tuple[str, ...], unset: bool) -> None:
    with registry.locked():
        _, held = settings.read(path)
        if isinstance(_DEFAULTS[key], list):
            items = _items(words)
            if not unset:
                _check(key, items)
            before = before if isinstance(before := held.get(key), list) else []
            held[key] = [each for each in before if each not in items] + ([] if unset else items)
        elif not unset:
            held[key] = _value(key, words)
        if unset and not (words and isinstance(_DEFAULTS[key], list) and held[key]):
            held.pop(key, None)
        folder, name = os.path.split(os.path.realpath(path))
        data = f"{json.dumps(held, indent=2, ensure_ascii=False)}\n".encode()
        Folder(folder).replace(name, data, flush=True)


def _items(words: tuple[str, ...]) -> list[str]:
    """The items of a list setting. Each word is an item, unless the only one is a list as `config` prints it."""
    try:
        listed = json.loads(words[0]) if len(words) == 1 else None
    except ValueError:
        listed = None
    return listed if isinstance(listed, list) and all(isinstance(each, str) for each in listed) else list(words)


def _check(key: str, items: list[str]) -> None:
    for item in items:
        if problem := settings.problem_with(key, item):
            raise BadInput(f"{problem}. Nothing was changed.")
    if key == "exclude_paths":
        PathPatterns(items, "")  # which refuses braces that stand for too many


def _value(key: str, words: tuple[str, ...]) -> object:
    if len(words) > 1:
        raise click.UsageError(f"{key} takes one value.")
    kind = {bool: click.BOOL, int: click.INT, str: click.STRING}[type(_DEFAULTS[key])]
    return kind.convert(words[0], None, None)
