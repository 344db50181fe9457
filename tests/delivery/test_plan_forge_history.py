"""Real plans and commit messages: `plan-forge-history`, and its model-labelled commit links."""

from collections import defaultdict

import pytest

from forge_assets import Project
from forge_assets.delivery.sources.plans import parse_plan
from tests import samples
from tests.logs import column, tuples


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    root, shas = samples.forge_public("plan-forge-history", tmp_path_factory.mktemp("history"))
    return Project(root), shas


def test_every_heading_style_is_read(history):
    files = (history[0].root / "docs/plans").rglob("Phase-*.md")
    plans = [plan for path in files if (plan := parse_plan(path.name, path.read_text("utf-8")))]
    assert (len(plans), sum(len(plan.slices) for plan in plans)) == (154, 955)


def test_outlines_are_not_phases_and_subfolders_are_read(history):
    project = history[0]
    assert column(project, "SELECT count(*) FROM phases WHERE plan LIKE '%OUTLINE'") == [0]
    assert column(project, "SELECT count(*) > 15 FROM phases WHERE path LIKE '%/archive/%'") == [
        True
    ]
    stats = project.stats()
    assert (stats.nodes["Commit"], stats.nodes["Bug"], stats.rejects) == (1939, 2, 0)


def test_commit_links_reach_their_precision_and_recall(history):
    project, shas = history
    linked = defaultdict(set)
    links = "SELECT dst, p.plan, number FROM edges, slices s, phases p"
    joined = "WHERE type = 'produced' AND s.id = src AND p.id = s.phase_id"
    for commit, plan, number in tuples(project, f"{links} {joined}"):
        linked[commit.removeprefix("Commit:")].add((f"{plan}.md", number))
    right = drawn = true = 0
    for case in samples.json_lines(samples.sample("forge-public/commit-links.jsonl")):
        plans = [
            (case.get(key) or "").rpartition("/")[2] for key in ("plan_file", "earlier_plan_file")
        ]
        found = linked[shas[case["sha"]]]
        hits = sum(plan in plans and number in case["slice_ids"] for plan, number in found)
        if not hits == len(found) == len(case["slice_ids"]):
            print(case["subject"], plans, case["slice_ids"], found)
        right, drawn, true = right + hits, drawn + len(found), true + len(case["slice_ids"])
    print(f"{right} right of {drawn} drawn and {true} true")
    assert right / drawn >= 0.95
    assert right / true >= 0.90
