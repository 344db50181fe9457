"""Reads a run's events, and the start, summary and slice results that its files repeat."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from forge_assets.delivery.sources.run_records import (
    ERROR_LIMIT,
    AttemptRecord,
    RunRecord,
    SliceRecord,
    plan_of,
    slice_id_of,
    slice_status,
)
from forge_assets.engine.records import Record, decode_json, guarded, read_time, required
from forge_assets.engine.source import BadFieldError, BadRecordError, SourceFile
from forge_assets.model.table import Row
from forge_assets.text.patterns import lazy

_EVENT = lazy(r"\[([^\]]{1,100})\]\s*([\w.:-]{1,100}?)\s*:\s*(?=[{\[]|null|$)")


def run_start(start: Record, run_id: str, origin: str, at: datetime | None = None) -> RunRecord:
    return RunRecord(
        run_id,
        origin,
        start.file.name,
        plan=plan_of(start),
        started_at=required(start.time("startTime") or at, "startTime"),
        plan_size=start.count("sliceCount", high=100_000),
        slice_order=start.names("executionOrder") or None,
    )


def run_summary(
    summary: Record, run_id: str, origin: str, at: datetime | None = None
) -> Iterator[Row]:
    cost = summary.child("cost")
    yield RunRecord(
        run_id,
        origin,
        summary.file.name,
        plan=plan_of(summary),
        started_at=summary.time("startTime"),
        ended_at=required(summary.time("endTime") or at, "endTime"),
        status=summary.word("status"),
        plan_size=summary.count("sliceCount", high=100_000),
        duration_ms=summary.count("totalDuration"),
        cost_usd=cost.number("total_cost_usd"),
        reviewer_cost_usd=cost.number("total_reviewer_cost_usd"),
    )

    def result(record: Record) -> Iterator[Row]:
        yield slice_result(record, run_id, "summary", slice_status(record))

    for record in summary.children("sliceResults"):
        yield from guarded(result, record.raw, summary.file, summary.line)
    for entry in cost.children("by_slice"):  # older logs have a slice's cost only here
        usd = entry.number("cost_usd")
        yield SliceRecord(run_id, slice_id_of(entry), "cost", summary.file.name, cost_usd=usd)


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


def event_rows(run_id: str, kind: str, at: datetime, event: Record) -> Iterator[Row]:
    source = event.file.name
    match kind:
        case "run-started":
            yield run_start(event, run_id, "start-event", at)
        case "run-completed":
            yield from run_summary(event, run_id, "end-event", at)
        case "run-aborted":
            yield RunRecord(run_id, "abort-event", source, ended_at=at, status="aborted")
        case "slice-started":
            yield slice_result(event, run_id, "started", None, at)
        case "slice-completed" | "slice-failed":
            implied = "passed" if kind == "slice-completed" else "failed"
            yield slice_result(event, run_id, "event", slice_status(event, implied), at)
        case "slice-escalated":
            number = event.count("attempt", high=1000) or 1
            model = event.text("fromModel")
            yield AttemptRecord(run_id, slice_id_of(event), number, "event", source, model)


def read_events(file: SourceFile) -> Iterator[Row]:
    run_id = file.name.split("/")[-2]
    for line, text in enumerate(file.text().split("\n"), 1):
        text = text.strip(" \t\ufeff\0")
        if not text:
            continue
        try:
            head = _EVENT.match(text)
            if head is None:
                raise BadRecordError(
                    "the line is not `[time] type: {json}`; it may be half written"
                )
            at = read_time(head[1], "the event's time")
            payload, end = decode_json(text, head.end())
            if end < len(text):
                raise BadRecordError("the line goes on after its JSON")
        except BadRecordError as error:
            file.reject(line, error)
        else:
            kind = head[2].lower().replace("_", "-")
            yield from guarded(partial(event_rows, run_id, kind, at), payload, file, line)
