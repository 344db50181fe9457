"""Two workers, each with a network namespace of its own, and one of them killed in a step."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dagster as dg
import pytest

from forge_assets import Project
from tests.logs import whole_graph
from tests.pipeline.test_workers import APP, deployed, postgres, redis, running, wait_for

__all__ = ["deployed", "postgres", "redis"]
WORKERS = {"one": "10.0.0.2", "two": "10.0.0.3"}


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@pytest.fixture
def host():
    """The servers' address. The whole network is inside the namespace that `make` gives us."""
    assert [name for _, name in socket.if_nameindex() if name.startswith("e")] == []
    Path("/run/netns").mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/run/netns"], check=True)
    ip("link set lo up")
    ip("link add switch up type bridge")
    ip("address add 10.0.0.1/24 dev switch")
    for name, address in WORKERS.items():
        ip(f"netns add {name}")
        ip(f"link add to-{name} up master switch type veth peer name wire netns {name}")
        ip(f"-n {name} address add {address}/24 dev wire")
        ip(f"-n {name} link set wire up")
    return "10.0.0.1"


def unfinished(instance, worker):
    """The steps that a worker has taken and not finished, and how many all have finished."""
    events = [e.dagster_event for r in instance.get_runs() for e in instance.all_logs(r.run_id)]
    done = {event.step_key for event in events if event and event.is_step_success}
    taken = {
        event.step_key
        for event in events
        if event and event.is_engine_event
        if getattr(event.engine_event_data.metadata.get("Celery worker"), "value", "") == worker
    }
    return taken - done, len(done)


@pytest.mark.hosts
def test_a_rebuild_outlives_a_workers_host(deployed, tmp_path):
    roots, home = deployed
    with ExitStack() as stack:
        instance, workers = stack.enter_context(dg.DagsterInstance.from_config(str(home))), {}
        for name in WORKERS:
            log, python = tmp_path / f"{name}.log", ["ip", "netns", "exec", name, sys.executable]
            celery = ["-m", "celery", "-A", APP, "worker", "-c1", "-linfo", f"-n{name}@test"]
            workers[name] = stack.enter_context(running(log, *python, *celery))
            wait_for("@test ready.", workers[name], log)
        job = "dagster job execute -m forge_assets.pipeline.definitions -j rebuild".split()
        run = stack.enter_context(running(tmp_path / "run.log", sys.executable, "-m", *job))
        lost, done = set(), 0
        while not (lost and done >= 10):
            assert run.poll() is None, "The run ended before a worker could be killed."
            os.killpg(workers["one"].pid, signal.SIGCONT)
            time.sleep(0.3)
            os.killpg(workers["one"].pid, signal.SIGSTOP)  # or it may finish while we look
            lost, done = unfinished(instance, "one@test")
        ip("link delete to-one")
        os.killpg(workers["one"].pid, signal.SIGKILL)

        assert run.wait(900) == 0
        assert [each.is_success for each in instance.get_runs()] == [True]
        assert unfinished(instance, "one@test")[0] == set()

    built = whole_graph(Project(roots["rebuild"], refresh=False))
    assert built["edges"]
    assert built == whole_graph(Project(tmp_path / "local/app"))
