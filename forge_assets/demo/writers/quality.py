"""The logs that Plan Forge's tools write outside runs: bugs, incidents, drift and tool calls."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from forge_assets.demo import product
from forge_assets.demo.story import Bug, Commit, Incident, MetaBug, ModelProbe, Story
from forge_assets.demo.writers.code import ENTRY_POINT_LINE, entry_point
from forge_assets.demo.writers.files import (
    Record,
    compact,
    hex_id,
    iso,
    millis,
    write_json,
    write_jsonl,
)


def write_quality_logs(forge: Path, story: Story, shas: dict[Commit, str]) -> None:
    for bug in story.bugs:
        write_json(forge / "bugs" / f"{bug.id}.json", _bug(bug, shas))
    write_jsonl(forge / "incidents.jsonl", map(_incident, story.incidents))
    write_jsonl(forge / "drift-history.json", _drift_history(story))  # JSONL, despite the name
    calls = [
        *map(_probe_call, story.model_probes),
        *(_meta_bug_call(bug, issue) for issue, bug in enumerate(story.meta_bugs, 1)),
    ]
    calls.sort(key=lambda call: str(call["timestamp"]))
    write_jsonl(forge / "telemetry" / "tool-calls.jsonl", calls)


def _bug(bug: Bug, shas: dict[Commit, str]) -> Record:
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
        change = {"from": "fixed", "to": "fixed", "note": f"See {shas[bug.fix][:10]}"}
        record["statusHistory"] = [{**change, "at": iso(bug.fix.at)}]
    return record


def _incident(incident: Incident) -> Record:
    resolved_at = incident.resolved_at
    return {
        "_v": 1,
        "id": f"inc-{int(incident.at.timestamp()) * 1000}",
        "description": incident.description,
        "severity": "high",
        "files": [incident.file],
        "capturedAt": iso(incident.at),
        "resolvedAt": iso(resolved_at) if resolved_at else None,
        "mttr": millis(resolved_at - incident.at) if resolved_at else None,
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
    for report in story.drift_reports:
        score = 100 - 2 * report.violations
        delta = 0 if previous is None else score - previous
        previous = score
        yield {
            "_v": 1,
            "timestamp": iso(report.at),
            "score": score,
            "violations": violations[: report.violations],
            "filesScanned": sum(at <= report.at for at in sources),
            "delta": delta,
            "trend": "stable" if delta == 0 else "improving" if delta > 0 else "degrading",
        }


def _probe_call(probe: ModelProbe) -> Record:
    models = [
        {
            "model": model,
            "status": "available" if available else "unavailable",
            "via": "cli",
            "reason": None if available else "The provider no longer lists this model",
        }
        for model, available in probe.available.items()
    ]
    effective = sum(probe.available.values())
    preset = {"preset": "power", "declared": len(models), "effective": effective, "models": models}
    result: Record = {"runtime": "cli-gh", "presets": [preset]}
    return _tool_call(probe.at, "forge_doctor_quorum", {}, result)


def _meta_bug_call(bug: MetaBug, issue: int) -> Record:
    inputs: Record = {
        "class": "plan-defect",
        "title": bug.title,
        "symptom": bug.symptom,
        "plan": f"{bug.plan.name}.md",
        "slice": bug.slice.id,
    }
    result: Record = {
        "ok": True,
        "issueNumber": issue,
        "url": f"https://example.com/spokes/issues/{issue}",
        "deduped": False,
        "hash": hex_id(bug.title, 12),
    }
    return _tool_call(bug.at, "forge_meta_bug_file", inputs, result)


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
