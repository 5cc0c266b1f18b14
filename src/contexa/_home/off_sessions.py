"""The ids of sessions that ran with memory off, so that an import of past transcripts leaves them out too.

They are the user's and no project's, since such a session must not make a memory or touch one.
"""

import os

_ID_FIELDS = "session_id", "sessionId", "conversation_id"  # among them, they serve every client


def state_folder() -> str:
    in_home = os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(os.environ.get("XDG_STATE_HOME") or in_home, "contexa")


def add(payload: dict[str, object]) -> None:
    """Note the session of a hook's payload, as an empty file whose time is that of its latest hook."""
    for session in (payload.get(name) for name in _ID_FIELDS):
        if session and isinstance(session, str):
            os.makedirs(state_folder(), mode=0o700, exist_ok=True)
            os.makedirs(_folder(), mode=0o700, exist_ok=True)
            os.close(os.open(_path(session), os.O_CREAT | os.O_WRONLY, 0o600))
            os.utime(_path(session))


def has(session: str) -> bool:
    return bool(session) and os.path.exists(_path(session))


def last_seen(session: str) -> float:
    """When a hook last found memory off in this session, or 0 if none ever did."""
    return os.path.getmtime(_path(session)) if has(session) else 0


def are_any() -> bool:
    return os.path.isdir(_folder())


def _folder() -> str:
    return os.path.join(state_folder(), "off")


def _path(session: str) -> str:
    name = "".join(each if each.isascii() and each.isalnum() else "-" for each in session[:200])
    return os.path.join(_folder(), name)
