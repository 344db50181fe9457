"""What to show of a cause that has no agreed remedy: the likeliest way that one session took."""

from collections import Counter

from forge_assets.detectors.causes import Cause, Line
from forge_assets.detectors.changes import Change, where_run
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.ways_round import is_unsafe


def best_example(cause: Cause) -> str:
    """Empty if no session did anything that another could learn from."""
    ways = [(line, changes) for line in cause.failures if (changes := _safe_changes(cause, line))]
    taken = {(line.hit.node_id, c.kind, c.what) for line, changes in ways for c in changes}
    support = Counter((kind, what) for _, kind, what in taken)
    # What other sessions did too is best, and then what took the fewest calls.
    telling = [
        (votes, line.hit.node_id, way)
        for line, changes in reversed(ways)
        if (way := line.said.recovery)
        if (votes := max(support[c.kind, c.what] for c in changes)) > 1 or way.is_same_job
    ]
    if not telling:
        return ""
    _, session, way = max(telling, key=lambda each: (each[0], -each[2].calls))
    steps = [_step(change) for change in way.changes if change.kind in ("after", "edited")]
    after = [f"after {listed(steps, 2)}"] if steps else []
    worked = " ".join([f"`{way.input}` worked", *after, *where_run(way.changes)])
    return f"The best example is session {cause.survey.sessions[session].name}, where {worked}."


def _safe_changes(cause: Cause, line: Line) -> list[Change]:
    """Empty if the failure was not got past, or only by skipping a check."""
    way = line.said.recovery
    if way is None or way.at > cause.survey.window.end:
        return []
    return [] if any(is_unsafe(line.said.program, c) for c in way.changes) else way.changes


def _step(change: Change) -> str:
    named = f"`{change.shown or change.what}`"
    return f"an edit to {named}" if change.kind == "edited" else named


def tools_hint(cause: Cause) -> str:
    [(hint, times)] = Counter(said.hint for said in cause.said).most_common(1)
    is_forced = any(is_unsafe(cause.programs[0], Change("with", word)) for word in hint.split())
    is_fit = hint and 2 * times > len(cause.said) and not is_forced and "--help" not in hint
    return f'The tool itself says "{hint}".' if is_fit else ""
