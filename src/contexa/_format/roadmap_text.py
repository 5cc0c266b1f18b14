"""A roadmap's text: the plan, and then updates that each start with a heading that has their time."""

import re

UPDATE = "\n## Update ("


def split(text: str) -> tuple[str, str]:
    """The plan, and all that follows it. Together they are the whole text."""
    plan, heading, rest = text.partition(UPDATE)
    return plan, heading + rest


def plan_and_updates(text: str) -> tuple[str, list[str]]:
    """The plan, and what each update says, oldest first."""
    plan, *updates = text.split(UPDATE)
    return plan, [update.partition("\n")[2].strip() for update in updates]


def under_heading(line: str) -> str:
    """A line for a briefing, where a heading of the roadmap's must not pass for one of the briefing's own."""
    return re.sub(r"(?m)^( {0,3})#{1,2}(?= )", r"\1###", line)


def is_done(line: str) -> bool:
    return bool(re.match(r"(?:Update: )?\s*[-*] \[[xX]\]", line))


def update(text: str, time: str) -> str:
    return f"{UPDATE}{time})\n{text}\n"
