"""Whether something new waits for the user, and when they were last told. Hooks read it, so it stays light."""

import contextlib
import json
import os
import time

from contexa._home.folder import LOCAL, Folder

_FILE = "news.json"
_DAY = 24 * 60 * 60
_LINE = "something new may be worth keeping as a rule. Run `contexa learn` in a terminal to see it."


class NewsState:
    """What the user has seen of the inbox, and when they were last told of news. It holds refs and ids, and no text."""

    def __init__(self, gcc_dir: str) -> None:
        self._folder = Folder(gcc_dir)
        self.looked_at = self.told_at = 0.0
        self.seen: list[str] = []  # what the user has been shown, or told of
        self.new: list[str] = []
        with contextlib.suppress(ValueError, TypeError):
            looked_at, told_at, seen, new = json.loads(self._folder.read(f"{LOCAL}/{_FILE}") or b"")
            self.looked_at, self.told_at, self.seen, self.new = float(looked_at), float(told_at), [*seen], [*new]

    def save(self) -> None:
        if os.path.isdir(self._folder.root):
            self._folder.write_local(_FILE, json.dumps([self.looked_at, self.told_at, self.seen, self.new]).encode())

    def is_time_to_look(self) -> bool:
        return not 0 <= time.time() - self.looked_at < _DAY

    def mark_seen(self, keys: list[str]) -> None:
        self.seen, self.new = sorted({*self.seen, *self.new, *keys}), []
        self.save()

    def take_line(self) -> str:
        """The line for the user, if something is new and they have not had one for a week."""
        if not self.new or 0 <= time.time() - self.told_at < 7 * _DAY:
            return ""
        self.told_at = time.time()
        self.mark_seen([])
        return _LINE
