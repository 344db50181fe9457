"""An agent session that cost far more than is usual for its amount of work."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import median

from forge_assets.agents.tables import Prompt, Response, Session, ToolCall
from forge_assets.detectors.base import detector
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import plural, usd
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "session-cost-anomaly"

# A step is a tool call or a prompt, so a session that only talks still has an amount of work.
_SESSIONS = """
SELECT s.id, s.name, s.agent, r.last_at, r.cost, r.context, steps, r.cost / steps AS per_step
FROM sessions s
JOIN (
    SELECT session_id, sum(cost_usd) AS cost, max(occurred_at) AS last_at,
        sum(input_tokens + cache_read_tokens + cache_write_tokens)
            / greatest(count(*) FILTER (NOT is_sum), 1) AS context
    FROM responses WHERE occurred_at <= $end GROUP BY ALL
    HAVING cost > 0 AND last_at >= $start AND count(input_tokens) = count(*)
) r ON r.session_id = s.id
JOIN (
    SELECT session_id, count(*) AS steps FROM (
        SELECT session_id, occurred_at FROM tool_calls
        UNION ALL SELECT session_id, occurred_at FROM prompts
    ) WHERE occurred_at <= $end GROUP BY ALL
) w ON w.session_id = s.id
WHERE s.in_project ORDER BY r.last_at, s.id
"""


@detector(NAME, Session, Response, ToolCall, Prompt)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    if not graph.has(Session):
        return
    limits = graph.settings.detectors
    span = timedelta(days=limits.cost_baseline_days)
    sessions = graph.rows(_SESSIONS, start=window.start - span, end=window.end)
    total = sum(session["cost"] for session in sessions if session["last_at"] >= window.start)
    least = max(limits.session_min_usd, limits.session_min_share * total)
    for index, session in enumerate(sessions):
        if session["last_at"] < window.start or session["cost"] < least:
            continue
        since = session["last_at"] - span
        usual = [
            s for s in sessions[:index] if s["agent"] == session["agent"] and s["last_at"] >= since
        ]
        if len(usual) < limits.cost_min_runs:
            continue
        baseline = median(other["per_step"] for other in usual)
        ratio = session["per_step"] / baseline
        if ratio < limits.session_cost_ratio:
            continue
        context = median(other["context"] for other in usual)
        long_context = session["context"] >= 1.5 * context
        yield Finding(
            id=f"{NAME}:{key_of(session['id'])}",
            detector=NAME,
            severity="medium" if ratio >= 2 * limits.session_cost_ratio else "low",
            title=f"Session {session['name']} cost {usd(session['cost'])} for "
            f"{plural(session['steps'], 'step')}, {ratio:.1f} times the usual",
            detail=f"Each request carried {session['context']:,.0f} tokens, against a usual "
            f"{context:,.0f}.",
            evidence={
                "sessions": [session["name"]],
                "costUsd": round(session["cost"], 2),
                "steps": session["steps"],
                "observedUsd": round(session["per_step"], 4),
                "medianUsd": round(baseline, 4),
                "ratio": round(ratio, 2),
            },
            suggested_action="Start a fresh session, or compact, when the task changes."
            if long_context
            else "Check its model and subagents, and whether long pauses let the cache expire.",
            nodes=[session["id"]],
            last_seen=session["last_at"],
        )
