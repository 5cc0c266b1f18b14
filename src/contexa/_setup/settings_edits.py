"""Works out each settings file's new text, leaving all that is not ours as it was. It writes nothing."""

import codecs
import contextlib
import copy
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from contexa import _clients
from contexa._clients.setups import FORMS, Entry, HookLists, OwnFile, ServerEntry
from contexa._git.in_repo import SHARED_LOGS, UNSHARED_LOGS
from contexa._setup import json_text, programs
from contexa._text.encoding import decode
from contexa.errors import BadInput

Edits = dict[Path, bytes | None]  # None removes the file
_OUR_HOOK = re.compile(r"""(?:^|[/\\])contexa-hook(?:\.exe|\.py)?["']?(?: [\w-]+){1,4}$""")


def for_client(client: str, project: Path | None, *, remove: bool) -> Edits:
    """The edits that connect a client to one project or, with None, to all of this user's."""
    edits = Edits()
    for entry in entries(client, project):
        before = edits.get(entry.path, entry.path.read_bytes() if entry.path.exists() else None) or b""
        if (after := _edited(before, entry, remove)) != before:
            edits[entry.path] = after or None
    return edits


def entries(client: str, project: Path | None) -> list[Entry]:
    return _clients.setup_of(client).entries(project, programs.for_client(client, all_projects=project is None))


def settings_in(entry: HookLists | ServerEntry) -> dict[str, Any]:
    """What an entry's file holds now, as its client would read it."""
    try:
        text = decode(entry.path.read_bytes()) if entry.path.exists() else ""
        is_toml = entry.path.suffix == ".toml"
        return dict(tomllib.loads(text) if is_toml else json_text.loads(text, allows_comments=entry.allows_comments))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise BadInput(f"Mend {entry.path}: {error}") from None


def for_logs(gcc_dir: Path, *, share: bool) -> Edits:
    """The edit that shares the logs through git, or keeps them out.

    Once logs are shared they stay so, or each teammate's setup would hide them again.
    """
    path = gcc_dir / ".gitignore"
    lines = decode(path.read_bytes()).splitlines() if path.exists() else []
    if SHARED_LOGS in lines or (UNSHARED_LOGS in lines and not share):
        return {}
    lines = [line for line in lines if line != UNSHARED_LOGS] + [SHARED_LOGS if share else UNSHARED_LOGS]
    return {path: "\n".join([*lines, ""]).encode()}


def _edited(before: bytes, entry: Entry, remove: bool) -> bytes:
    """A file's new content, which is empty if nothing is left in it."""
    if isinstance(entry, OwnFile):
        if before.strip() and b"contexa-hook" not in before:
            if remove:
                return before
            raise BadInput(f"{entry.path} is not one that Contexa wrote. Give it another name, and try again.")
        text = b"" if remove else entry.text.encode()
        return before if before.replace(b"\r\n", b"\n") == text else text
    if remove and b"contexa" not in before:  # then it does not matter whether we can read it
        return before
    try:
        old = before.decode("utf-8-sig")  # not `decode`: we write the file back, and must not change its encoding
        if isinstance(entry, ServerEntry) and entry.path.suffix == ".toml":
            new = _edited_toml(old, entry, remove)
        else:
            new = _edited_json(old, entry, remove)
    except UnicodeDecodeError:
        raise BadInput(f"{entry.path} is not UTF-8. Save it as that, and try again.") from None
    except (AttributeError, TypeError, RecursionError):
        key, holds = (
            (entry.key, "servers by name") if isinstance(entry, ServerEntry) else ("hooks", "a list for each event")
        )
        raise BadInput(
            f"{entry.path} does not have the shape that its client expects: an object whose `{key}` holds {holds}. "
            "Mend it, and try again."
        ) from None
    if new == old:
        return before
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    return mark + new.encode() if new.strip() else b""


def _edited_json(text: str, entry: HookLists | ServerEntry, remove: bool) -> str:
    try:
        original = json_text.loads(text, allows_comments=remove or entry.allows_comments)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{entry.path}, line {error.lineno}: this is not valid JSON ({error.msg}). Mend that line, and try again."
        ) from None
    settings = copy.deepcopy(original)
    if isinstance(entry, HookLists):
        _set_hooks(settings, entry, remove)
    else:
        _set_server(settings, entry, remove)
    if settings == original:
        return text
    edited = json_text.changed_to(text, settings)
    return "" if "".join(edited.split()) == "{}" else edited


def _edited_toml(text: str, server: ServerEntry, remove: bool) -> str:
    newline = json_text.newline_of(text)
    try:
        document = tomlkit.parse(text.replace(newline, "\n"))
    except ValueError as error:
        raise BadInput(f"{server.path} is not valid TOML ({error}). Mend it, and try again.") from None
    original = document.unwrap()
    _set_server(document, server, remove)
    if (wanted := document.unwrap()) == original:
        return text
    # After dotted keys, tomlkit puts a new table where it captures the keys that follow. Then it goes at the end.
    table = tomlkit.dumps({server.key: {"contexa": {**server.settings, **server.defaults}}})
    for candidate in tomlkit.dumps(document), f"{text}\n{table}":
        with contextlib.suppress(ValueError):
            if tomllib.loads(candidate) == wanted:
                return (candidate.replace(newline, "\n").rstrip("\n") + "\n").replace("\n", newline)
    raise BadInput(
        f"{server.path} cannot be changed safely. Write its servers as [{server.key}.NAME] tables, and try again."
    )


def _set_hooks(settings: Any, entry: HookLists, remove: bool) -> None:
    if not remove:
        settings.update({name: value for name, value in entry.header.items() if name not in settings})
    events = settings.setdefault("hooks", {})
    for event, ours in entry.items.items():
        items = events.get(event, [])
        if remove:
            events[event] = _without_our_hooks(items)
        elif ours not in items:
            events[event] = [*_without_our_hooks(items), ours]
        if not events[event]:
            del events[event]
    if not events:
        del settings["hooks"]
    if settings == entry.header:
        settings.clear()


def _without_our_hooks(items: list[Any]) -> list[Any]:
    """An event's list without our hooks.

    An item is a hook or a group of hooks. A group that held only ours goes too.
    """
    kept = []
    for item in items:
        if item.get("hooks"):
            if others := _without_our_hooks(item["hooks"]):
                kept.append({**item, "hooks": others})
        elif not is_our_hook(item):
            kept.append(item)
    return kept


def is_our_hook(item: dict[str, Any]) -> bool:
    """Whether it runs our hook, in one of today's forms or, as earlier releases had it, by itself."""
    command, around = item.get("command", ""), (form.split("HOOK") for form in FORMS)
    return any(_OUR_HOOK.search(command.removeprefix(before).removesuffix(after)) for before, after in around)


def _set_server(settings: Any, server: ServerEntry, remove: bool) -> None:
    servers = settings.setdefault(server.key, {})
    if remove:
        servers.pop("contexa", None)
    elif "contexa" in servers:
        servers["contexa"].update(server.settings)  # the user may have added to it
        add_defaults(servers["contexa"], server.defaults)
    else:
        servers["contexa"] = {**server.settings, **server.defaults}
    if not servers:
        del settings[server.key]


def add_defaults(settings: Any, defaults: Mapping[str, object]) -> None:
    """Add the keys and the items of lists that the settings lack, at any depth."""
    for name, default in defaults.items():
        if name not in settings:
            settings[name] = default
        elif isinstance(default, dict) and isinstance(settings[name], dict):
            add_defaults(settings[name], default)
        elif isinstance(default, list) and isinstance(settings[name], list):
            settings[name].extend([item for item in default if item not in settings[name]])
