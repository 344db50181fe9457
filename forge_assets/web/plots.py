"""Bar plots. A template draws them as links, so they need no script."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from forge_assets.web.period import Period
from forge_assets.web.words import short_day

MAX_BARS = 62


@dataclass
class Bar:
    label: str
    value: float | None
    href: str | None = None
    is_marked: bool = True
    out_of: int | None = None
    """The whole that `value` is a part of."""
    flags: Sequence[int] = ()
    """The numbers of the events that fell in its time."""


def spans(period: Period, days: int = 1) -> Iterator[tuple[str, Period]]:
    """Each day with its label, or in a long period each week or more."""
    if period.days > MAX_BARS * days:
        days = 7 * -(-period.days // (7 * MAX_BARS))
    start = period.first - timedelta(period.first.weekday() if days > 1 else 0)
    for offset in range(0, (period.last - start).days + 1, days):
        first = start + timedelta(offset)
        ends = max(first, period.first), min(first + timedelta(days - 1), period.last)
        yield " to ".join(map(short_day, dict.fromkeys(ends))), Period(*ends, period.zone)


def by_time(
    period: Period,
    values: Mapping[str, float | None],
    href: Callable[[Period], str | None],
    *,
    days: int = 1,
    marked: Period | None = None,
    events: Sequence[datetime] = (),
) -> list[Bar]:
    """A bar for each of its spans. `values` are by ISO day."""
    bars = []
    for label, span in spans(period, days):
        own = [value for day, value in values.items() if str(span.first) <= day <= str(span.last)]
        known = [value for value in own if value is not None]
        total = sum(known) if known or not own else None
        is_marked = not marked or span.last >= marked.first
        flags = [number for number, at in enumerate(events, 1) if at in span]
        bars.append(Bar(label, total, href(span), is_marked, flags=flags))
    return bars
