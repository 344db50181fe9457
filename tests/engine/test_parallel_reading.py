"""Long reads are shared with helper processes, which must change nothing but the time."""

import dataclasses
import sys
import time
from pathlib import Path

import pytest

from forge_assets.agents import source as transcripts
from forge_assets.engine import reading
from forge_assets.engine.listing import list_files
from forge_assets.store.workspace import Workspace
from tests.transcripts import Claude, opted_in

SHARED = dataclasses.replace(transcripts.SOURCE, shared_above=0)


def claim_and_die(folder):
    Path(folder, "5").touch()


def read(logs, source, scratch, pause=lambda: None):
    files = list_files(Workspace.find(logs.root))["transcripts"]
    done = {}
    for _, (file, rows) in reading.read_files({source: files}, scratch):
        done[file.name] = (rows, file.rejects)
        pause()
    return done


@pytest.fixture
def alone(logs, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "spare_cores", lambda: 2)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    for number in range(6):
        Claude(logs, f"s{number}").prompt("Fix it").raw("{oops\n").edit(f"{number}.py")
    opted_in(logs)
    return read(logs, transcripts.SOURCE, tmp_path)


@pytest.mark.parametrize(
    ("helper", "read_here"), [(reading.help_reading, {0, 1}), (claim_and_die, {6})]
)
def test_helpers_give_the_same_rows_and_rejects_even_if_one_dies(
    logs, alone, tmp_path, monkeypatch, helper, read_here
):
    def wait_for_the_last_claim():
        deadline = time.monotonic() + 60
        while not any(tmp_path.glob("*/5")) and time.monotonic() < deadline:
            time.sleep(0.01)

    ours, read_one = [], reading._read
    monkeypatch.setattr(reading, "help_reading", helper)
    monkeypatch.setattr(reading, "_read", lambda file: ours.append(file) or read_one(file))
    assert read(logs, SHARED, tmp_path, wait_for_the_last_claim) == alone
    assert len(ours) in read_here
    assert all(rows and rejects for rows, rejects in alone.values())


def test_all_is_read_when_no_helper_can_start(logs, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(Path("no", "python")))
    assert read(logs, SHARED, tmp_path) == alone
