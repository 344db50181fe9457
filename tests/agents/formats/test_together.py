"""What holds for the agents as a group."""

import json
import os
import shutil

from tests import samples
from tests.logs import ago, column
from tests.transcripts import Claude

PLACES = {
    "gemini": (".gemini", ".gemini"),
    "copilot": ("", ".copilot"),
    "opencode": ("sqlite/opencode", ".local/share/opencode"),
    "cursor": ("", ".cursor"),
    "pi": ("", ".pi/agent"),
}


def unpacked(agent, folder):
    return samples.unpack(f"more-agents/{agent}.tar.gz", folder)


def test_one_folder_may_hold_them_all(logs, tmp_path):
    for agent in PLACES:
        unpacked(agent, tmp_path / "logs")
    [found] = logs.project.transcripts.add(tmp_path / "logs", all_sessions=True).found
    assert found["agents"] == dict.fromkeys(PLACES, 6)
    assert (logs.project.rejects().rows, logs.project.health().schema_drift) == ([], [])


def test_with_no_folder_it_says_what_each_usual_place_held(logs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    for agent, (inner, place) in PLACES.items():
        shutil.copytree(unpacked(agent, tmp_path) / inner, home / place)
    said = logs.cli("transcripts", "add", "--all").stdout
    for agent, (_, place) in PLACES.items():
        assert f"Reading {home / place}: 6 sessions from there (6 {agent})." in said


def test_an_earlier_opt_in_does_not_widen_by_itself(logs, tmp_path):
    folder = tmp_path / "logs"
    for agent in PLACES:
        unpacked(agent, folder)
    shutil.copy(Claude(logs).prompt("one").path, folder)
    added = {"path": str(folder), "checkouts": [], "allSessions": True, "evidence": True}
    personal = {"version": 1, "transcripts": [added]}
    logs.write(".forge/assets-data/state/personal.json", json.dumps(personal))
    assert column(logs.project, "SELECT agent FROM sessions") == ["claude-code"]
    assert "run `transcripts add` for its folder again" in " ".join(logs.project.health().warnings)
    assert logs.project.transcripts.add(folder).sessions == 31


def test_what_cursor_does_not_log_is_unknown_and_not_zero(logs, tmp_path):
    logs.project.transcripts.add(unpacked("cursor", tmp_path), checkouts=["*"])
    status, spend = logs.project.transcripts.status(), logs.project.spend(by="agent", since="900d")
    assert (status.tool_errors, status.cost_usd, {*status.tokens.values()}) == (None, None, {None})
    assert (spend.total_usd, spend.rows[0]["costUsd"], spend.uncounted_sessions) == (None, None, 5)
    assert "lack token counts" in status.note
    assert "of which unknown failed" in logs.cli("transcripts", "status").stdout


def test_an_edit_with_no_time_is_still_blamed_but_less_surely(logs, tmp_path):
    line = "total = price_of(basket) + shipping"
    logs.commit("Sum up", ago(2), {"app.py": f"{line}\n"})
    write = {
        "type": "tool_use",
        "name": "Write",
        "input": {"path": f"{logs.root}/app.py", "contents": line},
    }
    log = (
        tmp_path
        / "cursor/projects"
        / str(logs.root)[1:].replace("/", "-")
        / "agent-transcripts/a/a.jsonl"
    )
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps({"role": "assistant", "message": {"content": [write]}}) + "\n")
    os.utime(log, (ago(1).timestamp(),) * 2)
    logs.project.transcripts.add(tmp_path / "cursor")
    [row] = logs.project.blame("app.py").rows
    assert (row["agent"], row["rule"], row["confidence"]) == ("cursor", "undated", 0.5)
