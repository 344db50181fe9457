"""Faults that Plan Forge once had, which the records written then still carry."""

import json

import pytest

from forge_assets.delivery.sources.plans import parse_plan
from tests.logs import NOW, ago, column, failed, passed, section, tuples


def test_lettered_slice_ids_keep_their_order(logs):
    logs.plan("A", "### Slice 2: Base", "### Slice 2A: Left", "### Slice 2B: Right")
    logs.run("A", ago(1), passed("2a"))
    assert tuples(logs.project, "SELECT number, status FROM slices ORDER BY position") == [
        ("2", "planned"),
        ("2A", "passed"),
        ("2B", "planned"),
    ]


@pytest.mark.parametrize(
    "heading",
    [
        "## Slice 1: Setup",
        "#### SLICE 1 – Setup [P]",
        "### S1 — Setup",
        "### **Slice 1: Setup**",
        "### Slice 1 - Setup [depends: Slice 0] ##",
    ],
)
def test_heading_styles(heading):
    plan = parse_plan(
        "a.md", f"### Criteria for Slice 9: no\n```\n### Slice 8: no\n```\n{heading}\n"
    )
    assert [(piece.number, piece.title) for piece in plan.slices] == [("1", "Setup")]


@pytest.mark.parametrize("plan_file", [True, False])
def test_a_completed_run_that_ran_nothing_ships_nothing(logs, plan_file):
    if plan_file:
        logs.plan("A", "One", "Two", "Three")
    logs.run("A", ago(hours=1), size=3)
    assert section(logs.project.digest(as_of=NOW), "plans-shipped").items == []


@pytest.mark.parametrize(
    "table",
    [
        "| Kind | Paths |\n|---|---|\n| In Scope | `src/a.py` |\n| Out of Scope | `src/no.py` |",
        "| In scope | Forbidden |\n|---|---|\n| src/a.py | src/no.py |",
    ],
)
def test_a_scope_table_counts_and_context_files_do_not(logs, table):
    logs.plan(
        "A", f"## Scope Contract\n\n{table}", "### Slice 1: One\n**Context Files:** `docs/read.md`"
    )
    logs.run("A", ago(1), failed())
    assert column(logs.project, "SELECT file_ids FROM executions") == [["File:src/a.py"]]


@pytest.mark.parametrize("model", ["unknown", "Unknown", "auto", "human", None])
def test_a_placeholder_does_not_rank_as_a_model(logs, model):
    logs.run("A", ago(1), passed("1", model=model), passed("2"))
    assert [row["model"] for row in logs.project.query("model-leaderboard").rows] == ["mid"]


def test_one_overstated_row_does_not_move_the_baseline(logs):
    for day in range(6):
        logs.run(f"P{day}", ago(40 + day), passed())
    logs.run("New", ago(1), passed(cost_usd=0.3))
    ledger = logs.root / ".forge/cost-history.json"
    rows = json.loads(ledger.read_text())
    rows[0] |= {"total_tokens_in": 10_000_000, "total_cost_usd": 10}
    logs.write(".forge/cost-history.json", rows)
    [finding] = logs.project.patterns(as_of=NOW).patterns
    assert finding.evidence["medianUsd"] == 0.1


def test_zero_cost_beside_tokens_is_unknown_and_zero_duration_is_unmeasured(logs):
    tokens = {"tokens_in": 22_100, "apiDurationMs": 0}
    logs.run(
        "A",
        ago(1),
        passed("1", cost_usd=0, tokens=tokens, duration=158_785),
        passed("2", cost_usd=0, worker="human", model="human"),
    )
    assert tuples(logs.project, "SELECT cost_usd, duration_ms FROM executions") == [
        (None, 158_785),
        (0, 60_000),
    ]
    assert column(logs.project, "SELECT unpriced_slices FROM runs") == [1]


@pytest.mark.parametrize(
    "cost",
    [{"total_cost_usd": 0.02}, {"total_cost_usd": 0.25, "total_reviewer_cost_usd": 0.2331}],
    ids=["left out of the total", "included in it"],
)
def test_reviewer_cost_is_counted_once_and_a_windows_path_names_the_plan(logs, cost):
    result = passed(cost_usd=0.02, quorum={"reviewerCost": 0.2331})
    summary = {"plan": "E:\\app\\docs\\plans\\A.md", "model": "configured", "cost": cost}
    summary |= {"endTime": "2026-09-01T10:00:00Z", "sliceResults": [result]}
    logs.write(".forge/runs/r1/summary.json", summary)
    assert tuples(logs.project, "SELECT phase_id, cost_usd FROM runs") == [("Phase:A", 0.2531)]
    assert column(logs.project, "SELECT model FROM attempts") == ["mid"]


def test_a_slice_file_without_its_commit_takes_it_from_the_summary(logs):
    sha = logs.commit("logs only", ago(1))
    run = logs.run("A", ago(1), passed(autoCommit={"committed": True, "sha": sha}))
    logs.write(run / "slice-1.json", passed())
    logs.write(run / "slice-1-quorum.json", {"score": 4})
    assert tuples(logs.project, "SELECT dst FROM edges WHERE rule = 'auto-commit'") == [
        (f"Commit:{sha}",)
    ]
    assert (column(logs.project, "SELECT count(*) FROM executions"), logs.warnings) == ([1], [])


@pytest.mark.parametrize("indent", ["", "   ", "        "])
def test_a_fence_under_a_task_holds_its_code_whatever_the_indent(indent):
    fence = f"{indent}```bash\n### Slice 9: A comment\n{indent}```"
    text = f"### Slice 1: One\n1. Run:\n{fence}\n2. Look\n\n    ### Slice 8: Code\n## Slice 2: Two"
    first, second = parse_plan("a.md", text).slices
    assert (first.tasks, second.number) == (["Run:", "Look"], "2")


def test_a_collision_clears_when_one_file_is_no_longer_a_plan(logs):
    logs.plan("A", "One")
    logs.plan("A", "Other", folder="docs/plans/more")
    assert len(logs.project.rejects().rows) == 1
    logs.write("docs/plans/more/A.md", "# Only notes now\n")
    assert logs.project.rejects().rows == []
