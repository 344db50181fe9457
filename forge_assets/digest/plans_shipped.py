"""Plans whose last slice passed in the window."""

from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Values
from forge_assets.model.text import plural, usd

ID, TITLE = "plans-shipped", "Plans shipped"

_SHIPPED = f"""
SELECT '{ID}:' || p.plan AS id, [p.id] AS nodes, p.name, shipped_at AS shippedAt,
    slice_count AS slices, coalesce(slices_run, 0) AS slicesRun, coalesce(first_try, 0) AS firstTry,
    cost_usd AS costUsd, cost_usd NOT NULL AND coalesce(unpriced, 0) = 0 AS costComplete
FROM phases p
LEFT JOIN (
    SELECT phase_id, sum(cost_usd) AS cost_usd, sum(unpriced_slices) AS unpriced
    FROM runs GROUP BY ALL
) r ON r.phase_id = p.id
LEFT JOIN (
    SELECT phase_id, count(DISTINCT slice_id) AS slices_run,
        count(DISTINCT slice_id) FILTER (first_try) AS first_try
    FROM executions GROUP BY ALL
) e ON e.phase_id = p.id
WHERE p.shipped_at BETWEEN $start AND $end ORDER BY p.shipped_at DESC, p.id
"""


def report(context: Context) -> Report:
    if not context.has_progress:
        return no_data("no runs or slice commits")
    items = context.items(context.rows(_SHIPPED), _text)
    for item in items:
        item["costUsd"] = item["costUsd"] and round(item["costUsd"], 4)
    costs = [item["costUsd"] for item in items if item["costUsd"] is not None]
    cost = round(sum(costs), 4) if costs else None
    first_try, slices_run = (sum(item[key] for item in items) for key in ("firstTry", "slicesRun"))
    complete = all(item["costComplete"] for item in items)
    summary = f"{plural(len(items), 'plan')}: {_outcome(cost, complete, first_try, slices_run)}."
    rate = round(first_try / slices_run, 4) if slices_run else None
    totals = {"count": len(items), "totalCostUsd": cost, "firstTryRate": rate}
    return Report(summary, items, totals=totals, if_empty="None.")


def _text(plan: Values) -> str:
    outcome = _outcome(plan["costUsd"], plan["costComplete"], plan["firstTry"], plan["slicesRun"])
    return f"{plan['name']}: {outcome}"


def _outcome(cost: float | None, complete: bool, first_try: int, slices_run: int) -> str:
    price = usd(cost) if complete or cost is None else f"at least {usd(cost)}"
    if not slices_run:
        return f"{price}, known from commits alone"
    return f"{price}, {first_try} of {plural(slices_run, 'slice')} on the first try"
