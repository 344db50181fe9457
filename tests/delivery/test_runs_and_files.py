import json

import pytest

from forge_assets import Project
from forge_assets.delivery.steps.stack_traces import frames
from tests.logs import ago, column, failed, passed, tuples


def touched(logs):
    return tuples(
        logs.project, "SELECT dst, rule FROM edges WHERE src LIKE 'Slice%' AND type = 'touched'"
    )


def test_dry_runs_are_left_out(logs):
    logs.run("A", ago(1), passed(worker="dry-run", model="dry-run", cost_usd=0))
    assert logs.project.stats().nodes == {}


def test_first_try_needs_no_earlier_failure(logs):
    logs.run("A", ago(2), passed("1", attempts=2), failed("2"))
    logs.run("A", ago(1), passed("2"), passed("3"))
    assert column(logs.project, "SELECT slice_id FROM executions WHERE first_try") == ["Slice:A:3"]


def test_without_a_slice_log_the_first_model_comes_from_the_result(logs):
    logs.run("A", ago(1), passed(attempts=2, model="big", escalatedModel="small"))
    assert tuples(logs.project, "SELECT model, passed FROM attempts") == [
        ("small", False),
        ("big", True),
    ]


def test_an_older_log_has_a_slices_cost_only_in_the_summary(logs):
    summary = {"endTime": "2026-04-20T10:00:00Z", "sliceResults": [passed(cost_usd=None)]}
    cost = {"total_cost_usd": 0.03, "by_slice": [{"slice": "1", "cost_usd": 0.03}]}
    logs.write(".forge/runs/2026-04-20T09-00-00-000Z_A/summary.json", summary | {"cost": cost})
    assert tuples(logs.project, "SELECT slice_id, cost_usd FROM executions") == [
        ("Slice:A:1", 0.03)
    ]


def test_a_failed_slice_touches_its_orphans_else_its_scope(logs):
    logs.plan("A", "One\n**Files**: `src\\one.py`", "Two\n**Scope**:\n- `lib/new/two.py`\n- `b.py`")
    orphans = {"files": ["lib/new/", ".forge/x.json", "docs/plans/A.md"]}
    logs.run("A", ago(1), failed("1"), failed("2", orphans=orphans))
    assert touched(logs) == [
        ("File:src/one.py", "declared-scope"),
        ("File:lib/new/two.py", "orphans"),
    ]


def test_a_rename_carries_a_files_and_a_plans_history(logs):
    logs.plan("Phase-1-OLD", "One")
    logs.commit("start", ago(9), {"old.py": "code\n" * 9})
    logs.run("Phase-1-OLD", ago(8), failed(orphans={"files": ["E:\\work\\app\\OLD.py"]}))
    logs.project.refresh()
    logs.git("mv", "old.py", "new.py")
    logs.git("mv", "docs/plans/Phase-1-OLD.md", "docs/plans/Phase-1-NEW.md")
    logs.commit("rename", ago(7))
    logs.run("Phase-1-NEW", ago(6), failed(orphans={"files": ["/ci/app/old.py"]}))
    project = logs.project
    assert column(project, "SELECT slice_id FROM executions") == ["Slice:Phase-1-NEW:1"] * 2
    assert column(project, "SELECT count(*) FROM edges WHERE dst = 'File:new.py'") == [3]
    assert column(project, "SELECT file_ids FROM executions") == [["File:new.py"]] * 2
    aliases = dict(tuples(project, "FROM aliases"))
    assert (aliases["File:old.py"], aliases["Phase:Phase-1-OLD"]) == (
        "File:new.py",
        "Phase:Phase-1-NEW",
    )


def test_only_reachable_commits_are_real_and_only_linked_ones_have_churn(logs):
    logs.commit("start", ago(9), {"a.py": "1\n"})
    linked = logs.commit("work", ago(8), {"a.py": "2\n3\n"})
    logs.git("switch", "-qc", "side")
    aside = logs.commit("unmerged", ago(7), {"b.py": "1\n"})
    logs.git("switch", "-q", "main")
    logs.run(
        "A", ago(8), passed("1", autoCommit={"sha": linked}), passed("2", autoCommit={"sha": aside})
    )
    assert column(logs.project, "SELECT sha FROM commits WHERE stub") == [aside]
    assert tuples(logs.project, "SELECT file_id, lines_added, lines_removed FROM changes") == [
        ("File:a.py", 2, 1)
    ]


def test_a_shallow_clone_says_so(logs, tmp_path):
    logs.commit("one", ago(2), {"a": "1"})
    logs.commit("two", ago(1), {"a": "2"})
    logs.git("clone", "-q", "--depth=1", logs.root.as_uri(), str(tmp_path / "shallow"))
    project = Project(tmp_path / "shallow")
    assert project.stats().nodes["Commit"] == 1
    assert any("shallow" in warning for warning in project.health().warnings)
    logs.git("-C", str(tmp_path / "shallow"), "fetch", "-q", "--unshallow")
    assert project.stats().nodes["Commit"] == 2


def test_id_collisions_are_rejects_and_dead_references_are_warnings(logs):
    logs.plan("A", "One")
    logs.plan("A", "Other", folder="docs/plans/old")
    first = logs.bug("b1", ago(3), fingerprint="x", sliceRef={"plan": "Gone.md", "slice": 1})
    logs.write(".forge/bugs/copy.json", json.loads(first.read_text()) | {"fingerprint": "y"})
    causes = [row["cause"] for row in logs.project.rejects().rows]
    assert [cause.startswith("its id collides") for cause in causes] == [True, True]
    assert any("resolves to nothing" in warning for warning in logs.project.health().warnings)


@pytest.mark.parametrize(
    "trace",
    [
        "Error: x\n    at next (/app/node_modules/a/i.js:1:1)\n    at total (src/cart.js:3:9)",
        'Traceback (most recent call last):\n  File "m.py", line 1, in <module>\n'
        '  File "src/cart.js", line 3, in total',
        "   at total(Int32 n) in src/cart.js:line 3",
        " ❯ total src/cart.js:3:9",
    ],
    ids=["node", "python", "dotnet", "vitest"],
)
def test_the_top_frame_is_the_projects_own(trace):
    assert next(frames(trace)) == ("src/cart.js", "total")
