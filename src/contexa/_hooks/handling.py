"""Reads one event, captures it and answers it, within a deadline."""

import contextlib
import json
import os
import signal
import sys
import time

from contexa import _clients
from contexa._base import last_recorded, locating, projects, settings, spool
from contexa._base.message_text import is_own_call
from contexa._base.projects import Project
from contexa._base.secrets import Scrubber, scrub
from contexa._clients.hooks import HookEvent, Payload
from contexa._hooks import doubles, responding
from contexa.errors import ContexaError

_SECONDS_FOR_A_START = 4
_DRAINING_SECONDS = 3  # of the deadline; the rest is for the batch in hand, and the briefing


class _OutOfTime(BaseException):
    """Not an Exception, so that nothing on the way takes it for an error to carry on from."""


def handle(registered: str, name: str, text: str, all_projects: bool, seconds: int) -> None:
    """`registered` is the client in whose settings the hook stands, and `name` is the event's, if they give it."""
    client, event, project = registered, None, None
    try:
        with _Deadline(seconds):
            payload = json.loads(text)
            client = _clients.sender_of(payload, registered)
            hooks = _clients.hooks_of(client)
            name = name or hooks.event_name(payload)
            event = hooks.read(name, payload)
            if not event:
                _answer(hooks.with_session(name, payload))
            elif project := _project_of(event, all_projects):
                event.client, event.session = client, event.session or client
                if all_projects and projects.awaits_choice(project):
                    from contexa._hooks import unchosen

                    notice = unchosen.notice(event, project, registered)
                    return _answer(hooks.with_context(name, notice) if notice else {})
                gcc_dir = _memory_of(project)
                is_copy = client != registered and doubles.is_copy(gcc_dir, event, text)
                if is_copy or doubles.is_double(gcc_dir, event, " ".join(sys.argv)):
                    return None
                if (context := _context_for(event, gcc_dir, project.worktree)) and event.kind in hooks.accepts_context:
                    _answer(hooks.with_context(name, context) | hooks.with_warning(event.warning_for_user))
    except BaseException as error:
        problem = scrub(f"The {client} hook failed at {name or 'reading its input'}: {error or type(error).__name__}")
        _report(problem, project, all_projects)
        if project and event and event.kind == "start":
            _answer(hooks.with_context(name, f"{problem[:500]} Memory is not available; run `contexa doctor`."))


class _Deadline:
    """Raises `_OutOfTime` in a block that takes too long."""

    def __init__(self, seconds: int) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._give_up)
            signal.alarm(self._seconds)
        elif self._seconds:  # Windows has no alarm, so a thread sends the one signal that ends a sleep there
            import threading

            self._handler = signal.signal(signal.SIGINT, self._give_up)
            self._timer = threading.Timer(self._seconds, signal.raise_signal, [signal.SIGINT])
            self._timer.start()

    def __exit__(self, *_: object) -> None:
        if sys.platform != "win32":
            signal.alarm(0)
        elif self._seconds:
            self._timer.cancel()
            signal.signal(signal.SIGINT, self._handler)

    def _give_up(self, *_: object) -> None:
        raise _OutOfTime(f"it took more than {self._seconds} seconds; the machine may be busy, or the workspace locked")


def _project_of(event: HookEvent, all_projects: bool) -> Project | None:
    """A session belongs to the project in which it started, wherever its shell goes."""
    start = event.start_folder or event.cwd or os.getcwd()
    project = projects.recorded_at(start, all_projects=all_projects)
    if project and event.cwd not in ("", start) and (now := locating.find(event.cwd)) and now[0] == project.root:
        return Project(*now)  # it may have moved to another worktree of the same project
    return project


def _memory_of(project: Project) -> str:
    """The project's `.GCC/`, which is made now if the project is new."""
    if project.is_new:
        from contexa._operations import privacy

        project.root, project.is_new = str(privacy.create_private(project.worktree).root), False
    return os.path.join(project.root, ".GCC")


def _context_for(event: HookEvent, gcc_dir: str, worktree: str) -> str:
    """Capture an event. Returns the text to put before the model, if there is any."""
    if event.kind == "request" and not _clients.hooks_of(event.client).awaits_start:
        _wait_for_briefing(event, gcc_dir)
    drain_until = time.monotonic() + _DRAINING_SECONDS
    try:
        warning = "" if is_own_call(event.action) else _capture(event, gcc_dir, worktree)
    except Exception as error:
        if event.kind != "start":
            raise
        warning = scrub(f"this session is not being recorded: {error}")[:500]
        spool.note_failure(gcc_dir, scrub(f"A session could not be recorded: {error}"))
    return responding.context_for(event, gcc_dir, worktree, drain_until, warning)


def _wait_for_briefing(event: HookEvent, gcc_dir: str) -> None:
    """A request that overtook the start would be taken for the latest work, and the briefing would tell only of it."""
    from contexa._recall import told

    log, deadline = told.Log(gcc_dir, event.session, event.agent), time.monotonic() + _SECONDS_FOR_A_START
    with contextlib.suppress(OSError, ContexaError):
        while not log.has_entries() and time.monotonic() < deadline:
            time.sleep(0.02)


def _capture(event: HookEvent, gcc_dir: str, worktree: str) -> str:
    """Scrub an event and spool it. Returns a warning about the settings, if there is one."""
    chosen, mistakes = settings.load_with_warnings(gcc_dir)  # if they are broken, nothing is captured
    text, action = spool.within_limit(event.text), spool.within_limit(event.action)
    scrubber = Scrubber(chosen, worktree, gcc_dir, event.session)
    files = event.use.files(event.cwd or worktree, worktree)[0] if chosen.exclude_paths else []
    event.text, event.action = scrubber.call(text, action, files)
    if event.thought:
        event.thought = scrubber.text(spool.within_limit(event.thought))
    if event.use.command:
        _, event.use.command = scrubber.call("", spool.within_limit(event.use.command), files)
    place = {"worktree": worktree, "branch": os.environ.get("CONTEXA_BRANCH", "")}
    place["git_branch"] = locating.git_branch(worktree)
    if (event.action != action and not event.call) if event.kind == "call" else event.text != text:
        from contexa._ingest.unscrubbed_keys import key_of

        place["key"] = key_of(event.kind, text, action, event.failed)
    spool.add(gcc_dir, vars(event) | {"use": vars(event.use)} | place)
    last_recorded.mark(gcc_dir, event.client)
    return f"line {mistakes[0].line} of .GCC/settings.json is ignored: {mistakes[0].problem[:200]}." if mistakes else ""


def _answer(output: Payload) -> None:
    if output:
        print(json.dumps(output), flush=True)


def _report(problem: str, project: Project | None, all_projects: bool) -> None:
    try:
        project = project or projects.recorded_at(os.getcwd(), all_projects=False)
        is_untouched = project and (project.is_new or (all_projects and projects.awaits_choice(project)))
        if project and (is_untouched or not spool.note_failure(os.path.join(project.root, ".GCC"), problem)):
            print(problem, file=sys.stderr)
    except Exception:
        print(problem, file=sys.stderr)
