"""What the commit of a window's fold says."""

from collections.abc import Sequence

from contexa._calls import tool_calls
from contexa._format.records import Step
from contexa._history.record_lines import ends_of
from contexa._text import sentences

# A commit's own field for a summary stands for its whole branch, so that of one conversation follows its text.
SUMMARY_LEAD = "\n\nSummary of this conversation: "


def commit_text(steps: Sequence[Step]) -> str:
    """The steps' most telling sentences, and the files that they changed. Empty if there are neither."""
    findings = sentences.best_excerpt("\n".join(ends_of(step.thought, 4000) for step in steps), 600)
    changed = dict.fromkeys(path for step in steps for path in tool_calls.of(step).changed)
    files = f"Changed: {sentences.clipped(', '.join(changed), 400)}" if changed else ""
    return "\n".join(filter(None, [findings, files]))
