"""What a tool call sets out to do, as its arguments show. It is cheap enough for a hook."""

import functools
import json
import posixpath
import re

DONE, FAILED, REFUSED = "done", "failed", "refused"  # how a call ended; one that was refused never ran
STOPPED = "Contexa stopped this call, and it did not run."


class ToolUse:
    """A call's paths and command, as they were typed.

    `kind` is read, edit, run or other. `folder` is where a command runs, if the call says so.
    """

    def __init__(self, kind: str = "other", paths: list[str] | None = None, command: str = "", folder: str = ""):
        self.kind, self.paths, self.command, self.folder = kind, paths or [], command, folder

    def files(self, shell_folder: str, project: str) -> tuple[list[str], list[str]]:
        """The files that it names, and those of them that it writes. Those inside `project` are relative to it."""
        folder = joined(shell_folder, self.folder)
        named = [joined(folder, path) for path in self.paths]
        written = list(named) if self.kind == "edit" else []
        if self.command:
            read, written_by_shell = _files_of_command(self.command, folder)
            named, written = named + read + written_by_shell, written + written_by_shell
        return _within(project, named), _within(project, written)


def was_stopped(output: str) -> bool:
    """Whether a call's result is the reason for which a rule stopped it. Clients put a few words before that."""
    return STOPPED in output[: 100 + len(STOPPED)].lstrip().partition("\n")[0]


def arguments_of(given: object) -> dict[str, object]:
    """A call's arguments, which may come as JSON text. Free text is the argument `input`."""
    if isinstance(given, str):
        try:
            parsed = json.loads(given)
        except (ValueError, RecursionError):
            parsed = None
        return parsed if isinstance(parsed, dict) else {"input": given}
    return given if isinstance(given, dict) else {}


def text_argument(arguments: dict[str, object], *names: str) -> str:
    """The first of these arguments that is text, whether it is spelled `file_path` or `filePath`."""
    spelled = {key.replace("_", "").lower(): value for key, value in arguments.items()}
    values = (spelled.get(name.replace("_", "")) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")


def on_a_file(kind: str, arguments: dict[str, object]) -> ToolUse:
    path = text_argument(arguments, "file_path", "path", "notebook_path", "absolute_path", "relative_path", "filename")
    return ToolUse(kind, [path] if path else [])


def of_unknown_tool(tool: str, arguments: dict[str, object]) -> ToolUse:
    """A tool that is not the client's own, such as an MCP server's, has only its name to go by."""
    if re.search(r"(?i)(?:^|_)(?:edit|multi_?edit|(?:write|create)_?(?:text_)?file|replace)", tool):
        use = on_a_file("edit", arguments)
    elif re.search(r"(?i)(?:^|_)(?:read|view)", tool):
        use = on_a_file("read", arguments)
    else:
        return ToolUse()
    is_elsewhere = "repo" in arguments or "url" in arguments
    return use if use.paths and not is_elsewhere else ToolUse()


def patched_files(patch: str) -> list[str]:
    """The files of an `apply_patch` patch. The lines of a file's text all begin with a sign, so none is a header."""
    headers = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
    return [header.strip() for header in headers]


def _files_of_command(line: str, folder: str) -> tuple[list[str], list[str]]:
    from contexa._text import shell

    read: list[str] = []
    written: list[str] = []
    for command in shell.commands(line):
        if command.program in ("cd", "pushd"):
            folder = joined(folder, next(iter(command.operands), "~"))
        if command.program in ("apply_patch", "applypatch"):
            changed = patched_files("\n".join([*command.operands, command.input]))
        else:
            changed = shell.files_written(command)
        read += [joined(folder, path) for path in shell.files_read(command)]
        written += [joined(folder, path) for path in changed]
    # After `cd $SOMEWHERE`, nobody knows where a relative name leads.
    return [path for path in read if "$" not in path], [path for path in written if "$" not in path]


@functools.lru_cache(1 << 10)  # the calls of a session name the same few folders and files
def joined(folder: str, path: str) -> str:
    """A path as seen from a folder, by the text alone: the session may have run on another machine, or on Windows."""
    if _has_drive(path) or _has_drive(folder):
        folder, path = folder.replace("\\", "/"), path.replace("\\", "/")
    if _has_drive(path):
        return path[0].upper() + posixpath.normpath(path)[1:]
    whole = path if path.startswith("~") else posixpath.join(joined("", folder) if folder else "", path)
    return posixpath.normpath(whole) if whole else ""


def _has_drive(path: str) -> bool:
    return path[1:3] in (":\\", ":/")


def _within(project: str, paths: list[str]) -> list[str]:
    prefix = joined("", project).rstrip("/") + "/" if project else ""
    return list(dict.fromkeys(path.removeprefix(prefix) for path in paths))
