"""Prices responses with genai-prices, through a cached card of rates for each model and day.

Calling the library for each response would take several times as long as reading the logs.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from forge_assets.model.table import Row

_BEDROCK = re.compile(r"arn:aws|[a-z-]+\.[a-z]")
# The library has no prices for these. The first row that fits a response gives its multiple.
_SURCHARGES = (
    ("fast", re.compile(r"opus-4[-.][67]"), 6.0),
    ("fast", re.compile(r"opus-4[-.]8"), 2.0),
    ("priority", re.compile(r"gpt-5\.5"), 2.5),
)


class Rates(msgspec.Struct):
    """Dollars per million tokens, for a request of more than `above` input tokens."""

    above: int
    input: float
    output: float
    cache_write: float
    cache_write_1h: float
    cache_read: float


class RateCard(Row):
    """A model's prices on one day."""

    table = "rate_cards"
    model: str
    day: datetime
    tiers: list[Rates]
    """Lowest first. Empty for a model that the library does not know."""


@cache
def tiers_of(model: str, day: datetime) -> list[Rates]:
    from genai_prices import Usage, calc_price

    price = None
    # The library knows a reseller's ids only when it is told the reseller.
    for provider in (
        None,
        "aws" if _BEDROCK.match(model) else "openrouter" if "/" in model else None,
    ):
        with suppress(LookupError):
            asked = calc_price(Usage(), model, provider_id=provider, genai_request_timestamp=day)
            price = asked.model_price
            break
    fresh, output = (getattr(price, f"{kind}_mtok", None) for kind in ("input", "output"))
    if fresh is None and output is None:
        return []
    write, hour, read = (
        getattr(price, f"cache_{k}_mtok", None) for k in ("write", "write_1h", "read")
    )
    write = fresh if write is None else write
    kinds = (fresh, output, write, write if hour is None else hour, fresh if read is None else read)
    starts = sorted({-1, *(tier.start for kind in kinds for tier in getattr(kind, "tiers", ()))})
    return [Rates(start, *(_rate(kind, start) for kind in kinds)) for start in starts]


def _rate(price: Any, above: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= above]
    return float(reached[-1] if reached else getattr(price, "base", price) or 0)


@cache
def surcharge(model: str, tier: str) -> float | None:
    """How many times the standard price a tier costs. None if that is not known."""
    known = (times for name, models, times in _SURCHARGES if name == tier and models.search(model))
    return 1.0 if tier == "standard" else next(known, None)
