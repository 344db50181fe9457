import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from forge_assets import ForgeAssetsError, UsageError
from forge_assets.cli.output import table
from forge_assets.queries.sql import run_sql
from tests.logs import ago, invoke, passed

ENDLESS = "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 1"


def test_an_empty_folder_gives_a_useful_answer(tmp_path):
    done = invoke("patterns", cwd=tmp_path)
    assert (done.returncode, "no runs to look at" in done.stdout) == (0, True)
    warnings = json.loads(invoke("health", "--format", "json", cwd=tmp_path).stdout)["warnings"]
    assert [("No git history" in w, "no plans and no logs" in w) for w in warnings] == [
        (True, False),
        (False, True),
    ]


def test_the_project_is_the_repository_round_the_working_folder(logs):
    logs.commit("start", files={"src/a.py": "1"})
    done = invoke("graph", "stats", "--format", "JSON", cwd=logs.root / "src")
    assert json.loads(done.stdout)["nodes"] == {"Commit": 1, "File": 1}
    (logs.root / ".git/info/exclude").unlink()
    assert logs.git("status", "--porcelain") == ""


def test_it_works_with_git_not_installed(logs):
    logs.run("A", ago(1), passed())
    assert "Run" in logs.cli("graph", "stats", env={"PATH": ""}).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["patterns", "--since", "soon"], 2, "24h, 7d or 2w"),
        (["patterns", "--since", "2026-02-01", "--as-of", "2026-01-01"], 2, "after the end"),
        (["digest", "--as-of", "03/04/2026"], 2, "ambiguous"),
        (["digest", "--since", "1d", "--date", "2026-01-01"], 2, "not both"),
        (["graph", "sql", "SELECT nope"], 2, "nope"),
        (["knowledge", "record", "--title", "--rationale"], 2, "--title needs a value"),
        (["patterns", "--format", "json", "suppress", "x"], 2, "Put --format after `suppress`"),
        (["graph", "--as-of", "2026-01-01", "stats"], 2, "Put --as-of after"),
        (["patterns", "--limit", "0"], 2, "at least 1"),
        (["graph", "export", "--to", "json", "-"], 2, "Give a path"),
        (["graph", "stats", "--no-refresh"], 1, "no snapshot"),
    ],
)
def test_an_error_names_its_cause_without_a_traceback(logs, arguments, code, message):
    done = logs.cli(*arguments)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_every_window_may_begin_at_a_date(logs):
    asked = ("--since", "2026-01-01T00:00Z", "--as-of", "2026-01-11T00:00Z")
    assert "10 days" in logs.cli("digest", *asked).stdout
    assert logs.json("patterns", *asked)["windowDays"] == 10
    assert logs.cli("graph", "query", "hot-files", *asked).returncode == 0


def test_sql_gives_the_callers_keys_and_says_when_it_is_cut(logs):
    result = logs.json("graph", "sql", "SELECT range AS my_n, now() AS t FROM range(2000)")
    assert (len(result["rows"]), result["truncated"]) == (1000, True)
    assert (result["rows"][1]["my_n"], result["rows"][1]["t"][-1]) == (1, "Z")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM edges",
        "CREATE TEMP TABLE t AS SELECT 1",
        "SELECT 1; SELECT 2",
        "SET enable_external_access = true",
        "COPY edges TO '{path}'",
        "FROM read_text('{path}')",
        "FROM '{path}'",
        "ATTACH '{path}'",
    ],
)
def test_sql_cannot_write_or_reach_files(empty, sql):
    (path := empty.root / "private.csv").write_text("a\n1\n")
    with pytest.raises(UsageError):
        empty.sql(sql.format(path=path))
    assert path.read_text() == "a\n1\n"


def test_sql_is_stopped_at_its_time_limit(empty):
    with pytest.raises(ForgeAssetsError, match="stopped after"):
        empty._service.read(lambda graph: run_sql(graph, ENDLESS, 1, seconds=0.1))


@pytest.mark.skipif(sys.platform == "win32", reason="It needs SIGINT.")
@pytest.mark.parametrize("words", [["mcp"], ["graph", "sql", ENDLESS]])
def test_ctrl_c_stops_a_command_quietly(logs, words):
    arguments = [sys.executable, "-m", "forge_assets", *words, "--project", logs.root]
    with subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.write(process.stdin.fileno(), b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        exported = logs.root / ".forge/graph/snapshot.json"
        while not (select.select([process.stdout], [], [], 0.1)[0] or exported.exists()):
            pass  # until the server answers, or the query has its graph
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_narrow_table_folds_prose_before_it_splits_a_path(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, *lines = table(["file", "note"], [["src/orders/repository.test.js", "a few words " * 9]])
    assert (lines[0].split()[0], max(map(len, lines)) <= 40) == (
        "src/orders/repository.test.js",
        True,
    )


def test_a_read_command_loads_nothing_heavy(logs):
    logs.run("A", ago(1), passed())
    done = logs.cli("digest", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"dagster", "great_expectations", "pandas", "pyarrow", "numpy"}
    assert not loaded & {"forge_assets.cli.sessions_text", "forge_assets.queries.canned"}


def test_long_work_shows_on_a_terminal_and_quick_work_does_not():
    pty = pytest.importorskip("pty")
    script = """
import time
from forge_assets.model.progress import tracked, working
with working("Quick", after_seconds=60):
    list(tracked([1], "Brief"))
with working("Slow", after_seconds=0.01):
    for _ in tracked(range(3), "Reading"):
        time.sleep(0.5)
"""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([sys.executable, "-c", script], stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with process, os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while part := terminal.read(4096):
            shown += part
    words = (b"Quick", b"Brief", b"Slow", b"Reading")
    assert [word in shown for word in words] == [False, False, True, True]
