import json
import os

import dagster as dg
import pytest
from forge_assets.graph import stages
from forge_assets.sources import SOURCES

from forge_assets import ForgeAssetsError, Project
from forge_assets.catalog import TABLES
from forge_assets.pipeline import validator
from forge_assets.pipeline.build import deployment_definitions
from forge_assets.pipeline.launch import rebuild_now
from forge_assets.store.workspace import Workspace
from tests.logs import ago, failed, passed, whole_graph
from tools.generate import ROOT, generated_files


@pytest.fixture
def workspace(logs):
    logs.plan("A", "One", "Two")
    logs.run("A", ago(1), passed("1"), failed("2"))
    return Workspace.find(logs.root)


def test_the_job_checks_every_table_and_builds_what_a_refresh_would(logs, workspace):
    result = deployment_definitions(workspace).resolve_job_def("rebuild").execute_in_process()
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True] * len(TABLES)
    events = [event.materialization for event in result.get_asset_materialization_events()]
    shown = {event.asset_key.to_user_string(): event.metadata for event in events}
    assert {source.name for source in SOURCES} | {
        "nodes",
        "edges",
        "snapshot",
        "findings",
    } <= shown.keys()
    assert all({"dagster/row_count", "preview"} <= metadata.keys() for metadata in shown.values())
    assert shown["nodes"]["dagster/row_count"].value == 6
    built_at, rebuilt = (
        Project(logs.root, refresh=False).stats().built_at,
        whole_graph(logs.project),
    )
    assert logs.project.stats().built_at == built_at
    logs.project.rejects(retry=True)
    assert whole_graph(logs.project) == rebuilt


@pytest.mark.parametrize(
    ("damage", "expectation"),
    [
        ("ALTER TABLE runs ALTER slices_run TYPE DOUBLE", "declared columns"),
        ("UPDATE slices SET title = NULL", "not_be_null"),
        ("INSERT INTO runs FROM runs", "be_unique"),
        ("INSERT INTO edges FROM edges LIMIT 1", "be_unique"),
        ("UPDATE executions SET cost_usd = -1", "be_between"),
        ("UPDATE edges SET type = 'likes'", r"in_set\(type\)"),
        ("DELETE FROM cost_samples", "dst_resolves"),
    ],
)
def test_a_broken_table_fails_its_check_and_the_old_snapshot_stays(
    logs, workspace, monkeypatch, damage, expectation
):
    before = whole_graph(logs.project)
    link = stages.link
    monkeypatch.setattr(stages, "link", lambda s: (link(s), s.database.execute(damage)))
    logs.bug("b1", ago(1))
    with pytest.raises(ForgeAssetsError, match=expectation):
        rebuild_now(workspace)
    with pytest.raises(ForgeAssetsError, match="failed its checks"):
        stages.publish_staged(workspace)  # as when the snapshot asset is materialized alone
    assert whole_graph(logs.project) == before
    assert "failed its checks" in logs.warnings[0]


@pytest.mark.parametrize("helper_dies", [False, True])
def test_a_broken_table_is_caught_by_the_helper_or_without_it(
    logs, workspace, monkeypatch, helper_dies
):
    link, damage = stages.link, "UPDATE executions SET cost_usd = -1"
    monkeypatch.setattr(stages, "link", lambda s: (link(s), s.database.execute(damage)))
    monkeypatch.setattr(validator, "spare_cores", lambda: 1)
    if helper_dies:
        monkeypatch.setattr(validator, "help_validating", os.getpid)  # it ends without a reply
    else:
        monkeypatch.delattr(validator, "validate_snapshot")  # only the helper can answer
    with validator.warm_validator() as check, pytest.raises(ForgeAssetsError, match="be_between"):
        rebuild_now(workspace, validate=check)


def test_ctrl_c_in_a_step_is_an_interruption_not_a_failure(workspace, monkeypatch):
    def interrupt(_):
        raise dg.DagsterExecutionInterruptedError  # what Dagster turns the signal into

    monkeypatch.setattr(stages, "link", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rebuild_now(workspace)


def test_an_older_staged_graph_never_replaces_a_newer_one(logs, workspace):
    logs.project.refresh()
    stages.stage(workspace)
    logs.bug("b1", ago(1))
    logs.project.refresh()
    stages.publish_staged(workspace)
    assert Project(logs.root, refresh=False).stats().nodes["Bug"] == 1


def test_the_digest_is_partitioned_by_day(logs, workspace):
    logs.project.refresh()
    job = deployment_definitions(workspace).resolve_job_def("digests")
    assert job.execute_in_process(partition_key="2026-09-29").success
    assert (
        json.loads((logs.root / ".forge/digests/2026-09-29.json").read_text())["date"]
        == "2026-09-29"
    )


def test_generated_files_are_up_to_date():
    stored = {name: (ROOT / name).read_text(encoding="utf-8") for name in generated_files()}
    assert stored == generated_files(), "Run `make generate`."
