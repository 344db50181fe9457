"""Runs, their executions and attempts, and what they cost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from forge_assets.delivery.sources.slice_logs import AttemptRecord
from forge_assets.delivery.sources.slice_results import SliceRecord
from forge_assets.delivery.steps.attempts import AttemptLogs, real_model
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.recovery import all_runs
from forge_assets.delivery.steps.run_facts import RunFacts
from forge_assets.delivery.steps.slice_files import touched_files
from forge_assets.delivery.tables import CostSample, Execution, Phase, Run, RunStatus, Slice
from forge_assets.graph.builder import GraphBuilder, earliest, latest

ROUNDING_USD = 0.0051
"""A run's recorded total is rounded to cents."""


@dataclass(frozen=True)
class Outcome:
    """An execution, with the slice and the record that it came from."""

    execution: Execution
    piece: Slice
    result: SliceRecord


def link_runs(catalog: Catalog) -> list[Outcome]:
    """Add every run, and return the executions in the order that they ended."""
    graph = catalog.graph
    logs = AttemptLogs(graph.read(AttemptRecord))
    outcomes: list[Outcome] = []
    for run in all_runs(graph):
        phase = catalog.phase(run.plan, run.record.source)
        phase.started_at = earliest(phase.started_at, run.started_at)
        if phase.path is None:  # with no plan file, the latest run says what the plan holds
            phase.slice_count = run.record.plan_size or phase.slice_count
            for number in run.record.slice_order or []:
                catalog.slice(phase, number, run.record.source)
        finished = list(_outcomes(catalog, phase, run, logs))
        cost = _known_sum(s.cost_usd for s in _cost_samples(catalog, phase, run, finished))
        _add_run(graph, phase, run, [outcome.execution for outcome in finished], cost)
        outcomes += finished
    outcomes.sort(key=lambda outcome: outcome.execution.occurred_at)
    has_failed = set()
    for execution in (outcome.execution for outcome in outcomes):
        if execution.status == "failed" or execution.attempts > 1:
            has_failed.add(execution.slice_id)
        execution.first_try = execution.slice_id not in has_failed
    return outcomes


def _outcomes(
    catalog: Catalog, phase: Phase, run: RunFacts, logs: AttemptLogs
) -> Iterable[Outcome]:
    repeats = Counter[str]()
    for result in run.results:
        piece = catalog.slice(phase, result.slice_id, result.source, result.title)
        piece.domain = result.domain or piece.domain
        at = result.at or run.started_at
        rule = "ledger" if result.origin == "ledger" else "run-log"
        catalog.graph.link(piece.id, "executed_by", f"Run:{run.id}", at, rule)
        if result.status is None:
            continue
        repeats[piece.id] += 1
        counter = f"#{repeats[piece.id]}" if repeats[piece.id] > 1 else ""
        used_tokens = result.tokens_in or result.tokens_out or result.premium_requests
        worker_cost = None if result.cost_usd == 0 and used_tokens else result.cost_usd
        execution = Execution(
            id=f"{run.id}:{piece.number}{counter}",
            run_id=f"Run:{run.id}",
            slice_id=piece.id,
            phase_id=phase.id,
            occurred_at=at,
            status="passed" if result.status == "passed" else "failed",
            reason=result.reason if result.status == "failed" else None,
            attempts=logs.count(run.id, result),
            first_try=False,
            worker=result.worker,
            model=real_model(result.model),
            complexity=result.complexity or piece.complexity,
            duration_ms=result.duration_ms,
            tokens_in=result.tokens_in,
            tokens_out=result.tokens_out,
            premium_requests=result.premium_requests,
            worker_cost_usd=worker_cost,
            reviewer_cost_usd=result.reviewer_cost_usd,
            cost_usd=_known_sum([worker_cost, result.reviewer_cost_usd or None]),
            file_ids=touched_files(catalog, piece, result, at),
        )
        for attempt in logs.attempts(run.id, result, execution):
            catalog.graph.add(attempt)
        yield Outcome(catalog.graph.add(execution), piece, result)


def _add_run(
    graph: GraphBuilder,
    phase: Phase,
    run: RunFacts,
    executions: list[Execution],
    cost: float | None,
) -> None:
    record = run.record
    slices_run = max(len(executions), run.slices_run)
    unpriced = slices_run - sum(execution.worker_cost_usd is not None for execution in executions)
    if record.cost_usd and record.cost_usd > (cost or 0) + ROUNDING_USD:
        cost, unpriced = record.cost_usd, 0  # the total holds what the slices no longer show
    workers = Counter(execution.worker for execution in executions if execution.worker)
    status = _status(run, executions)
    last_sign = latest(run.started_at, record.ended_at, *(e.occurred_at for e in executions))
    node = Run(
        id=f"Run:{run.id}",
        name=run.id,
        title=f"Run of {phase.plan}",
        occurred_at=run.started_at,
        source=record.source,
        phase_id=phase.id,
        status=status,
        operator=record.operator,
        worker=max(sorted(workers), key=workers.__getitem__, default=None),
        recovered=run.recovered,
        ended_at=last_sign,
        slices_run=slices_run + len({sample.slice_id for sample in run.loose_costs}),
        unpriced_slices=unpriced,
        duration_ms=record.duration_ms or sum(e.duration_ms or 0 for e in executions) or None,
        cost_usd=cost,
    )
    graph.add(node)
    graph.statuses(node.id, [(None, "unfinished"), (last_sign, status)])


def _status(run: RunFacts, executions: list[Execution]) -> RunStatus:
    if run.aborted or run.record.status == "approval-rejected":
        return "aborted"
    if run.record.ended_at is None:
        return "unfinished"
    last_status = {execution.slice_id: execution.status for execution in executions}
    return "failed" if "failed" in (run.record.status, *last_status.values()) else "completed"


def _cost_samples(
    catalog: Catalog, phase: Phase, run: RunFacts, outcomes: list[Outcome]
) -> list[CostSample]:
    spent = [(o.piece, o.result, o.execution.cost_usd) for o in outcomes]
    spent += [(catalog.slice(phase, c.slice_id, c.source), c, c.cost_usd) for c in run.loose_costs]
    samples: dict[str, CostSample] = {}
    for piece, result, cost in spent:
        earlier = samples.get(piece.id)
        samples[piece.id] = CostSample(
            id=f"CostSample:{run.id}:{piece.number}",
            name=f"{run.id}:{piece.number}",
            title=f"Cost of slice {piece.number}",
            occurred_at=result.at,
            source=result.source,
            run_id=f"Run:{run.id}",
            slice_id=piece.id,
            model=real_model(result.model),
            cost_usd=_known_sum([cost, earlier.cost_usd if earlier else None]),
        )
    for sample in samples.values():
        catalog.graph.add(sample)
        catalog.graph.link(sample.run_id, "produced", sample.id, sample.occurred_at, "run-log")
    return list(samples.values())


def _known_sum(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 6) if known else None
