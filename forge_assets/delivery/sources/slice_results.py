"""Reads a slice's result, which events, summaries and slice files each hold a version of."""

import re
from datetime import datetime

from forge_assets.engine.records import Record, required
from forge_assets.engine.source import BadFieldError
from forge_assets.model.table import Row

ERROR_LIMIT = 2000
_STATUSES = {
    "passed": ("passed", "pass", "completed", "success", "succeeded", "ok"),
    "failed": ("failed", "fail", "failure", "error", "timeout"),
    "skipped": ("skipped", "skip"),
}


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


def slice_id_of(record: Record, *keys: str) -> str:
    return required(record.name(*keys, "sliceId", "number", "slice"), "sliceId")


def slice_status(record: Record) -> str | None:
    word = record.word("status")
    status = next((name for name, spellings in _STATUSES.items() if word in spellings), None)
    if word and not status:
        raise BadFieldError("status is not passed, failed, skipped or error")
    return status


def slice_result(
    result: Record, run_id: str, origin: str, status: str | None, at: datetime | None = None
) -> SliceRecord:
    tokens, commit, quorum = map(result.child, ("tokens", "autoCommit", "quorum"))
    gate = result.word("gateStatus")
    error, output = (result.text(key, limit=ERROR_LIMIT) for key in ("gateError", "gateOutput"))
    if output and (not error or error.startswith("Command failed")):
        error = output  # the tool reported on stdout
    absorbed = [_sha(other) for other in commit.children("absorbedCommits")]
    return SliceRecord(
        run_id,
        slice_id_of(result),
        origin,
        result.file.name,
        at=at,
        status=status,
        title=result.text("title", "sliceTitle"),
        reason=result.text("statusReason", "error", "reason"),
        gate_passed=None if gate is None else gate == "passed",
        failed_command=result.text("failedCommand", limit=ERROR_LIMIT),
        error=error if status == "failed" else None,
        attempts=result.count("attempts", high=1000),
        duration_ms=result.count("duration", "durationMs") or None,  # zero means not measured
        worker=result.word("worker"),
        model=result.text("model") or tokens.text("model"),
        first_model=result.text("escalatedModel"),  # despite its name, the model that failed first
        complexity=result.count("complexityScore", "complexity", high=10)
        or quorum.count("score", high=10)
        or None,
        tokens_in=tokens.count("tokens_in") or result.count("tokens_in"),
        tokens_out=tokens.count("tokens_out") or result.count("tokens_out"),
        premium_requests=tokens.number("premiumRequests"),
        cost_usd=result.number("cost_usd"),
        reviewer_cost_usd=quorum.number("reviewerCost"),
        commit=None if commit.flag("committed") is False else _sha(commit) or _sha(result),
        absorbed_commits=[sha for sha in absorbed if sha] or None,
        orphans=result.child("orphans").paths("files") or None,
        domain=result.word("domain"),
        files=result.paths("files") or None,
    )


def _sha(commit: Record) -> str | None:
    sha = commit.word("sha", "commit")
    if sha and not re.fullmatch(r"[0-9a-f]{7,64}", sha):
        raise BadFieldError("sha is not a commit hash")
    return sha
