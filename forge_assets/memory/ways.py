"""Words what got sessions past a cause: their agreed remedy, or else what each of them did."""

from collections import Counter
from typing import NamedTuple

from forge_assets.detectors.causes import Cause, Line
from forge_assets.detectors.changes import Change
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.ways_round import is_unsafe
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line

_MOST_WAYS, _MOST_TRIED = 3, 12
_UNSAFE = " That skips a check or destroys something: it is what agents did, and no advice."
_EDITED = """
SELECT file_id FROM file_ops
WHERE session_id = $session AND is_change AND occurred_at BETWEEN $failed AND $passed
GROUP BY file_id ORDER BY min(occurred_at), file_id
"""


class Way(NamedTuple):
    lines: list[Line]
    """The failures that it ended, the best example first."""
    told: str | None
    is_unsafe: bool


def ways_past(cause: Cause, nearest: list[Line]) -> list[Way]:
    """`nearest` has the cause's lines, with those most like the pasted one first."""
    end, ways = cause.survey.window.end, dict[str | None, Way]()
    past = [(x, way) for x in nearest if (way := x.said.recovery) and way.at <= end]
    if agreed := cause.remedy:
        voters = [(x, way) for x, way in past if any(x.said is said for said in agreed.voters)]
        told = agreed.told(len(cause.sessions))
        if agreed.change.kind in ("with", "without", "folder") and not _skips(voters[0][0]):
            told += f" For example: `{voters[0][1].input}`."
        ways[told] = Way(
            [x for x, _ in voters], told + _UNSAFE * agreed.is_unsafe, agreed.is_unsafe
        )
        if not agreed.is_unsafe:
            return [*ways.values()]
    support = Counter((c.kind, c.what) for _, way in past for c in way.changes)
    # What others did too is likelier to be the remedy. The sort keeps the nearest first otherwise.
    past.sort(key=lambda p: -max((support[c.kind, c.what] for c in p[1].changes), default=1))
    taken = filter(None, (_way(cause, line) for line, _ in past[:_MOST_TRIED]))
    for way in sorted(taken, key=lambda way: way.is_unsafe):
        if not (agreed and way.is_unsafe):
            ways.setdefault(way.told, way)
    return [*ways.values()][:_MOST_WAYS]


def _skips(line: Line) -> bool:
    changes = line.said.recovery.changes if line.said.recovery else []
    return any(is_unsafe(line.said.program, change) for change in changes)


def _way(cause: Cause, line: Line) -> Way | None:
    hit, said, way = line.hit, line.said, line.said.recovery
    assert way
    edits = cause.survey.graph.rows(_EDITED, session=hit.node_id, failed=hit.at, passed=way.at)
    files = [key_of(row["file_id"]) for row in edits]
    files.sort(key=lambda path: path.rpartition("/")[2] not in f"{said.line} {said.input}")
    steps = [f"an edit to {listed([f'`{path}`' for path in files], 3)}"] * bool(files)
    ran = (c for c in way.changes if c.kind == "after")
    steps += [f"`{one_line(c.shown or c.what, 80)}`" for c in ran]
    steps += [f"deleting `{c.what}`" for c in way.changes if c.kind == "deleted"]
    added = [c.shown or c.what for c in way.changes if c.kind == "with"]
    how = "".join(f" with `{words}`" for words in added[:2] if words not in way.input)
    how += "".join(f" from `{c.what}`" for c in way.changes if c.kind == "folder" and c.what)
    how += " outside the sandbox" * (Change("unsandboxed") in way.changes)
    how += " when it was simply run again" * (Change("again") in way.changes)
    how += f" after {listed(steps, 4)}" if steps else ""
    if not how and way.input == said.input:
        return None
    went = "worked" if way.is_same_job or way.changes else "was run next, and passed"
    told = f"In one session, `{way.input}` {went}{how}."
    return Way([line], told + _UNSAFE * _skips(line), _skips(line))
