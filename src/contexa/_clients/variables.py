"""The environment variables that say which memory to use. Hooks and tools must see them as the user's commands do."""

import os

from contexa._home.data_folder import SIGNS_OF_A_CONTAINER

NAMES = (
    "CONTEXA_OFF",
    "CONTEXA_STORE",
    "CONTEXA_BRANCH",
    "CONTEXA_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "PGPASSWORD",
    *SIGNS_OF_A_CONTAINER,
)
_RELAYED = "CONTEXA_RELAYED_"


def relayed(reference: str) -> dict[str, str]:
    """A server's `env`, for a client that withholds variables. `reference` is how its settings refer to `NAME`.

    They go under other names, so that a value which the client has garbled never replaces one that it passed on whole.
    """
    return {_RELAYED + name: reference.replace("NAME", name) for name in NAMES}


def adopt_relayed() -> None:
    """Set each variable that the client withheld from this server."""
    for name in NAMES:
        value = os.environ.pop(_RELAYED + name, "")
        if value and not value.startswith("${"):  # a client may leave the reference to an unset variable as it is
            os.environ.setdefault(name, value)
