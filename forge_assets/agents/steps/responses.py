"""Counts each model response once, and prices it."""

from msgspec.structs import replace

from forge_assets.agents.records import UsageRecord
from forge_assets.agents.steps.prices import RateCard, Rates, tiers_of
from forge_assets.agents.steps.sessions import Owners
from forge_assets.agents.tables import Response, Session
from forge_assets.engine.step import Rows, step

_COUNTS = [name for name in UsageRecord.__struct_fields__ if name.endswith("_tokens")]


@step(publishes=(Response,), writes=(RateCard,), per_shard=True, library="genai-prices")
def responses(records: list[UsageRecord], owners: Owners, known: list[RateCard]) -> Rows:
    last_cards, cards = {(card.model, card.day): card for card in known}, {}
    for used in sorted(map(_largest, owners.copies(records)), key=lambda used: (used.at, used.id)):
        key = used.model or "", used.at.replace(hour=0, minute=0, second=0, microsecond=0)
        if key not in cards:
            cards[key] = last_cards.get(key) or RateCard(*key, tiers_of(*key) if used.model else [])
        yield Response(
            used.id,
            Session.id_of(used.session_id),
            used.at,
            used.model,
            used.input_tokens,
            used.output_tokens,
            used.cache_write_tokens,
            used.cache_read_tokens,
            _cost(used, cards[key].tiers),
        )
    yield from cards.values()


def _largest(copies: list[UsageRecord]) -> UsageRecord:
    """A copy that was taken while the response streamed has lower counts."""
    if len(copies) == 1:
        return copies[0]
    counts = {name: max(getattr(copy, name) for copy in copies) for name in _COUNTS}
    model = max((copy.model for copy in copies if copy.model), default=None)
    return replace(copies[0], at=min(copy.at for copy in copies), model=model, **counts)


def _cost(used: UsageRecord, tiers: list[Rates]) -> float | None:
    fresh, written, read = used.input_tokens, used.cache_write_tokens, used.cache_read_tokens
    for_an_hour = min(used.cache_write_1h_tokens, written)
    for rate in reversed(tiers):
        if rate.above < fresh + written + read:
            cost = fresh * rate.input + used.output_tokens * rate.output + read * rate.cache_read
            return (
                cost
                + (written - for_an_hour) * rate.cache_write
                + for_an_hour * rate.cache_write_1h
            ) / 1e6
    return None
