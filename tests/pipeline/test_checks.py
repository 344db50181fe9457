"""Nothing is published unchecked, and a source that goes wrong raises a warning."""

import json
import re

import pytest
from msgspec.structs import replace

from forge_assets import ForgeAssetsError, Project
from forge_assets.engine.runner import Build
from forge_assets.model.times import now
from forge_assets.pipeline import suites
from forge_assets.pipeline.failures import failure_cause
from forge_assets.pipeline.launch import rebuild_now
from forge_assets.store.workspace import Workspace
from tests.logs import NOW, Logs, Saved, ago, column, failed, passed, whole_graph
from tests.pipeline.jobs import failed_checks, materialize, run_job
from tests.transcripts import Claude, opted_in
from tools.generate import ROOT

pytestmark = pytest.mark.slow

SUITE = "forge-assets/expectations/bugs.json"
NO_SHRUGS = {
    "type": "expect_column_values_to_not_match_regex",
    "kwargs": {"column": "title", "regex": "shrug"},
}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The job has run, so the next one checks only the tables that a test changes."""
    logs = Logs(tmp_path_factory.mktemp("checked") / "project")
    logs.plan("A", "One", "Two")
    logs.run("A", ago(1), passed("1"), failed("2"))
    assert run_job(logs).success
    return Saved(logs)


@pytest.fixture
def project(checked):
    return checked.restored()


def changed(**fields):
    return lambda rows: [replace(row, **fields) for row in rows]


@pytest.mark.parametrize(
    ("table", "damage", "expectation", "problem"),
    [
        ("cost_samples", changed(title=None), "not_be_null", "lack title"),
        ("runs", lambda rows: rows * 2, "be_unique", "repeat a key"),
        ("attempts", lambda rows: rows * 2, "be_unique", "repeat a key"),
        ("cost_samples", changed(cost_usd=-1), "be_between", "out of range"),
        ("edges", changed(type="liked"), r"in_set\(type\)", "unknown type"),
        ("runs", changed(status="liked"), r"in_set\(status\)", "table runs has a row"),
        ("attempts", changed(slice_id="Slice:gone"), "slice_id_resolves", "slice_id_resolves"),
    ],
)
def test_a_broken_table_fails_its_check_and_the_old_snapshot_stays(
    project, monkeypatch, table, damage, expectation, problem
):
    before, store = whole_graph(project.project), Build._store
    monkeypatch.setattr(
        Build,
        "_store",
        lambda build, t, rows, last: store(
            build, t, damage(rows) if t.table == table else rows, last
        ),
    )
    project.run("B", ago(1), passed("1"))
    assert whole_graph(project.project) == before
    assert problem in project.warnings[0]
    with pytest.raises(ForgeAssetsError, match=expectation):
        rebuild_now(Workspace.find(project.root))
    assert whole_graph(project.project) == before


def test_a_projects_own_suite_sees_real_values_and_nothing_publishes_what_it_refused(project):
    project.write(SUITE, {"expectations": [NO_SHRUGS]})
    project.bug("b1", ago(1), title="A shrug")
    severity, cause = failed_checks(run_job(project))["table/bugs bugs_expectations"]
    assert (severity, "not_match_regex(title) fails for 1 of the rows" in cause) == ("ERROR", True)
    assert materialize(project, "digest", partition_key="2026-09-29").success
    assert not materialize(project, "snapshot", raise_on_error=False).success
    assert column(project.project, "SELECT id FROM bugs") == []
    assert "bugs failed its checks" in project.warnings[0]
    assert [w for w in project.project.health().warnings if "failed its checks" in w]
    project.bug("b1", ago(1), title="A crash")
    assert run_job(project).success
    assert column(project.project, "SELECT title FROM bugs") == ["A crash"]


def test_the_digest_alone_publishes_nothing(project):
    project.bug("b1", ago(1))
    assert materialize(project, "digest", partition_key="2026-09-29").success
    assert "Bug" not in Project(project.root, refresh=False).stats().nodes


def test_the_documented_suite_warns_and_blocks_nothing(project):
    [example] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/pipeline.md").read_text(), re.S)
    project.write("forge-assets/expectations/runs.json", example.encode("utf-16"))
    project.run("B", ago(1), passed("1", cost_usd=500))
    result = run_job(project)
    assert (result.success, failed_checks(result)["table/runs runs_expectations"][0]) == (
        True,
        "WARN",
    )
    assert "In the table runs, expect_" in " ".join(project.project.health().warnings)


@pytest.mark.parametrize(
    ("name", "suite", "cause"),
    [
        ("bugs", "{oops", "Fix the suite"),
        ("bugs", {"expectations": [NO_SHRUGS | {"type": "expect_miracles"}]}, "Fix the suite"),
        (
            "bugs",
            {"expectations": [NO_SHRUGS | {"kwargs": {"row_condition": "@x"}}]},
            "as an object",
        ),
        ("bugs", {"expectations": [NO_SHRUGS | {"severity": "warn"}]}, "Invalid severity"),
        ("bugs", {"expectations": [NO_SHRUGS | {"kwargs": {"column": "titel"}}]}, "mean 'title'"),
        ("bug", {"expectations": []}, "Did you mean 'bugs.json'"),
    ],
)
def test_a_bad_suite_is_named(project, name, suite, cause):
    project.write(f"forge-assets/expectations/{name}.json", suite)
    result = materialize(project, "table/bugs", "snapshot", raise_on_error=False)
    assert cause in failure_cause(result.get_step_failure_events())


def test_a_blocking_check_stops_nothing_once_its_suite_is_gone(project):
    project.bug("b1", ago(1), title="A shrug")
    suite = project.write(SUITE, {"expectations": [NO_SHRUGS]})
    assert not run_job(project).success
    suite.unlink()
    assert column(project.project, "SELECT id FROM bugs") == ["Bug:b1"]


def test_only_changed_tables_are_checked_again(project, monkeypatch):
    project.append(".forge/drift-history.json", {"timestamp": NOW.isoformat(), "score": 90})
    checked, frame = [], suites._frame
    monkeypatch.setattr(
        suites, "_frame", lambda t, paths: checked.append(t.table) or frame(t, paths)
    )
    assert (run_job(project).success, checked) == (True, ["drift_reports"])


def test_bad_records_a_new_format_and_silence_are_warnings(logs):
    recently = now() - (NOW - ago(1))
    logs.run("A", ago(400), passed("1"))
    for number in range(3):
        logs.write(f".forge/bugs/b{number}.json", {"bugId": f"b{number}", "seen": "today"})
    logs.write(".forge/incidents.jsonl", "\n{oops\n")
    Claude(logs, start=recently).prompt("go").line("hologram")
    opted_in(logs)
    result = run_job(logs)
    failed = failed_checks(result)
    assert (result.success, {severity for severity, _ in failed.values()}) == (True, {"WARN"})
    assert failed.keys() == {
        *("bugs reject_rate", "bugs schema_drift", "incidents reject_rate"),
        *("transcripts schema_drift", "runs not_quiet", "ledgers not_quiet"),
    }
    listed = [c.metadata.get("rejects") for c in result.get_asset_check_evaluations()]
    assert "incidents.jsonl | 2 | the record is not valid JSON" in str(listed)
    assert "discoveredAt is missing" in failed["bugs schema_drift"][1]
    assert "hologram" in json.dumps(failed["transcripts schema_drift"])
