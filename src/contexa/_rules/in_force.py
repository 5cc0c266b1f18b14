"""The local file of the rules in force, which spares the hook before a call from opening the store.

Its first line has the stamps of the notes' files and of the database that it was made from. Each further line is a
rule: its strength, the words that a call must hold to meet it, and its JSON. Most calls hold none, so `json` is
imported only for a rule worth trying.
"""

import os
import time

from contexa._home import data_folder
from contexa._home.cache import Cache
from contexa._home.repositories import read_small

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._rules.rule import Rule

_FILE = "rules-in-force-1"  # the number goes up when a `Rule` changes its fields


def stamp(gcc_dir: str) -> str:
    """A text that changes when a note's file does, whoever changed it. Take it before reading the notes.

    It also changes daily, since the triggers that a rule's words show depend on the project's files.
    """
    day, own = int(time.time()) // 86400, _state_of_folder(f"{gcc_dir}/notes")
    return f"{day} {os.stat(gcc_dir).st_ino} {own} {data_folder.rules_stamp(gcc_dir)}".strip()


def _state_of_folder(path: str) -> int:
    try:
        with os.scandir(path) as entries:
            statuses = [entry.stat(follow_symlinks=False) for entry in entries]
        return sum(hash((each.st_ino, each.st_ctime_ns, each.st_mtime_ns, each.st_size)) for each in statuses)
    except (FileNotFoundError, NotADirectoryError):
        return 0


def save(files: Cache, made_from: str, rules: "list[Rule]", database: str = "") -> list[str]:
    """Write the file, if the disk lets it. Returns the rules' lines."""
    import contextlib
    import json

    lines = [
        f"{rule.strength}\t{''.join(','.join(group) + ';' for group in rule.words())}\t{json.dumps(vars(rule))}"
        for rule in rules
    ]
    with contextlib.suppress(OSError):
        files.write(_FILE, "\n".join([f"{made_from}\t{database}", *lines]))
    return lines


def current_lines(files: Cache) -> list[str] | None:
    """The rules' lines, or None if the file is missing or a note has changed since."""
    made_from, *lines = read_small(files.path(_FILE)).split("\n")
    return lines if made_from and made_from.partition("\t")[0] == stamp(files.gcc_dir) else None


def database_stamp(files: Cache) -> str:
    return read_small(files.path(_FILE)).partition("\n")[0].partition("\t")[2]


def last_lines(files: Cache) -> list[str]:
    """The rules' lines, however old."""
    return read_small(files.path(_FILE)).split("\n")[1:]


def worth_trying(lines: list[str], text: str) -> list[str]:
    """The lines of the rules that a call may meet, if this text holds its command, paths and folder."""
    text, found = text.lower(), []
    for line in lines:
        for group in line.split("\t", 2)[1].split(";")[:-1]:
            for word in group.split(","):
                if word not in text:
                    break
            else:
                found.append(line)
                break
    return found


def parsed(lines: list[str], strength: str = "") -> "list[Rule]":
    """The rules on these lines: all, or those of one strength."""
    import json

    from contexa._rules.rule import Rule

    return [Rule(**json.loads(line.split("\t", 2)[2])) for line in lines if line.startswith(strength)]
