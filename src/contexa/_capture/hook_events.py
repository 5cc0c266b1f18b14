"""Turns each spooled event into changes to the store, on the branch where its agent is."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from contexa import _clients
from contexa._capture import agent_state
from contexa._capture.agent_state import AgentState
from contexa._capture.event_writer import branch_of
from contexa._capture.transcript_tail import RecentEvents
from contexa._capture.turns import Turns
from contexa._clients.hooks import HookEvent
from contexa._home import settings
from contexa._secrets.scrubber import Scrubber
from contexa._sessions.session_document import Session
from contexa._store import MAIN
from contexa._transcripts.run import Event, iso_time


@dataclass
class SessionFacts:
    """The session that a change comes from, and where it stood then."""

    session: str = ""
    client: str = ""
    worktree: str = ""
    git_branch: str = ""
    follows: str = ""
    subagent_branch: str = ""

    def as_session(self, author: str = "") -> Session:
        return Session(
            id=self.session,
            client=self.client,
            author=author,
            worktree=self.worktree,
            git_branch=self.git_branch,
            follows=self.follows,
            subagents=(self.subagent_branch,) if self.subagent_branch else (),
        )


@dataclass
class Change:
    """One thing to do to the store.

    `do` is `record` an event, `open` a branch, `close` a subagent's branch, `end` a session, `rewind` it,
    or `disown` the stored request with the event's id, which was a hook's.

    It is saved in a batch, so a new field needs a default.
    """

    do: Literal["record", "open", "close", "end", "rewind", "disown"]
    branch: str
    agent: str
    parent: str
    event: Event
    worktree: str = ""  # for a commit, which is tied to the files there
    origin: SessionFacts = field(default_factory=SessionFacts)
    turns: dict[str, bool] = field(default_factory=dict)  # for a rewind: whether each request was taken back


class EventMapper:
    """Maps the events of one batch, and keeps each agent's state as they change it."""

    def __init__(self, gcc_dir: str) -> None:
        self._gcc_dir = gcc_dir
        self.sessions: dict[str, AgentState] = {}
        self._recent: dict[tuple[Path, str], RecentEvents] = {}
        self._requests: dict[str, Event] = {}  # by id; these are not stored yet, so they can still be corrected
        self._settings, self._scrubbers = settings.load(gcc_dir), dict[str, Scrubber]()

    def scrubber(self, spooled: HookEvent) -> Scrubber:
        if (session := spooled.session) not in self._scrubbers:
            self._scrubbers[session] = Scrubber(self._settings, spooled.worktree, self._gcc_dir, session)
        return self._scrubbers[session]

    def _session(self, key: str) -> AgentState:
        if key not in self.sessions:
            self.sessions[key] = agent_state.load(self._gcc_dir, key)
        return self.sessions[key]

    def changes(self, spooled: HookEvent) -> Iterator[Change]:
        kind, agent, worktree = spooled.kind, spooled.agent, spooled.worktree
        if agent and (top := self._session(spooled.session).parent):  # a subagent's subagent may name only that one
            spooled.session = top
        parent = self._session(spooled.session)
        is_beginning = not parent.branch or (kind == "start" and not agent)
        if not parent.branch:
            last = self._session(agent_state.last_agent(worktree))
            carries_on = kind == "start" and spooled.source in ("clear", "fork")
            parent = agent_state.begin(self._gcc_dir, worktree, last, carries_on=carries_on)
            self.sessions[spooled.session] = parent
        if is_beginning and spooled.branch:
            purpose = Event("request", "", "", "Work that CONTEXA_BRANCH keeps apart")
            yield Change("open", spooled.branch, spooled.session, parent.branch, purpose)
            parent.branch = spooled.branch
        if kind in ("stop", "end"):
            last = AgentState(parent.branch, spooled.session, seen_at=spooled.time if kind == "stop" else 0)
            self.sessions[agent_state.last_agent(worktree)] = last
        key = agent or spooled.session
        session = self._session(key)
        if agent and not session.branch:
            session.branch = branch_of(agent)
            purpose = Event("request", "", "", f"Work of the {spooled.agent_type or 'general'} subagent")
            yield Change("open", session.branch, key, parent.branch, purpose)
        session.client, session.parent = spooled.client, spooled.session if agent else ""
        origin = SessionFacts(
            session=spooled.session,
            client=spooled.client,
            worktree=worktree,
            git_branch="" if agent else spooled.git_branch,  # a subagent may have a worktree of its own
            follows=parent.follows if parent.was_cleared else "",
            subagent_branch=branch_of(agent) if agent else "",
        )
        recent = self._recent_events(spooled)
        session.transcript = "" if agent else spooled.transcript or session.transcript
        if kind == "call" and recent.is_subagents_call(key, spooled.action, spooled.time):
            return  # it is recorded with the rest of that subagent's work, when the turn ends
        if kind in ("stop", "end"):
            yield from _unnamed_subagents(recent, session, origin)
        turns = Turns(key, session, recent)
        if kind == "stop" and (id := turns.hooks_request(spooled)):
            if request := self._requests.get(id):
                request.kind, request.speaker = "step", "hook"
            else:
                yield Change("disown", session.branch, key, "", Event("step", id, ""), origin=origin)
        for event in turns.events(spooled):
            if event.kind == "request":
                self._requests[event.id] = event
            event.live, event.time = True, event.time or iso_time(spooled.time)
            tied_to = worktree if event.kind == "turn" else ""
            yield Change("record", session.branch, key, parent.branch if agent else "", event, tied_to, origin)
        if not agent and kind in ("stop", "end") and (taken_back := turns.rewind(spooled)):
            yield Change("rewind", session.branch, key, "", Event("step", "", ""), origin=origin, turns=taken_back)
        if agent and kind == "stop":
            ending = Event("turn", "", iso_time(spooled.time))
            yield Change("close", session.branch, key, parent.branch, ending, origin=origin)
        elif kind == "end" and not agent:
            yield Change("end", MAIN, key, "", Event("step", "", ""), origin=origin)

    def _recent_events(self, spooled: HookEvent) -> RecentEvents:
        path = Path(spooled.transcript)
        if spooled.agent:
            path = _clients.transcripts_of(spooled.client).of_subagent(path, spooled.agent)
        recent = RecentEvents(spooled.client, path, spooled.agent, self.scrubber(spooled))
        return self._recent.setdefault((path, spooled.agent), recent)


def _unnamed_subagents(recent: RecentEvents, parent: AgentState, origin: SessionFacts) -> Iterator[Change]:
    """Gives a branch to each subagent that only its transcript tells of."""
    for name, (agent, events) in recent.unnamed_subagents(origin.session, parent.subagent_files).items():
        if not events:
            continue
        parent.subagent_files.append(name)
        branch = branch_of(agent)
        own_origin = replace(origin, git_branch="", subagent_branch=branch)
        purpose = Event("request", "", "", "Work of a subagent", unseen_at=events[-1].time)
        yield Change("open", branch, agent, parent.branch, purpose, origin=own_origin)
        for event in events:
            found = replace(event, live=True, unseen_at=event.time)
            yield Change("record", branch, agent, parent.branch, found, origin=own_origin)
        ending = Event("turn", "", "", unseen_at=events[-1].time)
        yield Change("close", branch, agent, parent.branch, ending, origin=own_origin)
