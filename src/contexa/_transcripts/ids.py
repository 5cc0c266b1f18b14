"""The ids of events. A hook and an import must give an event the same one, so that neither doubles it.

An id comes from a key and a count: the key from the client's own id or else from the text, and the count from how
many events had that key before. Stored records depend on every rule here, so none may change.
"""

from contexa._format.record_text import derived_id
from contexa._text.host_text import text_for_id
from contexa._transcripts.id_text import for_ids


def request_id(turn: str, text: str) -> str:
    """A request's id at its client. A turn keeps its id in another session, but it may take several requests."""
    return turn and turn + text_key(text)


def text_key(text: str) -> str:
    """Stands for a text in an id. It is the same in every version, whatever that version scrubs."""
    return derived_id(for_ids(text).strip())


def call_key(action: str, failed: bool) -> str:
    """Stands for a call that has no id. Its arguments may come in another order, and hooks never see some failures."""
    key = text_key("\n".join(sorted(action.replace(" ", "\n", 1).split("\n"))))
    return f"{key}!" if failed else key


def hook_key(kind: str, text: str, action: str, failed: bool) -> str:
    """The part of a hook event's id that comes from its text.

    An import derives it from the transcript, which is not scrubbed. So a hook that scrubs a text spools this with it.
    """
    if kind == "call":
        return call_key(action, failed)
    return text_key(text_for_id(text) if kind == "request" else text)


def event_key(kind: str, session: str, host_id: str) -> str:
    """An event's key. With its count among events of the same key, that gives its id."""
    # Long ids are random, and stay the same when a host copies history into a new session.
    return derived_id(kind, "" if len(host_id) >= 20 else session, host_id)


def ending_key(session: str, request: str) -> str:
    """The key of the replies to a request, which has this id."""
    return derived_id("ending", request or session)


def event_id(key: str, count: int = 1) -> str:
    return derived_id(key, str(count))


def next_id(counts: dict[str, int], key: str) -> str:
    """The id of one more event with this key. `counts` has how many there have been of each."""
    counts[key] = counts.get(key, 0) + 1
    return event_id(key, counts[key])


def digest_of(observation: str = "", thought: str = "", action: str = "") -> str:
    """Tells apart records that have the same id."""
    return derived_id(observation, action, "" if action else thought)[:4]
