"""A rebuild materializes what is stale and nothing else, however it is started."""

import subprocess
import sys

import dagster as dg
import pytest

from forge_assets.catalog import STEPS
from forge_assets.pipeline import suites
from forge_assets.pipeline.instance import dagster_home
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.launch import rebuild_now
from forge_assets.pipeline.rebuild import rebuilt_assets
from forge_assets.pipeline.staleness import Recorded
from forge_assets.store.workspace import Workspace
from tests.logs import Logs, ago, passed
from tests.pipeline.jobs import definitions, materialize, run_job, shown

pytestmark = pytest.mark.slow

SPECS = {s.key.to_user_string(): s for assets in rebuilt_assets(Names()) for s in assets.specs}
BUSY = {
    "type": "expect_table_row_count_to_be_between",
    "kwargs": {"min_value": 9},
    "severity": "warning",
}


class Rebuilt:
    """A project that Dagster has seen, and what its latest run did."""

    def __init__(self, logs, instance):
        self.logs, self.instance, self.validated = logs, instance, []

    @property
    def workspace(self):
        return Workspace.find(self.logs.root)

    def by_command(self, **options):
        rebuild_now(self.workspace, **options)

    def by_job(self):
        assert run_job(self.logs, instance=self.instance).success

    def by_sensor(self):
        defs, cursor = definitions(self.logs), '{"waiting_since": 1}'  # long overdue
        context = dg.build_sensor_context(self.instance, cursor=cursor, definitions=defs)
        [request] = defs.resolve_sensor_def("sources_changed").evaluate_tick(context).run_requests
        chosen = {"asset_selection": request.asset_selection, "tags": request.tags}
        assert run_job(self.logs, instance=self.instance, **chosen).success

    def events(self, kind):
        [run] = self.instance.get_runs(limit=1)
        logged = self.instance.all_logs(run.run_id, dg.DagsterEventType[kind])
        return [entry.dagster_event for entry in logged]

    @property
    def materialized(self):
        return {event.asset_key.to_user_string() for event in self.events("ASSET_MATERIALIZATION")}

    def new_drift(self):
        at = ago(1 + self.instance.get_runs_count()).isoformat()
        self.logs.append(".forge/drift-history.json", {"timestamp": at, "score": 90})


@pytest.fixture(scope="module")
def first_rebuild(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("rebuilt") / "project")
    logs.plan("A", "One")
    logs.run("A", ago(1), passed("1"))
    logs.bug("b1", ago(1))
    with dg.DagsterInstance.from_config(str(dagster_home(Workspace.find(logs.root)))) as instance:
        seen = Rebuilt(logs, instance)
        seen.by_command()
        yield seen, seen.materialized


@pytest.fixture
def rebuilt(first_rebuild, monkeypatch):
    """One project serves every test, as a copy's files would all look changed."""
    seen, frame = first_rebuild[0], suites._frame
    seen.by_command()
    seen.validated = []
    monkeypatch.setattr(
        suites, "_frame", lambda t, paths: seen.validated.append(t.table) or frame(t, paths)
    )
    return seen


def test_the_first_rebuild_and_a_full_one_do_everything(first_rebuild, rebuilt):
    assert first_rebuild[1] == SPECS.keys()
    rebuilt.by_command(full=True)
    assert rebuilt.materialized == SPECS.keys()
    assert {"runs", "bugs", "edges"} <= {*rebuilt.validated}


@pytest.mark.parametrize("start", [Rebuilt.by_command, Rebuilt.by_job, Rebuilt.by_sensor])
def test_a_change_reaches_what_depends_on_it_and_then_nothing_is_stale(rebuilt, start):
    rebuilt.new_drift()
    start(rebuilt)
    assert {"drift", "table/drift_reports", "snapshot"} <= rebuilt.materialized
    assert not {"bugs", "table/runs", "table/bugs"} & rebuilt.materialized
    start(rebuilt)
    assert (rebuilt.materialized, rebuilt.validated) == (set(), ["drift_reports"])


def test_a_standup_makes_only_its_digest(rebuilt):
    result = run_job(rebuilt.logs, "standup", instance=rebuilt.instance, partition_key="2026-09-29")
    assert shown(result).keys() == {"2026-09-29"}


def test_what_a_refresh_has_built_is_still_checked_and_materialized(rebuilt):
    rebuilt.new_drift()
    rebuilt.logs.project.stats()
    rebuilt.by_command()
    assert {"drift", "table/drift_reports", "snapshot"} <= rebuilt.materialized
    assert rebuilt.validated == ["drift_reports"]
    assert "runs" not in {event.step_key for event in rebuilt.events("STEP_START")}


def test_with_nothing_changed_no_step_is_visited_and_no_suite_is_loaded(rebuilt):
    code = (
        "import sys; from forge_assets.pipeline.launch import Workspace, rebuild_now\n"
        "rebuild_now(Workspace.find(sys.argv[1])); assert 'great_expectations' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, rebuilt.logs.root], check=True)
    visited = {event.step_key for event in rebuilt.events("STEP_START")}
    assert visited.isdisjoint(step.name for step in STEPS)
    checks = [event.event_specific_data for event in rebuilt.events("ASSET_CHECK_EVALUATION")]
    assert "not_quiet" in {check.check_name for check in checks}


def test_a_new_suite_is_run_on_a_table_that_has_not_changed(rebuilt):
    rebuilt.logs.write("forge-assets/expectations/bugs.json", {"expectations": [BUSY]})
    rebuilt.by_command()
    checks = [event.event_specific_data for event in rebuilt.events("ASSET_CHECK_EVALUATION")]
    assert "bugs_expectations" in {check.check_name for check in checks if not check.passed}
    assert (rebuilt.materialized, {*rebuilt.validated}) == (set(), {"bugs"})


def test_new_code_or_a_new_input_makes_an_asset_stale_though_its_rows_are_the_same(rebuilt):
    spec = SPECS["table/runs"]
    recorded = Recorded(rebuilt.instance, [spec])
    event = rebuilt.instance.get_latest_materialization_event(spec.key).asset_materialization
    same = {spec.key: event.tags["dagster/data_version"]}
    assert not recorded.is_stale(spec, same)
    assert recorded.is_stale(spec._replace(code_version="newer"), same)
    assert recorded.is_stale(spec, same | {next(iter(spec.deps)).asset_key: "newer"})


def test_an_asset_whose_history_has_gone_is_materialized_again(rebuilt):
    rebuilt.instance.wipe_assets([SPECS["table/bugs"].key])
    rebuilt.by_command()
    assert rebuilt.materialized == {"table/bugs"}
    for run in rebuilt.instance.get_runs():
        rebuilt.instance.delete_run(run.run_id)
    rebuilt.by_command()
    assert rebuilt.materialized == SPECS.keys()
    assert rebuilt.validated == []


def test_what_a_person_selects_is_materialized(rebuilt):
    assert "table/bugs" in shown(materialize(rebuilt.logs, "table/bugs", instance=rebuilt.instance))
    chosen = [SPECS["table/bugs"].key]
    assert "table/bugs" in shown(
        run_job(rebuilt.logs, instance=rebuilt.instance, asset_selection=chosen)
    )
