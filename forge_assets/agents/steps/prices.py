"""Prices responses with genai-prices, through a cached card of rates for each model, tier and day.

Calling the library for each response would take several times as long as reading the logs.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from forge_assets.model.table import Row

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_BEDROCK = re.compile(r"arn:aws|[a-z-]+\.[a-z]")
# A word in a model's id, but for those that name only its release or how hard it thinks.
_VARIANT = re.compile(
    r"-(?!latest|preview|exp|beta|customtools|thinking|minimal|low|medium|x?high)[a-z]+\b"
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
    """A model's prices at one tier of service, on one day."""

    table = "rate_cards"
    model: str
    tier: str
    day: datetime
    rates: list[Rates]
    """Lowest first. Empty where the library has no price."""


@cache
def rates_of(model: str, tier: str, day: datetime) -> list[Rates]:
    price = _price(model.lower(), tier, day)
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


def _price(model: str, tier: str, day: datetime) -> object:
    """Asked for a variant or a tier that it lacks, the library gives the plain model's price."""
    usual = _look_up(model, day)
    starts = (model[: word.start()] for word in _VARIANT.finditer(model))
    if not usual or any(usual.model.is_match(f"{start}-unheard-of") for start in starts):
        base, _, word = model.rpartition("-")  # some agents put the tier in the model's id
        return _price(base, word, day) if base and tier in ("standard", word) else None
    if tier == "standard":
        return usual.model_price
    asked = _look_up(model, day, speed=tier, service_tier=tier)
    if asked and vars(asked.model_price) != vars(usual.model_price):
        return asked.model_price
    # It has some older tiers only as models of OpenRouter, which passes on the maker's price.
    name = re.sub(r"(?<=\d)-(?=\d)", ".", f"{usual.provider.id}/{usual.model.id}-{tier}")
    resold = _look_up(name, day, "openrouter")
    return resold.model_price if resold and resold.model.id == name else None


def _look_up(
    model: str, day: datetime, seller: str | None = None, **context: str
) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    # The library knows a reseller's ids only when it is told the reseller.
    reseller = "aws" if _BEDROCK.match(model) else "openrouter" if "/" in model else None
    for name in dict.fromkeys((seller, reseller)):
        with suppress(LookupError):
            return calc_price(
                Usage(), model, provider_id=name, genai_request_timestamp=day, price_context=context
            )
    return None
