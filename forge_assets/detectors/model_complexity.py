"""A model that fails far more often on complex slices than on simple ones.

Each complexity score is tried as the line between simple and complex. A line counts when both
sides have enough samples and the failure rate rises steeply across it. The best line must then
pass a one-sided Fisher exact test, corrected for the number of lines tried.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from math import comb

from forge_assets.delivery.tables import Attempt, Execution
from forge_assets.delivery.trials import TRIALS
from forge_assets.detectors.base import detector
from forge_assets.model.results import Finding, Values
from forge_assets.model.settings import DetectorSettings
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "model-failure-rate-by-complexity"
MIN_FAILING_SLICES = 3
"""One slice that fails run after run is one hard slice, not a trend."""

_LEVELS = f"""
SELECT model, complexity, count(*) AS total, count_if(failed) AS failed,
    list(DISTINCT slice_id ORDER BY slice_id) FILTER (failed) AS failing,
    min(occurred_at) FILTER (failed) AS first_failure,
    max(occurred_at) FILTER (failed) AS last_failure
FROM {TRIALS} WHERE complexity IS NOT NULL AND occurred_at <= $end
GROUP BY ALL ORDER BY model, complexity
"""


@dataclass(frozen=True)
class Tally:
    failed: int
    total: int

    @classmethod
    def of(cls, levels: list[Values], low: int = 0, high: int = 10) -> "Tally":
        inside = [level for level in levels if low <= level["complexity"] <= high]
        return cls(
            sum(level["failed"] for level in inside), sum(level["total"] for level in inside)
        )

    @property
    def rate(self) -> float:
        return self.failed / self.total


@detector(NAME, Execution, Attempt)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    limits = graph.settings.detectors
    start = min(window.start, window.end - timedelta(days=limits.model_lookback_days))
    by_model: dict[str, list[Values]] = defaultdict(list)
    for level in graph.rows(_LEVELS, start=start, end=window.end):
        by_model[level["model"]].append(level)
    for model, levels in by_model.items():
        steepest = _steepest_rise(levels, limits)
        if steepest is None:
            continue
        p_value, line = steepest
        simple, hard = Tally.of(levels, high=line - 1), Tally.of(levels, low=line)
        failing = [level for level in levels if level["complexity"] >= line and level["failed"]]
        slice_ids = sorted({slice_id for level in failing for slice_id in level["failing"]})
        if len(slice_ids) < MIN_FAILING_SLICES:
            continue
        better, advice = _better_model(by_model, line, hard, limits)
        yield Finding(
            id=f"{NAME}:{model}",
            detector=NAME,
            severity="high" if hard.rate >= 0.75 else "medium",
            title=f"{model} fails {hard.failed} of {hard.total} slices of complexity {line} or "
            f"more, but {simple.failed} of {simple.total} below that",
            detail="Failures by complexity: "
            + ", ".join("{failed}/{total} at {complexity}".format(**level) for level in levels)
            + ".",
            evidence={
                "model": model,
                "ratesByComplexity": [_rate(level) for level in levels],
                "threshold": line,
                "pValue": float(f"{p_value:.2g}"),
                "betterModel": better,
            },
            suggested_action=advice,
            nodes=slice_ids,
            first_seen=min(level["first_failure"] for level in failing),
            last_seen=max(level["last_failure"] for level in failing),
        )


def _steepest_rise(levels: list[Values], limits: DetectorSettings) -> tuple[float, int] | None:
    """The corrected p-value and the line, if some line shows a significant rise."""
    splits = [
        (line, Tally.of(levels, high=line - 1), Tally.of(levels, low=line))
        for line in (level["complexity"] for level in levels)
    ]
    tried = [s for s in splits if min(s[1].total, s[2].total) >= limits.model_min_samples]
    tests = [
        (fisher_exact(simple, hard) * len(tried), line)
        for line, simple, hard in tried
        if hard.rate - simple.rate >= limits.model_min_rise
    ]
    return min((test for test in tests if test[0] <= limits.model_significance), default=None)


def fisher_exact(simple: Tally, hard: Tally) -> float:
    """The chance of so many of the failures falling on the hard side, if complexity is no cause."""
    failed = simple.failed + hard.failed
    ways = sum(
        comb(hard.total, count) * comb(simple.total, failed - count)
        for count in range(hard.failed, min(failed, hard.total) + 1)
    )
    return ways / comb(simple.total + hard.total, failed)


def _better_model(
    by_model: dict[str, list[Values]], line: int, hard: Tally, limits: DetectorSettings
) -> tuple[str | None, str]:
    tallies = {model: Tally.of(levels, low=line) for model, levels in by_model.items()}
    rivals = [
        (tally.rate, -tally.total, model)
        for model, tally in tallies.items()
        if tally.total >= limits.model_min_samples and tally.rate <= hard.rate / 2
    ]
    if not rivals:
        return None, f"Split slices of complexity {line} or more, or try a stronger model on them."
    best = min(rivals)[2]
    record = f"{tallies[best].failed} of {tallies[best].total}"
    return best, f"Route slices of complexity {line} or more to {best}, which fails {record}."


def _rate(level: Values) -> Values:
    counts = {key: level[key] for key in ("complexity", "failed", "total")}
    return counts | {"rate": round(level["failed"] / level["total"], 3)}
