"""Kills, full and read-only disks, damaged stores, and many writers at once."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from random import Random

import pytest

from forge_assets import ForgeAssetsError, Project
from tests.logs import Logs, ago, column, failed, passed, tuples, whole_graph
from tools.generate import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")
# `KILLS=1000` runs the long form. A batch has ten: eight in work, one in each migration.
BATCHES = range(int(os.environ.get("KILLS", "10")) // 10)
IN_WORK = 8
REFRESH = """
import sys, forge_assets
project = forge_assets.Project(sys.argv[1])
print("ready", flush=True)
project.refresh()
"""


def busy(logs, name, rounds=""):
    environment = os.environ | {"FORGE_ASSETS_MODEL_DIR": os.devnull, "PYTHONHASHSEED": "1"}
    arguments = [sys.executable, "-m", "tests.busy", logs.root, name, str(rounds)]
    return subprocess.Popen(arguments, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)


def acknowledged_survive(logs, acknowledged):
    suppressions = logs.root / ".forge/patterns-suppressions.json"
    stored = set(column(logs.project, "SELECT id FROM knowledge"))
    return all(item in stored or f'"{item}"' in suppressions.read_text() for item in acknowledged)


@pytest.mark.slow
@pytest.mark.parametrize("seed", BATCHES)
def test_a_kill_at_any_moment_loses_nothing(logs, seed):
    rng, acknowledged = Random(seed), []
    logs.commit("start")
    logs.project.refresh()
    for number in range(IN_WORK):
        run = logs.run(f"P{number}", ago(hours=300 - number), passed("1"), failed("2"))
        with busy(logs, f"k{number}") as process:
            assert process.stdout.readline() == "ready\n"
            time.sleep(rng.uniform(0, 1.2))
            process.kill()
            acknowledged += process.stdout.read().split()
        assert Project(logs.root, refresh=False).stats().nodes.get("Run", 0) in (number, number + 1)
        assert acknowledged_survive(logs, acknowledged)
        shutil.rmtree(run)
    assert column(logs.project, "SELECT count(failed_command) FROM attempts") == [IN_WORK]
    assert logs.warnings == []


def migrating(fixture, root):
    """A refresh of an earlier release's store, and the folder of its archive."""
    archive = root / ".forge/assets-data/archive"
    shutil.copytree(fixture / "data", archive.parent)
    shutil.copytree(fixture / "knowledge", root / "docs/knowledge")
    process = subprocess.Popen([sys.executable, "-c", REFRESH, root], stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process, archive


@pytest.mark.slow
@pytest.mark.parametrize("seed", BATCHES)
@pytest.mark.parametrize("name", ["store-1", "store-2"])
def test_a_kill_during_a_migration_loses_nothing(tmp_path, name, seed):
    rng, fixture = Random(seed), ROOT / "tests/fixtures" / name
    expected = json.loads((fixture / "expected.json").read_text())
    before = len([*(fixture / "data/archive").iterdir()])
    process, archive = migrating(fixture, tmp_path)
    with process:
        while len([*archive.iterdir()]) == before and process.poll() is None:
            time.sleep(0.001)  # until it starts to write
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
    assert process.returncode == -9
    project = Project(tmp_path)
    assert {sql: [*map(list, tuples(project, sql))] for sql in expected} == expected


@pytest.mark.slow
def test_eight_processes_at_once_while_logs_are_appended_and_pruned(logs):
    logs.commit("start")
    processes, runs = [busy(logs, f"p{number}", 1) for number in range(8)], 0
    while runs < 3 or any(process.poll() is None for process in processes):
        run = logs.run(f"P{runs}", ago(hours=300 - runs), passed("1"), failed("2"))
        logs.project.refresh()
        shutil.rmtree(run)
        runs += 1
        with suppress(subprocess.TimeoutExpired):  # leave the others their share of the lock
            next((p for p in processes if p.poll() is None), processes[0]).wait(0.5)
    acknowledged = [item for process in processes for item in process.communicate()[0].split()[1:]]
    assert ([process.returncode for process in processes], len(acknowledged)) == ([0] * 8, 16)
    assert acknowledged_survive(logs, acknowledged)
    assert column(logs.project, "SELECT count(failed_command) FROM attempts") == [runs]


@pytest.fixture(scope="module")
def pruned(tmp_path_factory):
    """A project with a pruned run in its archive, and that graph."""
    logs = Logs(tmp_path_factory.mktemp("pruned") / "project")
    logs.commit("start", files={"a.py": "1"})
    run = logs.run("A", ago(2), passed("1"), failed("2"))
    graph = whole_graph(logs.project)
    shutil.rmtree(run)
    logs.project.refresh()
    return logs.root, graph


@pytest.fixture
def built(logs, pruned):
    """Makes `logs` a copy of that project, with a current snapshot."""
    root, graph = pruned
    shutil.copytree(root, logs.root, dirs_exist_ok=True)
    logs.project.refresh()
    return graph


def fill_disk(size):
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def lose_roots_powers():
    """Root ignores file modes unless it gives up that capability."""
    ctypes.CDLL(None).prctl(24, 1)  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE


@pytest.mark.parametrize("room", [0, 500, 3000, "read-only"])
def test_a_disk_that_takes_no_writes_gives_the_last_snapshot_and_a_clear_message(logs, built, room):
    logs.bug("b1", ago(1))
    subprocess.run(["chmod", "-R", "a-w" if room == "read-only" else "u+w", logs.root], check=True)
    limit = lose_roots_powers if room == "read-only" else fill_disk(room)
    read, write = (
        logs.cli(*words, preexec_fn=limit) for words in (["digest"], ["rejects", "retry"])
    )
    subprocess.run(["chmod", "-R", "u+w", logs.root], check=True)
    assert (read.returncode, "from the snapshot of" in read.stderr) == (0, True), read.stderr
    assert (write.returncode, "Cannot write" in write.stderr, "Traceback" in write.stderr) == (
        1,
        True,
        False,
    )
    assert whole_graph(logs.project)["attempts"] == built["attempts"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:20_000] + bytes(len(data))[20_000:-9]],
    ids=["emptied", "zeroed"],
)
@pytest.mark.parametrize(
    "files", ["CURRENT", "tables/*", "steps/*", "mirror/*.parquet", "mirror/manifest.json"]
)
def test_a_corrupt_cache_heals_itself(logs, built, files, damage):
    for path in (logs.root / ".forge/assets").glob(files):
        path.write_bytes(damage(path.read_bytes())[:-1])
    logs.project.health()
    assert whole_graph(logs.project) == built
    logs.bug("b1", ago(1))
    assert (logs.project.stats().nodes["Commit"], logs.warnings) == (1, [])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("archive/slice_records-*", "PAR1", "Restore"),
        ("archive/manifest.json", "{", "is damaged"),
        ("archive/manifest.json", '{"version": 3}', "Upgrade"),
        ("state/personal.json", '{"version": 3}', "Upgrade"),
    ],
)
def test_a_damaged_or_newer_store_is_named_and_left_alone(logs, built, name, content, message):
    data = logs.root / ".git/forge-assets"
    logs.write(next(data.glob(name), data / name), content)
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    logs.bug("b1", ago(1))
    with pytest.raises(ForgeAssetsError, match=message):
        logs.project.refresh()
    assert ("Bug" in logs.project.stats().nodes, message in logs.warnings[0]) == (False, True)
    assert message in " ".join(logs.project.health().warnings)
    assert {path: path.read_bytes() for path in before} == before


def test_forget_changes_nothing_in_a_newer_store(logs, built):
    logs.bug("b1", ago(1))
    logs.project.refresh()
    manifest = logs.root / ".git/forge-assets/archive/manifest.json"
    readable = manifest.read_text()
    manifest.write_text('{"version": 3}')
    with pytest.raises(ForgeAssetsError, match="Upgrade"):
        logs.project.forget(".forge/bugs/b1.json")
    manifest.write_text(readable)
    assert logs.project.stats().nodes["Bug"] == 1


def test_losing_git_never_starts_a_second_archive(logs, built):
    done = logs.cli("graph", "stats", env={"PATH": ""})
    assert (done.returncode, "git is not installed" in done.stderr) == (1, True)
    assert not (logs.root / ".forge/assets-data").exists()


@pytest.mark.parametrize("argument", ["--show-toplevel", "--name-status", "--numstat"])
def test_a_killed_git_leaves_no_wrong_answer_behind(logs, built, tmp_path, argument):
    sha = logs.commit("more", ago(1), files={"a.py": "2"})
    logs.run("B", ago(1), passed("1", autoCommit={"sha": sha}))
    (shim := tmp_path / "bin/git").parent.mkdir()
    dying = f'case "$*" in *{argument}*) kill -9 $$;; esac'
    shim.write_text(f'#!/bin/sh\n{dying}\nexec {shutil.which("git")} "$@"\n')
    shim.chmod(0o755)
    assert "was killed" in logs.cli("graph", "stats", env={"PATH": str(shim.parent)}).stderr
    assert column(logs.project, "SELECT lines_added FROM changes") == [1]


def test_a_loop_of_links_is_one_reject(logs, built):
    logs.bug("b1", ago(1))
    (logs.root / ".forge/bugs/loop.json").symlink_to("loop.json")
    assert column(logs.project, "SELECT file FROM rejects") == [".forge/bugs/loop.json"]


def test_a_link_in_the_cache_is_refused_and_its_target_left_alone(logs, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    (theirs / "data.parquet").write_text("kept")
    (logs.root / ".forge/assets").mkdir()
    (logs.root / ".forge/assets/tables").symlink_to(theirs)
    logs.bug("b1", ago(1))
    with pytest.raises(ForgeAssetsError, match="is a link"):
        logs.project.refresh()
    assert [path.name for path in theirs.iterdir()] == ["data.parquet"]
