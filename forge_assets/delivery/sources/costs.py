"""Reads the open log format's cost samples."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from forge_assets.delivery.sources.run_records import plan_of
from forge_assets.delivery.sources.versions import Version, versioned
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, SourceFile, files_in
from forge_assets.model.table import Row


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


@versioned
def _read(file: SourceFile) -> Iterator[Row]:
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


SOURCE = Source(
    name="costs",
    doc="Cost samples in the open log format.",
    tables=(CostRecord,),
    find=files_in(".forge/cost", {"*.json": _read, "*.jsonl": _read}),
    module=__name__,
)
