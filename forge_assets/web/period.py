"""The calendar days that a page covers."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from forge_assets.model.errors import UsageError
from forge_assets.model.times import MAX_DAYS, Window, now, parse_day

_STEP = timedelta(minutes=10)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: tzinfo

    @classmethod
    def asked(cls, query: dict[str, str], default: "Period") -> "Period":
        """From `date`, or from `from` and `to`. An end that is left out is the default's."""
        first, last = (
            parse_day(text, default.zone) if (text := query.get(key) or query.get("date")) else None
            for key in ("from", "to")
        )
        last = last or max(default.last, first or default.last)
        first, last = sorted([first or last - (default.last - default.first), last])
        today = now().astimezone(default.zone).date()
        if first > today:
            raise UsageError(f"{first} is in the future. Give a day that has begun.")
        if (last - first).days > MAX_DAYS:
            raise UsageError(f"A range may have at most {MAX_DAYS:,} days.")
        return cls(first, min(last, today), default.zone)

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def window(self) -> Window:
        """Today's ends a little after now, so that its answers can be kept for some minutes."""
        whole = Window.of_days(self.first, self.last, self.zone)
        soon = whole.start + _STEP * ((now() - whole.start) // _STEP + 1)
        return Window(whole.start, min(whole.end, soon))

    @property
    def query(self) -> dict[str, date]:
        return {"date": self.last} if self.days == 1 else {"from": self.first, "to": self.last}

    @property
    def scope(self) -> dict[str, object]:
        """The same days, as the pages of findings name them."""
        return {"date": self.last, "since": f"{self.days}d"}

    def ending(self, days: int) -> "Period":
        return Period(self.last - timedelta(days - 1), self.last, self.zone)

    def moved(self, steps: int) -> "Period":
        shift = timedelta(steps * self.days)
        return Period(self.first + shift, self.last + shift, self.zone)

    def __contains__(self, moment: datetime) -> bool:
        return self.first <= moment.astimezone(self.zone).date() <= self.last

    def __str__(self) -> str:
        first, last = self.first, self.last
        if first == last:
            return f"{last:%A} {last.day} {last:%B %Y}"
        start = f"{first.day} {first:%B}" + (f" {first.year}" if first.year != last.year else "")
        start = start.removesuffix(f" {last:%B}")
        return f"{start} to {last.day} {last:%B %Y}"
