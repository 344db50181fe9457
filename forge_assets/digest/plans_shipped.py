"""Plans whose last slice passed in the window."""

from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.text import plural, usd

ID, TITLE = "plans-shipped", "Plans shipped"

_SHIPPED = """
SELECT p.id, p.plan, p.name, p.shipped_at, p.slice_count, r.cost_usd, r.unpriced,
    coalesce(e.slices_run, 0) AS slices_run, coalesce(e.first_try, 0) AS first_try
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


def section(context: Context) -> Section:
    if not context.has_work:
        return no_data(ID, TITLE, "no runs or slice commits")
    rows = context.graph.rows(_SHIPPED, start=context.window.start, end=context.window.end)
    items = context.visible([_item(row) for row in rows])
    costs = [item["costUsd"] for item in items if item["costUsd"] is not None]
    cost = round(sum(costs), 4) if costs else None
    first_try, slices_run = (sum(item[key] for item in items) for key in ("firstTry", "slicesRun"))
    complete = all(item["costComplete"] for item in items)
    summary = f"{plural(len(items), 'plan')}: {_outcome(cost, complete, first_try, slices_run)}."
    return Section(
        id=ID,
        title=TITLE,
        summary=summary if items else context.quiet(ID, "None."),
        totals={
            "count": len(items),
            "totalCostUsd": cost,
            "firstTryRate": round(first_try / slices_run, 4) if slices_run else None,
        },
        items=items,
    )


def _item(row: Values) -> Values:
    complete = row["cost_usd"] is not None and not row["unpriced"]
    outcome = _outcome(row["cost_usd"], complete, row["first_try"], row["slices_run"])
    return {
        "id": f"{ID}:{row['plan']}",
        "text": f"{row['name']}: {outcome}",
        "nodes": [row["id"]],
        "name": row["name"],
        "shippedAt": row["shipped_at"],
        "slices": row["slice_count"],
        "slicesRun": row["slices_run"],
        "firstTry": row["first_try"],
        "costUsd": row["cost_usd"] and round(row["cost_usd"], 4),
        "costComplete": complete,
    }


def _outcome(cost: float | None, complete: bool, first_try: int, slices_run: int) -> str:
    price = usd(cost) if complete or cost is None else f"at least {usd(cost)}"
    if not slices_run:
        return f"{price}, known from commits alone"
    return f"{price}, {first_try} of {plural(slices_run, 'slice')} on the first try"
