"""How often `why` names the right session, in repositories rebuilt from whole histories of real projects.

    python benchmarks/why.py FOLDER [IMPORTED]

FOLDER is as for `recall.py`. IMPORTED may hold each project's imported memory, as NAME/.GCC, to save importing it.

The right answers come from the raw transcripts, and from none of Contexa's readers. Their edits are replayed, and
wherever git announced a commit, all that has changed is committed with that subject and time. The files' earlier text
is unknown, so text that an edit expects and does not find is first added as a person's. Such a line is not
asked about if an agent also wrote it into that file, since then the replay may only have lost track of it.
"""

import difflib
import json
import lzma
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from contexa import GCCWorkspace
from contexa._git import blame
from contexa._operations.memory import memory_of
from contexa._sessions.origins import Tracer

ANNOUNCED = re.compile(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,12})\] (.+)")
LINES_ASKED, DAY, UNKNOWN = 100, 86400, "?"


class Made(NamedTuple):
    session: str
    hash: str
    subject: str
    time: int
    files: dict  # the text of each that it changes


def replacements(part):
    """A path, the old text and the new, for each change that a call asks for. A whole file has no old text."""
    given = part.get("input") or part.get("arguments")
    if isinstance(given, dict) and "file_path" in given:
        for each in given.get("edits", [given]):
            if "new_string" in each or "content" in each:
                yield given["file_path"], each.get("old_string"), each.get("new_string", each.get("content"))
    elif part.get("name") == "apply_patch":
        for kind, path, body in re.findall(r"(?ms)^\*\*\* (Add|Update) File: (.+?)\n(.*?)(?=^\*\*\* )", str(given)):
            for hunk in re.split(r"(?m)^@@.*\n", body):
                old, new = ("\n".join(re.findall(f"(?m)^[ {sign}](.*)", hunk)) for sign in "-+")
                if old or new:
                    yield path, old if kind == "Update" else None, new


def events(session):
    """Each edit that succeeded and each git commit, with its time."""
    calls = {}
    for line in session["transcript"]:
        content = (line.get("message") or {}).get("content")
        for part in content if isinstance(content, list) else [line.get("payload") or {}]:
            kind = part.get("type", "")
            if kind in ("tool_use", "function_call", "custom_tool_call"):
                calls[part.get("call_id") or part["id"]] = part
            elif kind == "tool_result" or kind.endswith("_call_output"):
                time = datetime.fromisoformat(line["timestamp"]).timestamp()
                call, output = calls.get(part.get("tool_use_id") or part.get("call_id"), {}), part.get("content")
                output = str(part.get("output") or output)
                if not (part.get("is_error") or "verification failed" in output):
                    for path, old, new in replacements(call):
                        path = path.removeprefix(session["cwd"] + "/")
                        if not path.startswith(("/", "../", ".git/")):
                            yield time, session["id"], "edit", (path, old, new)
                if call.get("name") in ("Bash", "exec_command", "write_stdin", "shell", "shell_command"):
                    yield from ((time, session["id"], "commit", found) for found in ANNOUNCED.findall(output))


def replay(sessions):
    """The git commits, and each file's last lines with the session that wrote each, or None for a person."""
    files, changed, commits, by_agents = defaultdict(list), set(), {}, set()

    def become(path, text, writer):
        before, after = files[path], text.split("\n")
        lines = [(line, writer) for line in after]
        for old, new, size in difflib.SequenceMatcher(None, [line for line, _ in before], after).get_matching_blocks():
            lines[new : new + size] = before[old : old + size]
        files[path] = lines
        changed.add(path)
        by_agents.update((path, words) for line, by in lines if by == writer and len(words := letters(line)) > 5)

    def letters(line):
        return re.sub(r"\W", "", line)

    def writers_of(path):
        return [writer or (UNKNOWN if (path, letters(line)) in by_agents else None) for line, writer in files[path]]

    def text_of(path):
        return "\n".join(line for line, _ in files[path])

    for time, session, kind, what in sorted((each for s in sessions for each in events(s)), key=lambda each: each[0]):
        if kind == "edit":
            path, old, new = what
            if old and old not in text_of(path):
                files[path] += [(line, None) for line in old.split("\n")]
            become(path, new if old is None else text_of(path).replace(old, new, 1), session)
        elif what[0] not in commits:
            commits[what[0]] = Made(session, *what, int(time), {path: text_of(path) for path in changed})
            changed.clear()
    return list(commits.values()), {path: (text_of(path), writers_of(path)) for path in files}


def git(root, *arguments, input=b""):
    return subprocess.run(["git", *arguments], cwd=root, input=input, capture_output=True, check=True).stdout.decode()


def build(root, branch, commits, committed=None):
    """Make a branch of these commits, and return their hashes."""

    def data(text):
        return b"data %d\n%s\n" % (len(raw := text.encode(errors="replace")), raw)

    stream = b""
    for made in commits:
        people = f"author A <a@example.com> {made.time} +0000\ncommitter A <a@example.com> {committed or made.time}"
        stream += f"commit refs/heads/{branch}\n{people} +0000\n".encode() + data(made.subject)
        stream += b"".join(f"M 644 inline {path}\n".encode() + data(text) for path, text in made.files.items())
    git(root, "fast-import", "--quiet", input=stream)
    return git(root, "rev-list", "--reverse", branch).split()


def squashed(commits, time, *, lists_subjects):
    """Each run of one session's commits as one, with a new subject and time."""
    for _, group in groupby(commits, key=lambda made: made.session):
        run = list(group)
        message = "Squashed\n\n" + "\n\n".join(f"* {made.subject}" for made in run if lists_subjects)
        yield Made(run[0].session, "", message, time, {path: text for made in run for path, text in made.files.items()})


def fill(root, sessions, imported, new_hashes):
    """Give a project its memory, in which the commits have the hashes that they now have in git."""

    def renamed(text):
        return re.sub(r"\b[0-9a-f]{7,12}\b", lambda old: new_hashes.get(old[0], old[0])[: len(old[0])], text)

    if imported:
        shutil.copytree(imported / ".GCC", root / ".GCC", ignore=shutil.ignore_patterns("cache"))
        for file in *root.glob(".GCC/sessions/*.yaml"), *root.glob(".GCC/branches/*/log.md"):
            file.write_bytes(renamed(file.read_bytes().decode()).encode())
        return GCCWorkspace(root)
    (ws := GCCWorkspace(root)).init()
    for session in sessions:
        path = root.parent / f"{session['id']}.jsonl"
        path.write_text(renamed("".join(json.dumps(line) + "\n" for line in session["transcript"])))
        ws.import_transcript(path)
    return ws


def measure(root, sessions, imported, scores):
    commits, files = replay(sessions)
    print(f"{root.name}: {len(commits)} commits, {sum(not made.files for made in commits)} without a known edit")
    later = int(max(datetime.fromisoformat(each["ended"]).timestamp() for each in sessions)) + DAY
    git(root.parent, "init", root.name)
    recorded = build(root, "recorded", commits)
    ws = fill(root, sessions, imported, {made.hash: new for made, new in zip(commits, recorded, strict=True)})
    tracer = Tracer(memory_of(ws).store, root)

    def score(name, links, right):
        named = [link.session.id for link in links]
        outcome = "none" if not named else "first" if named[0] == right else "later" if right in named else "wrong"
        scores[name][outcome] += 1
        scores[name]["wrong, yet sure"] += outcome == "wrong" and links[0].sureness != "possible"

    cases = {
        "Commits as recorded": commits,
        "Rebased": commits,
        "Rebased and reworded": [made._replace(subject="Reworded") for made in commits],
        "Squashed, with the subjects listed": list(squashed(commits, later, lists_subjects=True)),
        "Squashed, with a new message": list(squashed(commits, later, lists_subjects=False)),
    }
    built = {"Commits as recorded": recorded}
    for number, name in enumerate(list(cases)[1:], 1):
        built[name] = build(root, f"case-{number}", cases[name], later)

    def score_commits(name, suffix=""):
        for made, hash in zip(cases[name], built[name], strict=True):
            score(name + suffix, tracer.of_revision(blame.revision(root, hash)), made.session)

    for name in cases:
        score_commits(name)
    git(root, "checkout", "--quiet", f"case-{len(cases) - 1}")
    git(root, "branch", "--delete", "--force", "recorded")
    git(root, "gc", "--quiet", "--prune=now")
    for name in "Rebased and reworded", "Squashed, with a new message":
        score_commits(name, ", once git has lost the old commits")

    places = defaultdict(list)
    for path, (text, writers) in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode(errors="replace"))
        lines = text.split("\n")
        for at, writer in enumerate(writers):
            if lines[at].strip() and writer != UNKNOWN:
                places["An agent's lines" if writer else "A person's lines"].append((path, lines, at, writer))
    for name, found in sorted(places.items(), reverse=True):
        for path, lines, at, writer in random.Random(0).sample(found, min(LINES_ASKED, len(found))):
            blamed = blame.of_line(root, path, at + 1)
            revision = blame.revision(root, blamed.hash) if blamed.hash else None
            score(name, tracer.of_line({path, blamed.path}, lines, at, revision), writer)


def main(folder, imported=None):
    scores = defaultdict(Counter)
    for file in sorted(Path(folder).glob("*.jsonl.xz")):
        sessions = [json.loads(line) for line in lzma.decompress(file.read_bytes()).splitlines()]
        with tempfile.TemporaryDirectory() as scratch:
            name = file.name.removesuffix(".jsonl.xz")
            measure(Path(scratch, name), sessions, imported and Path(imported, name), scores)
    columns = "first", "later", "none", "wrong", "wrong, yet sure"
    print(f"| Asked about | Count | {' | '.join(columns).title()} |\n|---|---|---|---|---|---|---|")
    for name, counts in scores.items():
        total = sum(counts[each] for each in columns[:4])
        print(f"| {name} | {total} | {' | '.join(f'{counts[each] / total:.1%}' for each in columns)} |")


if __name__ == "__main__":
    main(*sys.argv[1:3]) if sys.argv[1:] else sys.exit(__doc__)
