"""A drift score that moved past the threshold. Higher is better."""

from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Urgency, Values

ID, TITLE = "drift-trend", "Drift"

_REPORTS = """
SELECT occurred_at, score, violations, lag(score) OVER (ORDER BY occurred_at) AS previous
FROM drift_reports QUALIFY occurred_at >= $start OR occurred_at = max(occurred_at) OVER ()
ORDER BY occurred_at
"""


def section(context: Context) -> Section:
    reports = context.graph.rows(_REPORTS, start=context.window.start)
    if not reports:
        return no_data(ID, TITLE, "no drift reports")
    threshold, last = context.limits.drift_threshold, reports[-1]
    crossings = [
        report
        for report in reports
        if report["occurred_at"] >= context.window.start
        and (report["score"] < threshold) != _below(report["previous"], threshold)
    ]
    items = context.visible([_item(report, threshold) for report in crossings[-1:]])
    below = last["score"] < threshold
    severity: Urgency = "info"
    if below and f"{ID}:score" not in context.hidden:
        is_recent = last["occurred_at"] >= context.window.start
        is_worse = is_recent and last["score"] < (last["previous"] or 0)
        severity = "alert" if items else "warn" if is_worse else "info"
    day = last["occurred_at"].astimezone(context.graph.settings.zone).date()
    side = "below" if below else "at or above"
    summary = f"{last['score']:g} on {day}, {side} the threshold of {threshold:g}."
    totals = {"belowThreshold": below}
    return Section(
        id=ID, title=TITLE, severity=severity, summary=summary, totals=totals, items=items
    )


def _below(score: float | None, threshold: float) -> bool:
    return score is not None and score < threshold


def _item(report: Values, threshold: float) -> Values:
    fell = report["score"] < threshold
    origin = "" if report["previous"] is None else f" from {report['previous']:g}"
    return {
        "id": f"{ID}:score",
        "text": f"The score {'fell' if fell else 'recovered'}{origin} to {report['score']:g}",
        "score": report["score"],
        "previousScore": report["previous"],
        "threshold": threshold,
        "trend": "degrading" if fell else "improving",
        "timestamp": report["occurred_at"],
        "violationCount": report["violations"],
    }
