"""An agent that edits one file again and again, and gets the same failure each time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import common_error, subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.text.templates import template_of

NAME = "edit-fail-loop"


class _Round(NamedTuple):
    file_id: str
    command: str
    output: str


def find(work: Work) -> Rows:
    for file_id, failures in _streaks(work):
        if len(failures) >= work.limits.loop_min_rounds:
            key = f"{NAME}:{key_of(work.session.id)}:{subject(key_of(file_id))}"
            for call in failures:
                said = _Round(file_id, one_line(call.row.input, 80), call.output)
                yield occurrence(key, failures[0].row.id, call.event, said)


def _streaks(work: Work) -> Iterator[tuple[str, list[Call]]]:
    """Each run of like failures with an edit to one file before each.

    Test-first work has one failure and then a pass, or a new error each time, so it has none.
    """
    calls, least = [call.row for call in work.calls], work.limits.loop_min_rounds
    failed = Counter(call.input for call in calls if call.is_shell and call.outcome == "failed")
    edited_since = {command: set[str]() for command, times in failed.items() if times >= least}
    streaks: dict[tuple[str, str, str], list[Call]] = defaultdict(list)
    for call in work.calls if edited_since else ():
        for files in edited_since.values():
            files.update(op.file_id for op in call.ops if op.is_change)
        command, outcome = call.row.input, call.row.outcome
        if not call.row.is_shell or command not in edited_since or outcome == "unknown":
            continue
        # The whole output must repeat: in work that gets somewhere, fewer things fail each time.
        shape = "\n".join(map(template_of, call.output.splitlines()))
        ended = [key for key in streaks if key[2] != shape or outcome == "passed"]
        yield from ((key[1], streaks.pop(key)) for key in ended if key[0] == command)
        for file_id in sorted(edited_since[command]) if outcome == "failed" else ():
            streaks[command, file_id, shape].append(call)
        edited_since[command] = set()
    yield from ((file_id, failures) for (_, file_id, _), failures in streaks.items())


@detector(NAME, in_session=find)
def detect(survey: Survey) -> Iterator[Finding]:
    reported: set[str] = set()
    for reach in sorted(survey.reaches(NAME), key=lambda reach: -len(reach.hits)):
        last = reach.hits[-1]
        is_new = not {last.finding, last.event_id} & reported
        if is_new and len(reach.hits) >= survey.limits.loop_min_rounds:
            reported |= {last.finding, last.event_id}
            yield _finding(survey, reach)


def _finding(survey: Survey, reach: Reach) -> Finding:
    rounds, count, [session_id] = reach.details(_Round), len(reach.hits), reach.node_ids
    path, session = key_of(rounds[-1].file_id), survey.sessions[session_id].name
    error = common_error((str(n), each.output) for n, each in enumerate(rounds))
    failing = f'"{rounds[-1].command}" kept failing: {one_line(error or "", 160)}'
    return reach.finding(
        f"An agent edited {path} {count} times into the same failure",
        public_title=f"An agent edited one file {count} times into the same failure",
        severity="medium" if count >= 2 * survey.limits.loop_min_rounds else "low",
        detail=f"In session {session}, {failing}",
        evidence={"file": path, "sessions": [session], "rounds": count, "commonError": error},
        suggested_action=f"Review {path}, and write down what the agent was missing.",
        nodes=[rounds[-1].file_id, session_id, *(hit.event_id for hit in reach.hits[-100:])],
    )
