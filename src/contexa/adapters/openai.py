"""A summarizer for OpenAI and the servers that speak its protocol."""

from collections.abc import Callable
from typing import Any

from contexa._history.summaries import DEADLINE_SECONDS
from contexa.errors import needing_extra

with needing_extra("openai"):
    from openai import OpenAI

__all__ = ["summarizer"]


def summarizer(model: str, **client_options: Any) -> Callable[[str], str]:
    """Make a summarizer for `GCCWorkspace(summarizer=...)`. Options such as `base_url` go to `openai.OpenAI`."""

    def summarise(prompt: str) -> str:
        options: dict[str, Any] = {"timeout": DEADLINE_SECONDS, "max_retries": 1, **client_options}
        with OpenAI(**options) as client:
            answer = client.chat.completions.create(model=model, messages=[{"role": "user", "content": prompt}])
        return answer.choices[0].message.content or ""

    return summarise
