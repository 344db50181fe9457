"""Reads the ledgers that outlive pruning. None of them holds a run id."""

from collections.abc import Iterator
from datetime import datetime

from forge_assets.delivery.sources.run_records import plan_of, slice_id_of, slice_status
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, SourceFile, files_in
from forge_assets.model.paths import plan_name
from forge_assets.model.table import Row
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import preview


class CostEntry(Row):
    """One finished run, from `cost-history.json`."""

    table = "cost_entries"
    key = ("plan", "ended_at")
    plan: str
    ended_at: datetime
    source: str
    status: str | None
    plan_size: int | None
    slices_run: int | None
    models: list[str]
    tokens: int
    duration_ms: int | None
    cost_usd: float | None


class PerformanceEntry(Row):
    """One slice execution, from `model-performance.json`."""

    table = "performance_entries"
    key = ("plan", "slice_id", "ended_at")
    plan: str
    slice_id: str
    ended_at: datetime
    source: str
    title: str | None
    model: str | None
    status: str
    attempts: int | None
    duration_ms: int | None
    cost_usd: float | None


class Postmortem(Row):
    """One finished run's main cause of failure."""

    table = "postmortems"
    key = ("plan", "created_at")
    plan: str
    created_at: datetime
    source: str
    top_failure: str | None


def _cost_entry(record: Record) -> Iterator[Row]:
    by_model = record.child("by_model")
    yield CostEntry(
        required(plan_of(record), "plan"),
        required(record.time("date"), "date"),
        record.file.name,
        status=record.word("status"),
        plan_size=record.count("sliceCount", high=100_000),
        slices_run=sum(by_model.child(m).count("slices", high=1e5) or 0 for m in by_model.raw)
        or None,
        models=[preview(model, 200) for model in by_model.raw],
        tokens=(record.count("total_tokens_in") or 0) + (record.count("total_tokens_out") or 0),
        duration_ms=record.count("duration_ms"),
        cost_usd=record.number("total_cost_usd"),
    )


def _performance_entry(record: Record) -> Iterator[Row]:
    yield PerformanceEntry(
        required(plan_of(record), "plan"),
        slice_id_of(record),
        required(record.time("date"), "date"),
        record.file.name,
        title=record.text("sliceTitle"),
        model=record.text("model"),
        status=slice_status(record),
        attempts=record.count("attempts", high=1000),
        duration_ms=record.count("duration_ms") or None,
        cost_usd=record.number("cost_usd"),
    )


def _postmortem(record: Record) -> Iterator[Row]:
    yield Postmortem(
        plan_name(required(record.name("planBasename"), "planBasename")),
        required(record.time("createdAt"), "createdAt"),
        record.file.name,
        top_failure=record.text("topFailureReason"),
    )


_find_ledgers = files_in(
    ".forge",
    {
        "cost-history.json": each_record(_cost_entry),
        "model-performance.json": each_record(_performance_entry),
    },
)
_find_postmortems = files_in(".forge/plans", {"*/postmortem-*.json": each_record(_postmortem)})


def _find(workspace: Workspace) -> list[SourceFile]:
    return [*_find_ledgers(workspace), *_find_postmortems(workspace)]


SOURCE = Source(
    name="ledgers",
    doc="Cost history, model performance and postmortems, which outlive pruned runs.",
    tables=(CostEntry, PerformanceEntry, Postmortem),
    find=_find,
    module=__name__,
    steady=True,
)
