"""Bar plots. A template draws them as links, so they need no script."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from forge_assets.web.period import Period
from forge_assets.web.words import short_day

MAX_BARS = 62


@dataclass
class Bar:
    label: str
    value: float | None
    href: str | None = None
    is_marked: bool = True


def by_time(
    period: Period,
    values: Mapping[str, float | None],
    href: Callable[[Period], str | None],
    *,
    days: int = 1,
    marked: Period | None = None,
) -> list[Bar]:
    """A bar for each day, or in a long period for each week or more. `values` are by ISO day."""
    if period.days > MAX_BARS * days:
        days = 7 * -(-period.days // (7 * MAX_BARS))
    start = period.first - timedelta(period.first.weekday() if days > 1 else 0)
    bars = []
    for offset in range(0, (period.last - start).days + 1, days):
        first = start + timedelta(offset)
        span = Period(
            max(first, period.first), min(first + timedelta(days - 1), period.last), period.zone
        )
        own = [value for day, value in values.items() if str(span.first) <= day <= str(span.last)]
        known = [value for value in own if value is not None]
        label = " to ".join(map(short_day, dict.fromkeys((span.first, span.last))))
        total, is_marked = (
            sum(known) if known or not own else None,
            not marked or span.last >= marked.first,
        )
        bars.append(Bar(label, total, href(span), is_marked))
    return bars
