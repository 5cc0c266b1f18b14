"""The public window, for an agent loop of your own."""

from collections.abc import Sequence
from typing import Any

from contexa._off_loop import off_loop
from contexa._operations.memory import Handle, memory_of
from contexa._window.fitter import Fitter
from contexa._window.gemini import GeminiHistory, is_gemini
from contexa._window.histories import History, ProviderHistory


class Window:
    """Keeps one conversation within `budget` tokens, and all of it in the workspace.

    The messages are those of OpenAI Chat, OpenAI Responses, Anthropic or Gemini.
    """

    def __init__(self, ws: Handle, budget: int) -> None:
        self._fitter = Fitter(memory_of(ws), budget)

    def fit(self, messages: Sequence[Any]) -> list[Any]:
        """Record what is new in the whole history, and return what to send. `messages` is not changed."""
        return self._fitter.fit(_history(messages))

    def record(self, messages: Sequence[Any]) -> None:
        """Record messages without fitting them. Call it when the run ends, since no `fit` follows the last reply."""
        self._fitter.record(_history(messages))

    async def afit(self, messages: Sequence[Any]) -> list[Any]:
        """`fit`, off the event loop."""
        return await off_loop(self.fit, list(messages))

    async def arecord(self, messages: Sequence[Any]) -> None:
        """`record`, off the event loop."""
        await off_loop(self.record, list(messages))


def _history(messages: Sequence[Any]) -> History:
    return GeminiHistory(messages) if is_gemini(messages) else ProviderHistory(messages)
