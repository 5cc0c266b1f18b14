"""What a hook says, in the same terms for every client, and the one way by which it gets there."""

import re

from contexa._clients.hooks import Hooks, Payload

_CLIENTS_TAGS = r"(?i)<(?=\s*/?\s*[\w-]*(?:reminder|context|instruction|notification|system|user[-_]|hook))"


class Answer:
    def __init__(self, context: str = "", *, warning: str = "") -> None:
        self.context = context  # for the model
        self.warning = warning  # for the user alone

    def in_shape_of(self, hooks: Hooks, event_name: str) -> Payload:
        """The JSON that a client expects. It is empty if there is nothing to say."""
        if not self.context:
            return {}
        return hooks.with_context(event_name, _escaped(self.context)) | hooks.with_warning(self.warning)


def _escaped(text: str) -> str:
    """Clients wrap a hook's text in tags, which the text must not be able to close."""
    return re.sub(_CLIENTS_TAGS, "&lt;", text)
