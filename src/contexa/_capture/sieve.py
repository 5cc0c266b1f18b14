"""Keeps what was forgotten out of an import, although a transcript holds more of it than memory ever did."""

from collections.abc import Sequence
from datetime import timedelta

from contexa._capture.readings import Agent, Reading
from contexa._format.record_text import moment
from contexa._sessions import fingerprints, stored_sessions
from contexa._sessions.fingerprints import HOOKS_DELAY, Fingerprint
from contexa._store import Transaction
from contexa._transcripts.run import Event

_COARSE_DELAY = HOOKS_DELAY + timedelta(minutes=1)  # for a client whose transcripts give only the minute


class Sieve:
    """Tells which events of one transcript to leave out. It is given them in order, a batch at a time.

    Of a forgotten session, that is all from before it was forgotten. Of a fork, it is all up to the end of the last
    turn that it shares with such a session. A subagent goes with the turn that started it.
    """

    def __init__(self, tx: Transaction, start: Reading) -> None:
        session, self._ids_match_hooks = start.agent.session, start.ids_match_hooks
        # Without a session, runs that begin alike have the same ids, and no hook has recorded a part of one.
        self._fingerprints = fingerprints.by_checksum(tx) if session else {}
        self._forgotten_at = stored_sessions.forgotten_at(tx, session) if session else None
        self._ref = stored_sessions.ref_of(session)
        self._is_in_forgotten_turn = False
        self._forgotten_turns: list[tuple[str, str]] = []  # when each began, and when the next did
        self._subagents: dict[str, bool] = {}  # whether each is forgotten

    def forgotten(self, batch: Sequence[tuple[Agent, Event]]) -> list[bool]:
        """For each event, which comes with its agent, whether it is to be left out."""
        if not (self._fingerprints or self._forgotten_at):
            return [False] * len(batch)
        originals = [self._originals(event) for _, event in batch]
        own = [index for index, (agent, _) in enumerate(batch) if not agent.parent]
        last_copy = max((index for index in own if "session" in originals[index]), default=-1)
        verdicts = []
        for index, ((agent, event), went_with) in enumerate(zip(batch, originals, strict=True)):
            is_of_a_whole = bool(went_with - {"record"})
            if not agent.parent:
                is_out = self._follow_turn(event, is_of_a_whole or index < last_copy)
            else:
                is_out = is_of_a_whole or self._subagents.get(agent.id, self._is_during_forgotten_turn(event))
                self._subagents[agent.id] = is_out
            is_early = bool(self._forgotten_at and moment(event.time) <= self._forgotten_at)
            verdicts.append(is_out or is_early or bool(went_with))
        return verdicts

    def _follow_turn(self, event: Event, is_forgotten: bool) -> bool:
        """Take in the main agent's next event. Returns whether its turn is a forgotten one from here on."""
        if self._is_in_forgotten_turn:
            self._forgotten_turns[-1] = self._forgotten_turns[-1][0], event.time
        elif is_forgotten:
            self._forgotten_turns.append((event.time, event.time))
        opens_a_turn = event.kind == "request" and not event.mid_turn
        self._is_in_forgotten_turn = is_forgotten or (self._is_in_forgotten_turn and not opens_a_turn)
        return self._is_in_forgotten_turn

    def _is_during_forgotten_turn(self, event: Event) -> bool:
        if self._is_in_forgotten_turn and event.time >= self._forgotten_turns[-1][0]:
            return True
        return any(began <= event.time < next_began for began, next_began in self._forgotten_turns)

    def _originals(self, event: Event) -> set[str]:
        """The `went_with` of each cleaned record of which this event is a copy."""
        alike = self._fingerprints.get(fingerprints.checksum(event.observation, event.thought, event.action), ())
        return {original.went_with for original in alike if self._is_copy(event, original)}

    def _is_copy(self, event: Event, original: Fingerprint) -> bool:
        is_single = original.went_with == "record"
        if original.session == self._ref:
            return event.id == original.id and not is_single  # a single record's own revision keeps it clean
        if event.id == original.id:
            return True
        if not (is_single or event.kind == "request"):  # sessions side by side often make the same call
            return False
        delay = HOOKS_DELAY if self._ids_match_hooks else _COARSE_DELAY
        return abs(moment(event.time) - moment(original.time)) <= (delay if original.source == "hook" else timedelta())
