"""The right answers of the `openbrain` sample: two real runs, logged on Windows."""

import pytest

from forge_assets import Project
from tests import samples
from tests.logs import column, tuples


@pytest.fixture(scope="module")
def openbrain(tmp_path_factory):
    root, shas = samples.forge_public("openbrain", tmp_path_factory.mktemp("openbrain"))
    return Project(root), shas


def test_counts(openbrain):
    stats = openbrain[0].stats()
    assert [stats.nodes[kind] for kind in ("Phase", "Slice", "Run", "Commit")] == [1, 5, 2, 58]
    assert (stats.rejects, "Bug" in stats.nodes) == (0, False)
    touched = "SELECT count(DISTINCT dst) FROM edges WHERE type = 'touched' AND rule = 'git'"
    assert column(openbrain[0], touched) == [151]
    assert column(openbrain[0], "SELECT count(note) FROM slices") == [5]


def test_each_run(openbrain):
    assert tuples(
        openbrain[0],
        """SELECT r.status, count_if(e.status = 'passed'), count_if(e.status = 'failed'),
            sum(attempts), round(sum(worker_cost_usd), 4), round(sum(reviewer_cost_usd), 4),
            round(r.cost_usd, 4), sum(tokens_in), sum(tokens_out)
        FROM runs r JOIN executions e ON e.run_id = r.id GROUP BY r.id, r.status, r.cost_usd
        ORDER BY r.id""",
    ) == [
        ("failed", 1, 1, 3, 0.02, 0.2331, 0.2531, 62_800, 19_500),
        ("completed", 5, 0, 5, 0.05, 0.3396, 0.3896, 109_000, 15_358),
    ]


def test_the_model_is_the_one_used_not_the_one_configured(openbrain):
    assert column(openbrain[0], "SELECT DISTINCT model FROM attempts") == ["claude-sonnet-4.6"]


def test_logged_commits_are_linked(openbrain):
    project, shas = openbrain
    old = {new: old[:7] for old, new in shas.items()}
    links = tuples(project, "SELECT src, dst FROM edges WHERE rule = 'auto-commit'")
    assert sorted((src[-1], old[dst.removeprefix("Commit:")]) for src, dst in links) == [
        ("1", "259d795"),
        ("1", "3b2773e"),
        ("2", "3ee122c"),
        ("3", "57ae9c9"),
        ("4", "20b9f98"),
        ("5", "138542a"),
    ]


def test_two_runs_are_too_few_for_a_pattern(openbrain):
    assert openbrain[0].patterns(as_of="2026-05-17").patterns == []
