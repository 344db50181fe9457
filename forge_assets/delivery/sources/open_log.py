"""Reads the open log format's events, through which any runner can feed the graph."""

from collections.abc import Iterator

from forge_assets.delivery.sources.run_events import event_rows
from forge_assets.delivery.sources.run_records import RunRecord, SliceRecord, plan_of
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import BadFieldError, SourceFile
from forge_assets.model.table import Row
from forge_assets.model.times import run_stamp
from forge_assets.text.patterns import lazy

_READ = lazy(r"run-(started|completed|aborted)|slice-(started|completed|failed|escalated)")
_SKIPPED = lazy(r"slice-model-routed|self-repair-missed|snapshot-janitor|(quorum|skill)-.*")


def read_open_events(file: SourceFile) -> Iterator[Row]:
    started: dict[str | None, str] = {}  # the last run started: of each plan, and of any

    def parse(envelope: Record) -> Iterator[Row]:
        event = Record(envelope.raw | envelope.child("data").raw, file, envelope.line)
        kind = required(envelope.word("type", "event"), "type")
        if _SKIPPED.fullmatch(kind):
            return
        if not _READ.fullmatch(kind):
            raise BadFieldError("type is not an event of the open log format")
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
