"""The archive's tables about runs. Events, summaries and files each give a version of a fact."""

from datetime import datetime

from forge_assets.engine.records import Record, required
from forge_assets.engine.source import BadFieldError
from forge_assets.model.paths import plan_name
from forge_assets.model.table import Row

ERROR_LIMIT = 2000
_STATUSES = {
    "passed": ("passed", "pass", "completed", "success", "succeeded", "ok"),
    "failed": ("failed", "fail", "failure", "error", "timeout"),
    "skipped": ("skipped", "skip"),
}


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


class SliceRecord(Row):
    """What one record says about one slice of a run. Linking merges the versions."""

    table = "slice_records"
    key = ("run_id", "slice_id", "origin", "at")
    run_id: str
    slice_id: str
    origin: str
    source: str
    at: datetime | None = None
    status: str | None = None
    title: str | None = None
    reason: str | None = None
    gate_passed: bool | None = None
    failed_command: str | None = None
    error: str | None = None
    attempts: int | None = None
    exact_attempts: bool | None = None
    duration_ms: int | None = None
    worker: str | None = None
    model: str | None = None
    first_model: str | None = None
    complexity: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    premium_requests: float | None = None
    cost_usd: float | None = None
    reviewer_cost_usd: float | None = None
    commit: str | None = None
    absorbed_commits: list[str] | None = None
    orphans: list[str] | None = None
    domain: str | None = None
    files: list[str] | None = None


class AttemptRecord(Row):
    """An attempt's model (origin `log` or `event`), or why it was retried (origin `retry`)."""

    table = "attempt_records"
    key = ("run_id", "slice_id", "number", "origin")
    run_id: str
    slice_id: str
    number: int
    origin: str
    source: str
    model: str | None = None
    failed_command: str | None = None
    error: str | None = None


RUN_TABLES = (RunRecord, SliceRecord, AttemptRecord)


def plan_of(record: Record) -> str | None:
    return plan_name(record.name("plan", "phase") or "") or None


def slice_id_of(record: Record, *keys: str) -> str:
    return required(record.name(*keys, "sliceId", "number", "slice"), "sliceId")


def slice_status(record: Record, implied: str | None = None) -> str:
    word = record.word("status")
    status = next((name for name, spellings in _STATUSES.items() if word in spellings), None)
    if word and not status:
        raise BadFieldError("status is not passed, failed, skipped or error")
    return required(status or implied, "status")
