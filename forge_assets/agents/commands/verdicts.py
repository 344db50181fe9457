"""Judges a shell command by what it printed, since a pipe often hides its exit code."""

from math import inf
from typing import NamedTuple

from forge_assets.agents.commands.checks import does_work, kind_of, strongest
from forge_assets.agents.commands.output import CUT, LAST_LINES, LINE_LIMIT
from forge_assets.agents.commands.signs import (
    Sign,
    compiled,
    is_small_talk,
    says_cannot_run,
    sign_of,
)
from forge_assets.agents.tables import Kind, Outcome
from forge_assets.text.shell import Pipeline, Program, is_builtin, line_count, pipelines

_SEARCHES = ("grep", "egrep", "rg")
_CUTTERS = ("head", "tail")
_QUESTIONS = (*_SEARCHES, "diff", "cmp", "test", "[", "which", "pgrep")  # exit 1 means no
_FAILURE_WORDS = r"(?i:fail|error)|test result|Test (?:Files|Suites)"
_JUST_ERRORS = (["error"], ["^error"])
_SAY_ERROR = ("cargo", "tsc", "mypy", "dotnet", "swift")  # in each complaint that fails the run
# A build that these run says that it failed within so many last lines.
_LINES_TO_FAILURE = {
    **dict.fromkeys(("pnpm", "make", "mise", "just"), 3),
    **dict.fromkeys(("npm", "yarn", "bun", "next", "vite"), 15),
}
_COUNT_BELOW_FAILURES = r"\d+ passed \("  # Playwright's last line, even when some failed
# What these print about tests is someone else's run.
_REPORTERS = ("git", "gh", "curl")


class _Run(NamedTuple):
    parts: tuple[Pipeline, ...]
    checks: dict[int, Kind]  # by position in `parts`
    lines: list[str]
    signs: list[Sign | None]
    is_error: bool


def judge(command: str, said: str, is_error: bool) -> tuple[Kind, Outcome]:
    """What sort of command it was, and how it ended. `said` is the `excerpt` of its output."""
    parts = pipelines(command)
    programs = [part.program for part in parts]
    kinds = map(kind_of, programs)
    checks: dict[int, Kind] = {at: kind for at, kind in enumerate(kinds) if kind != "other"}
    workers = [at for at, p in enumerate(programs) if does_work(p) and p.name not in _REPORTERS]
    lines = said.splitlines()
    if not checks and not workers and len(parts) == 1 and not parts[0].filters and not is_error:
        return "other", "passed"
    signs = [sign_of(line[:LINE_LIMIT]) for line in lines]
    if not checks and workers and (printed := _kind_printed(lines, signs)):
        checks = {workers[-1]: printed}
    run = _Run(parts, checks, lines, signs, is_error)
    if not checks:
        return "other", _outcome_of_other(run)

    outcomes = [_outcome(run, at) for at in checks]
    if "failed" in outcomes:
        if "tests failed" in signs:
            return "test", "failed"
        if "lint failed" in signs and "lint" in checks.values():
            return "lint", "failed"
        return list(checks.values())[outcomes.index("failed")], "failed"
    # `npm run check` may run tests too.
    kind = "test" if _kind_printed(lines, signs) == "test" else strongest({*checks.values()})
    return kind, "unknown" if "unknown" in outcomes else "passed"


def _kind_printed(lines: list[str], signs: list[Sign | None]) -> Kind | None:
    """A script of any name is a check if it prints a check's summary. A bare `OK` is not one."""
    for line, sign in zip(reversed(lines), reversed(signs), strict=True):
        if sign in ("tests failed", "tests passed") and compiled(r"\d|\(cached").search(line):
            return "test"
    return "lint" if "lint failed" in signs else None


def _outcome_of_other(run: _Run) -> Outcome:
    programs = [program for part in run.parts for program in (part.program, *part.filters)]
    if run.is_error:
        is_no = run.lines == ["Exit code 1"] and any(p.name in _QUESTIONS for p in programs)
        return "passed" if is_no else "failed"
    # An error far from both ends was only shown, or was got over.
    has_error = not {"error", "run failed"}.isdisjoint(run.signs[:2] + run.signs[-LAST_LINES:])
    return "failed" if has_error and len(programs) > 1 else "passed"


def _outcome(run: _Run, at: int) -> Outcome:
    """How the check at one position of the command ended."""
    check, later = run.parts[at], run.parts[at + 1 :]
    signs = _without_test_talk(run)
    if {"tests failed", "lint failed", "run failed"} & {*signs} or _lists_files(check, run.lines):
        return "failed"
    if not check.filters and check.then != "&":
        if not run.is_error and all(part.then == "&&" for part in run.parts[at:-1]):
            return "passed"
        if later and (echoed := _echoed_outcome(check, later[0], run.lines)):
            return echoed
    if "fault" in signs or any(
        says_cannot_run(line) and check.program.name in line
        for line, sign in zip(run.lines, run.signs, strict=True)
        if sign == "error" and (len(run.checks) > 1 or "error" in signs)
    ):
        return "failed"
    is_searched = any(name in _SEARCHES for name, _ in check.filters)
    others_follow = any(not is_builtin(p.program) and kind_of(p.program) == "other" for p in later)
    if run.is_error and not is_searched and not others_follow:
        return "failed"
    is_partial = CUT in run.lines or check.then == "&"
    verdicts = [sign for sign in signs if sign in ("tests passed", "run passed", "error")]
    if verdicts[-1:] == ["error"] and not others_follow:
        may_be_test_talk = run.checks[at] == "test" and (is_partial or is_searched)
        return "unknown" if may_be_test_talk else "failed"
    return "passed" if not is_partial and _shows_pass(run, at) else "unknown"


def _without_test_talk(run: _Run) -> list[Sign | None]:
    """Passing tests print errors of all sorts, but the summary comes after them."""
    if [*run.checks.values()] != ["test"] or "tests passed" not in run.signs or CUT in run.lines:
        return run.signs
    summary = len(run.signs) - 1 - run.signs[::-1].index("tests passed")
    talk = ("error", "fault", "run failed")
    return [sign for sign in run.signs[:summary] if sign not in talk] + run.signs[summary:]


def _shows_pass(run: _Run, at: int) -> bool:
    """Whether a check passed, given that its exit code is hidden and no line shows a failure."""
    check, kind = run.parts[at], run.checks[at]
    if not all(map(_lets_failures_through, check.filters)):
        return False
    echoed = {" ".join(part.program.args) for part in run.parts if part.program.name == "echo"}
    heard = [
        sign
        for line, sign in zip(run.lines, run.signs, strict=True)
        if line not in echoed and not is_small_talk(line)
    ]
    searches = [args for name, args in check.filters if name in _SEARCHES]
    tests = [*run.checks.values()].count("test")
    if kind == "test":
        if len(run.lines) == 1 and compiled(_COUNT_BELOW_FAILURES).match(run.lines[0]):
            return False
        if heard.count("tests passed") >= tests or "BUILD SUCCESS" in "".join(run.lines):
            return True
        if not searches or not all("-v" in args for args in searches):
            return False  # tests are never silent, unless `grep -v` dropped their passes
    if "error" in heard and len(run.checks) - tests > heard.count("run passed"):
        return False  # the error may be this check's, and the pass another's
    if "tests passed" in heard or "run passed" in heard:
        return True
    if any(">" in arg and arg != "2>&1" for arg in check.program.args):
        return False  # its words went to a file
    if selections := [args[-1] for args in searches if "-v" not in args]:
        return not heard and check.program.name in _SAY_ERROR and selections in _JUST_ERRORS
    # Many tools are silent on success, but a line or two of a failure may be blank too.
    window = min((line_count(p) for p in check.filters if p.name in _CUTTERS), default=inf)
    if not heard:
        return window >= 3
    if kind != "build" or run.is_error or searches:
        return False
    if not check.filters and check.then == "&&":
        return True  # the lines are those of what it built
    needed = _LINES_TO_FAILURE.get(check.program.name)
    return needed is not None and window >= needed


def _lets_failures_through(program: Program) -> bool:
    if program.name not in _SEARCHES:
        return program.name in (*_CUTTERS, "tee", "cat", "sort", "uniq")
    names_failures = bool(compiled(_FAILURE_WORDS).search(" ".join(program.args)))
    return names_failures != ("-v" in program.args)


def _lists_files(check: Pipeline, lines: list[str]) -> bool:
    """`gofmt -l` and `-d` name the files at fault, and exit with 0."""
    name, args = check.program
    if not name.startswith("go") or "-w" in args or {"-l", "-d"}.isdisjoint(args):
        return False
    return any(compiled(r"\S+\.go$|@@ -\d").match(line) for line in lines)


def _echoed_outcome(check: Pipeline, following: Pipeline, lines: list[str]) -> Outcome | None:
    """Read the answer to `check && echo OK`, or to `check; echo "exit: $?"`."""
    if following.program.name != "echo":
        return None
    text = " ".join(following.program.args)
    if "$?" not in text:
        return "passed" if check.then == "&&" and text in lines else None
    before, _, after = text.partition("$?")
    rests = {line.removeprefix(before).removesuffix(after) for line in lines if before in line}
    codes = {rest for rest in rests if rest.isdigit()}
    if not codes:
        return None
    return "passed" if codes == {"0"} else "failed"
