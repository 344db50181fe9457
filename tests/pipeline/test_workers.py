"""Builds on two Celery workers, with a Redis and a Postgres of the test's own on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import dagster as dg
import pytest

from forge_assets import Project
from forge_assets.model.bundled import bundled
from forge_assets.model.errors import UsageError
from forge_assets.pipeline.build import deployment_definitions
from forge_assets.pipeline.workers import BROKER_VARIABLE
from forge_assets.store.workspace import Workspace
from tests.logs import Logs, ago, failed, passed, whole_graph

HOST = "127.0.0.1"
PASSWORD = "made-up-broker-password"
APP = "forge_assets.pipeline.celery_app"
STORAGE = "storage: {postgres: {postgres_url: {env: DAGSTER_POSTGRES_URL}}}\n"


def need(found, name):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def program(name):
    """Debian keeps Postgres's programs off the PATH."""
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), os.environ["PATH"]]
    return need(shutil.which(name, path=os.pathsep.join(map(str, folders))), name)


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def running(log, *command):
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=log.parent, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(f"--- {log.name}\n{log.read_text()[-4000:]}")  # shown if the test fails


def wait_for(text, process, log):
    deadline = time.monotonic() + 120
    while text not in log.read_text():
        assert process.poll() is None, f"{log.stem} stopped"
        assert time.monotonic() < deadline, f"{log.stem} did not start"
        time.sleep(0.1)


@pytest.fixture
def host():
    return HOST


@pytest.fixture
def redis(tmp_path, host):
    port, log = free_port(), tmp_path / "redis.log"
    options = ["--bind", host, "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
    with running(log, program("redis-server"), *options) as server:
        wait_for("Ready to accept connections", server, log)
        yield f"redis://:{PASSWORD}@{host}:{port}/0"


@pytest.fixture
def postgres(host):
    initdb, pg_ctl, port = program("initdb"), program("pg_ctl"), free_port()
    with tempfile.TemporaryDirectory() as data:  # only its owner can enter tmp_path
        options = {"check": True, "cwd": data, "timeout": 120}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            shutil.chown(data, "postgres", "postgres")
            options |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        cluster = ["-U", "dagster", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", data, *cluster], **options)
        with Path(data, "pg_hba.conf").open("a") as allowed:
            allowed.write("host all dagster samenet trust\n")
        settings = f"-h {host} -p {port} -k '' -F"
        subprocess.run([pg_ctl, "-D", data, "-o", settings, "start"], **options)
        try:
            yield f"postgresql+psycopg2://dagster@{host}:{port}/postgres"
        finally:
            subprocess.run([pg_ctl, "-D", data, "-m", "immediate", "stop"], **options)


def two_projects(folder):
    app, billing = Logs(folder / "app"), Logs(folder / "billing")
    app.write("forge-assets.toml", '[projects]\nbilling = "../billing"\n')
    app.plan("Cart", "Add the cart", "Check out")
    app.commit("Plan the cart", ago(4))
    app.run("Cart", ago(3), passed("1"), failed("2"))
    app.bug("cart-1", ago(2))
    billing.plan("Invoices", "Send invoices")
    billing.run("Invoices", ago(2), passed("1"))
    billing.bug("invoice-1", ago(1))
    return {"rebuild": app.root, "billing_rebuild": billing.root}


@pytest.fixture
def deployed(redis, postgres, tmp_path, monkeypatch):
    """Each job's project, and Dagster's home. `local` has a copy of the projects."""
    need(find_spec("dagster_celery") and find_spec("dagster_postgres"), "The celery extra")
    roots = two_projects(tmp_path / "shared")
    shutil.copytree(tmp_path / "shared", tmp_path / "local")
    home = tmp_path / "dagster"
    home.mkdir()
    (home / "dagster.yaml").write_text(
        (bundled("resources") / "dagster.yaml").read_text() + STORAGE
    )
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        monkeypatch.delenv(name)  # Celery prefers these to any setting
    monkeypatch.setenv(BROKER_VARIABLE, redis)
    monkeypatch.setenv("FORGE_ASSETS_PROJECT", str(roots["rebuild"]))
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    monkeypatch.setenv("DAGSTER_POSTGRES_URL", postgres)
    return roots, home


@pytest.mark.services
def test_two_workers_build_the_same_graphs_as_one_machine(deployed, tmp_path):
    roots, home = deployed
    with ExitStack() as stack:

        def start(name, *arguments):
            log = tmp_path / f"{name}.log"
            return stack.enter_context(running(log, sys.executable, "-m", *arguments)), log

        worker = ["celery", "-A", APP, "worker", "-c", "1", "-l", "info"]
        workers = [start(name, *worker, "-n", f"{name}@test") for name in ("one", "two")]
        instance = stack.enter_context(dg.DagsterInstance.from_config(str(home)))
        for process, log in workers:
            wait_for("@test ready.", process, log)
        execute = ["dagster", "job", "execute", "-m", "forge_assets.pipeline.definitions"]
        runs = [start(job, *execute, "-j", job)[0] for job in roots]
        assert [run.wait(300) for run in runs] == [0, 0]

        assert {run.job_name: run.is_success for run in instance.get_runs()} == dict.fromkeys(
            roots, True
        )
        used, overlaps = set(), 0
        for run in instance.get_runs():
            events = [e.dagster_event for e in instance.all_logs(run.run_id) if e.dagster_event]
            worker_of = {
                event.step_key: event.engine_event_data.metadata["Celery worker"].value
                for event in events
                if event.is_engine_event and "Celery worker" in event.engine_event_data.metadata
            }
            assert set(worker_of) == {event.step_key for event in events if event.is_step_success}
            used |= set(worker_of.values())
            snapshot = instance.get_job_snapshot(run.job_snapshot_id)
            assert PASSWORD not in dg.serialize_value([run, snapshot, events])
            steps = sorted(instance.get_run_step_stats(run.run_id), key=lambda s: s.start_time)
            overlaps += sum(b.start_time < a.end_time for a, b in pairwise(steps))
        assert used == {"one@test", "two@test"}
        assert overlaps, "No two steps of one run ran side by side."

    assert not [log.name for log in tmp_path.glob("*.log") if PASSWORD in log.read_text()]
    for root in roots.values():
        built = whole_graph(Project(root, refresh=False))  # or reading it would build it here
        assert built["edges"]
        assert built == whole_graph(Project(tmp_path / "local" / root.name))


def test_a_broker_without_the_extra_says_what_to_install(logs, monkeypatch):
    monkeypatch.setenv(BROKER_VARIABLE, "memory://")
    monkeypatch.setitem(sys.modules, "dagster_celery", None)
    with pytest.raises(UsageError, match=r"Install forge-assets\[celery\]"):
        deployment_definitions(Workspace.find(logs.root))


def test_a_worker_without_a_project_says_what_to_set(monkeypatch):
    monkeypatch.setenv(BROKER_VARIABLE, "memory://")
    with pytest.raises(SystemExit, match="needs FORGE_ASSETS_PROJECT"):
        __import__(APP)
