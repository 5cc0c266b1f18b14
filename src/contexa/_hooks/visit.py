"""An event in its project, with the logs of its agent. Nearly every handler begins by recording it."""

import os
import sys
import time

from contexa import _clients
from contexa._capture import spool
from contexa._clients.hooks import HookEvent
from contexa._home import cache, repositories, settings
from contexa._home.folder import STOPS, Folder
from contexa._home.locations import IN_REPO, Location
from contexa._secrets.scrubber import Scrubber
from contexa._text.short_keys import short_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._briefing.session_lines import Reader
    from contexa._briefing.told import Log as ToldLog
    from contexa._briefing.told import Telling
    from contexa._home.probe import Probe
    from contexa._rules.stops import StopLog

_DRAINING_SECONDS = 3  # of the deadline; the rest is for the batch in hand, and the briefing


class Visit:
    """What a handler is given."""

    def __init__(self, event: HookEvent, project: Location) -> None:
        self.event, self.project = event, project
        self.gcc_dir, self.worktree = project.gcc_dir, project.worktree
        self.hooks = _clients.hooks_of(event.client)
        self.store_url = os.environ.get("CONTEXA_STORE", "")
        self.settings = settings.Settings()  # the project's own, once the event is recorded
        self.warning = ""  # to go before a briefing
        self.probe: Probe | None = None

    @property
    def may_defer(self) -> bool:
        """Whether storing can wait until after the answer. Not if git, which may be run next, tracks the files."""
        return _clients.DEFER in sys.argv and (self.project.kind != IN_REPO or bool(self.store_url))

    @property
    def drain_until(self) -> float:
        """When a drain that begins now must give way."""
        return time.monotonic() + _DRAINING_SECONDS

    @property
    def cache(self) -> cache.Cache:
        return cache.for_url(self.gcc_dir, self.store_url)

    @property
    def has_stops(self) -> bool:
        """Whether the session has a log of stops. Most have none, and need not load its module."""
        return os.path.exists(f"{self.gcc_dir}/{STOPS}/{short_key(self.event.session)}")

    @property
    def stops(self) -> "StopLog":
        from contexa._rules import stops

        return stops.StopLog(self.gcc_dir, self.event.session, self.event.agent)

    def keys_of_call(self) -> tuple[str, str]:
        """The call's `target` and `call`, as the log of stops has them. Take them before it is scrubbed."""
        use = self.event.use
        target = short_key("\0".join([use.command.strip(), *use.paths]))
        return target, target if use.command else short_key(self.event.action)

    @property
    def told(self) -> "ToldLog":
        from contexa._briefing import told

        return told.Log(self.gcc_dir, self.event.session, self.event.agent)

    def tell(self, telling: "Telling | None") -> str:
        """Log what the agent is about to be told, and return its text."""
        if telling:
            self.told.add(telling)
        return telling.text if telling else ""

    def reader(self) -> "Reader":
        from contexa._briefing.session_lines import Reader

        return Reader(self.worktree, repositories.git_branch(self.worktree), self.event.session)

    @property
    def _owed_mark(self) -> str:
        return f".local/unbriefed/{short_key(self.event.agent or self.event.session)}"

    def owe_briefing(self) -> None:
        """Leave the agent's briefing for the next event that can carry it."""
        Folder(self.gcc_dir).open_local(self._owed_mark, os.O_WRONLY).close()

    def take_owed_briefing(self) -> bool:
        """Whether a briefing is owed. Of several hooks that run at once, only one is told so."""
        try:
            os.unlink(f"{self.gcc_dir}/{self._owed_mark}")
        except OSError:
            return False
        return True

    def connect(self) -> "Probe | None":
        """Begin to connect to the database, if anything is cached from one. The driver has then checked its URL."""
        if not self.probe and self.store_url and self.cache.stamp():
            from contexa._home.probe import Probe

            self.probe = Probe(self.store_url)
        return self.probe

    def record(self) -> None:
        """Scrub the event and spool it. If the settings are broken, it raises, and nothing is recorded."""
        self.settings, mistakes = settings.load_with_warnings(self.gcc_dir)
        event, worktree = self.event, self.worktree
        text, action = spool.within_limit(event.text), spool.within_limit(event.action)
        scrubber = Scrubber(self.settings, worktree, self.gcc_dir, event.session)
        files = event.use.files(event.cwd or worktree, worktree)[0] if self.settings.exclude_paths else []
        event.text, event.action = scrubber.call(text, action, files)
        if event.thought:
            event.thought = scrubber.text(spool.within_limit(event.thought))
        if event.use.command:
            _, event.use.command = scrubber.call("", spool.within_limit(event.use.command), files)
        event.worktree, event.git_branch = worktree, repositories.git_branch(worktree)
        event.branch, event.key = os.environ.get("CONTEXA_BRANCH", ""), ""
        if (event.action != action and not event.call) if event.kind == "call" else event.text != text:
            from contexa._transcripts.ids import hook_key

            event.key = hook_key(event.kind, text, action, event.failed)
        spool.add(self.gcc_dir, event.as_json())
        spool.mark_recorded(self.gcc_dir, event.client)
        if mistakes:
            self.warning = f"line {mistakes[0].line} of {mistakes[0].path} is ignored: {mistakes[0].problem[:200]}."
