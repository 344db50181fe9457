"""Reads drift reports, which are JSON Lines under either file name."""

from collections.abc import Iterator

from forge_assets.model.delivery import DriftReport
from forge_assets.sources.base import Source, files_in
from forge_assets.sources.records import Record, each_record, required


def _report(record: Record) -> Iterator[DriftReport]:
    violations = record.get("violations")
    yield DriftReport(
        required(record.time("timestamp"), "timestamp"),
        required(record.number("score", high=100), "score"),
        len(violations) if isinstance(violations, list) else None,
        record.file.name,
    )


_read = each_record(_report, may_be_empty=True)

SOURCE = Source(
    name="drift",
    doc="Drift scores.",
    tables=(DriftReport,),
    find=files_in(".forge", {"drift-history.json": _read, "drift-history.jsonl": _read}),
)
