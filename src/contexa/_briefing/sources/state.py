"""The state of the work: changed files, the last verdict of each kind of check, git, and the agent's to-do list."""

from collections.abc import Iterable, Iterator

from contexa._briefing.evidence import LoggedStep
from contexa._briefing.facts import Fact, Passage, Section, Style, as_parts, line
from contexa._briefing.sources.scene import Scene
from contexa._calls import git_events, to_dos
from contexa._calls.git_events import GitEvent
from contexa._format.records import PRUNED
from contexa._text import sentences, shell
from contexa._text.excerpts import counted
from contexa._text.safe_text import flat

_MOST_FILES, _MOST_READ, _MOST_GIT_COMMITS = 60, 15, 8
_USUAL_PATH = 50  # characters
_TO_DO, _FILES, _CHECKS, _GIT = range(4)  # their order


def facts(scene: Scene) -> Iterator[Fact]:
    events = [(each, event) for each in scene.work.steps for event in git_events.git_events_of(each.step)]
    if scene.folder != scene.evidence.folder.rstrip("/"):
        yield line(Section.STATE, _FILES - 0.1, f"- Worked in {_quoted_code(scene.folder, 200)}", 0.6, "its folder")
    yield from _to_do(scene)
    yield from _files(scene, [(logged, event) for logged, event in events if event.kind == "commit"])
    yield from _checks(scene)
    yield from _git(scene, events)
    yield from _git_branch(scene, events)
    yield from _open_conflict(scene, events)


def _listed(order: float, lead: str, items: list[str], worth: float, reason: str, halves_at: float) -> Iterator[Fact]:
    passage = Passage(Section.STATE, order, lead, as_parts(items), Style.LIST)
    for index in range(min(len(items), _MOST_FILES)):
        yield Fact(passage, (index,), worth / (1 + index / halves_at), reason)


def _to_do(scene: Scene) -> Iterator[Fact]:
    listed, ref, changed_at = to_dos.ToDos(), "", 0
    for each in scene.work.steps:
        if (changed := to_dos.after(each.step, listed)) is not None:
            listed, ref, changed_at = changed, each.step.ref, each.position
    if scene.turns_back(changed_at) and changed_at < scene.last_told_at and _changed_after(scene, changed_at):
        return  # the agent has moved on without keeping the list
    items = [f'"{item}"' for item in to_dos.still_open(listed)]
    lead = f"- Still to do, by the agent's own list ({flat(ref)}):"
    yield from _listed(_TO_DO, lead, items, 1.5, "the agent's to-do list", halves_at=5)


def _changed_after(scene: Scene, position: float) -> list[str]:
    """The files changed after a step, the latest first."""
    later = (each for each in reversed(scene.work.steps) if each.position > position)
    return _paths(scene, (path for each in later for path in each.call.changed))


def _paths(scene: Scene, paths: Iterable[str]) -> list[str]:
    """Each once, and those outside the project last. Git's own files, such as a stale lock, are not work."""
    unique = dict.fromkeys(flat(scene.relative(path)).removeprefix("./") for path in paths)
    return sorted((path for path in unique if path and not path.startswith(".git/")), key=_is_scratch)


def _is_scratch(path: str) -> bool:
    return path.startswith(("/tmp/", "/private/", "~"))


def _files(scene: Scene, git_commits: list[tuple[LoggedStep, GitEvent]]) -> Iterator[Fact]:
    session, steps = scene.work.session, scene.work.steps
    older = session.files if session else [path for each in scene.work.older_steps for path in each.call.changed]
    changed = _paths(scene, [*_changed_after(scene, -1), *reversed(older)])
    all_changed = changed
    for at, folder in enumerate(session.other_worktrees if session else ()):
        there = [path.removeprefix(f"{folder}/") for path in changed if path.startswith(f"{folder}/")]
        lead = f"- Changed in the worktree {_quoted_code(folder, 200)}:"
        yield from _changed(scene, _FILES + 0.15 + at / 10_000, lead, there, 1.4)
        changed = [path for path in changed if not path.startswith(f"{folder}/")]
    if git_commits:
        logged, commit = git_commits[-1]
        name = f"git commit {commit.name}" if commit.name else "the last git commit"
        since = [path for path in _changed_after(scene, logged.position) if path in changed]
        yield from _changed(scene, _FILES, f"- Changed since {name}:", since, 1.4)
        before = [path for path in changed if path not in since]
        yield from _changed(scene, _FILES + 0.1, f"- Changed before {name}:", before, 0.4)
    else:
        yield from _changed(scene, _FILES, "- Changed:", changed, 1.4)
    reads = (path for each in reversed(steps) if not each.call.failed for path in _files_read(each))
    read = [path for path in _paths(scene, reads) if path not in all_changed and "." in path.rpartition("/")[2]]
    passage = Passage(Section.STATE, _FILES + 0.2, "- Read lately:", as_parts(read), Style.LIST)
    for index, path in enumerate(read[:_MOST_READ]):
        yield Fact(passage, (index,), 0.3 * _weight_of(path) / (1 + index / 10), "a file that was read lately")


def _files_read(logged: LoggedStep) -> Iterable[str]:
    """A client names the files that a command reads. For a step that was logged as text, the command must tell."""
    if logged.step.call or not logged.call.command:
        return logged.call.paths
    return [path for command in shell.commands(logged.call.command) for path in shell.files_read(command)]


def _changed(scene: Scene, order: float, lead: str, paths: list[str], worth: float) -> Iterator[Fact]:
    """The files of the work in hand matter most. Git can list the others."""
    in_hand = _changed_after(scene, scene.task_at)
    passage = Passage(Section.STATE, order, lead, as_parts(paths), Style.LIST)
    for index, path in enumerate(paths[:_MOST_FILES]):
        halves_at = 2 if path in in_hand else 1
        path_worth = worth * _weight_of(path) / (1 + index / halves_at)
        yield Fact(passage, (index,), path_worth, "a file that this agent changed")


def _weight_of(path: str) -> float:
    return min(1, _USUAL_PATH / len(path)) * (0.3 if _is_scratch(path) else 1)


def _checks(scene: Scene) -> Iterator[Fact]:
    """The last run of each kind, with its command, which tells how much it covered."""
    latest = {verdict.kind: (logged, verdict) for logged, verdict in scene.verdicts}
    latest = {kind: pair for kind, pair in latest.items() if pair[1].summary != PRUNED}
    if "test" not in latest and scene.work.session and (last_test := scene.work.session.last_test):
        text = f"- Last test run: {flat(scene.relative(last_test))}."
        yield line(Section.STATE, _CHECKS, text, 0.75, "the last test run, whose output is old or pruned")
    for kind, (logged, verdict) in latest.items():
        unsaid = "gave no verdict" if kind == "test" or verdict.summary else "printed no error"
        outcome = {True: "passed", False: "FAILED", None: unsaid}[verdict.passed]
        text = f"- Last {kind} run ({flat(logged.step.ref)}) {outcome}: {_code(scene, verdict.command, 90)}"
        if verdict.summary:
            text += f" → {_code(scene, verdict.summary, 70 if verdict.passed else 250)}"
        since = _changed_after(scene, logged.position)
        text += f". {counted(len(since), 'file')} changed since." if since else "."
        worth = 2.5 if verdict.passed is False else 1.5 if kind == "test" else 0.6
        worth *= max(0.5, scene.nearness(logged.position)) * (0.3 if verdict.passed is None else 1)
        yield line(
            Section.STATE, _CHECKS + logged.position / (scene.work.end + 1) / 2, text, worth, f"the last {kind} run"
        )


def _code(scene: Scene, text: str, length: int) -> str:
    return _quoted_code(scene.relative(text), length)


def _quoted_code(text: str, length: int) -> str:
    """Recorded text as inline code, which it cannot close."""
    return "`" + sentences.clipped(flat(text), length).replace("`", "'") + "`"


def _git(scene: Scene, events: list[tuple[LoggedStep, GitEvent]]) -> Iterator[Fact]:
    session = scene.work.session

    def item(hash: str, subject: str) -> str:
        return f"{hash} {_code(scene, sentences.clipped(subject, 120), 80)}".lstrip()

    made_at = {item(each.name, each.subject): logged.position for logged, each in events if each.kind == "commit"}
    earlier = [item(*commit) for commit in session.git_commits] if session else []
    items = list(dict.fromkeys([*earlier, *made_at]))[::-1]
    passage = Passage(Section.STATE, _GIT, "- Git commits, newest first:", as_parts(items), Style.LIST)
    for index, commit in enumerate(items[:_MOST_GIT_COMMITS]):
        worth = 1.5 * max(0.3, scene.nearness(made_at.get(commit, 0))) / (1 + index)
        yield Fact(passage, (index,), worth, "a git commit")

    last = {event.kind: (logged, event) for logged, event in events}
    if "push" in last:
        logged, push = last["push"]
        unpushed = sum(position > logged.position for position in made_at.values())
        text = f"- Last push ({flat(logged.step.ref)}): to {_code(scene, push.name, 200)}"
        text += f", before {counted(unpushed, 'more commit')}" if unpushed else ""
        yield line(Section.STATE, _GIT + 0.1, text, max(0.4, scene.nearness(logged.position)), "the last push")
    opened = [
        *(session.pull_requests if session else ()),
        *(each.name for _, each in events if each.kind == "pull request"),
    ]
    urls = [flat(url) for url in dict.fromkeys(reversed(opened))]
    yield from _listed(_GIT + 0.2, "- Opened pull request:", urls, 0.9, "a pull request", halves_at=1)


def _git_branch(scene: Scene, events: list[tuple[LoggedStep, GitEvent]]) -> Iterator[Fact]:
    """Tell which git branch the work is on.

    Some clients name only the branch on which a session began, and git may have been run in another folder.
    """
    session = scene.work.session
    branch = session.git_branch if session else ""
    text = f"- Git branch: {_code(scene, branch, 200)}" if branch else ""
    named = [(logged, event.name if event.kind == "branch" else event.branch) for logged, event in events]
    logged, name = next((each for each in reversed(named) if each[1]), (None, ""))
    if logged and branch and name != branch and scene.ran_elsewhere(logged):
        text += f". In another folder ({flat(logged.step.ref)}), git named {_code(scene, name, 200)}."
    elif logged and name != branch and (not session or branch == session.first_git_branch):
        text = f"- Git branch, as git last named it ({flat(logged.step.ref)}): {_code(scene, name, 200)}"
        text += f". The session began on {_code(scene, branch, 200)}." if branch else ""
    if text:
        yield line(Section.STATE, _GIT - 0.1, text, 1.2, "the git branch")


def _open_conflict(scene: Scene, events: list[tuple[LoggedStep, GitEvent]]) -> Iterator[Fact]:
    turns = [(logged, event) for logged, event in events if event.kind in ("conflict", "conflict over", "commit")]
    if not turns or turns[-1][1].kind != "conflict":
        return
    logged, conflict = turns[-1]
    later = (each.call for each in scene.work.steps if each.position > logged.position and not each.call.failed)
    if not any("--continue" in call.command or "git commit" in call.command for call in later):
        text = f"- A git {conflict.name} stopped at a conflict ({flat(logged.step.ref)}) and was not continued: "
        yield line(Section.STATE, _GIT - 0.05, text + _code(scene, conflict.subject, 120), 2, "an open conflict")
