"""Reads one event, captures it and answers it, within a deadline."""

import contextlib
import json
import os
import re
import signal
import sys
import time

from contexa import _clients
from contexa._capture import last_recorded, spool
from contexa._clients.hooks import HookEvent, Hooks, Payload
from contexa._home import locations, repositories, settings
from contexa._home.locations import Location
from contexa._hooks import answers, doubles
from contexa._secrets.scrubber import Scrubber, scrub
from contexa._text.message_text import is_own_call
from contexa.errors import ContexaError

_SECONDS_FOR_A_START = 4
_SECONDS_FOR_A_MOVE = 3  # the next hook goes on with one that takes longer
_DRAINING_SECONDS = 3  # of the deadline; the rest is for the batch in hand, and the briefing
_CLIENTS_TAGS = r"(?i)<(?=\s*/?\s*[\w-]*(?:reminder|context|instruction|notification|system|user[-_]|hook))"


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
                if project.awaits_choice(all_projects=all_projects):
                    from contexa._hooks import unchosen

                    notice = unchosen.notice(event, project, registered)
                    return _answer(_told(hooks, name, notice) if notice else {})
                if project.kind == locations.MISSING:
                    warning = _told(hooks, name, _missing(project)) | hooks.with_warning(project.problem())
                    return _answer(warning if event.kind == "start" else {})
                project = _made_ready(project, event)
                gcc_dir = project.gcc_dir
                is_copy = client != registered and doubles.is_copy(gcc_dir, event, text)
                if is_copy or doubles.is_double(gcc_dir, event, " ".join(sys.argv)):
                    return None
                if (context := _context_for(event, project)) and event.kind in hooks.accepts_context:
                    _answer(_told(hooks, name, context) | hooks.with_warning(event.warning_for_user))
    except BaseException as error:
        problem = scrub(f"The {client} hook failed at {name or 'reading its input'}: {error or type(error).__name__}")
        _report(problem, project, all_projects)
        if project and event and event.kind == "start":
            _answer(_told(hooks, name, f"{problem[:500]} Memory is not available; run `contexa doctor`."))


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


def _project_of(event: HookEvent, all_projects: bool) -> Location | None:
    """A session belongs to the project in which it started, wherever its shell goes."""
    start = event.start_folder or event.cwd or os.getcwd()
    project = locations.for_session(start, all_projects=all_projects)
    if not project or project.is_off:
        return None
    now = locations.locate(event.cwd) if event.cwd not in ("", start) else None
    return now if now and now.gcc_dir == project.gcc_dir else project  # it may have moved to another worktree


def _missing(project: Location) -> str:
    return f"Contexa is neither recording nor briefing this session. Tell the user so once: {project.problem()}"


def _made_ready(project: Location, event: HookEvent) -> Location:
    """Make the memory of a new project, or move one of 2.1.0."""
    if project.kind == locations.NEW and repositories.project_repository(project.worktree):
        from contexa._operations import privacy

        return privacy.create_private(project.worktree)
    if project.kind == locations.OLD:
        from contexa import _opener

        return _opener.settled(project, _SECONDS_FOR_A_MOVE)
    if event.kind == "start" and project.name:
        from contexa._home import registry

        registry.keep_up(project)
    return project


def _context_for(event: HookEvent, project: Location) -> str:
    """Capture an event. Returns the text to put before the model, if there is any."""
    gcc_dir, worktree = project.gcc_dir, project.worktree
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
    if event.kind == "start":
        warning, event.warning_for_user = f"{warning} {project.problem()}".strip(), project.problem()
    return answers.context_for(event, gcc_dir, worktree, drain_until, warning)


def _wait_for_briefing(event: HookEvent, gcc_dir: str) -> None:
    """A request that overtook the start would be taken for the latest work, and the briefing would tell only of it."""
    from contexa._briefing import told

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
    place["git_branch"] = repositories.git_branch(worktree)
    if (event.action != action and not event.call) if event.kind == "call" else event.text != text:
        from contexa._capture.unscrubbed_keys import key_of

        place["key"] = key_of(event.kind, text, action, event.failed)
    spool.add(gcc_dir, vars(event) | {"use": vars(event.use)} | place)
    last_recorded.mark(gcc_dir, event.client)
    return f"line {mistakes[0].line} of {mistakes[0].path} is ignored: {mistakes[0].problem[:200]}." if mistakes else ""


def _told(hooks: Hooks, name: str, text: str) -> Payload:
    """The one way by which text goes to an agent. Clients wrap it in tags, which it must not be able to close."""
    return hooks.with_context(name, re.sub(_CLIENTS_TAGS, "&lt;", text))


def _answer(output: Payload) -> None:
    if output:
        print(json.dumps(output), flush=True)


def _report(problem: str, project: Location | None, all_projects: bool) -> None:
    try:
        project = project or locations.for_session(os.getcwd(), all_projects=False)
        if not project or project.is_off:
            return
        is_untouched = not project.exists or project.awaits_choice(all_projects=all_projects)
        if is_untouched or not spool.note_failure(project.gcc_dir, problem):
            print(problem, file=sys.stderr)
    except Exception:
        print(problem, file=sys.stderr)
