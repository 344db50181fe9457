"""The archive outlives the logs."""

import json
import shutil

import duckdb
import pytest

from forge_assets import ForgeAssetsError, Project
from forge_assets.store.workspace import Workspace
from tests.logs import ago, column, failed, passed, tuples, whole_graph
from tools.generate import ROOT


@pytest.fixture
def pruned(logs):
    """A project whose only run was ingested and then pruned, and its graph before that."""
    logs.plan("A", "One", "Two")
    sha = logs.commit("start", ago(9), {"a.py": "1"})
    run = logs.run("A", ago(5), passed("1", autoCommit={"sha": sha}), failed("2"))
    before = whole_graph(logs.project)
    shutil.rmtree(run)
    return before


def test_a_run_pruned_after_ingest_stays_whole(logs, pruned):
    assert whole_graph(logs.project) == pruned
    assert column(logs.project, "SELECT failed_command FROM attempts WHERE NOT passed") == [
        "npm test"
    ]


@pytest.mark.parametrize("lost", [".forge/assets", ".forge/assets/mirror", ".forge/graph"])
def test_deleting_a_cache_loses_nothing(logs, pruned, lost):
    shutil.rmtree(logs.root / lost)
    assert whole_graph(logs.project) == pruned
    written = json.loads((logs.root / ".forge/graph/snapshot.json").read_text())
    assert len(written["nodes"]) == sum(logs.project.stats().nodes.values())


def test_git_clean_loses_nothing(logs, pruned):
    logs.git("clean", "-xdf")
    assert not (logs.root / ".forge").exists()
    assert whole_graph(logs.project) == pruned


@pytest.mark.parametrize("content", ["[]", "", '[{"date": "2026', b"\xff\x00\x01"])
def test_a_shortened_or_ruined_ledger_loses_no_rows(logs, content):
    shutil.rmtree(logs.run("A", ago(5), passed("1"), failed("2")))
    before = whole_graph(logs.project)
    for name in ("model-performance.json", "cost-history.json", "team-activity.jsonl"):
        logs.write(f".forge/{name}", content)
    assert whole_graph(logs.project) | {"rejects": []} == before
    assert len(before["executions"]) == 2


@pytest.mark.parametrize(
    "lost", [[], ["team-activity.jsonl"], ["team-activity.jsonl", "cost-history.json"]]
)
def test_runs_pruned_before_ingest_are_recovered_from_the_ledgers_that_remain(logs, lost):
    shutil.rmtree(logs.run("A", ago(5), passed("1"), failed("2")))
    shutil.rmtree(logs.run("A", ago(4), passed("2", cost_usd=0.3)))
    for name in lost:
        (logs.root / ".forge" / name).unlink()
    runs = "SELECT recovered, slices_run, cost_usd FROM runs ORDER BY occurred_at"
    assert tuples(logs.project, runs) == [(True, 2, 0.2), (True, 1, 0.3)]


def test_a_restored_older_archive_is_topped_up_from_the_logs(logs, tmp_path):
    logs.run("A", ago(5), passed())
    logs.project.refresh()
    archive = Workspace.find(logs.root).archive
    shutil.copytree(archive, tmp_path / "backup")
    logs.run("B", ago(4), passed())
    logs.project.refresh()
    shutil.rmtree(archive)
    shutil.copytree(tmp_path / "backup", archive)
    assert logs.project.stats().nodes["Run"] == 2


def test_the_archive_follows_a_later_git_init(logs):
    logs.bug("b1", ago(3))
    logs.project.refresh()
    shutil.rmtree(logs.root / ".forge/bugs")
    logs.commit("start")
    assert logs.project.stats().nodes["Bug"] == 1
    assert logs.project.health().data_dir == str(logs.root / ".git" / "forge-assets")


def test_unchanged_sources_are_not_rebuilt_and_changed_settings_are(logs):
    logs.plan("A", "Wire the queue")
    built_at = logs.project.stats().built_at
    assert (logs.project.stats().built_at, logs.project.health().pending) == (built_at, 0)
    logs.write("forge-assets.toml", '[domains]\nmessaging = ["queue"]')
    assert column(logs.project, "SELECT domain FROM slices") == ["messaging"]
    logs.bug("b1", ago(1))
    assert logs.project.health().pending == 1
    assert "Bug" not in Project(logs.root, refresh=False).stats().nodes


def test_a_held_lock_gives_the_last_snapshot_and_says_so(logs, monkeypatch):
    monkeypatch.setattr("forge_assets.engine.service.BRIEF_SECONDS", 0.05)
    logs.project.refresh()
    logs.bug("b1", ago(1))
    with Workspace.find(logs.root).locked():
        assert logs.project.stats().nodes == {}
    assert "from the snapshot of" in logs.warnings[0]


def test_an_archive_from_the_future_is_refused_and_left_alone(logs):
    manifest = logs.write(".forge/assets-data/archive/manifest.json", {"version": 99})
    with pytest.raises(ForgeAssetsError, match="format 99"):
        logs.project.stats()
    assert json.loads(manifest.read_text()) == {"version": 99}


def test_format_1_is_sharded_at_the_first_refresh_and_loses_no_row(tmp_path):
    archive = tmp_path / ".forge/assets-data/archive"
    shutil.copytree(ROOT / "tests/fixtures/store-1/data/archive", archive)

    def stored():
        manifest, rows = json.loads((archive / "manifest.json").read_text()), {}
        for key, name in manifest["tables"].items():
            found = duckdb.sql(f"FROM '{archive / name}'")
            named = (dict(zip(found.columns, row, strict=True)) for row in found.fetchall())
            rows.setdefault(key.partition(".")[0], []).extend(named)
        return manifest["version"], "call_records.0001" in manifest["tables"], rows

    *format_1, rows = stored()
    Project(tmp_path).refresh()
    *format_2, now = stored()
    old_columns = {t: [{c: row[c] for c in rows[t][0]} for row in now[t]] for t in now}
    assert (format_1, format_2, old_columns) == ([1, False], [2, True], rows)
