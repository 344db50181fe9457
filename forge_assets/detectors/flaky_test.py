"""A test that fails and then passes with no change between, in more than one session."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from forge_assets.agents.commands.checks import kind_of
from forge_assets.agents.tables import Command, FileOp, Symptom
from forge_assets.detectors import course
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, Hit, Reach
from forge_assets.detectors.evidence import subject
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph
from forge_assets.text.shell import is_builtin, is_viewer, pipelines

NAME = "flaky-test"
# A run that the sandbox or a missing tool broke says nothing about its tests.
_STEPS = """
WITH failed AS (
    SELECT call_id, session_id, subject FROM symptoms WHERE kind = 'test' AND occurred_at <= $end
        AND call_id NOT IN (SELECT call_id FROM symptoms WHERE kind IN ('denial', 'missing'))
        AND session_id IN (SELECT id FROM sessions WHERE in_project)
    QUALIFY count(DISTINCT session_id) OVER (PARTITION BY subject) >= $least
)
FROM (
    SELECT session_id, occurred_at AS "at", call_id, command, kind, outcome,
        array(SELECT subject FROM failed f WHERE f.call_id = c.call_id) AS tests FROM commands c
    UNION ALL SELECT session_id, occurred_at, call_id, NULL, 'edit', NULL, [] FROM file_ops
        WHERE op <> 'read' AND succeeded
) WHERE session_id IN (SELECT session_id FROM failed) AND "at" <= $end ORDER BY session_id, "at",
    call_id
"""
_RUNS = "SELECT session_id, occurred_at FROM commands WHERE kind = 'test'"


@detector(NAME, Symptom, Command, FileOp, *course.READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    least, flips = graph.settings.detectors.flaky_min_sessions, defaultdict(list)
    steps = graph.rows(_STEPS, end=window.end, least=least) if graph.has(Symptom) else []
    for _, in_session in groupby(steps, itemgetter("session_id")):
        for test, failure in _flips(in_session):
            flips[test].append(Hit(failure["session_id"], failure["at"], failure["call_id"]))
    reported: set[str] = set()
    for test, hits in sorted(flips.items(), key=lambda pair: (-len(pair[1]), pair[0])):
        reach = Reach(graph, window, sorted(hits, key=lambda hit: hit.at))
        calls = {hit.call_id for hit in reach.hits}
        if len(reach.session_ids) >= least and not calls <= reported:
            reported |= calls
            yield _finding(graph, test, reach)


def _flips(steps: Iterator[Values]) -> Iterator[tuple[str, Values]]:
    failing: dict[str, Values] = {}
    for step in steps:
        if step["kind"] == "edit" or _may_change_something(step["command"]):
            failing.clear()
        if (step["kind"], step["outcome"]) == ("test", "passed"):
            for test in [test for test, failure in failing.items() if _covers(step, test, failure)]:
                yield test, failing.pop(test)
        failing |= dict.fromkeys(step["tests"], step)


def _may_change_something(command: str) -> bool:
    for program in (part.program for part in pipelines(command)):
        writes = {">", ">>"} & {*program.args} or (
            program.name == "sed" and "-n" not in program.args
        )
        if writes if is_viewer(program) or is_builtin(program) else kind_of(program) == "other":
            return True
    return False


def _covers(run: Values, test: str, failure: Values) -> bool:
    """Whether a run that passed included a test: it named it, or ran the same tests again."""
    ours, theirs = (
        [part.program for part in pipelines(step["command"]) if kind_of(part.program) == "test"]
        for step in (run, failure)
    )
    return ours == theirs or _short(test) in run["command"]


def _short(test: str) -> str:
    return re.split(r"::| > | › ", test)[-1]


def _finding(graph: Graph, test: str, reach: Reach) -> Finding:
    name = one_line(_short(test), 100)
    finding = reach.finding(
        NAME,
        subject(test),
        f'"{name}" failed and then passed with no change, {reach.in_sessions}',
        f"A test failed and then passed with no change, {reach.in_sessions}",
        detail=f"It did so {plural(len(reach.hits), 'time')}."
        + (f" Its full name is {one_line(test)}." if name != test else ""),
        evidence={"test": test, "failures": len(reach.hits)},
        suggested_action="Run it many times beside the rest of its suite, and remove its reliance "
        "on time, order or shared state.",
        suggested_rule=f"`{name}` is flaky. If it fails, run it alone once before changing code.",
    )
    chances = [Hit(*row.values()) for row in graph.rows(_RUNS)]
    return reach.completed(finding, chances, Clues([name, "flaky", "flake"]), weight=1.5)
