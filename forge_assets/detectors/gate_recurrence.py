"""One gate command that keeps failing, across slices and plans."""

from collections import defaultdict
from collections.abc import Iterator

from forge_assets.delivery.tables import Attempt, Phase, Slice
from forge_assets.detectors import course
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, Hit, with_course
from forge_assets.detectors.evidence import common_error, listed, subject
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "gate-failure-recurrence"
_POSTMORTEM_CUT = 120

_FAILURES = """
SELECT a.failed_command, a.error, a.occurred_at, a.slice_id, s.name AS slice, p.name AS phase
FROM attempts a JOIN slices s ON s.id = a.slice_id JOIN phases p ON p.id = s.phase_id
WHERE a.failed_command IS NOT NULL AND a.occurred_at <= $end
ORDER BY a.occurred_at, a.execution_id, a.number
"""
_RUNS = """
SELECT slice_id, a.occurred_at FROM attempts a JOIN slices s ON s.id = slice_id
WHERE a.passed AND list_contains([regexp_replace(line, '\\s+', ' ', 'g') FOR line IN gate],
    $command)
"""


@detector(NAME, Attempt, Slice, Phase, *course.FIX_READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    limits = graph.settings.detectors
    for command, ever in _by_command(graph.rows(_FAILURES, end=window.end)):
        failures = [failure for failure in ever if failure["occurred_at"] >= window.start]
        # Count slices, not failures: a slice that is retried ten times has met one problem.
        slices = {failure["slice_id"]: failure["slice"] for failure in failures}
        plans = list(dict.fromkeys(failure["phase"] for failure in failures))
        if len(slices) < limits.gate_min_slices or len(plans) < limits.gate_min_plans:
            continue
        error = common_error((failure["slice_id"], failure["error"]) for failure in failures)
        shown = one_line(command, 80)
        cause = f'fix "{one_line(error, 120)}"' if error else "fix what it reports"
        finding = Finding(
            id=f"{NAME}:{subject(command)}",
            detector=NAME,
            severity="high" if len(slices) > limits.gate_min_slices else "medium",
            title=f'Gate "{shown}" failed in {plural(len(slices), "slice")} of '
            f"{plural(len(plans), 'plan')}",
            detail=f"In {listed(list(slices.values()), 8)}.",
            evidence={
                "command": command,
                "slices": list(slices.values()),
                "plans": plans,
                "commonError": error,
            },
            suggested_action=f'Run "{shown}" on a clean checkout and {cause} once, before the next '
            "plan meets it. It fails across plans, so the cause is likely shared.",
            nodes=list(slices),
            last_seen=failures[-1]["occurred_at"],
            suggested_rule=f"Run `{shown}` before you finish a slice, and fix what it reports.",
        )
        hits = [Hit(failure["slice_id"], failure["occurred_at"]) for failure in ever]
        passes = [Hit(*row.values()) for row in graph.rows(_RUNS, command=command)]
        yield with_course(graph, window, finding, hits, passes, Clues([command]))


def _by_command(failures: list[Values]) -> Iterator[tuple[str, list[Values]]]:
    commands = {" ".join(failure["failed_command"].split()) for failure in failures}
    # A pruned run's command was cut short by its postmortem.
    whole = {command[:_POSTMORTEM_CUT].rstrip(): command for command in sorted(commands)}
    groups: dict[str, list[Values]] = defaultdict(list)
    for failure in failures:
        command = " ".join(failure["failed_command"].split())
        groups[whole.get(command, command)].append(failure)
    yield from groups.items()
