"""Reads the events of a run, and the run-level records that they repeat."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from forge_assets.delivery.sources.slice_logs import AttemptRecord
from forge_assets.delivery.sources.slice_results import (
    SliceRecord,
    slice_id_of,
    slice_result,
    slice_status,
)
from forge_assets.engine.records import Record, decode_json, guarded, read_time, required
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import plan_name
from forge_assets.model.table import Row
from forge_assets.text.patterns import lazy

_EVENT = lazy(r"\[([^\]]{1,100})\]\s*([\w.:-]{1,100}?)\s*:\s*(?=[{\[]|null|$)")


class RunRecord(Row):
    """What one record says about a run. Linking merges the versions."""

    table = "run_records"
    key = ("run_id", "origin")
    run_id: str
    origin: str
    source: str
    plan: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    status: str | None = None
    plan_size: int | None = None
    slice_order: list[str] | None = None
    duration_ms: int | None = None
    cost_usd: float | None = None
    reviewer_cost_usd: float | None = None
    operator: str | None = None


def plan_of(record: Record) -> str | None:
    return plan_name(record.name("plan", "phase") or "") or None


def run_start(start: Record, run_id: str, origin: str, at: datetime | None = None) -> RunRecord:
    return RunRecord(
        run_id,
        origin,
        start.file.name,
        plan=plan_of(start),
        started_at=required(start.time("startTime") or at, "startTime"),
        plan_size=start.count("sliceCount", high=100_000),
        slice_order=start.names("executionOrder") or None,
    )


def run_summary(
    summary: Record, run_id: str, origin: str, at: datetime | None = None
) -> Iterator[Row]:
    cost = summary.child("cost")
    yield RunRecord(
        run_id,
        origin,
        summary.file.name,
        plan=plan_of(summary),
        started_at=summary.time("startTime"),
        ended_at=required(summary.time("endTime") or at, "endTime"),
        status=summary.word("status"),
        plan_size=summary.count("sliceCount", high=100_000),
        duration_ms=summary.count("totalDuration"),
        cost_usd=cost.number("total_cost_usd"),
        reviewer_cost_usd=cost.number("total_reviewer_cost_usd"),
    )

    def result(record: Record) -> Iterator[Row]:
        yield slice_result(record, run_id, "summary", required(slice_status(record), "status"))

    for record in summary.children("sliceResults"):
        yield from guarded(result, record.raw, summary.file, summary.line)
    for entry in cost.children("by_slice"):  # older logs have a slice's cost only here
        usd = entry.number("cost_usd")
        yield SliceRecord(run_id, slice_id_of(entry), "cost", summary.file.name, cost_usd=usd)


def event_rows(run_id: str, kind: str, at: datetime, event: Record) -> Iterator[Row]:
    source = event.file.name
    match kind:
        case "run-started":
            yield run_start(event, run_id, "start-event", at)
        case "run-completed":
            yield from run_summary(event, run_id, "end-event", at)
        case "run-aborted":
            yield RunRecord(run_id, "abort-event", source, ended_at=at, status="aborted")
        case "slice-started":
            yield slice_result(event, run_id, "started", None, at)
        case "slice-completed" | "slice-failed":
            implied = "passed" if kind == "slice-completed" else "failed"
            yield slice_result(event, run_id, "event", slice_status(event) or implied, at)
        case "slice-escalated":
            number = event.count("attempt", high=1000) or 1
            model = event.text("fromModel")
            yield AttemptRecord(run_id, slice_id_of(event), number, "event", source, model)


def read_events(file: SourceFile) -> Iterator[Row]:
    run_id = file.name.split("/")[-2]
    for line, text in enumerate(file.text().split("\n"), 1):
        text = text.strip(" \t\ufeff\0")
        if not text:
            continue
        try:
            head = _EVENT.match(text)
            if head is None:
                raise BadRecordError(
                    "the line is not `[time] type: {json}`; it may be half written"
                )
            at = read_time(head[1], "the event's time")
            payload, end = decode_json(text, head.end())
            if end < len(text):
                raise BadRecordError("the line goes on after its JSON")
        except BadRecordError as error:
            file.reject(line, error)
        else:
            kind = head[2].lower().replace("_", "-")
            yield from guarded(partial(event_rows, run_id, kind, at), payload, file, line)
