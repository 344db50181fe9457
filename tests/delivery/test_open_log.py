import re

import pytest

from tests.logs import column, tuples
from tools.generate import ROOT

EVENTS, COST, BUG = re.findall(
    r"```jsonl?\n(.*?)```", (ROOT / "docs/open-log-format.md").read_text(), re.S
)
RUNS = "SELECT name, status, cost_usd FROM runs ORDER BY occurred_at"


@pytest.mark.parametrize("folder", ["runs", "trajectories"])
def test_the_documented_example(logs, folder):
    logs.write(f".forge/{folder}/ci.jsonl", EVENTS)
    [row] = logs.project.query("phase-roi").rows
    assert (row["status"], row["runs"], row["costUsd"]) == ("shipped", 2, 0.24)
    logs.write(".forge/cost/late.json", COST)
    logs.write(".forge/bugs/B-7.json", BUG)
    project = logs.project
    assert tuples(project, RUNS) == [("ci-41", "failed", 0.1), ("ci-42", "completed", 0.2)]
    assert tuples(project, "SELECT name, title, status FROM bugs") == [
        ("B-7", "Card is charged twice", "open")
    ]
    assert project.query("hot-files", as_of="2026-09-02").rows[0]["file"] == "src/pay.py"
    billing = project.query("model-leaderboard", domain="billing").rows
    assert [(row["model"], row["passed"], row["samples"]) for row in billing] == [
        ("large", 1, 1),
        ("small", 0, 2),
    ]
    assert (len(EVENTS.splitlines()), logs.warnings) == (10, [])


def test_a_cost_is_counted_once_and_one_with_no_result_still_counts(logs):
    logs.write(".forge/runs/ci.jsonl", EVENTS)
    again = {
        "timestamp": "2026-09-01T09:04:00Z",
        "plan": "checkout",
        "sliceId": 1,
        "cost_usd": 0.04,
    }
    alone = {"timestamp": "2026-09-09T09:00:00Z", "plan": "other", "sliceId": 1, "cost_usd": 0.5}
    logs.write(".forge/cost/a.json", [again, alone])
    assert column(logs.project, "SELECT sum(cost_usd) FROM cost_samples") == [pytest.approx(0.74)]


def test_an_overwritten_file_loses_no_run_and_a_slice_may_repeat(logs):
    for day in (1, 2):
        kinds = ("run-started", "slice-failed", "slice-completed", "run-completed")
        logs.write(".forge/runs/latest.jsonl", "")
        logs.append(
            ".forge/runs/latest.jsonl",
            *(
                {"type": k, "timestamp": f"2026-09-0{day}T09:0{n}Z", "plan": "A", "sliceId": 1}
                for n, k in enumerate(kinds)
            ),
        )
        logs.project.refresh()
    assert tuples(logs.project, "SELECT status, slices_run FROM runs") == [("completed", 2)] * 2


@pytest.mark.parametrize(
    ("name", "record", "cause"),
    [
        ("runs/a.jsonl", {"hello": 1}, "type is missing"),
        ("runs/a.jsonl", {"type": "deploy", "timestamp": "2026-09-01"}, "not an event"),
        (
            "runs/a.jsonl",
            {"type": "slice-failed", "timestamp": "2026-09-01", "sliceId": 1},
            "plan or runId",
        ),
        ("cost/a.json", {"runId": "r", "timestamp": "2026-09-01"}, "cost_usd is missing"),
        ("bugs/a.json", {"title": "No id", "createdAt": "2026-09-01"}, "bugId is missing"),
    ],
)
def test_a_record_that_fits_no_format_is_a_reject(logs, name, record, cause):
    logs.append(f".forge/{name}", record)
    assert [cause in row["cause"] for row in logs.project.rejects().rows] == [True]


def test_samples_add_up_a_short_form_joins_its_plan_and_a_stray_run_id_is_a_warning(logs):
    logs.plan("Phase-1-CART-PLAN", "One")
    common = {"plan": "Phase-1", "runId": "r", "sliceId": 1}
    logs.append(
        ".forge/runs/a.jsonl", common | {"type": "slice-completed", "timestamp": "2026-09-01"}
    )
    samples = [common | {"timestamp": f"2026-09-01T00:0{n}Z", "cost_usd": n} for n in (1, 2)]
    samples[1]["sliceId"] = "01"
    logs.write(
        ".forge/cost/a.json",
        [*samples, {"timestamp": "2026-09-01", "runId": "typo", "cost_usd": 9}],
    )
    assert tuples(logs.project, "SELECT phase_id, cost_usd FROM runs") == [
        ("Phase:Phase-1-CART-PLAN", 3)
    ]
    assert any("typo resolves to nothing" in warning for warning in logs.project.health().warnings)
