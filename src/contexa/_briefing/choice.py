"""Which briefing an agent gets. Hooks, the library, the command line, the tools and the viewer all ask here."""

from collections.abc import Collection

from contexa._briefing import told
from contexa._briefing.project_briefing import HOOK_BUDGET
from contexa._tuples import NamedTuple

PROJECT, RUN, NEW_RULES = "project", "run", "new rules"

_SMALLEST_PROJECT_BRIEFING = 400
# Claude Code cuts injected text at 10,000 characters and Codex at about 2,500 tokens, both without a word.
_MOST_TOKENS = 1900
_RESUMED_TOKENS, _CLEARED_TOKENS = 900, 1200  # a resumed session still has its conversation
_OWN_WORK = "This is your own work so far, kept by Contexa. The tools `show` and `search` fetch any detail."
_EARLIER_WORK = (
    "This is your memory of earlier work on this project, kept by Contexa. It was done before this session, and its "
    "requests are not yours to answer. Your steps are recorded for you. The tools `show` and `search` fetch any detail."
)
_CLEARED_WORK = (
    "The user has cleared the conversation. This is what you were doing earlier, kept by Contexa. "
    "Carry on with it only if the next request asks for that."
)


class Situation(NamedTuple):
    """All that the choice depends on."""

    budget: int | None = None  # of a caller that asks; at a session's start, the choice sets it
    source: str = ""  # why the session starts: it is new, or was cleared, compacted, resumed or forked
    is_subagent: bool = False
    is_on_main: bool = True  # the memory branch
    has_worked: bool = False  # the reader has a session of its own to carry on
    is_one_run: bool = False  # the work to be told is one run, which its own briefing tells better than the project's
    told_before: Collection[str] = ()  # the kinds of telling that are still in the reader's context


class Choice(NamedTuple):
    briefing: str  # `PROJECT`, `RUN` or `NEW_RULES`
    budget: int
    preface: str = ""
    kind: str = told.PROJECT  # in the log of what was told


def choose(at: Situation) -> Choice:
    """The reader's own work if it has done any. Else the project's briefing, unless there is only one run to tell."""
    has_run = at.is_one_run or not at.is_on_main
    if at.budget is not None:
        is_small = at.budget < _SMALLEST_PROJECT_BRIEFING
        return Choice(RUN if has_run or at.has_worked or is_small else PROJECT, at.budget)
    has_worked, is_resumed = at.has_worked and not at.is_subagent, at.source in ("resume", "fork")
    # A resumed conversation keeps every briefing that it was ever given.
    if is_resumed and (told.OWN_WORK in at.told_before or (not has_worked and told.PROJECT in at.told_before)):
        return Choice(NEW_RULES, _RESUMED_TOKENS, kind=told.NEW_RULES)
    if has_worked and (is_resumed or at.source == "compact"):
        return Choice(RUN, _RESUMED_TOKENS if is_resumed else _MOST_TOKENS, _OWN_WORK, told.OWN_WORK)
    if has_worked and at.source == "clear":
        return Choice(RUN, _CLEARED_TOKENS, _CLEARED_WORK, told.OWN_WORK)
    if has_run and not at.is_subagent:
        return Choice(RUN, _MOST_TOKENS, _EARLIER_WORK)
    return Choice(PROJECT, HOOK_BUDGET)
