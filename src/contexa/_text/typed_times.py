"""Reads a date or a time as a person types it."""

import contextlib
import re
from datetime import date, datetime, time, timedelta, tzinfo

from contexa.errors import BadInput

_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_HOURS_IN = {"h": 1, "hour": 1, "min": 1 / 60, "minute": 1 / 60, "d": 24, "day": 24, "w": 168, "week": 168}
_HOURS_IN |= {"mo": 720, "month": 720, "y": 8760, "year": 8760}
_AGO = r"(?:last |past |an? |(?:last |past )?(\d{1,6}) ?)([a-z]+?)s?(?: ago)?"
# None has the day and the month as numbers before the year: 01/02/2026 is read differently around the world.
_DATE_FORMS = "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_MONTH_FORMS = "%Y-%m", "%Y/%m", "%b %Y", "%B %Y"
_NUMBERS = "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"
_ADVICE = "Write it as 2026-12-25, 2026-12-25T14:30, 25 Dec, yesterday, monday, 7d or 3 hours ago."


def period(text: str, zone: tzinfo | None = None) -> tuple[datetime, datetime]:
    """The start and the end of the days that a text names, or twice the moment that it names.

    A text without a time zone is in `zone`, or else in this machine's.
    """
    plain, now = " ".join(text[:100].lower().replace(",", " ").split()), datetime.now(zone)
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?", "", plain)
    plain = re.sub(rf"\b(?:{'|'.join(_NUMBERS)})\b", lambda word: str(_NUMBERS.index(word[0]) + 1), plain)
    clock, today = re.fullmatch(r"(?:(.+?) )??(?:at )?(\d\d?):(\d\d)", plain), now.date()
    try:
        if days := _days(plain, today):
            start, end = datetime.combine(days[0], time.min), datetime.combine(days[1], time.max)
        elif clock and (day := _day(clock[1] or "today", today)):
            start = end = datetime.combine(day, time(int(clock[2]), int(clock[3])))
        elif (ago := re.fullmatch(_AGO, plain)) and ago[2] in _HOURS_IN:
            start = end = now - timedelta(hours=int(ago[1] or 1) * _HOURS_IN[ago[2]])
        else:
            start = end = now if plain == "now" else datetime.fromisoformat(text.strip().upper())
        return _in_zone(start, zone), _in_zone(end, zone)
    except (ValueError, OverflowError, OSError):
        raise BadInput(f"{text[:40]!r} is not a time. {_ADVICE}") from None


def _days(text: str, today: date) -> tuple[date, date] | None:
    """The first and the last day of the day, week, month or year that a text names."""
    if day := _day(text, today):
        return day, day
    begun = {"week": today - timedelta(today.weekday()), "month": today.replace(day=1), "year": date(today.year, 1, 1)}
    if text.startswith("this ") and (first := begun.get(text.removeprefix("this "))):
        return first, today
    for form in _MONTH_FORMS:
        with contextlib.suppress(ValueError):
            first = datetime.strptime(text, form).date()
            return first, (first + timedelta(31)).replace(day=1) - timedelta(1)
    return None


def _day(text: str, today: date) -> date | None:
    """The day that a text names. A weekday, or a date without its year, is the latest that has begun."""
    if text in ("today", "yesterday"):
        return today - timedelta(text == "yesterday")
    name = text.removeprefix("last ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            return today - timedelta((today.weekday() - number) % 7 or (0 if name == text else 7))
    with contextlib.suppress(ValueError):
        return date.fromisoformat(text.upper())
    for year in "", f" {today.year}", f" {today.year - 1}":
        for form in _DATE_FORMS:
            with contextlib.suppress(ValueError):
                if (day := datetime.strptime(text + year, form).date()) <= today or not year:
                    return day
    return None


def _in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    if moment.tzinfo:
        return moment
    return moment.replace(tzinfo=zone) if zone else moment.astimezone()
