"""A test that fails and then passes with no change between, in more than one session."""

import re
from collections.abc import Iterator

from forge_assets.agents.commands.checks import does_work, kind_of
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import Chance, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.shell import pipelines

NAME = "flaky-test"
_TESTS = "tests:"


def find(work: Work) -> Rows:
    runs = (call for call in work.calls if any(run.kind == "test" for run in call.commands))
    yield from first_and_last(Chance(_TESTS, *call.event) for call in runs)
    for test, failure in _flips(work.calls):
        yield occurrence(f"{NAME}:{subject(test)}", test, failure.event, work=[_TESTS])


def _flips(calls: list[Call]) -> Iterator[tuple[str, Call]]:
    failing: dict[str, tuple[Call, str]] = {}
    for call in calls:
        if any(op.is_change for op in call.ops):
            failing.clear()
        for run in call.commands:
            if failing and _may_change_something(run.command):
                failing.clear()
            if (run.kind, run.outcome) == ("test", "passed"):
                for test in [t for t, (_, was) in failing.items() if _covers(run.command, t, was)]:
                    yield test, failing.pop(test)[0]
            # A run that the sandbox or a missing tool broke says nothing about its tests.
            if not any(seen.kind in ("denial", "missing") for seen in call.symptoms):
                tests = (seen.subject for seen in call.symptoms if seen.kind == "test")
                failing |= dict.fromkeys(tests, (call, run.command))


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    reported: set[str] = set()
    for reach in sorted(survey.reaches(NAME), key=lambda reach: (-len(reach.ever), reach.cause)):
        if len(reach.node_ids) >= survey.limits.flaky_min_sessions and reach.events - reported:
            reported |= reach.events
            yield _finding(reach.cause, reach)


def _may_change_something(command: str) -> bool:
    for program in (part.program for part in pipelines(command)):
        writes = {">", ">>"} & {*program.args} or (
            program.name == "sed" and "-n" not in program.args
        )
        if (kind_of(program) == "other") if does_work(program) else writes:
            return True
    return False


def _covers(passed: str, test: str, failed: str) -> bool:
    """Whether a run that passed included a test: it named it, or ran the same tests again."""
    ours, theirs = (
        [part.program for part in pipelines(command) if kind_of(part.program) == "test"]
        for command in (passed, failed)
    )
    return ours == theirs or _short(test) in passed


def _short(test: str) -> str:
    return re.split(r"::| > | › ", test)[-1]


def _finding(test: str, reach: Reach) -> Finding:
    name = one_line(_short(test), 100)
    finding = reach.finding(
        f'"{name}" failed and then passed with no change, {reach.in_sessions}',
        public_title=f"A test failed and then passed with no change, {reach.in_sessions}",
        detail=f"It did so {plural(len(reach.hits), 'time')}."
        + (f" Its full name is {one_line(test)}." if name != test else ""),
        evidence={"test": test, "failures": len(reach.hits)},
        suggested_action="Run it many times beside the rest of its suite, and remove its reliance "
        "on time, order or shared state.",
        suggested_rule=f"If `{name}` fails, run it alone once before changing code: it is flaky.",
    )
    return followed(reach, weighed(reach, finding, 1.5), Clues([name]))
