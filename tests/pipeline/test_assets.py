"""The assets say what they hold and where it comes from."""

import re
import sys
from datetime import timedelta

import dagster as dg
import pandas as pd
import pyarrow as pa
import pytest

from forge_assets import Project
from forge_assets.catalog import SOURCES, TABLES
from forge_assets.detectors import DETECTORS
from forge_assets.engine.runner import Build
from forge_assets.model.times import now
from forge_assets.pipeline.history import JOBS
from forge_assets.pipeline.instance import dagster_home
from forge_assets.pipeline.launch import rebuild_now
from forge_assets.store.workspace import Workspace
from tests.logs import NOW, Logs, Saved, ago, failed, file_text, passed, whole_graph
from tests.pipeline.jobs import END, START, definitions, materialize, run_job, shown
from tests.servers import json_server
from tests.transcripts import Claude, opted_in
from tools.generate import ROOT, generated_files


def with_a_run(logs):
    logs.plan("A", "One", "Two")
    logs.run("A", ago(1), passed("1"), failed("2"))
    return logs


@pytest.fixture
def project(logs):
    return with_a_run(logs)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The job's result, and its snapshot before and after a read that may refresh."""
    logs = with_a_run(Logs(tmp_path_factory.mktemp("built") / "project"))
    logs.write(".forge/trajectories/A/slice-1.md", "Kept it small.")
    result = run_job(logs)
    built_at = [Project(logs.root, refresh=each).stats().built_at for each in (False, True)]
    return Saved(logs), result, built_at, whole_graph(logs.project)


@pytest.fixture
def built(first_run):
    """The project after one run of the job, so that no table needs checking again."""
    return first_run[0].restored()


@pytest.mark.slow
def test_the_job_checks_every_table_and_builds_what_a_refresh_would(built, first_run):
    _, result, (built_at, after_a_read), rebuilt = first_run
    checks = {c.asset_key.to_user_string(): c for c in result.get_asset_check_evaluations()}
    assert all(checks[f"table/{table.table}"].passed for table in TABLES)
    assets = shown(result)
    assert {*(s.name for s in SOURCES), "nodes", "edges", "snapshot", "findings"} <= assets.keys()
    assert len([key for key in assets if key.startswith("finding/")]) == len(DETECTORS)
    assert all({"dagster/row_count", "preview"} <= metadata.keys() for metadata in assets.values())
    counts = [assets[key]["dagster/row_count"] for key in ("nodes", "table/slices", "trajectories")]
    assert counts == [6, 2, 1]
    tags = [event.materialization.tags for event in result.get_asset_materialization_events()]
    assert all(tag["dagster/data_version_is_user_provided"] == "true" for tag in tags)
    assert after_a_read == built_at
    built.project.knowledge.backfill(apply=True)
    assert whole_graph(built.project) == rebuilt


@pytest.mark.parametrize(
    ("key", "sources"),
    [
        ("table/commit_links", {"transcripts", "git"}),
        ("table/drift_reports", {"drift"}),
        (
            "table/runs",
            {"git", "plans", "runs", "ledgers", "costs", "team_activity", "trajectories"},
        ),
    ],
)
def test_a_table_depends_on_its_own_sources_and_describes_its_columns(logs, key, sources):
    graph, key = definitions(logs).resolve_asset_graph(), dg.AssetKey.from_user_string(key)
    upstream = {above.path[0] for above in dg.AssetSelection.assets(key).upstream().resolve(graph)}
    assert upstream - {"table", "staging"} == sources
    asset = graph.get(key)
    assert asset.code_version
    assert all(column.description for column in asset.metadata["dagster/column_schema"].columns)


def test_the_groups_read_left_to_right(logs):
    order = "ingest code delivery agents knowledge graph detectors reports stories".split()
    graph = definitions(logs).resolve_asset_graph()
    for asset in graph.asset_nodes:
        assert asset.description, asset.key
        for parent in asset.parent_keys:
            assert order.index(graph.get(parent).group_name) <= order.index(asset.group_name)


def with_a_finding(logs):
    for name in "abc":
        log = Claude(logs, name, start=now().replace(microsecond=0) - (NOW - ago(hours=1)))
        log.prompt("PRIVATE").fail("PRIVATE", "sh: 1: PRIVATE: not found")
    [finding] = opted_in(logs).patterns().patterns
    return finding


def test_the_documented_asset_receives_findings_and_a_table(logs, monkeypatch):
    with_a_finding(logs)
    monkeypatch.setenv("FORGE_ASSETS_PROJECT", str(logs.root))
    monkeypatch.delitem(sys.modules, "forge_assets.pipeline.definitions", raising=False)
    [example] = re.findall(r"```py\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.S)
    exec(example, module := {})
    job = module["defs"].resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(
        asset_selection=[dg.AssetKey("findings"), module["trouble"].key]
    )
    assert shown(result)["trouble"] == {"open": 1, "sessions": 3}
    assert "PRIVATE" not in str(result.all_events)


def taken(logs, key, kind=pd.DataFrame):
    """What an asset of one's own is given."""
    given = []

    @dg.asset(ins={"rows": dg.AssetIn(key.split("/"))})
    def mine(rows: kind) -> None:
        given.append(rows)

    defs = dg.Definitions.merge(definitions(logs), dg.Definitions(assets=[mine]))
    defs.resolve_implicit_global_asset_job_def().execute_in_process(asset_selection=[mine.key])
    return given[0]


def test_an_asset_takes_rules_one_detectors_findings_or_arrow_and_is_told_of_the_rest(logs):
    logs.commit("Rules", ago(9), {"CLAUDE.md": "- Never push to main.\n"})
    logs.project.stats()
    assert taken(logs, "rules")["text"].tolist() == ["Never push to main."]
    assert taken(logs, "finding/flaky_test")["suggestedAction"].tolist() == []
    assert taken(logs, "table/commits", pa.Table)["title"].to_pylist() == ["Rules"]
    for key in ("snapshot", "git"):
        with pytest.raises(dg.Failure, match="Name it in `deps`"):
            taken(logs, key)


def test_a_finding_that_stopped_is_marked_so(logs):
    for number in range(15):
        log = Claude(logs, f"s{number}", start=now() - timedelta(days=20 - number)).prompt("go")
        log.fail("pnpm test", "sh: 1: pnpm: not found") if number < 4 else log.run("pnpm test")
    [finding] = opted_in(logs).patterns().patterns
    preview = shown(materialize(logs, "findings"))["findings"]["preview"]
    assert (finding.state, preview.split(":")[0]) == ("stopped", "- **stopped**")


def test_the_rejects_preview_names_each_file_and_cause_but_no_transcript(logs):
    logs.write(".forge/incidents.jsonl", "{oops\n")
    log = Claude(logs, "PRIVATE").prompt("go")
    log.path.write_text(log.path.read_text() + "{oops\n")
    assert len(opted_in(logs).rejects().rows) == 2
    preview = shown(materialize(logs, "table/rejects"))["table/rejects"]["preview"]
    assert "incidents.jsonl | 1 | the record is not valid JSON" in preview
    assert ("| private |" in preview, "PRIVATE" in preview) == (True, False)


@pytest.mark.slow
def test_a_snapshot_after_one_source_has_its_rows_and_says_what_was_stale(built):
    built.bug("b1", ago(1))
    materialize(built, "bugs")
    assert "table/bugs" in shown(materialize(built, "snapshot"))
    assert Project(built.root, refresh=False).stats().nodes["Bug"] == 1


@pytest.mark.slow
def test_each_day_of_a_backfill_shows_its_own_digest(project):
    project.bug("b1", ago(40), status="fixed", updatedAt="2026-09-26T10:00:00Z")
    days = shown(run_job(project, "digests", tags={START: "2026-09-20", END: "2026-09-29"}))
    fifth, last = days["2026-09-24"], days["2026-09-29"]
    assert ("2026-09-24" in fifth["preview"], "b1" in fifth["preview"]) == (True, True)
    assert (fifth["dagster/row_count"], "b1" in last["preview"]) == (1, False)


@pytest.mark.slow
def test_the_digest_reads_the_occurrences_that_the_detectors_stored(logs, monkeypatch):
    logs.run("A", ago(3), failed("1"), failed("2"))
    logs.run("B", ago(2), failed("1"))
    assert run_job(logs).success
    monkeypatch.setattr(Build, "_run", None)  # so no step can run again
    days = shown(run_job(logs, "digests", partition_key="2026-09-29"))
    assert "failed in 3 slices of 2 plans" in days["2026-09-29"]["preview"]


@pytest.mark.slow
def test_a_private_finding_says_where_to_read_it(logs):
    finding = with_a_finding(logs)
    result = run_job(logs)
    preview = shown(result)["finding/command_failure_recurrence"]["preview"]
    assert f"forge-assets patterns shows it as {finding.detector}:…{finding.id[-6:]}" in preview
    assert "PRIVATE" not in str(result.all_events)


@pytest.mark.slow
def test_ctrl_c_in_a_step_is_an_interruption_not_a_failure(project, monkeypatch):
    def interrupt(*_):
        raise dg.DagsterExecutionInterruptedError  # what Dagster turns the signal into

    monkeypatch.setattr(Build, "outputs", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rebuild_now(Workspace.find(project.root))


@pytest.mark.slow
def test_run_history_stops_growing_and_each_digest_keeps_its_event(built):
    built.write("forge-assets.toml", "[pipeline]\nkept_runs = 1")
    home = dagster_home(Workspace.find(built.root))
    with dg.DagsterInstance.from_config(str(home)) as instance:
        for day in ("2026-09-27", "2026-09-28", "2026-09-29"):
            assert run_job(built, "standup", partition_key=day, instance=instance).success
        assert instance.get_runs_count() == 2
        assert len(instance.get_materialized_partitions(dg.AssetKey("digest"))) == 3
        kept = {run.run_id for run in instance.get_runs()} | {"index"}
    assert {path.stem for path in home.glob("history/runs/*.db") if path.stem != ".db"} <= kept


def test_generated_files_are_up_to_date():
    stored = {name: (ROOT / name).read_text(encoding="utf-8") for name in generated_files()}
    assert stored == generated_files(), "Run `make generate`."


@pytest.mark.slow
@pytest.mark.parametrize("reached_by", ["forget", "the next rebuild"])
def test_what_is_forgotten_leaves_dagsters_history(logs, tmp_path, monkeypatch, reached_by):
    def history():
        return "".join(file_text(path) for path in home.rglob("*") if path.is_file())

    logs.bug("kept", ago(2), title="KEPT")
    logs.bug("private", ago(9), title="REGRET")
    with monkeypatch.context() as patch:
        if reached_by != "forget":  # an instance that the command cannot know of
            patch.setenv("DAGSTER_HOME", str(tmp_path / "elsewhere"))
        home = dagster_home(Workspace.find(logs.root))
    with dg.DagsterInstance.from_config(str(home)) as instance:
        assert run_job(logs, "standup", partition_key="2026-09-29", instance=instance).success
        assert "REGRET" in history()
        logs.project.forget(".forge/bugs/private.json")
        assert ("REGRET" in history()) == (reached_by != "forget")
        assert run_job(logs, instance=instance).success
        assert ("REGRET" in history(), "KEPT" in history()) == (False, True)
        assert instance.get_materialized_partitions(dg.AssetKey("digest")) == {"2026-09-29"}


@pytest.mark.slow
def test_what_is_forgotten_leaves_a_stories_run_that_built_the_snapshot(logs, monkeypatch):
    def history():
        return "".join(file_text(path) for path in home.rglob("*") if path.is_file())

    logs.bug("private", ago(9), title="REGRET")
    home = dagster_home(Workspace.find(logs.root))
    with json_server(None) as url, dg.DagsterInstance.from_config(str(home)) as instance:
        monkeypatch.setenv("FORGE_ASSETS_STORIES_URL", url)  # with no session, it is never called
        monkeypatch.setenv("FORGE_ASSETS_STORIES_MODEL", "tiny")
        assert run_job(logs, "stories", instance=instance).success
        assert "REGRET" in history()
        logs.project.forget(".forge/bugs/private.json")
        assert "REGRET" not in history()


def test_the_history_of_every_job_can_be_cleared(logs):
    assert {job.name for job in definitions(logs).jobs} == {*JOBS}
