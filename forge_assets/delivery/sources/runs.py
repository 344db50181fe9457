"""Reads Plan Forge's run folders."""

from collections.abc import Iterator

from forge_assets.delivery.sources.open_log import read_open_events
from forge_assets.delivery.sources.run_events import (
    read_events,
    run_start,
    run_summary,
    slice_result,
)
from forge_assets.delivery.sources.run_records import (
    RUN_TABLES,
    RunRecord,
    SliceRecord,
    plan_of,
    slice_id_of,
    slice_status,
)
from forge_assets.delivery.sources.slice_logs import read_slice_log
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, files_in
from forge_assets.model.table import Row


def _run_id(record: Record) -> str:
    """A run's own files do not hold its id: it is the name of their folder."""
    return record.file.name.split("/")[-2]


def _start(record: Record) -> Iterator[Row]:
    yield run_start(record, _run_id(record), "start")


def _summary(record: Record) -> Iterator[Row]:
    return run_summary(record, _run_id(record), "summary")


def _result(record: Record) -> Iterator[Row]:
    yield slice_result(record, _run_id(record), "file", slice_status(record))


def _orphans(record: Record) -> Iterator[Row]:
    slice_id, files = slice_id_of(record, "sliceNumber"), record.paths("files")
    yield SliceRecord(_run_id(record), slice_id, "orphans", record.file.name, orphans=files)


def _index_entry(record: Record) -> Iterator[Row]:
    yield RunRecord(
        required(record.name("runId", "dir"), "runId"),
        "index",
        record.file.name,
        plan=plan_of(record),
        started_at=record.time("startTime"),
        ended_at=record.time("endTime"),
        status=record.word("status"),
    )


SOURCE = Source(
    name="runs",
    doc="Run folders (events, results, attempt logs, orphans) and open-format event logs.",
    tables=RUN_TABLES,
    find=files_in(
        ".forge/runs",
        {
            "*/events.log": read_events,
            "*/run.json": each_record(_start),
            "*/summary.json": each_record(_summary),
            "*/slice-*-log.txt": read_slice_log,
            "*/slice-*-*.json": None,  # quorum notes and the like are not results
            "*/slice-*.json": each_record(_result),
            "*/orphans-slice-*.json": each_record(_orphans),
            "index.jsonl": each_record(_index_entry, may_be_empty=True),
            "*.jsonl": read_open_events,
        },
    ),
    module=__name__,
    steady=True,
    folder=".forge/runs/",
)
