"""Which of a conversation's turns stand. A user may go back, and carry on from an earlier place."""


class TurnTree:
    """Each request hangs from the one that stood before it. A place is a client's id of a row or a message."""

    def __init__(self) -> None:
        self.last_rewind = ""  # tells one sign of going back from the next, even where the place is not known
        self._before: dict[str, str] = {}  # by the id of a request
        self._latest, self._dropped = "", set[str]()
        self._at: dict[int, str] = {}  # the latest request, by the hash of a place, which takes less room

    def add(self, request: str) -> None:
        if request not in self._before:
            self._before[request], self._latest = self._latest, request

    def note(self, place: object, *, beside: object = None) -> None:
        """Remember that a place lies here, or else in the same turn as the one that it is `beside`."""
        if place:
            self._at.setdefault(hash(str(place)), self._at.get(hash(str(beside)), self._latest))

    def go_to(self, place: object) -> None:
        """Carry on from a place. None is the start."""
        request = "" if place is None else self._at.get(hash(str(place)))
        if request != self._latest and self._at:
            self.last_rewind = f"{self._latest} {place}"
        if request is None:
            self.note(place)  # its row is missing, but a later request may hang from it too
        else:
            self._latest = request

    def go_back(self, turns: int, sign: str) -> None:
        self.last_rewind = sign
        for _ in range(min(turns, len(self._before))):
            self._latest = self._before.get(self._latest, "")

    def drop(self, request: str) -> None:
        """Take back one request, whatever came after it."""
        self._dropped.add(request)
        self.last_rewind = request

    @property
    def latest(self) -> str:
        return self._latest

    def taken_back(self) -> dict[str, bool]:
        """For each request's id, whether the conversation has gone on without it."""
        found, request = dict.fromkeys(self._before, True), self._latest
        while request:
            found[request], request = request in self._dropped, self._before[request]
        return found
