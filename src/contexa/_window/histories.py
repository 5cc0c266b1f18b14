"""A caller's messages, whatever their form, as the window reads them and hands them back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from contexa._window import message_parts
from contexa._window.message_parts import Message

Part = TypeVar("Part")


class History(ABC):
    """A caller's messages, with a subclass for each form. One is converted only when the window looks at it."""

    def __init__(self, messages: Sequence[Any]) -> None:
        self.messages = messages

    def __len__(self) -> int:
        return len(self.messages)

    @abstractmethod
    def read(self, index: int) -> Message:
        """A message in one of the forms that `message_parts` knows."""

    @abstractmethod
    def rewritten(self, index: int, changed: Message) -> Any:
        """A copy of the caller's message, with the changes that the window made to what `read` gave."""

    @abstractmethod
    def user_message(self, text: str) -> Any:
        """A new message from the user, in the caller's form."""


class ProviderHistory(History):
    """OpenAI Chat, OpenAI Responses or Anthropic messages, which need no conversion."""

    def read(self, index: int) -> Message:
        return message_parts.as_message(self.messages[index])

    def rewritten(self, index: int, changed: Message) -> Message:
        return changed

    def user_message(self, text: str) -> Message:
        return {"role": "user", "content": text}


def numbered(blocks: Sequence[Message | None]) -> list[Message]:
    """Each part's block, marked with the part's position, for a form whose messages are lists of parts.

    A part without a block is one that the window need not see.
    """
    return [{**block, "part": at} for at, block in enumerate(blocks) if block is not None]


def rewritten_parts(
    parts: Sequence[Part],
    before: Message,
    after: Message,
    rewrite: Callable[[Part, Message], Part],
    text_part: Callable[[str], Part],
) -> list[Part]:
    """The parts, with the changes that lie between two states of their `numbered` blocks."""
    old = {block["part"]: block for block in before["content"]}
    new = {block["part"]: block for block in after["content"] if "part" in block}
    result = [text_part(block["text"]) for block in after["content"] if "part" not in block]
    for at, part in enumerate(parts):
        if old.get(at) == new.get(at):
            result.append(part)
        elif at in new:
            result.append(rewrite(part, {key: item for key, item in new[at].items() if key != "part"}))
    return result
