"""A model that fails far more often on complex slices than on simple ones.

Each complexity score is tried as the line between simple and complex. A line counts when both
sides have enough samples and the failure rate rises steeply across it. The best line must then
pass a one-sided Fisher exact test, corrected for the number of lines tried.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from forge_assets.delivery.trials import TRIALS
from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import fisher_exact
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.survey import LONG_AGO, Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.settings import DetectorSettings

NAME = "model-failure-rate-by-complexity"
MIN_FAILING_SLICES = 3
"""One slice that fails run after run is one hard slice, not a trend."""

_TRIALS = f"FROM {TRIALS} WHERE complexity NOT NULL ORDER BY execution_id, model"


class _Trial(NamedTuple):
    complexity: int
    failed: bool


class Tally(NamedTuple):
    failed: int
    total: int

    @classmethod
    def of(cls, trials: list[_Trial], low: int = 0, high: int = 10) -> "Tally":
        inside = [trial.failed for trial in trials if low <= trial.complexity <= high]
        return cls(sum(inside), len(inside))

    @property
    def rate(self) -> float:
        return self.failed / self.total


def find(records: Records) -> Rows:
    # The test needs the trials that passed too.
    for row in records.rows(_TRIALS, start=LONG_AGO):
        event = row["slice_id"], row["execution_id"], row["occurred_at"]
        trial = _Trial(row["complexity"], row["failed"])
        yield occurrence(f"{NAME}:{row['model']}", row["model"], event, trial)


@detector(NAME, in_records=find)
def detect(survey: Survey) -> Iterator[Finding]:
    limits, window = survey.limits, survey.window
    start = min(window.start, window.end - timedelta(days=limits.model_lookback_days))
    samples = survey.reaches(NAME, start)
    by_model = {each.cause: each.details(_Trial) for each in samples}
    for each, (model, trials) in zip(samples, by_model.items(), strict=True):
        levels = {n: Tally.of(trials, n, n) for n in sorted({t.complexity for t in trials})}
        steepest = _steepest_rise(trials, list(levels), limits)
        if steepest is None:
            continue
        p_value, line = steepest
        simple, hard = Tally.of(trials, high=line - 1), Tally.of(trials, low=line)
        pairs = zip(each.hits, trials, strict=True)
        reach = survey.reach_of(hit for hit, t in pairs if t.failed and t.complexity >= line)
        if len(reach.node_ids) < MIN_FAILING_SLICES:
            continue
        better, advice = _better_model(by_model, line, hard, limits)
        yield reach.finding(
            f"{model} fails {hard.failed} of {hard.total} slices of complexity {line} or more, "
            f"but {simple.failed} of {simple.total} below that",
            severity="high" if hard.rate >= 0.75 else "medium",
            detail="Failures by complexity: "
            + ", ".join(f"{t.failed}/{t.total} at {n}" for n, t in levels.items())
            + ".",
            evidence={
                "model": model,
                "ratesByComplexity": [
                    {"complexity": n, **t._asdict(), "rate": round(t.rate, 3)}
                    for n, t in levels.items()
                ],
                "threshold": line,
                "pValue": float(f"{p_value:.2g}"),
                "betterModel": better,
            },
            suggested_action=advice,
            nodes=sorted(reach.node_ids),
            first_seen=reach.hits[0].at,
        )


def _steepest_rise(
    trials: list[_Trial], lines: list[int], limits: DetectorSettings
) -> tuple[float, int] | None:
    """The corrected p-value and the line, if some line shows a significant rise."""
    splits = [(line, Tally.of(trials, high=line - 1), Tally.of(trials, low=line)) for line in lines]
    tried = [s for s in splits if min(s[1].total, s[2].total) >= limits.model_min_samples]
    tests = [
        (fisher_exact(simple, hard) * len(tried), line)
        for line, simple, hard in tried
        if hard.rate - simple.rate >= limits.model_min_rise
    ]
    return min((test for test in tests if test[0] <= limits.model_significance), default=None)


def _better_model(
    by_model: dict[str, list[_Trial]], line: int, hard: Tally, limits: DetectorSettings
) -> tuple[str | None, str]:
    tallies = {model: Tally.of(trials, low=line) for model, trials in by_model.items()}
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
