"""Words what got sessions past a cause: their agreed remedy, or else what each of them did."""

from collections import Counter
from typing import NamedTuple

from forge_assets.detectors.causes import Cause, Line
from forge_assets.detectors.changes import Change, where_run
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.recovery import SOON, Recovery
from forge_assets.detectors.ways_round import is_unsafe
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.text.templates import shape_number

_MOST_WAYS, _MOST_TRIED = 3, 12
_EDITED = """
SELECT file_id FROM file_ops
WHERE session_id = $session AND is_change AND occurred_at BETWEEN $failed AND $passed
GROUP BY file_id ORDER BY min(occurred_at), file_id
"""
_NEXT_TRY = """
SELECT command, outcome FROM (
    FROM commands WHERE session_id = $session AND occurred_at > $failed AND has_run
    ORDER BY occurred_at, call_id, position LIMIT $soon
) WHERE list_contains(programs, $program) AND NOT list_contains(shapes, $shape)
ORDER BY occurred_at, call_id, position LIMIT 1
"""


class Way(NamedTuple):
    lines: list[Line]
    """The failures that it ended, the best example first."""
    told: str | None
    is_unsafe: bool


def ways_past(cause: Cause, nearest: list[Line]) -> list[Way]:
    """`nearest` has the cause's lines, with those most like the pasted one first."""
    end, ways = cause.survey.window.end, list[Way]()
    past = [(x, way) for x in nearest if (way := x.said.recovery) and way.at <= end]
    if agreed := cause.remedy:
        voters = [(x, way) for x, way in past if any(x.said is said for said in agreed.voters)]
        told = agreed.told(len(cause.sessions))
        if agreed.change.kind in ("with", "without", "folder") and not _skips(*voters[0]):
            told += f" For example: `{voters[0][1].input}`."
        ways.append(Way([x for x, _ in voters], told, agreed.is_unsafe))
        if not agreed.is_unsafe:
            return ways
    support = Counter((c.kind, c.what) for _, way in past for c in way.changes)
    # What others did too is likelier to be the remedy. The sort keeps the nearest first otherwise.
    past.sort(key=lambda p: -max((support[c.kind, c.what] for c in p[1].changes), default=1))
    taken = [*filter(None, (_way(cause, *pair) for pair in past[:_MOST_TRIED]))]
    taken = taken or [*filter(None, (_next_try(cause, x) for x in nearest[:_MOST_TRIED]))]
    for each in sorted(taken, key=lambda each: each.is_unsafe):
        if not (agreed and each.is_unsafe) and all(each[1:] != way[1:] for way in ways):
            ways.append(each)
    return ways[:_MOST_WAYS]


def _skips(line: Line, way: Recovery) -> bool:
    return any(is_unsafe(line.said.program, change) for change in way.changes)


def _way(cause: Cause, line: Line, way: Recovery) -> Way | None:
    """What one session did, unless it only ran the same command with nothing to show why."""
    hit, said = line
    edits = cause.survey.graph.rows(_EDITED, session=hit.node_id, failed=hit.at, passed=way.at)
    files = [key_of(row["file_id"]) for row in edits]
    files.sort(key=lambda path: path.rpartition("/")[2] not in f"{said.line} {said.input}")
    steps = [f"`{one_line(c.shown or c.what, 80)}`" for c in way.changes if c.kind == "after"][-3:]
    steps += [f"deleting `{c.what}`" for c in way.changes if c.kind == "deleted"]
    if files:
        steps.append(f"an edit to {listed([f'`{path}`' for path in files])}")
    added = [c.shown or c.what for c in way.changes if c.kind == "with" and c.what not in way.input]
    how = "".join(f" with `{words}`" for words in added[:2])
    how += "".join(f" {place}" for place in where_run(way.changes))
    how += " when it was simply run again" if Change("again") in way.changes else ""
    how += f" after {' and '.join(steps)}" if steps else ""
    if not how and way.input == said.input:
        return None
    went = "worked" if way.is_same_job or way.changes else "was run next, and passed"
    return Way([line], f"In one session, `{way.input}` {went}{how}.", _skips(line, way))


def _next_try(cause: Cause, line: Line) -> Way | None:
    """With no success to go by, a changed command that no longer printed the line is a lead."""
    hit, said = line
    asked = {"program": said.program, "shape": shape_number(said.line), "soon": SOON}
    for row in cause.survey.graph.rows(_NEXT_TRY, session=hit.node_id, failed=hit.at, **asked):
        command = row["command"]
        if asked["shape"] and said.input != one_line(command, 100):
            whole = Change("with", command.rpartition(said.program)[2].strip() + f" {command}")
            told = f"In one session, the line was gone when `{one_line(command, 160)}` was run next"
            told += ", though that failed too." if row["outcome"] == "failed" else "."
            return Way([line], told, is_unsafe(said.program, whole))
    return None
