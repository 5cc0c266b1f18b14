"""What the agent wrote in its last few edits. Where it said little as it worked, only they show how far it got."""

import re
from collections.abc import Iterator

from contexa._briefing.facts import Fact, Passage, Style, as_parts
from contexa._briefing.sources.scene import Scene, offered
from contexa._text import actions, sentences
from contexa._text.safe_text import clean, flat

_LAST_EDITS, _LINES_READ, _LONGEST_LINE = 6, 60, 140
_IDENTIFIER = r"\b(?:[A-Za-z]+_\w+|[A-Za-z][a-z0-9]+[A-Z]\w*)"


def facts(scene: Scene) -> Iterator[Fact]:
    untold = (each for each in scene.work.steps if each.position >= scene.last_told_at)
    edits = [each for each in untold if each.call.changed and not each.call.failed][-_LAST_EDITS:]
    known: set[str] = set()
    for back, logged in enumerate(reversed(edits)):
        written = actions.written_lines(actions.parse(clean(logged.step.action)))
        lines = [sentences.clipped(line.strip(), _LONGEST_LINE) for line in written if line.strip()][:_LINES_READ]
        worth = 0.4 * scene.nearness(logged.position) / (1 + back / 4)
        worths = []
        for line in lines:  # the line that first names something tells the most
            names = set(re.findall(_IDENTIFIER, line)) - known
            worths.append(worth * min(1, len(names) / 2))
            known |= names
        lead = f"{flat(logged.step.ref)} wrote in {flat(scene.relative(', '.join(logged.call.changed[:3])))}:"
        passage = Passage(scene.section_at(logged.position), logged.position + 0.2, lead, as_parts(lines), Style.FENCE)
        yield from offered(passage, worths, "written in one of the last edits", room=400)
