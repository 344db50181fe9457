"""Joins the ledgers to runs by plan and time, and so recovers the runs that were pruned."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Annotated

from forge_assets.delivery.sources.costs import CostRecord
from forge_assets.delivery.sources.ledgers import CostEntry, PerformanceEntry, Postmortem
from forge_assets.delivery.sources.run_records import RunRecord, SliceRecord
from forge_assets.delivery.sources.runs import SOURCE
from forge_assets.delivery.steps.cost_records import join_cost_records
from forge_assets.delivery.steps.run_facts import (
    RunFacts,
    date_results,
    elapsed,
    logged_runs,
    merged,
    recast,
    unnamed_run,
)
from forge_assets.engine.source import ReadFile
from forge_assets.model.bookkeeping import Reject
from forge_assets.model.paths import slice_key
from forge_assets.model.table import Row
from forge_assets.text.patterns import lazy

SAME_MOMENT = timedelta(seconds=5)
SAME_EXECUTION = timedelta(minutes=1)
OVERHEAD = timedelta(minutes=10)
"""The most that a run is taken to spend outside its slices."""
DRY_RUN = "dry-run"
_NOT_A_COMMAND = lazy(r"worker|unknown|scope-escape|deletion-inversion|\w*error\b", re.I)


class AllRuns:
    """Every real run, oldest first, and what could not be placed."""

    def __init__(
        self,
        records: list[RunRecord],
        results: list[SliceRecord],
        costs: list[CostEntry],
        performance: list[PerformanceEntry],
        postmortems: list[Postmortem],
        samples: list[CostRecord],
        files: Annotated[list[ReadFile], SOURCE],
    ) -> None:
        self.remarks: list[Row] = []
        by_plan: dict[str, list[RunFacts]] = defaultdict(list)
        for logged in logged_runs(records, results):
            if not isinstance(logged, Reject):
                by_plan[logged.plan.lower()].append(logged)
            elif any(file.name == logged.file for file in files):
                self.remarks.append(logged)
        for cost in costs:
            _join_cost(cost, by_plan[cost.plan.lower()])
        for entry in sorted(performance, key=lambda entry: entry.ended_at):
            _join_performance(entry, by_plan[entry.plan.lower()])
        for postmortem in postmortems:
            _join_postmortem(postmortem, by_plan[postmortem.plan.lower()])
        self.remarks += join_cost_records(samples, by_plan)
        runs = [run for runs in by_plan.values() for run in runs]
        for run in runs:
            real = [r for r in run.results if DRY_RUN not in (r.worker, r.model)]
            run.dry |= len(real) < len(run.results) and not any(result.status for result in real)
            run.results = real
            date_results(run)
        self.runs = [run for run in runs if not run.dry]
        self.runs.sort(key=lambda run: (run.started_at, run.id))


def _run_ending_at(moment: datetime, runs: list[RunFacts]) -> RunFacts | None:
    gaps = [(abs(run.record.ended_at - moment), run) for run in runs if run.record.ended_at]
    gap, run = min(gaps, key=lambda pair: pair[0], default=(timedelta.max, None))
    return run if gap <= SAME_MOMENT else None


def _earliest_start(end: datetime, duration_ms: int | None) -> datetime:
    return end - elapsed(duration_ms) - OVERHEAD


def _join_cost(cost: CostEntry, runs: list[RunFacts]) -> None:
    """Give a ledger entry to the run that ended then, else to an open one, else to a new one."""
    start = _earliest_start(cost.ended_at, cost.duration_ms)
    open_runs = [
        r for r in runs if not r.record.ended_at and start <= r.started_at <= cost.ended_at
    ]
    run = _run_ending_at(cost.ended_at, runs) or (open_runs[-1] if open_runs else None)
    if run is None:
        earlier_ends = [r.record.ended_at for r in runs if r.record.ended_at]
        start = max([start + OVERHEAD, *(end for end in earlier_ends if end < cost.ended_at)])
        run = unnamed_run(cost.plan, start, cost.ended_at, cost.source, runs)
    run.record = merged([run.record, recast(cost, RunRecord, run_id=run.id, origin="ledger")])
    run.slices_run = cost.slices_run or 0
    run.dry = cost.models == [DRY_RUN]


def _join_performance(entry: PerformanceEntry, runs: list[RunFacts]) -> None:
    """Merge a ledger entry into its slice's result, or else add it to a run as a result."""
    if entry.status == "skipped":
        return
    result = recast(entry, SliceRecord, run_id="", origin="ledger", at=entry.ended_at)
    if not entry.cost_usd and entry.model != "human":
        result.cost_usd = None  # the ledger writes zero for a cost that was never measured
    candidates = sorted((r for r in runs if _could_hold(r, entry)), key=lambda r: r.started_at)
    for run in reversed(candidates):  # runs of one plan can overlap
        for index, known in enumerate(run.results):
            if slice_key(known.slice_id) == slice_key(entry.slice_id) and _same(known, entry):
                run.results[index] = merged([known, result] if known.status else [result, known])
                return
    if not candidates or any(r.slice_id == entry.slice_id for r in candidates[-1].results):
        start = entry.ended_at - elapsed(entry.duration_ms)
        candidates = [unnamed_run(entry.plan, start, entry.ended_at, entry.source, runs)]
    candidates[-1].results.append(result)


def _could_hold(run: RunFacts, entry: PerformanceEntry) -> bool:
    """Whether a run was going, or may have been, when a slice ended."""
    if run.record.ended_at:
        guessed = OVERHEAD if run.record.origin == "ledger" and not run.results else timedelta(0)
        return run.started_at - guessed <= entry.ended_at <= run.record.ended_at + SAME_MOMENT
    last_sign = max([run.started_at, *(result.at for result in run.results if result.at)])
    alive = last_sign >= _earliest_start(entry.ended_at, entry.duration_ms)
    return run.started_at <= entry.ended_at and (alive or any(not r.at for r in run.results))


def _same(known: SliceRecord, entry: PerformanceEntry) -> bool:
    if known.at is None or known.status is None:
        return True
    return abs(known.at - entry.ended_at) <= SAME_EXECUTION and known.status == entry.status


def _join_postmortem(postmortem: Postmortem, runs: list[RunFacts]) -> None:
    """A pruned run's gate command survives only as its postmortem's top failure."""
    run = _run_ending_at(postmortem.created_at, runs)
    failed = [result for result in run.results if result.status == "failed"] if run else []
    if postmortem.top_failure and len(failed) == 1 and failed[0].origin == "ledger":
        reason = postmortem.top_failure.removeprefix("validation gate failed:").strip()
        failed[0].reason = reason
        failed[0].failed_command = None if _NOT_A_COMMAND.match(reason) else reason
