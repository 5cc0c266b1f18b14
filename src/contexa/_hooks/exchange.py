"""One run of the hook: parse the payload, find its project, call the event's handler, and print the answer."""

import json
import os
import sys

from contexa import _clients
from contexa._clients.hooks import Answer, HookEvent, Payload
from contexa._home import locations, repositories
from contexa._home.locations import Location
from contexa._hooks.deadline import Deadline

_SECONDS_FOR_A_MOVE = 3  # the next hook goes on with one that takes longer


class HookRun:
    """One payload and its answer.

    `registered` is the client in whose settings the hook stands, and `name` is the event's, if they give it.
    """

    def __init__(self, registered: str, name: str, text: str, *, all_projects: bool) -> None:
        self._registered, self._name, self._text, self._all_projects = registered, name, text, all_projects
        self._client = registered
        self._event: HookEvent | None = None
        self._project: Location | None = None

    def run(self, seconds: int) -> None:
        """Answer within a deadline. A failure is noted for `doctor`, and never holds up the agent."""
        try:
            with Deadline(seconds):
                output = self._output()
        except BaseException as error:
            output = self._shaped(self._after_failure(error))
        if output:
            print(json.dumps(output), flush=True)

    def _output(self) -> Payload:
        payload = json.loads(self._text)
        if locations.is_off_for_session():
            return _left_out(payload)
        self._client = _clients.sender_of(payload, self._registered)
        hooks = _clients.hooks_of(self._client)
        self._name = self._name or hooks.event_name(payload)
        event = self._event = hooks.read(self._name, payload)
        if not event:
            return {}
        event.client, event.session = self._client, event.session or self._client
        project = self._project = _project_of(event, self._all_projects)
        if not project:
            return {}
        if project.is_off:
            return _left_out(payload)
        return hooks.with_session(self._name, payload) or self._shaped(self._answer(event, project, payload))

    def _shaped(self, answer: Answer) -> Payload:
        return _clients.hooks_of(self._client).shaped(self._name, answer)

    def _answer(self, event: HookEvent, project: Location, payload: Payload) -> Answer:
        if project.awaits_choice(all_projects=self._all_projects) or project.kind == locations.MISSING:
            if event.kind != "start":
                return Answer()
            from contexa._hooks import notices

            return notices.of_unused_memory(event, project, self._registered)
        from contexa._hooks import doubles, handlers
        from contexa._hooks.visit import Visit

        project = self._project = _made_ready(project, event)
        is_copy = self._client != self._registered and doubles.is_copy(project.gcc_dir, event, self._text)
        if is_copy or doubles.is_double(project.gcc_dir, event, " ".join(sys.argv)):
            return Answer()
        visit = Visit(event, project)
        visit.hooks.wait_for_transcript(event, payload)
        return handlers.BY_KIND[event.kind](visit)

    def _after_failure(self, error: BaseException) -> Answer:
        from contexa._secrets.scrubber import scrub

        place = self._name or "reading its input"
        problem = scrub(f"The {self._client} hook failed at {place}: {error or type(error).__name__}")
        try:
            self._report(problem)
        except Exception:
            print(problem, file=sys.stderr)
        if self._project and not self._project.is_off and self._event and self._event.kind == "start":
            return Answer(f"{problem[:500]} Memory is not available; run `contexa doctor`.")
        return Answer()

    def _report(self, problem: str) -> None:
        from contexa._capture import spool
        from contexa._rules import stops

        project = self._project or locations.for_session(os.getcwd(), all_projects=False)
        if not project or project.is_off or locations.is_off_for_session():
            return
        is_untouched = not project.exists or project.awaits_choice(all_projects=self._all_projects)
        if not is_untouched and (_clients.BEFORE_CALL in sys.argv or (self._event and self._event.kind == "before")):
            stops.note_failure(project.gcc_dir, problem)
        elif is_untouched or not spool.note_failure(project.gcc_dir, problem):
            print(problem, file=sys.stderr)


def _left_out(payload: Payload) -> Payload:
    from contexa._home import off_sessions

    off_sessions.add(payload)
    return {}


def _project_of(event: HookEvent, all_projects: bool) -> Location | None:
    """The project in which the session started, wherever its shell has gone since."""
    start = event.start_folder or event.cwd or os.getcwd()
    project = locations.for_session(start, all_projects=all_projects)
    if not project or event.cwd in ("", start) or project.is_off:
        return project
    now = locations.locate(event.cwd)
    return now if now and now.gcc_dir == project.gcc_dir else project  # it may have moved to another worktree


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
