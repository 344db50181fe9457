"""Counts each model response once, and prices it."""

from msgspec.structs import replace

from forge_assets.agents.records import TOKEN_COUNTS, UsageRecord, largest
from forge_assets.agents.steps.drivers import Turns
from forge_assets.agents.steps.prices import RateCard, Rates, rates_of
from forge_assets.agents.steps.sessions import Owners
from forge_assets.agents.tables import Prompt, Response, Session
from forge_assets.engine.step import Rows


def response_rows(
    records: list[UsageRecord], owners: Owners, turns: Turns, known: list[RateCard]
) -> Rows:
    last_cards, cards = {(card.model, card.tier, card.day): card for card in known}, {}
    counted = map(_largest, owners.copies(used for used in records if not used.is_copy))
    for used in sorted(counted, key=lambda used: (used.at, used.id)):
        day = used.at.replace(hour=0, minute=0, second=0, microsecond=0)
        tier = used.tier or "standard"
        if (key := (used.model or "", tier, day)) not in cards:
            cards[key] = last_cards.get(key) or RateCard(*key, rates_of(*key) if used.model else [])
        prompt_id, cost = turns.prompt_of(used), _cost(used, cards[key].rates)
        yield Response(
            used.id,
            Session.id_of(used.session_id),
            used.at,
            used.model,
            used.input_tokens,
            used.output_tokens,
            used.cache_write_tokens,
            used.cache_read_tokens,
            used.logged_usd if cost is None else cost,
            prompt_id and Prompt.id_of(prompt_id),
            used.branch,
            tier,
            bool(used.is_sum),
        )
    yield from cards.values()


def _largest(copies: list[UsageRecord]) -> UsageRecord:
    """A copy that was taken while the response streamed has lower counts."""
    if len(copies) == 1:
        return copies[0]
    counts = {name: largest(getattr(copy, name) for copy in copies) for name in TOKEN_COUNTS}
    model = max((copy.model for copy in copies if copy.model), default=None)
    return replace(copies[0], at=min(copy.at for copy in copies), model=model, **counts)


def _cost(used: UsageRecord, rates: list[Rates]) -> float | None:
    fresh, output, written, for_an_hour, read = (getattr(used, name) or 0 for name in TOKEN_COUNTS)
    for_an_hour = min(for_an_hour, written)
    context = 0 if used.is_sum else fresh + written + read
    for rate in reversed(rates):
        if rate.above < context:
            cost = fresh * rate.input + output * rate.output + read * rate.cache_read
            cost += (written - for_an_hour) * rate.cache_write
            return (cost + for_an_hour * rate.cache_write_1h) / 1e6
    return None
