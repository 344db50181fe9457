"""Runs, their executions and attempts, and what they cost."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from forge_assets.code.files import FileMention, FileNames, file_link
from forge_assets.code.tables import File
from forge_assets.delivery.sources.run_records import SliceRecord
from forge_assets.delivery.steps.attempts import AttemptLogs, real_model
from forge_assets.delivery.steps.outline import OutlineDraft, PhaseOutline, SliceOutline
from forge_assets.delivery.steps.plans import CurrentPlan, RenamedPlan
from forge_assets.delivery.steps.recovery import AllRuns
from forge_assets.delivery.steps.run_facts import RunFacts
from forge_assets.delivery.steps.slice_files import touched_files
from forge_assets.delivery.tables import Attempt, CostSample, Execution, Run, RunStatus
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice, Reject, StatusChange, statuses
from forge_assets.model.edges import Edge, link
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row
from forge_assets.model.times import earliest, latest

ROUNDING_USD = 0.0051
"""A run's recorded total is rounded to cents."""


class LoggedCommit(Row):
    """A commit that a run says a slice made."""

    table = "logged_commits"
    slice_id: str
    sha: str
    at: datetime
    source: str
    absorbed: bool
    """It was made during the slice, by anyone."""


@step(
    publishes=(Run, Execution, Attempt, CostSample),
    writes=(PhaseOutline, SliceOutline, LoggedCommit),
    adds=(Edge, FileMention, StatusChange, Reject, Notice),
)
def runs(
    found: AllRuns,
    logs: AttemptLogs,
    plans: list[CurrentPlan],
    renamed: list[RenamedPlan],
    names: FileNames,
    settings: Settings,
) -> Rows:
    """Executions, and the commits that they logged, come in the order that they ended."""
    outline, ended = OutlineDraft(plans, renamed, settings), []
    yield from found.remarks
    for run in found.runs:
        phase = outline.phase(run.plan, run.record.source)
        phase.first_run_at = earliest(phase.first_run_at, run.started_at)
        if phase.path is None:  # with no plan file, the latest run says what the plan holds
            phase.size = run.record.plan_size or phase.size
            for number in run.record.slice_order or []:
                outline.slice(phase, number, run.record.source)
        executions, spent, repeats = [], [], Counter[str]()
        for result in run.results:
            piece = outline.slice(phase, result.slice_id, result.source, result.title)
            piece.domain = result.domain or piece.domain
            at = result.at or run.started_at
            rule = "ledger" if result.origin == "ledger" else "run-log"
            yield link(piece.id, "executed_by", Run.id_of(run.id), at, rule)
            if result.status is None:
                continue
            scope = (piece.planned.scope or outline.plans[phase.id].scope) if piece.planned else []
            paths, rule, confidence = touched_files(names, scope, result, at, settings)
            paths = sorted(set(paths))
            for path in paths:
                file = FileMention(path, at, result.source)
                yield from file_link(piece.id, "touched", file, rule, confidence)
            repeats[piece.id] += 1
            attempts = logs.count(run.id, result)
            execution = _execution(run, piece, result, repeats[piece.id], attempts, paths)
            yield from logs.attempts(run.id, result, execution)
            executions.append(execution)
            ended.append((execution, result))
            spent.append((piece, result, execution.cost_usd))
        spent += [
            (outline.slice(phase, c.slice_id, c.source), c, c.cost_usd) for c in run.loose_costs
        ]
        yield from (samples := _cost_samples(run, spent))
        yield from (link(s.run_id, "produced", s.id, s.occurred_at, "run-log") for s in samples)
        yield (node := _run(phase, run, executions, _known_sum(s.cost_usd for s in samples)))
        yield from statuses(node.id, [(None, "unfinished"), (node.ended_at, node.status)])
    yield from _in_order(ended)
    yield from (*outline.phases.values(), *outline.all_slices())


def _in_order(ended: list[tuple[Execution, SliceRecord]]) -> Rows:
    """The executions and their commits by time, which is what tells a first try."""
    has_failed = set()
    for execution, result in sorted(ended, key=lambda pair: pair[0].occurred_at):
        if execution.status == "failed" or execution.attempts > 1:
            has_failed.add(execution.slice_id)
        execution.first_try = execution.slice_id not in has_failed
        yield execution
        for position, sha in enumerate([result.commit, *(result.absorbed_commits or [])]):
            if sha:
                yield LoggedCommit(
                    execution.slice_id, sha, execution.occurred_at, result.source, position > 0
                )


def _execution(
    run: RunFacts,
    piece: SliceOutline,
    result: SliceRecord,
    repeat: int,
    attempts: int,
    paths: list[str],
) -> Execution:
    used_tokens = result.tokens_in or result.tokens_out or result.premium_requests
    # Work that used tokens was not free, so a cost of zero means that it was not priced.
    worker_cost = None if result.cost_usd == 0 and used_tokens else result.cost_usd
    return Execution(
        id=f"{run.id}:{piece.number}" + (f"#{repeat}" if repeat > 1 else ""),
        run_id=Run.id_of(run.id),
        slice_id=piece.id,
        phase_id=piece.phase_id,
        occurred_at=result.at or run.started_at,
        status="passed" if result.status == "passed" else "failed",
        reason=result.reason if result.status == "failed" else None,
        attempts=attempts,
        first_try=False,  # `_in_order` sets it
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
        file_ids=[*map(File.id_of, paths)],
    )


def _run(
    phase: PhaseOutline, run: RunFacts, executions: list[Execution], cost: float | None
) -> Run:
    record = run.record
    slices_run = max(len(executions), run.slices_run)
    unpriced = slices_run - sum(execution.worker_cost_usd is not None for execution in executions)
    if record.cost_usd and record.cost_usd > (cost or 0) + ROUNDING_USD:
        cost, unpriced = record.cost_usd, 0  # the total holds what the slices no longer show
    workers = Counter(execution.worker for execution in executions if execution.worker)
    return Run(
        id=Run.id_of(run.id),
        name=run.id,
        title=f"Run of {phase.plan}",
        occurred_at=run.started_at,
        source=record.source,
        phase_id=phase.id,
        status=_status(run, executions),
        operator=record.operator,
        worker=max(sorted(workers), key=workers.__getitem__, default=None),
        recovered=run.recovered,
        ended_at=latest(run.started_at, record.ended_at, *(e.occurred_at for e in executions)),
        slices_run=slices_run + len({sample.slice_id for sample in run.loose_costs}),
        unpriced_slices=unpriced,
        duration_ms=record.duration_ms or sum(e.duration_ms or 0 for e in executions) or None,
        cost_usd=cost,
    )


def _status(run: RunFacts, executions: list[Execution]) -> RunStatus:
    if run.aborted or run.record.status == "approval-rejected":
        return "aborted"
    if run.record.ended_at is None:
        return "unfinished"
    last_status = {execution.slice_id: execution.status for execution in executions}
    return "failed" if "failed" in (run.record.status, *last_status.values()) else "completed"


def _cost_samples(
    run: RunFacts, spent: list[tuple[SliceOutline, SliceRecord, float | None]]
) -> list[CostSample]:
    samples: dict[str, CostSample] = {}
    for piece, result, cost in spent:
        earlier = samples.get(piece.id)
        samples[piece.id] = CostSample(
            id=CostSample.id_of(f"{run.id}:{piece.number}"),
            name=f"{run.id}:{piece.number}",
            title=f"Cost of slice {piece.number}",
            occurred_at=result.at,
            source=result.source,
            run_id=Run.id_of(run.id),
            slice_id=piece.id,
            model=real_model(result.model),
            cost_usd=_known_sum([cost, earlier.cost_usd if earlier else None]),
        )
    return list(samples.values())


def _known_sum(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 6) if known else None
