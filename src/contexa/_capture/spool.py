"""Where hooks leave what they capture, and their failures. Writing here takes no lock."""

import json
import os
import time

from contexa._home.folder import APPEND, LOCAL, NEW, Folder, write_all
from contexa.errors import Damaged

SPOOL, LOCK, FAILURES = ".local/spool", ".local/spool-lock", ".local/failures"
UNWRITTEN = ".local/failure-unwritten"  # an empty file, which a full disk still has room for
LONGEST_TEXT = 12_000_000  # characters of one captured output, request or call
_RECORDED_BY = ".local/recorded-by-"  # and a client's name: an empty file, of which only the time counts
_LARGEST_FAILURES = 1 << 16
_LONGEST_LINE = 10_000
_ATTEMPTS = 10


def folder(gcc_dir: str) -> str:
    return f"{gcc_dir}/{SPOOL}"


def within_limit(text: str) -> str:
    """A text within the limit. A longer one loses its middle, at line ends if any are near, to split no secret."""
    if len(text) <= LONGEST_TEXT:
        return text
    half = LONGEST_TEXT // 2 - 100
    head, tail = text[:half], text[-half:]
    if (line_end := head.rfind("\n", -_LONGEST_LINE)) >= 0:
        head = head[:line_end]
    tail = tail[tail.find("\n", 0, _LONGEST_LINE) + 1 :]
    missing = len(text) - len(head) - len(tail)
    return f"{head}\n[{missing:,} characters were cut here: capture keeps at most {LONGEST_TEXT:,}]\n{tail}"


def add(gcc_dir: str, event: dict[str, object]) -> None:
    """Spool an event. Each is one file, named by its time, and whole or absent."""
    name = f"{time.time_ns():020}-{os.urandom(4).hex()}"
    draft = f"{gcc_dir}/.local/{name}.draft"
    try:
        with Folder(gcc_dir).open_local(f"{LOCAL}/{name}.draft", NEW) as file:
            write_all(file.fileno(), json.dumps({**event, "time": time.time()}).encode())
        for attempts_left in reversed(range(_ATTEMPTS)):  # a drain removes the folder whenever it has emptied it
            try:
                Folder(gcc_dir).make_directory(SPOOL)
                return os.rename(draft, f"{folder(gcc_dir)}/{name}.json")
            except FileNotFoundError:
                if not attempts_left:
                    raise
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)


def events(gcc_dir: str) -> list[str]:
    """The names of the spooled events, oldest first."""
    try:
        with os.scandir(folder(gcc_dir)) as entries:
            files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    except FileNotFoundError:
        return []
    return sorted(name for name in files if name.endswith(".json"))


def mark_recorded(gcc_dir: str, client: str) -> None:
    try:
        with Folder(gcc_dir).open_local(_RECORDED_BY + client, os.O_WRONLY):
            os.utime(f"{gcc_dir}/{_RECORDED_BY}{client}")
    except (OSError, Damaged):
        pass


def last_recorded(gcc_dir: str, client: str) -> float | None:
    """When a client's hooks last recorded anything on this machine. Imported and shared sessions do not count."""
    try:
        return os.lstat(f"{gcc_dir}/{_RECORDED_BY}{client}").st_mtime
    except OSError:
        return None


def note_failure(gcc_dir: str, problem: str) -> bool:
    """Leave word for `doctor` and the next briefing. Returns false if the disk takes not even an empty file."""
    line, known = " ".join(problem.split())[:500], failures(gcc_dir)
    if sum(map(len, known)) >= _LARGEST_FAILURES or (known and known[-1].endswith(line)):
        return True
    try:
        try:
            with Folder(gcc_dir).open_local(FAILURES, APPEND) as file:
                write_all(file.fileno(), f"{_dated(time.time(), line)}\n".encode(errors="replace"))
        except OSError:
            Folder(gcc_dir).open_local(UNWRITTEN, os.O_WRONLY | os.O_TRUNC).close()
    except (OSError, Damaged):
        return False
    return True


def _dated(seconds: float, line: str) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime(seconds))} UTC: {line}"


def failures(gcc_dir: str) -> list[str]:
    """The failures since they were last cleared, oldest first."""
    path, unwritten, known = f"{gcc_dir}/{FAILURES}", f"{gcc_dir}/{UNWRITTEN}", []
    if os.path.islink(f"{gcc_dir}/.local"):
        return []
    if os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK):
        with open(path, encoding="utf-8", errors="replace") as file:
            known = file.read().splitlines()
    if os.path.isfile(unwritten):
        known.append(_dated(os.path.getmtime(unwritten), "Steps were lost, because the disk was full."))
    return sorted(known, key=lambda line: line.partition(" UTC: ")[0])


def clear_failures(gcc_dir: str) -> None:
    for path in FAILURES, UNWRITTEN:
        if os.path.lexists(f"{gcc_dir}/{path}"):
            os.unlink(f"{gcc_dir}/{path}")


def failure_notice(gcc_dir: str) -> str:
    known = failures(gcc_dir)
    return f"capture failed, so work may be missing; run `contexa doctor`. {known[-1]}" if known else ""
