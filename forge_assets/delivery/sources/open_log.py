"""Reads the open log format, through which any runner can feed the graph."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from forge_assets.delivery.sources.run_events import RunRecord, event_rows, plan_of
from forge_assets.delivery.sources.slice_results import SliceRecord
from forge_assets.delivery.sources.versions import Version
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.table import Row
from forge_assets.model.times import run_stamp

_READ = re.compile(r"run-(started|completed|aborted)|slice-(started|completed|failed|escalated)")
_SKIPPED = re.compile(r"slice-model-routed|self-repair-missed|snapshot-janitor|(quorum|skill)-.*")


class CostRecord(Version):
    """What a slice, or a whole run, cost."""

    table = "cost_records"
    key = ("run_id", "plan", "slice_id", "at", "model", "cost_usd", "repeat")
    run_id: str | None
    plan: str | None
    slice_id: str | None
    at: datetime
    source: str
    model: str | None
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float
    repeat: int | None = None
    """How many samples just like it come earlier in its file, if any do."""


def read_open_events(file: SourceFile) -> Iterator[Row]:
    started: dict[str | None, str] = {}  # the last run started: of each plan, and of any

    def parse(envelope: Record) -> Iterator[Row]:
        event = Record(envelope.raw | envelope.child("data").raw, file, envelope.line)
        kind = required(envelope.word("type", "event"), "type")
        if _SKIPPED.fullmatch(kind):
            return
        if not _READ.fullmatch(kind):
            raise BadRecordError("type is not an event of the open log format")
        at = required(event.time("timestamp"), "timestamp")
        plan, run_id = plan_of(event), event.name("runId")
        if kind == "run-started":
            run_id = run_id or f"{run_stamp(at)}_{required(plan, 'plan')}"
            started[None] = started[plan] = run_id
        run_id = (
            run_id or started.get(plan) or f"{file.path.stem}_{required(plan, 'plan or runId')}"
        )
        for row in event_rows(run_id, kind, at, event):
            if isinstance(row, SliceRecord):
                row.exact_attempts = True
            yield row
        if plan:
            yield RunRecord(run_id, "open-event", file.name, plan=plan)

    yield from each_record(parse, may_be_empty=True)(file)


def read_costs(file: SourceFile) -> Iterator[Row]:
    earlier = Counter[str]()

    def parse(record: Record) -> Iterator[Row]:
        sample = _cost_record(record)
        mark = sample.mark
        sample.repeat = earlier[mark] or None
        earlier[mark] += 1
        yield sample

    yield from each_record(parse)(file)


def _cost_record(record: Record) -> CostRecord:
    run_id, plan, tokens = record.name("runId"), plan_of(record), record.child("tokens")
    required(run_id or plan, "runId or plan")
    return CostRecord(
        run_id,
        plan,
        record.name("sliceId", "slice"),
        required(record.time("timestamp", "date"), "timestamp"),
        record.file.name,
        model=record.text("model"),
        tokens_in=record.count("tokens_in") or tokens.count("tokens_in"),
        tokens_out=record.count("tokens_out") or tokens.count("tokens_out"),
        cost_usd=required(record.number("cost_usd", "total_cost_usd"), "cost_usd"),
    )
