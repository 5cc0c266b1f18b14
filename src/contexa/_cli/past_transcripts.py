"""The import of past transcripts that `install` and `setup` offer."""

from typing import TYPE_CHECKING

from contexa._cli import progress_line
from contexa._cli.common import note
from contexa._cli.progress_line import progress
from contexa._operations.memory import Memory
from contexa.errors import ContexaError

if TYPE_CHECKING:
    from contexa._clients.transcripts import PastTranscript

_MOST_WARNINGS = 5  # about one transcript


def warn(problem: str) -> None:
    progress_line.erase()
    note(f"Warning: {problem}")


def import_all(memory: Memory, transcripts: "list[PastTranscript]", label: str) -> int:
    """Import transcripts, and return how many steps were new. Whatever cannot be read is named in a warning."""
    from contexa._capture.readings import Transcript
    from contexa._operations.imports import Import

    steps, wanted = 0, [Transcript(past.path, None, past.session) for past in transcripts]
    with Import(memory, wanted, is_users=True) as history, progress(label) as report:
        for done, past in enumerate(transcripts):
            report(done, len(transcripts))
            try:
                result = history.add_next()
            except (ContexaError, OSError) as error:
                warn(str(error))
                continue
            steps += result.steps
            for problem in result.warnings[:_MOST_WARNINGS]:
                warn(problem)
            if (more := len(result.warnings) - _MOST_WARNINGS) > 0:
                warn(f"{past.path}: {more:,} more entries cannot be read.")
        report(len(transcripts), len(transcripts))
        history.learn()
        history.index()
    return steps
