"""Joins the open format's cost samples to runs. A cost that an event gave is not added again."""

from collections.abc import Iterator
from datetime import timedelta
from operator import attrgetter

from forge_assets.delivery.sources.costs import CostRecord
from forge_assets.delivery.sources.run_records import RunRecord, SliceRecord
from forge_assets.delivery.sources.versions import last_written
from forge_assets.delivery.steps.run_facts import RunFacts, merged, recast, unnamed_run
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.paths import slice_key
from forge_assets.model.table import grouped

NEAR = timedelta(hours=6)
"""How far in time a sample with no run id may be from the run that it is about."""


def join_cost_records(
    records: list[CostRecord], by_plan: dict[str, list[RunFacts]]
) -> Iterator[Notice]:
    by_id = {run.id: run for runs in by_plan.values() for run in runs}
    sampled: set[tuple[str, str]] = set()
    for record in sorted(_corrected(records), key=lambda record: record.at):
        plan = record.plan or ""
        runs = by_plan[plan.lower()]
        run = by_id.get(record.run_id) if record.run_id else _nearest(record, runs)
        if run is None and not plan:
            message = f"The run {record.run_id} resolves to nothing. Give a plan."
            yield Notice(record.source, message)
            continue
        if run is None:
            run = unnamed_run(plan, record.at, record.at, record.source, runs, record.run_id)
            by_id[run.id], run.recovered = run, False
        if record.slice_id is None:
            total = RunRecord(run.id, "cost", record.source, cost_usd=record.cost_usd)
            run.record = merged([run.record, total])
        else:
            _join_slice(record, run, sampled)


def _corrected(records: list[CostRecord]) -> list[CostRecord]:
    """What a file last said about a slice at one time replaces what it said before."""
    groups = grouped(records, attrgetter("source", "run_id", "plan", "slice_id", "at"))
    return [record for versions in groups.values() for record in last_written(versions)]


def _nearest(record: CostRecord, runs: list[RunFacts]) -> RunFacts | None:
    def gap(run: RunFacts) -> timedelta:
        times = [result.at for result in _results(record, run) if result.at]
        return min(abs(at - record.at) for at in times or [run.record.ended_at or run.started_at])

    return min((run for run in runs if gap(run) <= NEAR), key=gap, default=None)


def _results(record: CostRecord, run: RunFacts) -> list[SliceRecord]:
    key = slice_key(record.slice_id or "")
    return [result for result in run.results if result.status and slice_key(result.slice_id) == key]


def _join_slice(record: CostRecord, run: RunFacts, sampled: set[tuple[str, str]]) -> None:
    sample = recast(record, SliceRecord, run_id=run.id, origin="cost")
    if not (results := _results(record, run)):
        run.loose_costs.append(sample)
        return
    result = min(results, key=lambda result: abs((result.at or record.at) - record.at))
    joined = run.results[run.results.index(result)] = merged([result, sample])
    # A cost that an event gave stands. Without one, the slice's samples add up.
    key = run.id, slice_key(sample.slice_id)
    if result.cost_usd is None or key in sampled:
        joined.cost_usd = (result.cost_usd or 0) + record.cost_usd
        sampled.add(key)
