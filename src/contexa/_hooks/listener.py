"""The agent that a hook speaks to, and the log of what it has been told."""

from contexa._briefing import told
from contexa._briefing.told import Telling
from contexa._home import cache, repositories
from contexa._hooks.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contexa._briefing.session_lines import Reader


class Listener:
    """The agent that an event came from."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.gcc_dir, self.worktree, self.store_url = visit.gcc_dir, visit.worktree, visit.store_url
        self.session, self.agent = visit.event.session, visit.event.agent
        self.log = told.Log(self.gcc_dir, self.session, self.agent)

    @property
    def cache(self) -> cache.Cache:
        return cache.for_url(self.gcc_dir, self.store_url)

    def reader(self) -> "Reader":
        from contexa._briefing.session_lines import Reader

        git_branch = repositories.git_branch(self.worktree)
        return Reader(worktree=self.worktree, git_branch=git_branch, session=self.session)

    def tell(self, *tellings: Telling | None) -> str:
        for telling in filter(None, tellings):
            self.log.add(telling)
        return "\n".join(telling.text for telling in tellings if telling and telling.text)
