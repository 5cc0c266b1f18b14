"""Tells from a client's settings whether a session that starts in a folder would be recorded. No client is run."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from contexa import _clients
from contexa._clients.setups import ALWAYS_SUCCEEDS, Entry, HookLists, OwnFile, ServerEntry
from contexa._home import repositories
from contexa._setup import config_files, one_project, settings_edits
from contexa._store import Finding
from contexa._text.encoding import decode
from contexa.errors import BadInput

FOR_ALL, FOR_PROJECT, BY_PLUGIN = "for all projects", "for this project", "by the plugin"


@dataclass
class Wiring:
    client: str
    connected: list[str] = field(default_factory=list)  # each way in which its hooks run here
    findings: list[Finding] = field(default_factory=list)


def of_every_client(here: Path, project: Path | None) -> list[Wiring]:
    """How each client is connected.

    It leaves out the clients that this user does not have, and that nobody has set up for the project.
    """
    found = [_of_client(client, here, project) for client in _clients.NAMES]
    return [each for each in found if each.connected or each.findings or _clients.setup_of(each.client).home().is_dir()]


def is_installed(client: str) -> bool:
    """Whether `install` or the plugin has connected a client to all projects."""
    return bool(_hook_files(client, None)) or _clients.setup_of(client).has_plugin()


def unguarded(project: Path | None) -> Iterator[str]:
    """A sentence on each client whose hooks come from an earlier release, and would enforce no rule."""
    places = {None: "install"} | ({project: "setup"} if project else {})
    for client in _clients.NAMES:
        files = {folder: _hook_files(client, folder) for folder in places}
        found = [(folder, each) for folder in places for each in files[folder] if not isinstance(each, ServerEntry)]
        if found and all(_lacks_guard(entry) for _, entry in found):
            title, command = _clients.setup_of(client).title, places[found[0][0]]
            yield f"{title} is not stopped before any call until you run `contexa {command} {client}` again."


def _of_client(client: str, here: Path, project: Path | None) -> Wiring:
    wiring, setup = Wiring(client), _clients.setup_of(client)
    if _hook_files(client, None):
        _examine(wiring, None, FOR_ALL, f"Run `contexa install {client}` again.")
    if setup.has_plugin():
        if wiring.connected:
            advice = f"Remove the plugin, or run `contexa uninstall {client}`."
            wiring.findings.append(Finding("note", setup.title, "it is offered each of the tools twice", advice))
        wiring.connected.append(BY_PLUGIN)
    if not project:
        return wiring
    main = Path(repositories.in_main_worktree(str(project)))
    set_up = [folder for folder in dict.fromkeys([project, main]) if _hook_files(client, folder)]
    if reaching := [folder for folder in set_up if _reaches(client, folder, project, here)]:
        _examine(wiring, reaching[0], FOR_PROJECT, f"Run `contexa setup {client}` again.")
    elif set_up and not wiring.connected:
        what = f"it is set up in {set_up[0]}, but does not load those hooks for a session that starts here"
        advice = f"`contexa install {client}` covers every folder of every repository."
        wiring.findings.append(Finding("problem", setup.title, what, advice))
    return wiring


def _hook_files(client: str, folder: Path | None) -> list[Entry]:
    """The entries whose files hold a hook of ours now."""
    return [
        entry
        for entry in settings_edits.entries(client, folder)
        if not isinstance(entry, ServerEntry) and _hook_programs(_text_of(entry.path))
    ]


def _reaches(client: str, folder: Path, project: Path, here: Path) -> bool:
    """Whether a session that starts `here` loads the settings in `folder`. `project` is that folder in its worktree."""
    setup, repository = _clients.setup_of(client), repositories.repository_of(str(project))
    if setup.needs_main_checkout and not _hook_files(client, one_project.folders_read(client, project)[-1]):
        return False
    if here == folder:
        return True
    personal = [
        each for each in settings_edits.entries(client, folder) if isinstance(each, HookLists) and each.is_personal
    ]
    lacks_personal_file = any(each not in _hook_files(client, folder) for each in personal)
    if lacks_personal_file or not (repository and repository.prefix == "."):
        return False
    return (here == project or setup.reaches_subfolders) and (folder == project or setup.reaches_worktrees)


def _examine(wiring: Wiring, folder: Path | None, way: str, advice: str) -> None:
    title = _clients.setup_of(wiring.client).title
    try:
        problems = list(_problems(wiring.client, folder, advice))
        gaps = [gap for entry in settings_edits.entries(wiring.client, folder) if (gap := _gap_in(entry))]
    except BadInput as error:
        wiring.findings.append(Finding("problem", title, "its settings cannot be read", str(error)))
        return
    wiring.findings += [Finding("problem", title, *problem) for problem in problems]
    wiring.findings += [Finding("note", title, what, advice) for what in gaps]
    if not problems:
        wiring.connected.append(way)


def _problems(client: str, folder: Path | None, advice: str) -> Iterator[tuple[str, str]]:
    """What keeps the hooks or the server from starting, and what to do about it."""
    yield from switched_off(client, folder)
    named: dict[str, Path] = {}
    for entry in settings_edits.entries(client, folder):
        if not isinstance(entry, ServerEntry):
            named |= dict.fromkeys(_hook_programs(_text_of(entry.path)), entry.path)
        elif isinstance(command := _server_in(entry).get("command"), str):
            named[command] = entry.path
    for program, path in named.items():
        if not shutil.which(program) and "$" not in program:  # only the client knows its variables
            yield f"{path} names the program {program}, which is not there", advice


def switched_off(client: str, folder: Path | None) -> Iterator[tuple[str, str]]:
    """Each file in which the client is told to run no hooks, and what to do about it."""
    switch = _clients.setup_of(client).hooks_off
    for entry in {
        each.path: each for each in settings_edits.entries(client, folder) if not isinstance(each, OwnFile)
    }.values():
        value: object = settings_edits.settings_in(entry)
        for key in switch.keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is switch.value:
            yield f"{entry.path} turns all hooks off", f"Take {'.'.join(switch.keys)} out of it."


def _gap_in(entry: Entry) -> str:
    """What a file lacks, as after a hand's edit, or an upgrade of Contexa that needs more of it."""
    if isinstance(entry, ServerEntry):
        if not (server := _server_in(entry)):
            return f"{entry.path} has no contexa server, so agents lack the tools"
        settings_edits.add_defaults(server, entry.defaults)
        return "" if server == _server_in(entry) else f"{entry.path} lacks settings that the contexa server needs"
    if _may_stop_its_client(entry):
        harm = ("enforce none of your rules, and " if _lacks_guard(entry) else "") + "can stop the client"
        return f"{entry.path} has hooks in an older form, which {harm} if Contexa is missing or broken"
    if _lacks_guard(entry):
        return f"{entry.path} has no hook before a call, so your rules cannot stop one"
    if isinstance(entry, OwnFile):
        is_current = _without_programs(_text_of(entry.path)).split() == _without_programs(entry.text).split()
        return "" if is_current else f"{entry.path} is not what this version of Contexa writes"
    if not _hook_programs(_text_of(entry.path)):  # the client has two such files, and the other has the hooks
        return ""
    hooks = settings_edits.settings_in(entry).get("hooks")
    absent = [name for name in entry.items if not isinstance(hooks, dict) or "contexa-hook" not in str(hooks.get(name))]
    return f"{entry.path} has no hook of ours for {', '.join(absent)}" if absent else ""


def _lacks_guard(entry: HookLists | OwnFile) -> bool:
    text = _text_of(entry.path)
    return bool(_hook_programs(text)) and _clients.BEFORE_CALL not in text


def _may_stop_its_client(entry: HookLists | OwnFile) -> bool:
    wanted = entry.text if isinstance(entry, OwnFile) else str(entry.items)
    commands = [
        text for text in _naming_our_hook(_text_of(entry.path)) if settings_edits.is_our_hook({"command": text})
    ]
    return ALWAYS_SUCCEEDS in wanted and any(ALWAYS_SUCCEEDS not in command for command in commands)


def _server_in(entry: ServerEntry) -> dict[str, object]:
    servers = settings_edits.settings_in(entry).get(entry.key)
    server = servers.get("contexa") if isinstance(servers, dict) else None
    return server if isinstance(server, dict) else {}


def _text_of(path: Path) -> str:
    try:
        return decode(config_files.content_of(path) or b"")
    except OSError:  # then the client cannot read it either
        return ""


def _hook_programs(text: str) -> set[str]:
    """The paths by which a file of JSON or JavaScript names our hook, by itself or at the start of a command."""
    programs = set()
    for value in _naming_our_hook(text):
        if re.search(r"(?:^|[/\\])contexa-hook(?:\.exe|\.py)?$", value):
            programs.add(value)
        elif settings_edits.is_our_hook({"command": value}):
            programs.add(_program_of(value))
    return programs


def _naming_our_hook(text: str) -> list[str]:
    """The strings in a file of JSON or JavaScript that have our hook's name in them."""
    literals = re.findall(r'"(?:[^"\\\n]|\\["\\/]|\\u[0-9a-fA-F]{4}|\\[bfnrt])*"', text)
    return [json.loads(literal, strict=False) for literal in literals if "contexa-hook" in literal]


def _program_of(command: str) -> str:
    try:
        words = shlex.split(command.replace("\\", "/"))
    except ValueError:
        return command
    return next((str(Path(word).expanduser()) for word in words if "contexa-hook" in word), command)


def _without_programs(text: str) -> str:
    """A file's text without the paths of our programs.

    A teammate's file is as good as ours, although it names the programs by other paths.
    """
    return re.sub(r'"[^"\n]*?contexa(?:-hook)?(?:\.exe|\.py)?\'?(?=[" ])', '"', text)
