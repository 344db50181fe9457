"""A run that cost far more per executed slice than the runs before it.

The baseline is runs by the same worker, as workers are priced differently. Runs whose cost is
partly unknown are left out. `primarySuspect` is `reviewers`, `retries`, `model`, `tokens` or
`unknown`.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import median
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import usd

NAME = "cost-anomaly"
NOTABLE_RISE = 1.5

# A run with unknown or no cost says nothing about prices, so it is neither judged nor compared.
_RUNS = """
SELECT r.id, p.name AS phase, r.ended_at, r.worker, r.slices_run, r.cost_usd,
    r.cost_usd / r.slices_run AS per_slice,
    coalesce(sum(e.reviewer_cost_usd), 0) / r.slices_run AS reviewers,
    avg(e.attempts) AS attempts, avg(e.tokens_in + e.tokens_out) AS tokens,
    avg(e.premium_requests) AS requests, arg_max(e.model, (e.cost_usd, e.id)) AS model,
    arg_max(e.slice_id, (e.cost_usd, e.id)) AS dearest_slice
FROM runs r JOIN phases p ON p.id = r.phase_id LEFT JOIN executions e ON e.run_id = r.id
WHERE r.cost_usd > 0 AND r.slices_run > 0 AND r.unpriced_slices = 0 AND r.ended_at NOT NULL
GROUP BY r.id, p.name, r.ended_at, r.worker, r.slices_run, r.cost_usd ORDER BY r.ended_at, r.id
"""


class _Outlier(NamedTuple):
    phase: str
    dearest_slice: str | None
    per_slice: float
    baseline: float
    baseline_runs: int
    suspect: str
    detail: str
    advice: str


def find(records: Records) -> Rows:
    limits, runs = records.limits, records.rows(_RUNS)
    for index, run in enumerate(runs):
        since = run["ended_at"] - timedelta(days=limits.cost_baseline_days)
        usual = [r for r in runs[:index] if r["ended_at"] >= since and _billed_alike(r, run)]
        if len(usual) < limits.cost_min_runs:
            continue
        baseline = median(earlier["per_slice"] for earlier in usual)
        if round(run["per_slice"] / baseline, 6) >= limits.cost_ratio:
            figures = run["per_slice"], baseline, len(usual), *_suspect(run, usual, baseline)
            outlier = _Outlier(run["phase"], run["dearest_slice"], *figures)
            key, event = key_of(run["id"]), (run["id"], run["id"], run["ended_at"])
            yield occurrence(f"{NAME}:{key}", key, event, outlier, cost_usd=run["cost_usd"])


@detector(NAME, in_records=find)
def detect(survey: Survey) -> Iterator[Finding]:
    for reach in survey.reaches(NAME):
        [run], [run_id] = reach.details(_Outlier), reach.node_ids
        ratio = round(run.per_slice / run.baseline, 6)
        yield reach.finding(
            f"{run.phase} cost {usd(run.per_slice)} a slice, {ratio:.1f} times the usual "
            f"{usd(run.baseline)}",
            severity="high" if ratio >= 2 * survey.limits.cost_ratio else "medium",
            detail=f"{run.detail}.",
            evidence={
                "phase": run.phase,
                "run": run_id,
                "observedUsd": round(run.per_slice, 4),
                "medianUsd": round(run.baseline, 4),
                "ratio": round(ratio, 2),
                "baselineRuns": run.baseline_runs,
                "primarySuspect": run.suspect,
            },
            suggested_action=run.advice,
            nodes=[node for node in (run_id, run.dearest_slice) if node],
        )


def _billed_alike(one: Values, other: Values) -> bool:
    """Workers are priced differently. A pruned run's worker is unknown, so it fits any."""
    return one["worker"] == other["worker"] or None in (one["worker"], other["worker"])


def _suspect(run: Values, usual: list[Values], baseline: float) -> tuple[str, str, str]:
    """The likeliest cause, what shows it, and what to do."""

    def typical(measure: str) -> float:
        return median([r[measure] for r in usual if r[measure] is not None] or [0])

    def rise(measure: str) -> float:
        return (run[measure] or 0) / typical(measure) if typical(measure) else 0

    if run["reviewers"] - typical("reviewers") >= (run["per_slice"] - baseline) / 2:
        detail = f"Quorum reviewers cost {usd(run['reviewers'])} a slice"
        return "reviewers", detail, "Raise the quorum threshold, or use fewer reviewers."
    most = max(("attempts", "tokens", "requests"), key=lambda measure: round(rise(measure), 1))
    if most == "attempts" and rise(most) >= NOTABLE_RISE:
        detail = f"Its slices took {run['attempts']:.1f} attempts each"
        return "retries", detail, f"Fix the gate that forced {run['phase']} to retry."
    new_model = run["model"] and sum(r["model"] == run["model"] for r in usual) < len(usual) / 2
    if new_model and rise("tokens") < NOTABLE_RISE:
        detail = f"It ran on {run['model']}, which most runs do not"
        return "model", detail, f"Check that {run['phase']} needs {run['model']}."
    if rise(most) >= NOTABLE_RISE:
        unit = "tokens" if most == "tokens" else "premium requests"
        detail = f"Its slices used {rise(most):.1f} times the usual {unit}"
        return "tokens", detail, f"Narrow the scope and context files of {run['phase']}'s slices."
    detail = "Retries, tokens, model and reviewers were all as usual"
    return "unknown", detail, "Check whether the worker's prices changed."
