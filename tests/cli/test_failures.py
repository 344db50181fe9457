"""How the command ends when something goes wrong."""

import subprocess
import sys

import pytest

from tests.logs import command


def command_after(code, *arguments):
    script = f"{code}\nfrom forge_assets.__main__ import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )


@pytest.mark.parametrize("words", [["nope"], ["why"], ["digest", "--nope"], ["digest", "--again"]])
def test_every_error_is_spelt_one_way(tmp_path, words):
    done = command(*words, cwd=tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1][:7]) == (2, "error: ")


def test_ctrl_c_during_the_imports_prints_no_traceback():
    done = command_after(
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, about: event == 'import' "
        "and about[0] in ('msgspec', 'click') and signal.raise_signal(signal.SIGINT))"
    )
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("error", ["MemoryError()", "duckdb.OutOfMemoryException()"])
def test_running_out_of_memory_is_named(logs, error):
    code = f"import duckdb\ndef fail(*_, **__): raise {error}\nduckdb.connect = fail"
    done = command_after(code, "graph", "stats", "--project", logs.root)
    assert (done.returncode, done.stderr[:33]) == (1, "error: There is not enough memory")


def test_without_onnxruntime_search_goes_by_keywords(logs):
    logs.commit("Rules", files={"AGENTS.md": "- Never store card numbers.\n"})
    code = "import sys\nsys.modules['onnxruntime'] = None"
    done = command_after(code, "knowledge", "ask", "card numbers", "--project", logs.root)
    assert "Never store" in done.stdout
    assert "onnxruntime is not installed" in done.stdout + done.stderr
