"""Reads drift reports, which are JSON Lines under either file name."""

from collections.abc import Iterator
from contextlib import suppress

from forge_assets.delivery.tables import DriftReport, Violation
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import BadRecordError, Source, files_in


class DriftRecord(DriftReport):
    """A report as the archive holds it."""


def _report(record: Record) -> Iterator[DriftRecord]:
    violations = record.get("violations")
    yield DriftRecord(
        required(record.time("timestamp"), "timestamp"),
        required(record.number("score", high=100), "score"),
        len(violations) if isinstance(violations, list) else None,
        record.file.name,
        [*_broken(record, violations)] if isinstance(violations, list) else None,
    )


def _broken(report: Record, violations: list[object]) -> Iterator[Violation]:
    for value in violations:
        with suppress(BadRecordError):  # an odd one must not cost the report its score
            each = Record(value, report.file, report.line)
            path = next(iter(each.paths("file")), None)
            yield Violation(each.text("rule"), path, each.count("line"), each.text("description"))


_read = each_record(_report, may_be_empty=True)

SOURCE = Source(
    name="drift",
    doc="Drift scores, and the violations behind them.",
    tables=(DriftRecord,),
    find=files_in(".forge", {"drift-history.json": _read, "drift-history.jsonl": _read}),
    module=__name__,
)
