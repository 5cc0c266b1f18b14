"""Brings one of the user's memories into the private memory of a project, with nothing lost."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from zlib import crc32

from contexa._capture import spool
from contexa._git.in_repo import SYNC_STATE
from contexa._history import reads
from contexa._home import data_folder, locations, registry, repositories, settings
from contexa._home.folder import LOCAL, SCOPES, SET_ASIDE, Folder, keep_to_owner, sync_directory
from contexa._home.locations import GCC_DIR, Location
from contexa._home.lock import Lock
from contexa._learning.proposed_rules import ProposedRules
from contexa._notes import note_files
from contexa._operations import syncs
from contexa._operations.memory import Memory, open_memory
from contexa._refs import documents
from contexa._secrets.scrubber import MARK
from contexa._sessions import session_updates, stored_sessions
from contexa._sharing import sync_state
from contexa._sharing.baseline import Baseline
from contexa._sharing.sync_state import SyncState
from contexa._sharing.transfer import Changes
from contexa._store.files import free_text
from contexa._store.files.paths import stream_path
from contexa._text.encoding import decode
from contexa.errors import BrokenFile

Files = Mapping[str, Path]  # by its path in a memory, where each file's bytes are now

_FOR_GIT = ".git", ".gitignore", ".gitattributes", ".lock"
_NOT_KEPT = tuple(f"{LOCAL}/{name}" for name in (".git", "spare", "sync", "off", "chosen", "lock", "spool-lock"))
# The machine state that cannot be worked out again, and does not depend on records' positions.
_STATE_TO_JOIN = (f"{spool.SPOOL}/", f"{LOCAL}/sessions/", f"{LOCAL}/told/", spool.FAILURES, f"{SET_ASIDE}/")


def files_of(gcc_dir: str | Path) -> dict[str, Path]:
    """What a memory's folder holds, less its locks and what only served to keep git away."""
    found: dict[str, Path] = {}
    for directory, below, names in os.walk(gcc_dir):
        paths = {name: Path(directory, name).relative_to(gcc_dir).as_posix() for name in (*below, *names)}
        kept = {name: path for name, path in paths.items() if path not in (*_FOR_GIT, *_NOT_KEPT)}
        below[:] = [name for name in below if name in kept]
        found |= {kept[name]: Path(directory, name) for name in names if name in kept}
    return found


@contextlib.contextmanager
def at_rest(gcc_dir: str, seconds: float | None = None) -> Iterator[None]:
    """Keep every writer out of a memory and its scopes."""
    with contextlib.ExitStack() as locks:
        for path in spool.LOCK, f"{LOCAL}/lock":  # in the order in which a drain takes them
            locks.enter_context(Lock(Folder(gcc_dir), path, seconds))
        for key in Folder(gcc_dir).names(SCOPES):
            if os.path.isdir(scope := os.path.join(gcc_dir, SCOPES, key, GCC_DIR)):
                Lock(Folder(scope), seconds=seconds).release()  # there may be more than a process can hold at once
        yield


def place_for(location: Location) -> Location:
    """Where a project's private memory is, or is to be made. The caller holds the registry's lock."""
    repository = repositories.project_repository(location.worktree)
    has_one = location.name and os.path.isdir(os.path.join(data_folder.of_project(location.name), GCC_DIR))
    is_taken = not location.is_trusted and location.kind != locations.IN_REPO  # by a memory that came with a copy
    if repository and data_folder.is_temporary() and not (has_one or is_taken):
        registry.choose(location)
        return Location(locations.PRIVATE, os.path.join(repository.inner_root, GCC_DIR), location.worktree)
    name = registry.enter(location)
    return Location(locations.PRIVATE, os.path.join(data_folder.of_project(name), GCC_DIR), location.worktree, name)


def bring(
    files: Files, target: Location, until: float | None = None, upgrade: Callable[[str], None] | None = None
) -> None:
    """Make these files a project's private memory or, if it has one, join them to it. They stay where they are too.

    If it is killed, or raises TimeoutError at `until` on the monotonic clock, calling it again goes on from there.
    `upgrade` is given the folder of their copy, before that is put to use.
    """
    draft, is_first = f"{target.gcc_dir}.arriving", not os.path.isdir(target.gcc_dir)
    try:
        _mirror(files, draft, until, may_link=is_first)
        if upgrade:
            upgrade(draft)
        if is_first:
            os.rename(draft, target.gcc_dir)
        else:
            _join(_memory_in(draft, target), open_memory(target))
            shutil.rmtree(draft)
    except TimeoutError:
        raise
    except Exception:
        shutil.rmtree(draft, ignore_errors=True)  # the disk may be full
        raise
    keep_to_owner(target.gcc_dir)
    sync_directory(os.path.dirname(target.gcc_dir))
    if target.name:
        registry.mark_made(target.name)


def _mirror(files: Files, draft: str, until: float | None, *, may_link: bool) -> None:
    """Make a folder hold these files and no others, on disk. A hard link takes neither time nor room."""
    os.makedirs(draft, mode=0o700, exist_ok=True)
    for path, copy in files_of(draft).items():
        if path not in files or _stamp(copy) != _stamp(files[path]) or (copy.stat().st_nlink > 1 and not may_link):
            copy.unlink()
    folder = Folder(draft)
    for path, source in files.items():
        if until is not None and time.monotonic() > until:
            raise TimeoutError("there is more of it than one call has time for")
        folder.make_directory(path.rpartition("/")[0])
        if not os.path.lexists(copy := Path(draft, path)):
            with contextlib.suppress(FileNotFoundError):  # a hook's draft, which is in the spool by now
                _copy(source, copy, may_link=may_link and source.name != ".gitignore")
    for directory, _, _ in os.walk(draft):
        sync_directory(directory)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns


def _copy(source: Path, copy: Path, *, may_link: bool) -> None:
    if may_link and not source.is_symlink():
        with contextlib.suppress(OSError):  # another file system, or one that has no hard links
            return os.link(source, copy)
    shutil.copy2(source, copy, follow_symlinks=False)
    if not copy.is_symlink():
        copy.chmod(0o600)
        with copy.open("rb+") as file:
            os.fsync(file.fileno())
    return None


def _memory_in(gcc_dir: str, beside: Location) -> Memory:
    return open_memory(Location(locations.PRIVATE, gcc_dir, beside.worktree))


def _join(source: Memory, memory: Memory) -> None:
    """Join one memory to another. `source` is a copy, and is used up."""
    theirs, ours = Folder(source.gcc_dir), Folder(memory.gcc_dir)
    join_settings(theirs, ours)
    if theirs.is_directory("branches") and not ours.is_directory("branches"):  # ours served a database so far
        os.rename(theirs.full("branches"), ours.full("branches"))
    stored: set[str] = set()
    if theirs.is_directory("branches"):
        if not os.environ.get("CONTEXA_STORE"):
            source.take_in()
        _join_stores(source, memory)
        stored = _keep_what_was_typed(source, ours)
    ProposedRules(memory.store, memory.gcc_dir).join(ProposedRules(source.store, source.gcc_dir))
    for path, file in files_of(source.gcc_dir).items():
        if path.startswith(_STATE_TO_JOIN) or not (path.startswith(".") or path in {*stored, settings.FILE}):
            _keep(ours, path, file.read_bytes())
    for key in theirs.names(SCOPES):
        _join_scope(source, memory, f"{SCOPES}/{key}")


def _join_stores(source: Memory, memory: Memory) -> None:
    theirs, ours = SyncState(source.gcc_dir), SyncState(memory.gcc_dir)
    is_ours_earlier = _last_synced(memory) < _last_synced(source)
    known = sync_state.common_baseline(*((ours, theirs) if is_ours_earlier else (theirs, ours)))
    sync_state.join(ours, theirs)  # first, so that no kill leaves their records under our leave to send
    _part_namesakes(Folder(source.gcc_dir), Folder(memory.gcc_dir), known)
    with memory.store.transaction() as tx:
        held = {session.ref for session in stored_sessions.listing(tx)}
    syncs.receive(memory, source.store, known, changes := Changes())
    with memory.store.transaction(durable=True) as tx:
        for session in stored_sessions.listing(tx):
            if session.ref in held and any(record.session == session.id for record in changes.added):
                stored_sessions.save(tx, session_updates.rebuilt(tx, session))  # each had only a part of it


def _last_synced(memory: Memory) -> float:
    path = Path(memory.gcc_dir, LOCAL, SYNC_STATE)
    return path.stat().st_mtime if path.exists() else 0


def _part_namesakes(theirs: Folder, ours: Folder, known: Baseline) -> None:
    """Keep both of two notes that have one file name, such as `rules.md`, but other words and no common past."""
    for path in (f"notes/{name}" for name in theirs.names("notes") if name.endswith(".md")):
        data, held = theirs.read(path) or b"", ours.read(path)
        if held not in (None, data) and path not in known.documents and _differ(data, held or b"", path):
            os.rename(theirs.full(path), theirs.full(f"{path.removesuffix('.md')}-{crc32(data):08x}.md"))


def _differ(first: bytes, second: bytes, path: str) -> bool:
    try:
        texts = {note_files.parse(decode(data), path).text for data in (first, second)}
    except BrokenFile:
        return True
    return len(texts) > 1 and all(text and MARK.removesuffix("]") not in text for text in texts)  # or one was cleaned


def _join_scope(source: Memory, memory: Memory, path: str) -> None:
    theirs, ours = (os.path.join(each.gcc_dir, path, GCC_DIR) for each in (source, memory))
    if os.path.isdir(ours) and os.path.isdir(theirs):
        beside = Location(locations.PRIVATE, ours, os.path.dirname(ours))
        _join(_memory_in(theirs, beside), replace(open_memory(beside), parent=memory))
    elif os.path.isdir(theirs):
        Folder(memory.gcc_dir).make_private_directory(SCOPES)
        Folder(memory.gcc_dir).make_directory(path)
        os.rename(theirs, ours)


def _keep_what_was_typed(source: Memory, ours: Folder) -> set[str]:
    """Set aside what a person has typed between records. Returns the paths of all that the store has taken in."""
    with source.store.transaction() as tx:
        streams = list(reads.all_streams(tx))
        merged = {each.path for each in documents.all_documents(tx) if documents.kind_of(each).travels}
    for stream in streams:
        if typed := free_text.of_stream(Folder(source.gcc_dir), stream):
            ours.set_aside(stream_path(stream), ["\n\n".join(typed).encode()])
    return merged | set(map(stream_path, streams))


def _keep(folder: Folder, path: str, data: bytes) -> None:
    held = folder.read(path)
    if held is None:
        folder.make_directory(path.rpartition("/")[0])
        folder.replace(path, data, flush=True)
    elif held != data and not path.startswith("."):
        folder.set_aside(path, [data])


def join_settings(theirs: Folder, ours: Folder) -> None:
    """Join two memories' settings. What either kept out stays out, and in anything else that both set, ours wins."""
    data = theirs.read(settings.FILE) or theirs.read(f"{LOCAL}/{settings.KEPT}")
    if data is None or ours.read(settings.FILE) in (None, data):
        return None if data is None else ours.replace(settings.FILE, data, flush=True)
    try:
        other, own = (settings.read(folder.full(settings.FILE))[1] for folder in (theirs, ours))
    except BrokenFile:
        return _keep(ours, settings.FILE, data)
    joined = other | own
    for key, value in other.items():
        if isinstance(value, list) and isinstance(held := own.get(key), list):
            joined[key] = [*held, *(item for item in value if item not in held)]
    if other.get("scrub") != own.get("scrub"):
        joined["scrub"] = True
    return ours.replace(settings.FILE, json.dumps(joined, indent=2, ensure_ascii=False).encode() + b"\n", flush=True)
