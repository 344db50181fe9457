import json

import pytest

from forge_assets.detectors import DETECTORS
from tests.logs import command


@pytest.mark.slow
def test_the_demo_shows_every_detector_and_section(tmp_path):
    done = command("demo", "--format", "json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    shown = json.loads(done.stdout)
    assert shown["stats"]["rejects"] == 0
    findings = shown["patterns"]["patterns"]
    unseen = {each.name for each in DETECTORS} - {finding["detector"] for finding in findings}
    assert unseen == {"open-contradiction"}
    [stopped] = [f for f in findings if f["detector"] == "lint-rule-recurrence"]
    assert "no-floating-promises" in stopped["stoppedBy"]["title"]
    [heeded] = [f for f in findings if "comments" in f["title"]]
    assert heeded["stoppedBy"]["title"] == "docs: add a rule for agents"
    assert [f for f in findings if f["remedy"] and "colima start" in f["remedy"]]
    sections = shown["digest"]["sections"]
    assert len(sections) == 13
    assert all(part["items"] or part["totals"].get("commits") for part in sections)


def test_the_demo_never_overwrites_a_users_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = command("demo", tmp_path)
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["notes.txt"])
