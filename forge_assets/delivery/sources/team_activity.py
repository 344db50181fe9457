"""Reads the team activity ledger, the only one that keeps a pruned run's id."""

from collections.abc import Iterator

from forge_assets.delivery.sources.run_records import RunRecord, plan_of
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, files_in


def _activity(record: Record) -> Iterator[RunRecord]:
    name = (record.text("operator") or "").partition("<")[0]  # the address is not kept
    yield RunRecord(
        required(record.name("run_id"), "run_id"),
        "activity",
        record.file.name,
        plan=plan_of(record),
        ended_at=required(record.time("timestamp"), "timestamp"),
        status=record.word("status"),
        plan_size=record.count("slice_count", high=100_000),
        duration_ms=record.count("duration_ms"),
        cost_usd=record.number("cost_usd"),
        operator=name.strip() or None,
    )


SOURCE = Source(
    name="team_activity",
    doc="Who ran what: one record per finished run, kept after the run is pruned.",
    tables=(RunRecord,),
    find=files_in(".forge", {"team-activity.jsonl": each_record(_activity, may_be_empty=True)}),
    module=__name__,
    folder=".forge/team-activity",
)
