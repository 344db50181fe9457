"""A slice that passes, fails, then passes again."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from forge_assets.delivery.tables import Attempt, Execution, Slice
from forge_assets.detectors.base import detector
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "slice-flap-pattern"

_TIMELINES = """
SELECT e.slice_id, s.name, e.run_id, e.status, e.occurred_at, a.failed_command
FROM executions e
JOIN slices s ON s.id = e.slice_id
JOIN attempts a ON a.execution_id = e.id AND a.number = e.attempts
WHERE e.occurred_at <= $end AND e.slice_id IN (
    SELECT slice_id FROM executions GROUP BY ALL
    HAVING count(*) >= 3 AND max(occurred_at) >= $start
)
ORDER BY e.slice_id, e.occurred_at, e.id
"""


@detector(NAME, Execution, Slice, Attempt)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    rows = graph.rows(_TIMELINES, start=window.start, end=window.end)
    for slice_id, group in groupby(rows, key=lambda row: row["slice_id"]):
        timeline = list(group)
        turns = [next(streak) for _, streak in groupby(timeline, key=lambda row: row["status"])]
        # Turns alternate, so a pass from the third turn on follows a pass and then a failure.
        flaps = [
            (failure, back)
            for failure, back in pairwise(turns[1:])
            if back["status"] == "passed" and back["occurred_at"] >= window.start
        ]
        if not flaps:
            continue
        name, (failure, back) = timeline[0]["name"], flaps[-1]
        command = failure["failed_command"]
        check = f'"{one_line(command, 80)}"' if command else f"the gate of {name}"
        zone = graph.settings.zone
        dated = [f"{t['status']} on {t['occurred_at'].astimezone(zone).date()}" for t in turns[-7:]]
        yield Finding(
            id=f"{NAME}:{slice_id.removeprefix('Slice:')}",
            detector=NAME,
            severity="high" if len(flaps) > 1 else "medium",
            title=f"{name} passed, failed, then passed again",
            detail=f"It {', '.join(dated)}.",
            evidence={
                "slices": [name],
                "timeline": [
                    {"at": step["occurred_at"], "status": step["status"], "run": step["run_id"]}
                    for step in timeline
                ],
                "failedCommand": command,
            },
            suggested_action=f"Run {check} several times on one commit. If the result varies, "
            "remove its reliance on time, order or the network.",
            nodes=[slice_id, failure["run_id"]],
            first_seen=turns[turns[0]["status"] == "passed"]["occurred_at"],
            last_seen=back["occurred_at"],
        )
