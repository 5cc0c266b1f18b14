"""What whoever carries on from a session must know: its open to-dos, and the limits that its user set."""

from typing import Any

from contexa._calls import to_dos
from contexa._format.records import Step
from contexa._history import speakers
from contexa._sessions.session_document import Session
from contexa._text import request_text, sentences

_FIRST_LIMITS, _LAST_LIMITS, _LIMIT_LENGTH = 3, 5, 200


class LooseEnds:
    """Takes the main agent's new steps one by one. It is kept in the state of the session's digest."""

    def __init__(self, session: Session) -> None:
        state = session.state.get("digest", {})
        self.limits: list[str] = list(state.get("limits", ()))
        self._list: to_dos.ToDos = state.get("to do", {})
        self._is_list_old = bool(state.get("old list"))

    @property
    def to_do(self) -> list[str]:
        return to_dos.still_open(self._list)

    def take(self, step: Step) -> None:
        if (changed := to_dos.after(step, self._list)) is not None:
            self._list, self._is_list_old = changed, False
        elif step.is_request and self._list and not request_text.is_follow_up(step.observation):
            self._is_list_old = True
        for part in sentences.split(speakers.typed_words(step)):
            text = sentences.clipped(part.text, _LIMIT_LENGTH)
            is_limit = sentences.sets_a_limit(text) and not (text.endswith("?") or request_text.asks_to_go_on(text))
            if is_limit and text not in self.limits:
                self.limits.append(text)
                del self.limits[_FIRST_LIMITS:-_LAST_LIMITS]

    def take_finished_work(self) -> None:
        """An agent that has done other work without keeping its list has moved on from it."""
        if self._is_list_old:
            self._list, self._is_list_old = {}, False

    def state(self) -> dict[str, Any]:
        values = {"limits": self.limits, "to do": self._list if self.to_do else {}, "old list": self._is_list_old}
        return {key: value for key, value in values.items() if value}
