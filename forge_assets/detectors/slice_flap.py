"""A slice that passes, fails, then passes again."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line

NAME = "slice-flap-pattern"
_TIMELINES = """
SELECT e.id, e.slice_id, s.name, e.run_id, e.status, e.occurred_at AS "at", a.failed_command
FROM executions e JOIN slices s ON s.id = e.slice_id
JOIN attempts a ON a.execution_id = e.id AND a.number = e.attempts
ORDER BY e.slice_id, e.occurred_at, e.id
"""


class _Result(NamedTuple):
    id: str
    slice_id: str
    name: str
    run_id: str
    status: str
    at: datetime
    failed_command: str | None


class _Flap(NamedTuple):
    failure: _Result
    timeline: list[_Result]


def find(records: Records) -> Rows:
    for slice_id, group in groupby(records.rows_as(_Result, _TIMELINES), lambda r: r.slice_id):
        timeline, key = list(group), key_of(slice_id)
        # Turns alternate, so a pass from the third turn on follows a pass and then a failure.
        for failure, back in pairwise(_turns(timeline)[1:]):
            if back.status == "passed":
                event = slice_id, back.id, back.at
                yield occurrence(f"{NAME}:{key}", key, event, _Flap(failure, timeline))


def _turns(timeline: list[_Result]) -> list[_Result]:
    return [next(streak) for _, streak in groupby(timeline, lambda result: result.status)]


@detector(NAME, in_records=find)
def detect(survey: Survey) -> Iterator[Finding]:
    for reach in survey.reaches(NAME):
        failure, whole = reach.hits[-1].read(_Flap)
        timeline = [result for result in whole if result.at <= survey.window.end]
        turns, name, command = _turns(timeline), failure.name, failure.failed_command
        check = f'"{one_line(command, 80)}"' if command else f"the gate of {name}"
        zone = survey.graph.settings.zone
        dated = [f"{turn.status} on {turn.at.astimezone(zone).date()}" for turn in turns[-7:]]
        yield reach.finding(
            f"{name} passed, failed, then passed again",
            severity="high" if len(reach.hits) > 1 else "medium",
            detail=f"It {', '.join(dated)}.",
            evidence={
                "slices": [name],
                "timeline": [{"at": r.at, "status": r.status, "run": r.run_id} for r in timeline],
                "failedCommand": command,
            },
            suggested_action=f"Run {check} several times on one commit. If the result varies, "
            "remove its reliance on time, order or the network.",
            nodes=[failure.slice_id, failure.run_id],
            first_seen=turns[turns[0].status == "passed"].at,
        )
