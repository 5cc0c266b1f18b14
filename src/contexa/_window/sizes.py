"""How a window's room is shared out, and how a group is cut to its share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from contexa._window import trims
from contexa._window.groups import Group
from contexa._window.message_parts import Message
from contexa._window.trims import Clipper

LEAST_ROOM = 400
_BRIEFING, _KEPT, _LARGEST_ANSWER = 0.25, 0.05, 0.2  # shares of the room
_LEAST_BRIEFING, _MOST_BRIEFING = 160, 8000
_SHORTEST_TEXT = 60  # in characters
_ANTHROPICS_OWN_CALLS = ("srvtoolu_", "mcptoolu_")


@dataclass(frozen=True)
class Room:
    """What the system prompt and tools leave of a budget."""

    tokens: int
    size: Callable[[Any], int]

    @property
    def briefing(self) -> int:
        return min(max(int(self.tokens * _BRIEFING), _LEAST_BRIEFING), _MOST_BRIEFING)

    @property
    def beside_briefing(self) -> int:
        return self.tokens - self.briefing

    def cut(self, group: Group, first_ref: str) -> list[Message | None]:
        """A group's messages, cut to their share. This depends on nothing else, so a restart cuts them alike."""
        limit = self.beside_briefing - 10
        # Outputs are cut early, to put off the next fold. A person's words are cut only if they must be.
        share = int(self.tokens * _LARGEST_ANSWER) if group.is_models else limit
        messages: list[Message | None] = list(group.messages)
        if self.size(messages) <= share:
            return messages
        clipper = Clipper(_SHORTEST_TEXT, {event.call: event.id[:12] for event in group.events if event.call})
        least = self.size(clipper.clip(messages, first_ref))
        if least + share // 4 > limit and group.is_models:
            messages, clipper = _bare(group), replace(clipper, cuts_signed=True)
            least = self.size(clipper.clip(messages, first_ref))
        # Thinking and images cannot be shortened, and must not squeeze the results beside them to nothing.
        most = min(limit, max(share, least + share // 2))
        longest = most * 8
        while True:
            cut: list[Message | None] = replace(clipper, longest=longest).clip(messages, first_ref)
            size = self.size(cut)
            if size <= most or longest == _SHORTEST_TEXT:
                return cut
            longest = max(_SHORTEST_TEXT, int(longest * min(0.85, most / size)))

    def groups_to_keep(self, groups: list[Group]) -> int:
        """How many of the last groups stay after a fold."""
        kept = size = 0
        for counted, group in enumerate(reversed(groups), 1):
            # What is kept should start with the model's turn, since the briefing is the user's.
            has_enough = kept and groups[-kept].is_models
            size += group.size
            if size > (self.tokens * _KEPT if has_enough else self.beside_briefing):
                break
            if group.can_follow_a_fold and (group.is_models or not has_enough):
                kept = counted
        return kept


def _bare(group: Group) -> list[Message | None]:
    """A group without what can be left out but not shortened: thinking, and searches that the model has read."""
    finished = {id for id in group.server_calls & group.server_results if id.startswith(_ANTHROPICS_OWN_CALLS)}
    return [trims.without_server_calls(trims.without_thinking(message), finished) for message in group.messages]
