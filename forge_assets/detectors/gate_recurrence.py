"""One gate command that keeps failing, across slices and plans.

Failures that a retry rescued count. It has stopped when later slices pass it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed
from forge_assets.detectors.evidence import common_error, listed, subject
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.tables import Chance, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural

NAME = "gate-failure-recurrence"
_POSTMORTEM_CUT = 120

_FAILURES = """
SELECT a.failed_command, a.error, s.name AS slice, p.name AS phase, a.slice_id,
    a.execution_id || '#' || a.number AS id, a.occurred_at
FROM attempts a JOIN slices s ON s.id = a.slice_id JOIN phases p ON p.id = s.phase_id
WHERE a.failed_command IS NOT NULL ORDER BY a.occurred_at, a.execution_id, a.number
"""
_PASSES = """
SELECT 'gate:' || regexp_replace(unnest(gate), '\\s+', ' ', 'g') AS work, slice_id AS node_id,
    execution_id AS event_id, a.occurred_at
FROM attempts a JOIN slices s ON s.id = slice_id WHERE a.passed ORDER BY ALL
"""


class _Failure(NamedTuple):
    slice: str
    phase: str
    error: str | None


def find(records: Records) -> Rows:
    failures = records.rows(_FAILURES)
    commands = [" ".join(failure["failed_command"].split()) for failure in failures]
    # A pruned run's command was cut short by its postmortem.
    whole = {command[:_POSTMORTEM_CUT].rstrip(): command for command in sorted(commands)}
    for row, logged in zip(failures, commands, strict=True):
        command, event = whole.get(logged, logged), (row["slice_id"], row["id"], row["occurred_at"])
        key, said = f"{NAME}:{subject(command)}", _Failure(row["slice"], row["phase"], row["error"])
        yield occurrence(key, command, event, said, work=[f"gate:{command}"])
    failed = {f"gate:{command}" for command in commands}
    yield from (chance for chance in records.rows_as(Chance, _PASSES) if chance.work in failed)


@detector(NAME, in_records=find)
def detect(survey: Survey) -> Iterator[Finding]:
    limits = survey.limits
    for reach in survey.reaches(NAME):
        command, failures = reach.cause, reach.details(_Failure)
        # Count slices, not failures: a slice that is retried ten times has met one problem.
        slices = {hit.node_id: said.slice for hit, said in zip(reach.hits, failures, strict=True)}
        plans = list(dict.fromkeys(failure.phase for failure in failures))
        if len(slices) < limits.gate_min_slices or len(plans) < limits.gate_min_plans:
            continue
        error = common_error((failure.slice, failure.error) for failure in failures)
        shown = one_line(command, 80)
        cause = f'fix "{one_line(error, 120)}"' if error else "fix what it reports"
        finding = reach.finding(
            f'Gate "{shown}" failed in {plural(len(slices), "slice")} of '
            f"{plural(len(plans), 'plan')}",
            severity="high" if len(slices) > limits.gate_min_slices else "medium",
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
            suggested_rule=f"Run `{shown}` before you finish a slice, and fix what it reports.",
        )
        yield followed(reach, finding, Clues([command]))
