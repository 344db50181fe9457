"""A small project with a file for every reader."""

import json

from forge_assets.model.times import iso
from tests.logs import ago, failed, passed
from tests.transcripts import Claude, Codex


def write_everything(logs, text="plain words"):
    """`text` goes into every field that holds free text."""
    at = iso(ago(20))
    logs.plan(
        "Phase-1-A",
        f"### Forbidden\n- Do not edit `tools/**` {text}",
        f"### Slice 1: {text}\n**Files**: `a.py`\n1. {text}\n**Validation Gate**: `{text}`",
    )
    logs.write("docs/plans/Phase-1-A-retro.md", f"## Friction\n- {text}\n")
    logs.write(
        "docs/adr/0001-a.md",
        f"---\nstatus: accepted\ndate: 2026-01-02\n---\n# {text}\n\n## Considered Options\n- "
        f"x {text}\n- y\n\n## Decision\n\nWe must {text}. Supersedes [2](0002-b.md)\n",
    )
    node = {"id": "Decision:d", "type": "Decision", "title": text, "body": text}
    edge = {"src": "Decision:d", "type": "supersedes", "dst": "Decision:docs/adr/0001-a.md"}
    logs.write(
        "docs/knowledge/a.yaml", {"version": 1, "recordedAt": at, "nodes": [node], "edges": [edge]}
    )
    sha = logs.commit(f"feat(slice-1): {text}\n\n{text}", ago(21), {"a.py": "1"})
    results = (
        passed("1", title=text, attempts=2, autoCommit={"sha": sha}),
        failed("2", text, gateError=text, statusReason=text, orphans={"files": ["a.py"]}),
    )
    run = logs.run("Phase-1-A", ago(20), *results)
    block = "=== Slice 1: x ===\nWorker: claude\nModel: small\n"
    retry = f"--- GATE FAILED, RETRYING (attempt 2) ---\nGate command '{text}' failed:\n{text}\n"
    logs.write(run / "slice-1-log.txt", f"{block}{retry}=== RETRY ATTEMPT 2 ===\n{block}")
    logs.write(
        ".forge/plans/A/postmortem-1.json",
        {"planBasename": "Phase-1-A", "createdAt": at, "topFailureReason": text},
    )
    logs.write(".forge/trajectories/Phase-1-A/slice-1.md", text)
    evidence = {
        "testName": text,
        "assertionMessage": text,
        "stackTrace": f"{text}\n at f (a.py:1:1)",
    }
    logs.bug(
        "b1",
        ago(20),
        fingerprint="f",
        evidence=evidence,
        statusHistory=[{"to": "open", "at": at, "note": text}],
    )
    logs.append(
        ".forge/incidents.jsonl",
        {"id": "i1", "capturedAt": at, "description": text, "files": ["a.py"], "mttr": 5},
    )
    logs.append(".forge/drift-history.json", {"timestamp": at, "score": 50})
    probe = json.dumps({"models": [{"model": "m", "status": "unavailable", "reason": text}]})
    meta = {
        "tool": "forge_meta_bug_file",
        "inputs": {"title": text},
        "result": '{"issueNumber": 1}',
    }
    logs.append(
        ".forge/telemetry/tool-calls.jsonl",
        {"timestamp": at, "tool": "forge_doctor_quorum", "result": probe},
        meta | {"timestamp": at},
    )
    logs.append(
        ".forge/runs/ci.jsonl",
        {"type": "slice-failed", "timestamp": at, "plan": "B", "sliceId": 1, "title": text},
    )
    logs.write(".forge/cost/c.json", {"timestamp": at, "plan": "B", "sliceId": 1, "cost_usd": 1})
    Claude(logs, start=ago(20)).prompt(text).edit("a.py").fail(
        f"git commit -m '{text}'", text
    ).reply(output_tokens=5)
    codex = Codex(logs, start=ago(20)).event("user_message", message=text).tokens(1, 1)
    codex.event(
        "function_call", call_id="c", name="exec_command", arguments=json.dumps({"cmd": text})
    )
    codex.event("function_call_output", call_id="c", output=f"Exit code: 1\nOutput:\n{text}")
