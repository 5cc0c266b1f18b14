"""One request for a page: the memory that it sees, and what its address asks for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request

from contexa._operations.memory import Memory
from contexa._web.served_projects import ServedProject
from contexa.errors import BadInput

Page = tuple[str, dict[str, Any]]  # a template, and its values
ROWS = 50
_PAGES_FOLLOWED = 5


class Pager(NamedTuple):
    """The part of a long list that a page shows."""

    start: int
    stop: int
    total: int
    size: int
    parameter: str = "offset"
    is_following: bool = False  # it shows the end of something that may grow

    @property
    def shown(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class UrlQuery:
    """What an address asks for."""

    request: Request
    values: Mapping[str, str]

    def text(self, name: str) -> str:
        return self.values.get(name, "")

    def number(self, name: str, default: int) -> int:
        text = self.text(name) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 16):
            raise BadInput(f"{name} must be a whole number.")
        return int(text)

    def day(self, name: str) -> date | None:
        if not (text := self.text(name).strip()):
            return None
        try:
            day = date.fromisoformat(text)
        except ValueError:
            raise BadInput(f"{text[:40]!r} is not a date. Write it as 2026-12-25.") from None
        return min(max(day, date(1971, 1, 1)), date(9998, 1, 1))  # so that it has a local time, and neighbours

    def pager(self, total: int, size: int = ROWS, *, start: int = 0, name: str = "offset") -> Pager:
        start = min(self.number(name, start), max(0, total - 1))
        return Pager(start, min(total, start + size), total, size, name)

    def end_pager(self, total: int, size: int = ROWS) -> Pager:
        """The last page. While it is open it keeps its first row and grows, so that no row slides under the reader."""
        if self.text("offset"):
            return self.pager(total, size)
        start = min(self.number("from", max(0, total - size)), max(0, total - 1))
        return Pager(start, min(total, start + size * _PAGES_FOLLOWED), total, size, is_following=True)

    def link(self, **changes: object) -> str:
        """This page's address with some parameters changed, at its first page unless they say otherwise."""
        values = {**self.values, "offset": "", "from": "", "at": "", **changes}
        return "?" + urlencode({name: value for name, value in values.items() if value != ""}, errors="replace")


@dataclass(frozen=True)
class PageVisit(UrlQuery):
    """A query about one project."""

    memory: Memory
    project: ServedProject


def period(first: date | None, last: date | None) -> tuple[datetime | None, datetime | None]:
    """The asked time, from the start of one local day to the end of another."""
    return (
        datetime.combine(first, time.min).astimezone() if first else None,
        datetime.combine(last, time.max).astimezone() if last else None,
    )
