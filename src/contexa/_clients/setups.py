"""What a client's `setup.py` provides: the entries that its settings need. `_setup` adds and removes them."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

HOOK_SECONDS = 15
ALWAYS_SUCCEEDS = "; exit 0"
PLAIN_FORM = f"HOOK {ALWAYS_SUCCEEDS}"  # sh and PowerShell read it alike
GROUPED_FORM = f"{{ {PLAIN_FORM}; }}"  # for a client that appends the input to the command, as a here-document
# For a client that ends only the shell when the time is up, and then waits for as long as our program lives.
WATCHED_FORM = f"trap 'kill -9 $!' TERM; HOOK <&0 & wait {ALWAYS_SUCCEEDS}"
FORMS = PLAIN_FORM, GROUPED_FORM, WATCHED_FORM
WindowsShell = Literal["sh", "powershell"]  # in which a client runs a hook's command there


@dataclass(frozen=True)
class HookLists:
    """One item of ours in each event's list, under `hooks` in a JSON file."""

    path: Path
    items: Mapping[str, Mapping[str, object]]  # by event: a hook with a `command`, or a group of `hooks`
    allows_comments: bool = False  # whether the client can read this file if it has any
    is_personal: bool = False  # a project's file that is not meant for git
    header: Mapping[str, object] = field(default_factory=dict)  # what else the file must hold, if it has any hooks


@dataclass(frozen=True)
class ServerEntry:
    """Our MCP server, as `contexa` under `key` in a JSON or TOML file."""

    path: Path
    key: str
    settings: Mapping[str, object]
    defaults: Mapping[str, object] = field(default_factory=dict)  # added where they lack; the user's values stay
    allows_comments: bool = False


@dataclass(frozen=True)
class OwnFile:
    """A file that is ours alone, such as a plugin."""

    path: Path
    text: str


Entry = HookLists | ServerEntry | OwnFile


@dataclass(frozen=True)
class HooksOff:
    """The setting with which a client runs no hook at all."""

    keys: tuple[str, ...]  # from the top of one of the files that hold our entries
    value: bool


@dataclass(frozen=True)
class Programs:
    """How a client is to start our programs."""

    hook: tuple[str, ...]  # `contexa-hook CLIENT`, with any flags
    contexa: str
    flags: tuple[str, ...] = ()  # of the server
    before_call_flags: tuple[str, ...] = ()  # that the hook before a call has too

    @property
    def server(self) -> dict[str, object]:
        return {"command": self.contexa, "args": ["mcp", *self.flags]}

    @property
    def before_call(self) -> "Programs":
        """The same, for the hook before a call."""
        return replace(self, hook=self.hook + self.before_call_flags)

    def hook_command(self, windows_shell: WindowsShell = "sh", form: str = PLAIN_FORM) -> str:
        """A command line that exits 0 even if our program is missing or broken, which a client may take for a denial.

        No form needs a further program. Only the plain one is for Windows too.
        """
        command = shell_command(*self.hook, windows_shell=windows_shell)
        return (PLAIN_FORM if sys.platform == "win32" else form).replace("HOOK", command)


def hook_group(command: str, timeout: int, matcher: str = "", **fields: object) -> dict[str, object]:
    """An item for `HookLists`, in Claude Code's shape. Its hook gets any further `fields`."""
    hooks = [{"type": "command", "command": command, "timeout": timeout, **fields}]
    return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}


@dataclass(frozen=True)
class Setup:
    title: str
    home: Callable[[], Path]  # the folder of the user's own settings
    entries: Callable[[Path | None, Programs], list[Entry]]  # for one project, or with None for all of the user's
    approvals: str  # what the user has yet to do in the client, after `setup`
    approvals_everywhere: str = ""  # the same after `install`, if there is anything
    reaches_subfolders: bool = False  # whether a project's hooks run for a session that starts in a subfolder
    reaches_worktrees: bool = False  # whether the main checkout's hooks run in a linked worktree
    needs_main_checkout: bool = False  # whether a worktree's hooks run only if the main checkout has them too
    hooks_off: HooksOff = HooksOff(("disableAllHooks",), True)
    has_plugin: Callable[[], bool] = lambda: False  # whether our plugin, which does the work of `install`, is on


def shell_command(*words: str, windows_shell: WindowsShell = "sh") -> str:
    """A command line. On Windows, a path that needs no quotes comes out in a form that every shell reads."""
    if sys.platform == "win32":
        program = words[0].replace("\\", "/")  # sh drops backslashes
        if re.fullmatch(r"[\w:/.-]+", program):
            return f"{program} {shlex.join(words[1:])}"
        if windows_shell == "powershell":
            return "& '" + re.sub("['‘’]", r"\g<0>\g<0>", program) + "' " + shlex.join(words[1:])
        words = (program, *words[1:])
    return shlex.join(words)


def folder_from(variable: str, in_home: str) -> Path:
    """The folder that an environment variable names, or else the one with this name in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / in_home)
