"""What a hook says, in the same terms for every client, and the one way by which it gets there."""

from contexa._clients.hooks import Hooks, Payload


class Answer:
    """Text for the model. If it `refuses`, it says why a call may not run, or why the turn may not end."""

    def __init__(self, text: str = "", *, refuses: bool = False, warning: str = "") -> None:
        self.text, self.refuses = text, refuses
        self.warning = warning  # for the user alone

    def in_shape_of(self, hooks: Hooks, event_name: str) -> Payload:
        """The JSON that a client expects. It is empty if there is nothing to say, or the client would drop it."""
        if not self.text:
            return {}
        from contexa._text.safe_text import with_tags_escaped

        kind, text = hooks.events[event_name][0], with_tags_escaped(self.text)
        if self.refuses:
            return hooks.with_refusal(event_name, text) if kind == "before" else hooks.with_more_work(text)
        if kind not in hooks.accepts_context:
            return {}
        return hooks.with_context(event_name, text) | hooks.with_warning(self.warning)
