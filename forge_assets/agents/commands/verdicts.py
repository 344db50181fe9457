"""Judges a shell command by what it printed, since a pipe often hides its exit code."""

import re
from typing import Literal

from forge_assets.agents.commands.checks import Kind, kind_of, strongest
from forge_assets.agents.commands.output import CUT
from forge_assets.agents.commands.programs import Pipeline, is_builtin, is_viewer, pipelines
from forge_assets.agents.commands.signs import (
    Sign,
    compiled,
    says_cannot_run,
    sign_of,
    without_task,
)

__all__ = ["Kind", "Outcome", "judge"]

Outcome = Literal["passed", "failed", "unknown"]

_FAILURES = {"tests failed", "lint failed", "run failed"}
_PASSES = {"tests passed", "run passed"}
_SEARCHES = ("grep", "egrep", "rg")
# These exit with 1 to answer no.
_QUESTIONS = (*_SEARCHES, "diff", "cmp", "test", "[", "which", "pgrep")
_PASS_ALL_ON = ("tail", "head", "tee", "cat")
_RUNNER_TALK = r"[>$] |Finished in \d|Done in \d|Exit code "


def judge(command: str, said: str, is_error: bool) -> tuple[Kind, Outcome]:
    """What sort of command it was, and how it ended. `said` is the `excerpt` of its output."""
    parts = pipelines(command)
    lines = said.splitlines()
    signs = [sign_of(line) for line in lines]
    checks = {
        at: kind for at, part in enumerate(parts) if (kind := kind_of(part.program)) != "other"
    }
    checks = checks or _checks_by_output(parts, signs)
    if not checks:
        return "other", _outcome_of_other(parts, lines, signs, is_error)

    kinds = set(checks.values())
    if "tests failed" in signs or ("tests passed" in signs and len(checks) == 1):
        kinds.add("test")  # `make check` and `npm run build` may run tests too
    outcomes = {at: _outcome(parts, at, checks[at], lines, signs, is_error) for at in checks}
    if "failed" not in outcomes.values():
        return strongest(kinds), "unknown" if "unknown" in outcomes.values() else "passed"
    if "tests failed" in signs:
        return "test", "failed"
    if "lint failed" in signs and "lint" in kinds:
        return "lint", "failed"
    suspects = [checks[at] for at in checks if outcomes[at] == "failed"]
    return suspects[0], "failed"


def _checks_by_output(parts: tuple[Pipeline, ...], signs: list[Sign | None]) -> dict[int, Kind]:
    """A script of any name is a check if it prints a check's summary."""
    kind: Kind
    if "tests failed" in signs or "tests passed" in signs:
        kind = "test"
    elif "lint failed" in signs:
        kind = "lint"
    else:
        return {}
    runs = [at for at, part in enumerate(parts) if _does_work(part)]
    return dict.fromkeys(runs[-1:], kind)


def _outcome_of_other(
    parts: tuple[Pipeline, ...], lines: list[str], signs: list[Sign | None], is_error: bool
) -> Outcome:
    if not parts:
        return "failed" if is_error else "passed"
    last = (parts[-1].program, *parts[-1].filters)[-1]
    if is_error:
        return "passed" if last.name in _QUESTIONS and lines == ["Exit code 1"] else "failed"
    if len(parts) == 1 and not parts[0].filters:
        return "passed"
    return "failed" if "error" in signs or "run failed" in signs else "passed"


def _outcome(
    parts: tuple[Pipeline, ...],
    at: int,
    kind: Kind,
    lines: list[str],
    signs: list[Sign | None],
    is_error: bool,
) -> Outcome:
    """How the check at one position of the command ended."""
    check, later = parts[at], parts[at + 1 :]
    if _FAILURES.intersection(signs) or _lists_unformatted_files(check, lines):
        return "failed"
    if not check.filters:
        if not is_error and check.then != "&" and all(p.then == "&&" for p in parts[at:-1]):
            return "passed"
        if later and (echoed := _echoed_outcome(check, later[0], lines)):
            return echoed
    searched = any(name in _SEARCHES for name, _ in check.filters)
    others_follow = any(not is_builtin(p.program) and kind_of(p.program) == "other" for p in later)
    if "fault" in signs or (is_error and not searched and not others_follow):
        return "failed"
    if any(check.program.name in line and says_cannot_run(line) for line in lines):
        return "failed"
    # Passing tests print errors too, but their summary comes after.
    last_word = next((sign for sign in reversed(signs) if sign in (*_PASSES, "error")), None)
    if last_word == "error":
        if not others_follow:
            is_test_talk = kind == "test" and (CUT in lines or searched)
            return "unknown" if is_test_talk else "failed"
        if not _PASSES.intersection(signs):
            return "unknown"
    if CUT in lines or check.then == "&" or not _shows_failures(check):
        return "unknown"
    if "tests passed" in signs or (kind != "test" and "run passed" in signs):
        return "passed"
    drops_passes = any("-v" in args for _, args in check.filters)
    can_be_silent = (kind != "test" and not searched) or drops_passes
    return "passed" if can_be_silent and _is_silent(parts, check, lines) else "unknown"


def _does_work(part: Pipeline) -> bool:
    return not is_builtin(part.program) and not is_viewer(part.program)


def _lists_unformatted_files(check: Pipeline, lines: list[str]) -> bool:
    """`gofmt -l` and its like name the files at fault, and exit with 0."""
    args = check.program.args
    lists = "fmt" in check.program.name and "-l" in args and "-w" not in args
    return lists and any(compiled(r"\S+\.\w+").fullmatch(line) for line in lines)


def _echoed_outcome(check: Pipeline, following: Pipeline, lines: list[str]) -> Outcome | None:
    """Read the answer to `check && echo OK`, or to `check; echo "exit: $?"`."""
    text = " ".join(following.program.args)
    if following.program.name != "echo":
        return None
    if "$?" not in text:
        return "passed" if check.then == "&&" and text in lines else None
    before, _, after = text.partition("$?")
    codes = [line.removeprefix(before).removesuffix(after) for line in lines]
    codes = [code for code in codes if code.isdigit()]
    return None if not codes else "passed" if set(codes) == {"0"} else "failed"


def _shows_failures(check: Pipeline) -> bool:
    """Whether a failure's lines would have come through the check's filters."""
    for name, args in check.filters:
        pattern = " ".join(args)
        if name in _SEARCHES:
            names_failure = bool(
                re.search(r"(?i)fail|error|test result|Test (?:Files|Suites)", pattern)
            )
            if names_failure == ("-v" in args):
                return False
        elif name not in _PASS_ALL_ON:
            return False
    return True


def _is_silent(parts: tuple[Pipeline, ...], check: Pipeline, lines: list[str]) -> bool:
    if any(">" in arg and arg != "2>&1" for arg in check.program.args):
        return False  # its words went to a file
    echoed = {" ".join(part.program.args) for part in parts if part.program.name == "echo"}
    is_runner_talk = compiled(_RUNNER_TALK).match
    return all(line in echoed or is_runner_talk(without_task(line)) for line in lines)
