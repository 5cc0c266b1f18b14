"""Sessions in which a user keeps asking for the same thing, and what a model might make of them."""

from session_scripts import shell, transcript

RULE = "Update the changelog with each commit."
TYPED = (
    "Fix the rounding in the basket. Commit and update the changelog",
    "The export drops the last row, mend that and please update CHANGELOG.md too",
    "ok commit it, then update changelog",
)


def say(ws, id, *requests, day="2026-03-02"):
    turns = [(request, [shell("git commit -m work", "[main 1a2b3c4] work")], "Done.") for request in requests]
    ws.import_transcript(transcript(ws.root, id, turns, day=day))


def say_three_times(ws):
    for day, request in enumerate(TYPED, 1):
        say(ws, f"s{day}", request, day=f"2026-03-0{day}")


def every_byte(folder, but=None):
    """Of all the files below a folder, machine state included."""
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file() and but not in file.parents)


def proposal(rule, *quotes, **fields):
    cited = [{"request": number, "words": words} for number, words in enumerate(quotes, 1)]
    return {"rule": rule, "quotes": cited, "before": [], "paths": [], "when_done": False, "reverses": ""} | fields


CHANGELOG = proposal(RULE, "update the changelog", "update CHANGELOG.md too", "update changelog", before=["git commit"])
