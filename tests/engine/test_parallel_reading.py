"""Long reads are shared among processes, which must change nothing but the time."""

import os
from dataclasses import replace

import loky
import pytest

from forge_assets import ForgeAssetsError
from forge_assets.agents.source import SOURCE
from forge_assets.engine import reading
from forge_assets.store.workspace import Workspace
from tests.transcripts import Claude, opted_in


@pytest.fixture
def files(logs, monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    for number in range(6):
        Claude(logs, f"s{number}").prompt("Fix it").raw("{oops\n").edit(f"{number}.py")
    opted_in(logs)
    return lambda: list(SOURCE.find(Workspace.find(logs.root)))


def read(files):
    return [(file.name, file.rejects, rows) for file, rows in reading.read_files(files)]


def test_processes_give_the_same_rows_and_rejects(files, monkeypatch):
    alone = read(files())
    monkeypatch.setattr(reading, "SHARED_ABOVE_BYTES", 0)
    shared = files()
    assert read(shared) == alone
    assert all(rejects and rows for _, rejects, rows in alone)
    assert not any(file.rejects for file in shared)  # copies of them were read elsewhere


def test_a_process_that_dies_fails_the_read(files, monkeypatch):
    monkeypatch.setattr(reading, "SHARED_ABOVE_BYTES", 0)
    with pytest.raises(ForgeAssetsError, match="was killed"):
        read([replace(file, read=lambda _: os._exit(1)) for file in files()])
