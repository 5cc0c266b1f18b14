"""What a client's `transcript.py` provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from contexa._transcripts.run import Json, Run
from contexa._transcripts.source import Source, first_rows
from contexa.errors import BadInput


@dataclass(frozen=True)
class PastTranscript:
    path: Path
    folder: str  # where its session started, as the transcript records it
    session: str = ""  # its id, if the file holds many; a reader gets it as `Source.session`
    problem: str = ""  # why the file cannot be read; it then has no folder


@dataclass(frozen=True)
class Transcripts:
    recognise: Callable[[Source], bool]
    read: Callable[[Source], Run]
    # All of this user's sessions, without their subagents. Where a client keeps only a hash of a session's folder,
    # it is found if it is among the folders given.
    past: Callable[[Sequence[Path]], Iterator[PastTranscript]]
    # The file with a subagent's steps, from the file that a hook names and the subagent's id.
    of_subagent: Callable[[Path, str], Path] = lambda path, agent: path
    # The files of a session's subagents, if its hooks report their calls as the session's own. Takes its file and id.
    unnamed_subagents: Callable[[Path, str], list[Path]] = lambda path, session: []
    # For a client that leaves no sign of a rewind: its ids of the turns that a session still has, if that can be told.
    standing_turns: Callable[[str], set[str] | None] | None = None


def placed(paths: Iterable[Path], folder_of: Callable[[Iterator[Json]], str]) -> Iterator[PastTranscript]:
    """Each file of JSON lines with the folder in which its session started, or with why that cannot be told.

    `folder_of` takes a file's rows. It returns "" for one that is no session, such as a subagent's, and it may
    fail on rows of another shape.
    """
    for path in paths:
        try:
            rows = first_rows(path)
            if (first := next(rows, None)) is None:
                if path.stat().st_size:
                    raise BadInput(f"{path} holds no line of JSON.")
            elif folder := folder_of(chain([first], rows)):
                yield PastTranscript(path, folder)
        except BadInput as error:
            yield PastTranscript(path, "", problem=str(error))
        except OSError as error:
            yield PastTranscript(path, "", problem=f"{path} cannot be read ({error.strerror}).")
        except (AttributeError, KeyError, TypeError):
            problem = f"{path} does not say where its session ran. Give it to `contexa import` in its project."
            yield PastTranscript(path, "", problem=problem)
