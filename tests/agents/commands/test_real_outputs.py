"""Judges what real tools printed, as `tools/record_outputs.py` recorded it."""

import json
import re

import pytest

from forge_assets.agents.commands.output import excerpt
from forge_assets.agents.commands.verdicts import judge
from forge_assets.model.text import printable
from tools.record_outputs import FIXTURE

RUNS = {
    f"{run['command']}: {run['variant']}": run
    for run in json.loads(FIXTURE.read_text(encoding="utf-8"))["runs"]
}
each_run = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
# What a person would take for a failure, in the output of a run that did fail.
SHOWS_FAILURE = re.compile(
    r"FAIL|[1-9] (failed|error)|error(:| TS|\[)|\.go:\d+:\d+|would be reformatted"
)


def truth(run):
    return "failed" if run["exitCode"] else "passed"


def outcome_behind(pipe, run, lines):
    command = f"{run['command']} 2>&1 | {pipe}"
    return judge(command, excerpt(command, "".join(lines).strip()), False)[1]


@each_run
def test_whole_output_with_its_exit_code(run):
    output = f"Exit code {run['exitCode']}\n" * bool(run["exitCode"]) + run["output"]
    said = excerpt(run["command"], output)
    assert judge(run["command"], said, bool(run["exitCode"])) == (run["kind"], truth(run))


@each_run
def test_whole_output_with_the_exit_code_hidden(run):
    assert outcome_behind("tail -500", run, [run["output"]]) == truth(run)


@each_run
def test_tail_never_turns_the_outcome_round(run):
    for count in (1, 2, 3, 4, 5, 8, 10, 20, 30):
        lines = run["output"].splitlines(keepends=True)[-count:]
        text = printable("".join(lines))
        outcome = outcome_behind(f"tail -{count}", run, lines)
        is_plain = SHOWS_FAILURE.search(text) if run["exitCode"] else count >= 8
        assert outcome in ({truth(run)} if is_plain else {truth(run), "unknown"}), (count, text)


@pytest.mark.parametrize("name", [name for name in RUNS if RUNS[name]["exitCode"]])
def test_head_never_makes_a_failed_run_pass(name):
    for count in (1, 2, 3, 5, 10, 20):
        lines = RUNS[name]["output"].splitlines(keepends=True)[:count]
        assert outcome_behind(f"head -{count}", RUNS[name], lines) != "passed", count


@pytest.mark.parametrize(
    ("name", "kept", "source"),
    [
        ("pytest: wrong", "test_calc.py::test_adds", "def test_adds"),
        ("pytest --no-such-flag: right", "unrecognized arguments: --no-such-flag", "\x1b"),
        ("pytest -v --color=yes: warned", "UserWarning", "\x1b"),
        ("ruff check: untidy", "F401", "def add"),
        ("mypy calc.py: untidy", "[return-value]", "def add"),
        ("tsc --noEmit --pretty: mistyped", "TS2322", "export function"),
        ("eslint .: untidy", "no-var", "var c"),
        ("jest: wrong", "● adds", "toBe(3)"),
        ("vitest run --globals: wrong", "calc.test.js > adds", "toBe(3)"),
        ("go test -v ./...: wrong", "--- FAIL: TestAdds", "func "),
        ("cargo clippy: untidy", "needless_return", "return a + b"),
        ("cargo test: wrong", "test adds ... FAILED", "pub fn"),
    ],
)
def test_excerpt_names_the_cause_and_leaves_the_source_out(name, kept, source):
    said = excerpt(RUNS[name]["command"], RUNS[name]["output"])
    assert kept in said
    assert source not in said
