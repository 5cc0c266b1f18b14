"""Versioned memory for AI agents."""

__version__ = "3.0.0"

# Each name is imported on first use, so that a hook, which needs none of them, starts quickly.
_MODULES = {
    "GCCWorkspace": "workspace",
    "AsyncWorkspace": "_aio",
    "Tools": "_tools.for_agents",
    "Window": "_window.window",
    "BranchMetadata": "models",
    "CommitRecord": "models",
    "ContextResult": "models",
    "OTARecord": "models",
    "Hit": "_search.hits",
    "Hits": "_search.hits",
    "Note": "_notes.note",
    "ImportResult": "_capture.importer",
    "Removal": "_forgetting.erasure",
    "Session": "_sessions.session_document",
    "Lesson": "_learning.lessons.lesson",
    "Suggestion": "_learning.suggestion",
    "ContexaError": "errors",
    "AlreadyExists": "errors",
    "BadInput": "errors",
    "BrokenFile": "errors",
    "Busy": "errors",
    "Damaged": "errors",
    "MissingExtra": "errors",
    "NotFound": "errors",
    "NotText": "errors",
    "Unreachable": "errors",
}
__all__ = [
    "AlreadyExists",
    "AsyncWorkspace",
    "BadInput",
    "BranchMetadata",
    "BrokenFile",
    "Busy",
    "CommitRecord",
    "ContexaError",
    "ContextResult",
    "Damaged",
    "GCCWorkspace",
    "Hit",
    "Hits",
    "ImportResult",
    "Lesson",
    "MissingExtra",
    "NotFound",
    "NotText",
    "Note",
    "OTARecord",
    "Removal",
    "Session",
    "Suggestion",
    "Tools",
    "Unreachable",
    "Window",
]

TYPE_CHECKING = False  # importing `typing` for this flag would slow every short-lived process
if TYPE_CHECKING:
    from contexa._aio import AsyncWorkspace
    from contexa._capture.importer import ImportResult
    from contexa._forgetting.erasure import Removal
    from contexa._learning.lessons.lesson import Lesson
    from contexa._learning.suggestion import Suggestion
    from contexa._notes.note import Note
    from contexa._search.hits import Hit, Hits
    from contexa._sessions.session_document import Session
    from contexa._tools.for_agents import Tools
    from contexa._window.window import Window
    from contexa.errors import (
        AlreadyExists,
        BadInput,
        BrokenFile,
        Busy,
        ContexaError,
        Damaged,
        MissingExtra,
        NotFound,
        NotText,
        Unreachable,
    )
    from contexa.models import BranchMetadata, CommitRecord, ContextResult, OTARecord
    from contexa.workspace import GCCWorkspace
else:

    def __getattr__(name: str) -> object:
        if name not in (*_MODULES, "errors", "models", "workspace"):
            raise AttributeError(f"module 'contexa' has no attribute {name!r}")
        from importlib import import_module

        if name not in _MODULES:
            return import_module(f"contexa.{name}")
        return getattr(import_module(f"contexa.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
