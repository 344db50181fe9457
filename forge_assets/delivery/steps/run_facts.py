"""Merges the many records of a run into one account, so that nothing is counted twice."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import Struct, field
from msgspec.structs import asdict, astuple

from forge_assets.delivery.sources.run_records import RunRecord, SliceRecord
from forge_assets.model.bookkeeping import Reject
from forge_assets.model.paths import slice_key
from forge_assets.model.table import R, Row, grouped
from forge_assets.model.times import earliest, parse_time, run_stamp
from forge_assets.text.patterns import lazy

# The most trusted origin first.
_RUN_ORIGINS = ("summary", "end-event", "start", "start-event", "index", "activity", "abort-event")
_SLICE_ORIGINS = ("event", "summary", "file", "orphans", "cost", "started")
_STAMP = lazy(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3}Z)_(.+)")


class RunFacts(Struct):
    id: str
    plan: str
    record: RunRecord
    started_at: datetime
    recovered: bool
    aborted: bool = False
    results: list[SliceRecord] = field(default_factory=list)
    """One for each time that a slice was started. The status is None if it never ended."""
    loose_costs: list[SliceRecord] = field(default_factory=list)
    """Cost samples for slices that have no result."""
    slices_run: int = 0
    dry: bool = False


def merged(rows: Sequence[R]) -> R:
    """One row with each field's first known value."""
    values = list(astuple(rows[0]))
    for row in rows[1:]:
        pairs = zip(values, astuple(row), strict=True)
        values = [new if old is None else old for old, new in pairs]
    return type(rows[0])(*values)


def recast(row: Row, table: type[R], **values: object) -> R:
    """A row of another table, from `values` and the fields that the two have by the same name."""
    shared = {name: value for name, value in asdict(row).items() if name in table.__struct_fields__}
    return table(**shared | values)


def logged_runs(
    run_records: list[RunRecord], slice_records: list[SliceRecord]
) -> list[RunFacts | Reject]:
    """Every run that some record gives an id."""
    records = grouped(run_records, lambda record: record.run_id)
    results = grouped(slice_records, lambda result: result.run_id)
    return [_run(i, records[i], results[i]) for i in sorted({*records, *results})]


def _run(run_id: str, records: list[RunRecord], results: list[SliceRecord]) -> RunFacts | Reject:
    records.sort(key=lambda record: _rank(record.origin, _RUN_ORIGINS))
    record = merged(records or [RunRecord(run_id, "", results[0].source)])
    stamp, started_at = _STAMP.fullmatch(run_id), record.started_at
    if stamp and not started_at:
        with suppress(ValueError):
            started_at = parse_time("{}:{}:{}.{}".format(*stamp.groups()))
    started_at = started_at or earliest(record.ended_at, *(result.at for result in results))
    if started_at is None:
        cause = "the run has no time in its records or its folder's name"
        return Reject(record.source, None, cause)
    return RunFacts(
        run_id,
        plan=record.plan or (stamp[5] if stamp else run_id),
        record=record,
        started_at=started_at,
        recovered=not results and all(r.origin in ("index", "activity") for r in records),
        aborted=any(record.status == "aborted" for record in records),
        results=list(_executions(results)),
    )


def unnamed_run(
    plan: str,
    start: datetime,
    stamp: datetime,
    source: str,
    runs: list[RunFacts],
    run_id: str | None = None,
) -> RunFacts:
    """Add a run that has no record of its own. Its id is made from a time that is certain."""
    run_id = run_id or f"{run_stamp(stamp)}_{plan}"
    if twin := next((run for run in runs if run.id == run_id), None):
        return twin
    runs.append(RunFacts(run_id, plan, RunRecord(run_id, "ledger", source), start, recovered=True))
    return runs[-1]


def _executions(records: list[SliceRecord]) -> Iterable[SliceRecord]:
    for versions in grouped(records, lambda record: slice_key(record.slice_id)).values():
        versions.sort(key=lambda record: _rank(record.origin, _SLICE_ORIGINS))
        # Events are in time order. A runner other than Plan Forge may repeat a slice in one run.
        ends = [record for record in versions if record.origin == "event"]
        starts = [record for record in versions if record.origin == "started"]
        yield from (merged([end, *starts]) for end in ends[:-1])
        result = merged([*ends[-1:], *versions[len(ends) :]])
        if result.status and not ends:
            result.at = None  # that was the time of its start
        if result.status != "skipped" and (result.status or starts):
            yield result


def date_results(run: RunFacts) -> None:
    """Order a run's results, and place any without an end time by the durations before it."""
    order = [slice_key(number) for number in run.record.slice_order or []]
    run.results.sort(key=lambda result: _rank(slice_key(result.slice_id), order))
    clock = run.started_at
    for result in run.results:
        guess = earliest(clock + elapsed(result.duration_ms), run.record.ended_at)
        clock = result.at = result.at or guess or clock
    run.results.sort(key=lambda result: result.at or clock)


def elapsed(duration_ms: int | None) -> timedelta:
    """A logged duration, capped so that an absurd one cannot overflow a date."""
    return timedelta(milliseconds=min(duration_ms or 0, 1e10))


def _rank(value: str, order: Sequence[str]) -> int:
    return order.index(value) if value in order else len(order)
