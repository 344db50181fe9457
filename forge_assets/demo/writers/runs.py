"""The run directories under `.forge/runs/`."""

from datetime import datetime
from pathlib import Path

from forge_assets.demo.story import Execution, Record, Run, Story
from forge_assets.demo.writers import accounting
from forge_assets.demo.writers.files import (
    compact,
    hex_id,
    iso,
    write_json,
    write_jsonl,
    write_text,
)
from forge_assets.demo.writers.git import code_changes

KEPT_RUNS = 50
WORKER = "gh-copilot"


def write_runs(root: Path, story: Story) -> None:
    folder, runs = root / ".forge" / "runs", story.runs[-KEPT_RUNS:]
    changes = code_changes(root, [e.commit.sha for run in runs for e in run.executions if e.commit])
    for run in runs:
        _write_run(folder / accounting.run_id(run), run, changes)
    write_jsonl(folder / "index.jsonl", map(_index_entry, runs))


def _write_run(folder: Path, run: Run, changes: dict[str, Record]) -> None:
    header = _header(run)
    events = [_event(run.started_at, "run-started", {**header, "quorum": None})]
    results = []
    for execution in run.executions:
        slice_ = execution.slice
        result = _slice_result(execution)
        if commit := execution.commit:
            made = {"committed": True, "sha": commit.sha, "message": commit.subject}
            result["autoCommit"] = {**made, "codeChanges": changes[commit.sha]}
        write_json(folder / f"slice-{slice_.id}.json", result)
        write_text(folder / f"slice-{slice_.id}-log.txt", _slice_log(execution))
        if execution.failure:
            orphans = {"staged": True, "files": slice_.scope}
            result["orphans"] = orphans
            origin = {"sliceNumber": slice_.id, "sliceTitle": slice_.title}
            write_json(
                folder / f"orphans-slice-{slice_.id}.json",
                {**origin, "capturedAt": iso(execution.ended_at), **orphans},
            )
        results.append({"sliceId": slice_.id, **result})
        events += _slice_events(execution, result)
    summary = _summary(run, results)
    events.append(_event(run.ended_at, "run-completed", summary))
    write_json(folder / "run.json", header)
    write_json(folder / "summary.json", summary)
    write_text(folder / "events.log", "".join(events))


def _header(run: Run) -> Record:
    return {
        "plan": run.plan.path,
        "traceId": hex_id(accounting.run_id(run), 32),
        "startTime": iso(run.started_at),
        "model": run.model,
        "modelRouting": {"default": run.model},
        "mode": "auto",
        "quorumMode": "false",
        "quorumPreset": None,
        "sliceCount": len(run.plan.slices),
        "executionOrder": [slice_.id for slice_ in run.plan.slices],
    }


def _slice_result(execution: Execution) -> Record:
    failure = execution.failure
    result: Record = {
        "number": execution.slice.id,
        "title": execution.slice.title,
        "status": accounting.slice_status(execution),
        "duration": accounting.duration_ms(execution),
        "exitCode": 0,
        "gateStatus": accounting.slice_status(execution),
        "gateOutput": "" if failure else "All checks passed",
        "gateError": failure.error if failure else None,
        "failedCommand": failure.command if failure else None,
        "tokens": {
            "tokens_in": execution.tokens_in,
            "tokens_out": execution.tokens_out,
            "model": execution.model,
            "premiumRequests": execution.premium_requests,
        },
        "worker": WORKER,
        "model": execution.model,
        "attempts": accounting.logged_attempts(execution),
        "cost_usd": accounting.cost_usd(execution),
        "cost_breakdown": {"subscription_cost": accounting.cost_usd(execution)},
    }
    if failure:
        result["statusReason"] = f"validation gate failed: {failure.command}"
    if execution.attempts[0].model != execution.model:
        # Despite its name, this field holds the model that failed first.
        result["escalatedModel"] = execution.attempts[0].model
    return result


def _slice_log(execution: Execution) -> str:
    slice_ = execution.slice
    log = ""
    for number, attempt in enumerate(execution.attempts, 1):
        log += (
            f"\n=== Slice {slice_.id}: {slice_.title} ===\n"
            f"Worker: {WORKER}\nModel: {attempt.model}\nStarted: {iso(execution.started_at)}\n\n"
            f"=== STDOUT ===\nFinished the tasks. Changed {', '.join(slice_.scope)}.\n\n"
            "=== STDERR ===\n"
        )
        if attempt.failure and number < len(execution.attempts):
            log += (
                f"\n--- GATE FAILED, RETRYING (attempt {number + 1}) ---\n"
                f"Gate command '{attempt.failure.command}' failed:\n{attempt.failure.error}\n\n"
                f"=== RETRY ATTEMPT {number + 1} ==="
            )
    return log


def _slice_events(execution: Execution, result: Record) -> list[str]:
    slice_, start, end = execution.slice, execution.started_at, execution.ended_at
    name: Record = {"sliceId": slice_.id, "title": slice_.title}
    scored = {**name, "complexityScore": slice_.complexity}
    events = [_event(start, "slice-started", scored)]
    if first_model := result.get("escalatedModel"):
        retry = {**name, "attempt": 1, "fromModel": first_model, "toModel": execution.model}
        events.append(_event(start + (end - start) / 2, "slice-escalated", retry))
    outcome = "slice-failed" if execution.failure else "slice-completed"
    return [*events, _event(end, outcome, scored | result)]


def _event(at: datetime, kind: str, payload: Record) -> str:
    body = compact({"source": "orchestrator", "security_risk": "none", **payload})
    return f"[{iso(at)}] {kind}: {body}\n"


def _summary(run: Run, results: list[Record]) -> Record:
    executions = run.executions
    skipped = run.plan.slices[: run.plan.slices.index(executions[0].slice)]
    failed = int(run.failure is not None)
    passed = len(executions) - failed
    cost = accounting.cost_usd(*executions)
    return {
        "plan": run.plan.path,
        "phase": run.plan.name,
        "startTime": iso(run.started_at),
        "endTime": iso(run.ended_at),
        "mode": "auto",
        "model": run.model,
        "sliceCount": len(run.plan.slices),
        "results": {
            "passed": passed,
            "failed": failed,
            "skipped": len(skipped),
            "total": len(skipped) + len(executions),
        },
        "totalDuration": accounting.duration_ms(*executions),
        "status": accounting.run_status(run),
        "cost": {
            **accounting.totals(executions),
            "total_executor_cost_usd": cost,
            "total_reviewer_cost_usd": 0,
            "by_slice": [
                {"slice": e.slice.id, "model": e.model, **accounting.usage(e)} for e in executions
            ],
        },
        "sliceResults": [*({"sliceId": s.id, "status": "skipped"} for s in skipped), *results],
        "report": f"All slices: {passed} passed, {failed} failed. Cost: ${cost:.2f}.",
    }


def _index_entry(run: Run) -> Record:
    return {
        "runId": accounting.run_id(run),
        "plan": run.plan.path,
        "status": accounting.run_status(run),
        "startTime": iso(run.started_at),
        "endTime": iso(run.ended_at),
        "dir": accounting.run_id(run),
        "sliceCount": len(run.executions),
    }
