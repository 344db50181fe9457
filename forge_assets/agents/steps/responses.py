"""Counts each model response once, and prices it. There are many, so this stays in SQL."""

from datetime import UTC

from forge_assets.agents.records import UsageRecord
from forge_assets.agents.steps.prices import RateCard, cache_rate_cards
from forge_assets.agents.tables import Response
from forge_assets.graph.builder import GraphBuilder

_RESPONSES = """
WITH merged AS (
    SELECT id, min(rank) AS rank, min("at") AS occurred_at,
        max(model) AS model, max(input_tokens) AS fresh, max(output_tokens) AS output,
        max(cache_write_tokens) AS written, max(cache_read_tokens) AS read,
        least(max(cache_write_1h_tokens), max(cache_write_tokens)) AS for_an_hour
    FROM {usage} JOIN memory.parts USING (session_id, source) GROUP BY id
), rated AS (
    SELECT m.*, list_filter(c.tiers, lambda t: t.above < fresh + written + read)[-1] AS rate
    FROM merged m LEFT JOIN {cards} c
        ON c.model = m.model AND c.day = date_trunc('day', occurred_at)
)
SELECT id, 'Session:' || session_id, occurred_at, model, fresh, output, written, read,
    (fresh * rate.input + output * rate.output + read * rate.cache_read
        + (written - for_an_hour) * rate.cache_write + for_an_hour * rate.cache_write_1h) / 1e6
FROM rated JOIN memory.parts USING (rank) ORDER BY occurred_at, id
"""


def link_responses(graph: GraphBuilder) -> None:
    stores = graph.stores
    usage = stores.archive.relation(UsageRecord)
    days = (
        f"""SELECT DISTINCT model, date_trunc('day', "at") FROM {usage} WHERE model IS NOT NULL"""
    )
    needed = graph.database.execute(days).fetchall()
    cache_rate_cards(stores, [(model, day.replace(tzinfo=UTC)) for model, day in needed])
    graph.add_query(
        Response, _RESPONSES.format(usage=usage, cards=stores.mirror.relation(RateCard))
    )
