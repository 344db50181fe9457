"""Adding up costs."""

from collections.abc import Iterable


def sum_usd(costs: Iterable[float | None]) -> float | None:
    """None if none is known. The first rounding keeps the terms' order from tipping the second."""
    known = [cost for cost in costs if cost is not None]
    return round(round(sum(known), 9), 6) if known else None
