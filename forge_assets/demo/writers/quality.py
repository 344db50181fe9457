"""The logs that Plan Forge's tools write outside runs: bugs, incidents, drift and tool calls."""

from collections.abc import Iterator
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from forge_assets.demo import product
from forge_assets.demo.story import Bug, Plan, Record, Slice, Story
from forge_assets.demo.writers.code import ENTRY_POINT_LINE, entry_point
from forge_assets.demo.writers.files import compact, hex_id, iso, millis, write_json, write_jsonl


def write_quality_logs(forge: Path, story: Story) -> None:
    for bug in story.bugs:
        write_json(forge / "bugs" / f"{bug.id}.json", _bug(bug))
    write_jsonl(forge / "incidents.jsonl", story.incidents)
    write_jsonl(forge / "drift-history.json", _drift_history(story))  # JSONL, despite the name
    calls = sorted(story.tool_calls, key=itemgetter("timestamp", "tool"))
    write_jsonl(forge / "telemetry" / "tool-calls.jsonl", calls)


def _bug(bug: Bug) -> Record:
    message = "expected 1 row, got 2"
    frame = f"{entry_point(bug.file)} ({bug.file}:{ENTRY_POINT_LINE}:13)"
    record: Record = {
        "bugId": bug.id,
        "fingerprint": hex_id(bug.id + bug.test_name, 40),
        "scanner": "unit",
        "severity": bug.severity,
        "status": bug.status,
        "classification": "real-bug",
        "evidence": {
            "testName": bug.test_name,
            "assertionMessage": message,
            "stackTrace": f"AssertionError: {message}\n    at {frame}",
        },
        "affectedFiles": [bug.file],
        "sliceRef": {"plan": f"{bug.plan.name}.md", "slice": bug.slice.id},
        "discoveredAt": iso(bug.at),
        "updatedAt": iso(bug.fix.at if bug.fix else bug.at),
    }
    if bug.fix:
        # Plan Forge writes the new status in both `from` and `to`.
        change = {"from": "fixed", "to": "fixed", "note": f"See {bug.fix.sha[:10]}"}
        record["statusHistory"] = [{**change, "at": iso(bug.fix.at)}]
    return record


def incident(at: datetime, resolved_at: datetime, description: str, file: str) -> Record:
    return {
        "_v": 1,
        "id": f"inc-{int(at.timestamp()) * 1000}",
        "description": description,
        "severity": "high",
        "files": [file],
        "capturedAt": iso(at),
        "resolvedAt": iso(resolved_at),
        "mttr": millis(resolved_at - at),
    }


def _drift_history(story: Story) -> Iterator[Record]:
    rule = {"rule": "any-type", "severity": "medium", "description": "Use of the any type"}
    violations = [
        {"file": path, "line": line, **rule}
        for path, text in product.UNTYPED_FILES.items()
        for line in range(1, text.count("\n") + 1)
    ]
    created_at = {path: c.at for c in reversed(story.commits) for path in c.paths}
    sources = [at for path, at in created_at.items() if path.endswith(".ts")]
    previous = None
    for reported_at, count in story.drift_reports:
        score = 100 - 2 * count
        delta = 0 if previous is None else score - previous
        previous = score
        yield {
            "_v": 1,
            "timestamp": iso(reported_at),
            "score": score,
            "violations": violations[:count],
            "filesScanned": sum(at <= reported_at for at in sources),
            "delta": delta,
            "trend": "stable" if delta == 0 else "improving" if delta > 0 else "degrading",
        }


def probe_call(at: datetime, availability: dict[str, bool]) -> Record:
    models = [
        {
            "model": model,
            "status": "available" if available else "unavailable",
            "via": "cli",
            "reason": None if available else "The provider no longer lists this model",
        }
        for model, available in availability.items()
    ]
    effective = sum(availability.values())
    preset = {"preset": "power", "declared": len(models), "effective": effective, "models": models}
    result: Record = {"runtime": "cli-gh", "presets": [preset]}
    return _tool_call(at, "forge_doctor_quorum", {}, result)


def meta_bug_call(at: datetime, plan: Plan, slice_: Slice, title: str, symptom: str) -> Record:
    """Files a defect in the plan, rather than in the product, as the first issue."""
    inputs: Record = {
        "class": "plan-defect",
        "title": title,
        "symptom": symptom,
        "plan": f"{plan.name}.md",
        "slice": slice_.id,
    }
    result: Record = {
        "ok": True,
        "issueNumber": 1,
        "url": "https://example.com/spokes/issues/1",
        "deduped": False,
        "hash": hex_id(title, 12),
    }
    return _tool_call(at, "forge_meta_bug_file", inputs, result)


def _tool_call(at: datetime, tool: str, inputs: Record, result: Record) -> Record:
    return {
        "_v": 1,
        "timestamp": iso(at),
        "tool": tool,
        "inputs": inputs,
        "result": compact(result),
        "durationMs": 12,
        "status": "OK",
    }
