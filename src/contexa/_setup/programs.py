"""How a client's settings name our programs, so that they still start after an upgrade of Contexa."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from contexa._clients import BEFORE_CALL, DEFER
from contexa._clients.setups import Programs
from contexa._home.locations import ALL_PROJECTS
from contexa.errors import BadInput

_SCRIPTS = sysconfig.get_path("scripts")


def for_client(client: str, *, all_projects: bool) -> Programs:
    if all_projects:
        hook = _quickest(_path_of("contexa-hook")), client, ALL_PROJECTS, DEFER
        return Programs(hook, _path_of("contexa"), (ALL_PROJECTS,), (BEFORE_CALL,))
    launcher = _quickest(_name_for_a_team("contexa-hook"))
    return Programs((launcher, client, DEFER), _name_for_a_team("contexa"), (), (BEFORE_CALL,))


def _quickest(launcher: str) -> str:
    """Our own script, if it lies beside the installer's launcher and can start.

    pip writes Python's path into its first line as it is, even if the path has a space or is too long for the kernel.
    """
    script = f"{launcher}.py"
    if sys.platform == "win32" or not os.path.isabs(script) or not os.access(script, os.X_OK):
        return launcher
    first_line = Path(script).read_bytes().partition(b"\n")[0]
    return script if re.fullmatch(rb"#!/\S{1,120}", first_line) else launcher


def refuse_temporary_install() -> None:
    """Raise BadInput if Contexa runs from a cache, which `uvx` and `pipx run` clear without notice."""
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        raise BadInput(
            f"This copy of Contexa lies in a cache ({sys.prefix}), so its hooks would stop working one day. "
            "Install it with `uv tool install` or `pipx install`, and run this command from there."
        )


def _path_of(name: str) -> str:
    """A whole path, since a client that a desktop has started lacks the shell's PATH.

    An installer's link, such as ~/.local/bin/contexa, is better than its target, whose path may hold a version.
    """
    started_from = os.path.dirname(os.path.abspath(sys.argv[0]))
    installed = _in_folder(name, _SCRIPTS) or _in_folder(name, started_from)
    candidates = [path for path in (_in_folder(name, started_from), shutil.which(name)) if path]
    links = [path for path in candidates if installed and os.path.islink(path) and os.path.samefile(path, installed)]
    path = next(iter(links), installed or shutil.which(name))
    return os.path.abspath(path) if path else name


def _name_for_a_team(name: str) -> str:
    """A program's bare name, which works for teammates too, if it is always on PATH. Otherwise its whole path."""
    path, found = _path_of(name), shutil.which(name)
    if not found or not os.path.samefile(found, path):
        return path
    is_in_virtual_environment = sys.prefix != sys.base_prefix and Path(found).is_relative_to(sys.prefix)
    return path if is_in_virtual_environment else name


def _in_folder(name: str, folder: str) -> str:
    path = os.path.join(folder, f"{name}.exe" if sys.platform == "win32" else name)
    return path if os.path.isfile(path) else ""
