import json
import os

import pytest

from forge_assets import ForgeAssetsError, Project
from forge_assets.model.bundled import bundled
from forge_assets.model.settings import Settings, load_settings
from forge_assets.model.times import iso
from tests.logs import ago, column, failed, passed, tuples


def rejects(logs):
    return [(row["file"], row["line"], row["cause"]) for row in logs.project.rejects().rows]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"timestamp": "2026-09-0', "not valid JSON"),
        ("[1, 2]", "not a JSON object"),
        ('{"timestamp": "2026-09-02", "score": "high"}', "score is not a number"),
        ('{"timestamp": "2026-09-02", "score": NaN}', "score is not between"),
        ('{"timestamp": "03/04/2026", "score": 1}', "timestamp is ambiguous"),
        ('{"timestamp": "2026-09-02 10:00 CST", "score": 1}', "ambiguous abbreviation"),
        ('{"score": 1}', "timestamp is missing"),
        ('{"a":' * 300 + "1" + "}" * 300, "nested over 200"),
        ("[" * 100_000, "nested over 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_one_reject_with_its_line_and_cause(logs, bad, cause):
    good = [json.dumps({"timestamp": iso(ago(n)), "score": 90}) for n in (1, 2)]
    logs.write(".forge/drift-history.json", f"{good[0]}\n\n{bad}\n{good[1]}\n")
    [(file, line, found)] = rejects(logs)
    assert (file, line) == (".forge/drift-history.json", 3)
    assert cause in found
    assert column(logs.project, "SELECT count(*) FROM drift_reports") == [2]
    assert "1 record was rejected" in logs.warnings[0]


def test_a_half_written_list_keeps_its_whole_items(logs):
    run = logs.run("A", ago(1), passed("1"), passed("2"), passed("3"))
    for path in run.iterdir():
        path.unlink()
    ledger = logs.root / ".forge/model-performance.json"
    ledger.write_text(ledger.read_text()[:-40])
    assert column(logs.project, "SELECT slice_id FROM executions") == ["Slice:A:1", "Slice:A:2"]
    assert [line for _, line, _ in rejects(logs)] == [24]


def test_a_bad_event_costs_only_its_line_and_retries_are_counted(logs):
    events = logs.run("A", ago(1), passed("1"), failed("2")) / "events.log"
    whole = events.read_text()
    events.write_text(whole.replace('"duration": 60000', '"duration": {}', 1))
    assert tuples(logs.project, "SELECT line, attempts FROM rejects") == [(2, 1)]
    assert column(logs.project, "SELECT count(*) FROM executions") == [2]
    assert logs.json("rejects", "retry")["rows"][0]["attempts"] == 2
    events.write_text(whole)
    assert rejects(logs) == []


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_secrets_links_and_pipes_are_not_read(logs, tmp_path):
    bug = logs.bug("b1", ago(1))
    (tmp_path / "outside.json").write_text(bug.read_text())
    bug.rename(logs.root / ".forge/secrets.json")
    (bug.parent / "a.json").symlink_to("../secrets.json")
    (bug.parent / "b.json").symlink_to(tmp_path / "outside.json")
    os.mkfifo(bug.parent / "c.json")
    assert len(rejects(logs)) == 3
    assert logs.project.stats().nodes == {}


def test_an_oversized_file_is_refused_unread(logs):
    os.truncate(logs.write(".forge/incidents.jsonl", ""), 300_000_000)
    assert rejects(logs) == [(".forge/incidents.jsonl", None, "it is over the limit of 256 MB")]


def test_secrets_in_gate_output_are_masked(logs):
    token = "ghp_" + "a1B2" * 9
    logs.run("A", ago(1), failed(command=f"deploy --token {token}", gateError=f"401 for {token}"))
    assert tuples(logs.project, "SELECT failed_command, error FROM attempts") == [
        ("deploy --token ****", "401 for ****")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("timzone = 'UTC'", "Did you mean 'timezone'"),
        ("timezone = 'Europe/Pariss'", "Did you mean 'Europe/Paris'"),
        ("[detectors]\ncost_ratio = 0", "cost_ratio"),
        ("plan_folders = ['../x']", "inside the project"),
        ("[detectors", "forge-assets.toml"),
    ],
)
def test_bad_settings_name_the_cause(logs, content, message):
    logs.write("forge-assets.toml", content)
    with pytest.raises(ForgeAssetsError, match=message):
        Project(logs.root)


def test_an_odd_folder_name_is_no_trouble(tmp_path):
    root = tmp_path / "it's [1] é=*"
    (root / ".forge").mkdir(parents=True)
    (root / ".forge/drift-history.json").write_text('{"timestamp": "2026-09-01", "score": 5}')
    assert column(Project(root), "SELECT score FROM drift_reports") == [5]
    assert Project(root).health().pending == 0


def test_the_example_settings_are_the_defaults():
    assert load_settings(bundled("resources")) == Settings()
