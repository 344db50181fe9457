"""Counts each model response once, and prices it."""

from msgspec.structs import replace

from forge_assets.agents.records import TOKEN_COUNTS, UsageRecord, largest
from forge_assets.agents.steps.drivers import Subagent, spawned_as
from forge_assets.agents.steps.prices import RateCard, Rates, surcharge, tiers_of
from forge_assets.agents.steps.sessions import Owners, Prompts, root_session
from forge_assets.agents.tables import Prompt, Response, Session
from forge_assets.engine.step import Rows, step


@step(publishes=(Response,), writes=(RateCard,), per_shard=True, library="genai-prices")
def responses(
    records: list[UsageRecord],
    owners: Owners,
    prompts: Prompts,
    subagents: list[Subagent],
    known: list[RateCard],
) -> Rows:
    last_cards, cards = {(card.model, card.day): card for card in known}, {}
    spawned = {(agent.session_id, agent.agent_id): agent.prompt_id for agent in subagents}
    roots = {key: root_session(key, owners, prompts) for key in owners.sessions}
    counted = map(_largest, owners.copies(_counted(records)))
    for used in sorted(counted, key=lambda used: (used.at, used.id)):
        key = used.model or "", used.at.replace(hour=0, minute=0, second=0, microsecond=0)
        if key not in cards:
            cards[key] = last_cards.get(key) or RateCard(*key, tiers_of(*key) if used.model else [])
        prompt_id = (
            prompts.current_id(used.prompt_id)
            or spawned.get(spawned_as(used.session_id, used.agent_id, owners))
            or prompts.last_before(roots[used.session_id], used.at)
        )
        tier, cost = used.tier or "standard", _cost(used, cards[key].tiers)
        yield Response(
            used.id,
            Session.id_of(used.session_id),
            used.at,
            used.model,
            used.input_tokens,
            used.output_tokens,
            used.cache_write_tokens,
            used.cache_read_tokens,
            used.logged_usd if cost is None else cost * (surcharge(key[0], tier) or 1),
            prompt_id and Prompt.id_of(prompt_id),
            used.branch,
            tier,
            bool(used.is_sum),
        )
    yield from cards.values()


def _counted(records: list[UsageRecord]) -> list[UsageRecord]:
    """Format 1 gave some responses other ids. Such a row goes once its line has been read again."""
    old = [used for used in records if used.tier is None]
    if old:
        read_again = {(u.id.partition(":")[0], u.at) for u in records if u.tier is not None}
        old = [used for used in old if (used.id.partition(":")[0], used.at) not in read_again]
    return old + [used for used in records if used.tier is not None and not used.is_copy]


def _largest(copies: list[UsageRecord]) -> UsageRecord:
    """A copy that was taken while the response streamed has lower counts."""
    if len(copies) == 1:
        return copies[0]
    counts = {name: largest(getattr(copy, name) for copy in copies) for name in TOKEN_COUNTS}
    model = max((copy.model for copy in copies if copy.model), default=None)
    return replace(copies[0], at=min(copy.at for copy in copies), model=model, **counts)


def _cost(used: UsageRecord, tiers: list[Rates]) -> float | None:
    fresh, output, written, for_an_hour, read = (getattr(used, name) or 0 for name in TOKEN_COUNTS)
    for_an_hour = min(for_an_hour, written)
    context = 0 if used.is_sum else fresh + written + read
    for rate in reversed(tiers):
        if rate.above < context:
            cost = fresh * rate.input + output * rate.output + read * rate.cache_read
            cost += (written - for_an_hour) * rate.cache_write
            return (cost + for_an_hour * rate.cache_write_1h) / 1e6
    return None
