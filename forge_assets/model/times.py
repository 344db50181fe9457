"""Times and durations, as people and programs write them. Inside, every time is in UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from forge_assets.model.errors import UsageError
from forge_assets.model.text import plural

_EPOCH = re.compile(r"(?:/Date\()?(\d{9,14}(?:\.\d+)?)(?:[+-]\d{4})?(?:\)/)?")
_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?)\s*(h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)", re.I)
_HOURS = {"h": 1, "d": 24, "w": 168}
YEARS = range(1970, 2200)
MAX_DAYS = 36_500


@dataclass(frozen=True)
class Window:
    """A span of time. Both ends are inside it."""

    start: datetime
    end: datetime

    @classmethod
    def ending(cls, end: datetime, length: timedelta) -> "Window":
        return cls(end - length + timedelta.resolution, end)

    @classmethod
    def of_days(cls, first: date, last: date, zone: tzinfo) -> "Window":
        start, end = datetime.combine(first, time.min, zone), datetime.combine(last, time.max, zone)
        return cls(start.astimezone(UTC), end.astimezone(UTC))

    @property
    def days(self) -> float:
        days = round((self.end - self.start) / timedelta(days=1), 2)
        return int(days) if days.is_integer() else days

    def __str__(self) -> str:
        hours = round((self.end - self.start) / timedelta(hours=1))
        return plural(hours, "hour") if hours < 48 else f"{self.days:g} days"


def now() -> datetime:
    return datetime.now(UTC)


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def run_stamp(moment: datetime) -> str:
    """A time as it stands in Plan Forge's run ids."""
    return re.sub("[:.]", "-", iso(moment))


def parse_time(text: str, zone: tzinfo = UTC) -> datetime:
    """Read a time in any unambiguous spelling. The ValueError says why it is not one."""
    text = text.strip()
    try:
        if epoch := _EPOCH.fullmatch(text):
            number = float(epoch[1])
            moment = datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_loosely(text)
    if moment.year not in YEARS:
        raise ValueError(f"is outside the years {YEARS.start} to {YEARS.stop - 1}")
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _parse_loosely(text: str) -> datetime:
    from dateutil import parser, tz

    def offset_only(name: str | None, offset: int | None) -> tzinfo | None:
        if name and offset is None:
            raise LookupError
        return None if offset is None else tz.tzoffset(None, offset)

    def read(default: date, day_first: bool = False) -> datetime:
        midnight = datetime.combine(default, time.min)
        return parser.parse(text, default=midnight, dayfirst=day_first, tzinfos=offset_only)

    # JavaScript writes "GMT+0200 (CEST)", and dateutil would read that sign the POSIX way round.
    text = re.sub(r"\b(?:GMT|UTC)(?=[+-])|\(.*\)$", "", text[:100])
    year_first = re.match(r"\d{4}", text) is not None
    try:
        # Two unlike defaults expose a missing part, and two day orders expose 03/04/2026.
        moment = read(date(2000, 1, 1))
        whole = moment == read(date(2004, 3, 3))
        ambiguous = moment != read(date(2000, 1, 1), day_first=not year_first)
    except LookupError:
        raise ValueError("names a time zone by an ambiguous abbreviation") from None
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date") from None
    if not whole:
        raise ValueError("is not a whole date")
    if ambiguous:
        raise ValueError("is ambiguous: the day and month could be either way round")
    return moment


def parse_as_of(value: datetime | str | None, zone: tzinfo) -> datetime:
    """Read `--as-of`. A bare date means the end of that day; nothing means now."""
    if value is None:
        return now()
    text = value if isinstance(value, str) else value.isoformat()
    try:
        moment = parse_time(text, zone)
    except ValueError as error:
        raise UsageError(f"{text[:60]!r} {error}. Write it like 2026-06-30T18:00:00Z.") from None
    if re.search(r":|\dT\d", text) or _EPOCH.fullmatch(text):
        return moment
    day = moment.astimezone(zone).date()
    return Window.of_days(day, day, zone).end


def parse_day(value: date | str, zone: tzinfo) -> date:
    try:
        return parse_time(str(value), zone).astimezone(zone).date()
    except ValueError as error:
        raise UsageError(f"{str(value)[:60]!r} {error}. Write a day like 2026-06-30.") from None


def parse_duration(value: timedelta | str) -> timedelta:
    if isinstance(value, str):
        match = _DURATION.fullmatch(value.strip())
        if not match:
            raise UsageError(f"{value[:60]!r} is not a duration. Write it like 24h, 7d or 2w.")
        value = timedelta(hours=float(match[1]) * _HOURS[match[2][0].lower()])
    if not timedelta(0) < value <= timedelta(days=MAX_DAYS):
        raise UsageError(f"A duration must be above zero and at most {MAX_DAYS:,} days.")
    return value
