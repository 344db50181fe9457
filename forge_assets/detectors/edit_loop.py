"""An agent that edits one file again and again, and gets the same failure each time."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from forge_assets.agents.tables import Command, FileOp, Session, ToolCall
from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import common_error, error_shape, subject
from forge_assets.model.results import Finding, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "edit-fail-loop"

# Edits, and the commands that failed often enough in their session to be part of a loop.
_STEPS = """
WITH shell AS (
    SELECT c.id, c.session_id, c.occurred_at, c.input, coalesce(output, error) AS error,
        c.outcome = 'failed' AS is_error
    FROM tool_calls c LEFT JOIN commands ON call_id = c.id AND position = 0
    WHERE is_shell AND c.occurred_at BETWEEN $start AND $end AND c.outcome <> 'unknown'
),
troubled AS (
    SELECT session_id, input FROM shell WHERE is_error GROUP BY ALL HAVING count(*) >= $rounds
)
SELECT steps.*, s.name AS session FROM (
    SELECT *, NULL AS file_id FROM shell SEMI JOIN troubled USING (session_id, input)
    UNION ALL SELECT call_id, session_id, occurred_at, NULL, NULL, false, file_id FROM file_ops
    WHERE op <> 'read' AND succeeded AND occurred_at BETWEEN $start AND $end
        AND session_id IN (SELECT session_id FROM troubled)
) steps JOIN sessions s ON s.id = session_id
WHERE s.in_project ORDER BY session_id, steps.occurred_at, steps.id, file_id
"""


@detector(NAME, ToolCall, Command, Session, FileOp)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    if not graph.has(Session):
        return
    rounds = graph.settings.detectors.loop_min_rounds
    steps = graph.rows(_STEPS, start=window.start, end=window.end, rounds=rounds)
    for session_id, in_session in groupby(steps, key=lambda step: step["session_id"]):
        reported: set[str] = set()
        for file_id, failures in sorted(_streaks(in_session), key=lambda streak: -len(streak[1])):
            if len(failures) >= rounds and not {file_id, failures[-1]["id"]} & reported:
                reported |= {file_id, failures[-1]["id"]}
                yield _finding(session_id, file_id, failures, rounds)


def _streaks(steps: Iterator[Values]) -> Iterator[tuple[str, list[Values]]]:
    """Each run of like failures with an edit to one file before each.

    Test-first work has one failure and then a pass, or a new error each time, so it has none.
    """
    streaks: dict[tuple[str, str, str], list[Values]] = defaultdict(list)
    edited_since: dict[str, set[str]] = defaultdict(set)
    edited: set[str] = set()
    for step in steps:
        command = step["input"]
        if step["file_id"]:
            for files in (edited, *edited_since.values()):
                files.add(step["file_id"])
            continue
        # The whole output must repeat: in work that gets somewhere, fewer things fail each time.
        shape = error_shape(step["error"] or "") if step["is_error"] else None
        for key in [key for key in streaks if key[0] == command and key[2] != shape]:
            yield key[1], streaks.pop(key)
        for path in sorted(edited_since.get(command, edited)) if shape is not None else ():
            streaks[command, path, shape or ""].append(step)
        edited_since[command] = set()
    yield from ((path, failures) for (_, path, _), failures in streaks.items())


def _finding(session_id: str, file_id: str, failures: list[Values], rounds: int) -> Finding:
    path, last, count = key_of(file_id), failures[-1], len(failures)
    error = common_error((failure["id"], failure["error"]) for failure in failures)
    what = f'"{one_line(last["input"], 80)}"'
    return Finding(
        id=f"{NAME}:{key_of(session_id)}:{subject(path)}",
        detector=NAME,
        severity="medium" if count >= 2 * rounds else "low",
        title=f"An agent edited {path} {count} times into the same failure",
        public_title=f"An agent edited one file {count} times into the same failure",
        detail=f"In session {last['session']}, {what} kept failing: {one_line(error or '', 160)}",
        evidence={
            "file": path,
            "sessions": [last["session"]],
            "rounds": count,
            "commonError": error,
        },
        suggested_action=f"Review {path}, and write down what the agent was missing.",
        nodes=[file_id, session_id, *(failure["id"] for failure in failures[-100:])],
        last_seen=last["occurred_at"],
    )
