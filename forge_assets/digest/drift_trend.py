"""A drift score that moved past the threshold. Higher is better."""

from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Urgency, Values

ID, TITLE = "drift-trend", "Drift"

_REPORTS = f"""
SELECT '{ID}:score' AS id, score, lag(score) OVER (ORDER BY occurred_at) AS previousScore,
    $threshold AS threshold, if(score < $threshold, 'degrading', 'improving') AS trend,
    occurred_at AS timestamp, violations AS violationCount
FROM drift_reports QUALIFY occurred_at >= $start OR occurred_at = max(occurred_at) OVER ()
ORDER BY occurred_at
"""


def report(context: Context) -> Report:
    threshold, start = context.limits.drift_threshold, context.window.start
    rows = context.graph.rows(_REPORTS, start=start, threshold=threshold)
    if not rows:
        return no_data("no drift reports")
    crossings = [row for row in rows if row["timestamp"] >= start and _has_crossed(row)]
    items, last = context.items(crossings[-1:], _text), rows[-1]
    below = last["score"] < threshold
    severity: Urgency = "info"
    if below and last["id"] not in context.hidden:
        is_worse = last["timestamp"] >= start and last["score"] < (last["previousScore"] or 0)
        severity = "alert" if items else "warn" if is_worse else "info"
    day, side = context.graph.settings.day(last["timestamp"]), "below" if below else "at or above"
    summary = f"{last['score']:g} on {day}, {side} the threshold of {threshold:g}."
    return Report(summary, items, severity, {"belowThreshold": below})


def _has_crossed(row: Values) -> bool:
    was_below = row["previousScore"] is not None and row["previousScore"] < row["threshold"]
    return bool(was_below != (row["score"] < row["threshold"]))


def _text(row: Values) -> str:
    way = "fell" if row["trend"] == "degrading" else "recovered"
    origin = "" if row["previousScore"] is None else f" from {row['previousScore']:g}"
    return f"The score {way}{origin} to {row['score']:g}"
