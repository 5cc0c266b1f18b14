"""Reading and dismissing what was learned."""

import re

from contexa._learning import decisions
from contexa._learning.lessons.lesson import Learned, Lesson
from contexa._operations import recalls
from contexa._operations.memory import Memory
from contexa._store.retries import retried


def current(memory: Memory) -> list[Lesson]:
    """The usual commands, and then the failures, from the one that recurred most."""
    return [each.public() for each in learned(memory) if not each.has_lapsed]


def with_ref(memory: Memory, ref: str) -> Learned | None:
    """The lesson with this ref, even one that has lapsed, since an agent may have been told it."""
    ref = ref.strip().strip("`").removeprefix("lesson ").lower()
    if not re.fullmatch("[0-9a-f]{8}", ref):
        return None
    return next((each for each in learned(memory) if each.ref == ref), None)


@retried
def dismiss(memory: Memory, lesson: Learned) -> None:
    with memory.transaction(durable=True) as tx:
        decisions.add(tx, lesson.ref)


def learned(memory: Memory) -> list[Learned]:
    """All lessons with their evidence, the lapsed ones too."""
    return recalls.read_catalogue(memory, lambda found: found.lessons())
