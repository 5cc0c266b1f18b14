"""What the catalogue holds of the project as a whole, and how far it has followed the store."""

import json

from contexa._catalogue.entries import Text, lines_of
from contexa._notes.note import Note
from contexa._tuples import NamedTuple


class Project(NamedTuple):
    """All that belongs to no one session."""

    notes: list[Note]  # newest first
    problems: list[Text]  # about notes that could not be read
    roadmap: list[Text]  # the lines that fit in a briefing
    is_roadmap_shared: bool  # a teammate wrote some of it
    branches: list[Text]  # a few abandoned ones, and a few open ones
    has_open_branches: bool
    milestones: list[Text]  # commits that someone wrote, newest first
    loose_work: list[Text]  # the end of the log, if no session wrote it


class Progress(NamedTuple):
    """How far the catalogue has followed the store."""

    file_stamp: str  # of a workspace in files, taken before it was read
    notes_stamp: int
    commits_epoch: int
    commits_read: int
    milestone_positions: list[int]
    session_count: int  # in the store, of which a young catalogue may hold only the latest
    rough_stamp: str = ""  # of the sessions, if the caller that last read them all gave one


def dump_project(project: Project) -> str:
    """The project's entry as JSON. A note's fields go by name, so that a new one needs no new layout."""
    return json.dumps([[note._asdict() for note in project.notes], *project[1:]])


def load_project(text: str) -> Project:
    notes, *rest = json.loads(text)
    raw = Project([Note.from_json(each) for each in notes], *rest)
    return raw._replace(**lines_of(raw, "problems", "roadmap", "branches", "milestones", "loose_work"))
