"""Connects a client to all of the user's projects, and puts its settings back.

Taking our entries out again gives back most files exactly. It cannot know that an empty `"hooks": {}` was there
before, for example, so for such a file the original is kept aside until `uninstall`.
"""

import hashlib
import os
from pathlib import Path

from contexa import _clients
from contexa._home.locations import ALL_PROJECTS
from contexa._home.off_sessions import state_folder
from contexa._setup import config_files, settings_edits
from contexa._setup.settings_edits import Edits


def found_clients() -> list[str]:
    """The clients that have a folder of settings, which each makes when it is first run."""
    return [client for client in _clients.NAMES if _clients.setup_of(client).home().is_dir()]


def plan(client: str, *, remove: bool) -> Edits:
    planned = settings_edits.for_client(client, None, remove=remove)
    if remove:
        planned |= {path: original for path in planned if (original := _original_of(path)) is not None}
    return planned


def install(client: str) -> Edits:
    """Add our entries to a client's user settings, and keep any original that removing them would not give back."""
    planned = plan(client, remove=False)
    config_files.refuse_read_only(planned)
    originals = {path: _before_any_install(path) for path in planned}
    for path, content in planned.items():
        _drop_original(path)
        is_new = not path.exists()
        config_files.write(path, content)
        if is_new:
            path.chmod(0o600)  # its client may add keys to it
    without_ours = settings_edits.for_client(client, None, remove=True)
    for path, original in originals.items():
        if original is not None and original != without_ours.get(path):
            _keep_original(path, original)
    return planned


def uninstall(client: str) -> Edits:
    """Take our entries out of a client's user settings. Returns the edits that were made."""
    planned = plan(client, remove=True)
    config_files.refuse_read_only(planned)
    for path, content in planned.items():
        config_files.write(path, content)
        config_files.remove_empty_folders(path, _clients.setup_of(client).home())
        _drop_original(path)
    return planned


def _before_any_install(path: Path) -> bytes | None:
    content = config_files.content_of(path)
    has_ours = content and (b"contexa-hook" in content or ALL_PROJECTS.encode() in content)
    return _original_of(path) if has_ours else content


def _kept_at(path: Path) -> Path:
    return Path(state_folder(), f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}-{path.name}")


def _checksum(path: Path) -> bytes:
    return hashlib.sha256(config_files.content_of(path) or b"").hexdigest().encode()


def _keep_original(path: Path, original: bytes) -> None:
    """Save a copy of a file as it was before our edit. Its first line is a checksum of the file as we have left it."""
    _kept_at(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _kept_at(path).touch(mode=0o600)
    _kept_at(path).write_bytes(_checksum(path) + b"\n" + original)


def _original_of(path: Path) -> bytes | None:
    """What a file was before `install`, if that was kept and nobody has changed the file since."""
    checksum, _, original = (config_files.content_of(_kept_at(path)) or b"").partition(b"\n")
    return original if checksum == _checksum(path) else None


def _drop_original(path: Path) -> None:
    if _kept_at(path).exists():
        _kept_at(path).unlink()
        config_files.remove_empty_folders(_kept_at(path), Path.home())
